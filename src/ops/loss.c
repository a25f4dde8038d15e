/* The losses that compare a prediction with its target element by element. */
#include "ops/loss.h"

#include <math.h>

#define LOG_OF_TWO_PI 1.8378770664093455

/* Half precision is computed in float32, and rounded once here. */
static Tensor *like_operands(Tensor *loss, Tensor *input, Tensor *target)
{
    return cast(loss, dtype_as_float(result_type(TENSORS(input, target))));
}

static Tensor *weighted(Tensor *losses, Tensor *weight)
{
    return weight ? mul(losses, weight) : losses;
}

/* Checks the operands and gives their difference. Broadcasting a target against its prediction is
 * nearly always a mistake, as with [n] and [n, 1]. */
static Tensor *take_error(Tensor *input, Tensor *target, const Tensor *weight)
{
    check_float(dtype_is_float(target->dtype) ? target : input, "input");
    Tensor *error = sub(widened_to_float(input), widened_to_float(target));
    check_sizes(weight, "weight", shape_of(error), "that of input");
    if (!failed() && !ints_equal(shape_of(input), shape_of(target)))
        host_warn("%s: target has shape %s but input has shape %s, so they are broadcast, which is "
                  "likely to give wrong results; give them one shape",
                  current_call->name, SHAPE_TEXT(target), SHAPE_TEXT(input));
    return error;
}

Tensor *op_mse_loss(Tensor *input, Tensor *target, int reduction, Tensor *weight)
{
    Tensor *losses = weighted(op_square(take_error(input, target, weight)), weight);
    return like_operands(reduce_weighted_loss(losses, weight, reduction), input, target);
}

Tensor *op_l1_loss(Tensor *input, Tensor *target, int reduction, Tensor *weight)
{
    Tensor *losses = weighted(op_abs(take_error(input, target, weight)), weight);
    return like_operands(reduce_weighted_loss(losses, weight, reduction), input, target);
}

static Tensor *huber(Tensor *error, double delta)
{
    Tensor *slope = op_clamp(error, real(-delta), real(delta));
    return mul(slope, op_sub(error, slope, real(0.5)));
}

Tensor *op_huber_loss(Tensor *input, Tensor *target, int reduction, double delta, Tensor *weight)
{
    if (!(delta > 0))
        return fail_tensor(WK_ERROR_VALUE, "delta is %g, but it must be positive", delta);
    Tensor *losses = weighted(huber(take_error(input, target, weight), delta), weight);
    return like_operands(reduce_loss(losses, reduction), input, target);
}

Tensor *op_smooth_l1_loss(Tensor *input, Tensor *target, int reduction, double beta)
{
    if (!(beta >= 0))
        return fail_tensor(WK_ERROR_VALUE, "beta is %g, but it cannot be negative", beta);
    Tensor *error = take_error(input, target, NULL);
    Tensor *losses = beta > 0 ? divide(huber(error, beta), real(beta)) : op_abs(error);
    return like_operands(reduce_loss(losses, reduction), input, target);
}

/* Raises `fault` unless `values` lie from 0 to `highest`, without waiting for the device: an
 * extreme outside becomes, as its float32 bits, an index into one element. */
static void require_range(Tensor *values, double highest, FaultKind fault)
{
    if (values->numel == 0)
        return;
    Tensor *extremes = tensor_new(INTS(2), dtype_for_arithmetic(values->dtype), device_of(values));
    run_reduce(REDUCE_MIN, op_select(extremes, 0, 0), values, dims_all(values->ndim));
    run_reduce(REDUCE_MAX, op_select(extremes, 0, 1), values, dims_all(values->ndim));
    Tensor *is_outside = op_ne(op_clamp(extremes, real(0), real(highest)), extremes);
    Tensor *singles = cast(extremes, WK_FLOAT32);
    Tensor *bits = tensor_over(singles->storage, WK_INT32, INTS(2), singles->strides, 0);
    run_gather(tensor_new_as(singles, INTS(2)), op_narrow(singles, 0, 0, 1),
               TENSORS(cast(keep_where(is_outside, bits), WK_INT64)), fault);
}

static void check_broadcasts(const Tensor *weight, const char *name, const Tensor *input)
{
    if (weight && !shape_expands_to(shape_of(weight), shape_of(input)))
        fail(WK_ERROR_SHAPE, "%s has shape %s, but it must broadcast to the shape of input, %s",
             name, SHAPE_TEXT(weight), SHAPE_TEXT(input));
}

static void check_binary(const Tensor *input, const Tensor *target, const Tensor *weight)
{
    check_float(input, "input");
    check_sizes(target, "target", shape_of(input), "that of input; squeeze or reshape one");
    check_broadcasts(weight, "weight", input);
}

/* The logarithms of a probability and of its complement. */
typedef struct Logs {
    Tensor *yes, *no;
} Logs;

static Logs floored_logs(Tensor *probability)
{
    return (Logs){op_clamp_min(op_log(probability), real(-100)),
                  op_clamp_min(op_log1p(op_neg(probability)), real(-100))};
}

static Tensor *binary_loss(Logs logs, Tensor *target)
{
    return sub(mul(sub(target, integer(1)), logs.no), mul(target, logs.yes));
}

/* The floor would stop the gradient just where the prediction is worst. */
static void binary_backward(const Backward *step)
{
    Tensor *input = step->saved[0], *target = step->saved[1];
    if (step->needs[0]) {
        Tensor *variance = op_clamp_min(mul(input, sub(integer(1), input)), real(1e-12));
        step->input_grads[0] = divide(mul(step->grad, sub(input, target)), variance);
    }
    if (step->needs[1]) {
        Logs logs = floored_logs(input);
        step->input_grads[1] = mul(step->grad, sub(logs.no, logs.yes));
    }
}

Tensor *op_binary_cross_entropy(Tensor *input, Tensor *target, Tensor *weight, int reduction)
{
    check_binary(input, target, weight);
    Tensor *predicted = widened(input), *wanted = widened_to_float(target);
    require_range(predicted, 1, FAULT_PROBABILITY);
    require_range(wanted, 1, FAULT_PROBABILITY);
    Tensor *losses = binary_loss(floored_logs(op_detach(predicted)), op_detach(wanted));
    losses = RECORD("binary_cross_entropy", binary_backward, TENSORS(losses),
                    TENSORS(predicted, wanted), TENSORS(predicted, wanted));
    return like_operands(reduce_loss(weighted(losses, weight), reduction), input, target);
}

Tensor *op_binary_cross_entropy_with_logits(Tensor *input, Tensor *target, Tensor *weight,
                                            int reduction, Tensor *pos_weight)
{
    check_binary(input, target, weight);
    check_broadcasts(pos_weight, "pos_weight", input);
    Tensor *logits = widened(input);
    Logs logs = {weighted(op_logsigmoid(logits), pos_weight), op_logsigmoid(op_neg(logits))};
    Tensor *losses = weighted(binary_loss(logs, widened_to_float(target)), weight);
    return like_operands(reduce_loss(losses, reduction), input, target);
}

/* A target of 0 contributes nothing, even against a log-probability of -inf. */
Tensor *op_kl_div(Tensor *input, Tensor *target, int reduction, bool log_target)
{
    check_float(input, "input");
    check_float(target, "target");
    Tensor *wide = widened_to_float(target), *shares = log_target ? op_exp(wide) : wide;
    Tensor *counts = op_ne(shares, integer(0));
    Tensor *logs = log_target ? wide : op_log(op_where(counts, shares, integer(1)));
    Tensor *losses = mul(shares, keep_where(counts, sub(logs, input)));
    Tensor *loss = reduction == WK_DIVERGENCE_REDUCTION_BATCHMEAN
                       ? divide(reduce_loss(losses, WK_REDUCTION_SUM), integer(size_of(input, 0)))
                       : reduce_loss(losses, reduction);
    return like_operands(loss, input, target);
}

/* Stirling's approximation of log(count!), or 0 up to a count of 1. */
static Tensor *log_factorial(Tensor *count)
{
    Tensor *n = op_clamp_min(count, integer(1));
    Tensor *terms = sub(mul(add(n, real(0.5)), op_log(n)), n);
    return keep_where(op_gt(count, integer(1)), add(terms, real(LOG_OF_TWO_PI / 2)));
}

Tensor *op_poisson_nll_loss(Tensor *input, Tensor *target, bool log_input, bool full, double eps,
                            int reduction)
{
    Tensor *wide = widened(input);
    Tensor *rate = log_input ? op_exp(wide) : wide;
    Tensor *losses = sub(rate, mul(target, log_input ? wide : op_log(add(rate, real(eps)))));
    losses = full ? add(losses, log_factorial(widened_to_float(target))) : losses;
    return like_operands(reduce_loss(losses, reduction), input, target);
}

Tensor *op_gaussian_nll_loss(Tensor *input, Tensor *target, Tensor *var, bool full, double eps,
                             int reduction)
{
    Tensor *error = take_error(input, target, NULL);
    if (var->ndim > 0 && ints_equal(shape_of(var), ints_slice(shape_of(input), 0, input->ndim - 1)))
        var = op_unsqueeze(var, -1);
    check_broadcasts(var, "var", input);
    var = op_to(var, device_of(error), error->dtype, var->is_number);
    require_range(var, INFINITY, FAULT_VARIANCE);
    Tensor *value = op_detach(var); /* the gradient passes as if nothing had been raised */
    Tensor *raised = add(var, sub(op_clamp_min(value, real(eps)), value));
    Tensor *twice = add(op_log(raised), divide(op_square(error), raised));
    Tensor *losses = scale(full ? add(twice, real(LOG_OF_TWO_PI)) : twice, 0.5);
    return like_operands(reduce_loss(losses, reduction), input, target);
}
