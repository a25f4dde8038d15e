/* The normalization layers. */
#include "arrays.h"

/* The inputs are [2, 6, 5]. A Grouping numbers the set of statistics that an element belongs to. */
typedef int64_t Grouping(int64_t offset);

static int64_t by_channel(int64_t offset)
{
    return offset / 5 % 6;
}

static int64_t by_row(int64_t offset)
{
    return offset / 5;
}

static int64_t by_three_channels(int64_t offset)
{
    return offset / 15;
}

static int64_t by_column(int64_t offset)
{
    return offset % 5;
}

typedef struct Statistics {
    double mean, variance;
} Statistics;

static Statistics statistics_of(const Array *x, Grouping *grouping, int64_t set)
{
    double count = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i < x->count; i++) {
        double is_member = grouping(i) == set;
        count += is_member;
        sum += is_member * x->at[i];
        squares += is_member * x->at[i] * x->at[i];
    }
    return (Statistics){sum / count, squares / count - sum * sum / (count * count)};
}

/* `x` is the input, the weight and the bias. */
static Array naive_norm(const wk_tensor *x, Grouping *statistics, Grouping *parameters)
{
    Array input = array_of(x[0]), weight = array_of(x[1]), bias = array_of(x[2]), out = input;
    for (int64_t i = 0; i < out.count; i++) {
        Statistics own = statistics_of(&input, statistics, statistics(i));
        double standard = (input.at[i] - own.mean) / sqrt(own.variance + 1e-5);
        out.at[i] = standard * weight.at[parameters(i)] + bias.at[parameters(i)];
    }
    return out;
}

static wk_tensor batch_norm_with(const wk_tensor *x, wk_tensor mean, wk_tensor variance,
                                 bool training)
{
    WK_OPTIONS(wk_batch_norm, options);
    options.weight = x[1];
    options.bias = x[2];
    options.training = training;
    return wk_batch_norm(x[0], mean, variance, &options);
}

static wk_tensor batch_norm(const wk_tensor *x)
{
    return batch_norm_with(x, WK_NONE, WK_NONE, true);
}

static wk_tensor instance_norm(const wk_tensor *x)
{
    WK_OPTIONS(wk_instance_norm, options);
    options.weight = x[1];
    options.bias = x[2];
    return wk_instance_norm(x[0], &options);
}

static wk_tensor group_norm(const wk_tensor *x)
{
    WK_OPTIONS(wk_group_norm, options);
    options.weight = x[1];
    options.bias = x[2];
    return wk_group_norm(x[0], 2, &options);
}

static wk_tensor layer_norm(const wk_tensor *x)
{
    WK_OPTIONS(wk_layer_norm, options);
    options.weight = x[1];
    options.bias = x[2];
    return wk_layer_norm(x[0], SIZES(5), &options);
}

static wk_tensor rms_norm(const wk_tensor *x)
{
    WK_OPTIONS(wk_rms_norm, options);
    options.weight = x[1];
    return wk_rms_norm(x[0], SIZES(2), &options);
}

TEST(norms_follow_their_formulas_and_have_gradients)
{
    static const struct {
        TensorFunction *function;
        Grouping *statistics, *parameters;
    } norms[] = {{batch_norm, by_channel, by_channel},
                 {instance_norm, by_row, by_channel},
                 {group_norm, by_three_channels, by_channel},
                 {layer_norm, by_row, by_column}};
    for (int i = 0; i < COUNT_OF(norms); i++) {
        int64_t count = norms[i].parameters == by_channel ? 6 : 5;
        wk_tensor x[] = {signed_values(2, 6, 5), signed_values(count), signed_values(count)};
        Array expected = naive_norm(x, norms[i].statistics, norms[i].parameters);
        assert_array(norms[i].function(x), expected);
        assert_gradients(norms[i].function, x[0], x[1], x[2]);
    }
    assert_close(rms_norm((wk_tensor[]){floats(INTS(2, 2), 1, 7, 0, 0), floats(INTS(2), 10, 1)}),
                 floats(INTS(2, 2), 2, 1.4, 0, 0), 1e-6);
    assert_gradients(rms_norm, unit_values(3, 2), signed_values(2));
}

TEST(running_statistics_move_towards_the_unbiased_ones)
{
    wk_tensor x[] = {tracked(signed_values(2, 6, 5)), WK_NONE, WK_NONE};
    wk_tensor mean = signed_values(6), variance = unit_values(6);
    Array input = array_of(x[0]), means = array_of(mean), variances = array_of(variance);
    batch_norm_with(x, mean, variance, true);
    WK_OPTIONS(wk_instance_norm, options);
    options.running_mean = mean;
    options.running_var = variance;
    options.momentum = 0.5;
    wk_instance_norm(x[0], &options);
    for (int c = 0; c < 6; c++) {
        Statistics batch = statistics_of(&input, by_channel, c);
        double rows = statistics_of(&input, by_row, c).variance +
                      statistics_of(&input, by_row, 6 + c).variance;
        means.at[c] = (0.9 * means.at[c] + 0.1 * batch.mean + batch.mean) / 2;
        variances.at[c] = (0.9 * variances.at[c] + batch.variance / 9 + rows / 2 * 5 / 4) / 2;
    }
    assert_array(mean, means);
    assert_array(variance, variances);
    assert_false(info_of(mean).requires_grad);

    for (int64_t i = 0; i < input.count; i++)
        input.at[i] =
            (input.at[i] - means.at[by_channel(i)]) / sqrt(variances.at[by_channel(i)] + 1e-5);
    assert_array(batch_norm_with(x, mean, variance, false), input);
}

TEST(an_empty_or_refused_batch_leaves_the_running_statistics_alone)
{
    wk_tensor mean = floats(INTS(2), 1, 2), variance = floats(INTS(2), 3, 4);
    wk_tensor x[] = {wk_zeros(SIZES(0, 2, 3), NULL), tracked(floats(INTS(2), 5, 6)), WK_NONE};
    assert_ok(wk_backward(wk_sum(batch_norm_with(x, mean, variance, true), NULL)));
    assert_same(wk_get_grad(x[1]), floats(INTS(2), 0, 0));
    x[0] = wk_zeros(SIZES(1, 2), NULL);
    assert_failed(batch_norm_with(x, mean, variance, true), WK_ERROR_VALUE,
                  "more than 1 value per channel");
    x[0] = wk_zeros(SIZES(3, 2), NULL);
    assert_failed(batch_norm_with(x, mean, wk_expand(floats(INTS(1), 1), SIZES(2)), true),
                  WK_ERROR_STATE, "expanded");
    assert_failed(batch_norm_with(x, mean, wk_ones(SIZES(3), NULL), true), WK_ERROR_SHAPE,
                  "running_var has shape [3]");
    assert_failed(batch_norm_with(x, WK_NONE, WK_NONE, false), WK_ERROR_VALUE, "both be given");
    assert_same(mean, floats(INTS(2), 1, 2));
    assert_same(variance, floats(INTS(2), 3, 4));
}

TEST(norms_keep_their_precision)
{
    wk_tensor x[] = {values_as(WK_FLOAT16, INTS(2, 1), 30000, -30000), floats(INTS(1), 2), WK_NONE};
    assert_same(batch_norm(x), values_as(WK_FLOAT16, INTS(2, 1), 2, -2));
    assert_close(wk_layer_norm(floats(INTS(2), 1e6 + 4, 1e6 - 4), SIZES(2), NULL),
                 floats(INTS(2), 1, -1), 1e-6);
}

TEST(norms_name_the_shapes_that_disagree)
{
    wk_tensor input = signed_values(2, 6, 5);
    assert_failed(wk_layer_norm(input, SIZES(6), NULL), WK_ERROR_SHAPE, "normalized_shape is [6]");
    assert_failed(wk_rms_norm(input, SIZES(1, 2, 6, 5), NULL), WK_ERROR_SHAPE, "input [2, 6, 5]");
    assert_failed(wk_group_norm(input, 4, NULL), WK_ERROR_VALUE, "divide the 6 channels");
    assert_failed(wk_instance_norm(signed_values(2, 6, 1), NULL), WK_ERROR_VALUE, "spatial");
    assert_failed(wk_layer_norm(longs(INTS(1), 1), SIZES(1), NULL), WK_ERROR_TYPE, "int64");
}
