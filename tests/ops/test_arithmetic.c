/* Arithmetic: values, promotion, in-place rules and gradients. */
#include "support/tensors.h"

TEST(add_broadcasts_and_scales)
{
    WK_OPTIONS(wk_add, options);
    options.alpha = wk_integer(10);
    assert_same(wk_add(floats(INTS(2, 1), 1, 2), floats(INTS(3), 1, 2, 3), &options),
                floats(INTS(2, 3), 11, 21, 31, 12, 22, 32));
    assert_failed(wk_add(floats(INTS(2), 1, 2), floats(INTS(3), 1, 2, 3), NULL), WK_ERROR_SHAPE,
                  "add: shapes [2] and [3] do not broadcast");
}

TEST(numbers_and_scalars_do_not_widen_a_tensor_of_their_category)
{
    wk_tensor bytes = values_as(WK_UINT8, INTS(2), 1, 200);
    assert_same(wk_mul(bytes, wk_integer(2)), values_as(WK_UINT8, INTS(2), 2, 144));
    assert_same(wk_mul(bytes, wk_real(0.5)), floats(INTS(2), 0.5, 100));
    assert_same(wk_mul(bytes, values_as(WK_INT8, INTS(1), -1)),
                values_as(WK_INT16, INTS(2), -1, -200));
    assert_same(wk_mul(floats(INTS(1), 3), values_as(WK_FLOAT64, EMPTY_INTS, 2)),
                floats(INTS(1), 6));
    assert_same(wk_div(longs(INTS(1), 1), wk_integer(4), NULL), floats(INTS(1), 0.25));
}

TEST(a_refused_write_in_place_changes_nothing)
{
    wk_tensor x = longs(INTS(3), 7, -7, 9);
    WK_OPTIONS(wk_div, options);
    options.rounding_mode = WK_ROUNDING_FLOOR;
    assert_error(wk_div_(x, longs(INTS(3), 2, 2, 0), &options), WK_ERROR_ZERO_DIVISION, "by zero");
    assert_error(wk_mul_(x, wk_real(0.5)), WK_ERROR_TYPE, "float32");
    assert_error(wk_add_(x, longs(INTS(2, 1), 1, 2), NULL), WK_ERROR_SHAPE, "[2, 3]");
    assert_error(wk_add_(wk_expand(x, SIZES(2, 3)), wk_integer(1), NULL), WK_ERROR_STATE, "expand");
    assert_same(x, longs(INTS(3), 7, -7, 9));
    assert_ok(wk_div_(x, wk_integer(2), &options));
    assert_same(x, longs(INTS(3), 3, -4, 4));
}

TEST(an_operand_that_overlaps_the_target_is_read_first)
{
    wk_tensor x = floats(INTS(2, 2), 1, 2, 3, 4);
    assert_ok(wk_add_(x, wk_transpose(x, 0, 1), NULL));
    assert_same(x, floats(INTS(2, 2), 2, 5, 5, 8));
}

static wk_tensor four_operations(const wk_tensor *x)
{
    WK_OPTIONS(wk_sub, options);
    options.alpha = wk_real(1.5);
    wk_tensor ratio = wk_div(wk_add(x[0], wk_neg(x[1]), NULL), x[2], NULL);
    return wk_sub(wk_mul(ratio, x[0]), wk_square(x[1]), &options);
}

static wk_tensor in_place_chain(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]);
    keep_failure(wk_mul_(y, y));
    keep_failure(wk_div_(y, x[1], NULL));
    keep_failure(wk_tanh_(y));
    return y;
}

TEST(arithmetic_gradients)
{
    wk_tensor a = random_values(WK_FLOAT64, INTS(2, 3), -1, 1);
    wk_tensor b = random_values(WK_FLOAT64, INTS(3), 1, 2);
    assert_gradients(four_operations, a, b, random_values(WK_FLOAT64, INTS(4, 1, 1), 1, 2));
    assert_gradients(in_place_chain, a, b);
}
