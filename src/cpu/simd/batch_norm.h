/* The loops of KERNEL_BATCH_NORM and KERNEL_NORM_RELU. */
#ifndef WICK_CPU_SIMD_BATCH_NORM_H
#define WICK_CPU_SIMD_BATCH_NORM_H

#include "cpu/isa.h"

enum { MOST_LANES = 16, WIDEST_STRIP = 1024 };

/* (in - center) * scale + shift, with a value of each for each channel. */
typedef struct ChannelMap {
    const float *center, *scale, *shift;
} ChannelMap;

/* The same `length` values of some neighbouring channels in each of `rows`. A strip is one channel,
 * or several that have at most WIDEST_STRIP values in a row. */
typedef struct NormStrip {
    int64_t rows, channels, length;
    int64_t stride, grad_stride; /* from row to row */
    const float *in, *grad;
    float *out;
    ChannelMap map;
    bool is_rectified; /* a ReLU follows the map, and `grad` is that of its result */
} NormStrip;

typedef struct ChannelSums {
    double plain, weighted;
} ChannelSums;

typedef struct NormLoops {
    int lanes;

    /* For each channel, the mean, and the sum of the squares about it. */
    void (*measure)(const NormStrip *strip, ChannelSums *sums);

    void (*apply)(const NormStrip *strip);

    /* For each channel, the sums of g and of g * (in - center), for the map's gradient g. */
    void (*sum_grads)(const NormStrip *strip, ChannelSums *sums);

    /* out = g * scale + offset + (in - center) * slope, or the first term alone if those two are
     * NULL. */
    void (*apply_grads)(const NormStrip *strip, const float *offset, const float *slope);
} NormLoops;

ISA_DECLARE(NormLoops, batch_norm_loops);

#endif
