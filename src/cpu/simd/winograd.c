/* Each transform is a small linear map, applied down the columns of a square and then along its
 * rows. */
#include "cpu/simd/winograd.h"

#include "cpu/simd/registers.h"

typedef enum Map { FROM_SOURCE, FROM_TARGET, TO_TARGET, FROM_TAPS, TO_TAPS } Map;

typedef struct Line {
    Floats at[4];
} Line;

INLINE Line map_line(Map map, Floats a, Floats b, Floats c, Floats d)
{
    switch (map) {
    case FROM_SOURCE:
        return (Line){{a - c, b + c, c - b, d - b}};
    case FROM_TARGET:
        return (Line){{a, a + b, a - b, b}};
    case TO_TARGET:
        return (Line){{a + b + c, b - c + d}};
    case FROM_TAPS:
        return (Line){{a, (a + c + b) * 0.5F, (a + c - b) * 0.5F, c}};
    default:
        return (Line){{a + (b + c) * 0.5F, (b - c) * 0.5F, (b + c) * 0.5F + d}};
    }
}

/* Where a square of vectors is. */
typedef struct Square {
    float *values;
    int size;
    int64_t down, across;
} Square;

INLINE void map_square(Map map, Square to, Square from)
{
    Line columns[4] = {0};
    UNROLL (x, from.size) {
        Floats in[4] = {0};
        UNROLL (y, from.size)
            in[y] = vector_load(from.values + y * from.down + x * from.across);
        columns[x] = map_line(map, in[0], in[1], in[2], in[3]);
    }
    UNROLL (y, to.size) {
        Line row =
            map_line(map, columns[0].at[y], columns[1].at[y], columns[2].at[y], columns[3].at[y]);
        UNROLL (x, to.size)
            vector_store(to.values + y * to.down + x * to.across, row.at[x]);
    }
}

INLINE Square dense_square(float *values, int size, int64_t stride)
{
    return (Square){values, size, size * stride, stride};
}

INLINE void map_sheet(Map map, Points points, Sheet sheet)
{
    for (int64_t cell = 0; cell < sheet.cells; cell++) {
        float *corner = sheet.values + sheet.corners[cell];
        for (int64_t at = 0; at < sheet.depth; at += LANES) {
            Square pixels = {corner + at, map == FROM_SOURCE ? 4 : 2, sheet.pitch, sheet.depth};
            Square square = dense_square(points.values + cell * sheet.depth + at, 4, points.stride);
            map_square(map, map == TO_TARGET ? pixels : square, map == TO_TARGET ? square : pixels);
        }
    }
}

static void from_source(Points points, const Sheet *source)
{
    map_sheet(FROM_SOURCE, points, *source);
}

static void from_target(Points points, const Sheet *target)
{
    map_sheet(FROM_TARGET, points, *target);
}

static void to_target(Points points, const Sheet *target)
{
    map_sheet(TO_TARGET, points, *target);
}

static void from_taps(Points points, const float *taps)
{
    for (int64_t at = 0; at < points.stride; at += LANES)
        map_square(FROM_TAPS, dense_square(points.values + at, 4, points.stride),
                   dense_square((float *)taps + at, 3, points.stride));
}

static void to_taps(Points points, float *taps)
{
    for (int64_t at = 0; at < points.stride; at += LANES)
        map_square(TO_TAPS, dense_square(taps + at, 3, points.stride),
                   dense_square(points.values + at, 4, points.stride));
}

const Winograd ISA_NAME(winograd) = {from_source, from_target, to_target, from_taps, to_taps};
