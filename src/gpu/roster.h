/* Which devices there are. A worker is asked once for each kind, since even listing them runs the
 * driver's code. */
#ifndef WICK_GPU_ROSTER_H
#define WICK_GPU_ROSTER_H

#include "gpu/session.h"

typedef enum Verdict { VERDICT_NONE, VERDICT_TRUSTED, VERDICT_REFUSED } Verdict;

/* Which launches get a special program: all do in the self-test, and none if that fails. */
typedef enum Specializing { SPECIALIZE_LARGE, SPECIALIZE_ALL, SPECIALIZE_NONE } Specializing;

typedef struct Gpu {
    Device device;
    const char *driver;
    int index; /* among the driver's devices */
    DeviceFacts facts;
    Session *session; /* the latest, which may be lost; NULL before the first */

    Verdict verdict;
    char self_test[MESSAGE_SIZE]; /* the verdict in words */
    bool uses_library, uses_convolver;
    char libraries[2 * sizeof((DeviceFacts *)0)->library + 2]; /* the names of those two */
    bool tries_tf32; /* in the self-test, whatever the user allows */
    Specializing specializing;
    bool is_distrusted[KERNEL_COUNT]; /* the fused kernels that failed the self-test */
    Thread *tester;                   /* while the self-test runs, and in which process */
    pid_t tester_pid;
} Gpu;

static inline Gpu *gpu_of(Device *device)
{
    return (Gpu *)device;
}

/* How many devices there are of `kind`, which is not the CPU's. Having none is no failure. */
int roster_count(wk_device kind);

/* The device `id`, which may be untested, or NULL after failing with the reason. */
Gpu *roster_find(wk_device id);

/* The device's live session, which is started if need be. NULL after failing. */
Session *roster_session(Gpu *gpu);

/* If the call has failed because of a device or its driver, clears that failure, writes its
 * cause to `reason`, which has MESSAGE_SIZE, and returns true. */
bool take_device_failure(char *reason);

#endif
