/* The kernel that finds places without sorting, against the composed forms that float64 takes. */
#include "support/tensors.h"

static wk_tensor wide(wk_tensor tensor)
{
    WK_OPTIONS(wk_to, options);
    options.dtype = WK_FLOAT64;
    return wk_to(tensor, &options);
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
