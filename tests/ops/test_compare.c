/* Comparisons and logic. */
#include "support/tensors.h"

#define truths(...) values_as(WK_BOOL, INTS(INTS(__VA_ARGS__).count), __VA_ARGS__)

TEST(special_values_are_classified)
{
    wk_tensor x = floats(INTS(4), 1, NAN, INFINITY, -INFINITY);
    assert_same(wk_isnan(x), truths(0, 1, 0, 0));
    assert_same(wk_isinf(x), truths(0, 0, 1, 1));
    assert_same(wk_isfinite(x), truths(1, 0, 0, 0));
    assert_same(wk_isfinite(longs(INTS(2), -0x1p63, 0)), truths(1, 1));
}

TEST(closeness_is_relative_to_the_second_input)
{
    wk_tensor a = floats(INTS(5), 1, 2, INFINITY, 5, NAN),
              b = floats(INTS(5), 2, 1, INFINITY, INFINITY, NAN);
    WK_OPTIONS(wk_isclose, options);
    options.rtol = 0.5;
    assert_same(wk_isclose(a, b, &options), truths(1, 0, 1, 0, 0));
    options.equal_nan = true;
    assert_same(wk_isclose(a, b, &options), truths(1, 0, 1, 0, 1));
    options.atol = -1;
    assert_failed(wk_isclose(a, b, &options), WK_ERROR_VALUE, "atol is -1");
    assert_failed(wk_isclose(a, longs(INTS(1), 1), NULL), WK_ERROR_TYPE, "int64");
}

TEST(equal_needs_one_shape_and_allclose_broadcasts)
{
    wk_tensor pair = floats(INTS(2), 1, 1), one = floats(INTS(1), 1);
    wk_bool holds = true;
    assert_ok(wk_equal(pair, one, &holds));
    assert_false(holds);
    assert_ok(wk_equal(pair, longs(INTS(2), 1, 1), &holds));
    assert_true(holds);
    assert_ok(wk_allclose(floats(INTS(2), 1, 1.001), one, NULL, &holds));
    assert_false(holds);
    assert_ok(wk_allclose(floats(INTS(2), 1, 1.000001), one, NULL, &holds));
    assert_true(holds);
}

TEST(logic_takes_anything_but_zero_as_true)
{
    wk_tensor a = floats(INTS(4), 0, 0, 0.5, NAN), b = longs(INTS(4), 0, -2, 0, 4);
    assert_same(wk_logical_not(a), truths(1, 1, 0, 0));
    assert_same(wk_logical_and(a, b), truths(0, 0, 0, 1));
    assert_same(wk_logical_or(a, b), truths(0, 1, 1, 1));
    assert_same(wk_logical_xor(a, b), truths(0, 1, 1, 0));
}

TEST(bits_stay_within_their_dtype)
{
    wk_tensor x = values_as(WK_INT8, INTS(2), 12, -128);
    assert_same(wk_bitwise_not(x), values_as(WK_INT8, INTS(2), -13, 127));
    assert_same(wk_bitwise_not(truths(0, 1)), truths(1, 0));
    assert_same(wk_bitwise_and(x, wk_integer(10)), values_as(WK_INT8, INTS(2), 8, 0));
    assert_same(wk_bitwise_or(x, wk_integer(10)), values_as(WK_INT8, INTS(2), 14, -118));
    assert_same(wk_bitwise_xor(x, wk_integer(10)), values_as(WK_INT8, INTS(2), 6, -118));
    assert_same(wk_bitwise_and(truths(0, 1, 1), truths(1, 0, 1)), truths(0, 0, 1));
    assert_same(wk_bitwise_or(truths(0, 1, 1), truths(0, 0, 1)), truths(0, 1, 1));
    wk_tensor shifts = longs(INTS(3), 2, 64, -1);
    assert_same(wk_bitwise_left_shift(wk_integer(-12), shifts), longs(INTS(3), -48, 0, 0));
    assert_same(wk_bitwise_right_shift(wk_integer(-12), shifts), longs(INTS(3), -3, -1, -1));
    assert_failed(wk_bitwise_not(floats(INTS(1), 1)), WK_ERROR_TYPE, "float32");
}

TEST(logic_on_flat_masks_agrees_with_logic_on_numbers)
{
    static wk_tensor (*const operations[])(wk_tensor, wk_tensor) = {
        wk_logical_and, wk_logical_or, wk_logical_xor, wk_eq, wk_lt, wk_ge};
    for (int i = 0; i < COUNT_OF(operations); i++) {
        int64_t count = random_int(2, 70) * (i == 0 ? 2000 : 1);
        wk_tensor a = wk_round(wk_rand(&count, 1, NULL), NULL);
        wk_tensor b = wk_round(wk_rand(&count, 1, NULL), NULL);
        wk_tensor is_a = wk_ne(a, wk_real(0)), is_b = wk_ne(b, wk_real(0));
        assert_same(operations[i](is_a, is_b), operations[i](a, b));
        assert_same(operations[i](is_a, wk_real(0.5)), operations[i](a, wk_real(0.5)));
    }
}
