/* What a window makes of one staged plane by itself. `responses` and `indices` begin at the first
 * position of the patch. */
#ifndef WICK_CPU_SIMD_PLANES_H
#define WICK_CPU_SIMD_PLANES_H

#include "cpu/isa.h"
#include "cpu/stage.h"

typedef struct PlaneLoops {
    /* responses = (bias + the sum over the taps of factor * pixel) / divisor */
    void (*weigh)(const Stage *stage, float *responses, const float *factors, float bias,
                  float divisor);

    /* Adds the products of each tap's pixels and the responses to its STAGE_SLACK `sums`. */
    void (*correlate)(const Stage *stage, float *sums, const float *responses);

    /* As KERNEL_MAX_POOL, from a stage that is padded with -infinity. */
    void (*maximize)(const Stage *stage, float *responses, int32_t *indices);
} PlaneLoops;

ISA_DECLARE(PlaneLoops, plane_loops);

#endif
