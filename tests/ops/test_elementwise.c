/* Elementwise functions, against their definitions and central differences. */
#include "unary.h"

static double reciprocal(double x)
{
    return 1 / x;
}
static double rsqrt(double x)
{
    return 1 / sqrt(x);
}
static double sign(double x)
{
    return (x > 0) - (x < 0);
}
static double frac(double x)
{
    return x - trunc(x);
}
static double logit(double x)
{
    return log(x / (1 - x));
}
static double identity(double x)
{
    return x;
}

WITH_DEFAULTS(round)
WITH_DEFAULTS(logit)
WITH_DEFAULTS(nan_to_num)

static wk_tensor erf_of_erfinv(wk_tensor x)
{
    return wk_erf(wk_erfinv(x));
}

TEST(functions_of_one_input)
{
    static const Unary table[] = {{wk_abs, fabs, -2, 2},
                                  {wk_sign, sign, -2, 2},
                                  {wk_reciprocal, reciprocal, 0.5, 3},
                                  {wk_floor, floor, -3, 3},
                                  {wk_ceil, ceil, -3, 3},
                                  {wk_trunc, trunc, -3, 3},
                                  {default_round, rint, -3, 3},
                                  {wk_frac, frac, -3, 3},
                                  {wk_sqrt, sqrt, 0.5, 9},
                                  {wk_rsqrt, rsqrt, 0.5, 9},
                                  {wk_exp, exp, -2, 2},
                                  {wk_exp2, exp2, -2, 2},
                                  {wk_expm1, expm1, -2, 2},
                                  {wk_log, log, 0.5, 9},
                                  {wk_log2, log2, 0.5, 9},
                                  {wk_log10, log10, 0.5, 9},
                                  {wk_log1p, log1p, -0.5, 9},
                                  {default_logit, logit, 0.1, 0.9},
                                  {wk_erf, erf, -3, 3},
                                  {wk_erfc, erfc, -3, 3},
                                  {erf_of_erfinv, identity, -0.99, 0.99},
                                  {wk_sin, sin, -7, 7},
                                  {wk_cos, cos, -7, 7},
                                  {wk_tan, tan, -1, 1},
                                  {wk_asin, asin, -0.9, 0.9},
                                  {wk_acos, acos, -0.9, 0.9},
                                  {wk_atan, atan, -4, 4},
                                  {wk_sinh, sinh, -2, 2},
                                  {wk_cosh, cosh, -2, 2},
                                  {wk_atanh, atanh, -0.9, 0.9},
                                  {default_nan_to_num, identity, -2, 2}};
    check_unaries(table, COUNT_OF(table));
}

static double floor_divide(double a, double b)
{
    return floor(a / b);
}
static double floored_rest(double a, double b)
{
    return a - b * floor(a / b);
}
static double logaddexp(double a, double b)
{
    return log(exp(a) + exp(b));
}
static double xlogy(double a, double b)
{
    return a * log(b);
}
static double power_reversed(double a, double b)
{
    return pow(b, a);
}
static double leak(double a, double b)
{
    return a > 0 ? a : a * b;
}

static wk_tensor tensor_power_reversed(wk_tensor a, wk_tensor b)
{
    return wk_pow(b, a);
}

typedef struct Binary {
    wk_tensor (*function)(wk_tensor a, wk_tensor b);
    double (*definition)(double a, double b);
} Binary;

static const Binary *binary;

static wk_tensor apply_binary(const wk_tensor *x)
{
    return binary->function(x[0], x[1]);
}

TEST(functions_of_two_inputs_broadcast)
{
    static const Binary table[] = {{wk_floor_divide, floor_divide},
                                   {wk_remainder, floored_rest},
                                   {wk_fmod, fmod},
                                   {tensor_power_reversed, power_reversed},
                                   {wk_atan2, atan2},
                                   {wk_logaddexp, logaddexp},
                                   {wk_xlogy, xlogy},
                                   {wk_maximum, fmax},
                                   {wk_minimum, fmin},
                                   {wk_clamp_min, fmax},
                                   {wk_clamp_max, fmin},
                                   {wk_prelu, leak}};
    for (binary = table; binary < table + COUNT_OF(table); binary++) {
        wk_tensor a = random_values(WK_FLOAT64, INTS(5, 3), -3, 4);
        wk_tensor b = random_values(WK_FLOAT64, INTS(3), 0.5, 2);
        Array expected = array_of(a), second = array_of(b);
        for (int64_t i = 0; i < expected.count; i++)
            expected.at[i] = binary->definition(expected.at[i], second.at[i % 3]);
        assert_close(binary->function(a, b), array_tensor(&expected), 1e-13);
        assert_gradients(apply_binary, a, b);
    }
}

static wk_tensor clamp_between(const wk_tensor *x)
{
    WK_OPTIONS(wk_clamp, options);
    options.min = x[1];
    options.max = x[2];
    return wk_clamp(x[0], &options);
}

static wk_tensor lerp(const wk_tensor *x)
{
    return wk_lerp(x[0], x[1], x[2]);
}

static wk_tensor add_half_product_less_quotient(const wk_tensor *x)
{
    WK_OPTIONS(wk_addcmul, product);
    WK_OPTIONS(wk_addcdiv, quotient);
    product.value = wk_real(0.5);
    quotient.value = wk_integer(-1);
    return wk_addcdiv(wk_addcmul(x[0], x[1], x[2], &product), x[1], x[2], &quotient);
}

TEST(functions_of_three_inputs)
{
    wk_tensor x[] = {floats(INTS(4), -3, 1, 9, 0), floats(INTS(4), 0, 0, 1, 8), floats(INTS(1), 4)};
    assert_same(clamp_between(x), floats(INTS(4), 0, 1, 4, 4));
    assert_same(lerp(x), floats(INTS(4), 9, -3, -23, 32));
    assert_same(add_half_product_less_quotient(x), floats(INTS(4), -3, 1, 10.75, 14));
    TensorFunction *functions[] = {clamp_between, lerp, add_half_product_less_quotient};
    for (int i = 0; i < COUNT_OF(functions); i++)
        assert_gradients(functions[i], random_values(WK_FLOAT64, INTS(3, 2, 4), -2, 3),
                         random_values(WK_FLOAT64, INTS(4), -1, 1),
                         random_values(WK_FLOAT64, INTS(2, 1), 0.5, 1.5));
}

static double exponent;

static wk_tensor fixed_power(const wk_tensor *x)
{
    return wk_pow(x[0], wk_real(exponent));
}

static wk_tensor fixed_power_in_place_then_overwritten(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]);
    keep_failure(wk_pow_(y, wk_real(exponent)));
    keep_failure(wk_relu6_(y));
    keep_failure(wk_neg_(y));
    return y;
}

TEST(every_power_of_a_number_agrees_with_that_of_a_tensor)
{
    wk_tensor x = random_values(WK_FLOAT64, INTS(5), 0.5, 2);
    for (int halves = -4; halves <= 8; halves++) {
        exponent = halves / 2.0;
        assert_close(fixed_power(&x), wk_pow(x, values_as(WK_FLOAT64, INTS(1), exponent)), 1e-14);
        assert_gradients(fixed_power, x);
        assert_gradients(fixed_power_in_place_then_overwritten, x);
    }
    assert_same(wk_pow(longs(INTS(3), -2, 0, 3), wk_integer(3)), longs(INTS(3), -8, 0, 27));
    assert_failed(wk_pow(longs(INTS(1), 2), wk_integer(-1)), WK_ERROR_VALUE,
                  "negative integer power -1");
}

static wk_tensor maximum_with_zero(wk_tensor x)
{
    return wk_maximum(x, floats(EMPTY_INTS, 0));
}

static wk_tensor at_least_zero(wk_tensor x)
{
    return wk_clamp_min(x, wk_integer(0));
}

static wk_tensor between_tensors(wk_tensor x)
{
    return clamp_between((wk_tensor[]){x, floats(INTS(1), 0), floats(INTS(1), 2)});
}

static wk_tensor zeroth_power(wk_tensor x)
{
    return wk_pow(x, floats(INTS(1), 0));
}

static wk_tensor power_of_zero(wk_tensor x)
{
    return wk_pow(wk_integer(0), x);
}

TEST(gradients_at_kinks)
{
    assert_same(gradient_at(wk_abs, floats(INTS(2), 0, -1)), floats(INTS(2), 0, -1));
    assert_same(gradient_at(maximum_with_zero, floats(INTS(3), -1, 0, 1)),
                floats(INTS(3), 0, 0.5, 1));
    assert_same(gradient_at(at_least_zero, floats(INTS(2), 0, 1)), floats(INTS(2), 0, 1));
    assert_same(gradient_at(between_tensors, floats(INTS(3), 0, 1, 2)),
                floats(INTS(3), 0.5, 1, 0.5));
    assert_same(gradient_at(default_logit, floats(INTS(2), 0, 2)), floats(INTS(2), INFINITY, NAN));
    assert_same(gradient_at(zeroth_power, floats(INTS(1), 0)), floats(INTS(1), 0));
    assert_same(gradient_at(power_of_zero, floats(INTS(2), 0, 2)), floats(INTS(2), 0, 0));
    assert_same(gradient_at(default_nan_to_num, floats(INTS(3), NAN, INFINITY, 2)),
                floats(INTS(3), 0, 0, 1));
}

TEST(extreme_inputs_give_their_limits)
{
    wk_tensor x = floats(INTS(3), -200, 200, NAN);
    assert_same(wk_maximum(floats(INTS(1), 0), x), floats(INTS(3), 0, 200, NAN));
    assert_same(wk_logaddexp(floats(INTS(2), -INFINITY, 200), floats(INTS(1), -INFINITY)),
                floats(INTS(2), -INFINITY, 200));
    assert_same(wk_xlogy(wk_integer(0), floats(INTS(2), 0, NAN)), floats(INTS(2), 0, NAN));
    assert_same(wk_nan_to_num(values_as(WK_FLOAT16, INTS(3), NAN, INFINITY, -INFINITY), NULL),
                values_as(WK_FLOAT16, INTS(3), 0, 65504, -65504));
}

TEST(the_second_derivative_of_logaddexp_keeps_its_digits_far_from_a_tie)
{
    wk_tensor x = tracked(floats(INTS(1), 30)), y = wk_logaddexp(x, floats(INTS(1), 0));
    wk_grad_options options = {sizeof options, .create_graph = true};
    assert_ok(wk_backward(wk_list_at(wk_grad(&y, 1, &x, 1, &options), 0)));
    assert_close(wk_mul(wk_get_grad(x), wk_real(exp(30))), floats(INTS(1), 1), 1e-5);
}

TEST(erfinv_is_precise_out_to_its_ends)
{
    assert_same(wk_erfinv(floats(INTS(4), -1, 0, 1, 1.5)),
                floats(INTS(4), -INFINITY, 0, INFINITY, NAN));
    for (int bits = 2; bits <= 52; bits += 2) {
        wk_dtype dtype = bits <= 24 ? WK_FLOAT32 : WK_FLOAT64;
        double gap = ldexp(1, -bits), tolerance = bits <= 24 ? 1e-5 : 1e-13;
        assert_true(fabs(erfc(item_of(wk_erfinv(values_as(dtype, INTS(1), 1 - gap)))) / gap - 1) <
                    tolerance);
        assert_true(fabs(erf(item_of(wk_erfinv(values_as(dtype, INTS(1), gap)))) / gap - 1) <
                    tolerance);
    }
}

TEST(integers_are_rounded_and_divided_exactly)
{
    wk_tensor x = longs(INTS(3), 7, -7, 0x1p53);
    assert_same(wk_floor(x), x);
    assert_same(wk_remainder(x, wk_integer(-3)), longs(INTS(3), -2, -1, -1));
    assert_same(wk_fmod(x, wk_integer(-3)), longs(INTS(3), 1, -1, 2));
    assert_same(wk_relu6(x), longs(INTS(3), 6, 0, 6));
    assert_failed(wk_remainder(x, wk_integer(0)), WK_ERROR_ZERO_DIVISION, "by zero");
    WK_OPTIONS(wk_round, options);
    options.decimals = -1;
    assert_same(wk_round(floats(INTS(2), 25, 36), &options), floats(INTS(2), 20, 40));
}

TEST(elementwise_refusals)
{
    wk_tensor x = floats(INTS(2, 3), 1, 2, 3, 4, 5, 6), whole = longs(INTS(1), 1);
    assert_failed(wk_leaky_relu(whole, NULL), WK_ERROR_TYPE, "input is int64");
    assert_failed(wk_abs(wk_isnan(x)), WK_ERROR_TYPE, "bool");
    assert_failed(wk_pow(wk_real(2), wk_real(3)), WK_ERROR_TYPE, "plain numbers");
    assert_failed(wk_clamp(x, NULL), WK_ERROR_VALUE, "give min, max or both");
    assert_failed(wk_clamp_min(values_as(WK_UINT8, INTS(1), 1), wk_integer(300)), WK_ERROR_VALUE,
                  "300");
    assert_failed(wk_clamp_max(values_as(WK_UINT8, INTS(1), 1), wk_integer(-1)), WK_ERROR_VALUE,
                  "no uint8 is that small");
    assert_failed(wk_prelu(x, floats(INTS(2), 1, 2)), WK_ERROR_SHAPE,
                  "2 slopes but input [2, 3] has 3");
    assert_failed(wk_lerp(x, whole, wk_real(0.5)), WK_ERROR_TYPE, "end is int64");
    assert_failed(wk_addcdiv(x, whole, whole, NULL), WK_ERROR_TYPE, "tensor2 is int64");
    WK_OPTIONS(wk_hardtanh, options);
    options.min_val = 2;
    assert_failed(wk_hardtanh(x, &options), WK_ERROR_VALUE, "min_val is 2");
}
