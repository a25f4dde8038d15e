/* The C library's functions, defined again in the program so that every library calls these. They
 * run before ASan has started, so this file is built without it. */
#include "injection.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

Plan *plan;
Tally tally;

const char *const call_names[CALL_COUNT] = {
    "memory_allocate",
#define CALL(name, ...) #name,
#include "calls.def"
#undef CALL
};

static bool is_in_worker;
static _Thread_local bool is_main, is_subject, is_shortened;
static _Thread_local int depth; /* of real calls, whose own calls are left alone */

/* The real function is ASan's where that has one. */
#define DECLARE(name, Result, parameters)            \
    Result failing_##name parameters __asm__(#name); \
    Result __interceptor_##name parameters __attribute__((weak));
#define REAL(name)                                                                    \
    ({                                                                                \
        static __typeof__(failing_##name) *real = __interceptor_##name;               \
        real ? real : (real = (__typeof__(failing_##name) *)dlsym(RTLD_NEXT, #name)); \
    })

#define CALL(name, traits, error, Result, parameters, ...) DECLARE(name, Result, parameters)
#include "calls.def"
#undef CALL
DECLARE(free, void, (void *block))

void plan_open(bool is_worker)
{
    int file = open(getenv(PLAN_VARIABLE), O_RDWR | O_CREAT, 0600);
    void *memory = posix_fallocate(file, 0, sizeof *plan) == 0
                       ? mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        _exit(EXIT_FAILURE);
    close(file);
    plan = memory;
    is_main = true;
    is_in_worker = is_worker;
}

void become_subject(void)
{
    is_subject = true;
}

static bool is_watched(void)
{
    return is_subject && depth == 0 && plan->is_armed && plan->fault.is_in_worker == is_in_worker;
}

/* A disk that fills takes half of a write, and refuses the next. */
int refusal_of(CallNumber call, int traits, int usual_error)
{
    const Injection *fault = &plan->fault;
    int64_t past = is_watched() && traits & fault->traits ? plan->calls++ - fault->successes : -1;
    if (past < 0 || (past > 0 && !fault->lasts))
        return 0;
    if (past == 0)
        plan->first_failure = call;
    plan->has_failed[call] = plan->has_ever_failed[call] = true;
    is_shortened = fault->error == SHORT_TRANSFER ||
                   (fault->error == ENOSPC && past == 0 && traits & TRANSFERS);
    return is_shortened ? 0 : fault->error == USUAL_ERROR ? usual_error : fault->error;
}

/* The pool's helpers take no memory, but ASan does while it starts them, which nobody waits for. */
static void count_blocks(int change)
{
    if (is_main || is_subject)
        tally.blocks += change;
}

static size_t portion(size_t bytes)
{
    bool is_half = is_shortened;
    is_shortened = false;
    return is_half ? (bytes + 1) / 2 : bytes;
}

/* As opposed to the pipes and sockets between the host, the monitor and the worker. */
static bool is_file(int descriptor)
{
    struct stat status;
    return REAL(fstat64)(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

#define CALL(name, traits, error, Result, parameters, arguments, failure, afterwards) \
    Result failing_##name parameters                                                  \
    {                                                                                 \
        int refusal = is_watched() ? refusal_of(CALL_##name, traits, error) : 0;      \
        depth++;                                                                      \
        Result result = refusal ? failure : REAL(name) arguments;                     \
        depth--;                                                                      \
        if (refusal)                                                                  \
            errno = refusal;                                                          \
        else {                                                                        \
            afterwards;                                                               \
        }                                                                             \
        return result;                                                                \
    }
#include "calls.def"

void failing_free(void *block)
{
    count_blocks(block ? -1 : 0);
    REAL(free)(block);
}
