/* The float32 folds. `reduction` is a constant in all that is inlined. */
#include "cpu/simd/fold.h"

#include "cpu/simd/arithmetic.h"
#include "cpu/simd/registers.h"

enum { FLOATS_AHEAD = 512 };

INLINE Floats identity(Reduction reduction)
{
    if (reduction >= REDUCE_MAX)
        return vector_splat(reduction == REDUCE_MAX ? -INFINITY : INFINITY);
    return vector_splat(reduction == REDUCE_PRODUCT ? 1 : 0);
}

/* A lane of all ones is a NaN. */
INLINE Floats combine(Reduction reduction, Floats a, Floats b)
{
    if (reduction < REDUCE_MAX)
        return reduction == REDUCE_PRODUCT ? a * b : a + b;
    Floats extreme = reduction == REDUCE_MAX ? vector_at_least(a, b) : vector_at_most(a, b);
    return (Floats)((Int32s)extreme | (b != b));
}

INLINE Floats term(Reduction reduction, Floats x)
{
    if (reduction == REDUCE_SUM_MAGNITUDES)
        return vector_abs(x);
    if (reduction == REDUCE_SUM_NUMBERS)
        return (Floats)((Int32s)x & (x == x));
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
INLINE Floats fold_vectors(Reduction reduction, const float *in, int64_t count, int64_t stride,
                           bool is_along)
{
    Floats total = identity(reduction);
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        if (is_along) {
            UNROLL (line, 8 * LANES / LINE_FLOATS)
                prefetch(in + i * LANES, FLOATS_AHEAD + line * LINE_FLOATS);
        }
        total = combine(reduction, total,
                        combine(reduction, fold_four(reduction, in + i * stride, stride),
                                fold_four(reduction, in + (i + 4) * stride, stride)));
    }
    for (; i < count; i++)
        total = combine(reduction, total, term(reduction, vector_load(in + i * stride)));
    return total;
}

/* The same for up to MOST_LINES partial vectors. */
INLINE Floats fold_narrow(Reduction reduction, const float *in, int64_t count, int64_t stride,
                          int lanes)
{
    Floats total = identity(reduction);
    for (int64_t first = 0; first < count; first += 16) {
        Floats part = identity(reduction);
        for (int64_t i = first; i < min_int(first + 16, count); i++)
            part = combine(reduction, part,
                           term(reduction, vector_load_first(in + i * stride, lanes)));
        total = combine(reduction, total, part);
    }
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

INLINE void fold_along(Reduction reduction, float *results, const float *in, int64_t lines,
                       int64_t length, int64_t stride)
{
    enum { STRETCH = 128 }; /* vectors that are totalled by themselves */
    int rest = (int)(length & (LANES - 1));
    int64_t whole = length / LANES;
    for (int64_t line = 0; line < lines; line++) {
        const float *values = in + line * stride;
        Floats total = identity(reduction);
        if (rest > 0)
            total = vector_pick(vector_first_lanes(rest),
                                term(reduction, vector_load_first(values + whole * LANES, rest)),
                                total);
        for (int64_t at = 0; at < whole; at += STRETCH)
            total = combine(reduction, total,
                            fold_vectors(reduction, values + at * LANES,
                                         min_int(STRETCH, whole - at), LANES, true));
        results[line] = fold_lanes(reduction, total);
    }
}

/* Eight lines at a time, which is as many as the processor prefetches well. */
INLINE void fold_across(Reduction reduction, float *results, const float *in, int64_t lines,
                        int64_t length, int64_t stride)
{
    int rest = (int)(length & (LANES - 1));
    int64_t whole = length - rest;
    for (int64_t line = 0; line < lines; line += 8) {
        for (int64_t at = 0; at < whole; at += LANES) {
            Floats before = line ? vector_load(results + at) : identity(reduction);
            Floats more = fold_vectors(reduction, in + line * stride + at, min_int(8, lines - line),
                                       stride, false);
            vector_store(results + at, combine(reduction, before, more));
        }
    }
    if (rest > 0)
        vector_store(results + whole, fold_narrow(reduction, in + whole, lines, stride, rest));
}

#define DEFINE_FOLD(name)                                                                 \
    static void name(Reduction reduction, float *results, const float *in, int64_t lines, \
                     int64_t length, int64_t stride)                                      \
    {                                                                                     \
        if (reduction == REDUCE_SUM)                                                      \
            fold_##name(REDUCE_SUM, results, in, lines, length, stride);                  \
        else if (reduction == REDUCE_SUM_SQUARES)                                         \
            fold_##name(REDUCE_SUM_SQUARES, results, in, lines, length, stride);          \
        else if (reduction == REDUCE_SUM_MAGNITUDES)                                      \
            fold_##name(REDUCE_SUM_MAGNITUDES, results, in, lines, length, stride);       \
        else if (reduction == REDUCE_SUM_NUMBERS)                                         \
            fold_##name(REDUCE_SUM_NUMBERS, results, in, lines, length, stride);          \
        else if (reduction == REDUCE_PRODUCT)                                             \
            fold_##name(REDUCE_PRODUCT, results, in, lines, length, stride);              \
        else if (reduction == REDUCE_MAX)                                                 \
            fold_##name(REDUCE_MAX, results, in, lines, length, stride);                  \
        else                                                                              \
            fold_##name(REDUCE_MIN, results, in, lines, length, stride);                  \
    }

DEFINE_FOLD(along)
DEFINE_FOLD(across)

/* The last few values are searched backwards, which needs no branch. */
static int64_t find(const float *in, int64_t count, int64_t stride, float wanted)
{
    int64_t first = 0;
    for (; stride == 1 && count - first > 2 * LANES; first += LANES) {
        Floats x = vector_load(in + first);
        if (vector_any((x == wanted) | (x != x))) {
            count = first + LANES;
            break;
        }
    }
    int64_t found = count - 1;
    for (int64_t i = count - 1; i >= first; i--) {
        float x = in[i * stride];
        bool matches = isnan(wanted) ? isnan(x) : !islessgreater(x, wanted);
        found = matches ? i : found;
    }
    return found;
}

static void find_across(int32_t *found, const float *wanted, const float *in, int64_t lines,
                        int64_t length, int64_t stride)
{
    for (int64_t at = 0; at < length; at += LANES) {
        Floats extremes = vector_load(wanted + at);
        Int32s line = (int32_t)lines - 1 + (Int32s){0}, first = line;
        for (int64_t i = lines - 1; i >= 0; i--, line -= 1) {
            Floats x = vector_load_some(in + i * stride + at, length - at);
            first = (Int32s)vector_pick((x == extremes) | (x != x), (Floats)line, (Floats)first);
        }
        memcpy(found + at, &first, sizeof first);
    }
}

static void bound_floats(void *bounds, const void *values, int64_t count)
{
    const float *in = values;
    Floats least = vector_splat(*in), greatest = least;
    Int32s is_nan = {0};
    int64_t at = 0;
    for (; at + 2 * LANES <= count; at += 2 * LANES) {
        prefetch(in + at, FLOATS_AHEAD);
        Floats a = vector_load(in + at), b = vector_load(in + at + LANES);
        least = vector_at_most(least, vector_at_most(a, b));
        greatest = vector_at_least(greatest, vector_at_least(a, b));
        is_nan |= (a != a) | (b != b);
    }
    for (; at < count; at += LANES) {
        int lanes = (int)min_int(count - at, LANES);
        Floats x = vector_pick(vector_first_lanes(lanes), vector_load_first(in + at, lanes), least);
        least = combine(REDUCE_MIN, least, x);
        greatest = combine(REDUCE_MAX, greatest, x);
    }
    ((float *)bounds)[0] = fold_lanes(REDUCE_MIN, (Floats)((Int32s)least | is_nan));
    ((float *)bounds)[1] = fold_lanes(REDUCE_MAX, (Floats)((Int32s)greatest | is_nan));
}

/* Bounds seldom move, so a stretch is first tested as a whole: a value beyond one sets the top bit
 * of a difference. That may also happen when they are far apart, which only costs time. */
static void bound_integers(void *bounds, const void *values, int64_t count)
{
    typedef uint64_t Longs __attribute__((vector_size(sizeof(Floats)), aligned(8)));
    enum { LONGS = LANES / 2, STRETCH = 8 * LONGS };
    const int64_t *in = values;
    int64_t least = *in, greatest = *in;
    for (int64_t at = 0; at < count; at += STRETCH) {
        if (at + STRETCH <= count) {
            Longs any = {0};
            UNROLL (i, STRETCH / LONGS) {
                Longs x = *(const Longs *)(in + at + i * LONGS);
                any |= (x - (uint64_t)least) | ((uint64_t)greatest - x);
            }
            if (!vector_any((Int32s)(any >> 63) != 0))
                continue;
        }
        for (int64_t i = at; i < min_int(at + STRETCH, count); i++) {
            least = min_int(least, in[i]);
            greatest = max_int(greatest, in[i]);
        }
    }
    ((int64_t *)bounds)[0] = least;
    ((int64_t *)bounds)[1] = greatest;
}

const Folds ISA_NAME(folds) = {along, across, find, find_across, bound_floats, bound_integers};
