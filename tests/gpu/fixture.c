/* Devices, processes and folders for the tests. */
#include "fixture.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 20000 };

__attribute__((constructor)) static void set_up_the_environment_of_workers(void)
{
    setenv("WICK_CACHE_DIR", TEST_FOLDER "/cache/wick", false);
    setenv("POCL_CACHE_DIR", TEST_FOLDER "/cache/pocl", false);
    setenv("CUDA_CACHE_PATH", TEST_FOLDER "/cache/cuda", false);
    /* In a worker, ASan would trace every allocation of the driver's compiler, and CUDA needs the
     * addresses that it guards. */
    setenv("ASAN_OPTIONS", "malloc_context_size=0:quarantine_size_mb=8:protect_shadow_gap=0",
           false);
}

void shell(const char *format, ...)
{
    char command[4 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    pid_t pid;
    int status;
    assert_int_equal(
        posix_spawn(&pid, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", command, NULL}, environ),
        0);
    if (waitpid(pid, &status, 0) != pid || status != 0)
        fail_test("this failed: %s", command);
}

void run_isolated(const char *name, void (*body)(void))
{
    if (getenv("WICK_TEST_IS_ISOLATED"))
        body();
    else
        shell("output=$(WICK_TEST_IS_ISOLATED=1 '" TEST_FOLDER "/test_gpu' %s 2>&1) || "
              "{ echo \"$output\" >&2; exit 1; }",
              name);
}

wk_device test_device_id(void)
{
    const char *name = getenv("WICK_TEST_DEVICE");
    return device_parse(name ? name : "opencl");
}

Device *test_device(void)
{
    Device *device = device_open(test_device_id());
    assert_ok(take_call_status());
    return device;
}

pid_t worker_pid(void)
{
    wk_device_info info = gpu_describe(test_device_id());
    assert_ok(take_call_status());
    assert_true(info.worker_pid > 1);
    return (pid_t)info.worker_pid;
}

void use_fake_driver(const char *fault)
{
    setenv("WICK_WORKER", TEST_FOLDER "/fake-worker", true);
    setenv("FAKE_DRIVER", fault, true);
}

const char *fresh_folder(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, TEST_FOLDER "/scratch/%s", name);
    shell("rm -rf '%s' && mkdir -p '%s'", path, path);
    return path;
}

/* A self-test's result is the only small entry. */
const char *use_untested_cache(void)
{
    const char *folder = fresh_folder("cache");
    shell("mkdir -p \"$WICK_CACHE_DIR\" && "
          "find \"$WICK_CACHE_DIR\" -type f -size +100c -exec ln -t '%s' {} +",
          folder);
    setenv("WICK_CACHE_DIR", folder, true);
    return getenv("WICK_CACHE_DIR");
}

Tensor *filled(Device *device, double value)
{
    return tensor_full(INTS(2, 3), WK_FLOAT32, device, real(value));
}

Tensor *sum_by_product(Tensor *tensor)
{
    Tensor *rows = tensor_new_as(tensor, INTS(2, 1)), *total = tensor_new_as(tensor, EMPTY_INTS);
    run_matmul(rows, tensor, tensor_full(INTS(3, 1), WK_FLOAT32, device_of(tensor), real(1)), NULL);
    run_reduce(REDUCE_SUM, total, rows, dims_all(rows->ndim));
    return total;
}

void assert_works(Device *device)
{
    double total = tensor_item(sum_by_product(filled(device, 1.5)));
    assert_ok(take_call_status());
    assert_true(total == 9);
}

/* The process's state letter, or 'X' if there is none, and its parent. */
static char read_state(pid_t pid, pid_t *parent)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    FILE *file = fopen(text, "r");
    const char *fields = file && fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    if (file)
        fclose(file);
    *parent = fields ? (pid_t)strtol(fields + 3, NULL, 10) : 0;
    return fields ? fields[2] : 'X';
}

pid_t parent_of(pid_t pid)
{
    pid_t parent;
    read_state(pid, &parent);
    assert_true(parent > 0);
    return parent;
}

void assert_reaches(pid_t pid, const char *states)
{
    pid_t parent;
    for (int waited = 0; !strchr(states, read_state(pid, &parent)); waited++) {
        if (waited == PATIENCE_MS)
            fail_test("process %d never reached a state in %s", (int)pid, states);
        usleep(1000);
    }
}

void assert_ends(pid_t pid)
{
    assert_reaches(pid, "XZ");
}

pid_t stop_worker(void)
{
    pid_t worker = worker_pid();
    kill(worker, SIGSTOP);
    assert_reaches(worker, "T");
    return worker;
}

void wait_for_child(pid_t pid)
{
    int status;
    assert_ends(pid);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

int count_descriptors(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

pid_t fork_in_call(void)
{
    Suspension suspension = call_suspend();
    pid_t pid = fork();
    call_resume(suspension);
    assert_true(pid >= 0);
    return pid;
}
