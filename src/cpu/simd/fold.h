/* Reducing values where they lie. */
#ifndef WICK_CPU_SIMD_FOLD_H
#define WICK_CPU_SIMD_FOLD_H

#include "cpu/isa.h"
#include "tensor/kernels.h"

/* With no more terms than these, no value passes through more than about 40 roundings. */
enum { LONGEST_RUN = 8192, MOST_LINES = 256 };

/* `reduction` is neither a mean nor a position. `in` holds `lines` lines of
 * `length` consecutive values, `stride` apart. `results` has room for whole vectors. */
typedef void Fold(Reduction reduction, float *results, const float *in, int64_t lines,
                  int64_t length, int64_t stride);

typedef struct Folds {
    Fold *along;  /* a result for each line */
    Fold *across; /* a result for each position in a line */

    /* The position of the first value that is `wanted` or NaN, or else of the last. */
    int64_t (*find)(const float *in, int64_t count, int64_t stride, float wanted);

    /* The same down each position in a line, for `wanted` values as `across` gives them. */
    void (*find_across)(int32_t *found, const float *wanted, const float *in, int64_t lines,
                        int64_t length, int64_t stride);

    /* These set bounds[0] and bounds[1] to the least and the greatest of at least one value. */
    void (*bound_floats)(void *bounds, const void *in, int64_t count);
    void (*bound_integers)(void *bounds, const void *in, int64_t count);
} Folds;

ISA_DECLARE(Folds, folds);

#endif
