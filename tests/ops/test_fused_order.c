/* The kernels that find places and count, against the composed forms that float64 or a GPU takes.
 */
#include "ops/selection.h"
#include "support/kernels.h"
#include "support/tensors.h"
#include "tensor/fused_order.h"

static wk_tensor wide(wk_tensor tensor)
{
    return as_dtype(tensor, WK_FLOAT64);
}

/* With many ties, both zeros, infinities and, if asked, NaNs. */
static wk_tensor awkward(Ints shape, bool has_nan)
{
    wk_tensor values = random_values(WK_FLOAT32, shape, -9, 9);
    wk_tensor chance = random_values(WK_FLOAT32, shape, 0, 1);
    assert_ok(wk_trunc_(values));
    assert_ok(wk_masked_fill_(values, wk_lt(chance, wk_real(0.05)), wk_real(-INFINITY)));
    assert_ok(wk_masked_fill_(values, wk_gt(chance, wk_real(0.95)), wk_real(INFINITY)));
    assert_ok(wk_masked_fill_(values, wk_gt(chance, wk_real(0.98)), wk_real(has_nan ? NAN : 0)));
    return values;
}

#define assert_same_places(function, input, ...)                           \
    do {                                                                   \
        wk_tensor values, places, expected;                                \
        assert_ok(function(wide(input), __VA_ARGS__, &values, &expected)); \
        assert_ok(function(input, __VA_ARGS__, &values, &places));         \
        assert_same(places, expected);                                     \
    } while (0)

TEST(selections_and_running_extremes_choose_the_same_places)
{
    for (int round = 0; round < 40; round++) {
        int64_t shape[] = {random_int(1, 50), random_int(1, 3), random_int(1, 70)};
        wk_tensor input = awkward((Ints){shape, 3}, round % 2);
        WK_OPTIONS(wk_topk, top);
        WK_OPTIONS(wk_kthvalue, kth);
        top.dim = kth.dim = random_int(0, 2);
        top.largest = round % 4 < 2;
        int64_t k = random_int(1, shape[top.dim]);
        assert_same_places(wk_topk, input, k, &top);
        assert_same_places(wk_kthvalue, input, k, &kth);
        assert_same_places(wk_median_along, input, top.dim, NULL);
        assert_same_places(wk_cummax, input, top.dim);
        assert_same_places(wk_cummin, input, top.dim);
    }
}

TEST(searches_give_the_same_counts)
{
    for (int round = 0; round < 40; round++) {
        int64_t length = random_int(1, 40), count = round < 4 ? 2500 : random_int(1, 9);
        bool has_rows = round % 2;
        wk_tensor sequence, order, values = awkward(INTS(3, count), true);
        assert_ok(wk_sort(awkward(has_rows ? INTS(3, length) : INTS(length), false), NULL,
                          &sequence, &order));
        WK_OPTIONS(wk_searchsorted, options);
        options.right = round % 4 < 2;
        assert_same(wk_searchsorted(sequence, values, &options),
                    wk_searchsorted(wide(sequence), wide(values), &options));
    }
}

/* Eighths of a whole rank are exact in both dtypes. */
TEST(quantiles_select_the_values_that_sorting_gives)
{
    for (int round = 0; round < 20; round++) {
        wk_tensor input = awkward(INTS(round % 9 + 1, random_int(1, 70)), round % 2);
        wk_tensor q = floats(INTS(2), (double)random_int(0, 8) / 8, (double)random_int(0, 8) / 8);
        WK_OPTIONS(wk_quantile, options);
        options.has_dim = true;
        options.dim = random_int(0, 1);
        options.interpolation = round % 5;
        assert_same(wide(wk_quantile(input, q, &options)),
                    wk_quantile(wide(input), wide(q), &options));
    }
}

INTERNAL_TEST(true_places_are_those_that_counting_finds)
{
    for (int round = 0; round < 20; round++) {
        Tensor *mask =
            cast(random_strided(INTS(random_int(1, 300)), WK_INT8, 0, round % 4), WK_BOOL);
        int64_t count = tensor_item_integer(op_count_nonzero(mask, NO_INTS));
        assert_same_bits(run_order(ORDER_TRUE, 0, count, 0, mask, NULL),
                         counts_up_to(op_cumsum(mask, 0, 0), count));
    }
}

INTERNAL_TEST(ranges_are_those_that_a_scan_gives)
{
    for (int round = 0; round < 12; round++) {
        Ints shape = INTS(round < 2 ? 20000 : random_int(0, 40));
        DType arithmetic = round % 2 ? WK_INT64 : WK_FLOAT64;
        Tensor *out = random_layout(shape, round < 4 ? arithmetic : random_dtype());
        Tensor *start = real(random_real(-9, 9)), *step = real(random_real(-3, 3));
        run_range(arithmetic, out, -7, start, step);
        Tensor *counts = op_cumsum(op_ones(shape, WK_INT64, NULL), 0, 0);
        Tensor *expected = tensor_new_as(out, shape);
        run_map(FORMULA_ADD_SCALED, arithmetic, expected,
                TENSORS(start, sub(counts, integer(8)), step));
        assert_same_bits(out, expected);
    }
}
