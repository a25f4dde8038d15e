/* Softmax, and the losses over classes. */
#include "arrays.h"

/* Along the middle one of three dimensions. */
static Array naive_log_softmax(wk_tensor input)
{
    Array x = array_of(input), out = x;
    for (int64_t i = 0; i < x.count; i++) {
        double total = 0;
        for (int64_t c = 0; c < x.shape.at[1]; c++)
            total += exp(AT(x, array_position(&x, i, 0), c, array_position(&x, i, 2)));
        out.at[i] -= log(total);
    }
    return out;
}

TEST(softmax_follows_its_formula)
{
    wk_tensor input = signed_values(2, 5, 3);
    Array expected = naive_log_softmax(input);
    assert_array(wk_log_softmax(input, 1, NULL), expected);
    assert_array(wk_log(wk_softmax(input, -2, NULL)), expected);
    WK_OPTIONS(wk_softmin, options);
    options.has_dim = true;
    options.dim = 1;
    assert_array(wk_log(wk_softmin(wk_neg(input), &options)), expected);
}

TEST(softmax_at_the_extremes)
{
    wk_tensor far = floats(INTS(2, 3), 1e6, 1e6, -INFINITY, -1000, -1200, -1000);
    assert_close(wk_log_softmax(far, 1, NULL),
                 floats(INTS(2, 3), -log(2), -log(2), -INFINITY, -log(2), -200 - log(2), -log(2)),
                 1e-6);
    assert_same(wk_softmax(floats(INTS(2), -INFINITY, -INFINITY), 0, NULL),
                floats(INTS(2), NAN, NAN));
    assert_same(wk_softmax(floats(EMPTY_INTS, 3), 0, NULL), floats(EMPTY_INTS, 1));
    assert_same(wk_softmax(wk_zeros(SIZES(2, 0), NULL), 1, NULL), wk_zeros(SIZES(2, 0), NULL));
    wk_tensor wide = wk_expand(values_as(WK_FLOAT16, INTS(1), 2), SIZES(1 << 17));
    assert_same(wk_amax(wk_softmax(wide, 0, NULL), NULL),
                values_as(WK_FLOAT16, EMPTY_INTS, 0x1p-17));
    assert_failed(wk_softmax(longs(INTS(1), 1), 0, NULL), WK_ERROR_TYPE, "input is int64");
    assert_failed(wk_softmax(far, 2, NULL), WK_ERROR_INDEX, "out of range");
}

TEST(cross_entropy_weighs_ignores_and_smooths)
{
    wk_tensor input = signed_values(2, 4, 3), weight = unit_values(4);
    wk_tensor target = longs(INTS(2, 3), 3, 1, 0, 2, 1, 3);
    Array logs = naive_log_softmax(input), w = array_of(weight), labels = array_of(target);
    for (int smoothed = 0; smoothed < 2; smoothed++) {
        WK_OPTIONS(wk_cross_entropy, options);
        options.weight = weight;
        options.ignore_index = 1;
        options.label_smoothing = 0.2 * smoothed;
        Array losses = array_new(INTS(2, 3));
        double total = 0, weights = 0;
        for (int64_t i = 0; i < losses.count; i++) {
            for (int64_t c = 0; c < 4 && labels.at[i] != 1; c++) {
                bool is_label = labels.at[i] == (double)c;
                double share = (1 - options.label_smoothing) * is_label + 0.05 * smoothed;
                losses.at[i] -= share * w.at[c] * AT(logs, i / 3, c, i % 3);
                weights += is_label * w.at[c];
            }
            total += losses.at[i];
        }
        assert_close(wk_cross_entropy(input, target, &options),
                     doubles_of(EMPTY_INTS, total / weights), 1e-12);
        options.reduction = WK_REDUCTION_NONE;
        assert_array(wk_cross_entropy(input, target, &options), losses);
    }
}

TEST(labels_probabilities_and_nll_loss_agree)
{
    wk_tensor input = signed_values(2, 3), labels = longs(INTS(2), 2, 0);
    wk_tensor expected = wk_cross_entropy(input, labels, NULL);
    assert_close(wk_cross_entropy(input, doubles_of(INTS(2, 3), 0, 0, 1, 1, 0, 0), NULL), expected,
                 1e-12);
    assert_close(wk_nll_loss(wk_log_softmax(input, 1, NULL), labels, NULL), expected, 1e-12);
    assert_same(wk_nll_loss(floats(INTS(3), 1, 2, 3), longs(EMPTY_INTS, 1), NULL),
                floats(EMPTY_INTS, -2));
    assert_same(wk_cross_entropy(wk_narrow(input, 0, 0, 0), wk_narrow(labels, 0, 0, 0), NULL),
                doubles_of(EMPTY_INTS, NAN));
}

TEST(cross_entropy_refuses_bad_targets)
{
    wk_tensor input = signed_values(2, 3);
    assert_failed(wk_cross_entropy(input, longs(INTS(2), 0, 3), NULL), WK_ERROR_INDEX,
                  "label 3 is out of range for 3 classes");
    assert_failed(wk_nll_loss(input, longs(INTS(2), -1, 0), NULL), WK_ERROR_INDEX, "label -1");
    assert_failed(wk_cross_entropy(input, longs(INTS(2, 1), 0, 1), NULL), WK_ERROR_SHAPE,
                  "target has shape [2, 1], but it must have shape [2]");
    assert_failed(wk_cross_entropy(input, floats(INTS(2), 0, 1), NULL), WK_ERROR_SHAPE,
                  "convert class labels to int64");
    assert_failed(wk_nll_loss(input, floats(INTS(2), 0, 1), NULL), WK_ERROR_TYPE, "integers");
    WK_OPTIONS(wk_nll_loss, options);
    options.weight = floats(INTS(3), 1, 2, 3);
    assert_failed(wk_nll_loss(input, longs(INTS(2), 0, 1), &options), WK_ERROR_TYPE, "weight");
}

static wk_tensor both_softmaxes(const wk_tensor *x)
{
    return wk_add(wk_softmax(x[0], 0, NULL), wk_log_softmax(x[0], 1, NULL), NULL);
}

static double smoothing;

static wk_tensor cross_entropy(const wk_tensor *x)
{
    WK_OPTIONS(wk_cross_entropy, options);
    options.weight = x[2];
    options.label_smoothing = smoothing;
    return wk_cross_entropy(x[0], x[1], &options);
}

static wk_tensor nll_loss(const wk_tensor *x)
{
    return wk_square(wk_nll_loss(x[0], x[1], NULL));
}

TEST(softmax_and_cross_entropy_gradients)
{
    wk_tensor labels = longs(INTS(2, 3), 3, -100, 0, 2, 1, 3);
    assert_gradients(both_softmaxes, signed_values(2, 4, 3));
    assert_gradients(nll_loss, signed_values(2, 4, 3), labels);
    for (int smoothed = 0; smoothed < 2; smoothed++) {
        smoothing = 0.3 * smoothed;
        assert_gradients(cross_entropy, signed_values(2, 4, 3), labels, unit_values(4));
        assert_gradients(cross_entropy, signed_values(4), longs(EMPTY_INTS, 2), WK_NONE);
        assert_gradients(cross_entropy, signed_values(2, 4), unit_values(2, 4), unit_values(4));
    }
}
