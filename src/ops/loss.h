/* What every loss ends with. */
#ifndef WICK_OPS_LOSS_H
#define WICK_OPS_LOSS_H

#include "ops/layer.h"

static inline Tensor *reduce_loss(Tensor *losses, int reduction)
{
    if (reduction == WK_REDUCTION_NONE)
        return losses;
    return (reduction == WK_REDUCTION_MEAN ? op_mean : op_sum)(losses, NO_INTS, false, 0);
}

/* The same for losses that have been weighted already, whose mean divides by the weights' sum. */
static inline Tensor *reduce_weighted_loss(Tensor *losses, Tensor *weights, int reduction)
{
    if (reduction != WK_REDUCTION_MEAN || !weights)
        return reduce_loss(losses, reduction);
    return divide(reduce_loss(losses, WK_REDUCTION_SUM), reduce_loss(weights, WK_REDUCTION_SUM));
}

#endif
