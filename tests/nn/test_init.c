/* Initialisers. */
#include "support/tensors.h"

static wk_tensor parameter(Ints shape)
{
    assert_ok(wk_manual_seed(7));
    return tracked(random_values(WK_FLOAT32, shape, 5, 6));
}

static void assert_moments(wk_tensor tensor, double mean, double std)
{
    assert_true(fabs(item_of(wk_mean(tensor, NULL)) - mean) < 0.05 * std);
    wk_tensor deviations = wk_sub(tensor, wk_real(mean), NULL);
    assert_true(fabs(sqrt(item_of(wk_mean(wk_square(deviations), NULL))) - std) < 0.05 * std);
}

TEST(constants_are_written_into_a_parameter_with_gradients_on)
{
    wk_tensor weight = parameter(INTS(2, 3));
    assert_ok(wk_init_constant_(weight, wk_real(2.5)));
    assert_same(weight, floats(INTS(2, 3), 2.5, 2.5, 2.5, 2.5, 2.5, 2.5));
    assert_ok(wk_init_eye_(weight));
    assert_same(weight, floats(INTS(2, 3), 1, 0, 0, 0, 1, 0));
    assert_true(info_of(weight).is_leaf && info_of(weight).requires_grad);
}

TEST(xavier_and_kaiming_follow_the_fans)
{
    wk_tensor weight = parameter(INTS(50, 20, 2, 3)); /* fan in 120, fan out 300 */
    assert_ok(wk_init_xavier_uniform_(weight, NULL));
    assert_moments(weight, 0, sqrt(2.0 / 420));
    assert_true(item_of(wk_amax(weight, NULL)) <= sqrt(6.0 / 420));
    assert_ok(wk_init_xavier_normal_(weight, NULL));
    assert_moments(weight, 0, sqrt(2.0 / 420));
    assert_ok(wk_init_kaiming_uniform_(weight, NULL));
    assert_moments(weight, 0, sqrt(2.0 / 120));
    WK_OPTIONS(wk_init_kaiming_normal_, options);
    options.mode = WK_FAN_MODE_FAN_OUT;
    options.nonlinearity = WK_NONLINEARITY_TANH;
    assert_ok(wk_init_kaiming_normal_(weight, &options));
    assert_moments(weight, 0, 5.0 / 3 / sqrt(300));
}

TEST(a_truncated_normal_has_the_right_moments_in_the_middle_and_in_a_tail)
{
    static const struct {
        double a, b, mean, std;
    } cases[] = {{-2, 2, 0, 0.8796}, {0, 0.5, 0.2448, 0.1437}, {3, INFINITY, 3.2831, 0.2656}};
    wk_tensor weight = parameter(INTS(4000));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        WK_OPTIONS(wk_init_trunc_normal_, options);
        options.mean = 1;
        options.std = 2;
        options.a = 1 + 2 * cases[i].a;
        options.b = 1 + 2 * cases[i].b;
        assert_ok(wk_init_trunc_normal_(weight, &options));
        assert_moments(weight, 1 + 2 * cases[i].mean, 2 * cases[i].std);
        assert_true(item_of(wk_amin(weight, NULL)) >= options.a);
        assert_true(item_of(wk_amax(weight, NULL)) <= options.b);
    }
}

TEST(orthogonal_makes_the_shorter_side_orthonormal)
{
    wk_tensor identity = wk_empty(SIZES(36, 36), NULL);
    assert_ok(wk_init_eye_(identity));
    wk_tensor wide = parameter(INTS(36, 6, 6)), tall = parameter(INTS(41, 36));
    assert_ok(wk_init_orthogonal_(wide, NULL));
    assert_ok(wk_init_orthogonal_(tall, NULL));
    wk_tensor rows = wk_reshape(wide, SIZES(36, -1));
    assert_close(wk_linear(rows, rows, NULL), identity, 1e-6);
    assert_close(wk_matmul(wk_transpose(tall, 0, 1), tall), identity, 1e-6);
}

TEST(a_refused_initialiser_changes_nothing)
{
    wk_tensor bias = floats(INTS(2), 1, 2);
    WK_OPTIONS(wk_init_uniform_, options);
    options.a = 3;
    assert_error(wk_init_uniform_(bias, &options), WK_ERROR_VALUE, "[3, 1)");
    assert_error(wk_init_xavier_normal_(bias, NULL), WK_ERROR_VALUE, "at least 2 dimensions");
    assert_error(wk_init_eye_(bias), WK_ERROR_SHAPE, "2 dimensions");
    assert_error(wk_init_normal_(longs(INTS(1), 1), NULL), WK_ERROR_TYPE, "floating point");
    assert_same(bias, floats(INTS(2), 1, 2));
}
