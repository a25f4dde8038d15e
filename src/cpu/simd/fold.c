/* The float32 folds. `reduction` is a constant in all that is inlined. */
#include "cpu/simd/fold.h"

#include <math.h>

#include "cpu/simd/vector.h"

INLINE Floats identity(Reduction reduction)
{
    return vector_splat(reduction == REDUCE_MAX   ? -INFINITY
                        : reduction == REDUCE_MIN ? INFINITY
                                                  : 0.0F);
}

INLINE Floats combine(Reduction reduction, Floats a, Floats b)
{
    if (reduction == REDUCE_MAX)
        return vector_pick((a > b) | (a != a), a, b);
    if (reduction == REDUCE_MIN)
        return vector_pick((a < b) | (a != a), a, b);
    return a + b;
}

INLINE Floats term(Reduction reduction, Floats x)
{
    return reduction == REDUCE_SUM_SQUARES ? x * x : x;
}

INLINE Floats fold_two(Reduction reduction, const float *in, int64_t stride)
{
    return combine(reduction, term(reduction, vector_load(in)),
                   term(reduction, vector_load(in + stride)));
}

INLINE Floats fold_four(Reduction reduction, const float *in, int64_t stride)
{
    return combine(reduction, fold_two(reduction, in, stride),
                   fold_two(reduction, in + 2 * stride, stride));
}

/* Folds `count` vectors. Trees of eight keep the chain of dependent steps and roundings short. */
INLINE Floats fold_vectors(Reduction reduction, const float *in, int64_t count, int64_t stride)
{
    Floats total = identity(reduction);
    int64_t i = 0;
    for (; i + 8 <= count; i += 8)
        total = combine(reduction, total,
                        combine(reduction, fold_four(reduction, in + i * stride, stride),
                                fold_four(reduction, in + (i + 4) * stride, stride)));
    for (; i < count; i++)
        total = combine(reduction, total, term(reduction, vector_load(in + i * stride)));
    return total;
}

INLINE float fold_lanes(Reduction reduction, Floats x)
{
#if LANES == 16
    x = combine(reduction, x, vector_swap(x, 8));
#endif
#if LANES >= 8
    x = combine(reduction, x, vector_swap(x, 4));
#endif
    x = combine(reduction, x, vector_swap(x, 2));
    return combine(reduction, x, vector_swap(x, 1))[0];
}

/* Lines are at least a vector long, so the last vector ends with the line and overlaps. */
INLINE void fold_along(Reduction reduction, float *results, const float *in, int64_t lines,
                       int64_t length, int64_t stride)
{
    Int32s seen = vector_first_lanes(LANES - (int)(length % LANES));
    for (int64_t line = 0; line < lines; line++) {
        const float *values = in + line * stride;
        Floats last = term(reduction, vector_load(values + length - LANES));
        Floats total = combine(reduction, fold_vectors(reduction, values, length / LANES, LANES),
                               vector_pick(seen, identity(reduction), last));
        results[line] = fold_lanes(reduction, total);
    }
}

/* Eight lines at a time, which is as many as the processor prefetches well. */
INLINE void fold_across(Reduction reduction, float *results, const float *in, int64_t lines,
                        int64_t length, int64_t stride)
{
    for (int64_t line = 0; line < lines; line += 8) {
        Floats before_last = line ? vector_load(results + length - LANES) : identity(reduction);
        for (int64_t next = 0; next < length; next += LANES) {
            int64_t at = min_int(next, length - LANES);
            Floats before = line && at == next ? vector_load(results + at) : before_last;
            Floats more =
                fold_vectors(reduction, in + line * stride + at, min_int(8, lines - line), stride);
            vector_store(results + at, combine(reduction, before, more));
        }
    }
}

#define DEFINE_FOLD(name)                                                                 \
    static void name(Reduction reduction, float *results, const float *in, int64_t lines, \
                     int64_t length, int64_t stride)                                      \
    {                                                                                     \
        if (reduction == REDUCE_SUM)                                                      \
            fold_##name(REDUCE_SUM, results, in, lines, length, stride);                  \
        else if (reduction == REDUCE_SUM_SQUARES)                                         \
            fold_##name(REDUCE_SUM_SQUARES, results, in, lines, length, stride);          \
        else if (reduction == REDUCE_MAX)                                                 \
            fold_##name(REDUCE_MAX, results, in, lines, length, stride);                  \
        else                                                                              \
            fold_##name(REDUCE_MIN, results, in, lines, length, stride);                  \
    }

DEFINE_FOLD(along)
DEFINE_FOLD(across)

const Folds ISA_NAME(folds) = {along, across};
