/* Pooling. */
#include "arrays.h"

/* The pixels of one window along one axis, of which some may lie outside the image. */
typedef struct Span {
    int64_t first, count, step;
} Span;

typedef Span SpanFunction(int axis, int64_t position, int64_t size);

typedef struct Pooled {
    Array maxima, indices, means;
} Pooled;

static Pooled naive_pool(wk_tensor input, Ints shape, SpanFunction *span_at)
{
    Array x = array_of(input);
    Pooled out = {array_new(shape), array_new(shape), array_new(shape)};
    int64_t height = x.shape.at[2], width = x.shape.at[3];
    for (int64_t i = 0; i < out.maxima.count; i++) {
        Span rows = span_at(0, array_position(&out.maxima, i, 2), height);
        Span columns = span_at(1, array_position(&out.maxima, i, 3), width);
        double seen = 0;
        for (int64_t tap = 0; tap < rows.count * columns.count; tap++) {
            int64_t row = rows.first + tap / columns.count * rows.step;
            int64_t column = columns.first + tap % columns.count * columns.step;
            if (row < 0 || row >= height || column < 0 || column >= width)
                continue;
            double value = AT(x, array_position(&out.maxima, i, 0),
                              array_position(&out.maxima, i, 1), row, column);
            if (seen++ == 0 || value > out.maxima.at[i]) {
                out.maxima.at[i] = value;
                out.indices.at[i] = (double)(row * width + column);
            }
            out.means.at[i] += value;
        }
        out.means.at[i] /= seen;
    }
    return out;
}

static Span dilated_span(int axis, int64_t position, UNUSED int64_t size)
{
    return axis == 0 ? (Span){2 * position - 1, 3, 1} : (Span){3 * position, 2, 2};
}

static Span plain_span(int axis, int64_t position, UNUSED int64_t size)
{
    return axis == 0 ? (Span){2 * position - 1, 3, 1} : (Span){3 * position, 2, 1};
}

static Span adaptive_span(int axis, int64_t position, int64_t size)
{
    double each = (double)size / (axis == 0 ? 4 : 2);
    int64_t first = (int64_t)floor((double)position * each);
    return (Span){first, (int64_t)ceil((double)(position + 1) * each) - first, 1};
}

static wk_tensor last_indices;

static wk_tensor max_pool(const wk_tensor *x)
{
    WK_OPTIONS(wk_max_pool2d, options);
    SET_LIST(options, stride, 2, 3);
    SET_LIST(options, padding, 1, 0);
    SET_LIST(options, dilation, 1, 2);
    options.ceil_mode = options.return_indices = true;
    wk_tensor out;
    keep_failure(wk_max_pool2d(x[0], SIZES(3, 2), &options, &out, &last_indices));
    return out;
}

static wk_tensor avg_pool(const wk_tensor *x)
{
    WK_OPTIONS(wk_avg_pool2d, options);
    SET_LIST(options, stride, 2, 3);
    SET_LIST(options, padding, 1, 0);
    options.ceil_mode = true;
    options.count_include_pad = false;
    return wk_avg_pool2d(x[0], SIZES(3, 2), &options);
}

static wk_tensor adaptive_max_pool(const wk_tensor *x)
{
    WK_OPTIONS(wk_adaptive_max_pool2d, options);
    options.return_indices = true;
    wk_tensor out;
    keep_failure(wk_adaptive_max_pool2d(x[0], SIZES(4, 2), &options, &out, &last_indices));
    return out;
}

static wk_tensor adaptive_avg_pool(const wk_tensor *x)
{
    return wk_adaptive_avg_pool2d(x[0], SIZES(4, 2));
}

TEST(sliding_pools_follow_their_formulas)
{
    wk_tensor input = signed_values(2, 3, 6, 7);
    Pooled expected = naive_pool(input, INTS(2, 3, 4, 3), dilated_span);
    assert_array(max_pool(&input), expected.maxima);
    assert_array(as_dtype(last_indices, WK_FLOAT64), expected.indices);
    expected = naive_pool(input, INTS(2, 3, 4, 3), plain_span);
    assert_array(avg_pool(&input), expected.means);
}

TEST(adaptive_pools_follow_their_formulas)
{
    static const int64_t sizes[][2] = {{7, 5}, {8, 6}, {3, 1}};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        wk_tensor input = signed_values(2, 3, sizes[i][0], sizes[i][1]);
        Pooled expected = naive_pool(input, INTS(2, 3, 4, 2), adaptive_span);
        assert_array(adaptive_max_pool(&input), expected.maxima);
        assert_array(as_dtype(last_indices, WK_FLOAT64), expected.indices);
        assert_array(adaptive_avg_pool(&input), expected.means);
    }
    wk_tensor signal = floats(INTS(1, 3), 1, 2, 6);
    assert_same(wk_adaptive_avg_pool1d(signal, SIZES(1)), floats(INTS(1, 1), 3));
    assert_same(wk_adaptive_avg_pool1d(signal, SIZES(0)), wk_zeros(SIZES(1, 0), NULL));
}

TEST(a_mean_counts_the_padding_but_not_what_hangs_over_it)
{
    WK_OPTIONS(wk_avg_pool1d, options);
    SET_LIST(options, stride, 2);
    SET_LIST(options, padding, 1);
    options.ceil_mode = true;
    assert_same(wk_avg_pool1d(floats(INTS(1, 4), 1, 2, 3, 4), SIZES(3), &options),
                floats(INTS(1, 3), 1, 3, 2));
    assert_same(wk_avg_pool1d(longs(INTS(1, 4), -1, -2, 3, 4), SIZES(2), NULL),
                longs(INTS(1, 2), -1, 3));
}

TEST(a_maximum_is_never_the_padding_and_reports_nan)
{
    WK_OPTIONS(wk_max_pool1d, options);
    SET_LIST(options, padding, 1);
    wk_tensor input = floats(INTS(1, 4), -INFINITY, 5, NAN, -3), out, indices;
    for (options.return_indices = 0; options.return_indices < 2; options.return_indices++) {
        assert_ok(wk_max_pool1d(input, SIZES(2), &options, &out, &indices));
        assert_same(out, floats(INTS(1, 3), -INFINITY, NAN, -3));
    }
    assert_same(indices, longs(INTS(1, 3), 0, 2, 3));
    assert_ok(wk_max_pool1d(wk_zeros(SIZES(0, 2, 4), NULL), SIZES(2), &options, &out, &indices));
    assert_same(out, wk_zeros(SIZES(0, 2, 3), NULL));
}

TEST(pooling_refuses_windows_that_see_nothing)
{
    wk_tensor input = signed_values(1, 2), out, indices;
    WK_OPTIONS(wk_max_pool1d, options);
    assert_error(wk_max_pool1d(input, SIZES(3), &options, &out, &indices), WK_ERROR_SHAPE,
                 "a kernel of size [3] with dilation [1] does not fit in a size of [2]");
    SET_LIST(options, padding, 2);
    assert_error(wk_max_pool1d(input, SIZES(2), &options, &out, &indices), WK_ERROR_VALUE,
                 "at most half");
    SET_LIST(options, padding, 1);
    SET_LIST(options, dilation, 3);
    assert_error(wk_max_pool1d(input, SIZES(2), &options, &out, &indices), WK_ERROR_VALUE,
                 "in every window");
    assert_failed(wk_avg_pool1d(input, SIZES(0), NULL), WK_ERROR_VALUE, "kernel_size is [0]");
    assert_failed(wk_adaptive_avg_pool1d(wk_zeros(SIZES(2, 0), NULL), SIZES(1)), WK_ERROR_SHAPE,
                  "only its batch may be empty");
}

TEST(pooling_gradients)
{
    TensorFunction *functions[] = {max_pool, avg_pool, adaptive_max_pool, adaptive_avg_pool};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        assert_gradients(functions[i], signed_values(2, 1, 4, 4));
        assert_gradients(functions[i], signed_values(2, 6, 5));
    }
}

TEST(adaptive_pooling_refuses_an_image_with_no_pixels)
{
    assert_failed(wk_adaptive_avg_pool2d(wk_zeros(SIZES(1, 2, 0, 3), NULL), SIZES(2, 3)),
                  WK_ERROR_SHAPE, "[1, 2, 0, 3]");
}
