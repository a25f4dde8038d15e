/* Reductions, variances, norms and scans. */
#include "calls.h"

static wk_tensor sample(void)
{
    return floats(INTS(2, 3), 1, -4, 3, 2, 0, 2);
}

/* Defines NAME_of_rows, which reduces the last dimension given as a list. */
#define OF_ROWS(name)                                   \
    static wk_tensor name##_of_rows(const wk_tensor *x) \
    {                                                   \
        WK_OPTIONS(wk_##name, options);                 \
        SET_LIST(options, dim, -1);                     \
        return wk_##name(x[0], &options);               \
    }
OF_ROWS(sum)
OF_ROWS(mean)
OF_ROWS(nansum)
OF_ROWS(nanmean)
OF_ROWS(amax)
OF_ROWS(amin)
OF_ROWS(var)
OF_ROWS(std)
OF_ROWS(any)
OF_ROWS(all)
OF_ROWS(count_nonzero)

static wk_tensor prod_of_rows(const wk_tensor *x)
{
    WK_OPTIONS(wk_prod, options);
    options.has_dim = true;
    options.dim = -1;
    return wk_prod(x[0], &options);
}

static wk_tensor logsumexp_of_rows(const wk_tensor *x)
{
    return wk_logsumexp(x[0], SIZES(-1), NULL);
}

static wk_tensor max_of_rows(const wk_tensor *x)
{
    wk_tensor values = WK_NONE;
    keep_failure(wk_max_along(x[0], -1, NULL, &values, NULL));
    return values;
}

static wk_tensor range_times_product(const wk_tensor *x)
{
    return wk_mul(wk_sub(wk_max(x[0]), wk_min(x[0]), NULL), wk_prod(x[0], NULL));
}

TEST(reductions_along_rows)
{
    static const struct {
        TensorFunction *function;
        double expected[2];
    } table[] = {{sum_of_rows, {0, 4}},
                 {mean_of_rows, {0, 4.0 / 3}},
                 {nansum_of_rows, {0, 4}},
                 {nanmean_of_rows, {0, 4.0 / 3}},
                 {amax_of_rows, {3, 2}},
                 {amin_of_rows, {-4, 0}},
                 {max_of_rows, {3, 2}},
                 {var_of_rows, {13, 4.0 / 3}},
                 {std_of_rows, {3.6055513, 1.1547005}},
                 {prod_of_rows, {-12, 0}},
                 {logsumexp_of_rows, {3.1277309, 2.7586237}}};
    wk_tensor x = sample();
    for (int i = 0; i < COUNT_OF(table); i++) {
        assert_close(table[i].function(&x), tensor_of(WK_FLOAT32, INTS(2), table[i].expected, 2),
                     1e-6);
        assert_gradients(table[i].function, random_values(WK_FLOAT64, INTS(2, 3, 4), -2, 2));
    }
    assert_gradients(range_times_product, random_values(WK_FLOAT64, INTS(2, 3), -2, 2));
    assert_same(any_of_rows(&x), values_as(WK_BOOL, INTS(2), 1, 1));
    assert_same(all_of_rows(&x), values_as(WK_BOOL, INTS(2), 1, 0));
    assert_same(count_nonzero_of_rows(&x), longs(INTS(2), 3, 2));
}

TEST(reductions_of_nothing_give_their_identity_or_an_error)
{
    wk_tensor x = wk_zeros(SIZES(2, 0), NULL);
    assert_same(prod_of_rows(&x), floats(INTS(2), 1, 1));
    assert_same(logsumexp_of_rows(&x), floats(INTS(2), -INFINITY, -INFINITY));
    assert_same(var_of_rows(&x), floats(INTS(2), NAN, NAN));
    assert_same(all_of_rows(&x), values_as(WK_BOOL, INTS(2), 1, 1));
    assert_same(any_of_rows(&x), values_as(WK_BOOL, INTS(2), 0, 0));
    assert_failed(wk_max(x), WK_ERROR_INDEX, "[2, 0] has no elements");
    assert_failed(wk_argmin(x, NULL), WK_ERROR_INDEX, "[2, 0] has no elements");
}

TEST(nan_and_infinity_in_reductions)
{
    wk_tensor x = floats(INTS(3, 2), 1, NAN, -INFINITY, -INFINITY, 1000, 1000);
    assert_same(nansum_of_rows(&x), floats(INTS(3), 1, -INFINITY, 2000));
    assert_same(nanmean_of_rows(&x), floats(INTS(3), 1, -INFINITY, 1000));
    assert_same(max_of_rows(&x), floats(INTS(3), NAN, -INFINITY, 1000));
    assert_close(logsumexp_of_rows(&x), floats(INTS(3), NAN, -INFINITY, 1000 + M_LN2), 1e-7);
    assert_same(wk_argmin(x, NULL), longs(EMPTY_INTS, 1));
    assert_same(gradient_of(wk_max(tracked(x)), x), floats(INTS(3, 2), 0, 1, 0, 0, 0, 0));
}

TEST(ties_share_a_gradient_unless_a_position_is_returned)
{
    wk_tensor x = tracked(sample()), values, indices;
    assert_same(gradient_of(amax_of_rows(&x), x), floats(INTS(2, 3), 0, 0, 1, 0.5, 0, 0.5));
    assert_same(gradient_of(max_of_rows(&x), x), floats(INTS(2, 3), 0, 0, 1, 1, 0, 0));
    WK_OPTIONS(wk_min_along, options);
    options.keepdim = true;
    assert_ok(wk_min_along(x, 0, &options, &values, &indices));
    assert_same(values, floats(INTS(1, 3), 1, -4, 2));
    assert_same(indices, longs(INTS(1, 3), 0, 0, 1));
}

TEST(variance_survives_a_large_mean_and_half_precision)
{
    assert_same(wk_var(floats(INTS(3), 1e6, 1e6 + 1, 1e6 + 2), NULL), floats(EMPTY_INTS, 1));
    wk_tensor halves = values_as(WK_FLOAT16, INTS(2), 3000, -3000), var, mean;
    assert_same(wk_std_of_all(halves, false), values_as(WK_FLOAT16, EMPTY_INTS, 3000));
    WK_OPTIONS(wk_var_mean, options);
    options.has_correction = true;
    options.correction = 0.5;
    assert_ok(wk_var_mean(floats(INTS(3), 0, 5, 10), &options, &var, &mean));
    assert_same(var, floats(EMPTY_INTS, 20));
    assert_same(mean, floats(EMPTY_INTS, 5));
    assert_failed(wk_var(longs(INTS(2), 1, 2), NULL), WK_ERROR_TYPE, "int64");
    wk_tensor level = tracked(floats(INTS(2), 3, 3));
    assert_same(gradient_of(wk_std(level, NULL), level), floats(INTS(2), 0, 0));
}

static double order;

static wk_tensor norm_of_rows(const wk_tensor *x)
{
    WK_OPTIONS(wk_vector_norm, options);
    options.ord = order;
    SET_LIST(options, dim, -1);
    return wk_vector_norm(x[0], &options);
}

TEST(norms_of_every_order)
{
    static const double table[][2] = {{0, 2},         {1, 7},           {2, 5},
                                      {3, 4.4979414}, {0.5, 13.928203}, {-1, 12.0 / 7},
                                      {INFINITY, 4},  {-INFINITY, 3}};
    for (int i = 0; i < COUNT_OF(table); i++) {
        order = table[i][0];
        wk_tensor x = tracked(floats(INTS(2, 2), 3, -4, 0, 0)), norms = norm_of_rows(&x);
        assert_close(norms, floats(INTS(2), table[i][1], 0), 1e-6);
        assert_same(wk_select(gradient_of(norms, x), 0, 1), floats(INTS(2), 0, 0));
        assert_gradients(norm_of_rows, values_as(WK_FLOAT64, INTS(2, 3), 1, -2, 0.5, -0.7, 3, 1.1));
    }
    wk_tensor nothing = wk_zeros(SIZES(0), NULL);
    assert_failed(norm_of_rows(&nothing), WK_ERROR_SHAPE, "no norm of order -inf");
    assert_same(wk_dist(floats(INTS(2), 4, 5), floats(INTS(1), 1), NULL), floats(EMPTY_INTS, 5));
}

TEST(matrix_norms_are_not_taken_for_vector_norms)
{
    WK_OPTIONS(wk_linalg_norm, options);
    options.has_ord = true;
    options.ord = 1;
    assert_same(wk_linalg_norm(sample(), &options), floats(EMPTY_INTS, 5));
    options.ord = -INFINITY;
    assert_same(wk_linalg_norm(sample(), &options), floats(EMPTY_INTS, 4));
    options.ord = 2;
    assert_failed(wk_linalg_norm(sample(), &options), WK_ERROR_UNSUPPORTED, "order 2");
    assert_failed(wk_linalg_norm(wk_ones(SIZES(1, 2, 3), NULL), &options), WK_ERROR_SHAPE, "not 3");
    assert_failed(wk_norm_named(sample(), WK_NORM_NAME_NUC, NULL), WK_ERROR_UNSUPPORTED, "nuclear");
}

static wk_tensor cumsum_of_rows(const wk_tensor *x)
{
    return wk_cumsum(x[0], -1, NULL);
}

static wk_tensor cumprod_of_rows(const wk_tensor *x)
{
    return wk_cumprod(x[0], -1, NULL);
}

TEST(a_running_extreme_of_too_many_values_is_an_error)
{
    wk_tensor values, endless = wk_expand(values_as(WK_BOOL, INTS(1), 1), &(int64_t){INT64_MAX}, 1);
    assert_int_not_equal(wk_cummax(endless, 0, &values, NULL), WK_OK);
}

static wk_tensor cummax_of_rows(const wk_tensor *x)
{
    wk_tensor values = WK_NONE;
    keep_failure(wk_cummax(x[0], -1, &values, NULL));
    return values;
}

static wk_tensor second_differences_after_itself(const wk_tensor *x)
{
    WK_OPTIONS(wk_diff, options);
    options.n = 2;
    options.prepend = x[0];
    return wk_diff(x[0], &options);
}

TEST(scans)
{
    wk_tensor x = sample(), values, indices;
    assert_same(cumsum_of_rows(&x), floats(INTS(2, 3), 1, -3, 0, 2, 2, 4));
    assert_same(cumprod_of_rows(&x), floats(INTS(2, 3), 1, -4, -12, 2, 0, 0));
    assert_same(second_differences_after_itself(&x),
                floats(INTS(2, 4), 12, -9, -3, 12, 4, -2, -2, 4));
    assert_same(wk_cumsum(values_as(WK_BOOL, INTS(3), 1, 0, 1), 0, NULL), longs(INTS(3), 1, 1, 2));
    assert_ok(wk_cummin(floats(INTS(6), 2, 3, 2, 1, NAN, 0), 0, &values, &indices));
    assert_same(values, floats(INTS(6), 2, 2, 2, 1, NAN, NAN));
    assert_same(indices, longs(INTS(6), 0, 0, 2, 3, 4, 4));
    assert_failed(wk_cumsum(x, 2, NULL), WK_ERROR_INDEX, "2");
    TensorFunction *functions[] = {cumsum_of_rows, cumprod_of_rows, cummax_of_rows,
                                   second_differences_after_itself};
    for (int i = 0; i < COUNT_OF(functions); i++)
        assert_gradients(functions[i], random_values(WK_FLOAT64, INTS(2, 7), -2, 2));
    assert_gradients(cumprod_of_rows, random_values(WK_FLOAT64, EMPTY_INTS, -2, 2));
}

TEST(derivatives_of_products_are_right_at_zeros)
{
    wk_tensor x = values_as(WK_FLOAT64, INTS(3, 4), 2, 0, 3, -1, 0, 2, 0, 5, 0, 0, 0, 1);
    assert_gradients(prod_of_rows, x);
    assert_gradients(cumprod_of_rows, x);
}
