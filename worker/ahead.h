/* Compiling kernels into the cache before they are wanted, on several threads. It is only ever a
 * saving: whatever goes wrong here is met again, and reported, when the kernel is wanted. */
#ifndef WICK_WORKER_AHEAD_H
#define WICK_WORKER_AHEAD_H

#include "driver.h"

/* Keeps a copy of `source`, unless the cache has `key` already. */
void ahead_add(uint64_t key, const char *source);

/* Returns when `translate` has had every source that was added. */
void ahead_compile(Binary (*translate)(const char *source));

#endif
