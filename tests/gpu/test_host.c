/* Starting a worker from hosts of every temper, and leaving them as they were. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/library.h"
#include "fixture.h"

static void lose_device(int signal, const char *text)
{
    pid_t worker = worker_pid();
    kill(worker, signal);
    assert_ends(worker);
    gpu_backend.wait(test_device());
    assert_call_failed(WK_ERROR_DEVICE_LOST, text);
}

static void assert_no_children(void)
{
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

INTERNAL_TEST(the_host_gains_no_child_and_the_worker_is_out_of_reach_of_its_terminal)
{
    pid_t worker = worker_pid();
    assert_no_children();
    assert_int_not_equal(getsid(worker), getsid(0));
    assert_int_not_equal(getsid(parent_of(worker)), getsid(0));
}

ISOLATED_TEST(the_signals_that_a_host_ignores_or_blocks_are_its_own_affair)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigaddset(&blocked, SIGTERM);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGALRM, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    lose_device(SIGALRM, "killed by signal 14");
    lose_device(SIGTERM, "SIGTERM");
}

static void reap_all(int signal UNUSED)
{
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

ISOLATED_TEST(a_host_that_reaps_every_child_still_learns_how_the_worker_died)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_all}, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    lose_device(SIGBUS, "SIGBUS");
}

ISOLATED_TEST(a_host_that_adopts_orphans_as_pid_1_does_is_left_no_zombie)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    assert_int_equal(parent_of(parent_of(worker_pid())), getpid());
    lose_device(SIGKILL, "SIGKILL");
    assert_no_children();
}

static void *start_worker(void *pid)
{
    Call call;
    library_enter(&call, "thread");
    *(pid_t *)pid = (pid_t)gpu_describe(test_device_id()).worker_pid;
    call_end(&call);
    return NULL;
}

ISOLATED_TEST(a_worker_outlives_the_thread_that_started_it)
{
    pid_t worker;
    pthread_t thread;
    Call *call = call_detach();
    pthread_create(&thread, NULL, start_worker, &worker);
    pthread_join(thread, NULL);
    call_attach(call);
    assert_works(test_device());
    assert_int_equal(worker_pid(), worker);
}

ISOLATED_TEST(the_worker_keeps_none_of_the_hosts_descriptors)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    int inheritable = fcntl(ends[1], F_DUPFD, 100);
    close(ends[1]);
    assert_works(test_device());
    close(inheritable);
    char byte;
    assert_int_equal(read(ends[0], &byte, 1), 0);
}

ISOLATED_TEST(closed_standard_streams_stay_closed)
{
    int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 100), taken = 0;
    fflush(NULL);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        close(stream);
    Device *device = device_open(test_device_id());
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        taken += fcntl(stream, F_GETFD) >= 0;
    dup2(errors, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    assert_int_equal(taken, 0);
    assert_works(device);
}

ISOLATED_TEST(a_forked_child_gets_a_worker_of_its_own_and_leaves_the_parents_alone)
{
    Tensor *total = sum_by_product(filled(test_device(), 1));
    pid_t worker = worker_pid(), child = fork_in_call();
    if (child == 0) {
        tensor_item(total);
        assert_call_failed(WK_ERROR_DEVICE_LOST, "forked");
        assert_works(test_device());
        _exit(worker_pid() == worker);
    }
    wait_for_child(child);
    assert_true(tensor_item(total) == 6);
    assert_int_equal(worker_pid(), worker);
}

/* The heir is forked behind the C library's back, so it keeps the host's sockets open. */
static void assert_worker_ends_with_host(bool has_heir)
{
    enum { WORKER, MONITOR, HEIR, PROCESSES };
    pid_t pids[PROCESSES];
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t host = fork_in_call();
    if (host == 0) {
        pids[WORKER] = stop_worker();
        pids[MONITOR] = parent_of(pids[WORKER]);
        pids[HEIR] = has_heir ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : getpid();
        if (pids[HEIR] == 0 || write(ends[1], pids, sizeof pids) == sizeof pids)
            sleep(60);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], pids, sizeof pids), sizeof pids);
    kill(host, SIGKILL);
    assert_ends(pids[WORKER]);
    assert_ends(pids[MONITOR]);
    assert_true(pids[HEIR] > 1);
    kill(pids[HEIR], SIGKILL);
}

ISOLATED_TEST(no_worker_outlives_its_host)
{
    assert_worker_ends_with_host(false);
    assert_worker_ends_with_host(true);
}

/* Has a shell script run as the worker. In it, $real is the true one. */
static void wrap_worker(const char *script)
{
    setenv("WICK_WORKER", TEST_FOLDER "/scratch/wrapper/wick-worker", true);
    fresh_folder("wrapper");
    FILE *file = fopen(getenv("WICK_WORKER"), "w");
    assert_non_null(file);
    fprintf(file, "#!/bin/sh\nreal='" TEST_FOLDER "/wick-worker'\n%s\n", script);
    fclose(file);
    shell("chmod +x \"$WICK_WORKER\"");
}

ISOLATED_TEST(the_shared_memory_cannot_be_truncated)
{
    wrap_worker(
        "[ -s /proc/self/fd/5 ] && ! truncate -s 0 /proc/self/fd/5 && exec \"$real\" \"$@\"");
    assert_works(test_device());
}

ISOLATED_TEST(a_limit_on_file_sizes_is_an_error_and_not_a_signal)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    device_open(test_device_id());
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_call_failed(WK_ERROR_DEVICE, "ulimit -f");
    assert_works(test_device());
}

ISOLATED_TEST(a_worker_that_has_lost_its_permission_to_run_still_runs)
{
    shell("install -m 644 '" TEST_FOLDER "/wick-worker' '%s'", fresh_folder("unrunnable"));
    setenv("WICK_WORKER", TEST_FOLDER "/scratch/unrunnable/wick-worker", true);
    assert_works(test_device());
}

ISOLATED_TEST(a_missing_worker_means_no_devices_and_using_one_says_why)
{
    int descriptors = count_descriptors(getpid());
    setenv("WICK_WORKER", TEST_FOLDER "/no-such-worker", true);
    assert_int_equal(gpu_count(WK_OPENCL), 0);
    assert_int_equal(gpu_best(), WK_CPU);
    device_open(WK_OPENCL);
    assert_call_failed(WK_ERROR_DEVICE, "no-such-worker: No such file");
    assert_int_equal(count_descriptors(getpid()), descriptors);
}

ISOLATED_TEST(a_worker_of_another_version_says_so)
{
    wrap_worker("exec \"$real\" 'wick 0.0.1' \"$2\" \"$3\"");
    device_open(test_device_id());
    assert_call_failed(WK_ERROR_DEVICE, "but the library is wick 0.0.1; reinstall wick");
}
