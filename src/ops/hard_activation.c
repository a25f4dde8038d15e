/* Activations that saturate or switch at fixed thresholds. */
#include "ops/pointwise.h"

/* A bound that leaves the dtype of `input` as it is. */
static Tensor *bound_for(const Tensor *input, double bound)
{
    if (dtype_is_float(input->dtype))
        return real(bound);
    check_number(real(bound), input->dtype, "a bound");
    return integer(real_to_integer(bound));
}

Tensor *op_hardtanh_into(Tensor *into, Tensor *input, double min_val, double max_val)
{
    if (min_val > max_val)
        fail(WK_ERROR_VALUE, "min_val is %g, which is above max_val, %g; swap them", min_val,
             max_val);
    if (input->dtype == WK_BOOL)
        check_float(input, "input");
    return op_clamp_into(into, input, bound_for(input, min_val), bound_for(input, max_val));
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
        step->input_grads[0] = map_grad(step, FORMULA_HARDSWISH_GRAD, TENSORS(grad, input));
        return;
    }
    Tensor *ramp = mul(grad, op_add(real(0.5), input, real(1.0 / 3)));
    step->input_grads[0] = op_where(op_le(input, integer(-3)), integer(0),
                                    op_where(op_ge(input, integer(3)), grad, ramp));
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

static void shrink_backward(const Backward *step)
{
    step->input_grads[0] = keep_where(op_gt(op_abs(step->saved[0]), step->saved[1]), step->grad);
}

Tensor *op_hardshrink(Tensor *input, double lambd)
{
    static const Pointwise operation = {
        "hardshrink", FORMULA_HARDSHRINK, ONLY_FLOAT, shrink_backward, {NEEDS_A | NEEDS_B}};
    check_float(input, "input");
    return pointwise(&operation, NULL, TENSORS(input, real(lambd)));
}

Tensor *op_softshrink(Tensor *input, double lambd)
{
    static const Pointwise operation = {
        "softshrink", FORMULA_SOFTSHRINK, ONLY_FLOAT, shrink_backward, {NEEDS_A | NEEDS_B}};
    if (check_float(input, "input") && !(lambd >= 0 && lambd <= dtype_largest(input->dtype)))
        fail(WK_ERROR_VALUE, "lambd is %g, but it must be 0 or more and fit %s", lambd,
             DTYPE_TEXT(input));
    return pointwise(&operation, NULL, TENSORS(input, real(lambd)));
}
