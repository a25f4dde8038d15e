/* Gradient clipping. */
#include "support/tensors.h"

static wk_tensor with_grad(wk_tensor grad)
{
    wk_tensor parameter = tracked(wk_clone(grad));
    assert_ok(wk_set_grad(parameter, grad));
    return parameter;
}

TEST(gradients_are_scaled_as_one_vector)
{
    wk_tensor a = with_grad(floats(INTS(2), 3, -4)), b = with_grad(floats(INTS(1, 1), 12));
    wk_tensor unused = tracked(floats(INTS(1), 1));
    assert_close(wk_clip_grad_norm_(HANDLES(a, unused, b), 20, NULL), floats(EMPTY_INTS, 13), 1e-6);
    assert_same(wk_get_grad(a), floats(INTS(2), 3, -4));
    assert_close(wk_clip_grad_norm_(HANDLES(a, b), 6.5, NULL), floats(EMPTY_INTS, 13), 1e-6);
    assert_close(wk_get_grad(a), floats(INTS(2), 1.5, -2), 1e-6);
    assert_close(wk_get_grad(b), floats(INTS(1, 1), 6), 1e-6);
    assert_same(wk_clip_grad_norm_(HANDLES(unused), 1, NULL), floats(EMPTY_INTS, 0));
}

TEST(norms_of_other_orders)
{
    wk_tensor a = with_grad(floats(INTS(2), 3, -5)), b = with_grad(floats(EMPTY_INTS, 4));
    const double orders[] = {1, 3, INFINITY}, norms[] = {12, 6, 5};
    for (int i = 0; i < COUNT_OF(orders); i++) {
        WK_OPTIONS(wk_clip_grad_norm_, options);
        options.norm_type = orders[i];
        assert_close(wk_clip_grad_norm_(HANDLES(a, b), 99, &options), floats(EMPTY_INTS, norms[i]),
                     1e-6);
    }
}

TEST(a_norm_that_is_not_finite_can_be_refused)
{
    wk_tensor a = with_grad(floats(INTS(2), 3, INFINITY));
    WK_OPTIONS(wk_clip_grad_norm_, options);
    options.error_if_nonfinite = 1;
    assert_failed(wk_clip_grad_norm_(HANDLES(a), 1, &options), WK_ERROR_STATE, "non-finite");
    assert_same(wk_get_grad(a), floats(INTS(2), 3, INFINITY));
}

TEST(values_are_clamped)
{
    wk_tensor a = with_grad(floats(INTS(3), 3, -4, 0.5));
    assert_error(wk_clip_grad_value_(HANDLES(a), -1), WK_ERROR_VALUE, "clip_value is -1");
    assert_ok(wk_clip_grad_value_(HANDLES(a), 2));
    assert_same(wk_get_grad(a), floats(INTS(3), 2, -2, 0.5));
}

TEST(a_gradient_that_cannot_be_written_leaves_the_others_alone)
{
    wk_tensor a = with_grad(floats(INTS(2), 3, -4));
    wk_tensor b = with_grad(wk_expand(floats(INTS(1), 5), SIZES(3)));
    assert_failed(wk_clip_grad_norm_(HANDLES(a, b), 1, NULL), WK_ERROR_STATE, "one place");
    assert_error(wk_clip_grad_value_(HANDLES(a, b), 1), WK_ERROR_STATE, "one place");
    assert_same(wk_get_grad(a), floats(INTS(2), 3, -4));
}
