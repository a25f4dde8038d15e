/* Helper threads that spin briefly for the next job, then sleep. */
#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/platform.h"

enum {
    LANE_WORTH_NS = 4000, /* the least work for which a thread is worth having */
    BITE_NS = 12000,      /* of short tasks, that are taken together */
    LONG_WORK_NS = 50000, /* from here on, other calls may go on meanwhile */
    ENDLESS_WORK_NS = 20000000,
    SPIN_NS = 300000, /* longer than the gaps between the kernels of a training step */
    STACK_BYTES = 1 << 20,
};

/* `gate` holds the job's number, whether helpers may still join it, and how many are inside. The
 * caller waits only for those inside, so a helper that is asleep or descheduled delays nobody. */
#define GATE_OPEN (UINT64_C(1) << 16)
#define GATE_INSIDE (GATE_OPEN - 1)
#define GATE_JOB (UINT64_C(1) << 17)

/* What the threads share of work that may be interrupted. Only the call's own thread polls. */
typedef struct Brake {
    Call *call;
    _Atomic bool is_pulled;
} Brake;

/* That of the work which this thread is doing, or NULL. */
static _Thread_local Brake *current_brake;

static struct {
    _Alignas(MEMORY_ALIGNMENT) _Atomic uint64_t gate;
    const Work *work;
    Brake *brake;
    int lanes;
    unsigned long_jobs; /* so far */
    bool is_backward;
    int64_t bite;       /* how many tasks are worth BITE_NS, which may be none */
    _Atomic int wanted; /* `lanes`, for helpers that are not inside */
    _Alignas(MEMORY_ALIGNMENT) _Atomic int sleepers;
    _Atomic bool is_awaited; /* the caller sleeps until the last helper leaves */
    pthread_mutex_t mutex;
    pthread_cond_t wake, done;
} job = {.mutex = PTHREAD_MUTEX_INITIALIZER,
         .wake = PTHREAD_COND_INITIALIZER,
         .done = PTHREAD_COND_INITIALIZER};

/* Each lane begins with its own run of the tasks, and so meets the same part of a tensor, in its
 * own cache, in one job after another. Then it helps with the others' runs. Every other long job
 * takes them from their ends, so that it begins with what the last one left in the cache. */
static struct {
    _Alignas(MEMORY_ALIGNMENT) _Atomic int64_t taken;
    _Atomic bool has_owner; /* its own lane has begun it, and so will finish it */
    int64_t first, count;
} runs[MAX_THREADS];

/* Guarded by the lock. */
static int thread_count;
static int helper_count;
static bool is_busy;

static bool is_new_job(uint64_t gate, uint64_t last_job)
{
    return (gate & GATE_OPEN) && gate / GATE_JOB != last_job;
}

static uint64_t wait_for_job(int lane, uint64_t last_job)
{
    int64_t deadline = platform_nanoseconds() + (lane < atomic_load(&job.wanted) ? SPIN_NS : 0);
    for (int turn = 1; turn % 64 != 0 || platform_nanoseconds() < deadline; turn++) {
        uint64_t gate = atomic_load(&job.gate);
        if (is_new_job(gate, last_job))
            return gate;
        platform_relax();
    }
    /* Any later job ends the sleep, even one that is over: more are likely to follow it. */
    pthread_mutex_lock(&job.mutex);
    atomic_fetch_add(&job.sleepers, 1);
    while (atomic_load(&job.gate) / GATE_JOB == last_job)
        pthread_cond_wait(&job.wake, &job.mutex);
    atomic_fetch_sub(&job.sleepers, 1);
    pthread_mutex_unlock(&job.mutex);
    return atomic_load(&job.gate);
}

static void signal_all(pthread_cond_t *condition)
{
    pthread_mutex_lock(&job.mutex);
    pthread_cond_broadcast(condition);
    pthread_mutex_unlock(&job.mutex);
}

/* On a busy machine a helper may lose its core in the middle of a task, and need the caller's. */
static void wait_for_helpers(void)
{
    int64_t deadline = 0;
    for (int turn = 1; atomic_load(&job.gate) & GATE_INSIDE; turn++) {
        platform_relax();
        if (turn % 64 != 0)
            continue;
        int64_t now = platform_nanoseconds();
        deadline = deadline ? deadline : now + SPIN_NS;
        if (now < deadline)
            continue;
        pthread_mutex_lock(&job.mutex);
        atomic_store(&job.is_awaited, true);
        while (atomic_load(&job.gate) & GATE_INSIDE)
            pthread_cond_wait(&job.done, &job.mutex);
        atomic_store(&job.is_awaited, false);
        pthread_mutex_unlock(&job.mutex);
    }
}

bool pool_is_interrupted(void)
{
    Brake *brake = current_brake;
    if (brake && !brake->is_pulled && brake->call->thread == this_thread()) {
        current_brake = NULL; /* the hook may run work of its own */
        if (call_poll_detached(brake->call))
            brake->is_pulled = true;
        current_brake = brake;
    }
    return brake && brake->is_pulled;
}

/* Does what is left of a run, until only `spared` tasks are. Returns false if interrupted. */
static bool take_from_run(const Work *work, int lane, int owner, int64_t spared)
{
    int64_t first = runs[owner].first, count = runs[owner].count, bite = max_int(job.bite, 1);
    while (atomic_load_explicit(&runs[owner].taken, memory_order_relaxed) < count - spared) {
        int64_t begin = atomic_fetch_add(&runs[owner].taken, bite);
        int64_t end = min_int(begin + bite, count);
        int64_t origin = job.is_backward ? first + count - end - begin : first;
        for (int64_t task = origin + begin; task < origin + end; task++) {
            work->run(work->context, task, lane);
            if (work->is_interruptible && pool_is_interrupted())
                return false;
        }
    }
    return true;
}

/* A run's last bite is left to its owner: moving the data between caches would cost more than
 * waiting does. */
static void run_tasks(const Work *work, int lane, int lanes)
{
    atomic_store_explicit(&runs[lane].has_owner, true, memory_order_relaxed);
    for (int turn = 0; turn < lanes; turn++) {
        int owner = (lane + turn) % lanes;
        bool is_anothers =
            turn > 0 && atomic_load_explicit(&runs[owner].has_owner, memory_order_relaxed);
        if (!take_from_run(work, lane, owner, is_anothers ? job.bite : 0))
            return;
    }
}

static void *help(void *argument)
{
    int lane = (int)(intptr_t)argument;
    for (uint64_t last_job = 0;;) {
        uint64_t gate = wait_for_job(lane, last_job);
        if (gate & GATE_OPEN) {
            if (!atomic_compare_exchange_strong(&job.gate, &gate, gate + 1))
                continue;
            current_brake = job.brake;
            if (lane < job.lanes)
                run_tasks(job.work, lane, job.lanes);
            atomic_fetch_sub(&job.gate, 1);
            if (atomic_load(&job.is_awaited))
                signal_all(&job.done);
        }
        last_job = gate / GATE_JOB;
    }
    return NULL;
}

static void forget_helpers_in_child(void)
{
    helper_count = 0;
    is_busy = false;
    atomic_store(&job.gate, 0);
    atomic_store(&job.sleepers, 0);
    atomic_store(&job.is_awaited, false);
    job.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    job.wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    job.done = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

/* Helpers block every signal, which are the host's. If the system refuses a thread, the work is
 * done with fewer. */
static void start_helpers(int count)
{
    static bool handles_fork;
    if (!handles_fork)
        handles_fork = pthread_atfork(NULL, NULL, forget_helpers_in_child) == 0;
    pthread_attr_t attributes;
    if (!handles_fork || pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    while (helper_count < count &&
           pthread_create(&thread, &attributes, help, (void *)(intptr_t)(helper_count + 1)) == 0)
        helper_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

static void run_alone(const Work *work, const Brake *brake)
{
    for (int64_t task = 0; task < work->tasks && !(brake && pool_is_interrupted()); task++)
        work->run(work->context, task, 0);
}

static void run_with_helpers(const Work *work, int lanes, Brake *brake)
{
    job.work = work;
    job.brake = brake;
    job.lanes = lanes;
    atomic_store_explicit(&job.wanted, lanes, memory_order_relaxed);
    bool is_long = work->nanoseconds >= LONG_WORK_NS;
    job.is_backward = is_long && ++job.long_jobs % 2 == 0;
    job.bite = min_int(BITE_NS / (work->nanoseconds / max_int(work->tasks, 1) + 1),
                       work->tasks / lanes / 4);
    for (int64_t lane = 0, first = 0; lane < lanes; first += runs[lane++].count) {
        atomic_store_explicit(&runs[lane].taken, 0, memory_order_relaxed);
        atomic_store_explicit(&runs[lane].has_owner, lane == 0, memory_order_relaxed);
        runs[lane].first = first;
        runs[lane].count = ceil_div(work->tasks - first, lanes - lane);
    }
    atomic_fetch_add(&job.gate, GATE_JOB + GATE_OPEN);
    if (atomic_load(&job.sleepers) > 0)
        signal_all(&job.wake);

    run_tasks(work, 0, lanes);
    atomic_fetch_sub(&job.gate, GATE_OPEN);
    wait_for_helpers();
}

int pool_lanes(int64_t tasks, int64_t nanoseconds)
{
    int64_t worthwhile = min_int(tasks, nanoseconds / LANE_WORTH_NS);
    return worthwhile < 2 ? 1 : (int)min_int(worthwhile, pool_thread_count());
}

/* Work that may never end detaches even while another call waits to be alone, so that it polls. */
static bool should_detach(const Work *work)
{
    if (work->is_interruptible && work->nanoseconds >= ENDLESS_WORK_NS)
        return !current_call->pinned;
    return work->nanoseconds >= LONG_WORK_NS && call_may_detach();
}

void pool_run(const Work *work)
{
    if (failed())
        return;
    int lanes = work->lanes ? work->lanes : pool_lanes(work->tasks, work->nanoseconds);
    bool uses_helpers = lanes > 1 && !is_busy;
    if (uses_helpers) {
        is_busy = true;
        if (helper_count < lanes - 1)
            start_helpers(lanes - 1);
    }
    Brake own = {should_detach(work) ? call_detach() : NULL};
    Brake *brake = own.call && work->is_interruptible ? &own : NULL;
    if (brake)
        current_brake = brake;
    /* The helpers might leave this thread no task after which to poll. */
    if (uses_helpers && !(brake && pool_is_interrupted()))
        run_with_helpers(work, lanes, brake);
    else
        run_alone(work, brake);
    if (brake)
        current_brake = NULL;
    if (own.call)
        call_attach(own.call);
    if (uses_helpers)
        is_busy = false;
    if (own.is_pulled)
        fail(WK_ERROR_INTERRUPTED, "interrupted");
}

int pool_thread_count(void)
{
    if (thread_count == 0) {
        const char *setting = getenv("WICK_NUM_THREADS");
        int64_t count = setting ? strtoll(setting, NULL, 10) : 0;
        thread_count = (int)min_int(count > 0 ? count : platform_processor_count(), MAX_THREADS);
    }
    return thread_count;
}

void pool_set_thread_count(int count)
{
    thread_count = count;
}
