/* The loops of KERNEL_BATCH_NORM. */
#ifndef WICK_CPU_SIMD_BATCH_NORM_H
#define WICK_CPU_SIMD_BATCH_NORM_H

#include "cpu/isa.h"

enum { MOST_STRIP_LANES = 16 };

/* The same `width` consecutive values in each of `rows`, which are `stride` apart. A strip is one
 * channel, or as many as fit in a vector, so each lane only ever meets one channel. */
typedef struct NormStrip {
    int64_t rows, width, stride;
    const float *in, *grad; /* the second may be NULL */
    float *out;

    /* For each lane. */
    float center[MOST_STRIP_LANES], scale[MOST_STRIP_LANES], shift[MOST_STRIP_LANES],
        grad_scale[MOST_STRIP_LANES];
} NormStrip;

typedef struct StripSums {
    double plain[MOST_STRIP_LANES], weighted[MOST_STRIP_LANES];
} StripSums;

typedef struct NormLoops {
    int lanes;

    /* For each lane, the sums of g and of g * (in - center), where g is the gradient or, without
     * one, in - center. */
    StripSums (*sum)(const NormStrip *strip);

    /* out = (in - center) * scale + shift + grad * grad_scale, without a term whose operand is
     * NULL. Here `in` may be. */
    void (*apply)(const NormStrip *strip);
} NormLoops;

ISA_DECLARE(NormLoops, batch_norm_loops);

#endif
