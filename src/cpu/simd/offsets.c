/* Checking indices and scaling them, a vector at a time. */
#include "cpu/simd/offsets.h"

#include "cpu/simd/arithmetic.h"
#include "cpu/simd/registers.h"

typedef uint64_t Longs __attribute__((vector_size(sizeof(Floats)), aligned(8)));

enum { LONGS = LANES / 2, INDICES_AHEAD = 256 };

INLINE Longs load_indices(const int64_t *at, int64_t step)
{
    if (step == 1)
        return *(const Longs *)at;
    prefetch_address((uintptr_t)at + (uintptr_t)(INDICES_AHEAD * step) * sizeof *at);
    Longs indices = {0};
    UNROLL (i, LONGS)
        indices[i] = (uint64_t)at[i * step];
    return indices;
}

/* Checks the indices and, unless `offsets` is NULL, finds those. One that is out of range sets the
 * top bit of a difference: the oldest vector units can subtract, but not compare. */
INLINE int64_t walk(IndexLine line, int64_t *offsets, int64_t origin, int64_t across,
                    int64_t stride)
{
    int64_t whole = line.count & -LONGS;
    Longs any = {0}, origins = {0};
    UNROLL (i, LONGS)
        origins[i] = (uint64_t)origin + (uint64_t)i * (uint64_t)across;
#pragma GCC unroll 2
    for (int64_t i = 0; i < whole; i += LONGS) {
        Longs indices = load_indices(line.at + i * line.step, line.step);
        any |= (indices - (uint64_t)line.lowest) | ((uint64_t)line.highest - indices);
        if (offsets)
            *(Longs *)(offsets + i) =
                origins + (stride == 1 ? indices : indices * (uint64_t)stride);
        origins += LONGS * (uint64_t)across;
    }
    return vector_any((Int32s)(any >> 63) != 0) ? 0 : whole;
}

/* The same line, in which the compiler sees that the indices are consecutive. */
INLINE IndexLine consecutive(const IndexLine *line)
{
    return (IndexLine){line->at, line->count, 1, line->lowest, line->highest};
}

static int64_t check(const IndexLine *line)
{
    return line->step == 1 ? walk(consecutive(line), NULL, 0, 0, 1) : walk(*line, NULL, 0, 0, 1);
}

static __attribute__((nonnull)) int64_t find(const IndexLine *line, int64_t *offsets,
                                             int64_t origin, int64_t across, int64_t stride)
{
    if (line->step == 1 && across == 0 && stride == 1)
        return walk(consecutive(line), offsets, origin, 0, 1);
    return walk(*line, offsets, origin, across, stride);
}

const OffsetLoops ISA_NAME(offset_loops) = {check, find};
