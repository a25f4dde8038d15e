/* The Philox stream, and float32 draws from it, in the layout that tensor/kernels.h gives. */
#ifndef WICK_CPU_SIMD_RANDOM_H
#define WICK_CPU_SIMD_RANDOM_H

#include "cpu/isa.h"
#include "tensor/kernels.h"

/* A group is the first words of 16 consecutive counters, then their second words, and so on. */
enum { GROUP_COUNTERS = 16, GROUP_WORDS = 4 * GROUP_COUNTERS };

typedef struct RandomLoops {
    void (*philox)(uint32_t *words, int64_t groups, uint64_t seed, uint64_t position);

    /* A draw for each word. */
    void (*draw)(Distribution distribution, float *out, const uint32_t *words, int64_t groups,
                 float a, float b);
} RandomLoops;

ISA_DECLARE(RandomLoops, random_loops);

#endif
