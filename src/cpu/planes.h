/* The parts of KERNEL_MAX_POOL that KERNEL_NORM_RELU shares. */
#ifndef WICK_CPU_PLANES_H
#define WICK_CPU_PLANES_H

#include "cpu/simd/batch_norm.h"
#include "tensor/launch.h"

/* Takes the window and the first two operands from `launch`. Unless `map` is NULL, the maxima are
 * those of the images mapped and then rectified. */
void run_max_pool(const Launch *launch, void *const *data, int32_t *indices, const ChannelMap *map);

/* The gradient of the responses, and where it goes. */
typedef struct Routes {
    const float *responses;
    const int32_t *indices;
    int64_t planes, pixels, positions;
    bool may_meet;                      /* in one pixel */
    int64_t paired_rows, row_positions; /* see slide_paired_rows */
} Routes;

/* Writes the gradient of `count` planes, from `plane` on. Needs no lock. */
void route_to_winners(const Routes *routes, float *images, int64_t plane, int64_t count);

#endif
