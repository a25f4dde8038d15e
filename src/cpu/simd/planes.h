/* What a window makes of each plane by itself, on sheets that are one vector deep. */
#ifndef WICK_CPU_SIMD_PLANES_H
#define WICK_CPU_SIMD_PLANES_H

#include "cpu/isa.h"
#include "cpu/sheet.h"
#include "cpu/simd/batch_norm.h"

/* Places in a cell of the source, each with a vector of `values`, which are `step` apart. */
typedef struct Taps {
    int64_t count;
    const int64_t *places;
    float *values;
    int64_t step;
} Taps;

/* For each cell, the index in the plane of its window's corner, and the distance from there to its
 * first pixel; and that distance for each tap. They may wrap around. */
typedef struct PixelIndices {
    uint32_t *corners, *firsts, *distances;
} PixelIndices;

typedef struct PlaneLoops {
    /* The target, at `place` in each cell, = the sum over the taps of value * pixel, / divisor */
    void (*weigh)(const Sheet *target, int64_t place, const Sheet *source, Taps taps,
                  float divisor);

    /* Adds the products of each tap's pixels and the target's to its value. */
    void (*correlate)(const Sheet *target, const Sheet *source, Taps taps);

    /* As KERNEL_MAX_POOL, from a source that is padded with -infinity. `winners` is laid out as
     * the target is, and gets the bits of the indices. */
    void (*maximize)(const Sheet *target, float *winners, const Sheet *source, Taps taps,
                     PixelIndices indices);

    /* Gives the pixels that are in the planes the values of a KERNEL_NORM_RELU that does not pool.
     * It has a channel for each lane. */
    void (*rectify)(const Sheet *sheet, ChannelMap map);

    /* The gradient of a max pooling for one plane of so many `pixels` and `columns`, which windows
     * of two columns and so many `rows` share out. */
    void (*route_pairs)(float *image, const float *responses, const int32_t *indices,
                        int64_t pixels, int64_t rows, int64_t columns);
} PlaneLoops;

ISA_DECLARE(PlaneLoops, plane_loops);

#endif
