/* The kernels that find places and count, against the composed forms that float64 or a GPU takes.
 */
#include <stdlib.h>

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

typedef struct Trial {
    Tensor *out, *in, *expected;
} Trial;

static void check_trial(void *context)
{
    const Trial *trial = context;
    for (int64_t i = 0; i < trial->out->numel; i++)
        assert_near(value_at(trial->out, i), value_at(trial->expected, i), 0);
}

static void find_bounds(void *context)
{
    const Trial *trial = context;
    run_bounds(op_select(trial->out, 0, 0), op_select(trial->out, 0, 1), trial->in);
}

static void check_bounds(Tensor *in)
{
    Trial trial = {zeros_as(in, INTS(2)), in, op_stack(TENSORS(op_min(in), op_max(in)), 0)};
    check_every_way(find_bounds, check_trial, &trial, trial.out);
}

INTERNAL_TEST(bounds_are_those_that_two_reductions_give)
{
    for (int round = 0; round < 60; round++) {
        DType dtype = round % 3 == 0 ? random_dtype() : round % 3 == 1 ? WK_FLOAT32 : WK_INT64;
        Tensor *in = random_strided(INTS(random_int(1, round < 9 ? 70000 : 200)), dtype, 3, 99);
        set_value_at(in, random_int(0, in->numel - 1),
                     round % 4 == 1 && dtype_is_float(dtype) ? NAN : 1);
        set_value_at(in, random_int(0, in->numel - 1), 120);
        check_bounds(round % 2 ? in : tensor_duplicate(in));
    }
    check_bounds(random_strided(INTS(5, 3, 7), WK_FLOAT32, -9, 9));
    Tensor *apart = tensor_full(INTS(300), WK_INT64, &cpu_device, integer(INT64_MAX));
    set_value_at(apart, 150, -0x1p63);
    check_bounds(apart);
    check_bounds(op_bitwise_not(apart));
}

static void shuffle(void *context)
{
    const Trial *trial = context;
    run_shuffle(trial->out, trial->in);
}

/* Some keys are equal, and some differ only in bits that the kernel has no room for. */
INTERNAL_TEST(a_shuffle_is_the_order_of_its_keys)
{
    static const int64_t counts[] = {1, 2, 3, 64, 97, 4095, 4096, 70001};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        Tensor *keys = op_random_(op_empty(INTS(counts[i]), WK_INT64, NULL), 0, NO_INT, NULL);
        int64_t *bits = tensor_data(keys);
        for (int64_t at = 2; at < counts[i]; at += 5)
            bits[at] = bits[random_int(0, at)] ^ random_int(0, 3);
        Trial trial = {zeros_as(keys, shape_of(keys)), keys, op_argsort(keys, 0, false)};
        check_every_way(shuffle, check_trial, &trial, trial.out);
    }
}

INTERNAL_TEST(triangles_keep_their_side_of_any_diagonal)
{
    for (int round = 0; round < 30; round++) {
        int64_t rows = random_int(0, round < 2 ? 300 : 9), columns = random_int(0, 40);
        Tensor *in = random_strided(INTS(random_int(1, 3), rows, columns), random_dtype(), 1, 99);
        int64_t diagonal = random_int(-rows - 1, columns + 1);
        FOR_EACH_ISA {
            Tensor *lower = op_tril(in, diagonal), *upper = op_triu(in, diagonal);
            for (int64_t i = 0; i < in->numel; i++) {
                int64_t above = i % columns - i / columns % rows - diagonal;
                assert_near(value_at(lower, i), above <= 0 ? value_at(in, i) : 0, 0);
                assert_near(value_at(upper, i), above >= 0 ? value_at(in, i) : 0, 0);
            }
        }
    }
}

INTERNAL_TEST(evenly_spaced_indices_select_what_any_others_would)
{
    for (int round = 0; round < 40; round++) {
        Tensor *in =
            random_strided(INTS(3, 41, 37), round % 2 ? WK_FLOAT32 : random_dtype(), 0, 99);
        int dim = 1 + round % 4 / 2;
        int64_t step = random_int(-3, 3), count = random_int(2, step ? 36 / llabs(step) : 9);
        Tensor *index = tensor_new(INTS(count), WK_INT64, &cpu_device);
        run_range(WK_INT64, index, 0, integer(step < 0 ? 36 : 1), integer(step));
        Tensor *uneven = op_cat(
            TENSORS(index, tensor_full(INTS(1), WK_INT64, &cpu_device, integer(step < 0 ? 36 : 0))),
            0);
        FOR_EACH_ISA
            assert_same_bits(op_index_select(in, dim, index),
                             op_narrow(op_index_select(in, dim, uneven), dim, 0, count));
    }
    op_index_select(random_strided(INTS(3, 4), WK_FLOAT32, 0, 1), 1,
                    tensor_positions(5, &cpu_device));
    assert_call_failed(WK_ERROR_INDEX, "index 4 is out of range");
}
