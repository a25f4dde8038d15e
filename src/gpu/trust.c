/* Running the self-test, and what follows from its outcome. */
#include "gpu/trust.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

enum { NAP_MILLISECONDS = 10, MOST_REASON_BYTES = 400 };

/* A tester in the process that this one was forked from is not waited for. */
static void wait_for_tester(const Gpu *gpu)
{
    while (gpu->tester_pid == getpid() && !call_interrupted()) {
        if (gpu->tester == current_call->thread) {
            fail(WK_ERROR_STATE, "%s cannot be used from an interrupt hook during its self-test",
                 gpu->device.name);
            return;
        }
        Call *call = call_detach();
        poll(NULL, 0, NAP_MILLISECONDS);
        call_attach(call);
    }
}

static void run_check(Gpu *gpu, void (*check)(Device *device, bool has_float64))
{
    int64_t mark = temporaries_mark();
    check(&gpu->device, gpu->facts.has_float64);
    temporaries_release(mark);
    gpu->session->peak_bytes = 0; /* the user's figures start here */
}

/* Compiling is most of a first self-test's time, and so a dry run finds out what can be compiled
 * side by side. Should the device fail in it, the test itself will show how. */
static void rehearse(Gpu *gpu, const SelfTest *test)
{
    char reason[MESSAGE_SIZE];
    Session *session = gpu->session;
    session->references++;
    session_begin_rehearsal(session);
    for (Kernel kernel = KERNEL_RANDOM + 1; kernel < KERNEL_COUNT && !failed(); kernel++)
        test->fused(&gpu->device, kernel);
    gpu->specializing = SPECIALIZE_ALL;
    run_check(gpu, test->special_programs);
    gpu->specializing = SPECIALIZE_LARGE;
    run_check(gpu, test->primitives); /* which ends by missing the fault that it provoked */
    take_device_failure(reason);
    session_end_rehearsal(session);
    take_device_failure(reason);
    session_release(session);
}

/* Returns whether all are right. One that kills the worker is only wrong: another will start. */
static bool check_fused_kernels(Gpu *gpu, const SelfTest *test)
{
    char reason[MESSAGE_SIZE];
    bool are_right = true;
    for (Kernel kernel = KERNEL_RANDOM + 1; kernel < KERNEL_COUNT && !failed(); kernel++) {
        gpu->is_distrusted[kernel] = false;
        test->fused(&gpu->device, kernel);
        if (!take_device_failure(reason))
            continue;
        gpu->is_distrusted[kernel] = true;
        are_right = false;
        snprintf(gpu->self_test, MESSAGE_SIZE, "passed without a fused kernel: %.*s",
                 MOST_REASON_BYTES, reason);
        host_warn("%s will use the plain form of a fused kernel that failed its self-test: %s",
                  gpu->device.name, reason);
    }
    return are_right;
}

/* Returns whether they are right. */
static bool check_specializing(Gpu *gpu, const SelfTest *test)
{
    char reason[MESSAGE_SIZE];
    gpu->specializing = SPECIALIZE_ALL;
    run_check(gpu, test->special_programs);
    gpu->specializing = SPECIALIZE_LARGE;
    if (!take_device_failure(reason))
        return true;
    gpu->specializing = SPECIALIZE_NONE;
    snprintf(gpu->self_test, MESSAGE_SIZE, "passed without specialised kernels: %.*s",
             MOST_REASON_BYTES, reason);
    host_warn("%s will use its general kernels for large tensors too, since a specialised one "
              "failed its self-test: %s",
              gpu->device.name, reason);
    return false;
}

/* Runs `check` with a library in use, and returns whether that may go on. */
static bool check_library(Gpu *gpu, void (*check)(Device *device, bool has_float64),
                          const char *name, const char *job)
{
    char reason[MESSAGE_SIZE];
    run_check(gpu, check);
    if (!take_device_failure(reason))
        return true;
    snprintf(gpu->self_test, MESSAGE_SIZE, "passed without %s: %.*s", name, MOST_REASON_BYTES,
             reason);
    host_warn("%s will use wick's own %s, since %s failed its self-test: %s", gpu->device.name, job,
              name, reason);
    return false;
}

/* Puts the libraries to use that there are, and returns whether all are right. */
static bool check_libraries(Gpu *gpu, const SelfTest *test, const DeviceFacts *facts)
{
    gpu->uses_library = facts->library[0];
    if (!facts->is_trusted && gpu->uses_library)
        gpu->uses_library =
            check_library(gpu, test->large_products, facts->library, "matrix product");
    gpu->uses_convolver = facts->convolver[0];
    for (int turn = 0; turn < 2 && !facts->is_trusted && gpu->uses_convolver; turn++) {
        gpu->tries_tf32 = turn;
        gpu->uses_convolver =
            check_library(gpu, test->large_convolutions, facts->convolver, "convolution");
    }
    snprintf(gpu->libraries, sizeof gpu->libraries, "%s%s%s",
             gpu->uses_library ? facts->library : "",
             gpu->uses_library && gpu->uses_convolver ? ", " : "",
             gpu->uses_convolver ? facts->convolver : "");
    return gpu->uses_library == (facts->library[0] != 0) &&
           gpu->uses_convolver == (facts->convolver[0] != 0);
}

/* Only a flawless result is remembered, so every process is warned of anything less. */
static void examine(Gpu *gpu, const SelfTest *test)
{
    char reason[MESSAGE_SIZE];
    const DeviceFacts facts = gpu->session->facts;
    snprintf(gpu->self_test, MESSAGE_SIZE, "passed");
    gpu->uses_library = gpu->uses_convolver = false;
    gpu->specializing = SPECIALIZE_LARGE;
    if (!facts.is_trusted && facts.compiles_ahead)
        rehearse(gpu, test);
    if (!facts.is_trusted)
        run_check(gpu, test->primitives);
    if (take_device_failure(reason)) {
        snprintf(gpu->self_test, MESSAGE_SIZE, "failed: %.*s", MOST_REASON_BYTES, reason);
        gpu->verdict = VERDICT_REFUSED;
        channel_close(&gpu->session->channel);
        return;
    }
    bool is_flawless = facts.is_trusted || check_fused_kernels(gpu, test);
    if (!facts.is_trusted && !failed())
        is_flawless &= check_specializing(gpu, test);
    if (check_libraries(gpu, test, &facts) && is_flawless && !facts.is_trusted && !failed())
        channel_send(&gpu->session->channel, &(Command){COMMAND_TRUST}, NULL);
    gpu->verdict = failed() ? VERDICT_NONE : VERDICT_TRUSTED;
}

/* The test must not be recorded, nor see the user's switches. */
void trust_decide(Gpu *gpu, const SelfTest *test)
{
    if (gpu->verdict == VERDICT_NONE)
        wait_for_tester(gpu);
    if (gpu->verdict != VERDICT_NONE || failed())
        return;
    gpu->tester = current_call->thread;
    gpu->tester_pid = getpid();
    if (roster_session(gpu)) {
        Modes modes = *thread_modes();
        *thread_modes() = (Modes){0};
        examine(gpu, test);
        *thread_modes() = modes;
    }
    gpu->tester_pid = 0;
}
