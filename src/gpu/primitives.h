/* The ten primitives of tensor/kernels.h, as passes. */
#ifndef WICK_GPU_PRIMITIVES_H
#define WICK_GPU_PRIMITIVES_H

#include "gpu/pass.h"

typedef void GpuKernel(const Launch *launch);

/* Runs the first of some launches, and with it any that follow and can. Returns how many it ran. */
typedef int64_t GpuKernels(const Launch *const *launches, int64_t count);

GpuKernel gpu_copy, gpu_map, gpu_window, gpu_random; /* elementwise.c */
GpuKernel gpu_reduce, gpu_scan, gpu_sort;            /* rows.c */
GpuKernel gpu_gather, gpu_scatter;                   /* indexing.c */
GpuKernel gpu_matmul;                                /* matmul.c */

GpuKernels gpu_copies; /* copies.c */

/* What KERNEL_COPY and KERNEL_SORT do, for other primitives to build on. */
void copy_operand(const Operand *out, const Operand *in);
void sort_rows(SortOrder order, const Operand *values, const Operand *indices, const Operand *in);

#endif
