/* Activations that saturate or switch at fixed thresholds. */
#include "ops/pointwise.h"

/* `grad` where `input` lies strictly between the bounds, and 0 elsewhere. */
static Tensor *keep_between(Tensor *grad, Tensor *input, Tensor *low, Tensor *high)
{
    if (!grad_is_enabled())
        return map(FORMULA_HARDTANH_GRAD, TENSORS(grad, input, low, high));
    return keep_where(op_logical_and(op_gt(input, low), op_lt(input, high)), grad);
}

/* The result lies between the bounds where the input does, and reading it spares a copy in place.
 * A half-precision result may be a bound rounded inward, so the bounds are rounded likewise. */
static void hardtanh_backward(const Backward *step)
{
    Tensor *result = saved_result(step);
    step->input_grads[0] = keep_between(step->grad, result, cast(step->saved[1], result->dtype),
                                        cast(step->saved[2], result->dtype));
}

Tensor *op_hardtanh_into(Tensor *into, Tensor *input, double min_val, double max_val)
{
    static const Pointwise operation = {
        "hardtanh", FORMULA_CLAMP, NOT_BOOL, hardtanh_backward, {NEEDS_B | NEEDS_C | NEEDS_RESULT}};
    if (min_val > max_val)
        return fail_tensor(WK_ERROR_VALUE, "min_val is %g, which is above max_val, %g; swap them",
                           min_val, max_val);
    Tensor *low = real(min_val), *high = real(max_val);
    if (input->dtype == WK_BOOL)
        check_float(input, "input");
    if (!dtype_is_float(input->dtype)) {
        check_number(low, input->dtype, "min_val");
        check_number(high, input->dtype, "max_val");
        low = integer(real_to_integer(min_val));
        high = integer(real_to_integer(max_val));
    }
    return pointwise(&operation, into, TENSORS(input, low, high));
}

Tensor *op_relu6_into(Tensor *into, Tensor *input)
{
    return op_hardtanh_into(into, input, 0, 6);
}

static void hardsigmoid_backward(const Backward *step)
{
    step->input_grads[0] =
        keep_between(scale(step->grad, 1.0 / 6), step->saved[0], integer(-3), integer(3));
}

Tensor *op_hardsigmoid_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "hardsigmoid", FORMULA_HARDSIGMOID, ONLY_FLOAT, hardsigmoid_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void hardswish_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    if (!grad_is_enabled()) {
        step->input_grads[0] = map(FORMULA_HARDSWISH_GRAD, TENSORS(grad, input));
        return;
    }
    Tensor *ramp = mul(grad, op_add(real(0.5), input, real(1.0 / 3)));
    step->input_grads[0] = op_where(op_le(input, integer(-3)), integer(0),
                                    op_where(op_lt(input, integer(3)), ramp, grad));
}

Tensor *op_hardswish_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "hardswish", FORMULA_HARDSWISH, ONLY_FLOAT, hardswish_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

Tensor *op_threshold(Tensor *input, Tensor *threshold, Tensor *value)
{
    check_number(threshold, input->dtype, "threshold");
    check_number(value, input->dtype, "value");
    return op_where(op_le(input, cast(threshold, input->dtype)), cast(value, input->dtype), input);
}

Tensor *op_hardshrink(Tensor *input, double lambd)
{
    check_float(input, "input");
    return op_where(op_le(op_abs(input), real(lambd)), integer(0), input);
}

Tensor *op_softshrink(Tensor *input, double lambd)
{
    check_float(input, "input");
    if (!failed() && !(lambd >= 0 && lambd <= dtype_largest(input->dtype)))
        fail(WK_ERROR_VALUE, "lambd is %g, but it must be 0 or more and fit %s", lambd,
             DTYPE_TEXT(input));
    return sub(input, op_clamp(input, real(-lambd), real(lambd)));
}
