/* The allocator's limit and cache, and memory that is shared with the host. */
#include "support/tensors.h"

static wk_memory_usage usage_now(void)
{
    wk_memory_usage usage = {.size = sizeof usage};
    assert_ok(wk_get_memory_usage(&usage));
    return usage;
}

TEST(memory_past_the_limit_is_an_error_and_the_next_call_works)
{
    assert_failed(wk_ones(SIZES(INT64_C(1) << 44), NULL), WK_ERROR_MEMORY, "out of memory");
    assert_failed(wk_ones(SIZES(INT64_C(1) << 62, 4), NULL), WK_ERROR_SHAPE, "overflows");

    assert_ok(wk_set_memory_limit(usage_now().in_use + 1000000));
    wk_tensor fits = wk_ones(SIZES(200000), NULL);
    assert_failed(wk_neg(fits), WK_ERROR_MEMORY, "800000 bytes were requested");
    assert_true(item_of(wk_sum(fits, NULL)) == 200000);
    wk_memory_usage usage = usage_now();
    assert_true(usage.in_use + usage.cached <= usage.limit + 4096);
    assert_ok(wk_set_memory_limit(0));
    assert_ok(wk_status_of(wk_neg(fits)));
}

static void train_once(wk_tensor weight, wk_tensor input)
{
    wk_scope scope = wk_scope_begin();
    assert_ok(wk_backward(wk_mean(wk_relu(wk_linear(input, weight, NULL)), NULL)));
    assert_ok(wk_sub_(wk_detach(weight), wk_mul(wk_get_grad(weight), wk_real(0.1)), NULL));
    assert_ok(wk_set_grad(weight, WK_NONE));
    assert_ok(wk_scope_end(scope));
}

TEST(a_steady_step_takes_nothing_from_the_system)
{
    wk_tensor weight = tracked(random_values(WK_FLOAT32, INTS(70, 90), -1, 1));
    wk_tensor input = random_values(WK_FLOAT32, INTS(50, 90), -1, 1);
    train_once(weight, input);
    train_once(weight, input);
    wk_memory_usage before = usage_now();
    for (int step = 0; step < 20; step++)
        train_once(weight, input);
    assert_int_equal(usage_now().system_allocations, before.system_allocations);
    assert_int_equal(usage_now().in_use, before.in_use);

    assert_true(before.cached > 0);
    wk_empty_cache();
    assert_int_equal(usage_now().cached, 0);
}

static void count_call(void *counter)
{
    ++*(int *)counter;
}

TEST(borrowed_memory_is_given_back_once_with_its_last_view)
{
    float data[] = {1, 2, 3, 4, 5, 6};
    int destroyed = 0;
    wk_scope outer = wk_scope_begin(), inner = wk_scope_begin();
    wk_tensor whole =
        wk_from_memory(data, (int64_t[]){2, 3}, NULL, 2, WK_FLOAT32, false, &destroyed, count_call);
    wk_tensor row = wk_select(whole, 0, 1);
    assert_ok(wk_scope_keep(row));
    assert_ok(wk_scope_end(inner));
    assert_ok(wk_neg_(row));
    assert_true(data[3] == -4 && destroyed == 0);
    assert_ok(wk_scope_end(outer));
    assert_int_equal(destroyed, 1);

    assert_failed(wk_from_memory((char *)data + 1, (int64_t[]){1}, NULL, 1, WK_FLOAT32, false,
                                 &destroyed, count_call),
                  WK_ERROR_VALUE, "not aligned");
    assert_int_equal(destroyed, 2);
}

TEST(read_only_memory_is_never_written)
{
    static const float data[] = {1, 2};
    wk_tensor x =
        wk_from_memory((void *)data, (int64_t[]){2}, NULL, 1, WK_FLOAT32, true, NULL, NULL);
    assert_error(wk_zero_(wk_select(x, 0, 1)), WK_ERROR_STATE, "read-only");
    assert_same(wk_neg(x), floats(INTS(2), -1, -2));
}
