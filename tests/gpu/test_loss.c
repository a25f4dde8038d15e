/* A worker that dies, hangs or goes mad costs its tensors and nothing else. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wick/tensor.h>

#include "fixture.h"
#include "gpu/roster.h"

static Channel *test_channel(void)
{
    return &roster_session(gpu_of(test_device()))->channel;
}

INTERNAL_TEST(a_killed_worker_is_an_error_that_names_the_signal_and_the_operation)
{
    const int signals[] = {SIGKILL, SIGABRT, SIGBUS};
    const char *names[] = {"(SIGKILL)", "(SIGABRT)", "(SIGBUS)"};
    Tensor *old[COUNT_OF(signals)];
    for (int i = 0; i < COUNT_OF(signals); i++) {
        Device *device = test_device();
        current_call->name = "lstm";
        old[i] = sum_by_product(filled(device, 1));
        current_call->name = "item";
        assert_true(tensor_item(old[i]) == 6);
        pid_t worker = worker_pid(), monitor = parent_of(worker);
        kill(worker, signals[i]);
        assert_ends(worker);
        tensor_item(old[i]);
        assert_call_failed(WK_ERROR_DEVICE_LOST, names[i]);
        assert_non_null(strstr(wk_error_message(), "last operation: lstm"));
        assert_ends(monitor);
        assert_works(device);
        assert_int_not_equal(worker_pid(), worker);
    }
    for (int i = 0; i < COUNT_OF(signals); i++) {
        Tensor *fresh = filled(test_device(), 1);
        run_map(FORMULA_ADD, WK_FLOAT32, fresh, TENSORS(fresh, old[i]));
        assert_call_failed(WK_ERROR_DEVICE_LOST, names[i]);
        assert_true(tensor_item(sum_by_product(fresh)) == 6);
    }
}

TEST(a_lost_tensor_can_be_described_and_released)
{
    const char *name = getenv("WICK_TEST_DEVICE");
    wk_device device;
    assert_ok(wk_device_parse(name ? name : "opencl", &device));
    float data[] = {1, 2, 3};
    wk_tensor old = wk_from_data(data, (int64_t[]){3}, 1, WK_FLOAT32, device);
    wk_device_info about = {.size = sizeof about};
    assert_ok(wk_get_device_info(device, &about));
    assert_true(about.worker_pid > 1);
    kill((pid_t)about.worker_pid, SIGKILL);
    assert_ends((pid_t)about.worker_pid);

    assert_error(wk_to_data(old, data, sizeof data, WK_FLOAT32), WK_ERROR_DEVICE_LOST, "SIGKILL");
    wk_tensor_info info = {.size = sizeof info};
    assert_ok(wk_describe(old, &info));
    assert_int_equal(info.shape[0], 3);
    assert_int_equal(info.device, device);
    double value;
    assert_ok(wk_item(wk_from_data(data + 1, NULL, 0, WK_FLOAT32, device), &value));
    assert_true(value == 2);
}

typedef struct Killing {
    pid_t worker;
    useconds_t delay;
} Killing;

static void *kill_later(void *context)
{
    const Killing *killing = context;
    usleep(killing->delay);
    kill(killing->worker, SIGKILL);
    return NULL;
}

INTERNAL_TEST(kills_at_random_moments_are_all_survived_and_leak_nothing)
{
    const char *setting = getenv("WICK_TEST_KILLS");
    Device *device = test_device();
    assert_works(device);
    int descriptors = count_descriptors(getpid());
    for (long kills = setting ? strtol(setting, NULL, 10) : 8; kills > 0; kills--) {
        Killing killing = {worker_pid(), (useconds_t)random_int(0, 5000)};
        pid_t monitor = parent_of(killing.worker);
        pthread_t killer;
        assert_int_equal(pthread_create(&killer, NULL, kill_later, &killing), 0);
        for (int64_t step = 0, mark = temporaries_mark(); !failed(); step++) {
            Tensor *total = sum_by_product(filled(device, (double)(step % 100)));
            assert_true(step % 4 > 0 || tensor_item(total) == (double)(step % 100 * 6) || failed());
            temporaries_release(mark);
        }
        pthread_join(killer, NULL);
        assert_call_failed(WK_ERROR_DEVICE_LOST, "SIGKILL");
        assert_works(device);
        assert_ends(killing.worker);
        assert_ends(monitor);
    }
    assert_int_equal(count_descriptors(getpid()), descriptors);
}

/* The fault begins after the self-test, and ends with the worker. */
static void assert_loss(const char *fault, const char *timeout, const char *text)
{
    use_fake_driver(fault);
    setenv("FAKE_TRIGGER", TEST_FOLDER "/scratch/trigger/pulled", true);
    fresh_folder("trigger");
    Device *device = test_device();
    assert_works(device);
    pid_t worker = worker_pid();
    shell("touch \"$FAKE_TRIGGER\"");
    setenv("WICK_DEVICE_TIMEOUT", timeout, true);
    tensor_item(sum_by_product(filled(device, 1)));
    assert_call_failed(WK_ERROR_DEVICE_LOST, text);
    assert_ends(worker);
    fresh_folder("trigger");
    unsetenv("WICK_DEVICE_TIMEOUT");
    assert_works(device);
}

ISOLATED_TEST(a_driver_that_aborts_leaves_its_last_words)
{
    assert_loss("abort", "", "assertion failed: shapes do not match\"");
}

ISOLATED_TEST(a_launch_that_the_driver_refuses_loses_the_device)
{
    assert_loss("fail", "", "the launch was refused");
}

ISOLATED_TEST(a_driver_that_hangs_is_stopped)
{
    assert_loss("hang", "1", "hung for 1 s");
}

/* The worker is held too, so that the host has made no progress when it wakes. */
ISOLATED_TEST(time_spent_suspended_is_not_a_hang)
{
    Tensor *total = sum_by_product(filled(test_device(), 1));
    tensor_item(total);
    pid_t host = getpid(), worker = stop_worker(), lid = fork_in_call();
    if (lid == 0) {
        usleep(100 * 1000);
        kill(host, SIGSTOP);
        usleep(1100 * 1000);
        kill(host, SIGCONT);
        usleep(100 * 1000);
        _exit(kill(worker, SIGCONT));
    }
    setenv("WICK_DEVICE_TIMEOUT", "1", true);
    assert_true(tensor_item(total) == 6);
    wait_for_child(lid);
}

ISOLATED_TEST(a_bad_timeout_is_an_error)
{
    setenv("WICK_DEVICE_TIMEOUT", "5 min", true);
    device_open(test_device_id());
    assert_call_failed(WK_ERROR_VALUE, "WICK_DEVICE_TIMEOUT is \"5 min\"");
    unsetenv("WICK_DEVICE_TIMEOUT");
    assert_works(test_device());
}

/* With the worker held still, this process stands in for it. */
INTERNAL_TEST(scribbles_on_the_shared_memory_are_noticed)
{
    enum { BEYOND_THE_COMMANDS, BACKWARD, SCRIBBLES };
    for (int scribble = 0; scribble < SCRIBBLES; scribble++) {
        Tensor *value = tensor_from_data(&(float){1}, EMPTY_INTS, WK_FLOAT32, test_device());
        tensor_item(value);
        pid_t worker = stop_worker();
        Shared *shared = test_channel()->process.shared;
        shared->finished = scribble == BACKWARD ? 0 : INT64_MAX;
        shared->operation = -7;
        tensor_item(value);
        assert_call_failed(WK_ERROR_DEVICE_LOST, "corrupted the memory");
        assert_ends(worker);
    }
}

static wk_bool forge_reply(void *context)
{
    Shared *shared = context;
    shared->reply.position = shared->written;
    shared->finished = shared->written;
    return false;
}

INTERNAL_TEST(a_reply_without_its_checksum_is_not_believed)
{
    Tensor *value = tensor_from_data(&(float){1}, EMPTY_INTS, WK_FLOAT32, test_device());
    stop_worker();
    host_hooks = (wk_host){.context = test_channel()->process.shared, .interrupted = forge_reply};
    tensor_item(value);
    host_hooks = (wk_host){0};
    assert_call_failed(WK_ERROR_DEVICE_LOST, "corrupted the memory");
}

/* Nobody is left to read the bell, which would raise SIGPIPE. */
INTERNAL_TEST(a_killed_monitor_takes_its_worker_along_and_raises_no_signal_in_the_host)
{
    Tensor *tensor = filled(test_device(), 1);
    assert_works(test_device());
    pid_t worker = worker_pid(), monitor = parent_of(worker);
    assert_reaches(worker, "S");
    signal(SIGPIPE, SIG_DFL);
    kill(monitor, SIGKILL);
    assert_ends(monitor);
    assert_ends(worker);
    tensor_item(sum_by_product(tensor));
    assert_call_failed(WK_ERROR_DEVICE_LOST, "vanished, and its monitor with it");
    assert_works(test_device());
}
