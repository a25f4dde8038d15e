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

/* The dtype of a sum or product of `input`, for which the caller may have `chosen` one. */
static inline DType total_dtype(const Tensor *input, DType chosen)
{
    return chosen ? chosen : dtype_is_float(input->dtype) ? input->dtype : WK_INT64;
}

/* How many elements go into each result. */
int64_t reduced_count(const Reduced *reduced);

/* The shape of a result that does or does not keep the reduced dimensions. */
Shape reduced_shape(const Reduced *reduced, bool keepdim);

/* Launches the reduction into a new tensor of `dtype`. It is not recorded. */
Tensor *reduce(Reduction reduction, Tensor *input, const Reduced *reduced, DType dtype);

/* A view of a result, or of its gradient, that broadcasts against the input. */
Tensor *unreduce(Tensor *result, const Reduced *reduced);

/* A recorded sum of squares, and its square root, whose gradient at 0 is 0. */
Tensor *sum_squares(Tensor *input, const Reduced *reduced);
Tensor *root_of_squares(Tensor *squares);

/* For each position along `dim`, which is not empty, the product of the elements before it. */
Tensor *products_before(Tensor *input, int dim);

/* Records that `out`, which has no dimensions, is one of the values of `input`, and returns it. All
 * the elements that have this value share the gradient. */
Tensor *record_chosen_value(const char *name, Tensor *out, Tensor *input);

/* The elements at the positions `indices` along `dim`, and those positions. `indices` has the shape
 * of `input`, with a size of 1 for `dim`, which the results lose unless `keepdim`. */
Results chosen_along(Tensor *input, int64_t dim, Tensor *indices, bool keepdim);

#endif
