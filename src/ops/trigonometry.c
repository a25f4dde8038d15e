/* Circular and hyperbolic functions, except tanh, which is among the activations. */
#include "ops/pointwise.h"

static Tensor *one_plus_square(Tensor *input)
{
    return add(op_square(input), integer(1));
}

static Tensor *asin_slope(Tensor *input)
{
    return op_rsqrt(sub(integer(1), op_square(input)));
}

static void sin_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, op_cos(step->saved[0]));
}

Tensor *op_sin_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"sin", FORMULA_SIN, AS_FLOAT, sin_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void cos_backward(const Backward *step)
{
    step->input_grads[0] = mul(op_neg(step->grad), op_sin(step->saved[0]));
}

Tensor *op_cos_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"cos", FORMULA_COS, AS_FLOAT, cos_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void tan_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, one_plus_square(saved_result(step)));
}

Tensor *op_tan_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"tan", FORMULA_TAN, AS_FLOAT, tan_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void asin_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, asin_slope(step->saved[0]));
}

Tensor *op_asin_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"asin", FORMULA_ASIN, AS_FLOAT, asin_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void acos_backward(const Backward *step)
{
    step->input_grads[0] = mul(op_neg(step->grad), asin_slope(step->saved[0]));
}

Tensor *op_acos_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"acos", FORMULA_ACOS, AS_FLOAT, acos_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void atan_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, one_plus_square(step->saved[0]));
}

Tensor *op_atan_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"atan", FORMULA_ATAN, AS_FLOAT, atan_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void sinh_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, op_cosh(step->saved[0]));
}

Tensor *op_sinh_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"sinh", FORMULA_SINH, AS_FLOAT, sinh_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void cosh_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, op_sinh(step->saved[0]));
}

Tensor *op_cosh_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"cosh", FORMULA_COSH, AS_FLOAT, cosh_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void atanh_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, sub(integer(1), op_square(step->saved[0])));
}

Tensor *op_atanh_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "atanh", FORMULA_ATANH, AS_FLOAT, atanh_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void atan2_backward(const Backward *step)
{
    Tensor *y = saved_promoted(step, 0), *x = saved_promoted(step, 1);
    Tensor *squares = add(op_square(y), op_square(x));
    Tensor *inverse = keep_where(op_ne(squares, integer(0)), op_reciprocal(squares));
    if (step->needs[0])
        step->input_grads[0] = mul(mul(step->grad, x), inverse);
    if (step->needs[1])
        step->input_grads[1] = mul(mul(step->grad, op_neg(y)), inverse);
}

Tensor *op_atan2_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {
        "atan2", FORMULA_ATAN2, AS_FLOAT, atan2_backward, {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    return pointwise(&operation, into, TENSORS(input, other));
}
