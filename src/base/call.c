/* The lock, and each thread's state while it is inside wick. */
#include "base/call.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/object.h"
#include "base/platform.h"
#include "base/scope.h"

enum { POLL_INTERVAL_NS = 50 * 1000 * 1000 };

Call *current_call;

static _Thread_local Thread thread_state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t nobody_detached = PTHREAD_COND_INITIALIZER;
static int detached_calls;
static int waiting_calls;

static pthread_key_t exit_key;
static bool has_exit_key, handles_fork;

Thread *this_thread(void)
{
    return &thread_state;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The other threads are gone, along with whatever they were waiting for. */
static void after_fork_in_child(void)
{
    detached_calls = thread_state.detached;
    waiting_calls = 0;
    nobody_detached = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&lock);
}

static void stack_free(Stack *stack)
{
    memory_free(stack->items);
    *stack = (Stack){0};
}

static void on_thread_exit(void *state)
{
    Thread *thread = state;
    Call call;
    call_begin(&call, "thread exit");
    scope_unwind(0);
    thread->open_scopes = 0;
    stack_free(&thread->scoped);
    stack_free(&thread->temporaries);
    call_end(&call);
    thread->registered = false;
}

static void start_process(void)
{
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (!handles_fork)
        handles_fork = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

/* The first try comes before anybody has the lock, which a fork would copy. What the system refuses
 * is no reason to refuse the call, and is tried again at the thread's next. */
static void register_thread(Thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_process);
    pthread_mutex_lock(&lock);
    start_process();
    thread->registered = has_exit_key && pthread_setspecific(exit_key, thread) == 0 && handles_fork;
    pthread_mutex_unlock(&lock);
}

static void take_lock(Call *call)
{
    pthread_mutex_lock(&lock);
    current_call = call;
}

static void drop_lock(void)
{
    current_call = NULL;
    pthread_mutex_unlock(&lock);
}

static void announce_long_call(Call *call)
{
    if (call->is_long || !host_hooks.begin_long_call)
        return;
    call->is_long = true;
    call->end_long_call = host_hooks.end_long_call;
    call->host_context = host_hooks.context;
    call->host_token = host_hooks.begin_long_call(host_hooks.context);
}

void call_begin(Call *call, const char *name)
{
    Thread *thread = &thread_state;
    if (!thread->registered)
        register_thread(thread);
    *call = (Call){.name = name, .thread = thread, .first_temporary = thread->temporaries.count};
    take_lock(call);
}

wk_status call_end(Call *call)
{
    temporaries_release(call->first_temporary);
    if (call->thread->first_deferred)
        host_run_deferred_work();
    if (call->failure.status != WK_OK)
        error_publish(call->failure);
    drop_lock();
    if (call->is_long && call->end_long_call)
        call->end_long_call(call->host_context, call->host_token);
    return call->failure.status;
}

Call *call_detach(void)
{
    Call *call = current_call;
    announce_long_call(call);
    call->thread->detached++;
    detached_calls++;
    drop_lock();
    return call;
}

void call_attach(Call *call)
{
    take_lock(call);
    call->thread->detached--;
    if (--detached_calls == 0 && waiting_calls > 0)
        pthread_cond_broadcast(&nobody_detached);
}

/* Hides the thread's open scopes from a callback. Needs no lock. */
static Suspension suspend_scopes(Call *call)
{
    Thread *thread = call->thread;
    Suspension suspension = {call, thread->open_scopes, thread->scope_floor};
    thread->open_scopes = 0;
    thread->scope_floor = thread->scoped.count;
    return suspension;
}

static void resume_scopes(Suspension suspension)
{
    suspension.call->thread->open_scopes = suspension.open_scopes;
    suspension.call->thread->scope_floor = suspension.scope_floor;
}

Suspension call_suspend(void)
{
    Suspension suspension = suspend_scopes(current_call);
    drop_lock();
    return suspension;
}

void call_resume(Suspension suspension)
{
    take_lock(suspension.call);
    scope_unwind(suspension.call->thread->scope_floor); /* what the callback left open */
    resume_scopes(suspension);
}

/* Keeping the lock while somebody waits to be alone stops busy threads from starving them. */
bool call_may_detach(void)
{
    return current_call->pinned == 0 && waiting_calls == 0;
}

bool call_wait_until_alone(void)
{
    Call *call = current_call;
    if (call->thread->detached > 0)
        return fail(WK_ERROR_STATE, "cannot replace a tensor's data from an interrupt hook, while "
                                    "the interrupted call may be using it");
    while (detached_calls > 0) {
        announce_long_call(call);
        waiting_calls++;
        pthread_cond_wait(&nobody_detached, &lock);
        current_call = call;
        waiting_calls--;
    }
    return true;
}

/* The first look at the clock only starts the interval: short calls never reach the host. */
static bool poll_is_due(Call *call)
{
    int64_t now = platform_coarse_nanoseconds();
    bool is_first = call->next_poll == 0;
    if (now < call->next_poll)
        return false;
    call->next_poll = now + POLL_INTERVAL_NS;
    return !is_first;
}

static bool ask_host_to_interrupt(Call *call)
{
    pthread_mutex_lock(&lock);
    wk_host host = host_hooks;
    pthread_mutex_unlock(&lock);
    if (!host.interrupted)
        return false;
    Suspension suspension = suspend_scopes(call);
    bool stop = host.interrupted(host.context) != 0;
    resume_scopes(suspension);
    return stop;
}

bool call_poll_detached(Call *call)
{
    return poll_is_due(call) && ask_host_to_interrupt(call);
}

bool call_interrupted(void)
{
    if (failed() || !host_hooks.interrupted || current_call->pinned || !poll_is_due(current_call))
        return failed();
    Call *call = call_detach();
    bool stop = ask_host_to_interrupt(call);
    call_attach(call);
    if (stop)
        fail(WK_ERROR_INTERRUPTED, "interrupted");
    return stop;
}

bool stack_grow(Stack *stack)
{
    return memory_grow(&stack->items, &stack->capacity, stack->count + 1, sizeof *stack->items);
}
