/* The queue of work that runs in the host's code once a call has finished its own. */
#include "base/host.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

wk_host host_hooks;

typedef struct Warning {
    HostRef ref;
    wk_host host;
    char text[MESSAGE_SIZE];
} Warning;

static void run_in_host(wk_destructor function, void *context)
{
    if (!function)
        return;
    Suspension suspension = call_suspend();
    function(context);
    call_resume(suspension);
}

HostRef *host_ref_new(void *context, wk_destructor destroy)
{
    HostRef *ref = failed() ? NULL : memory_allocate(sizeof *ref);
    if (ref)
        *ref = (HostRef){.context = context, .destroy = destroy};
    else
        run_in_host(destroy, context);
    return ref;
}

void host_ref_drop(HostRef *ref)
{
    if (!ref)
        return;
    Thread *thread = current_call->thread;
    ref->next = NULL;
    *(thread->first_deferred ? &thread->last_deferred->next : &thread->first_deferred) = ref;
    thread->last_deferred = ref;
}

static void deliver_warning(void *context)
{
    const Warning *warning = context;
    warning->host.warn(warning->host.context, warning->text);
}

void host_warn(const char *format, ...)
{
    Warning *warning = host_hooks.warn ? memory_allocate(sizeof *warning) : NULL;
    if (!warning)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->text, sizeof warning->text, format, arguments);
    va_end(arguments);
    warning->host = host_hooks;
    warning->ref = (HostRef){.context = warning, .destroy = deliver_warning};
    host_ref_drop(&warning->ref);
}

/* A destructor may release a tensor that holds the next destructor. Its call leaves that to the
 * loop that is already running, so a long chain lengthens the queue and not the stack. */
void host_run_deferred_work(void)
{
    Thread *thread = current_call->thread;
    if (thread->is_draining)
        return;
    thread->is_draining = true;
    while (thread->first_deferred) {
        HostRef *ref = thread->first_deferred;
        thread->first_deferred = ref->next;
        run_in_host(ref->destroy, ref->context);
        memory_free(ref);
    }
    thread->is_draining = false;
}
