/* Depthwise convolution and pooling, on several vectors of positions at a time. */
#include "cpu/simd/planes.h"

#include <math.h>

#include "cpu/simd/registers.h"

enum { SPOTS = 4, TAPS_AT_ONCE = 3 };

/* A vector of positions in a patch. */
typedef struct Spot {
    int64_t row, column;
} Spot;

/* Takes the next spots from `next`, in row-major order. At the end, the last one is repeated. */
INLINE void take_spots(const Stage *stage, Spot *next, Spot spots[SPOTS], const float *seen[SPOTS])
{
    int64_t step = stage->plan->slide.stride[0] * stage->plan->pitch;
    Spot spot = *next;
    UNROLL (i, SPOTS) {
        if (next->row < stage->rows) {
            spot = *next;
            next->column += LANES;
            if (next->column >= stage->columns)
                *next = (Spot){next->row + 1, 0};
        }
        spots[i] = spot;
        seen[i] = stage->values + spot.row * step + spot.column;
    }
}

INLINE void store_spot(const Stage *stage, float *responses, Spot spot, Floats vector)
{
    vector_store_some(responses + spot.row * stage->columns + spot.column, vector,
                      stage->columns - spot.column);
}

static void weigh(const Stage *stage, float *responses, const float *factors, float bias,
                  float divisor)
{
    const int64_t *offsets = stage->plan->offsets, taps = stage->plan->taps;
    for (Spot next = {0}; next.row < stage->rows;) {
        Spot spots[SPOTS];
        const float *seen[SPOTS];
        take_spots(stage, &next, spots, seen);
        Floats sums[SPOTS];
        UNROLL (i, SPOTS)
            sums[i] = vector_splat(bias);
        for (int64_t tap = 0; tap < taps; tap++) {
            Floats factor = vector_splat(factors[tap]);
            UNROLL (i, SPOTS)
                sums[i] = vector_fma(factor, vector_load(seen[i] + offsets[tap]), sums[i]);
        }
        UNROLL (i, SPOTS)
            store_spot(stage, responses, spots[i], divisor == 1 ? sums[i] : sums[i] / divisor);
    }
}

static void correlate(const Stage *stage, float *sums, const float *responses)
{
    const StagePlan *plan = stage->plan;
    int64_t step = plan->slide.stride[0] * plan->pitch, count = stage->columns;
    int64_t last = (count - 1) & -LANES;
    int last_lanes = (int)(count - last);
    for (int64_t tap = 0; tap < plan->taps; tap += TAPS_AT_ONCE) {
        const float *seen[TAPS_AT_ONCE];
        Floats whole[TAPS_AT_ONCE], edge[TAPS_AT_ONCE];
        UNROLL (i, TAPS_AT_ONCE) {
            seen[i] = stage->values + plan->offsets[min_int(tap + i, plan->taps - 1)];
            whole[i] = edge[i] = (Floats){0};
        }
        for (int64_t row = 0; row < stage->rows; row++) {
            const float *line = responses + row * count;
            for (int64_t x = 0; x < last; x += LANES) {
                UNROLL (i, TAPS_AT_ONCE)
                    whole[i] = vector_fma(vector_load(line + x),
                                          vector_load(seen[i] + row * step + x), whole[i]);
            }
            Floats rest = vector_load_first(line + last, last_lanes);
            UNROLL (i, TAPS_AT_ONCE)
                edge[i] = vector_fma(rest, vector_load(seen[i] + row * step + last), edge[i]);
        }
        UNROLL (i, TAPS_AT_ONCE) {
            Floats sum =
                whole[i] + vector_pick(vector_first_lanes(last_lanes), edge[i], (Floats){0});
            if (tap + i < plan->taps)
                vector_store(sums + (tap + i) * STAGE_SLACK,
                             vector_load(sums + (tap + i) * STAGE_SLACK) + sum);
        }
    }
}

/* How far the first tap in the image lies from each of these starts of windows. */
INLINE Int32s skip_padding(const Slide *slide, int axis, Int32s starts)
{
    Int32s skipped = {0};
    for (int64_t done = 0; done < slide->padding[axis]; done += slide->dilation[axis])
        skipped += (starts + skipped < 0) & (int32_t)slide->dilation[axis];
    return skipped;
}

/* The index of each window's corner, and the distance from there to its first pixel. Lanes past
 * the end of a row may wrap around. */
INLINE Words find_corners(const Stage *stage, Spot spot, Floats *to_first)
{
    const Slide *slide = &stage->plan->slide;
    Words lanes;
    memcpy(&lanes, (const uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
           sizeof lanes);
    Words y = (Words){0} + (uint32_t)(stage->origin[0] + spot.row * slide->stride[0]);
    Words x = lanes * (uint32_t)slide->stride[1] +
              (uint32_t)(stage->origin[1] + spot.column * slide->stride[1]);
    uint32_t width = (uint32_t)slide->image[1];
    *to_first = (Floats)((Words)skip_padding(slide, 0, (Int32s)y) * width +
                         (Words)skip_padding(slide, 1, (Int32s)x));
    return y * width + x;
}

/* Distances from a window's corner are kept as the bits of Floats, for vector_pick. */
static void maximize(const Stage *stage, float *responses, int32_t *indices)
{
    const Slide *slide = &stage->plan->slide;
    for (Spot next = {0}; next.row < stage->rows;) {
        Spot spots[SPOTS];
        const float *seen[SPOTS];
        take_spots(stage, &next, spots, seen);
        Floats best[SPOTS], winners[SPOTS];
        Words corners[SPOTS];
        UNROLL (i, SPOTS) {
            best[i] = vector_splat(-INFINITY);
            corners[i] = find_corners(stage, spots[i], &winners[i]);
        }
        const int64_t *offset = stage->plan->offsets;
        for (int64_t y = 0; y < slide->kernel[0]; y++) {
            int64_t distance = y * slide->dilation[0] * slide->image[1];
            for (int64_t x = 0; x < slide->kernel[1]; x++, offset++) {
                Int32s here = (Int32s){0} + (int32_t)(distance + x * slide->dilation[1]);
                UNROLL (i, SPOTS) {
                    Floats pixels = vector_load(seen[i] + *offset);
                    Int32s wins = ~(pixels <= best[i]) & (best[i] <= INFINITY);
                    best[i] = vector_pick(wins, pixels, best[i]);
                    winners[i] = vector_pick(wins, (Floats)here, winners[i]);
                }
            }
        }
        UNROLL (i, SPOTS) {
            store_spot(stage, responses, spots[i], best[i]);
            if (indices)
                store_spot(stage, (float *)indices, spots[i],
                           (Floats)(corners[i] + (Words)winners[i]));
        }
    }
}

const PlaneLoops ISA_NAME(plane_loops) = {weigh, correlate, maximize};
