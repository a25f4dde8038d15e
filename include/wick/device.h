/* Finding GPUs and asking about them. Their drivers run in a worker process, which starts at first
 * use. If it dies or hangs, the device is lost: its tensors give WK_ERROR_DEVICE_LOST when used,
 * though they can be described and released, and the next new tensor starts a new worker. */
#ifndef WICK_DEVICE_H
#define WICK_DEVICE_H

#include <wick/tensor.h>

/* How many devices there are of a `kind` such as WK_CUDA. Without a driver there are none, which
 * is no error; using one then says why. */
WK_API WK_CHECKED wk_status wk_device_count(wk_device kind, int64_t *count);

/* The first cuda, mps or opencl GPU that passes its self-test, or else WK_CPU. Each GPU that is
 * passed over raises a warning. */
WK_API WK_CHECKED wk_status wk_best_device(wk_device *device);

/* The texts last as long as the process. Memory is in bytes. */
typedef struct wk_device_info {
    int64_t size; /* set this to sizeof(wk_device_info) */
    const char *name;
    const char *driver;
    const char *self_test; /* "passed", "passed without LIBRARY: WHY", "failed: WHY", or "" (CPU) */
    wk_bool is_usable;     /* false if the self-test failed */
    wk_bool has_float64;
    int64_t worker_pid; /* 0 for the CPU and for a device that is not usable */
    int64_t memory;
    int64_t memory_in_use; /* by wick's tensors */
    int64_t memory_peak;   /* the most that was in use under this worker */
    int64_t memory_cached; /* free, and kept for reuse */
    const char *libraries; /* the vendor's that are in use, as in "cuBLASLt 130100, cuDNN 91900" */
} wk_device_info;

/* Describes a device, after running its self-test and starting its worker if need be. */
WK_API WK_CHECKED wk_status wk_get_device_info(wk_device device, wk_device_info *info);

/* Returns a device's cached memory to its driver. */
WK_API WK_CHECKED wk_status wk_device_empty_cache(wk_device device);

/* Whether float32 matrix products on cuda devices may round their factors to TF32, which is faster
 * and keeps 11 significant bits of 24. False at first. Process-wide. */
WK_API WK_CHECKED wk_status wk_set_allow_tf32(wk_bool allow);
WK_API WK_CHECKED wk_status wk_get_allow_tf32(wk_bool *allow);

/* The same for convolutions, which that switch leaves alone. */
WK_API WK_CHECKED wk_status wk_set_allow_convolution_tf32(wk_bool allow);
WK_API WK_CHECKED wk_status wk_get_allow_convolution_tf32(wk_bool *allow);

#endif
