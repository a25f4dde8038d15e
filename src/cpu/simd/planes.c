/* Depthwise convolution and pooling, on several cells or taps at a time. Those past the last
 * repeat it. */
#include "cpu/simd/planes.h"

#include <math.h>

#include "cpu/simd/registers.h"

enum { WEIGHED_CELLS = 8, CORRELATED_TAPS = 9, COMPARED_CELLS = 4 };

static void weigh(const Sheet *target, int64_t place, const Sheet *source, Taps taps, float divisor)
{
    const int64_t *from = source->corners, *to = target->corners, last = target->cells - 1;
    const float *pixels = source->values;
    float *out = target->values + place;
    for (int64_t cell = 0; cell <= last; cell += WEIGHED_CELLS) {
        const float *seen[WEIGHED_CELLS];
        Floats sums[WEIGHED_CELLS];
        UNROLL (i, WEIGHED_CELLS) {
            seen[i] = pixels + from[min_int(cell + i, last)];
            sums[i] = (Floats){0};
        }
        for (int64_t tap = 0; tap < taps.count; tap++) {
            Floats factor = vector_load(taps.values + tap * taps.step);
            UNROLL (i, WEIGHED_CELLS)
                sums[i] = vector_fma(factor, vector_load(seen[i] + taps.places[tap]), sums[i]);
        }
        if (divisor != 1) {
            UNROLL (i, WEIGHED_CELLS)
                sums[i] /= divisor;
        }
        UNROLL (i, WEIGHED_CELLS)
            vector_store(out + to[min_int(cell + i, last)], sums[i]);
    }
}

static void correlate(const Sheet *target, const Sheet *source, Taps taps)
{
    for (int64_t tap = 0; tap < taps.count; tap += CORRELATED_TAPS) {
        const float *seen[CORRELATED_TAPS];
        Floats sums[CORRELATED_TAPS];
        UNROLL (i, CORRELATED_TAPS) {
            seen[i] = source->values + taps.places[min_int(tap + i, taps.count - 1)];
            sums[i] = (Floats){0};
        }
        for (int64_t cell = 0; cell < target->cells; cell++) {
            Floats response = vector_load(target->values + cell * LANES);
            UNROLL (i, CORRELATED_TAPS)
                sums[i] =
                    vector_fma(response, vector_load(seen[i] + source->corners[cell]), sums[i]);
        }
        UNROLL (i, CORRELATED_TAPS) {
            if (tap + i < taps.count) {
                float *total = taps.values + (tap + i) * taps.step;
                vector_store(total, vector_load(total) + sums[i]);
            }
        }
    }
}

INLINE Floats splat_bits(uint32_t bits)
{
    return (Floats)((Words){0} + bits);
}

static void maximize(const Sheet *target, float *winners, const Sheet *source, Taps taps,
                     PixelIndices indices)
{
    const int64_t *from = source->corners, last = target->cells - 1;
    const float *values = source->values;
    float *out = target->values;
    for (int64_t first = 0; first <= last; first += COMPARED_CELLS) {
        const float *seen[COMPARED_CELLS];
        Floats best[COMPARED_CELLS], distances[COMPARED_CELLS];
        UNROLL (i, COMPARED_CELLS) {
            int64_t cell = min_int(first + i, last);
            seen[i] = values + from[cell];
            best[i] = vector_load(seen[i] + taps.places[0]);
            distances[i] = splat_bits(indices.firsts[cell]);
        }
        for (int64_t tap = 1; tap < taps.count; tap++) {
            Floats distance = splat_bits(indices.distances[tap]);
            UNROLL (i, COMPARED_CELLS) {
                Floats pixels = vector_load(seen[i] + taps.places[tap]);
                Int32s wins = ~(pixels <= best[i]) & (best[i] <= INFINITY);
                best[i] = vector_pick(wins, pixels, best[i]);
                distances[i] = vector_pick(wins, distance, distances[i]);
            }
        }
        UNROLL (i, COMPARED_CELLS) {
            int64_t cell = min_int(first + i, last);
            vector_store(out + cell * LANES, best[i]);
            vector_store(winners + cell * LANES,
                         (Floats)((Words)distances[i] + indices.corners[cell]));
        }
    }
}

static void rectify(const Sheet *sheet, ChannelMap map)
{
    Floats center = vector_load(map.center), scale = vector_load(map.scale);
    Floats shift = vector_load(map.shift);
    float *values = sheet->values;
    const int64_t *place = sheet->places, *end = place + sheet->runs * sheet->run;
    for (; place < end; place++) {
        Floats normal = vector_fma(vector_load(values + *place) - center, scale, shift);
        vector_store(values + *place, vector_pick(normal < 0, (Floats){0}, normal));
    }
}

/* Half as many values, each twice. */
INLINE Floats load_twice(const float *values, int count)
{
    Floats half = vector_load_first(values, count / 2);
    return SHUFFLE(half, half, WEAVE(0));
}

/* Each pixel asks whether it won, so nothing is scattered. A row's last vector overlaps the one
 * before it. */
INLINE void route_vectors(float *image, const float *responses, const float *indices,
                          int64_t pixels, int64_t rows, int64_t columns, int count)
{
    Int32s lanes = vector_lane_numbers();
    for (int64_t top = 0; top < pixels; top += rows * columns) {
        for (int64_t left = 0; left < columns; left += LANES) {
            int64_t at = min_int(left, columns - count);
            Int32s winners = (Int32s)load_twice(indices + at / 2, count) - lanes;
            Int32s values = (Int32s)load_twice(responses + at / 2, count);
            for (int64_t row = 0, pixel = top + at; row < rows; row++, pixel += columns)
                vector_store_some(image + pixel, (Floats)(values & (winners == (int32_t)pixel)),
                                  count);
        }
        responses += columns / 2;
        indices += columns / 2;
    }
}

static void route_pairs(float *image, const float *responses, const int32_t *indices,
                        int64_t pixels, int64_t rows, int64_t columns)
{
    if (columns >= LANES)
        route_vectors(image, responses, (const float *)indices, pixels, rows, columns, LANES);
    else
        route_vectors(image, responses, (const float *)indices, pixels, rows, columns,
                      (int)columns);
}

const PlaneLoops ISA_NAME(plane_loops) = {weigh, correlate, maximize, rectify, route_pairs};
