/* The CPU's kernels. Each plans its work and takes its scratch memory while it has the lock, then
 * hands pure tasks to the pool. A fault fails the call at once. */
#ifndef WICK_CPU_KERNELS_H
#define WICK_CPU_KERNELS_H

#include "tensor/launch.h"

/* `data` has the address of each operand's first element, or NULL if the operand is absent. */
typedef void CpuKernel(const Launch *launch, void *const *data);

CpuKernel cpu_copy, cpu_map, cpu_reduce, cpu_scan, cpu_sort, cpu_order, cpu_gather, cpu_scatter,
    cpu_random, cpu_range;
CpuKernel cpu_bounds, cpu_shuffle, cpu_triangle;

CpuKernel cpu_matmul, cpu_window;

CpuKernel cpu_optimizer;

CpuKernel cpu_convolve, cpu_avg_pool, cpu_max_pool, cpu_adaptive_pool, cpu_resample;
CpuKernel cpu_batch_norm, cpu_group_norm;

CpuKernel cpu_recur_layer;
CpuKernel cpu_softmax, cpu_cross_entropy, cpu_nll_loss, cpu_layer_norm, cpu_attention;

#endif
