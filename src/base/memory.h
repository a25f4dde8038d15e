/* The one allocator: counted against a limit, and cached so that a steady loop never calls malloc.
 */
#ifndef WICK_BASE_MEMORY_H
#define WICK_BASE_MEMORY_H

#include "base/common.h"

/* Blocks are aligned for any vector instruction, and so that two never share a cache line. */
enum { MEMORY_ALIGNMENT = 64 };

/* Uninitialised memory, or NULL after failing the call. A negative size fails too. */
void *memory_allocate(int64_t bytes);

/* Zeroed memory for `count` items, or NULL after failing the call. */
void *memory_allocate_zeroed(int64_t count, int64_t item_size);

/* Accepts NULL. */
void memory_free(void *block);

/* Makes the array that `array` points to hold at least `needed` items, keeping its contents and
 * zeroing the rest. On failure it is unchanged. */
bool memory_grow(void *array, int64_t *capacity, int64_t needed, int64_t item_size);

/* The size classes end here. */
enum { LARGEST_POWER = 48 };
#define LARGEST_REQUEST (INT64_C(1) << LARGEST_POWER)

/* The class that caches requests of `bytes`, up to that, and the capacity of its blocks. */
enum { MEMORY_CLASS_COUNT = 321 };
int memory_size_class(int64_t bytes, int64_t *capacity);

/* 0 restores the default. */
void memory_set_limit(int64_t bytes);

wk_memory_usage memory_usage(void);
void memory_empty_cache(void);

/* For tests: lets `count` more requests succeed and fails the next. Negative disarms it. Returns
 * what was left of the previous count, which is negative if that failure has happened. */
int64_t memory_fail_after(int64_t count);

#endif
