/* Rounding, and what rounded division leaves. */
#include <math.h>

#include "ops/pointwise.h"

static Tensor *to_whole(const char *name, Formula formula, Tensor *into, Tensor *input)
{
    if (input->dtype != WK_BOOL && !dtype_is_float(input->dtype))
        return into ? into : op_clone(input);
    return pointwise(&(Pointwise){name, formula, NOT_BOOL, zero_backward}, into, TENSORS(input));
}

Tensor *op_floor_into(Tensor *into, Tensor *input)
{
    return to_whole("floor", FORMULA_FLOOR, into, input);
}

Tensor *op_ceil_into(Tensor *into, Tensor *input)
{
    return to_whole("ceil", FORMULA_CEIL, into, input);
}

Tensor *op_trunc_into(Tensor *into, Tensor *input)
{
    return to_whole("trunc", FORMULA_TRUNC, into, input);
}

Tensor *op_round_into(Tensor *into, Tensor *input, int64_t decimals)
{
    if (decimals == 0)
        return to_whole("round", FORMULA_ROUND, into, input);
    check_float(input, "input");
    Tensor *power = real(pow(10, fabs((double)decimals))), *wide = widened(input);
    Tensor *shifted = decimals > 0 ? mul(wide, power) : divide(wide, power);
    Tensor *whole = to_whole("round", FORMULA_ROUND, NULL, shifted);
    Tensor *rounded = decimals > 0 ? divide(whole, power) : mul(whole, power);
    return into ? in_place_result(into, rounded) : cast(rounded, input->dtype);
}

Tensor *op_frac_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"frac", FORMULA_FRAC, ONLY_FLOAT, identity_backward};
    return pointwise(&operation, into, TENSORS(input));
}

Tensor *op_floor_divide_into(Tensor *into, Tensor *input, Tensor *other)
{
    return op_div_into(into, input, other, WK_ROUNDING_FLOOR);
}

static void rest_backward(const Backward *step, int rounding_mode)
{
    step->input_grads[0] = step->grad;
    if (step->needs[1])
        step->input_grads[1] =
            mul(op_neg(step->grad), op_div(step->saved[0], step->saved[1], rounding_mode));
}

static void remainder_backward(const Backward *step)
{
    rest_backward(step, WK_ROUNDING_FLOOR);
}

Tensor *op_remainder_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise integers = {"remainder", FORMULA_INTEGER_REMAINDER, NOT_BOOL};
    static const Pointwise reals = {
        "remainder", FORMULA_REMAINDER, NOT_BOOL, remainder_backward, {0, NEEDS_A | NEEDS_B}};
    check_either_is_tensor(input, other);
    Tensors inputs = TENSORS(input, other);
    return pointwise(dtype_is_float(result_type(inputs)) ? &reals : &integers, into, inputs);
}

static void fmod_backward(const Backward *step)
{
    rest_backward(step, WK_ROUNDING_TRUNC);
}

Tensor *op_fmod_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise integers = {"fmod", FORMULA_INTEGER_FMOD, NOT_BOOL};
    static const Pointwise reals = {
        "fmod", FORMULA_FMOD, NOT_BOOL, fmod_backward, {0, NEEDS_A | NEEDS_B}};
    Tensors inputs = TENSORS(input, other);
    return pointwise(dtype_is_float(result_type(inputs)) ? &reals : &integers, into, inputs);
}
