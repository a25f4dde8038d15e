/* Handles, failed handles and scopes. */
#include <pthread.h>

#include "support/tensors.h"

/* A tensor that no scope owns. */
static wk_tensor unscoped(void)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor tensor = floats(INTS(2), 1, 2);
    assert_ok(wk_retain(tensor));
    assert_ok(wk_scope_end(scope));
    return tensor;
}

TEST(a_released_handle_stays_dead_when_its_slot_is_reused)
{
    wk_tensor old = unscoped();
    assert_ok(wk_release(old));
    wk_tensor fresh = wk_real(3);
    assert_int_equal((uint32_t)fresh.bits, (uint32_t)old.bits);
    assert_failed(wk_neg(old), WK_ERROR_HANDLE, "neg: input (handle");
    assert_error(wk_release(old), WK_ERROR_HANDLE, "was released");
    assert_true(item_of(fresh) == 3);
}

TEST(invented_handles_are_refused)
{
    assert_failed(wk_neg((wk_tensor){0}), WK_ERROR_HANDLE, "is not a handle");
    assert_failed(wk_neg(WK_NONE), WK_ERROR_HANDLE, "input is absent");
    assert_failed(wk_neg((wk_tensor){UINT64_MAX}), WK_ERROR_HANDLE, "is not a handle");
    wk_tensor real_one = floats(INTS(1), 1);
    for (int bit = 32; bit < 64; bit++)
        assert_failed(wk_neg((wk_tensor){real_one.bits ^ UINT64_C(1) << bit}), WK_ERROR_HANDLE, "");
    assert_failed(wk_neg((wk_tensor){wk_generator_new(1).bits}), WK_ERROR_HANDLE,
                  "must be a tensor, but its handle is that of a generator");
}

TEST(a_tensor_has_one_handle_for_life)
{
    wk_tensor weight = tracked(floats(INTS(2), 1, 2));
    assert_ok(wk_backward(wk_sum(wk_square(weight), NULL)));
    wk_scope scope = wk_scope_begin();
    wk_tensor grad = wk_get_grad(weight);
    assert_ok(wk_scope_end(scope));
    assert_failed(grad, WK_ERROR_HANDLE, "was released");
    assert_int_equal(wk_get_grad(weight).bits, grad.bits);

    assert_ok(wk_set_data(weight, values_as(WK_FLOAT64, INTS(3), 4, 5, 6)));
    assert_same(weight, values_as(WK_FLOAT64, INTS(3), 4, 5, 6));
    assert_true(info_of(weight).requires_grad);
}

TEST(the_first_error_of_an_expression_survives_later_ones)
{
    wk_tensor x = floats(INTS(2), 1, 2);
    wk_tensor failure = wk_relu(wk_add(wk_select(x, 0, 5), x, NULL));
    assert_true(wk_failed(failure));
    assert_failed(wk_transpose(x, 0, 3), WK_ERROR_INDEX, "dimension 3");
    assert_error(wk_backward(failure), WK_ERROR_INDEX, "select: index 5 is out of bounds");
    assert_ok(wk_release(failure));
}

TEST(a_failure_whose_message_has_expired_keeps_its_kind)
{
    wk_tensor x = floats(INTS(2), 1, 2), failure = wk_select(x, 0, 5);
    for (int i = 0; i < 1000; i++)
        assert_error(wk_set_num_threads(0), WK_ERROR_VALUE, "from 1 to");
    assert_failed(failure, WK_ERROR_INDEX, "its message is gone");
}

TEST(a_scope_reports_the_first_failure_that_nobody_saw)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor x = floats(INTS(2), 1, 2);
    assert_failed(wk_select(x, 0, 7), WK_ERROR_INDEX, "index 7");
    wk_neg(wk_select(x, 0, 8));
    wk_select(x, 0, 9);
    assert_error(wk_scope_end(scope), WK_ERROR_INDEX, "index 8");
    assert_error(wk_scope_end(scope), WK_ERROR_HANDLE, "not open");
}

TEST(a_kept_handle_moves_out_one_scope)
{
    wk_scope outer = wk_scope_begin(), inner = wk_scope_begin();
    wk_tensor kept = floats(INTS(1), 1), dropped = floats(INTS(1), 2);
    assert_ok(wk_scope_keep(kept));
    assert_error(wk_scope_keep(kept), WK_ERROR_HANDLE, "does not own");
    assert_ok(wk_scope_end(inner));
    assert_ok(wk_status_of(kept));
    assert_failed(dropped, WK_ERROR_HANDLE, "was released");
    wk_scope_begin(); /* left open: ending the outer one ends it */
    assert_ok(wk_scope_end(outer));
    assert_failed(kept, WK_ERROR_HANDLE, "was released");
}

TEST(options_from_an_older_version_work_and_from_a_newer_one_do_not)
{
    wk_tensor x = floats(INTS(2, 2), 1, 2, 3, 4);
    wk_sum_options options = {.keepdim = true};
    wk_sum_options_init(&options, offsetof(wk_sum_options, keepdim));
    SET_LIST(options, dim, 0);
    assert_same(wk_sum(x, &options), floats(INTS(2), 4, 6));
    options.size = sizeof options + 8;
    assert_failed(wk_sum(x, &options), WK_ERROR_VALUE, "upgrade wick");
    options.size = 0;
    assert_failed(wk_sum(x, &options), WK_ERROR_VALUE, "initialise the struct");
}

TEST(null_pointers_and_bad_counts_are_errors)
{
    wk_tensor x = floats(INTS(1), 1);
    assert_error(wk_item(x, NULL), WK_ERROR_VALUE, "value is NULL");
    assert_failed(wk_reshape(x, NULL, 2), WK_ERROR_VALUE, "shape is NULL");
    assert_failed(wk_reshape(x, (int64_t[]){1}, -1), WK_ERROR_VALUE, "negative length");
    assert_failed(wk_from_data(NULL, SIZES(3), WK_FLOAT32, WK_CPU), WK_ERROR_VALUE, "data is NULL");
    assert_failed(wk_from_data("", SIZES(1), 77, WK_CPU), WK_ERROR_TYPE, "77");
    assert_failed(wk_from_data("", SIZES(1), WK_UINT8, 5), WK_ERROR_DEVICE, "5 is not a device");
}

static void *release_it(void *handle)
{
    wk_release(*(wk_tensor *)handle);
    return NULL;
}

TEST(a_handle_that_another_thread_releases_gives_the_result_or_an_error)
{
    for (int round = 0; round < 30; round++) {
        wk_scope scope = wk_scope_begin();
        wk_tensor x = wk_ones(SIZES(400, 500), NULL);
        assert_ok(wk_retain(x));
        assert_ok(wk_scope_end(scope));

        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, release_it, &x), 0);
        double total = 0;
        wk_status status = wk_item(wk_sum(wk_sqrt(x), NULL), &total);
        pthread_join(thread, NULL);
        assert_true(status == WK_OK ? total == 200000 : status == WK_ERROR_HANDLE);
    }
}

static void *leave_a_scope_open(void *handle)
{
    wk_scope_begin();
    *(wk_tensor *)handle = wk_real(1);
    return NULL;
}

TEST(a_thread_that_ends_releases_its_scopes)
{
    wk_tensor number;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, leave_a_scope_open, &number), 0);
    pthread_join(thread, NULL);
    assert_failed(number, WK_ERROR_HANDLE, "was released");
}
