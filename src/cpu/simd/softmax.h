/* The loops of KERNEL_SOFTMAX and KERNEL_CROSS_ENTROPY. */
#ifndef WICK_CPU_SIMD_SOFTMAX_H
#define WICK_CPU_SIMD_SOFTMAX_H

#include "cpu/isa.h"
#include "tensor/fused_rows.h"

/* Some rows of up to three arrays. If `step` is 1 each row is a run, and the next follows it.
 * Otherwise a row's elements are `step` apart, and the next row's are beside them. */
typedef struct RowBatch {
    float *out;
    const float *in, *grad;
    int64_t count, length, step;

    SoftmaxMode mode;
    float *peaks, *log_totals; /* these have a value for each row */
    const float *factors;
} RowBatch;

typedef void RowLoop(const RowBatch *batch);

typedef struct SoftmaxLoops {
    RowLoop *forward, *backward;
    RowLoop *measure; /* finds the peaks and log_totals of `in` */
    RowLoop *spread;  /* from those, out = factors times the softmax of `in` */
} SoftmaxLoops;

ISA_DECLARE(SoftmaxLoops, softmax_loops);

#endif
