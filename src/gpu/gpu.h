/* The back end for cuda, opencl and mps devices, whose drivers run in a worker process. */
#ifndef WICK_GPU_GPU_H
#define WICK_GPU_GPU_H

#include <wick/device.h>

#include "tensor/device.h"
#include "tensor/kernels.h"

/* Each compares a device with the CPU, and fails with WK_ERROR_DEVICE where they differ. They come
 * from the layer above. */
typedef struct SelfTest {
    void (*primitives)(Device *device, bool has_float64);
    void (*large_products)(Device *device, bool has_float64);
    void (*large_convolutions)(Device *device, bool has_float64);
    void (*special_programs)(Device *device, bool has_float64);
    void (*fused)(Device *device, Kernel kernel);
} SelfTest;

extern const Backend gpu_backend;

/* Whether a library may round the factors of a float32 product to TF32, and those of a
 * convolution. */
extern bool gpu_allows_tf32, gpu_allows_convolution_tf32;

/* Makes the back end serve its three kinds. */
void gpu_register(SelfTest test);

/* Whether the self-test is running only to show which kernels it needs, so that no result counts.
 */
bool gpu_is_rehearsing(Device *device);

/* These do what wk_device_count, wk_best_device, wk_get_device_info and wk_device_empty_cache say,
 * for any kind but the CPU. */
int gpu_count(wk_device kind);
wk_device gpu_best(void);
wk_device_info gpu_describe(wk_device id);
void gpu_empty_cache(Device *device);

#endif
