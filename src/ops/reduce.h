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

/* How many elements go into each result. */
int64_t reduced_count(const Reduced *reduced);

/* Launches the reduction into a new tensor of `dtype`. It is not recorded. */
Tensor *reduce(Reduction reduction, Tensor *input, const Reduced *reduced, DType dtype);

/* A view of a result, or of its gradient, that broadcasts against the input. */
Tensor *unreduce(Tensor *result, const Reduced *reduced);

#endif
