/* The worker's loop. */
#ifndef WICK_WORKER_SERVE_H
#define WICK_WORKER_SERVE_H

#include "driver.h"

/* Runs the host's commands, until it goes or the driver fails at one that cannot be refused. */
_Noreturn void serve(Shared *memory, const Driver *chosen);

#endif
