/* The ways to run KERNEL_CONVOLVE. Those on sheets also multiply what cancels or is padding, which
 * can make NaN of an infinity or spread it. So they return false unless all they wrote is finite,
 * and leave the launch to be done by columns. */
#ifndef WICK_CPU_CONVOLVE_H
#define WICK_CPU_CONVOLVE_H

#include "cpu/kernels.h"
#include "cpu/sheet.h"

typedef struct Convolving {
    Slide slide;
    SlideTo target;
    float *responses, *images, *weight, *bias;
    int64_t nanoseconds;
} Convolving;

/* For any launch. */
void convolve_by_columns(const Convolving *job);

/* With one channel and one filter in each group. */
bool convolve_depthwise(const Convolving *job);

/* With the planes that are written across the lanes, or the filters if the weight is written. */
bool convolve_by_panels(const Convolving *job);

#endif
