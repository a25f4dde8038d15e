/* The fused kernels that devices have, as passes. Each has a case in check/fused_cases.c. */
#ifndef WICK_GPU_FUSED_H
#define WICK_GPU_FUSED_H

#include "gpu/primitives.h"

GpuKernel gpu_optimizer;
GpuKernels gpu_optimizers;
GpuKernel gpu_convolve, gpu_batch_norm;
GpuKernel gpu_planes; /* both kinds of pooling, and depthwise convolution */
GpuKernel gpu_recur, gpu_recur_stack, gpu_recur_table;
GpuKernel gpu_softmax, gpu_cross_entropy, gpu_layer_norm; /* fused_rows.c */
GpuKernel gpu_attention;

#endif
