/* Convolution and pooling in three dimensions. The random programs compare them with PyTorch's. */
#include "calls.h"

TEST(a_volume_is_convolved_along_its_depth_too)
{
    wk_tensor x = counting(1, 3, 1, 2), weight = floats(INTS(1, 1, 2, 1, 1), 1, 10);
    assert_same(wk_conv3d(x, weight, NULL), floats(INTS(1, 2, 1, 2), 20, 31, 42, 53));
    assert_same(wk_conv3d_padded(x, weight, NULL), floats(INTS(1, 3, 1, 2), 20, 31, 42, 53, 4, 5));
    assert_same(wk_conv_transpose3d(x, weight, NULL),
                floats(INTS(1, 4, 1, 2), 0, 1, 2, 13, 24, 35, 40, 50));
    assert_failed(wk_conv3d(counting(3, 4), weight, NULL), WK_ERROR_SHAPE, "depth, height");
    assert_failed(wk_conv3d(counting(2, 3, 1, 2), weight, NULL), WK_ERROR_SHAPE, "2 channels");
    assert_failed(wk_conv3d(counting(1, 1, 1, 2), weight, NULL), WK_ERROR_SHAPE, "does not fit");
}

TEST(a_maximum_of_a_volume_is_indexed_plane_by_plane)
{
    wk_tensor x = floats(INTS(1, 3, 1, 2), 0, 7, 9, 1, 2, 3), maxima, indices;
    WK_OPTIONS(wk_max_pool3d, options);
    SET_LIST(options, stride, 1);
    options.return_indices = true;
    assert_ok(wk_max_pool3d(x, SIZES(2, 1, 1), &options, &maxima, &indices));
    assert_same(maxima, floats(INTS(1, 2, 1, 2), 9, 7, 9, 3));
    assert_same(indices, longs(INTS(1, 2, 1, 2), 2, 1, 2, 5));
    assert_same(wk_avg_pool3d(x, SIZES(2, 1, 2), NULL), floats(INTS(1, 1, 1, 1), 4.25));
    assert_failed(wk_avg_pool3d(x, SIZES(2, 1), NULL), WK_ERROR_VALUE, "one each for depth");
}

FUNCTION(convolved, wk_conv3d_padded(x[0], x[1], NULL))
FUNCTION(spread, wk_conv_transpose3d(x[0], x[1], NULL))
FUNCTION(averaged, wk_square(wk_adaptive_avg_pool3d(x[0], SIZES(2, 1, 2))))

static wk_tensor largest(const wk_tensor *x)
{
    wk_tensor maxima = WK_NONE, indices;
    keep_failure(wk_adaptive_max_pool3d(x[0], SIZES(2, 1, 2), WITH(wk_adaptive_max_pool3d, true),
                                        &maxima, &indices));
    return wk_square(maxima);
}

TEST(volume_gradients)
{
    assert_gradients(convolved, signed_values(1, 3, 1, 2), signed_values(2, 1, 2, 1, 2));
    assert_gradients(spread, signed_values(2, 2, 1, 2), signed_values(2, 1, 2, 1, 1));
    assert_gradients(averaged, signed_values(1, 3, 2, 3));
    assert_gradients(largest, signed_values(1, 3, 2, 3));
}
