/* Copies, and writes in place as autograd sees them. */
#include "calls.h"

TEST(copies_are_made_only_when_something_changes)
{
    wk_tensor x = counting(2, 3), swapped = wk_t(x);
    assert_true(share_memory(wk_to(x, NULL), x));
    assert_false(share_memory(wk_to(x, WITH(wk_to, .copy = true)), x));
    assert_true(share_memory(wk_contiguous(x), x));
    assert_true(info_of(wk_contiguous(swapped)).is_contiguous);
    assert_int_equal(info_of(wk_clone(swapped)).strides[0], 1);
    assert_same(wk_clone(swapped), swapped);
    assert_false(info_of(as_dtype(tracked(x), WK_INT64)).requires_grad);
}

TEST(copy_broadcasts_converts_and_allows_overlap)
{
    wk_tensor x = counting(2, 3), line = counting(5), square = counting(2, 2);
    assert_ok(wk_copy_(x, longs(INTS(2, 1), 7, 8)));
    assert_same(x, floats(INTS(2, 3), 7, 7, 7, 8, 8, 8));
    assert_ok(wk_copy_(wk_narrow(line, 0, 1, 4), wk_narrow(line, 0, 0, 4)));
    assert_same(line, floats(INTS(5), 0, 0, 1, 2, 3));
    assert_ok(wk_copy_(square, wk_t(square)));
    assert_same(square, floats(INTS(2, 2), 0, 2, 1, 3));
    assert_error(wk_copy_(x, line), WK_ERROR_SHAPE, "shape [5] cannot be written");
}

TEST(only_a_fill_can_write_to_an_expanded_tensor)
{
    wk_tensor x = counting(3), expanded = wk_expand(x, SIZES(2, 3));
    assert_error(wk_copy_(expanded, counting(2, 3)), WK_ERROR_STATE, "one place in memory");
    assert_same(x, counting(3));
    assert_ok(wk_fill_(expanded, wk_real(4)));
    assert_same(x, floats(INTS(3), 4, 4, 4));
    assert_error(wk_fill_(as_dtype(x, WK_INT8), wk_integer(300)), WK_ERROR_VALUE, "overflow");
}

TEST(writes_that_would_spoil_a_gradient_are_refused)
{
    wk_tensor leaf = tracked(counting(2, 3)), result = wk_exp(leaf);
    assert_error(wk_zero_(leaf), WK_ERROR_STATE, "a leaf that requires grad");
    assert_error(wk_zero_(wk_select(leaf, 0, 1)), WK_ERROR_STATE, "a view of a leaf");
    assert_same(leaf, counting(2, 3));
    wk_tensor view = wk_t(result);
    assert_ok(wk_detach_(view));
    assert_true(!info_of(view).requires_grad && info_of(result).requires_grad);

    assert_ok(wk_set_mode(WK_MODE_GRAD, false));
    wk_tensor unseen = wk_select(result, 0, 0);
    assert_ok(wk_set_mode(WK_MODE_GRAD, true));
    assert_error(wk_copy_(unseen, wk_select(leaf, 0, 0)), WK_ERROR_STATE, "with gradients off");

    assert_ok(wk_zero_(wk_select(wk_detach(result), 0, 0)));
    assert_error(wk_backward(wk_sum(result, NULL)), WK_ERROR_STATE, "modified by an inplace");
}

TEST(a_result_that_ends_in_a_reshape_is_no_view)
{
    assert_ok(wk_set_mode(WK_MODE_GRAD, false));
    wk_tensor results[] = {wk_repeat(counting(3), SIZES(2, 1)),
                           wk_matmul(counting(2, 3, 4), counting(4))};
    assert_ok(wk_set_mode(WK_MODE_GRAD, true));
    for (int i = 0; i < COUNT_OF(results); i++) {
        wk_tensor bias = tracked(counting(3));
        assert_ok(wk_add_(results[i], bias, NULL));
        assert_same(gradient_of(results[i], bias), floats(INTS(3), 2, 2, 2));
    }
}

TEST(a_write_through_a_view_makes_its_base_require_a_gradient)
{
    wk_tensor base = counting(2, 3), column = wk_select(base, 1, 2), row = tracked(counting(3));
    assert_ok(wk_copy_(wk_select(base, 0, 1), row));
    assert_true(info_of(base).requires_grad && !info_of(column).is_leaf);
    assert_same(gradient_of(column, row), floats(INTS(3), 0, 0, 1));
    assert_ok(wk_detach_(base));
    assert_false(info_of(base).requires_grad);
}

static wk_tensor filled_row_by_row(const wk_tensor *x)
{
    wk_tensor out = wk_zeros(SIZES(3, 2), WITH(wk_zeros, WK_FLOAT64)), state = x[0];
    for (int row = 0; row < 3; row++) {
        state = wk_tanh(wk_mul(state, x[1]));
        keep_failure(wk_copy_(wk_select(out, 0, row), state));
    }
    return out;
}

static wk_tensor overlapping_writes(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]), early = wk_diagonal(y, NULL);
    keep_failure(wk_mul_(wk_narrow(y, 1, 0, 2), wk_narrow(y, 1, 1, 2)));
    keep_failure(wk_fill_(wk_select(y, 0, 0), x[1]));
    return wk_mul(early, wk_select(y, 1, 2));
}

static wk_tensor write_to_base_then_read_view(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]), part = wk_list_at(wk_chunk(y, 2, NULL), 1);
    keep_failure(wk_mul_(y, x[1]));
    return wk_square(part);
}

TEST(gradients_through_writes_in_place)
{
    assert_gradients(filled_row_by_row, signed_values(2), signed_values(2));
    assert_gradients(overlapping_writes, signed_values(3, 4), doubles_of(EMPTY_INTS, 0.3));
    assert_gradients(write_to_base_then_read_view, signed_values(3, 2), signed_values(2));
}
