/* Taking subnormal numbers for 0, since some processors need a hundred cycles for each. */
#ifndef WICK_CPU_SUBNORMALS_H
#define WICK_CPU_SUBNORMALS_H

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/* A thread's floating-point mode. It is the host's, so a task puts back what it found. */
typedef uint64_t FloatMode;

static inline void float_mode_set(FloatMode mode)
{
#if defined(__x86_64__)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
    (void)mode;
#endif
}

/* Gives the mode from before. */
static inline FloatMode flush_subnormals(void)
{
    FloatMode mode = 0;
#if defined(__x86_64__)
    enum { READS_ZERO = 1 << 6, WRITES_ZERO = 1 << 15 };
    mode = _mm_getcsr();
    float_mode_set(mode | READS_ZERO | WRITES_ZERO);
#elif defined(__aarch64__)
    enum { FLUSHES = 1 << 24 };
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    float_mode_set(mode | FLUSHES);
#endif
    return mode;
}

#endif
