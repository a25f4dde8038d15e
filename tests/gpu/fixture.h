/* What the tests of devices share. They use the device that WICK_TEST_DEVICE names, or opencl. */
#ifndef WICK_TESTS_GPU_FIXTURE_H
#define WICK_TESTS_GPU_FIXTURE_H

#include <sys/types.h>

#include "gpu/gpu.h"
#include "support/test.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

/* An INTERNAL_TEST in a new process, which has met no device yet and may change its own state. */
#define ISOLATED_TEST(name)               \
    static void name##_body(void);        \
    INTERNAL_TEST(name)                   \
    {                                     \
        run_isolated(#name, name##_body); \
    }                                     \
    static void name##_body(void)

void run_isolated(const char *name, void (*body)(void));

wk_device test_device_id(void);
Device *test_device(void);
pid_t worker_pid(void);

/* Has later workers be the fake one of fake/drivers.c, with this fault. */
void use_fake_driver(const char *fault);

/* A new, empty folder under the build folder. The text lasts until the next use. */
const char *fresh_folder(const char *name);

/* Gives this process a cache of its own that has the usual kernels and no self-test's result. */
const char *use_untested_cache(void);

/* Runs a shell command, which must succeed. */
PRINTF_LIKE(1, 2) void shell(const char *format, ...);

/* A 2 by 3 tensor of `value`, and a launch that sums its product with a 3 by 1 tensor of ones. */
Tensor *filled(Device *device, double value);
Tensor *sum_by_product(Tensor *tensor);

/* The device computes such a sum rightly. */
void assert_works(Device *device);

/* These wait a few seconds at most. A zombie has ended. */
void assert_ends(pid_t pid);
void wait_for_child(pid_t pid);

/* Waits until the process is in one of these states of /proc, such as "S" for sleeping. */
void assert_reaches(pid_t pid, const char *states);

/* Holds the worker still until it gets SIGCONT, and returns its pid. */
pid_t stop_worker(void);

pid_t parent_of(pid_t pid);
int count_descriptors(pid_t pid);

/* fork, from inside a call, which goes on in both processes. */
pid_t fork_in_call(void);

#endif
