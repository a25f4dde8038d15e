/* The host's hooks, the thread pool, and fork. */
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/host.h"
#include "base/pool.h"
#include "support/tensors.h"

typedef struct Seen {
    int begun, ended, polls;
    char warning[MESSAGE_SIZE];
} Seen;

static void *begin_long_call(void *context)
{
    Seen *seen = context;
    seen->begun++;
    return &seen->begun;
}

static void end_long_call(void *context, void *token)
{
    Seen *seen = context;
    seen->ended += token == &seen->begun;
}

static void warn(void *context, const char *message)
{
    strncpy(((Seen *)context)->warning, message, MESSAGE_SIZE - 1);
}

TEST(the_host_hears_of_long_calls_and_warnings)
{
    Seen seen = {0};
    wk_tensor small = floats(INTS(2), 1, 2), large = wk_ones(SIZES(300, 300), NULL);
    assert_ok(wk_set_host(
        &(wk_host){sizeof(wk_host), &seen, begin_long_call, end_long_call, NULL, warn}));
    wk_mse_loss(small, floats(INTS(2, 1), 1, 2), NULL);
    int begun_by_small = seen.begun;
    wk_matmul(large, large);
    assert_ok(wk_set_host(NULL));
    assert_int_equal(begun_by_small, 0);
    assert_true(seen.begun == 1 && seen.ended == 1);
    assert_non_null(strstr(seen.warning, "mse_loss: target has shape [2, 1]"));
}

static wk_bool count_and_interrupt(void *context)
{
    return ++((Seen *)context)->polls;
}

static void nap(void *done, int64_t task UNUSED, int lane UNUSED)
{
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    atomic_fetch_add((_Atomic int *)done, 1);
}

INTERNAL_TEST(an_interrupt_stops_only_work_that_allows_it)
{
    Seen seen = {0};
    _Atomic int done = 0;
    host_hooks = (wk_host){.context = &seen, .interrupted = count_and_interrupt};
    pool_run(&(Work){nap, &done, 30, INT32_MAX});
    int done_by_steadfast = atomic_exchange(&done, 0);
    pool_run(&(Work){nap, &done, 100000, INT32_MAX, .is_interruptible = true});
    host_hooks = (wk_host){0};
    assert_int_equal(done_by_steadfast, 30);
    assert_true(done < 100000 && seen.polls == 1);
    assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
}

enum { TASKS = 500, LANES = 4 };

typedef struct Tally {
    _Atomic int runs[TASKS], inside[LANES], clashes;
} Tally;

static void tally(void *context, int64_t task, int lane)
{
    Tally *counts = context;
    counts->clashes += atomic_fetch_add(&counts->inside[lane], 1);
    counts->runs[task]++;
    counts->inside[lane]--;
}

INTERNAL_TEST(the_pool_runs_each_task_once_and_never_shares_a_lane)
{
    int threads = pool_thread_count();
    pool_set_thread_count(LANES);
    assert_int_equal(pool_lanes(TASKS, 1000), 1);
    for (int round = 0; round < 200; round++) {
        Tally counts = {0};
        int64_t tasks = random_int(0, TASKS);
        int64_t nanoseconds = round % 3 ? tasks * random_int(0, 15000) : INT32_MAX;
        pool_run(&(Work){tally, &counts, tasks, nanoseconds, (int)random_int(1, LANES)});
        for (int64_t task = 0; task < TASKS; task++)
            assert_int_equal(counts.runs[task], task < tasks);
        assert_int_equal(counts.clashes, 0);
    }
    pool_set_thread_count(threads);
}

TEST(a_forked_child_goes_on_computing_with_threads)
{
    int64_t threads = 0;
    assert_ok(wk_get_num_threads(&threads));
    assert_ok(wk_set_num_threads(3));
    wk_tensor x = wk_ones(SIZES(200, 100), NULL), y = wk_transpose(x, 0, 1);
    assert_true(item_of(wk_sum(wk_matmul(x, y), NULL)) == 4e6);
    pid_t child = fork();
    if (child == 0) {
        double total = 0;
        alarm(60);
        _exit(wk_item(wk_sum(wk_matmul(x, y), NULL), &total) == WK_OK && total == 4e6 ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(wk_set_num_threads(threads));
}
