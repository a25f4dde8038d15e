/* New tensors: filled, ranged and random. */
#include "support/tensors.h"

TEST(tensors_made_after_another_take_its_dtype_and_order)
{
    wk_tensor x = wk_transpose(longs(INTS(2, 3), 1, 2, 3, 4, 5, 6), 0, 1);
    assert_same(wk_full_like(x, wk_real(7.9), NULL), longs(INTS(3, 2), 7, 7, 7, 7, 7, 7));
    assert_int_equal(info_of(wk_zeros_like(x, NULL)).strides[1], 3);
    assert_same(wk_new_ones(x, SIZES(2), NULL), longs(INTS(2), 1, 1));
    assert_failed(wk_new_full(x, SIZES(2), wk_real(NAN), NULL), WK_ERROR_VALUE, "nan");
    WK_OPTIONS(wk_eye, options);
    options.has_m = true;
    options.m = 2;
    assert_same(wk_eye(3, &options), floats(INTS(3, 2), 1, 0, 0, 1, 0, 0));
    assert_failed(wk_eye(-1, NULL), WK_ERROR_SHAPE, "-1");
}

static wk_tensor range(wk_tensor start, wk_tensor end, wk_tensor step)
{
    WK_OPTIONS(wk_arange, options);
    options.step = step;
    return wk_arange(start, end, &options);
}

TEST(ranges_leave_out_their_end)
{
    assert_same(wk_arange_to(wk_integer(3), NULL), longs(INTS(3), 0, 1, 2));
    assert_same(range(wk_integer(5), wk_integer(0), wk_integer(-2)), longs(INTS(3), 5, 3, 1));
    assert_same(range(wk_integer(0), wk_real(0.35), wk_real(0.1)),
                floats(INTS(4), 0, 0.1, 0.2, 0.3));
    WK_OPTIONS(wk_arange, whole);
    whole.dtype = WK_INT64;
    assert_same(wk_arange(wk_real(-0.9), wk_real(2.1), &whole), longs(INTS(3), 0, 1, 2));
    wk_tensor top = wk_integer(INT64_MAX);
    assert_same(wk_sub(top, range(wk_integer(INT64_MAX - 2), top, WK_NONE), NULL),
                longs(INTS(2), 2, 1));
    assert_same(range(wk_integer(INT64_MIN), top, wk_integer(INT64_C(1) << 62)),
                longs(INTS(4), -0x1p63, -0x1p62, 0, 0x1p62));
    assert_failed(range(wk_integer(0), top, wk_integer(0)), WK_ERROR_VALUE, "steps of 0");
    assert_failed(range(wk_integer(3), wk_integer(0), WK_NONE), WK_ERROR_VALUE, "from 3 to 0");
    assert_failed(wk_arange_to(wk_real(INFINITY), NULL), WK_ERROR_VALUE, "inf");
    assert_failed(wk_arange_to(top, NULL), WK_ERROR_VALUE, "too many");
}

TEST(spaced_values_are_exact_at_both_ends)
{
    WK_OPTIONS(wk_linspace, options);
    options.dtype = WK_FLOAT64;
    for (int64_t steps = 2; steps < 12; steps++) {
        wk_tensor x = wk_linspace(wk_real(0.1), wk_real(-0.7), steps, &options);
        assert_true(item_of(wk_select(x, 0, 0)) == 0.1 && item_of(wk_select(x, 0, -1)) == -0.7);
    }
    assert_same(wk_linspace(wk_integer(2), wk_integer(9), 1, NULL), floats(INTS(1), 2));
    assert_same(wk_logspace(wk_integer(-1), wk_integer(2), 4, NULL),
                floats(INTS(4), 0.1, 1, 10, 100));
}

enum { DRAWS = 8000 };

/* The tolerances are about five standard errors. */
static void assert_moments(wk_tensor draws, double mean, double std)
{
    draws = wk_mul(draws, wk_real(1));
    assert_true(fabs(item_of(wk_mean(draws, NULL)) - mean) < 0.06 * std);
    assert_true(fabs(item_of(wk_std(draws, NULL)) - std) < 0.08 * std);
}

TEST(draws_follow_their_distributions)
{
    assert_ok(wk_manual_seed(1));
    assert_moments(wk_rand(SIZES(DRAWS), NULL), 0.5, sqrt(1.0 / 12));
    assert_moments(wk_randn(SIZES(DRAWS), NULL), 0, 1);
    assert_moments(wk_randint(-2, 2, SIZES(DRAWS), NULL), -0.5, sqrt(1.25));
    wk_tensor x = wk_full(SIZES(DRAWS), wk_real(0.2), NULL);
    assert_moments(wk_bernoulli(x, NULL), 0.2, 0.4);
    WK_OPTIONS(wk_normal, normal);
    normal.std = x;
    assert_moments(wk_normal(wk_real(3), &normal), 3, 0.2);
    WK_OPTIONS(wk_exponential_, exponential);
    exponential.lambd = 4;
    assert_ok(wk_exponential_(x, &exponential));
    assert_moments(x, 0.25, 0.25);
    assert_ok(wk_bernoulli_(x, NULL));
    assert_moments(x, 0.5, 0.5);
}

TEST(multinomial_draws_by_weight_and_never_a_zero)
{
    assert_ok(wk_manual_seed(2));
    wk_tensor weights = floats(INTS(4), 0, 3e38, 0, 1e38); /* whose sum overflows */
    WK_OPTIONS(wk_multinomial, options);
    options.replacement = true;
    wk_tensor ways[] = {
        wk_multinomial(weights, DRAWS, &options),
        wk_select(wk_multinomial(wk_expand(weights, SIZES(DRAWS, 4)), 1, NULL), 1, 0)};
    for (int i = 0; i < COUNT_OF(ways); i++) {
        assert_moments(ways[i], 1.5, sqrt(0.75));
        assert_same(wk_gt(wk_bincount(ways[i], NULL), wk_integer(0)),
                    wk_gt(weights, wk_integer(0)));
    }
    assert_moments(wk_multinomial(floats(INTS(2), 3, 1), DRAWS, &options), 0.25, sqrt(0.1875));
    assert_moments(wk_multinomial(floats(INTS(2), 3e38, 1e38), DRAWS, &options), 0.25,
                   sqrt(0.1875));
    assert_failed(wk_multinomial(floats(INTS(2), 1, NAN), 2, &options), WK_ERROR_VALUE,
                  "weight is");
    assert_same(wk_prod(wk_multinomial(weights, 2, NULL), NULL), longs(EMPTY_INTS, 3));
    assert_failed(wk_multinomial(weights, 5, NULL), WK_ERROR_VALUE, "5 different positions");
    assert_failed(wk_multinomial(floats(INTS(2), -1, -2), 1, NULL), WK_ERROR_VALUE, "weight is -2");
    assert_failed(wk_multinomial(floats(INTS(2), 1, INFINITY), 1, NULL), WK_ERROR_VALUE,
                  "weight is inf");
    assert_failed(wk_multinomial(floats(INTS(2, 1), 1, 0), 1, NULL), WK_ERROR_VALUE, "all 0");
}

TEST(a_generator_repeats_its_permutation)
{
    WK_OPTIONS(wk_randperm, options);
    options.generator = wk_generator_new(7);
    wk_tensor first = wk_randperm(50, &options), second = wk_randperm(50, &options), ordered;
    options.generator = wk_generator_new(7);
    assert_same(wk_randperm(50, &options), first);
    assert_true(item_of(wk_count_nonzero(wk_ne(first, second), NULL)) > 40);
    assert_ok(wk_sort(first, NULL, &ordered, NULL));
    assert_same(ordered, wk_arange_to(wk_integer(50), NULL));
    options.dtype = WK_UINT8;
    assert_failed(wk_randperm(257, &options), WK_ERROR_VALUE, "0 to 256 do not fit uint8");
}

TEST(a_refused_draw_changes_nothing)
{
    wk_tensor x = floats(INTS(2), 1, 2);
    WK_OPTIONS(wk_uniform_, uniform);
    uniform.from = 3;
    assert_error(wk_uniform_(x, &uniform), WK_ERROR_VALUE, "from 3 to 1");
    WK_OPTIONS(wk_normal_, normal);
    normal.std = -1;
    assert_error(wk_normal_(x, &normal), WK_ERROR_VALUE, "std is -1");
    assert_failed(wk_bernoulli(x, NULL), WK_ERROR_VALUE, "a probability is 2");
    assert_failed(wk_randint_like(x, 4, 4, NULL), WK_ERROR_VALUE, "no integer from 4");
    assert_failed(wk_randn_like(longs(INTS(1), 1), NULL), WK_ERROR_TYPE, "int64");
    assert_error(wk_uniform_(tracked(x), NULL), WK_ERROR_STATE, "leaf");
    assert_same(x, floats(INTS(2), 1, 2));
}

static wk_tensor overwritten_by_draws(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]);
    WK_OPTIONS(wk_uniform_, options);
    options.generator = wk_generator_new(3);
    keep_failure(wk_uniform_(wk_select(y, 0, 1), &options));
    return wk_mul(y, x[0]);
}

TEST(no_gradient_passes_through_what_a_draw_overwrote)
{
    assert_gradients(overwritten_by_draws, random_values(WK_FLOAT64, INTS(2, 3), -1, 1));
}

static wk_status create_and_draw(void *context UNUSED)
{
    WK_OPTIONS(wk_multinomial, options);
    options.replacement = true;
    wk_tensor weights = wk_add(wk_eye(3, NULL), wk_linspace(wk_real(0), wk_real(1), 3, NULL), NULL);
    wk_tensor picks =
        wk_mul(wk_multinomial(weights, 3, &options), wk_multinomial(weights, 3, NULL));
    wk_tensor order = wk_mul(wk_randperm(3, NULL), wk_arange_to(wk_integer(3), NULL));
    return wk_status_of(
        wk_normal(wk_mul(wk_mul(picks, order), wk_bernoulli(wk_rand(SIZES(3), NULL), NULL)), NULL));
}

TEST(creation_survives_every_failed_allocation)
{
    fail_each_allocation(create_and_draw, NULL);
}
