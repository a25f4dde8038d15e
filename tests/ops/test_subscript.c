/* Basic and advanced indexing. */
#include "calls.h"

#define ITEMS(...) ARRAY(wk_index_item, __VA_ARGS__)
#define POSITION(position)         \
    {                              \
        WK_INDEX_INTEGER, position \
    }
#define SLICE(start, stop, step)          \
    {                                     \
        WK_INDEX_SLICE, start, stop, step \
    }
#define WHOLE SLICE(0, INT64_MAX, 1)
#define NEW_AXIS          \
    {                     \
        WK_INDEX_NEW_AXIS \
    }
#define ELLIPSIS          \
    {                     \
        WK_INDEX_ELLIPSIS \
    }
#define BY(index)                          \
    {                                      \
        WK_INDEX_TENSOR, .tensor = (index) \
    }

TEST(basic_indexing_gives_views)
{
    wk_tensor x = counting(2, 3, 4);
    wk_tensor view = wk_index(x, ITEMS(POSITION(-1), NEW_AXIS, ELLIPSIS, SLICE(-3, 99, 2)));
    assert_same(view, floats(INTS(1, 3, 2), 13, 15, 17, 19, 21, 23));
    assert_true(share_memory(view, x));
    assert_same(wk_index(x, ITEMS(BY(longs(EMPTY_INTS, 1)), POSITION(0), POSITION(2), ELLIPSIS)),
                floats(EMPTY_INTS, 14));
    assert_shape(wk_index(x, ITEMS(WHOLE, SLICE(2, 1, 1))), 2, 0, 4);
    assert_true(wk_index(x, NULL, 0).bits != x.bits);
    assert_same(wk_index(x, ITEMS(ELLIPSIS)), x);
}

TEST(index_tensors_stay_in_place_only_if_they_are_neighbours)
{
    wk_tensor x = counting(2, 3, 4), pair = longs(INTS(2), 1, -2);
    wk_tensor column = longs(INTS(3, 1), 0, 1, 0);
    assert_same(wk_index(x, ITEMS(WHOLE, BY(pair), BY(pair))), floats(INTS(2, 2), 5, 6, 17, 18));
    assert_same(wk_index(x, ITEMS(BY(pair), WHOLE, BY(pair))),
                floats(INTS(2, 3), 13, 17, 21, 2, 6, 10));
    assert_same(wk_index(x, ITEMS(POSITION(1), SLICE(0, 1, 1), BY(pair))),
                floats(INTS(1, 2), 13, 14));
    assert_shape(wk_index(x, ITEMS(WHOLE, BY(column), BY(pair))), 2, 3, 2);
    assert_shape(wk_index(x, ITEMS(WHOLE, BY(column), NEW_AXIS, BY(pair))), 3, 2, 2, 1);
    assert_shape(wk_index(x, ITEMS(ELLIPSIS, BY(counting(0)))), 2, 3, 0);
}

TEST(masks_cover_as_many_dimensions_as_they_have)
{
    wk_tensor x = counting(2, 3, 2), mask = bools(INTS(2, 3), 0, 1, 0, 1, 0, 0);
    assert_same(wk_index(x, ITEMS(BY(mask))), floats(INTS(2, 2), 2, 3, 6, 7));
    assert_same(wk_index(x, ITEMS(BY(mask), POSITION(1))), floats(INTS(2), 3, 7));
    assert_same(wk_index(x, ITEMS(BY(mask), BY(longs(INTS(2), 1, 0)))), floats(INTS(2), 3, 6));
    assert_same(wk_index(x, ITEMS(ELLIPSIS, BY(wk_t(mask)))), floats(INTS(2, 2), 1, 2, 7, 8));
    assert_shape(wk_index(x, ITEMS(WHOLE, BY(wk_boolean(true)))), 2, 1, 3, 2);
    assert_shape(wk_index(x, ITEMS(BY(wk_boolean(false)))), 0, 2, 3, 2);
}

TEST(subscripts_that_do_not_fit_are_index_errors)
{
    wk_tensor x = counting(2, 3), pair = longs(INTS(2), 0, -4);
    assert_failed(wk_index(x, ITEMS(WHOLE, WHOLE, POSITION(0))), WK_ERROR_INDEX, "too many");
    assert_failed(wk_index(x, ITEMS(ELLIPSIS, ELLIPSIS)), WK_ERROR_INDEX, "2 ellipses");
    assert_failed(wk_index(x, ITEMS(POSITION(2))), WK_ERROR_INDEX, "index 2 is out of bounds");
    assert_failed(wk_index(x, ITEMS(POSITION(0), POSITION(9))), WK_ERROR_INDEX, "dimension 1");
    assert_failed(wk_index(x, ITEMS(WHOLE, BY(pair))), WK_ERROR_INDEX, "index -4");
    assert_failed(wk_index(x, ITEMS(BY(x))), WK_ERROR_INDEX, "float32 cannot be an index");
    assert_failed(wk_index(x, ITEMS(BY(bools(INTS(3), 1, 0, 1)))), WK_ERROR_INDEX,
                  "mask of shape [3]");
    assert_failed(wk_index(x, ITEMS(BY(pair), BY(longs(INTS(3), 0, 0, 0)))), WK_ERROR_INDEX,
                  "shapes [2] and [3] cannot be paired");
    assert_failed(wk_index(x, ITEMS(SLICE(0, 1, 0))), WK_ERROR_VALUE, "the step is 0");
    assert_failed(wk_index(x, ITEMS({99})), WK_ERROR_VALUE, "99");
    assert_failed(wk_index(x, NULL, 1), WK_ERROR_VALUE, "items");
    wk_index_item many[40];
    for (int i = 0; i < COUNT_OF(many); i++)
        many[i] = (wk_index_item)NEW_AXIS;
    assert_failed(wk_index(x, many, COUNT_OF(many)), WK_ERROR_SHAPE, "the most is 16");
}

TEST(assignment_broadcasts_its_value)
{
    wk_tensor x = counting(2, 3), pair = longs(INTS(2), 2, 0);
    assert_ok(wk_index_assign(x, ITEMS(POSITION(0)), longs(INTS(1, 1, 3), 7, 8, 9)));
    assert_same(x, floats(INTS(2, 3), 7, 8, 9, 3, 4, 5));
    assert_ok(wk_index_assign(x, ITEMS(WHOLE, BY(pair)), floats(INTS(1, 2, 1), -1, -2)));
    assert_same(x, floats(INTS(2, 3), -1, 8, -1, -2, 4, -2));
    assert_ok(wk_index_assign(x, ITEMS(BY(wk_lt(x, wk_real(0)))), floats(INTS(4), 1, 2, 3, 5)));
    assert_same(x, floats(INTS(2, 3), 1, 8, 2, 3, 4, 5));
    assert_ok(wk_index_assign(x, ITEMS(BY(bools(INTS(2), 0, 1))), wk_integer(0)));
    assert_ok(wk_index_assign(x, ITEMS(POSITION(1), BY(pair)), wk_real(6)));
    assert_ok(wk_index_assign(x, ITEMS(BY(wk_boolean(false))), wk_real(6)));
    assert_same(x, floats(INTS(2, 3), 1, 8, 2, 6, 0, 6));
    assert_error(wk_index_assign(x, ITEMS(WHOLE, BY(pair)), counting(3)), WK_ERROR_SHAPE,
                 "selected elements of shape [2, 2]");
    assert_error(wk_index_assign(x, ITEMS(WHOLE, BY(pair)), pair), WK_ERROR_TYPE, "int64");
    assert_same(x, floats(INTS(2, 3), 1, 8, 2, 6, 0, 6));
}

TEST(assignment_reads_its_operands_before_it_writes)
{
    wk_tensor x = longs(INTS(3), 1, 2, 0), mask = bools(INTS(2, 2), 1, 1, 0, 1);
    assert_ok(wk_index_assign(x, ITEMS(BY(x)), x));
    assert_same(x, longs(INTS(3), 0, 1, 2));
    assert_ok(wk_index_assign(mask, ITEMS(BY(wk_t(mask))), wk_boolean(false)));
    assert_same(mask, bools(INTS(2, 2), 0, 1, 0, 0));
}

TEST(index_put_can_accumulate)
{
    wk_tensor x = counting(2, 3), index = longs(INTS(3), 1, 1, -1);
    assert_same(wk_index_put(x, HANDLES(WK_NONE, index), counting(3), WITH(wk_index_put, true)),
                floats(INTS(2, 3), 0, 2, 4, 3, 5, 7));
    assert_failed(wk_index_put(x, HANDLES(index, index, index), x, NULL), WK_ERROR_INDEX,
                  "too many");
    assert_failed(wk_index_put(x, HANDLES(WK_NONE), x, NULL), WK_ERROR_INDEX, "no index");
}

FUNCTION(indexed, wk_square(wk_index(x[0], ITEMS(BY(x[1]), SLICE(1, 3, 1), BY(x[2])))))

static wk_tensor assigned(const wk_tensor *x)
{
    wk_tensor y = wk_clone(x[0]);
    keep_failure(wk_index_assign(y, ITEMS(SLICE(1, 3, 1), BY(x[1])), x[2]));
    return wk_square(y);
}

TEST(indexing_gradients)
{
    wk_tensor mask = bools(INTS(4), 1, 0, 0, 1);
    assert_gradients(indexed, signed_values(2, 3, 4), longs(INTS(3, 1), 1, 0, -1), mask);
    assert_gradients(assigned, signed_values(3, 4), mask, signed_values(2, 1));
    assert_gradients(assigned, signed_values(3, 4), mask, doubles_of(EMPTY_INTS, 0.3));
}
