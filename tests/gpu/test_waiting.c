/* Waiting for a worker: other threads go on, the wait can be interrupted, and the ring stays whole.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/library.h"
#include "fixture.h"
#include "gpu/protocol.h"

INTERNAL_TEST(data_larger_than_the_ring_goes_there_and_back)
{
    enum { COUNT = 3 * RING_BYTES / 8 + 5 };
    int64_t *data = temporary_array(COUNT, sizeof *data),
            *back = temporary_array(COUNT, sizeof *back);
    for (int64_t i = 0; i < COUNT; i++)
        data[i] = i * 7919;
    tensor_to_data(tensor_from_data(data, INTS(COUNT), WK_INT64, test_device()), back, WK_INT64);
    assert_int_equal(memcmp(data, back, COUNT * sizeof *data), 0);
}

static void increment(Tensor *counter)
{
    run_map(FORMULA_ADD, WK_INT64, counter, TENSORS(counter, integer(1)));
}

INTERNAL_TEST(an_interrupted_read_or_allocation_leaves_the_device_as_it_was)
{
    Device *device = test_device();
    Tensor *first = tensor_full(EMPTY_INTS, WK_INT64, device, integer(11));
    Tensor *second = tensor_full(EMPTY_INTS, WK_INT64, device, integer(22));
    gpu_empty_cache(device);
    pid_t worker = stop_worker();
    host_hooks = (wk_host){.interrupted = interrupt_always};
    tensor_item(first);
    wk_status reading = take_call_status();
    tensor_new(INTS(12345), WK_FLOAT32, device);
    host_hooks = (wk_host){0};
    kill(worker, SIGCONT);
    assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
    assert_int_equal(reading, WK_ERROR_INTERRUPTED);
    assert_int_equal(tensor_item_integer(second), 22);
    assert_works(device);
    assert_int_equal(worker_pid(), worker);
}

INTERNAL_TEST(a_launch_that_is_interrupted_at_a_full_ring_is_not_run)
{
    Tensor *counter = tensor_full(EMPTY_INTS, WK_INT64, test_device(), integer(0));
    increment(counter);
    tensor_item(counter);
    pid_t worker = stop_worker();
    host_hooks = (wk_host){.interrupted = interrupt_always};
    int64_t launched = 1;
    for (increment(counter); !failed(); increment(counter))
        launched++;
    host_hooks = (wk_host){0};
    kill(worker, SIGCONT);
    assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
    assert_true(launched > 1000);
    assert_int_equal(tensor_item_integer(counter), launched);
}

typedef struct Bystander {
    pid_t worker;
    Tensor *tensor;
    int64_t value;
} Bystander;

static wk_bool wake_worker_and_read(void *context)
{
    Bystander *bystander = context;
    Call call;
    library_enter(&call, "bystander");
    host_hooks = (wk_host){0};
    kill(bystander->worker, SIGCONT);
    bystander->value = tensor_item_integer(bystander->tensor);
    call_end(&call);
    return false;
}

static void *wake_worker_and_read_in_thread(void *context)
{
    wake_worker_and_read(context);
    return NULL;
}

/* The worker moves only once the bystander has got into wick, while the first read is waiting. */
INTERNAL_TEST(another_thread_or_the_interrupt_hook_may_use_the_device_during_a_wait)
{
    for (int is_hook = 0; is_hook < 2; is_hook++) {
        Tensor *mine = tensor_full(EMPTY_INTS, WK_INT64, test_device(), integer(11));
        Bystander bystander = {.tensor =
                                   tensor_full(EMPTY_INTS, WK_INT64, test_device(), integer(22))};
        bystander.worker = stop_worker();
        pthread_t thread;
        if (is_hook)
            host_hooks = (wk_host){.context = &bystander, .interrupted = wake_worker_and_read};
        else
            pthread_create(&thread, NULL, wake_worker_and_read_in_thread, &bystander);
        int64_t value = tensor_item_integer(mine);
        Call *call = call_detach();
        if (!is_hook)
            pthread_join(thread, NULL);
        call_attach(call);
        assert_int_equal(value, 11);
        assert_int_equal(bystander.value, 22);
    }
}

enum { THREADS = 4, STEPS = 40 };

static void *count_right_sums(void *context)
{
    int *count = context, start = *count;
    *count = 0;
    for (int step = 0; step < STEPS; step++) {
        Call call;
        library_enter(&call, "thread");
        Tensor *total = sum_by_product(filled(device_open(test_device_id()), start + step));
        *count += tensor_item(total) == 6 * (start + step);
        call_end(&call);
    }
    return NULL;
}

ISOLATED_TEST(threads_that_meet_a_device_at_once_share_one_worker)
{
    pthread_t threads[THREADS];
    int counts[THREADS], descriptors = count_descriptors(getpid());
    Call *call = call_detach();
    for (int i = 0; i < THREADS; i++) {
        counts[i] = 1000 * i;
        pthread_create(&threads[i], NULL, count_right_sums, &counts[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    call_attach(call);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(counts[i], STEPS);
    assert_int_equal(count_descriptors(getpid()), descriptors + 2);
}

/* The worker inherits the limit, so it can answer only while the host has given the core up. */
ISOLATED_TEST(one_core_is_enough_for_both_sides)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    assert_int_equal(sched_setaffinity(0, sizeof cores, &cores), 0);
    for (int round = 0; round < 50; round++)
        assert_works(test_device());
    assert_int_equal(sched_getaffinity(worker_pid(), sizeof cores, &cores), 0);
    assert_int_equal(CPU_COUNT(&cores), 1);
}

static int64_t count_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

INTERNAL_TEST(neither_side_spins_while_it_waits)
{
    Tensor *value = tensor_full(EMPTY_INTS, WK_INT64, test_device(), integer(1));
    tensor_item(value);
    assert_reaches(worker_pid(), "S");
    pid_t worker = stop_worker();
    int64_t sleeps = count_sleeps();
    host_hooks = (wk_host){.interrupted = interrupt_always};
    tensor_item(value);
    host_hooks = (wk_host){0};
    sleeps = count_sleeps() - sleeps;
    kill(worker, SIGCONT);
    assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
    assert_true(sleeps > 0);
}
