/* Views, and the operations that merge, move and add dimensions. */
#include "calls.h"

TEST(view_needs_no_copy_and_reshape_makes_one_if_it_must)
{
    wk_tensor x = counting(2, 3, 4), swapped = wk_transpose(x, 0, 1);
    assert_true(share_memory(wk_view(x, SIZES(-1, 4)), x));
    assert_true(share_memory(wk_reshape(swapped, SIZES(3, 2, 2, 2)), x));
    assert_false(share_memory(wk_reshape(swapped, SIZES(6, 4)), x));
    assert_same(wk_reshape(wk_t(counting(2, 3)), SIZES(-1)), floats(INTS(6), 0, 3, 1, 4, 2, 5));
    assert_shape(wk_view_as(x, counting(6, 4)), 6, 4);
    assert_shape(wk_reshape_as(swapped, counting(6, 4)), 6, 4);
    assert_failed(wk_view(swapped, SIZES(6, 4)), WK_ERROR_SHAPE, "use reshape");
    assert_failed(wk_view(x, SIZES(5, -1)), WK_ERROR_SHAPE, "exactly its 24 elements");
    assert_failed(wk_view(x, SIZES(-1, -1)), WK_ERROR_SHAPE, "negative size");
    assert_failed(wk_view(counting(0, 2), SIZES(0, -1)), WK_ERROR_SHAPE, "one possible value");
    assert_failed(wk_view(x, SIZES(INT64_MAX, 3, -1)), WK_ERROR_SHAPE, "overflows");
}

TEST(the_same_bytes_can_be_viewed_as_another_dtype)
{
    wk_tensor x = floats(INTS(2, 2), 1, -2, 0, 0), bits = wk_view_dtype(x, WK_INT32);
    assert_same(bits, values_as(WK_INT32, INTS(2, 2), 0x3F800000, -0x40000000, 0, 0));
    wk_tensor bytes = wk_view_dtype(wk_select(x, 0, 1), WK_UINT8);
    assert_ok(wk_fill_(wk_select(bytes, 0, 7), wk_integer(0x40)));
    assert_same(x, floats(INTS(2, 2), 1, -2, 0, 2));
    assert_shape(wk_view_dtype(x, WK_FLOAT64), 2, 1);
    assert_failed(wk_view_dtype(wk_t(x), WK_UINT8), WK_ERROR_SHAPE, "no gaps");
    assert_failed(wk_view_dtype(wk_narrow(bytes, 0, 1, 4), WK_INT32), WK_ERROR_SHAPE, "aligned");
}

TEST(a_tensor_that_needs_no_broadcasting_stays_itself)
{
    wk_tensor x = counting(2, 3);
    assert_true(wk_list_at(wk_broadcast_tensors(HANDLES(x, counting(3))), 0).bits == x.bits);
}

TEST(dimensions_merge_and_divide)
{
    wk_tensor x = counting(2, 3, 4);
    assert_shape(wk_flatten(x, NULL), 24);
    assert_shape(wk_flatten(x, WITH(wk_flatten, 1, 2)), 2, 12);
    assert_shape(wk_flatten(floats(EMPTY_INTS, 1), NULL), 1);
    assert_shape(wk_flatten(counting(2, 0, 3), WITH(wk_flatten, 0, 1)), 0, 3);
    assert_shape(wk_unflatten(x, -1, SIZES(-1, 2)), 2, 3, 2, 2);
    assert_shape(wk_unflatten(counting(4, 0), 0, SIZES(-1, 2)), 2, 2, 0);
    assert_true(info_of(wk_ravel(wk_select(x, 2, 0))).is_contiguous);
    assert_shape(wk_atleast_1d(floats(EMPTY_INTS, 1)), 1);
    assert_shape(wk_atleast_2d(counting(3)), 1, 3);
    assert_shape(wk_squeeze(counting(1, 3, 1), NULL), 3);
    assert_shape(wk_squeeze(counting(1, 3, 1), WITH(wk_squeeze, SIZES(1, -1))), 1, 3);
    assert_failed(wk_flatten(x, WITH(wk_flatten, 2, 1)), WK_ERROR_VALUE, "comes after end_dim");
    assert_failed(wk_unflatten(x, 1, SIZES(2, 2)), WK_ERROR_SHAPE, "its 3 elements");
    assert_failed(wk_unsqueeze(x, 4), WK_ERROR_INDEX, "from -4 to 3");
}

TEST(dimensions_move)
{
    wk_tensor x = counting(2, 3, 4, 5);
    assert_same(wk_movedim(x, SIZES(0, -1), SIZES(2, 0)), wk_permute(x, SIZES(3, 1, 0, 2)));
    assert_same(wk_reverse_dims(x), wk_permute(x, SIZES(3, 2, 1, 0)));
    assert_same(wk_matrix_transpose(x), wk_permute(x, SIZES(0, 1, 3, 2)));
    assert_same(wk_t(counting(3)), counting(3));
    assert_failed(wk_t(x), WK_ERROR_SHAPE, "at most 2 dimensions");
    assert_failed(wk_matrix_transpose(counting(3)), WK_ERROR_SHAPE, "no matrix");
    assert_failed(wk_movedim(x, SIZES(0, 1), SIZES(2, -2)), WK_ERROR_VALUE, "appears twice");
    assert_failed(wk_movedim(x, SIZES(0, 1), SIZES(2)), WK_ERROR_VALUE, "equally long");
    assert_failed(wk_permute(x, SIZES(0, 1)), WK_ERROR_SHAPE, "each dimension");
}

TEST(broadcasting_makes_views)
{
    wk_tensor column = counting(2, 1), row = counting(3);
    wk_tensor down = floats(INTS(2, 3), 0, 0, 0, 1, 1, 1);
    wk_tensor across = floats(INTS(2, 3), 0, 1, 2, 0, 1, 2);
    assert_same(wk_broadcast_to(column, SIZES(-1, 3)), down);
    assert_same(wk_expand_as(row, down), across);
    assert_same(wk_list_at(wk_broadcast_tensors(HANDLES(column, row)), 1), across);
    assert_same(wk_list_at(wk_meshgrid(HANDLES(counting(2), row), NULL), 0), down);
    assert_same(
        wk_list_at(wk_meshgrid(HANDLES(row, counting(2)), WITH(wk_meshgrid, WK_GRID_INDEXING_XY)),
                   0),
        across);
    assert_failed(wk_expand(row, SIZES(2, 4)), WK_ERROR_SHAPE, "only sizes of 1 can change");
    assert_failed(wk_broadcast_tensors(HANDLES(row, counting(2))), WK_ERROR_SHAPE, "[3] and [2]");
    assert_failed(wk_meshgrid(HANDLES(row, column), NULL), WK_ERROR_SHAPE, "[2, 1]");
}

TEST(views_stay_inside_their_tensor)
{
    wk_tensor x = counting(2, 3), scalar = floats(EMPTY_INTS, 1);
    assert_failed(wk_select(x, 1, 3), WK_ERROR_INDEX, "index 3 is out of bounds for dimension 1");
    assert_failed(wk_select(scalar, 0, 0), WK_ERROR_INDEX, "the tensor has none");
    assert_failed(wk_narrow(x, 1, 2, INT64_MAX), WK_ERROR_INDEX, "do not lie within");
    assert_failed(wk_slice(x, 0, WITH(wk_slice, .step = -1)), WK_ERROR_VALUE, "use flip");
    assert_failed(wk_unfold(x, 1, 4, 1), WK_ERROR_VALUE, "size is 4");
    assert_failed(wk_diagonal(x, WITH(wk_diagonal, 0, 1, -1)), WK_ERROR_VALUE, "appears twice");
    assert_failed(wk_as_strided(x, SIZES(2, 3), SIZES(4, 1), NULL), WK_ERROR_SHAPE, "does not fit");
    assert_shape(wk_diagonal(x, WITH(wk_diagonal, INT64_MIN, 0, 1)), 0);
    assert_shape(wk_diagonal(x, WITH(wk_diagonal, INT64_MAX, 0, 1)), 0);
    assert_same(wk_unfold(x, 1, 2, INT64_MAX), floats(INTS(2, 1, 2), 0, 1, 3, 4));
    assert_same(wk_slice(x, 1, WITH(wk_slice, true, INT64_MIN, true, INT64_MAX, INT64_MAX)),
                floats(INTS(2, 1), 0, 3));
}

TEST(a_tensor_can_become_its_own_view)
{
    wk_tensor x = counting(2, 3), row = wk_select(x, 0, 1);
    assert_ok(wk_t_(x));
    assert_ok(wk_unsqueeze_(x, 0));
    assert_ok(wk_transpose_(x, 0, 2));
    assert_same(x, floats(INTS(2, 3, 1), 0, 1, 2, 3, 4, 5));
    assert_ok(wk_squeeze_(x, NULL));
    assert_ok(wk_zero_(row));
    assert_same(x, floats(INTS(2, 3), 0, 1, 2, 0, 0, 0));

    wk_tensor leaf = tracked(counting(2, 3)), result = wk_clone(leaf);
    assert_error(wk_t_(leaf), WK_ERROR_STATE, "a leaf that requires grad");
    assert_ok(wk_set_mode(WK_MODE_GRAD, false));
    wk_status of_result = wk_t_(result), of_leaf = wk_unsqueeze_(leaf, 0);
    assert_ok(wk_set_mode(WK_MODE_GRAD, true));
    assert_int_equal(of_result, WK_ERROR_STATE);
    assert_ok(of_leaf);
    assert_same(gradient_of(wk_square(leaf), leaf), floats(INTS(1, 2, 3), 0, 2, 4, 6, 8, 10));
}

TEST(resizing_keeps_what_the_memory_held)
{
    wk_tensor x = counting(2, 3), before = wk_detach(x);
    assert_ok(wk_resize_(x, SIZES(2, 2)));
    assert_same(x, counting(2, 2));
    assert_true(share_memory(x, before));
    assert_ok(wk_resize_as_(x, counting(4, 3)));
    assert_same(wk_narrow(x, 0, 0, 2), counting(2, 3));
    assert_error(wk_resize_(x, SIZES(-1)), WK_ERROR_SHAPE, "negative size");
    assert_error(wk_resize_(x, SIZES(INT64_C(1) << 50)), WK_ERROR_MEMORY, "");
    assert_error(wk_resize_(tracked(x), SIZES(3)), WK_ERROR_STATE, "from [4, 3] to [3]");
    assert_shape(x, 4, 3);
}

FUNCTION(copying_reshape, wk_reshape(wk_permute(x[0], SIZES(2, 0, 1)), SIZES(-1, 3)))
FUNCTION(ranges, wk_select(wk_slice(x[0], 2, WITH(wk_slice, true, 1, .step = 2)), 0, -1))
FUNCTION(diagonal, wk_diagonal(x[0], WITH(wk_diagonal, -1, 2, 1)))
FUNCTION(windows_of_expanded, wk_unfold(wk_expand(x[0], SIZES(2, 2, 3, 4)), 3, 2, 1))
FUNCTION(overlapping, wk_as_strided(wk_contiguous(wk_clone(x[0])), SIZES(3, 4), SIZES(2, 1), NULL))

FUNCTION(grid, wk_list_at(wk_meshgrid(x, 2, WITH(wk_meshgrid, WK_GRID_INDEXING_XY)), 0))

static wk_tensor transposed_in_place(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]), part = wk_select(y, 0, 1);
    keep_failure(wk_transpose_(y, 0, 2));
    keep_failure(wk_square_(part));
    return y;
}

TEST(view_gradients)
{
    assert_gradients(copying_reshape, signed_values(2, 3, 4));
    assert_gradients(ranges, signed_values(2, 3, 4));
    assert_gradients(diagonal, signed_values(2, 3, 4));
    assert_gradients(windows_of_expanded, signed_values(2, 3, 4));
    assert_gradients(grid, signed_values(2), signed_values(3));
    assert_gradients(overlapping, signed_values(12));
    assert_gradients(transposed_in_place, signed_values(2, 3, 4));
}
