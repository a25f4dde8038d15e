/* What wick owes its host: warnings and destructors, delivered when no call is half done. */
#ifndef WICK_BASE_HOST_H
#define WICK_BASE_HOST_H

#include "base/common.h"

extern wk_host host_hooks;

/* Something of the host's that wick keeps alive: a callback's context, or borrowed memory. */
typedef struct HostRef {
    void *context;
    wk_destructor destroy;
    struct HostRef *next;
} HostRef;

/* Takes over `context`. On failure, or if the call has failed, destroys it and returns NULL. */
HostRef *host_ref_new(void *context, wk_destructor destroy);

/* Has the context destroyed when the current call ends. Accepts NULL. */
void host_ref_drop(HostRef *ref);

/* Sends a warning to the host when the current call ends. */
PRINTF_LIKE(1, 2) void host_warn(const char *format, ...);

/* Runs the destructors and warnings that this thread has queued. */
void host_run_deferred_work(void);

#endif
