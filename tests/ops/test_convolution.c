/* Convolutions, and the operations that lay out a sliding window. */
#include "arrays.h"

typedef struct Geometry {
    int64_t stride[2], padding[2], dilation[2], groups;
} Geometry;

/* Adds up the products that relate the three, into `images` or else into `responses`. */
static void naive_convolution(Array *images, const Array *weight, Array *responses,
                              const Geometry *geometry, bool into_images)
{
    int64_t channels = weight->shape.at[1], filters = weight->shape.at[0] / geometry->groups;
    for (int64_t r = 0; r < responses->count; r++) {
        int64_t filter = array_position(responses, r, 1),
                each = weight->count / weight->shape.at[0];
        for (int64_t w = filter * each; w < (filter + 1) * each; w++) {
            int64_t at[2];
            bool is_inside = true;
            for (int axis = 0; axis < 2; axis++) {
                at[axis] = array_position(responses, r, 2 + axis) * geometry->stride[axis] -
                           geometry->padding[axis] +
                           array_position(weight, w, 2 + axis) * geometry->dilation[axis];
                is_inside &= at[axis] >= 0 && at[axis] < images->shape.at[2 + axis];
            }
            if (!is_inside)
                continue;
            double *pixel =
                &AT(*images, array_position(responses, r, 0),
                    filter / filters * channels + array_position(weight, w, 1), at[0], at[1]);
            if (into_images)
                *pixel += weight->at[w] * responses->at[r];
            else
                responses->at[r] += weight->at[w] * *pixel;
        }
    }
}

static Array filled_by_channel(Ints shape, wk_tensor bias)
{
    Array out = array_new(shape), values = array_of(bias);
    for (int64_t i = 0; i < out.count; i++)
        out.at[i] = values.at[array_position(&out, i, 1)];
    return out;
}

static const Geometry awkward = {{2, 1}, {1, 2}, {1, 2}, 2};

#define SET_GEOMETRY(options, geometry)                                              \
    ((options).stride = (geometry).stride, (options).padding = (geometry).padding,   \
     (options).dilation = (geometry).dilation, (options).groups = (geometry).groups, \
     (options).stride_count = (options).padding_count = (options).dilation_count = 2)

static wk_tensor conv2d(const wk_tensor *x)
{
    WK_OPTIONS(wk_conv2d, options);
    SET_GEOMETRY(options, awkward);
    options.bias = x[2];
    return wk_conv2d(x[0], x[1], &options);
}

static wk_tensor conv_transpose2d(const wk_tensor *x)
{
    WK_OPTIONS(wk_conv_transpose2d, options);
    SET_GEOMETRY(options, awkward);
    SET_LIST(options, output_padding, 1, 0);
    options.bias = x[2];
    return wk_conv_transpose2d(x[0], x[1], &options);
}

TEST(conv2d_follows_its_formula)
{
    wk_tensor x[] = {signed_values(3, 4, 6, 5), signed_values(6, 2, 3, 2), signed_values(6)};
    Array images = array_of(x[0]), weight = array_of(x[1]);
    Array expected = filled_by_channel(INTS(3, 6, 3, 7), x[2]);
    naive_convolution(&images, &weight, &expected, &awkward, false);
    assert_array(conv2d(x), expected);
    x[0] = wk_select(x[0], 0, 1);
    assert_close(conv2d(x), wk_select(array_tensor(&expected), 0, 1), 1e-12);
}

TEST(conv_transpose2d_follows_its_formula)
{
    wk_tensor x[] = {signed_values(3, 6, 3, 7), signed_values(6, 2, 3, 2), signed_values(4)};
    Array responses = array_of(x[0]), weight = array_of(x[1]);
    Array expected = filled_by_channel(INTS(3, 4, 6, 5), x[2]);
    naive_convolution(&expected, &weight, &responses, &awkward, true);
    assert_array(conv_transpose2d(x), expected);
}

TEST(one_dimensional_convolutions)
{
    wk_tensor signal = longs(INTS(1, 4), 1, 2, 3, 4), weight = longs(INTS(1, 1, 2), 1, 10);
    assert_same(wk_conv1d(signal, weight, NULL), longs(INTS(1, 3), 21, 32, 43));
    assert_same(wk_conv_transpose1d(signal, weight, NULL), longs(INTS(1, 5), 1, 12, 23, 34, 40));
    WK_OPTIONS(wk_conv1d_padded, options);
    assert_same(wk_conv1d_padded(signal, weight, &options), longs(INTS(1, 4), 21, 32, 43, 4));
    SET_LIST(options, dilation, 3);
    assert_same(wk_conv1d_padded(signal, weight, &options), longs(INTS(1, 4), 30, 41, 2, 3));
    SET_LIST(options, stride, 2);
    assert_failed(wk_conv1d_padded(signal, weight, &options), WK_ERROR_VALUE, "a stride of 1");
}

/* Its columns are a little over what is taken at once, so the batch goes in two unequal parts. */
TEST(a_large_batch_is_convolved_in_parts)
{
    enum { TAPS = 512, POSITIONS = 700 };
    wk_tensor levels = tracked(floats(INTS(3, 1, 1), 1, 2, 4));
    wk_tensor weight = tracked(wk_ones(SIZES(1, 1, TAPS), NULL));
    wk_tensor out = wk_conv1d(wk_expand(levels, SIZES(3, 1, TAPS + POSITIONS - 1)), weight, NULL);
    assert_same(out, wk_expand(wk_mul(levels, wk_real(TAPS)), SIZES(3, 1, POSITIONS)));
    assert_ok(wk_backward(wk_sum(out, NULL)));
    assert_same(wk_get_grad(weight), wk_full(SIZES(1, 1, TAPS), wk_real(7 * POSITIONS), NULL));
    assert_same(wk_get_grad(levels), wk_full(SIZES(3, 1, 1), wk_real(TAPS * POSITIONS), NULL));
}

TEST(convolution_of_an_empty_batch_and_of_half_precision)
{
    for (int64_t batch = 0; batch < 3; batch += 2) {
        wk_tensor weight = tracked(as_dtype(wk_ones(SIZES(3, 1, 2), NULL), WK_BFLOAT16));
        wk_tensor out =
            wk_conv1d(as_dtype(wk_ones(SIZES(batch, 1, 5), NULL), WK_BFLOAT16), weight, NULL);
        assert_same(out, as_dtype(wk_full(SIZES(batch, 3, 4), wk_real(2), NULL), WK_BFLOAT16));
        assert_ok(wk_backward(wk_sum(out, NULL)));
        assert_same(wk_get_grad(weight), wk_mul(weight, wk_integer(4 * batch)));
    }
}

TEST(convolution_names_what_disagrees)
{
    wk_tensor input = signed_values(2, 4, 5, 3);
    assert_failed(wk_conv2d(input, signed_values(6, 3, 1, 1), NULL), WK_ERROR_SHAPE,
                  "input has 4 channels but weight expects 3");
    assert_failed(wk_conv2d(input, signed_values(6, 4, 1, 4), NULL), WK_ERROR_SHAPE,
                  "a kernel of size [1, 4] with dilation [1, 1] does not fit in a size of [5, 3]");
    assert_failed(wk_conv1d(input, signed_values(6, 4, 1), NULL), WK_ERROR_SHAPE,
                  "[batch, channels, length]");
    assert_failed(wk_conv2d(input, wk_zeros(SIZES(6, 4, 1, 1), NULL), NULL), WK_ERROR_TYPE,
                  "input is float64 but weight is float32");
    assert_failed(conv2d((wk_tensor[]){input, signed_values(3, 2, 1, 1), WK_NONE}), WK_ERROR_VALUE,
                  "groups is 2");
    assert_failed(conv2d((wk_tensor[]){input, signed_values(4, 2, 1, 1), signed_values(2)}),
                  WK_ERROR_SHAPE, "bias has shape [2], but it must have shape [4]");
    WK_OPTIONS(wk_conv_transpose2d, options);
    SET_LIST(options, output_padding, 1);
    assert_failed(wk_conv_transpose2d(input, signed_values(4, 1, 1, 1), &options), WK_ERROR_VALUE,
                  "less than the stride");
    SET_LIST(options, stride, INT64_MAX);
    assert_failed(wk_conv_transpose2d(input, signed_values(4, 1, 1, 1), &options), WK_ERROR_VALUE,
                  "below 2^31");
}

static wk_tensor there_and_back(const wk_tensor *x)
{
    wk_tensor columns = wk_im2col(x[0], SIZES(2, 2), NULL);
    return wk_col2im(wk_square(columns), SIZES(2, 3), SIZES(2, 2), NULL);
}

TEST(im2col_and_col2im)
{
    wk_tensor image = floats(INTS(1, 2, 3), 1, 2, 3, 4, 5, 6);
    assert_same(wk_im2col(image, SIZES(2), NULL), floats(INTS(4, 2), 1, 2, 2, 3, 4, 5, 5, 6));
    assert_same(there_and_back(&image), floats(INTS(1, 2, 3), 1, 8, 9, 16, 50, 36));
    assert_failed(wk_col2im(image, SIZES(2, 3), SIZES(2), NULL), WK_ERROR_SHAPE,
                  "4 elements and the 2 positions");
}

TEST(convolution_gradients)
{
    assert_gradients(conv2d, signed_values(2, 4, 4, 3), signed_values(6, 2, 3, 2),
                     signed_values(6));
    assert_gradients(conv_transpose2d, signed_values(2, 4, 2, 4), signed_values(4, 3, 3, 2),
                     signed_values(6));
    assert_gradients(there_and_back, signed_values(2, 3, 2, 3));
}
