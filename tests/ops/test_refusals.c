/* A call that is refused has written nothing, and has drawn no random numbers. */
#include "calls.h"

static int64_t random_position(void)
{
    int64_t seed = 0, position = 0;
    assert_ok(wk_generator_get_state(wk_default_generator(), &seed, &position));
    return position;
}

static wk_tensor expanded_ones(const int64_t *shape, int64_t ndim)
{
    return wk_expand(wk_ones(SIZES(1), NULL), shape, ndim);
}

TEST(a_refused_write_draws_no_random_numbers)
{
    wk_tensor expanded = expanded_ones(SIZES(2, 3)), leaf = tracked(counting(2, 3));
    int64_t before = random_position();
    assert_error(wk_dropout_(expanded, NULL), WK_ERROR_STATE, "one place in memory");
    assert_error(wk_init_orthogonal_(expanded, NULL), WK_ERROR_STATE, "one place in memory");
    assert_error(wk_init_trunc_normal_(expanded, NULL), WK_ERROR_STATE, "one place in memory");
    assert_error(wk_exponential_(leaf, NULL), WK_ERROR_STATE, "leaf");
    WK_OPTIONS(wk_bernoulli_, options);
    options.p = wk_ones(SIZES(4, 2, 3), NULL);
    assert_error(wk_bernoulli_(counting(2, 3), &options), WK_ERROR_SHAPE, "[4, 2, 3]");
    assert_int_equal(random_position(), before);
}

TEST(a_write_that_backward_could_not_follow_is_not_made)
{
    wk_tensor memory = counting(3), base = wk_detach(wk_expand(memory, SIZES(2, 3)));
    assert_error(wk_add_(wk_select(base, 0, 0), tracked(counting(3)), NULL), WK_ERROR_UNSUPPORTED,
                 "overlap");
    assert_same(memory, counting(3));
}

TEST(a_layer_is_reset_whole_or_not_at_all)
{
    wk_tensor weight = counting(2, 3), expanded = expanded_ones(SIZES(2));
    assert_error(wk_reset_linear(weight, expanded), WK_ERROR_STATE, "one place in memory");
    assert_error(wk_reset_recurrent(HANDLES(weight, expanded), 2), WK_ERROR_STATE, "one place");
    assert_error(wk_reset_attention(&weight, 1, NULL, 0, HANDLES(longs(INTS(1, 2), 1, 2))),
                 WK_ERROR_TYPE, "int64");
    WK_OPTIONS(wk_reset_norm, options);
    options.weight = weight;
    options.running_var = expanded;
    assert_error(wk_reset_norm(&options), WK_ERROR_STATE, "one place in memory");
    assert_same(weight, counting(2, 3));
}
