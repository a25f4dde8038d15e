/* Powers, exponentials, logarithms and the error function. */
#include <math.h>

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

static Tensor *fixed_power_grad(const Backward *step, double power)
{
    Tensor *base = step->saved[0];
    if (power == 0)
        return zeros_as(step->grad, shape_of(base));
    return mul(step->grad, scale(op_pow(base, real(power - 1)), power));
}

static Tensor *pow_base_grad(const Backward *step)
{
    if (step->saved[1]->is_number)
        return fixed_power_grad(step, tensor_item(step->saved[1]));
    Tensor *exponent = saved_promoted(step, 1);
    Tensor *slope = mul(exponent, op_pow(step->saved[0], sub(exponent, integer(1))));
    return keep_where(op_ne(exponent, integer(0)), mul(step->grad, slope));
}

static void pow_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = pow_base_grad(step);
    if (!step->needs[1])
        return;
    Tensor *base = saved_promoted(step, 0);
    Tensor *is_flat = op_logical_and(op_eq(base, integer(0)), op_ge(step->saved[1], integer(0)));
    Tensor *slope = mul(saved_result(step), op_log(base));
    step->input_grads[1] = mul(step->grad, op_where(is_flat, integer(0), slope));
}

static void fixed_power_backward(const Backward *step)
{
    step->input_grads[0] = fixed_power_grad(step, *(const double *)step->settings);
}

/* The powers that have a cheaper formula, or else NULL. Their gradients do not read the result, as
 * that of sqrt does, so it may be overwritten. */
static Tensor *common_power(Tensor *into, Tensor *input, double power)
{
    static const struct {
        double power;
        Formula formula;
    } formulas[] = {
        {3, FORMULA_CUBE}, {0.5, FORMULA_SQRT}, {-0.5, FORMULA_RSQRT}, {-1, FORMULA_RECIPROCAL}};
    if (power == 2)
        return op_square_into(into, input);
    for (int i = 0; i < COUNT_OF(formulas); i++) {
        if (formulas[i].power != power)
            continue;
        Tensor *base = into ? in_place_input(into, TENSORS(input)) : input;
        Tensor *out =
            RECORD("pow", fixed_power_backward, TENSORS(map(formulas[i].formula, TENSORS(base))),
                   TENSORS(base), TENSORS(base), WITH_SETTINGS(power));
        return into ? in_place_result(into, out) : out;
    }
    return NULL;
}

Tensor *op_pow_into(Tensor *into, Tensor *input, Tensor *exponent)
{
    static const Pointwise integers = {"pow", FORMULA_INTEGER_POW, ANY_DTYPE};
    static const Pointwise reals = {"pow",
                                    FORMULA_POW,
                                    ANY_DTYPE,
                                    pow_backward,
                                    {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B | NEEDS_RESULT}};
    check_either_is_tensor(input, exponent);
    Tensors inputs = TENSORS(input, exponent);
    if (dtype_is_float(result_type(inputs))) {
        bool may_be_common = exponent->is_number && dtype_is_float(input->dtype);
        Tensor *out = may_be_common ? common_power(into, input, tensor_item(exponent)) : NULL;
        return out ? out : pointwise(&reals, into, inputs);
    }
    if (exponent->is_number && tensor_item(exponent) < 0)
        return fail_tensor(WK_ERROR_VALUE,
                           "%s values cannot be raised to the negative integer power %g; convert "
                           "them to floating point",
                           DTYPE_TEXT(input), tensor_item(exponent));
    return pointwise(&integers, into, inputs);
}

static void exp2_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, scale(saved_result(step), M_LN2));
}

Tensor *op_exp2_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "exp2", FORMULA_EXP2, AS_FLOAT, exp2_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void expm1_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, add(saved_result(step), integer(1)));
}

Tensor *op_expm1_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "expm1", FORMULA_EXPM1, AS_FLOAT, expm1_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void log2_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, scale(step->saved[0], M_LN2));
}

Tensor *op_log2_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"log2", FORMULA_LOG2, AS_FLOAT, log2_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void log10_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, scale(step->saved[0], M_LN10));
}

Tensor *op_log10_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "log10", FORMULA_LOG10, AS_FLOAT, log10_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void log1p_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, add(step->saved[0], integer(1)));
}

Tensor *op_log1p_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "log1p", FORMULA_LOG1P, AS_FLOAT, log1p_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

/* A sigmoid's own derivative takes its result from 1, which leaves no digits where that is large.
 */
static Tensor *share_of_sum(Tensor *lead)
{
    return grad_is_enabled() ? op_exp(op_logsigmoid(lead)) : op_sigmoid(lead);
}

static void logaddexp_backward(const Backward *step)
{
    for (int i = 0; i < 2; i++) {
        if (step->needs[i])
            step->input_grads[i] =
                mul(step->grad, share_of_sum(sub(step->saved[i], step->saved[1 - i])));
    }
}

Tensor *op_logaddexp(Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"logaddexp",
                                        FORMULA_LOGADDEXP,
                                        ONLY_FLOAT,
                                        logaddexp_backward,
                                        {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    return pointwise(&operation, NULL, TENSORS(input, other));
}

static void xlogy_backward(const Backward *step)
{
    Tensor *input = saved_promoted(step, 0), *other = saved_promoted(step, 1);
    if (step->needs[0]) {
        Tensor *is_flat = op_logical_and(op_eq(input, integer(0)), op_le(other, integer(0)));
        step->input_grads[0] = op_where(is_flat, integer(0), mul(step->grad, op_log(other)));
    }
    if (step->needs[1])
        step->input_grads[1] = divide(mul(step->grad, input), other);
}

Tensor *op_xlogy_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {
        "xlogy", FORMULA_XLOGY, AS_FLOAT, xlogy_backward, {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    check_either_is_tensor(input, other);
    return pointwise(&operation, into, TENSORS(input, other));
}

static void logit_backward(const Backward *step)
{
    Tensor *chance = step->saved[0], *spread = mul(chance, sub(integer(1), chance));
    step->input_grads[0] =
        op_where(op_ge(spread, integer(0)), divide(step->grad, spread), real(NAN));
}

Tensor *op_logit(Tensor *input, MaybeReal eps)
{
    static const Pointwise operation = {
        "logit", FORMULA_LOGIT, AS_FLOAT, logit_backward, {NEEDS_A}};
    Tensor *chance = widened_to_float(input);
    if (eps.is_present &&
        eps.value >= 0) { /* unlike a clamp, this passes the gradient on a bound */
        Tensor *low = real(eps.value), *high = real(1 - eps.value);
        chance = op_where(op_lt(chance, low), low, op_where(op_gt(chance, high), high, chance));
    }
    return cast(pointwise(&operation, NULL, TENSORS(chance)), dtype_as_float(input->dtype));
}

static Tensor *bell_curve(Tensor *input, double height)
{
    return scale(op_exp(op_neg(op_square(input))), height);
}

static void erf_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, bell_curve(step->saved[0], M_2_SQRTPI));
}

Tensor *op_erf_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"erf", FORMULA_ERF, AS_FLOAT, erf_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void erfc_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->grad, bell_curve(step->saved[0], -M_2_SQRTPI));
}

Tensor *op_erfc_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"erfc", FORMULA_ERFC, AS_FLOAT, erfc_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void erfinv_backward(const Backward *step)
{
    step->input_grads[0] = divide(step->grad, bell_curve(step->saved[0], M_2_SQRTPI));
}

Tensor *op_erfinv(Tensor *input)
{
    Tensor *wide = widened_to_float(input), *out = map(FORMULA_ERFINV, TENSORS(wide));
    for (int steps = wide->dtype == WK_FLOAT64 ? 3 : 0; steps > 0; steps--)
        out = map(FORMULA_ERFINV_STEP, TENSORS(out, wide));
    RECORD("erfinv", erfinv_backward, TENSORS(out), TENSORS(wide), TENSORS(out));
    return cast(out, dtype_as_float(input->dtype));
}
