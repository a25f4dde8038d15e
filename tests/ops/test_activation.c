/* Activations, against their definitions and central differences. */
#include "unary.h"

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}
static double relu(double x)
{
    return fmax(x, 0);
}
static double relu6(double x)
{
    return fmin(relu(x), 6);
}
static double leaky_relu(double x)
{
    return x > 0 ? x : 0.01 * x;
}
static double elu(double x)
{
    return x > 0 ? x : expm1(x);
}
static double selu(double x)
{
    return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x));
}
static double celu_half(double x)
{
    return 0.5 * elu(2 * x);
}
static double gelu(double x)
{
    return x * erfc(-x / sqrt(2)) / 2;
}
static double gelu_tanh(double x)
{
    return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}
static double silu(double x)
{
    return x * sigmoid(x);
}
static double mish(double x)
{
    return x * tanh(log1p(exp(x)));
}
static double sharp_softplus(double x)
{
    return 2 * x > 3 ? x : log1p(exp(2 * x)) / 2;
}
static double logsigmoid(double x)
{
    return log(sigmoid(x));
}
static double softsign(double x)
{
    return x / (1 + fabs(x));
}
static double tanhshrink(double x)
{
    return x - tanh(x);
}
static double hardtanh(double x)
{
    return fmin(fmax(x, -1), 1);
}
static double hardsigmoid(double x)
{
    return relu6(x + 3) / 6;
}
static double hardswish(double x)
{
    return x * hardsigmoid(x);
}
static double hardshrink(double x)
{
    return fabs(x) > 0.5 ? x : 0;
}
static double softshrink(double x)
{
    return copysign(relu(fabs(x) - 0.5), x);
}
static double nine_up_to_one(double x)
{
    return x <= 1 ? 9 : x;
}
WITH_DEFAULTS(leaky_relu)
WITH_DEFAULTS(elu)
WITH_DEFAULTS(gelu)
WITH_DEFAULTS(hardtanh)
WITH_DEFAULTS(hardshrink)
WITH_DEFAULTS(softshrink)

static wk_tensor tensor_celu_half(wk_tensor x)
{
    WK_OPTIONS(wk_celu, options);
    options.alpha = 0.5;
    return wk_celu(x, &options);
}

static wk_tensor tensor_gelu_tanh(wk_tensor x)
{
    WK_OPTIONS(wk_gelu, options);
    options.approximate = WK_APPROXIMATION_TANH;
    return wk_gelu(x, &options);
}

static wk_tensor tensor_sharp_softplus(wk_tensor x)
{
    WK_OPTIONS(wk_softplus, options);
    options.beta = 2;
    options.threshold = 3;
    return wk_softplus(x, &options);
}

static wk_tensor tensor_nine_up_to_one(wk_tensor x)
{
    return wk_threshold(x, wk_integer(1), wk_integer(9));
}

TEST(activations)
{
    static const Unary table[] = {{wk_relu, relu, -2, 2},
                                  {wk_relu6, relu6, -4, 10},
                                  {default_leaky_relu, leaky_relu, -2, 2},
                                  {wk_sigmoid, sigmoid, -5, 5},
                                  {wk_tanh, tanh, -3, 3},
                                  {default_elu, elu, -3, 3},
                                  {wk_selu, selu, -3, 3},
                                  {tensor_celu_half, celu_half, -3, 3},
                                  {default_gelu, gelu, -4, 4},
                                  {tensor_gelu_tanh, gelu_tanh, -4, 4},
                                  {wk_silu, silu, -5, 5},
                                  {wk_mish, mish, -5, 5},
                                  {tensor_sharp_softplus, sharp_softplus, -4, 4},
                                  {wk_logsigmoid, logsigmoid, -5, 5},
                                  {wk_softsign, softsign, -3, 3},
                                  {wk_tanhshrink, tanhshrink, -3, 3},
                                  {default_hardtanh, hardtanh, -2, 2},
                                  {wk_hardsigmoid, hardsigmoid, -6, 6},
                                  {wk_hardswish, hardswish, -6, 6},
                                  {default_hardshrink, hardshrink, -1, 1},
                                  {default_softshrink, softshrink, -1, 1},
                                  {tensor_nine_up_to_one, nine_up_to_one, -1, 3}};
    check_unaries(table, COUNT_OF(table));
}

TEST(gradients_of_activations_at_kinks)
{
    assert_same(gradient_at(tensor_celu_half, floats(INTS(2), 0, NAN)), floats(INTS(2), 1, NAN));
    assert_same(gradient_at(default_softshrink, floats(INTS(2), 0.5, 1)), floats(INTS(2), 0, 1));
    assert_same(gradient_at(wk_relu6, floats(INTS(3), 0, 3, 6)), floats(INTS(3), 0, 1, 0));
    assert_same(gradient_at(wk_hardswish, floats(INTS(2), -3, 3)), floats(INTS(2), 0, 1));
}

TEST(second_derivatives_at_a_joint_are_those_of_the_straight_side)
{
    wk_tensor (*const functions[])(wk_tensor) = {default_elu, wk_selu, tensor_celu_half};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        wk_tensor x = tracked(floats(INTS(1), 0)), y = functions[i](x);
        wk_grad_options options = {sizeof options, .create_graph = true};
        assert_ok(wk_backward(wk_list_at(wk_grad(&y, 1, &x, 1, &options), 0)));
        assert_same(wk_get_grad(x), floats(INTS(1), 0));
    }
}

TEST(activations_of_extreme_inputs_give_their_limits)
{
    wk_tensor x = floats(INTS(3), -200, 200, NAN);
    assert_same(wk_softplus(x, NULL), floats(INTS(3), 0, 200, NAN));
    assert_same(wk_logsigmoid(x), floats(INTS(3), -200, 0, NAN));
    assert_same(wk_mish(x), floats(INTS(3), 0, 200, NAN));
    assert_same(wk_gelu(x, NULL), floats(INTS(3), 0, 200, NAN));
    assert_same(wk_relu6(x), floats(INTS(3), 0, 6, NAN));
}
