/* Sums, sums of squares, maxima and minima of float32 values where they lie. */
#ifndef WICK_CPU_SIMD_FOLD_H
#define WICK_CPU_SIMD_FOLD_H

#include "cpu/isa.h"
#include "tensor/kernels.h"

/* The widest vector. */
enum { SHORTEST_LINE = 16 };

/* With no more terms than these, no value passes through more than about 40 roundings. */
enum { LONGEST_RUN = 1024, MOST_ROWS = 64 };

/* `reduction` is REDUCE_SUM, REDUCE_SUM_SQUARES, REDUCE_MAX or REDUCE_MIN. `in` holds `lines` lines
 * of `length` consecutive values, at least SHORTEST_LINE, `stride` apart. */
typedef void Fold(Reduction reduction, float *results, const float *in, int64_t lines,
                  int64_t length, int64_t stride);

typedef struct Folds {
    Fold *along;  /* a result for each line */
    Fold *across; /* a result for each position in a line */
} Folds;

ISA_DECLARE(Folds, folds);

#endif
