/* Elementwise losses, distances, and the losses that rank by distance. */
#include "arrays.h"

/* Each loss with no reduction, of the inputs x[0] to x[2], beside its formula for one element. */

static wk_tensor l1(const wk_tensor *x)
{
    WK_OPTIONS(wk_l1_loss, options);
    options.reduction = WK_REDUCTION_NONE;
    options.weight = x[2];
    return wk_l1_loss(x[0], x[1], &options);
}

static double naive_l1(double input, double target, double weight)
{
    return fabs(input - target) * weight;
}

static wk_tensor huber(const wk_tensor *x)
{
    WK_OPTIONS(wk_huber_loss, options);
    options.reduction = WK_REDUCTION_NONE;
    options.delta = 0.2;
    options.weight = x[2];
    return wk_huber_loss(x[0], x[1], &options);
}

static double naive_huber(double input, double target, double weight)
{
    double error = fabs(input - target);
    return weight * (error < 0.2 ? error * error / 2 : 0.2 * (error - 0.1));
}

static wk_tensor binary(const wk_tensor *x)
{
    WK_OPTIONS(wk_binary_cross_entropy, options);
    options.reduction = WK_REDUCTION_NONE;
    options.weight = x[2];
    return wk_binary_cross_entropy(x[0], x[1], &options);
}

static double naive_binary(double input, double target, double weight)
{
    return -weight * (target * log(input) + (1 - target) * log(1 - input));
}

static wk_tensor with_logits(const wk_tensor *x)
{
    WK_OPTIONS(wk_binary_cross_entropy_with_logits, options);
    options.reduction = WK_REDUCTION_NONE;
    options.pos_weight = x[2];
    return wk_binary_cross_entropy_with_logits(x[0], x[1], &options);
}

static double naive_with_logits(double input, double target, double pos_weight)
{
    double probability = 1 / (1 + exp(-input));
    return -pos_weight * target * log(probability) - (1 - target) * log(1 - probability);
}

static wk_tensor divergences(const wk_tensor *x)
{
    WK_OPTIONS(wk_kl_div, options);
    options.reduction = WK_DIVERGENCE_REDUCTION_NONE;
    wk_tensor first = wk_kl_div(x[0], x[1], &options);
    options.log_target = true;
    return wk_add(first, wk_kl_div(x[0], x[2], &options), NULL);
}

static double naive_divergences(double input, double target, double log_target)
{
    return target * (log(target) - input) + exp(log_target) * (log_target - input);
}

static wk_tensor poissons(const wk_tensor *x)
{
    WK_OPTIONS(wk_poisson_nll_loss, options);
    options.reduction = WK_REDUCTION_NONE;
    wk_tensor first = wk_poisson_nll_loss(x[0], x[1], &options);
    options.log_input = false;
    options.full = true;
    return wk_add(first, wk_poisson_nll_loss(x[0], wk_mul(x[2], wk_real(2)), &options), NULL);
}

static double naive_poissons(double input, double target, double half_count)
{
    double n = 2 * half_count, stirling = n > 1 ? n * log(n) - n + log(2 * acos(-1) * n) / 2 : 0;
    return exp(input) - target * input + input - n * log(input + 1e-8) + stirling;
}

static wk_tensor gaussian(const wk_tensor *x)
{
    WK_OPTIONS(wk_gaussian_nll_loss, options);
    options.reduction = WK_REDUCTION_NONE;
    options.full = true;
    return wk_gaussian_nll_loss(x[0], x[1], x[2], &options);
}

static double naive_gaussian(double mean, double target, double variance)
{
    return -log(exp(-pow(target - mean, 2) / (2 * variance)) / sqrt(2 * acos(-1) * variance));
}

static wk_tensor ranking(const wk_tensor *x)
{
    WK_OPTIONS(wk_margin_ranking_loss, options);
    options.reduction = WK_REDUCTION_NONE;
    options.margin = 0.05;
    return wk_margin_ranking_loss(x[0], x[1], x[2], &options);
}

static double naive_ranking(double first, double second, double target)
{
    return fmax(0.05 - target * (first - second), 0);
}

TEST(elementwise_losses_follow_their_formulas_and_have_gradients)
{
    static const struct {
        TensorFunction *function;
        double (*formula)(double, double, double);
    } losses[] = {{l1, naive_l1},
                  {huber, naive_huber},
                  {binary, naive_binary},
                  {with_logits, naive_with_logits},
                  {divergences, naive_divergences},
                  {poissons, naive_poissons},
                  {gaussian, naive_gaussian},
                  {ranking, naive_ranking}};
    for (int loss = 0; loss < COUNT_OF(losses); loss++) {
        wk_tensor x[] = {unit_values(3, 5), unit_values(3, 5), unit_values(3, 5)};
        Array expected = array_of(x[0]), second = array_of(x[1]), third = array_of(x[2]);
        for (int64_t i = 0; i < expected.count; i++)
            expected.at[i] = losses[loss].formula(expected.at[i], second.at[i], third.at[i]);
        assert_array(losses[loss].function(x), expected);
        assert_gradients(losses[loss].function, x[0], x[1], x[2]);
    }
}

TEST(losses_reduce_as_pytorch_does)
{
    wk_tensor input = floats(INTS(1, 2), 1.5, 4), target = floats(INTS(1, 2), 1, 1);
    WK_OPTIONS(wk_l1_loss, weighted);
    weighted.weight = floats(INTS(1, 2), 3, 1);
    assert_same(wk_l1_loss(input, target, &weighted), floats(EMPTY_INTS, 4.5 / 4));
    WK_OPTIONS(wk_smooth_l1_loss, smooth);
    smooth.beta = 2;
    assert_same(wk_smooth_l1_loss(input, target, &smooth), floats(EMPTY_INTS, (0.0625 + 2) / 2));
    smooth.beta = 0;
    smooth.reduction = WK_REDUCTION_SUM;
    assert_same(wk_smooth_l1_loss(input, target, &smooth), floats(EMPTY_INTS, 3.5));
    WK_OPTIONS(wk_kl_div, by_batch);
    by_batch.reduction = WK_DIVERGENCE_REDUCTION_BATCHMEAN;
    assert_same(wk_kl_div(floats(INTS(1, 2), -2, -INFINITY), floats(INTS(1, 2), 1, 0), &by_batch),
                floats(EMPTY_INTS, 2));
    assert_same(wk_mse_loss(values_as(WK_FLOAT16, INTS(2), 320, 0),
                            values_as(WK_FLOAT16, INTS(2), 0, 0), NULL),
                values_as(WK_FLOAT16, EMPTY_INTS, 51200));
}

TEST(binary_losses_at_certainty)
{
    wk_tensor x[] = {tracked(floats(INTS(3), 0, 1, 0)), floats(INTS(3), 0, 1, 1), WK_NONE};
    assert_same(binary(x), floats(INTS(3), 0, 0, 100));
    assert_ok(wk_backward(wk_sum(binary(x), NULL)));
    assert_close(wk_get_grad(x[0]), floats(INTS(3), 0, 0, -1e12), 1e-6);
    x[0] = floats(INTS(3), -30, 200, -200);
    assert_close(wk_mul(with_logits(x), floats(INTS(3), exp(30), 1, 1)), floats(INTS(3), 1, 0, 200),
                 1e-5);
}

TEST(losses_name_the_value_that_is_out_of_range)
{
    wk_tensor fine = floats(INTS(2), 0, 1);
    assert_failed(wk_binary_cross_entropy(floats(INTS(2), 0.5, 1.25), fine, NULL), WK_ERROR_VALUE,
                  "a probability is 1.25");
    assert_failed(wk_binary_cross_entropy(fine, doubles_of(INTS(2), -1, 1), NULL), WK_ERROR_VALUE,
                  "a probability is -1");
    assert_failed(wk_binary_cross_entropy(floats(INTS(2), 0, NAN), fine, NULL), WK_ERROR_VALUE,
                  "nan");
    assert_failed(wk_gaussian_nll_loss(fine, fine, wk_real(-0.5), NULL), WK_ERROR_VALUE,
                  "a variance is -0.5");
    assert_failed(wk_binary_cross_entropy_with_logits(wk_unsqueeze(fine, 1), fine, NULL),
                  WK_ERROR_SHAPE, "target has shape [2], but it must have shape [2, 1]");
    WK_OPTIONS(wk_huber_loss, options);
    options.delta = 0;
    assert_failed(wk_huber_loss(fine, fine, &options), WK_ERROR_VALUE, "delta is 0");
}

TEST(a_variance_that_is_not_finite_carries_into_its_own_loss)
{
    WK_OPTIONS(wk_gaussian_nll_loss, options);
    options.reduction = WK_REDUCTION_NONE;
    wk_tensor means = floats(INTS(3), 1, 2, 3), targets = floats(INTS(3), 0, 0, 0);
    assert_same(wk_gaussian_nll_loss(means, targets, floats(INTS(3), INFINITY, NAN, 1), &options),
                floats(INTS(3), INFINITY, NAN, 4.5));
    assert_failed(wk_gaussian_nll_loss(means, targets, floats(INTS(3), NAN, -2, 1), &options),
                  WK_ERROR_VALUE, "a variance is -2");
}

static wk_tensor embedding_loss(const wk_tensor *x)
{
    WK_OPTIONS(wk_cosine_embedding_loss, options);
    options.margin = 0.5;
    options.reduction = WK_REDUCTION_NONE;
    return wk_cosine_embedding_loss(x[0], x[1], x[2], &options);
}

static wk_tensor triplet_loss(const wk_tensor *x)
{
    WK_OPTIONS(wk_triplet_margin_loss, options);
    options.swap = true;
    return wk_triplet_margin_loss(x[0], x[1], x[2], &options);
}

TEST(the_cosine_of_short_vectors_is_damped_as_in_pytorch)
{
    wk_tensor short_one = floats(INTS(1, 1), 1e-6);
    assert_close(wk_cosine_embedding_loss(short_one, short_one, floats(INTS(1), 1), NULL),
                 floats(EMPTY_INTS, 0.5), 1e-6);
    short_one = doubles_of(INTS(1, 1), 1e-6);
    assert_close(wk_cosine_embedding_loss(short_one, short_one, doubles_of(INTS(1), 1), NULL),
                 doubles_of(EMPTY_INTS, 0.4999999990010493), 1e-14);
}

TEST(distances_and_their_losses)
{
    wk_tensor a = floats(INTS(3, 2), 3, 4, 6, 8, 0, 0), b = floats(INTS(1, 2), 0, 8);
    assert_close(wk_normalize(a, NULL), floats(INTS(3, 2), 0.6, 0.8, 0.6, 0.8, 0, 0), 1e-6);
    assert_close(wk_cosine_similarity(a, b, NULL), floats(INTS(3), 0.8, 0.8, 0), 1e-6);
    assert_close(wk_pairwise_distance(a, b, NULL), floats(INTS(3), 5, 6, 8), 1e-5);
    assert_close(embedding_loss((wk_tensor[]){a, b, longs(INTS(3), 1, -1, -1)}),
                 floats(INTS(3), 0.2, 0.3, 0), 1e-6);
    assert_close(triplet_loss((wk_tensor[]){b, a, floats(INTS(1, 2), 0, 0)}),
                 floats(EMPTY_INTS, (1.0 + 0 + 9) / 3), 1e-5);
    assert_failed(wk_margin_ranking_loss(a, a, floats(INTS(2), 1, 1), NULL), WK_ERROR_SHAPE,
                  "equally many dimensions");
    assert_gradients(embedding_loss, unit_values(2, 3), unit_values(2, 3), longs(INTS(2), 1, -1));
    assert_gradients(triplet_loss, unit_values(2, 3), unit_values(2, 3), unit_values(2, 3));
}
