/* The monitor: the worker's parent, which ends it when the host lets go and reports its end. */
#ifndef WICK_WORKER_MONITOR_H
#define WICK_WORKER_MONITOR_H

#include <sys/types.h>

#include "gpu/protocol.h"

/* Forks twice, and returns only in the worker. The first process exits at once, so that a host
 * which waits for all its children, or ignores them, is not disturbed. */
void monitor_fork_worker(Shared *shared, pid_t host);

#endif
