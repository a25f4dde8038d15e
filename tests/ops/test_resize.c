/* Padding and resizing. */
#include "calls.h"

#define padded(input, mode, ...) wk_pad(input, SIZES(__VA_ARGS__), WITH(wk_pad, mode, WK_NONE))

TEST(constant_padding_also_crops)
{
    wk_tensor x = counting(2, 3);
    assert_same(wk_pad(x, SIZES(-2, 1, 1, 0), WITH(wk_pad, .value = wk_real(9))),
                floats(INTS(3, 2), 9, 9, 2, 9, 5, 9));
    assert_same(wk_pad(counting(1, 0), SIZES(1, 1), NULL), floats(INTS(1, 2), 0, 0));
    assert_false(share_memory(wk_pad(x, SIZES(0, 0), NULL), x));
    assert_failed(wk_pad(x, SIZES(1, 1, 1), NULL), WK_ERROR_VALUE, "must hold pairs");
    assert_failed(wk_pad(x, SIZES(-2, -2), NULL), WK_ERROR_SHAPE, "removes more than all");
    assert_failed(wk_pad(x, SIZES(INT64_MIN, 0), NULL), WK_ERROR_SHAPE, "removes more than all");
    assert_failed(wk_pad(x, SIZES(INT64_MAX, INT64_MAX), NULL), WK_ERROR_SHAPE, "overflows");
}

TEST(padding_from_near_the_edge)
{
    wk_tensor x = counting(1, 4);
    assert_same(padded(x, WK_PAD_MODE_REFLECT, 3, 1), floats(INTS(1, 8), 3, 2, 1, 0, 1, 2, 3, 2));
    assert_same(padded(x, WK_PAD_MODE_REFLECT, -2, 3), floats(INTS(1, 5), 2, 3, 2, 1, 0));
    assert_same(padded(x, WK_PAD_MODE_REPLICATE, 2, -1), floats(INTS(1, 5), 0, 0, 0, 1, 2));
    assert_same(padded(x, WK_PAD_MODE_CIRCULAR, 1, 2), floats(INTS(1, 7), 3, 0, 1, 2, 3, 0, 1));
    assert_same(padded(x, WK_PAD_MODE_CIRCULAR, -1, 2), floats(INTS(1, 5), 1, 2, 3, 1, 2));
    assert_failed(padded(x, WK_PAD_MODE_REFLECT, 4, 0), WK_ERROR_SHAPE, "at most 3");
    assert_failed(padded(x, WK_PAD_MODE_CIRCULAR, 0, 5), WK_ERROR_SHAPE, "at most 4");
    assert_failed(padded(counting(1, 0), WK_PAD_MODE_REPLICATE, 1, 0), WK_ERROR_SHAPE, "at most 0");
    assert_failed(wk_pad(x, SIZES(1, 1), WITH(wk_pad, WK_PAD_MODE_REFLECT, wk_real(2))),
                  WK_ERROR_VALUE, "only the mode constant");
}

/* Resizes the line 0, 1, 4, 9, 16, as an image of one row if the mode needs that. */
static void assert_resized(const wk_interpolate_options *options, wk_tensor expected)
{
    wk_tensor line = floats(INTS(1, 1, 5), 0, 1, 4, 9, 16);
    int64_t length = info_of(expected).numel;
    bool is_image =
        options->mode == WK_INTERPOLATION_BILINEAR || options->mode == WK_INTERPOLATION_BICUBIC;
    wk_tensor out = is_image ? wk_interpolate(wk_unsqueeze(line, 0), SIZES(1, length), options)
                             : wk_interpolate(line, SIZES(length), options);
    assert_close(wk_ravel(out), expected, 1e-5);
}

TEST(each_mode_of_interpolation)
{
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_NEAREST), floats(INTS(3), 0, 1, 9));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_NEAREST_EXACT), floats(INTS(3), 0, 4, 16));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_AREA),
                   floats(INTS(3), 0.5, 14 / 3.0, 12.5));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_LINEAR),
                   floats(INTS(10), 0, 0.25, 0.75, 1.75, 3.25, 5.25, 7.75, 10.75, 14.25, 16));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_LINEAR, true, true),
                   floats(INTS(4), 0, 2, 22 / 3.0, 16));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_BICUBIC),
                   floats(INTS(2), 0.4570312, 11.11328));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_BILINEAR, .antialias = true),
                   floats(INTS(2), 1.727273, 9.727273));
    assert_resized(WITH(wk_interpolate, WK_INTERPOLATION_BICUBIC, .antialias = true),
                   floats(INTS(2), 1.135135, 10.28091));
}

TEST(a_scale_factor_spaces_the_samples_unless_it_is_recomputed)
{
    wk_tensor x = counting(1, 1, 5);
    WK_OPTIONS(wk_interpolate_by, options);
    assert_failed(wk_interpolate_by(x, &options), WK_ERROR_VALUE, "no size or scale_factor");
    options.mode = WK_INTERPOLATION_LINEAR;
    options.scale_factor = (const double[]){0.5};
    options.scale_factor_count = 1;
    assert_same(wk_interpolate_by(x, &options), floats(INTS(1, 1, 2), 0.5, 2.5));
    options.has_recompute_scale_factor = options.recompute_scale_factor = true;
    assert_same(wk_interpolate_by(x, &options), floats(INTS(1, 1, 2), 0.75, 3.25));
    options.scale_factor = (const double[]){NAN};
    assert_failed(wk_interpolate_by(x, &options), WK_ERROR_VALUE, "scale_factor");
}

TEST(interpolate_refuses_what_has_no_meaning)
{
    wk_tensor x = counting(1, 2, 3);
    const wk_interpolate_options *linear = WITH(wk_interpolate, WK_INTERPOLATION_LINEAR);
    assert_false(share_memory(wk_interpolate(x, SIZES(3), linear), x));
    assert_failed(wk_interpolate(x, SIZES(0), NULL), WK_ERROR_SHAPE, "at least 1");
    assert_failed(wk_interpolate(x, SIZES(2, 2), NULL), WK_ERROR_VALUE, "size has 2 values");
    assert_failed(wk_interpolate(counting(2, 3), SIZES(2), NULL), WK_ERROR_UNSUPPORTED, "[2, 3]");
    assert_failed(wk_interpolate(as_dtype(x, WK_INT64), SIZES(2), linear), WK_ERROR_TYPE, "int64");
    assert_failed(wk_interpolate(x, SIZES(2), WITH(wk_interpolate, .has_align_corners = true)),
                  WK_ERROR_VALUE, "align_corners is only for");
}

FUNCTION(constant, wk_square(wk_pad(x[0], SIZES(-1, 2, 1, 0), NULL)))
FUNCTION(reflected, padded(x[0], WK_PAD_MODE_REFLECT, 2, 1, 0, 1))
FUNCTION(nearest, wk_interpolate(x[0], SIZES(5, 2), NULL))
FUNCTION(bilinear, wk_square(wk_interpolate(x[0], SIZES(3, 2),
                                            WITH(wk_interpolate, WK_INTERPOLATION_BILINEAR))))

FUNCTION(area, wk_interpolate(x[0], SIZES(3, 2), WITH(wk_interpolate, WK_INTERPOLATION_AREA)))
FUNCTION(smoothed,
         wk_interpolate(x[0], SIZES(1, 3),
                        WITH(wk_interpolate, WK_INTERPOLATION_BICUBIC, .antialias = true)))

TEST(padding_and_resizing_gradients)
{
    assert_gradients(constant, signed_values(2, 3));
    assert_gradients(reflected, signed_values(1, 2, 3));
    assert_gradients(area, signed_values(1, 2, 2, 3));
    assert_gradients(smoothed, signed_values(1, 2, 1, 4));
    assert_gradients(nearest, signed_values(1, 2, 2, 3));
    assert_gradients(bilinear, signed_values(1, 2, 2, 3));
}
