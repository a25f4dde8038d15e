/* Gathering and scattering along a dimension, masks, and embeddings. */
#include "calls.h"

TEST(gather_reads_where_the_index_says)
{
    wk_tensor x = counting(2, 3), index = longs(INTS(2, 2), 2, 0, 1, 1);
    assert_same(wk_gather(x, 1, index), floats(INTS(2, 2), 2, 0, 4, 4));
    assert_same(wk_gather(x, 0, values_as(WK_INT32, INTS(1, 2), 1, 0)), floats(INTS(1, 2), 3, 1));
    assert_same(wk_gather(floats(EMPTY_INTS, 7), 0, longs(INTS(2), 0, 0)), floats(INTS(2), 7, 7));
    assert_same(wk_take(wk_t(x), longs(INTS(2, 1), 1, -1)), floats(INTS(2, 1), 3, 5));
    assert_same(wk_take_along_dim(x, longs(INTS(1, 1), -1), WITH(wk_take_along_dim, true, 1)),
                floats(INTS(2, 1), 2, 5));
    assert_same(wk_take_along_dim(x, index, NULL), floats(INTS(4), 2, 0, 1, 1));
    assert_same(wk_index_select(x, 1, longs(INTS(2), 2, 0)), floats(INTS(2, 2), 2, 0, 5, 3));
    assert_failed(wk_gather(x, 0, index), WK_ERROR_INDEX, "index 2");
    assert_failed(wk_gather(x, 1, longs(INTS(1, 1), -1)), WK_ERROR_INDEX, "index -1");
    assert_failed(wk_gather(x, 1, longs(INTS(3, 1), 0, 0, 0)), WK_ERROR_SHAPE, "no larger");
    assert_failed(wk_gather(x, 1, longs(INTS(1), 0)), WK_ERROR_SHAPE, "as many dimensions");
    assert_failed(wk_gather(x, 1, x), WK_ERROR_TYPE, "index is float32");
    assert_failed(wk_index_select(x, 1, index), WK_ERROR_INDEX, "must be a vector");
    assert_failed(wk_index_select(counting(0, 2), 0, longs(INTS(1), 0)), WK_ERROR_INDEX, "index 0");
}

TEST(scatter_writes_in_order)
{
    wk_tensor x = counting(2, 3), index = longs(INTS(2, 2), 2, 0, 1, 1);
    wk_tensor src = floats(INTS(2, 3), 10, 20, -1, 30, 40, -1);
    assert_same(wk_scatter(x, 1, index, src, NULL), floats(INTS(2, 3), 20, 1, 10, 3, 40, 5));
    assert_same(wk_scatter_add(x, 1, index, src), floats(INTS(2, 3), 20, 1, 12, 3, 74, 5));
    assert_same(wk_scatter_value(x, 1, index, wk_integer(3),
                                 WITH(wk_scatter_value, WK_SCATTER_MODE_MULTIPLY)),
                floats(INTS(2, 3), 0, 1, 6, 3, 36, 5));
    assert_same(wk_scatter(x, 1, counting(0), src, NULL), counting(2, 3));
    assert_failed(wk_scatter(x, 1, index, index, NULL), WK_ERROR_TYPE, "src is int64");
    assert_failed(wk_scatter(x, 1, index, counting(2, 1), NULL), WK_ERROR_SHAPE, "src has shape");
}

static wk_tensor combined(wk_tensor input, wk_tensor src, wk_combination how, bool include_self)
{
    return wk_scatter_reduce(input, 0, longs(INTS(3), 0, 2, 0), src, how,
                             WITH(wk_scatter_reduce, include_self));
}

TEST(scatter_reduce_leaves_places_that_get_nothing)
{
    wk_tensor x = floats(INTS(3), 9, 5, 1), src = floats(INTS(3), 2, -3, 4);
    assert_same(combined(x, src, WK_COMBINATION_SUM, false), floats(INTS(3), 6, 5, -3));
    assert_same(combined(x, src, WK_COMBINATION_PROD, false), floats(INTS(3), 8, 5, -3));
    assert_same(combined(x, src, WK_COMBINATION_MEAN, true), floats(INTS(3), 5, 5, -1));
    assert_same(combined(x, src, WK_COMBINATION_MEAN, false), floats(INTS(3), 3, 5, -3));
    assert_same(combined(x, src, WK_COMBINATION_AMAX, true), floats(INTS(3), 9, 5, 1));
    assert_same(combined(x, src, WK_COMBINATION_AMAX, false), floats(INTS(3), 4, 5, -3));
    wk_tensor whole = longs(INTS(3), 0, 5, 0), parts = longs(INTS(3), 2, -3, 5);
    assert_same(combined(whole, parts, WK_COMBINATION_MEAN, true), longs(INTS(3), 2, 5, -2));
    assert_same(combined(whole, parts, WK_COMBINATION_AMIN, false), longs(INTS(3), 2, 5, -3));

    assert_ok(wk_scatter_reduce_(src, 0, longs(INTS(3), 0, 2, 0), src, WK_COMBINATION_SUM,
                                 WITH(wk_scatter_reduce, false)));
    assert_same(src, floats(INTS(3), 6, -3, -3));
}

TEST(equal_extremes_of_a_scatter_share_the_gradient)
{
    wk_tensor x = tracked(floats(INTS(3), 4, 5, 1)), src = tracked(floats(INTS(3), 4, 2, 3));
    wk_tensor out = combined(x, src, WK_COMBINATION_AMAX, true);
    assert_same(gradient_of(out, x), floats(INTS(3), 0.5, 1, 0));
    assert_same(gradient_of(out, src), floats(INTS(3), 0.5, 1, 0));
    assert_same(gradient_of(combined(x, src, WK_COMBINATION_AMAX, false), src),
                floats(INTS(3), 1, 1, 0));
}

TEST(slices_are_added_copied_and_filled_in_place)
{
    wk_tensor x = counting(2, 3), view = wk_t(x), index = longs(INTS(2), 2, 2);
    assert_ok(wk_index_add_(x, 1, index, counting(2, 2), WITH(wk_index_add, wk_integer(10))));
    assert_same(x, floats(INTS(2, 3), 0, 1, 12, 3, 4, 55));
    assert_ok(wk_index_copy_(view, 0, longs(INTS(1), 0), floats(INTS(1, 2), 7, 8)));
    assert_ok(wk_index_fill_(x, 1, longs(INTS(1), -2), wk_real(-1)));
    assert_same(x, floats(INTS(2, 3), 7, -1, 12, 8, -1, 55));
    assert_error(wk_index_add_(x, 1, index, counting(2), NULL), WK_ERROR_SHAPE,
                 "source has shape [2], but it must have shape [2, 2]");
    assert_failed(
        wk_index_add(index, 0, longs(INTS(2), 0, 1), index, WITH(wk_index_add, wk_real(0.5))),
        WK_ERROR_TYPE, "alpha is floating point");
}

TEST(a_bad_index_changes_nothing)
{
    wk_tensor x = counting(3), index = longs(INTS(3), 0, 1, 3), src = floats(INTS(3), 7, 8, 9);
    assert_error(wk_scatter_(x, 0, index, src, NULL), WK_ERROR_INDEX, "index 3");
    assert_error(
        wk_scatter_reduce_(x, 0, index, src, WK_COMBINATION_MEAN, WITH(wk_scatter_reduce, false)),
        WK_ERROR_INDEX, "index 3");
    assert_error(wk_index_add_(x, 0, index, src, NULL), WK_ERROR_INDEX, "index 3");
    assert_error(wk_index_fill_(x, 0, index, wk_real(7)), WK_ERROR_INDEX, "index 3");
    assert_error(wk_index_put_(x, &index, 1, tracked(src), NULL), WK_ERROR_INDEX, "index 3");
    assert_same(x, counting(3));
    assert_false(info_of(x).requires_grad);
}

TEST(masks_fill_select_and_scatter)
{
    wk_tensor x = counting(2, 3), mask = bools(INTS(3), 1, 0, 1);
    assert_same(wk_masked_select(x, mask), floats(INTS(4), 0, 2, 3, 5));
    assert_same(wk_masked_scatter(x, mask, floats(INTS(5), 9, 8, 7, 6, 5)),
                floats(INTS(2, 3), 9, 1, 8, 7, 4, 6));
    assert_same(wk_masked_fill(longs(INTS(1), 4), mask, wk_real(2.5)), longs(INTS(3), 2, 4, 2));
    assert_ok(wk_masked_fill_(x, mask, wk_real(-INFINITY)));
    assert_same(wk_select(x, 0, 1), floats(INTS(3), -INFINITY, 4, -INFINITY));
    assert_failed(wk_masked_fill(x, x, wk_real(0)), WK_ERROR_TYPE, "mask is float32");
    assert_failed(wk_masked_fill(x, mask, counting(1)), WK_ERROR_SHAPE, "one value");
    assert_failed(wk_masked_fill(as_dtype(x, WK_FLOAT16), mask, wk_real(-1e9)), WK_ERROR_VALUE,
                  "overflow");
    assert_failed(wk_masked_scatter(x, mask, counting(3)), WK_ERROR_SHAPE, "true in 4 places");
}

TEST(nonzero_lists_coordinates_in_row_major_order)
{
    wk_tensor x = wk_t(floats(INTS(2, 3), 0, NAN, 0.5, -1, 0, -0.0));
    assert_same(wk_nonzero(x), longs(INTS(3, 2), 0, 1, 1, 0, 2, 0));
    assert_same(wk_list_at(wk_nonzero_by_dim(x), 1), longs(INTS(3), 1, 0, 0));
    assert_shape(wk_nonzero(counting(2, 0, 3)), 0, 3);
    assert_shape(wk_nonzero(floats(EMPTY_INTS, 1)), 1, 0);
}

TEST(embedding_looks_up_rows)
{
    wk_tensor weight = tracked(counting(3, 2)), index = longs(INTS(2, 2), 2, 0, 2, 2);
    assert_same(wk_embedding(index, weight, NULL), floats(INTS(2, 2, 2), 4, 5, 0, 1, 4, 5, 4, 5));
    wk_tensor padded = wk_embedding(index, weight, WITH(wk_embedding, true, -3));
    assert_same(gradient_of(padded, weight), floats(INTS(3, 2), 0, 0, 0, 0, 3, 3));
    wk_tensor scaled = wk_embedding(index, weight, WITH(wk_embedding, .scale_grad_by_freq = true));
    assert_same(gradient_of(scaled, weight), floats(INTS(3, 2), 1, 1, 0, 0, 1, 1));
    assert_failed(wk_embedding(longs(INTS(1), 3), weight, NULL), WK_ERROR_INDEX, "index 3");
    assert_failed(wk_embedding(longs(INTS(1), -1), weight, NULL), WK_ERROR_INDEX, "index -1");
    assert_failed(wk_embedding(weight, weight, NULL), WK_ERROR_TYPE, "input is float32");
    assert_failed(wk_embedding(index, weight, WITH(wk_embedding, true, 3)), WK_ERROR_INDEX,
                  "padding_idx is 3");
}

TEST(max_norm_shortens_only_the_long_rows_that_are_looked_up)
{
    wk_tensor weight = tracked(counting(3, 2));
    wk_tensor out = wk_embedding(longs(INTS(3), 2, 0, 2), weight,
                                 WITH(wk_embedding, .has_max_norm = true, 1.8, .norm_type = 1));
    assert_close(out, floats(INTS(3, 2), 0.8, 1, 0, 1, 0.8, 1), 1e-6);
    assert_close(weight, floats(INTS(3, 2), 0, 1, 2, 3, 0.8, 1), 1e-6);
}

TEST(one_hot_checks_its_labels)
{
    wk_tensor labels = longs(INTS(2), 2, 0);
    assert_same(wk_one_hot(labels, NULL), longs(INTS(2, 3), 0, 0, 1, 1, 0, 0));
    assert_same(wk_one_hot(longs(EMPTY_INTS, 1), WITH(wk_one_hot, 3)), longs(INTS(3), 0, 1, 0));
    assert_failed(wk_one_hot(labels, WITH(wk_one_hot, 2)), WK_ERROR_INDEX, " 2 ");
    assert_failed(wk_one_hot(longs(INTS(1), -4), NULL), WK_ERROR_INDEX, "-4");
    assert_failed(wk_one_hot(wk_narrow(labels, 0, 0, 0), NULL), WK_ERROR_VALUE, "not empty");
}

static wk_status label_and_find(void *labels)
{
    wk_tensor found = wk_nonzero(wk_one_hot(*(wk_tensor *)labels, NULL));
    return wk_resize_(found, SIZES(40));
}

TEST(operations_without_gradients_survive_each_failed_allocation)
{
    wk_tensor labels = longs(INTS(2, 2), 2, 0, 1, 1);
    fail_each_allocation(label_and_find, &labels);
}

TEST(a_scatter_that_multiplies_has_a_gradient_at_zeros_but_no_second_derivative)
{
    wk_tensor x = tracked(floats(INTS(3), 2, 7, 0)), src = tracked(floats(INTS(3), 0, 0, 5));
    assert_same(gradient_of(combined(x, src, WK_COMBINATION_PROD, true), src),
                floats(INTS(3), 10, 0, 0));
    assert_same(gradient_of(combined(x, src, WK_COMBINATION_PROD, false), src),
                floats(INTS(3), 5, 1, 0));
    wk_tensor out = combined(x, floats(INTS(3), 3, 4, 5), WK_COMBINATION_PROD, true);
    assert_same(gradient_of(out, x), floats(INTS(3), 15, 1, 4));
    wk_grad_options options = {sizeof options, .create_graph = true};
    out = wk_sum(combined(x, src, WK_COMBINATION_PROD, true), NULL);
    assert_failed(wk_grad(&out, 1, &x, 1, &options), WK_ERROR_UNSUPPORTED, "no second derivative");
}

FUNCTION(gathered, wk_square(wk_gather(x[0], 1, x[1])))
FUNCTION(taken_along, wk_take_along_dim(x[0], x[1], WITH(wk_take_along_dim, true, 1)))
FUNCTION(selected, wk_square(wk_index_select(x[0], 1, x[1])))
FUNCTION(embedded, wk_square(wk_embedding(x[1], x[0], NULL)))

TEST(gathering_gradients)
{
    wk_tensor index = longs(INTS(2, 3), 2, 0, 2, 1, 1, 0);
    assert_gradients(gathered, signed_values(3, 4), index);
    assert_gradients(taken_along, signed_values(1, 4), index);
    assert_gradients(selected, signed_values(2, 3, 2), longs(INTS(4), 2, 0, 2, 2));
    assert_gradients(embedded, signed_values(4, 2), index);
}

FUNCTION(scattered, wk_square(wk_scatter(x[0], 1, x[1], x[2], NULL)))
FUNCTION(mean, wk_square(wk_scatter_reduce(x[0], 1, x[1], x[2], WK_COMBINATION_MEAN,
                                           WITH(wk_scatter_reduce, false))))
FUNCTION(largest, wk_square(wk_scatter_reduce(x[0], 1, x[1], x[2], WK_COMBINATION_AMAX, NULL)))
FUNCTION(slices_added, wk_index_add(x[0], 0, x[1], x[2], WITH(wk_index_add, wk_real(-2))))
FUNCTION(slices_filled, wk_square(wk_index_fill(x[0], 0, x[1], x[2])))

static wk_tensor scattered_into_a_view(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]);
    keep_failure(wk_scatter_add_(wk_narrow(y, 1, 1, 3), 1, x[1], x[2]));
    return wk_square(y);
}

TEST(scattering_gradients)
{
    wk_tensor distinct = longs(INTS(2, 2), 2, 0, 1, 2), repeating = longs(INTS(2, 2), 2, 2, 1, 0);
    wk_tensor rows = longs(INTS(3), 2, 0, 2);
    assert_gradients(scattered, signed_values(3, 4), distinct, signed_values(2, 3));
    assert_gradients(mean, signed_values(2, 4), repeating, signed_values(2, 2));
    assert_gradients(largest, signed_values(2, 4), repeating, signed_values(2, 2));
    assert_gradients(scattered_into_a_view, signed_values(2, 4), repeating, signed_values(2, 2));
    assert_gradients(slices_added, signed_values(4, 2), rows, signed_values(3, 2));
    assert_gradients(slices_filled, signed_values(4, 2), rows, doubles_of(EMPTY_INTS, 0.3));
}

FUNCTION(mask_filled, wk_square(wk_masked_fill(x[0], x[1], x[2])))
FUNCTION(mask_moved, wk_masked_scatter(x[0], x[1], wk_square(wk_masked_select(x[2], x[1]))))

TEST(mask_gradients)
{
    wk_tensor mask = bools(INTS(3), 1, 0, 1);
    assert_gradients(mask_filled, signed_values(2, 3), mask, doubles_of(EMPTY_INTS, 0.3));
    assert_gradients(mask_moved, signed_values(2, 3), mask, signed_values(3, 1));
}
