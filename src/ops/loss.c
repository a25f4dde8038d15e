/* The losses that compare a prediction with its target element by element. */
#include "ops/loss.h"

#include <math.h>

#include "ops/pointwise.h"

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

/* Broadcasting a target against its prediction is nearly always a mistake, as with [n] and [n, 1].
 */
static void check_pair(const Tensor *input, const Tensor *target, const Tensor *weight)
{
    check_float(dtype_is_float(target->dtype) ? target : input, "input");
    Shape shape = shape_from(shape_of(input));
    shape_broadcast(&shape, shape_of(target));
    check_sizes(weight, "weight", shape_ints(&shape), "that of input");
    if (!failed() && !ints_equal(shape_of(input), shape_of(target)))
        host_warn("%s: target has shape %s but input has shape %s, so they are broadcast, which is "
                  "likely to give wrong results; give them one shape",
                  current_call->name, SHAPE_TEXT(target), SHAPE_TEXT(input));
}

static Tensor *error_of(Tensor *input, Tensor *target)
{
    return sub(widened_to_float(input), widened_to_float(target));
}

/* For a loss that depends on the error alone, and has this `slope` there. */
static void pass_back(const Backward *step, Tensor *slope)
{
    step->input_grads[0] = mul(step->grad, slope);
    if (step->needs[1])
        step->input_grads[1] = op_neg(step->input_grads[0]);
}

static void squared_backward(const Backward *step)
{
    pass_back(step, scale(sub(step->saved[0], step->saved[1]), 2));
}

Tensor *op_mse_loss(Tensor *input, Tensor *target, int reduction, Tensor *weight)
{
    enum { BOTH = NEEDS_A | NEEDS_B };
    static const Pointwise operation = {
        "mse_loss", FORMULA_SQUARED_LOSS, ONLY_FLOAT, squared_backward, {BOTH, BOTH}};
    check_pair(input, target, weight);
    Tensor *losses =
        pointwise(&operation, NULL, TENSORS(widened_to_float(input), widened_to_float(target)));
    return like_operands(reduce_weighted_loss(weighted(losses, weight), weight, reduction), input,
                         target);
}

Tensor *op_l1_loss(Tensor *input, Tensor *target, int reduction, Tensor *weight)
{
    check_pair(input, target, weight);
    Tensor *losses = weighted(op_abs(error_of(input, target)), weight);
    return like_operands(reduce_weighted_loss(losses, weight, reduction), input, target);
}

static void huber_backward(const Backward *step)
{
    Tensor *delta = step->saved[2], *error = sub(step->saved[0], step->saved[1]);
    pass_back(step, divide(op_clamp(error, real(-tensor_item(delta)), delta), step->saved[3]));
}

static Tensor *huber(Tensor *input, Tensor *target, double delta, double divisor)
{
    enum { ALL = NEEDS_A | NEEDS_B | NEEDS_C | NEEDS_D };
    static const Pointwise operation = {
        "huber_loss", FORMULA_HUBER_LOSS, ONLY_FLOAT, huber_backward, {ALL, ALL}};
    return pointwise(
        &operation, NULL,
        TENSORS(widened_to_float(input), widened_to_float(target), real(delta), real(divisor)));
}

Tensor *op_huber_loss(Tensor *input, Tensor *target, int reduction, double delta, Tensor *weight)
{
    if (!(delta > 0))
        return fail_tensor(WK_ERROR_VALUE, "delta is %g, but it must be positive", delta);
    check_pair(input, target, weight);
    Tensor *losses = weighted(huber(input, target, delta, 1), weight);
    return like_operands(reduce_loss(losses, reduction), input, target);
}

Tensor *op_smooth_l1_loss(Tensor *input, Tensor *target, int reduction, double beta)
{
    if (!(beta >= 0))
        return fail_tensor(WK_ERROR_VALUE, "beta is %g, but it cannot be negative", beta);
    check_pair(input, target, NULL);
    Tensor *losses = beta > 0 ? huber(input, target, beta, beta) : op_abs(error_of(input, target));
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
    Logs logs = floored_logs(op_detach(predicted));
    Tensor *share = op_detach(wanted);
    Tensor *losses = sub(mul(sub(share, integer(1)), logs.no), mul(share, logs.yes));
    losses = RECORD("binary_cross_entropy", binary_backward, TENSORS(losses),
                    TENSORS(predicted, wanted), TENSORS(predicted, wanted));
    return like_operands(reduce_loss(weighted(losses, weight), reduction), input, target);
}

static void logits_backward(const Backward *step)
{
    Tensor *logits = step->saved[0], *target = step->saved[1], *pos_weight = step->saved[2];
    Tensor *opposite = op_neg(logits);
    if (step->needs[0]) {
        Tensor *yes = mul(mul(target, op_sigmoid(opposite)), pos_weight);
        Tensor *no = mul(sub(integer(1), target), op_sigmoid(logits));
        step->input_grads[0] = mul(step->grad, sub(no, yes));
    }
    if (step->needs[1])
        step->input_grads[1] =
            mul(step->grad, sub(op_logsigmoid(opposite), mul(op_logsigmoid(logits), pos_weight)));
    if (step->needs[2])
        step->input_grads[2] = op_neg(mul(step->grad, mul(target, op_logsigmoid(logits))));
}

Tensor *op_binary_cross_entropy_with_logits(Tensor *input, Tensor *target, Tensor *weight,
                                            int reduction, Tensor *pos_weight)
{
    enum { ALL = NEEDS_A | NEEDS_B | NEEDS_C };
    static const Pointwise operation = {"binary_cross_entropy_with_logits",
                                        FORMULA_LOGITS_LOSS,
                                        ONLY_FLOAT,
                                        logits_backward,
                                        {ALL, ALL, ALL}};
    check_binary(input, target, weight);
    check_broadcasts(pos_weight, "pos_weight", input);
    Tensor *losses = pointwise(
        &operation, NULL,
        TENSORS(widened(input), widened_to_float(target), pos_weight ? pos_weight : integer(1)));
    return like_operands(reduce_loss(weighted(losses, weight), reduction), input, target);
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
    check_pair(input, target, NULL);
    Tensor *error = error_of(input, target);
    if (var->ndim > 0 && ints_equal(shape_of(var), ints_slice(shape_of(input), 0, input->ndim - 1)))
        var = op_unsqueeze(var, -1);
    check_broadcasts(var, "var", input);
    var = op_to(var, device_of(error), error->dtype, var->is_number);
    Tensor *value = op_detach(var); /* the gradient passes as if nothing had been raised */
    require_range(keep_where(op_lt(value, integer(0)), value), 0, FAULT_VARIANCE); /* NaN passes */
    Tensor *raised = add(var, op_clamp_min(sub(real(eps), value), integer(0)));
    Tensor *twice = add(op_log(raised), divide(op_square(error), raised));
    Tensor *losses = scale(full ? add(twice, real(LOG_OF_TWO_PI)) : twice, 0.5);
    return like_operands(reduce_loss(losses, reduction), input, target);
}
