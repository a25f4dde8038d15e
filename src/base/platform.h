/* What wick asks of the operating system about the machine. None of it needs the lock. */
#ifndef WICK_BASE_PLATFORM_H
#define WICK_BASE_PLATFORM_H

#include "base/common.h"

/* The machine's memory in bytes, or its control group's limit if that is less. */
int64_t platform_memory_size(void);

/* The processors that this process may use, by its affinity and its control group's quota. */
int platform_processor_count(void);

/* Aligned memory for free(), or NULL. */
void *platform_allocate(int64_t bytes, int64_t alignment);

/* A monotonic clock, and a cheaper one that is right to a few milliseconds. */
int64_t platform_nanoseconds(void);
int64_t platform_coarse_nanoseconds(void);

/* Tells the processor that this is a spin loop. */
static inline void platform_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
