/* The loops of KERNEL_LAYER_NORM. */
#ifndef WICK_CPU_SIMD_LAYER_NORM_H
#define WICK_CPU_SIMD_LAYER_NORM_H

#include "cpu/isa.h"

/* The kernel's operands. */
typedef struct NormRows {
    float *out, *statistics;
    const float *in, *weight, *bias, *grad;
    int64_t length;
    float eps;
    bool is_centered;
} NormRows;

typedef struct LayerNormLoops {
    void (*forward)(const NormRows *rows, int64_t begin, int64_t end);

    /* Adds to `sums`, unless that is NULL: the weight's gradient, and after it the bias's. */
    void (*backward)(const NormRows *rows, int64_t begin, int64_t end, float *sums);
} LayerNormLoops;

ISA_DECLARE(LayerNormLoops, layer_norm_loops);

#endif
