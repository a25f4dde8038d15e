/* Device memory: caching it, and running out of it. */
#include "base/memory.h"
#include "fixture.h"
#include "gpu/roster.h"

enum { MEBIBYTE = 1 << 20 };

static wk_device_info usage(void)
{
    return gpu_describe(test_device_id());
}

INTERNAL_TEST(freed_memory_is_used_again_until_the_cache_is_emptied)
{
    Device *device = test_device();
    gpu_empty_cache(device);
    int64_t mark = temporaries_mark(), before = usage().memory_in_use;
    for (int64_t i = 0; i < 3; i++) {
        tensor_new(INTS(MEBIBYTE - i), WK_INT8, device);
        assert_int_equal(usage().memory_in_use, before + MEBIBYTE);
        assert_int_equal(usage().memory_cached, 0);
        temporaries_release(mark);
        assert_int_equal(usage().memory_cached, MEBIBYTE);
    }
    gpu_empty_cache(device);
    assert_int_equal(usage().memory_cached, 0);
    assert_int_equal(usage().memory_in_use, before);
}

INTERNAL_TEST(a_tensor_larger_than_the_device_is_an_ordinary_error)
{
    pid_t worker = worker_pid();
    tensor_new(INTS(usage().memory + 1), WK_INT8, test_device());
    assert_call_failed(WK_ERROR_MEMORY, "is out of memory");
    tensor_new(INTS(INT64_MAX / 2), WK_INT8, test_device());
    assert_call_failed(WK_ERROR_MEMORY, "is out of memory");
    assert_works(test_device());
    assert_int_equal(worker_pid(), worker);
}

ISOLATED_TEST(a_driver_that_claims_to_have_no_limit_is_held_to_the_size_classes)
{
    Device *device = test_device();
    gpu_of(device)->session->facts.largest_buffer = INT64_MAX;
    for (int power = 48; power < 63; power++) {
        tensor_new(INTS((INT64_C(1) << power) + 1), WK_INT8, device);
        assert_call_failed(WK_ERROR_MEMORY, "at most 281474976710656 to a tensor");
    }
    assert_works(device);
}

/* The fake driver has 8 MiB. */
ISOLATED_TEST(when_the_driver_refuses_memory_the_cache_is_given_up_first)
{
    use_fake_driver("small");
    Device *device = test_device();
    int64_t mark = temporaries_mark();
    tensor_new(INTS(5 * MEBIBYTE), WK_INT8, device);
    temporaries_release(mark);
    tensor_new(INTS(6 * MEBIBYTE), WK_INT8, device);
    assert_ok(take_call_status());
    tensor_new(INTS(3 * MEBIBYTE), WK_INT8, device);
    assert_call_failed(WK_ERROR_MEMORY, "3145728 bytes were requested, with 6291456 of its");
    assert_works(device);
}

/* One launch of each primitive that needs scratch memory. */
static void use_scratch(Device *device)
{
    Tensor *ones = tensor_full(INTS(9000), WK_INT64, device, integer(1));
    Tensor *counts = tensor_new_as(ones, INTS(9000)),
           *few = tensor_view(counts, INTS(40), (int64_t[]){1}, 0);
    Tensor *order = tensor_new_as(few, INTS(40)), *sorted = tensor_new_as(few, INTS(40));
    Tensor *position = tensor_new_as(few, EMPTY_INTS);
    run_scan(REDUCE_SUM, counts, ones, 0);
    run_sort(SORT_DESCENDING, sorted, order, few, 0);
    run_gather(sorted, tensor_view(ones, INTS(40, 40), (int64_t[]){40, 1}, 0),
               TENSORS(order, order), FAULT_INDEX);
    run_scatter(COMBINE_ADD, counts, sorted, TENSORS(order), FAULT_INDEX);
    run_reduce(REDUCE_ARGMAX, position, counts, 1);
    assert_true(tensor_item(position) == 8999 || failed());
}

INTERNAL_TEST(each_host_allocation_may_fail)
{
    Device *device = test_device();
    for (int64_t allowed = 0, mark = temporaries_mark();; allowed++) {
        gpu_empty_cache(device);
        memory_fail_after(allowed);
        use_scratch(device);
        temporaries_release(mark);
        if (memory_fail_after(-1) >= 0)
            break;
        assert_call_failed(WK_ERROR_MEMORY, "out of memory");
    }
    assert_int_equal(usage().memory_in_use, 0);
}
