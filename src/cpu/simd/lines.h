/* Walking rows in vectors: either along one row, or across neighbouring rows with a lane each. */
#ifndef WICK_CPU_SIMD_LINES_H
#define WICK_CPU_SIMD_LINES_H

#include "cpu/simd/arithmetic.h"

/* A vector's place, and how many floats there are from it on, of which it takes at most LANES. */
typedef struct Spot {
    int64_t offset, width;
} Spot;

typedef struct Line {
    Spot first;
    int64_t end, step;
    bool is_across;
} Line;

INLINE Line line_along(int64_t offset, int64_t length)
{
    return (Line){{offset, length}, offset + length, LANES, false};
}

INLINE Line line_across(int64_t offset, int64_t rows, int64_t length, int64_t step)
{
    return (Line){{offset, rows}, offset + length * step, step, true};
}

#define EACH_SPOT(at, line)                              \
    for (Spot at = (line).first; at.offset < (line).end; \
         at.offset += (line).step, at.width -= (line).is_across ? 0 : LANES)

/* `values`, with `filler` in the lanes past the end. */
INLINE Floats spot_trim(Spot at, Floats values, float filler)
{
    return at.width >= LANES
               ? values
               : vector_pick(vector_first_lanes((int)at.width), values, vector_splat(filler));
}

/* Lanes past the end load as 0. */
INLINE Floats spot_load(const float *array, Spot at)
{
    return vector_load_some(array + at.offset, at.width);
}

INLINE void spot_store(float *array, Spot at, Floats values)
{
    vector_store_some(array + at.offset, values, at.width);
}

INLINE Floats combine_lanes(Floats a, Floats b, bool takes_largest)
{
    return takes_largest ? vector_at_least(a, b) : a + b;
}

/* Gives each lane the sum, or the largest, of the lanes that share its row. */
INLINE Floats line_fold(Line line, Floats lanes, bool takes_largest)
{
    if (line.is_across)
        return lanes;
#if LANES > 8
    lanes = combine_lanes(lanes, vector_swap(lanes, 8), takes_largest);
#endif
#if LANES > 4
    lanes = combine_lanes(lanes, vector_swap(lanes, 4), takes_largest);
#endif
    lanes = combine_lanes(lanes, vector_swap(lanes, 2), takes_largest);
    return combine_lanes(lanes, vector_swap(lanes, 1), takes_largest);
}

/* A sum in two levels, so that a long row keeps its precision. */
typedef struct LineSum {
    Floats recent, earlier;
    uint32_t terms;
} LineSum;

INLINE void line_add(LineSum *sum, Floats term)
{
    sum->recent += term;
    if (__builtin_expect(++sum->terms % 128 == 0, false)) {
        sum->earlier += sum->recent;
        sum->recent = (Floats){0};
    }
}

INLINE Floats line_total(Line line, const LineSum *sum)
{
    return line_fold(line, sum->earlier + sum->recent, false);
}

#endif
