/* Repeating and rearranging elements; triangles and diagonals. */
#include "calls.h"

TEST(repeat_and_tile_always_copy)
{
    wk_tensor x = counting(2, 2);
    assert_same(wk_repeat(counting(2), SIZES(2, 2)), floats(INTS(2, 4), 0, 1, 0, 1, 0, 1, 0, 1));
    assert_same(wk_tile(wk_t(x), SIZES(2)), floats(INTS(2, 4), 0, 2, 0, 2, 1, 3, 1, 3));
    assert_false(share_memory(wk_repeat(x, SIZES(1, 1)), x));
    assert_shape(wk_repeat(x, SIZES(3, 0, 1)), 3, 0, 2);
    assert_failed(wk_repeat(x, SIZES(2)), WK_ERROR_SHAPE, "a count for each dimension");
    assert_failed(wk_tile(x, SIZES(-1)), WK_ERROR_VALUE, "is -1");
    assert_failed(wk_tile(x, SIZES(INT64_MAX, 2)), WK_ERROR_SHAPE, "overflows");
}

TEST(repeat_interleave_keeps_repeats_together)
{
    wk_tensor x = counting(2, 2), line = counting(5);
    assert_same(wk_repeat_interleave(x, 2, NULL), floats(INTS(8), 0, 0, 1, 1, 2, 2, 3, 3));
    assert_same(wk_repeat_interleave(x, 2, WITH(wk_repeat_interleave, true, 0)),
                floats(INTS(4, 2), 0, 1, 0, 1, 2, 3, 2, 3));
    assert_same(wk_repeat_interleave_each(line, longs(INTS(5), 0, 2, 0, 1, 0), NULL),
                floats(INTS(3), 1, 1, 3));
    assert_shape(wk_repeat_interleave_each(line, longs(INTS(1), 3), NULL), 15);
    assert_failed(wk_repeat_interleave_each(line, longs(INTS(5), 3, -1, 0, 0, 0), NULL),
                  WK_ERROR_VALUE, "is -1");
    assert_failed(wk_repeat_interleave_each(line, longs(INTS(2), 1, 1), NULL), WK_ERROR_SHAPE,
                  "2 counts but there are 5 slices");
    assert_failed(wk_repeat_interleave(x, 2, WITH(wk_repeat_interleave, false, 0, true, 7)),
                  WK_ERROR_VALUE, "output_size is 7 but the repeats add up to 8");
}

TEST(flip_roll_and_rot90)
{
    wk_tensor x = counting(2, 3);
    assert_same(wk_flip(x, SIZES(-1)), floats(INTS(2, 3), 2, 1, 0, 5, 4, 3));
    assert_same(wk_flip(x, SIZES(0, 1)), floats(INTS(2, 3), 5, 4, 3, 2, 1, 0));
    assert_false(share_memory(wk_flip(x, NULL, 0), x));
    assert_same(wk_roll(x, SIZES(1), NULL), floats(INTS(2, 3), 5, 0, 1, 2, 3, 4));
    assert_same(wk_roll(x, SIZES(1, -4), WITH(wk_roll, SIZES(0, 1))),
                floats(INTS(2, 3), 4, 5, 3, 1, 2, 0));
    assert_same(wk_rot90(x, NULL), floats(INTS(3, 2), 2, 5, 1, 4, 0, 3));
    assert_same(wk_rot90(x, WITH(wk_rot90, -1, SIZES(0, 1))), floats(INTS(3, 2), 3, 0, 4, 1, 5, 2));
    assert_same(wk_rot90(x, WITH(wk_rot90, 6, SIZES(0, 1))), wk_flip(x, SIZES(0, 1)));
    assert_failed(wk_flip(x, SIZES(1, -1)), WK_ERROR_VALUE, "appears twice");
    assert_failed(wk_roll(x, SIZES(1, 1), NULL), WK_ERROR_VALUE, "one shift for each");
}

TEST(pixel_shuffle_trades_channels_for_space)
{
    assert_same(wk_pixel_shuffle(counting(4, 1, 2), 2),
                floats(INTS(1, 2, 4), 0, 2, 1, 3, 4, 6, 5, 7));
    wk_tensor x = counting(2, 8, 3, 5);
    assert_same(wk_pixel_unshuffle(wk_pixel_shuffle(x, 2), 2), x);
    assert_failed(wk_pixel_shuffle(x, 3), WK_ERROR_SHAPE, "upscale_factor is 3");
    assert_failed(wk_pixel_unshuffle(x, 0), WK_ERROR_SHAPE, "downscale_factor is 0");
}

TEST(triangles_drop_even_nan)
{
    wk_tensor x = floats(INTS(2, 3), 1, 2, NAN, 4, 5, 6);
    assert_same(wk_tril(x, NULL), floats(INTS(2, 3), 1, 0, 0, 4, 5, 0));
    assert_same(wk_tril(x, WITH(wk_tril, INT64_MAX)), x);
    assert_same(wk_triu(x, WITH(wk_triu, INT64_MIN)), x);
    assert_same(wk_tril(bools(INTS(1, 2), 1, 1), NULL), bools(INTS(1, 2), 1, 0));
    assert_ok(wk_triu_(x, WITH(wk_triu, 1)));
    assert_same(x, floats(INTS(2, 3), 0, 2, NAN, 0, 0, 6));
    assert_same(wk_tril_indices(2, 3, NULL), longs(INTS(2, 3), 0, 1, 1, 0, 0, 1));
    assert_same(wk_triu_indices(3, 2, WITH(wk_triu_indices, 1, WK_INT32)),
                values_as(WK_INT32, INTS(2, 1), 0, 1));
    assert_failed(wk_tril(counting(3), NULL), WK_ERROR_SHAPE, "at least 2 dimensions");
    assert_failed(wk_tril_indices(-1, 2, NULL), WK_ERROR_SHAPE, "negative size");
}

TEST(diagonals_are_built_read_and_filled)
{
    wk_tensor x = counting(2, 3);
    assert_same(wk_diag(floats(INTS(2), 7, 8), WITH(wk_diag, -1)),
                floats(INTS(3, 3), 0, 0, 0, 7, 0, 0, 0, 8, 0));
    assert_same(wk_diag(x, WITH(wk_diag, 1)), floats(INTS(2), 1, 5));
    assert_shape(wk_diag_embed(x, WITH(wk_diag_embed, 1, 0, 2)), 4, 2, 4);
    assert_same(wk_trace(x), floats(EMPTY_INTS, 4));
    assert_ok(wk_fill_diagonal_(x, wk_real(9)));
    assert_same(x, floats(INTS(2, 3), 9, 1, 2, 3, 9, 5));
    assert_failed(wk_diag(counting(1, 1, 1), NULL), WK_ERROR_SHAPE, "from 1 to 2 dimensions");
    assert_failed(wk_diag(counting(2), WITH(wk_diag, INT64_MIN)), WK_ERROR_SHAPE, "overflows");
}

FUNCTION(repeated, wk_repeat_interleave(wk_repeat(x[0], SIZES(2, 1, 2)), 2, NULL))
FUNCTION(repeated_each, wk_repeat_interleave_each(x[0], x[1], NULL))
FUNCTION(turned, wk_roll(wk_rot90(x[0], NULL), SIZES(2), NULL))
FUNCTION(shuffled, wk_pixel_unshuffle(wk_matrix_transpose(wk_pixel_shuffle(x[0], 2)), 2))
FUNCTION(triangles, wk_mul(wk_tril(x[0], NULL), wk_triu(x[0], WITH(wk_triu, -1))))
FUNCTION(diagonals, wk_mul(wk_diag(wk_diag(x[0], NULL), WITH(wk_diag, 1)), wk_trace(x[0])))

TEST(rearranging_gradients)
{
    assert_gradients(repeated, signed_values(2, 3));
    assert_gradients(repeated_each, signed_values(3), longs(INTS(3), 2, 0, 3));
    assert_gradients(turned, signed_values(2, 3));
    assert_gradients(shuffled, signed_values(4, 2, 3));
    assert_gradients(triangles, signed_values(2, 3, 4));
    assert_gradients(diagonals, signed_values(2, 3));
}
