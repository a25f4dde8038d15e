/* Arithmetic. */
#include "ops/pointwise.h"

/* `input * alpha`, where NULL is 1. */
static Tensor *times(Tensor *input, Tensor *alpha)
{
    return alpha ? mul(input, alpha) : input;
}

static Tensor *saved_alpha(const Backward *step)
{
    return step->input_count > 2 ? step->saved[2] : NULL;
}

/* A factor that scales operands of `dtype`, and must not change that. */
static void check_factor(Tensor *factor, DType dtype, const char *name)
{
    if (is_tracked(factor))
        fail(WK_ERROR_VALUE, "%s cannot require a gradient; multiply by it instead", name);
    if (dtype_is_float(factor->dtype) && !dtype_is_float(dtype))
        fail(WK_ERROR_TYPE, "%s is floating point but the operands are %s; use an integer", name,
             dtype_name(dtype));
    check_number(factor, dtype, name);
}

static void check_alpha(Tensor *alpha, DType dtype)
{
    if (alpha->dtype == WK_BOOL && dtype != WK_BOOL)
        fail(WK_ERROR_TYPE, "alpha is bool but the operands are %s; use a number",
             dtype_name(dtype));
    check_factor(alpha, dtype, "alpha");
}

static void add_backward(const Backward *step)
{
    step->input_grads[0] = step->grad;
    if (step->needs[1])
        step->input_grads[1] = times(step->grad, saved_alpha(step));
}

Tensor *op_add_into(Tensor *into, Tensor *input, Tensor *other, Tensor *alpha)
{
    static const Pointwise plain = {"add", FORMULA_ADD, ANY_DTYPE, add_backward};
    static const Pointwise scaled = {
        "add", FORMULA_ADD_SCALED, ANY_DTYPE, add_backward, {0, NEEDS_C}};
    if (!alpha)
        return pointwise(&plain, into, TENSORS(input, other));
    DType dtype = result_type(TENSORS(input, other));
    check_alpha(alpha, dtype);
    if (dtype == WK_BOOL)
        alpha = boolean(tensor_item(alpha) != 0);
    return pointwise(&scaled, into, TENSORS(input, other, alpha));
}

static void sub_backward(const Backward *step)
{
    step->input_grads[0] = step->grad;
    if (step->needs[1])
        step->input_grads[1] = op_neg(times(step->grad, saved_alpha(step)));
}

Tensor *op_sub_into(Tensor *into, Tensor *input, Tensor *other, Tensor *alpha)
{
    static const Pointwise plain = {"sub", FORMULA_SUB, ANY_DTYPE, sub_backward};
    static const Pointwise scaled = {
        "sub", FORMULA_SUB_SCALED, ANY_DTYPE, sub_backward, {0, NEEDS_C}};
    if (input->dtype == WK_BOOL || other->dtype == WK_BOOL)
        return fail_tensor(WK_ERROR_TYPE, "bool tensors cannot be subtracted; use logical_not to "
                                          "invert a mask, or logical_xor, or convert them");
    if (!alpha)
        return pointwise(&plain, into, TENSORS(input, other));
    check_alpha(alpha, result_type(TENSORS(input, other)));
    return pointwise(&scaled, into, TENSORS(input, other, alpha));
}

Tensor *op_rsub(Tensor *input, Tensor *other, Tensor *alpha)
{
    return op_sub(other, input, alpha);
}

static void mul_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = mul(step->grad, step->saved[1]);
    if (step->needs[1])
        step->input_grads[1] = mul(step->grad, step->saved[0]);
}

Tensor *op_mul_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {
        "mul", FORMULA_MUL, ANY_DTYPE, mul_backward, {NEEDS_B, NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input, other));
}

static void div_backward(const Backward *step)
{
    Tensor *input = step->saved[0], *other = step->saved[1];
    if (step->needs[0])
        step->input_grads[0] = divide(step->grad, other);
    if (step->needs[1])
        step->input_grads[1] = mul(op_neg(step->grad), divide(divide(input, other), other));
}

Tensor *op_div_into(Tensor *into, Tensor *input, Tensor *other, int rounding_mode)
{
    static const Pointwise exact = {
        "div", FORMULA_DIV, AS_FLOAT, div_backward, {NEEDS_B, NEEDS_A | NEEDS_B}};
    static const Pointwise rounded[2][2] = {{{"div", FORMULA_INTEGER_DIV_TRUNC, NOT_BOOL},
                                             {"div", FORMULA_INTEGER_DIV_FLOOR, NOT_BOOL}},
                                            {{"div", FORMULA_DIV_TRUNC, NOT_BOOL, zero_backward},
                                             {"div", FORMULA_DIV_FLOOR, NOT_BOOL, zero_backward}}};
    if (rounding_mode == WK_ROUNDING_NONE)
        return pointwise(&exact, into, TENSORS(input, other));
    bool is_float = dtype_is_float(result_type(TENSORS(input, other)));
    return pointwise(&rounded[is_float][rounding_mode == WK_ROUNDING_FLOOR], into,
                     TENSORS(input, other));
}

static void neg_backward(const Backward *step)
{
    step->input_grads[0] = op_neg(step->grad);
}

Tensor *op_neg_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"neg", FORMULA_NEG, NOT_BOOL, neg_backward};
    return pointwise(&operation, into, TENSORS(input));
}

static void square_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, scale(step->saved[0], 2));
}

Tensor *op_square_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "square", FORMULA_SQUARE, ANY_DTYPE, square_backward, {NEEDS_A}};
    return pointwise(&operation, into,
                     TENSORS(input->dtype == WK_BOOL ? cast(input, WK_INT64) : input));
}

static void abs_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, op_sign(step->saved[0]));
}

Tensor *op_abs_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"abs", FORMULA_ABS, NOT_BOOL, abs_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

Tensor *op_sign_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"sign", FORMULA_SIGN, ANY_DTYPE, zero_backward};
    return pointwise(&operation, into, TENSORS(input));
}

static void reciprocal_backward(const Backward *step)
{
    step->input_grads[0] = mul(op_neg(step->grad), op_square(saved_result(step)));
}

Tensor *op_reciprocal_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "reciprocal", FORMULA_RECIPROCAL, AS_FLOAT, reciprocal_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static Tensor *add_combined(const Pointwise *operation, Tensor *into, Tensor *input,
                            Tensor *tensor1, Tensor *tensor2, Tensor *value)
{
    if (value)
        check_factor(value, result_type(TENSORS(input, tensor1, tensor2)), "value");
    return pointwise(operation, into,
                     TENSORS(input, tensor1, tensor2, value ? value : boolean(true)));
}

static void addcmul_backward(const Backward *step)
{
    step->input_grads[0] = step->grad;
    Tensor *scaled = times(step->grad, step->saved[3]);
    if (step->needs[1])
        step->input_grads[1] = mul(scaled, step->saved[2]);
    if (step->needs[2])
        step->input_grads[2] = mul(scaled, step->saved[1]);
}

Tensor *op_addcmul_into(Tensor *into, Tensor *input, Tensor *tensor1, Tensor *tensor2,
                        Tensor *value)
{
    static const Pointwise operation = {"addcmul",
                                        FORMULA_ADDCMUL,
                                        NOT_BOOL,
                                        addcmul_backward,
                                        {0, NEEDS_C | NEEDS_D, NEEDS_B | NEEDS_D}};
    return add_combined(&operation, into, input, tensor1, tensor2, value);
}

static void addcdiv_backward(const Backward *step)
{
    Tensor *dividend = step->saved[1], *divisor = step->saved[2], *value = step->saved[3];
    step->input_grads[0] = step->grad;
    if (step->needs[1])
        step->input_grads[1] = divide(mul(step->grad, value), divisor);
    if (step->needs[2])
        step->input_grads[2] =
            mul(op_neg(step->grad), divide(divide(mul(dividend, value), divisor), divisor));
}

Tensor *op_addcdiv_into(Tensor *into, Tensor *input, Tensor *tensor1, Tensor *tensor2,
                        Tensor *value)
{
    static const Pointwise operation = {"addcdiv",
                                        FORMULA_ADDCDIV,
                                        ONLY_FLOAT,
                                        addcdiv_backward,
                                        {0, NEEDS_C | NEEDS_D, NEEDS_B | NEEDS_C | NEEDS_D}};
    if (!dtype_is_float(tensor1->dtype))
        check_float(tensor2, "tensor2");
    return add_combined(&operation, into, input, tensor1, tensor2, value);
}

static void lerp_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = mul(step->grad, sub(integer(1), saved_promoted(step, 2)));
    if (step->needs[1])
        step->input_grads[1] = mul(step->grad, step->saved[2]);
    if (step->needs[2])
        step->input_grads[2] = mul(step->grad, sub(step->saved[1], step->saved[0]));
}

Tensor *op_lerp_into(Tensor *into, Tensor *input, Tensor *end, Tensor *weight)
{
    static const Pointwise operation = {
        "lerp", FORMULA_LERP, ONLY_FLOAT, lerp_backward, {NEEDS_C, NEEDS_C, NEEDS_A | NEEDS_B}};
    check_float(input, "input");
    check_same_dtype(end, "end", input, "input");
    if (weight->ndim > 0)
        check_same_dtype(weight, "weight", input, "input");
    return pointwise(&operation, into, TENSORS(input, end, weight));
}
