/* Dropout. */
#include "arrays.h"

TEST(dropout_zeroes_its_share_and_scales_the_rest)
{
    WK_OPTIONS(wk_dropout, options);
    options.p = 0.2;
    wk_tensor input = unit_values(1000);
    Array x = array_of(input), out = array_of(wk_dropout(input, &options));
    int dropped = 0;
    for (int64_t i = 0; i < out.count; i++) {
        dropped += out.at[i] == 0;
        assert_true(out.at[i] == 0 || fabs(out.at[i] - x.at[i] / 0.8) < 1e-12);
    }
    assert_between(dropped, 130, 270);
    options.p = 1;
    assert_same(wk_dropout(input, &options), wk_mul(input, wk_real(0)));
    options.p = 1.5;
    assert_failed(wk_dropout(input, &options), WK_ERROR_VALUE, "p is 1.5");
}

TEST(dropout_outside_training_writes_nothing)
{
    WK_OPTIONS(wk_dropout, options);
    options.training = false;
    wk_tensor leaf = tracked(floats(INTS(2), 1, 2));
    assert_ok(wk_dropout_(leaf, &options));
    assert_same(wk_dropout(leaf, &options), floats(INTS(2), 1, 2));
    assert_error(wk_dropout_(leaf, NULL), WK_ERROR_STATE, "leaf");
}

TEST(channel_dropout_keeps_channels_whole)
{
    wk_tensor ones = wk_ones(SIZES(4, 25, 3), NULL);
    wk_tensor results[] = {wk_dropout1d(ones, NULL), wk_dropout2d(wk_unsqueeze(ones, 2), NULL),
                           wk_dropout1d(wk_view(ones, SIZES(100, 3)), NULL),
                           wk_dropout3d(wk_view(ones, SIZES(100, 3, 1, 1)), NULL),
                           wk_dropout3d(wk_view(ones, SIZES(2, 50, 1, 3, 1)), NULL)};
    for (int r = 0; r < COUNT_OF(results); r++) {
        Array out = array_of(results[r]);
        int changes = 0;
        for (int64_t i = 1; i < out.count; i++) {
            changes += out.at[i] != out.at[i - 1];
            assert_true(out.at[i] == out.at[i - i % 3]);
        }
        assert_between(changes, 20, 80);
    }
}

static wk_tensor seeded_dropout(const wk_tensor *x)
{
    keep_failure(wk_manual_seed(7));
    wk_tensor out = wk_mul(x[0], x[0]);
    keep_failure(wk_dropout_(out, NULL));
    return wk_dropout1d(out, NULL);
}

TEST(dropout_gradients)
{
    assert_gradients(seeded_dropout, signed_values(3, 4, 2));
}
