/* Joining and splitting. */
#include "calls.h"

TEST(cat_joins_promotes_and_skips_placeholders)
{
    wk_tensor x = counting(2, 2), column = longs(INTS(2, 1), 8, 9), nothing = counting(0);
    assert_same(wk_cat(HANDLES(nothing, x, column), WITH(wk_cat, -1)),
                floats(INTS(2, 3), 0, 1, 8, 2, 3, 9));
    assert_same(wk_cat(HANDLES(nothing, nothing), WITH(wk_cat, 3)), nothing);
    assert_same(wk_hstack(HANDLES(x, column)), floats(INTS(2, 3), 0, 1, 8, 2, 3, 9));
    assert_same(wk_hstack(HANDLES(counting(2), floats(EMPTY_INTS, 2))), counting(3));
    assert_same(wk_vstack(HANDLES(x, floats(INTS(2), 4, 5))), counting(3, 2));
    assert_failed(wk_cat(HANDLES(x, column), NULL), WK_ERROR_SHAPE,
                  "tensor 1 has shape [2, 1] but an earlier one has shape [2, 2]");
    assert_failed(wk_cat(HANDLES(x, counting(2)), NULL), WK_ERROR_SHAPE, "tensor 1 has shape [2]");
    assert_failed(wk_cat(HANDLES(wk_real(1), wk_real(2)), NULL), WK_ERROR_SHAPE, "use stack");
    assert_failed(wk_cat(NULL, 0, NULL), WK_ERROR_VALUE, "empty");
}

TEST(stack_adds_a_dimension)
{
    assert_same(wk_stack(HANDLES(counting(2), longs(INTS(2), 8, 9)), WITH(wk_stack, -1)),
                floats(INTS(2, 2), 0, 8, 1, 9));
    assert_same(wk_stack(HANDLES(floats(EMPTY_INTS, 0), floats(EMPTY_INTS, 1)), NULL), counting(2));
    assert_failed(wk_stack(HANDLES(counting(2), counting(1)), NULL), WK_ERROR_SHAPE,
                  "tensor 1 has shape [1] but the first has shape [2]");
}

static void assert_parts(wk_list parts, wk_tensor whole, Ints sizes)
{
    assert_int_equal(length_of(parts), sizes.count);
    for (int64_t i = 0, start = 0; i < sizes.count; start += sizes.at[i++]) {
        assert_same(wk_list_at(parts, i), wk_narrow(whole, 0, start, sizes.at[i]));
        assert_true(share_memory(wk_list_at(parts, i), whole));
    }
}

TEST(splits_give_views_of_consecutive_parts)
{
    wk_tensor x = counting(7, 2), nothing = counting(0, 2);
    assert_parts(wk_split(x, 3, NULL), x, INTS(3, 3, 1));
    assert_parts(wk_split(x, INT64_MAX, NULL), x, INTS(7));
    assert_parts(wk_split(nothing, 0, NULL), nothing, INTS(0));
    assert_parts(wk_split_with_sizes(x, SIZES(2, 0, 5), NULL), x, INTS(2, 0, 5));
    assert_parts(wk_chunk(x, 5, NULL), x, INTS(2, 2, 2, 1));
    assert_parts(wk_chunk(nothing, 2, NULL), nothing, INTS(0, 0));
    assert_parts(wk_tensor_split(x, 5, NULL), x, INTS(2, 2, 1, 1, 1));
    assert_parts(wk_tensor_split_at(x, SIZES(1, -2, 9), NULL), x, INTS(1, 4, 2, 0));
    assert_parts(wk_tensor_split_by(x, longs(INTS(1), 3), NULL), x, INTS(3, 4));
    assert_parts(wk_tensor_split_by(x, longs(EMPTY_INTS, 3), NULL), x, INTS(3, 2, 2));
    assert_same(wk_list_at(wk_unbind(x, WITH(wk_unbind, 1)), 1), wk_select(x, 1, 1));
    assert_int_equal(length_of(wk_unbind(tracked(nothing), NULL)), 0);
    assert_failed(wk_split(x, 0, NULL), WK_ERROR_VALUE, "split_size is 0");
    assert_failed(wk_chunk(x, -1, NULL), WK_ERROR_VALUE, "chunks is -1");
    assert_failed(wk_tensor_split(x, INT64_MAX, NULL), WK_ERROR_MEMORY, "");
    assert_failed(wk_split_with_sizes(x, SIZES(8, -1), NULL), WK_ERROR_SHAPE, "[8, -1]");
    assert_failed(wk_split_with_sizes(x, SIZES(3, 3), NULL), WK_ERROR_SHAPE, "must add up");
    assert_failed(wk_unbind(floats(EMPTY_INTS, 1), NULL), WK_ERROR_INDEX, "has none");
}

TEST(glu_gates_one_half_by_the_other)
{
    assert_same(wk_glu(floats(INTS(1, 4), 4, 6, 0, INFINITY), NULL), floats(INTS(1, 2), 2, 6));
    assert_failed(wk_glu(counting(2, 3), NULL), WK_ERROR_SHAPE, "must be even");
}

FUNCTION(glu, wk_glu(x[0], WITH(wk_glu, 0)))
FUNCTION(cat, wk_cat(HANDLES(x[0], x[1], x[2], x[0]), WITH(wk_cat, 1)))
FUNCTION(stack, wk_square(wk_stack(HANDLES(x[0], x[1], x[0]), WITH(wk_stack, 1))))

static wk_tensor some_parts_unused(const wk_tensor *x)
{
    wk_list parts = wk_split(x[0], 2, WITH(wk_split, 1));
    return wk_mul(wk_list_at(parts, 0), wk_list_at(wk_unbind(wk_list_at(parts, 2), NULL), 1));
}

TEST(joining_and_splitting_gradients)
{
    assert_gradients(glu, signed_values(4, 3));
    assert_gradients(cat, signed_values(2, 3), signed_values(0), counting(2, 1));
    assert_gradients(stack, signed_values(2, 3), signed_values(2, 3));
    assert_gradients(some_parts_unused, signed_values(3, 5));
}

TEST(messages_count_tensors_and_dimensions_from_the_first_position)
{
    wk_tensor x = counting(2, 3), row = counting(3);
    assert_ok(wk_set_first_position(1));
    assert_failed(wk_stack(HANDLES(x, row), NULL), WK_ERROR_SHAPE, "tensor 2 has shape [3]");
    assert_failed(wk_cat(HANDLES(wk_sum(x, NULL)), NULL), WK_ERROR_SHAPE, "tensor 1 has no");
    assert_failed(wk_einsum("ij,ij", HANDLES(x, row)), WK_ERROR_SHAPE, "for operand 2");
    assert_failed(wk_flatten(x, WITH(wk_flatten, 1, 0)), WK_ERROR_VALUE,
                  "start_dim, 2, comes after end_dim, 1");
    assert_ok(wk_set_first_position(0));
}
