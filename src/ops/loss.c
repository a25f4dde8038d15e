/* Losses. */
#include "ops/op.h"

/* Broadcasting a target against its prediction is nearly always a mistake, as with [n] and [n, 1].
 */
static void warn_if_shapes_differ(const Tensor *input, const Tensor *target)
{
    if (!failed() && !ints_equal(shape_of(input), shape_of(target)))
        host_warn("%s: target has shape %s but input has shape %s, so they are broadcast, which is "
                  "likely to give wrong results; give them one shape",
                  current_call->name, SHAPE_TEXT(target), SHAPE_TEXT(input));
}

/* Weighs each element's loss if there is a `weight`, and reduces them. */
static Tensor *reduce_loss(Tensor *losses, Tensor *weight, int reduction)
{
    if (weight && !ints_equal(shape_of(weight), shape_of(losses)))
        return fail_tensor(WK_ERROR_SHAPE, "weight has shape %s, but it must have the input's, %s",
                           SHAPE_TEXT(weight), SHAPE_TEXT(losses));
    losses = weight ? mul(losses, weight) : losses;
    if (reduction == WK_REDUCTION_NONE)
        return losses;
    if (reduction == WK_REDUCTION_MEAN && !weight)
        return op_mean(losses, NO_INTS, false, 0);
    Tensor *total = op_sum(losses, NO_INTS, false, 0);
    return reduction == WK_REDUCTION_SUM ? total : divide(total, op_sum(weight, NO_INTS, false, 0));
}

Tensor *op_mse_loss(Tensor *input, Tensor *target, int reduction, Tensor *weight)
{
    Tensor *error = sub(input, target);
    check_float(error, "input");
    warn_if_shapes_differ(input, target);
    return reduce_loss(op_square(error), weight, reduction);
}
