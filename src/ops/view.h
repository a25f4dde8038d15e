/* What operations that rearrange elements need to know of views. */
#ifndef WICK_OPS_VIEW_H
#define WICK_OPS_VIEW_H

#include "ops/op.h"

/* Positions along one dimension, all within it. */
typedef struct Range {
    int dim;
    int64_t start, length, step;
    bool drops_dim;
} Range;

/* A view of them of which autograd knows nothing. */
Tensor *range_of(const Tensor *tensor, Range range);

/* As dim_wrap, except that it fails for a tensor with no dimensions. */
int existing_dim(const Tensor *tensor, int64_t dim);

/* `size` with its -1 worked out, checked to have as many elements as the shape `old`. */
Shape resolve_size(Ints size, Ints old);

/* A recorded copy in row-major order, whatever the order of `input`. */
Tensor *contiguous_clone(Tensor *input);

/* A view with `count` more dimensions at the back, each of size 1. */
Tensor *with_trailing_dims(Tensor *input, int64_t count);

#endif
