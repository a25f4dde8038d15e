/* Losses. */
#include "ops/loss.h"

/* Broadcasting a target against its prediction is nearly always a mistake, as with [n] and [n, 1].
 */
static void warn_if_shapes_differ(const Tensor *input, const Tensor *target)
{
    if (!failed() && !ints_equal(shape_of(input), shape_of(target)))
        host_warn("%s: target has shape %s but input has shape %s, so they are broadcast, which is "
                  "likely to give wrong results; give them one shape",
                  current_call->name, SHAPE_TEXT(target), SHAPE_TEXT(input));
}

Tensor *op_mse_loss(Tensor *input, Tensor *target, int reduction, Tensor *weight)
{
    Tensor *error = sub(input, target), *losses = op_square(error);
    check_float(error, "input");
    check_sizes(weight, "weight", shape_of(error), "that of input");
    warn_if_shapes_differ(input, target);
    return reduce_weighted_loss(weight ? mul(losses, weight) : losses, weight, reduction);
}
