/* Roots, exponentials and logarithms. */
#include "ops/pointwise.h"

static void exp_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, saved_result(step));
}

Tensor *op_exp_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"exp", FORMULA_EXP, AS_FLOAT, exp_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void log_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, step->saved[0]);
}

Tensor *op_log_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"log", FORMULA_LOG, AS_FLOAT, log_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void sqrt_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, scale(saved_result(step), 2));
}

Tensor *op_sqrt_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "sqrt", FORMULA_SQRT, AS_FLOAT, sqrt_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void rsqrt_backward(const Backward *step)
{
    Tensor *result = saved_result(step);
    step->input_grads[0] = mul(scale(step->grad, -0.5), mul(op_square(result), result));
}

Tensor *op_rsqrt_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "rsqrt", FORMULA_RSQRT, AS_FLOAT, rsqrt_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}
