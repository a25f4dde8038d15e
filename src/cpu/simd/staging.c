/* Filling and emptying stages, with shuffles for a stride of 2. */
#include "cpu/simd/staging.h"

#include "cpu/simd/registers.h"

typedef enum Direction { INTO_STAGE, ADDED_TO_PLANE } Direction;

static void clear(const Stage *stage)
{
    float *values = stage->values;
    for (int64_t at = 0, end = stage->plan->floats; at < end; at += LANES)
        vector_store(values + at, (Floats){0});
}

INLINE void add_some(float *to, Floats vector, int64_t count)
{
    vector_store_some(to, vector_load_some(to, count) + vector, count);
}

/* The rows of the image that a stage has, each of `count` pixels. */
typedef struct Rows {
    float *staged, *pixels;
    int64_t rows, count, pitch, width, phase_floats;
} Rows;

/* Part of a vector is slow to store, so the last of a row overlaps the one before it. */
INLINE void copy_wide(Rows part)
{
    int64_t last = part.count - LANES;
    for (; part.rows > 0; part.rows--, part.staged += part.pitch, part.pixels += part.width) {
        for (int64_t x = 0; x < last; x += LANES)
            vector_store(part.staged + x, vector_load(part.pixels + x));
        vector_store(part.staged + last, vector_load(part.pixels + last));
    }
}

INLINE void move_adjacent(Rows part, Direction direction)
{
    for (; part.rows > 0; part.rows--, part.staged += part.pitch, part.pixels += part.width) {
        for (int64_t x = 0; x < part.count; x += LANES) {
            int64_t left = part.count - x;
            if (direction == INTO_STAGE)
                vector_store_some(part.staged + x, vector_load_some(part.pixels + x, left), left);
            else
                add_some(part.pixels + x, vector_load(part.staged + x), left);
        }
    }
}

/* `other` is the distance from the place of a row's first pixel to that of its second. */
INLINE void move_alternate(Rows part, int64_t other, Direction direction)
{
    for (; part.rows > 0; part.rows--, part.staged += part.pitch, part.pixels += part.width) {
        for (int64_t x = 0; x < part.count; x += 2 * LANES) {
            int64_t left = part.count - x, beyond = max_int(left - LANES, 0);
            float *even = part.staged + x / 2, *odd = even + other;
            float *low = part.pixels + x, *high = low + left - beyond;
            if (direction == INTO_STAGE) {
                Floats a = vector_load_some(low, left), b = vector_load_some(high, beyond);
                vector_store_some(even, SHUFFLE(a, b, SKIP(0)), (left + 1) >> 1);
                vector_store_some(odd, SHUFFLE(a, b, SKIP(1)), left >> 1);
            } else {
                Floats a = vector_load(even), b = vector_load(odd);
                add_some(low, SHUFFLE(a, b, WEAVE(0)), left);
                add_some(high, SHUFFLE(a, b, WEAVE(LANES / 2)), beyond);
            }
        }
    }
}

INLINE void move_spaced(Rows part, const StagePlan *plan, int64_t first_phase, Direction direction)
{
    int64_t stride = plan->slide.stride[1], phases = plan->phases;
    for (; part.rows > 0; part.rows--, part.staged += part.pitch, part.pixels += part.width) {
        for (int64_t phase = 0; phase < phases; phase++) {
            bool wraps = phase < first_phase;
            float *place = part.staged + phase * part.phase_floats + wraps;
            for (int64_t x = phase - first_phase + wraps * stride; x < part.count; x += stride) {
                if (direction == INTO_STAGE)
                    *place++ = part.pixels[x];
                else
                    part.pixels[x] += *place++;
            }
        }
    }
}

INLINE void move(const Stage *stage, float *plane, Direction direction)
{
    const StagePlan *plan = stage->plan;
    const int64_t *begin = stage->begin, *end = stage->end, *origin = stage->origin;
    if (begin[0] >= end[0])
        return;
    int64_t stride = plan->slide.stride[1], width = plan->slide.image[1];
    Rows part = {.staged = stage->values + begin[0] * plan->pitch,
                 .rows = end[0] - begin[0],
                 .count = end[1] - begin[1],
                 .pitch = plan->pitch,
                 .width = width,
                 .phase_floats = plan->phase_floats};
    part.pixels = plane + (origin[0] + begin[0]) * width + origin[1] + begin[1];
    if (stride == 1) {
        part.staged += begin[1];
        if (direction == INTO_STAGE && part.count >= LANES)
            copy_wide(part);
        else
            move_adjacent(part, direction);
    } else if (stride == 2) {
        part.staged += (begin[1] >> 1) + (begin[1] & 1) * part.phase_floats;
        move_alternate(part, begin[1] & 1 ? 1 - part.phase_floats : part.phase_floats, direction);
    } else {
        part.staged += begin[1] / stride;
        move_spaced(part, plan, begin[1] % stride, direction);
    }
}

static void load(const Stage *stage, const float *plane)
{
    move(stage, (float *)plane, INTO_STAGE);
}

/* A row's last vector spills into the next row, which is written after it. */
static void unfold(const Stage *stage, float *columns, int64_t stride)
{
    const StagePlan *plan = stage->plan;
    int64_t step = plan->slide.stride[0] * plan->pitch, rows = stage->rows, count = stage->columns;
    for (int64_t tap = 0; tap < plan->taps; tap++) {
        const float *from = stage->values + plan->offsets[tap];
        float *to = columns + tap * stride;
        for (int64_t row = 0; row < rows; row++) {
            int64_t x = 0;
            do
                vector_store(to + row * count + x, vector_load(from + row * step + x));
            while ((x += LANES) < count);
        }
    }
}

static void fold(const Stage *stage, float *plane, const float *columns, int64_t stride)
{
    const StagePlan *plan = stage->plan;
    int64_t step = plan->slide.stride[0] * plan->pitch, rows = stage->rows, count = stage->columns;
    int64_t last = (count - 1) & -LANES;
    int last_lanes = (int)(count - last);
    clear(stage);
    for (int64_t tap = 0; tap < plan->taps; tap++) {
        for (int64_t row = 0; row < rows; row++) {
            const float *from = columns + tap * stride + row * count;
            float *to = stage->values + plan->offsets[tap] + row * step;
            for (int64_t x = 0; x < last; x += LANES)
                vector_store(to + x, vector_load(from + x) + vector_load(to + x));
            vector_store(to + last,
                         vector_load_first(from + last, last_lanes) + vector_load(to + last));
        }
    }
    move(stage, plane, ADDED_TO_PLANE);
}

const Staging ISA_NAME(staging) = {clear, load, unfold, fold};
