/* Compiled kernels and passed self-tests, on disk. The cache only ever saves time: an entry that is
 * damaged is missing, and one that cannot be written is forgotten. Many processes may share it. */
#ifndef WICK_WORKER_CACHE_H
#define WICK_WORKER_CACHE_H

#include "driver.h"

/* The caller frees the data, which is NULL if there is no such entry. */
Binary cache_read(uint64_t key);

void cache_write(uint64_t key, Binary content);

#endif
