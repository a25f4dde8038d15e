/* What the functional forms of the layers and losses share. */
#ifndef WICK_OPS_LAYER_H
#define WICK_OPS_LAYER_H

#include "ops/op.h"

/* Fails unless `tensor` is NULL or has this shape. `meaning` says what the sizes stand for. */
static inline bool check_sizes(const Tensor *tensor, const char *name, Ints shape,
                               const char *meaning)
{
    if (tensor && !ints_equal(shape_of(tensor), shape))
        fail(WK_ERROR_SHAPE, "%s has shape %s, but it must have shape %s (%s)", name,
             SHAPE_TEXT(tensor), INTS_TEXT(shape), meaning);
    return !failed();
}

static inline bool check_probability(double value, const char *name)
{
    if (!(value >= 0 && value <= 1))
        fail(WK_ERROR_VALUE, "%s is %g, but it must be between 0 and 1", name, value);
    return !failed();
}

/* `tensor`, or NULL, which has one value for each channel, as a view that broadcasts along
 * dimension 1 of `ndim`. */
static inline Tensor *along_channels(Tensor *tensor, int ndim)
{
    Shape shape = {.ndim = 1, .at = {tensor ? tensor->numel : 0}};
    while (shape.ndim < ndim - 1)
        shape_append(&shape, 1);
    return tensor && shape.ndim > 1 ? op_view(tensor, shape_ints(&shape)) : tensor;
}

/* `tensor`, or NULL, or a contiguous copy for a kernel to read. It is not recorded. */
static inline Tensor *dense(Tensor *tensor)
{
    return tensor ? tensor_contiguous(tensor, tensor->dtype, device_of(tensor)) : NULL;
}

#endif
