/* What the operations that reduce dimensions have in common. */
#ifndef WICK_OPS_REDUCE_H
#define WICK_OPS_REDUCE_H

#include "ops/op.h"

/* Which dimensions of which shape are reduced. It is plain data, fit to be a node's settings. */
typedef struct Reduced {
    Shape shape;
    DimSet dims;
    bool keepdim;
} Reduced;

/* Checks `dim`. An absent or empty list means every dimension. */
Reduced reduced_of(const Tensor *input, Ints dim, bool keepdim);

/* The list of one dimension, or an absent list. It lasts as long as `dim`. */
static inline Ints optional_dim(const MaybeInt *dim)
{
    return dim->is_present ? (Ints){&dim->value, 1} : NO_INTS;
}

/* How many elements go into each result. */
int64_t reduced_count(const Reduced *reduced);

/* Launches the reduction into a new tensor of `dtype`. It is not recorded. */
Tensor *reduce(Reduction reduction, Tensor *input, const Reduced *reduced, DType dtype);

/* A view of a result, or of its gradient, that broadcasts against the input. */
Tensor *unreduce(Tensor *result, const Reduced *reduced);

/* Records that `out`, which has no dimensions, is one of the values of `input`, and returns it. All
 * the elements that have this value share the gradient. */
Tensor *record_chosen_value(const char *name, Tensor *out, Tensor *input);

/* The elements at the positions `indices` along `dim`, and those positions. `indices` has the shape
 * of `input`, with a size of 1 for `dim`, which the results lose unless `keepdim`. */
Results chosen_along(Tensor *input, int64_t dim, Tensor *indices, bool keepdim);

#endif
