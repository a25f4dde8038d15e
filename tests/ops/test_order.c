/* Sorting, order statistics, counting and searching. */
#include "support/tensors.h"

static wk_tensor values, indices;

TEST(sorting_is_stable_and_puts_nan_highest)
{
    wk_tensor x = floats(INTS(5), 2, NAN, 1, 2, -1);
    assert_ok(wk_sort(x, NULL, &values, &indices));
    assert_same(values, floats(INTS(5), -1, 1, 2, 2, NAN));
    assert_same(indices, longs(INTS(5), 4, 2, 0, 3, 1));
    for (int64_t k = 0; k <= 5; k++) {
        assert_ok(wk_topk(x, k, NULL, &values, &indices));
        assert_same(values, wk_narrow(floats(INTS(5), NAN, 2, 2, 1, -1), 0, 0, k));
        assert_same(indices, wk_narrow(longs(INTS(5), 1, 0, 3, 2, 4), 0, 0, k));
    }
    assert_ok(wk_kthvalue(x, 2, NULL, &values, &indices));
    assert_same(indices, longs(EMPTY_INTS, 2));
    assert_error(wk_topk(x, 6, NULL, &values, &indices), WK_ERROR_INDEX, "k is 6");
    assert_error(wk_kthvalue(x, 0, NULL, &values, &indices), WK_ERROR_INDEX, "k is 0");
}

TEST(the_first_few_of_many_are_those_that_sorting_gives)
{
    WK_OPTIONS(wk_topk, few);
    WK_OPTIONS(wk_argsort, all);
    for (int trial = 0; trial < 60; trial++) {
        int64_t size = random_int(16, 150), k = random_int(0, 6);
        wk_tensor x = random_values(WK_INT64, INTS(2, size, 3), -20, 20);
        if (trial % 3 > 0) /* mostly NaN and infinity, or a few of them */
            x = wk_rsqrt(wk_floor_divide(wk_add(x, wk_integer(trial % 3 == 1 ? -17 : 18), NULL),
                                         wk_integer(2)));
        few.dim = all.dim = 1;
        few.largest = all.descending = trial % 2;
        assert_ok(wk_topk(x, k, &few, &values, &indices));
        assert_same(indices, wk_narrow(wk_argsort(x, &all), 1, 0, k));
    }
}

TEST(the_median_is_the_lower_middle_value_or_nan)
{
    assert_ok(
        wk_median_along(floats(INTS(2, 4), 4, 1, 3, 2, 1, 2, NAN, 3), 1, NULL, &values, &indices));
    assert_same(values, floats(INTS(2), 2, NAN));
    assert_same(indices, longs(INTS(2), 3, 2));
    assert_same(wk_median(longs(INTS(2, 2), 9, 1, 5, 7)), longs(EMPTY_INTS, 5));
    assert_same(wk_median(wk_zeros(SIZES(0), NULL)), floats(EMPTY_INTS, NAN));
}

TEST(quantiles_follow_their_rule)
{
    static const double expected[][2] = {{7.5, 12.5}, {0, 10}, {10, 20}, {5, 15}, {10, 10}};
    wk_tensor x = floats(INTS(2, 3), 20, 0, 10, 1, NAN, 2);
    WK_OPTIONS(wk_quantile, options);
    options.has_dim = true;
    options.dim = 1;
    for (int rule = 0; rule < COUNT_OF(expected); rule++) {
        options.interpolation = rule;
        assert_same(wk_quantile(x, floats(INTS(2), 0.375, 0.625), &options),
                    floats(INTS(2, 2), expected[rule][0], NAN, expected[rule][1], NAN));
    }
    assert_failed(wk_quantile(x, wk_integer(50), NULL), WK_ERROR_VALUE, "q is 50");
}

static wk_tensor sorted(const wk_tensor *x)
{
    keep_failure(wk_sort(x[0], NULL, &values, NULL));
    return values;
}

static wk_tensor top_two(const wk_tensor *x)
{
    keep_failure(wk_topk(x[0], 2, NULL, &values, NULL));
    return values;
}

static wk_tensor second_smallest(const wk_tensor *x)
{
    keep_failure(wk_kthvalue(x[0], 2, NULL, &values, NULL));
    return values;
}

static wk_tensor medians_by_their_median(const wk_tensor *x)
{
    keep_failure(wk_median_along(x[0], 0, NULL, &values, NULL));
    return wk_mul(values, wk_median(x[0]));
}

static wk_tensor quantiles(const wk_tensor *x)
{
    return wk_quantile(x[0], x[1], NULL);
}

TEST(order_gradients)
{
    TensorFunction *functions[] = {sorted, top_two, second_smallest, medians_by_their_median,
                                   quantiles};
    for (int i = 0; i < COUNT_OF(functions); i++)
        assert_gradients(functions[i], random_values(WK_FLOAT64, INTS(3, 4), -2, 2),
                         random_values(WK_FLOAT64, INTS(2), 0.1, 0.9));
    assert_gradients(top_two, random_values(WK_FLOAT64, INTS(35), -2, 2));
    assert_gradients(second_smallest, random_values(WK_FLOAT64, INTS(35), -2, 2));
}

TEST(unique_values_and_slices)
{
    wk_tensor x = longs(INTS(4, 2), 3, 1, 1, 3, 3, 1, 1, 2), counts;
    WK_OPTIONS(wk_unique, options);
    options.return_inverse = options.return_counts = true;
    assert_ok(wk_unique(x, &options, &values, &indices, &counts));
    assert_same(values, longs(INTS(3), 1, 2, 3));
    assert_same(indices, longs(INTS(4, 2), 2, 0, 0, 2, 2, 0, 0, 1));
    assert_same(counts, longs(INTS(3), 4, 1, 3));
    options.has_dim = true;
    assert_ok(wk_unique(x, &options, &values, &indices, &counts));
    assert_same(values, longs(INTS(3, 2), 1, 2, 1, 3, 3, 1));
    assert_same(indices, longs(INTS(4), 2, 1, 2, 0));
    assert_same(counts, longs(INTS(3), 1, 1, 2));
    assert_ok(wk_unique_consecutive(x, NULL, &values, NULL, NULL));
    assert_same(values, longs(INTS(5), 3, 1, 3, 1, 2));
}

/* Integers that lie close together are counted, a long list in slabs, but floats are sorted. */
TEST(counting_finds_the_values_that_sorting_does)
{
    WK_OPTIONS(wk_unique, options);
    options.return_inverse = options.return_counts = true;
    for (int64_t length = 41; length < 20000; length *= 401) {
        wk_tensor x = wk_floor(random_values(WK_FLOAT32, INTS(length), -9, 21)), sorted[3], counts;
        assert_ok(wk_unique(x, &options, &sorted[0], &sorted[1], &sorted[2]));
        assert_ok(wk_unique(as_dtype(x, WK_INT16), &options, &values, &indices, &counts));
        assert_same(values, as_dtype(sorted[0], WK_INT16));
        assert_same(indices, sorted[1]);
        assert_same(counts, sorted[2]);
    }
    wk_tensor apart = longs(INTS(3), 0x1p62, -0x1p63, 0x1p62), counts;
    assert_ok(wk_unique(apart, &options, &values, &indices, &counts));
    assert_same(counts, longs(INTS(2), 1, 2));
}

TEST(bincount_counts_or_weighs)
{
    wk_tensor x = longs(INTS(4), 2, 0, 2, 2);
    assert_same(wk_bincount(x, NULL), longs(INTS(3), 1, 0, 3));
    WK_OPTIONS(wk_bincount, options);
    options.weights = floats(INTS(4), 1, 2, 3, 4);
    options.minlength = 4;
    assert_same(wk_bincount(x, &options), floats(INTS(4), 2, 0, 8, 0));
    assert_failed(wk_bincount(longs(INTS(1), -3), NULL), WK_ERROR_VALUE, "holds -3");
    assert_failed(wk_bincount(options.weights, NULL), WK_ERROR_TYPE, "float32");
    assert_failed(wk_bincount(longs(INTS(1), 1), &options), WK_ERROR_SHAPE,
                  "weights has shape [4]");
}

TEST(searching_counts_the_elements_before_a_value)
{
    WK_OPTIONS(wk_searchsorted, options);
    WK_OPTIONS(wk_sum, rows);
    SET_LIST(rows, dim, -1);
    for (int64_t size = 0; size <= 17; size++) {
        wk_tensor sequence = random_values(WK_INT64, INTS(2, size), 0, 9);
        wk_tensor x = random_values(WK_INT64, INTS(2, 5), -1, 10);
        wk_tensor across = wk_unsqueeze(sequence, 1), down = wk_unsqueeze(x, 2);
        options.sorter = wk_argsort(sequence, NULL);
        options.side = WK_SIDE_LEFT;
        assert_same(wk_searchsorted(sequence, x, &options), wk_sum(wk_lt(across, down), &rows));
        options.side = WK_SIDE_RIGHT;
        assert_same(wk_searchsorted(sequence, x, &options), wk_sum(wk_le(across, down), &rows));
    }
    wk_tensor bounds = longs(INTS(3), 1, 2, 3), x = floats(INTS(3), 1.5, NAN, 3);
    assert_same(wk_bucketize(x, bounds, NULL), longs(INTS(3), 1, 3, 2));
    assert_same(wk_bucketize(wk_real(1.5), bounds, NULL), longs(EMPTY_INTS, 1));
    assert_same(wk_isin(x, bounds, NULL), values_as(WK_BOOL, INTS(3), 0, 0, 1));
    assert_failed(wk_searchsorted(wk_ones(SIZES(2, 3), NULL), x, NULL), WK_ERROR_SHAPE, "[2, 3]");
}

TEST(an_integer_beyond_the_dtype_of_a_sequence_does_not_wrap)
{
    wk_tensor bounds = values_as(WK_UINT8, INTS(3), 1, 44, 100);
    assert_same(wk_searchsorted(bounds, wk_integer(300), NULL), longs(EMPTY_INTS, 3));
    assert_same(wk_searchsorted(bounds, wk_integer(45), NULL), longs(EMPTY_INTS, 2));
    assert_same(wk_bucketize(wk_integer(-1), bounds, NULL), longs(EMPTY_INTS, 0));
    assert_same(wk_isin(longs(EMPTY_INTS, 300), bounds, NULL), values_as(WK_BOOL, EMPTY_INTS, 0));
    assert_same(wk_isin(wk_integer(44), bounds, NULL), values_as(WK_BOOL, EMPTY_INTS, 1));
}

static wk_status count_and_search(void *context)
{
    wk_tensor x = *(const wk_tensor *)context, counts;
    WK_OPTIONS(wk_unique, options);
    options.return_inverse = options.return_counts = options.has_dim = true;
    keep_failure(wk_unique(x, &options, &values, &indices, &counts));
    return wk_status_of(wk_isin(x, wk_bincount(indices, NULL), NULL));
}

TEST(counting_survives_every_failed_allocation)
{
    wk_tensor x = longs(INTS(3, 2), 3, 1, 1, 3, 3, 1);
    fail_each_allocation(count_and_search, &x);
}
