/* Sums over strips, which pass from float32 to float64 every few terms, and maps of strips. */
#include "cpu/simd/batch_norm.h"

#include <math.h>

#include "cpu/simd/registers.h"

enum {
    RUN_VECTORS = 64,
    FLOATS_AHEAD = 1024,

    /* The mean of one value in so many is within sqrt(that) deviations of the true one, and squares
     * taken about it lose no more than a few bits. */
    SAMPLED = 8
};

typedef double Doubles __attribute__((vector_size(8 * LANES)));

/* What a loop reads besides `in`. It is a constant wherever it is used. */
typedef enum Terms { NO_GRAD, PLAIN_GRAD, RECTIFIED_GRAD } Terms;

/* A strip, with its map's values in their channels' lanes. */
typedef struct Walk {
    NormStrip strip;
    int64_t width, ahead;
    Floats center, scale, shift;
} Walk;

INLINE Floats spread(const NormStrip *strip, const float *values)
{
    if (!values)
        return (Floats){0};
    if (strip->channels == 1)
        return vector_splat(*values);
    float lanes[LANES] = {0};
    for (int64_t channel = 0, lane = 0; channel < strip->channels; channel++) {
        for (int64_t i = 0; i < strip->length; i++)
            lanes[lane++] = values[channel];
    }
    return vector_load(lanes);
}

/* Short rows ask ahead for the next strip's. */
INLINE Walk walk_of(const NormStrip *strip)
{
    int64_t width = strip->channels * strip->length;
    return (Walk){*strip,
                  width,
                  min_int(max_int(width, 2 * LINE_FLOATS), FLOATS_AHEAD),
                  spread(strip, strip->map.center),
                  spread(strip, strip->map.scale),
                  spread(strip, strip->map.shift)};
}

INLINE Floats load_centered(const Walk *walk, int64_t row, int64_t at, int64_t count)
{
    const float *in = walk->strip.in + row * walk->strip.stride + at;
    prefetch(in, walk->ahead);
    return vector_load_some(in, count) - walk->center;
}

INLINE Floats load_grad(const Walk *walk, int64_t row, int64_t at, int64_t count, Floats centered,
                        Terms terms)
{
    const float *from = walk->strip.grad + row * walk->strip.grad_stride + at;
    prefetch(from, walk->ahead);
    Floats grad = vector_load_some(from, count);
    return terms == RECTIFIED_GRAD
               ? vector_pick(vector_fma(centered, walk->scale, walk->shift) <= 0, (Floats){0}, grad)
               : grad;
}

typedef struct Run {
    Floats plain, weighted;
} Run;

INLINE void add_terms(Run *run, const Walk *walk, int64_t row, int64_t at, int64_t count,
                      Terms terms)
{
    Floats centered = load_centered(walk, row, at, count);
    if (count < LANES)
        centered = vector_pick(vector_first_lanes((int)count), centered, (Floats){0});
    Floats term = terms == NO_GRAD ? centered : load_grad(walk, row, at, count, centered, terms);
    run->plain += term;
    run->weighted = vector_fma(term, centered, run->weighted);
}

static void gather_lanes(const NormStrip *strip, const Doubles lanes[2], ChannelSums *sums)
{
    for (int64_t channel = 0, lane = 0; channel < strip->channels; channel++) {
        ChannelSums sum = {0};
        for (int64_t i = 0; i < min_int(strip->length, LANES); i++, lane++) {
            sum.plain += lanes[0][lane];
            sum.weighted += lanes[1][lane];
        }
        sums[channel] = sum;
    }
}

INLINE void sum_strip(const NormStrip *strip, ChannelSums *sums, Terms terms)
{
    Walk walk = walk_of(strip);
    int64_t piece = min_int(walk.width, RUN_VECTORS * LANES);
    int64_t run_rows = RUN_VECTORS / ceil_div(piece, LANES);
    Doubles plain = {0}, weighted = {0};
    for (int64_t top = 0; top < strip->rows; top += run_rows) {
        for (int64_t left = 0; left < walk.width; left += piece) {
            int64_t end = min_int(left + piece, walk.width);
            Run runs[4] = {0};
            for (int64_t row = top; row < min_int(top + run_rows, strip->rows); row++) {
                int64_t at = left;
                for (; at + 4 * LANES <= end; at += 4 * LANES) {
                    UNROLL (i, 4)
                        add_terms(&runs[i], &walk, row, at + i * LANES, LANES, terms);
                }
                for (; at < end; at += LANES)
                    add_terms(&runs[0], &walk, row, at, end - at, terms);
            }
            plain += __builtin_convertvector(
                runs[0].plain + runs[1].plain + (runs[2].plain + runs[3].plain), Doubles);
            weighted += __builtin_convertvector(runs[0].weighted + runs[1].weighted +
                                                    (runs[2].weighted + runs[3].weighted),
                                                Doubles);
        }
    }
    gather_lanes(strip, (Doubles[]){plain, weighted}, sums);
}

static void sum_values(const NormStrip *strip, ChannelSums *sums)
{
    sum_strip(strip, sums, NO_GRAD);
}

static void measure(const NormStrip *strip, ChannelSums *sums)
{
    NormStrip part = *strip;
    part.map = (ChannelMap){0};
    part.rows = ceil_div(strip->rows, SAMPLED);
    if (strip->channels == 1)
        part.length = ceil_div(strip->length * strip->rows, SAMPLED * part.rows);
    sum_values(&part, sums);
    float guesses[LANES];
    for (int64_t channel = 0; channel < strip->channels; channel++) {
        float guess = (float)(sums[channel].plain / (double)(part.rows * part.length));
        guesses[channel] = isfinite(guess) ? guess : 0;
    }
    part = *strip;
    part.map = (ChannelMap){guesses};
    sum_values(&part, sums);
    for (int64_t channel = 0; channel < strip->channels; channel++) {
        ChannelSums sum = sums[channel];
        double error = sum.plain / (double)(strip->rows * strip->length);
        sums[channel] = (ChannelSums){guesses[channel] + error, sum.weighted - error * sum.plain};
    }
}

static void sum_grads(const NormStrip *strip, ChannelSums *sums)
{
    if (strip->is_rectified)
        sum_strip(strip, sums, RECTIFIED_GRAD);
    else
        sum_strip(strip, sums, PLAIN_GRAD);
}

/* What the gradient has besides its first term. */
typedef struct Correction {
    Floats offset, slope;
    bool is_present;
} Correction;

INLINE void map_vector(const Walk *walk, const Correction *correction, int64_t row, int64_t at,
                       int64_t count, Terms terms)
{
    Floats centered = load_centered(walk, row, at, count), result;
    if (terms == NO_GRAD) {
        result = vector_fma(centered, walk->scale, walk->shift);
        if (walk->strip.is_rectified)
            result = vector_pick(result < 0, (Floats){0}, result);
    } else {
        result = vector_fma(load_grad(walk, row, at, count, centered, terms), walk->scale,
                            correction->offset);
        if (correction->is_present)
            result = vector_fma(centered, correction->slope, result);
    }
    float *out = walk->strip.out + row * walk->strip.stride + at;
    prefetch(out, walk->ahead);
    vector_store_some(out, result, count);
}

/* Part of a vector is slow to store, so the last of a row overlaps the one before it. */
INLINE void map_strip(const NormStrip *strip, Correction correction, Terms terms)
{
    Walk walk = walk_of(strip);
    for (int64_t row = 0, last = walk.width - LANES; row < walk.strip.rows; row++) {
        for (int64_t at = 0; at < last; at += LANES)
            map_vector(&walk, &correction, row, at, LANES, terms);
        map_vector(&walk, &correction, row, max_int(last, 0), walk.width, terms);
    }
}

static void apply(const NormStrip *strip)
{
    map_strip(strip, (Correction){0}, NO_GRAD);
}

static void apply_grads(const NormStrip *strip, const float *offset, const float *slope)
{
    Correction correction = {spread(strip, offset), spread(strip, slope), slope != NULL};
    if (strip->is_rectified)
        map_strip(strip, correction, RECTIFIED_GRAD);
    else
        map_strip(strip, correction, PLAIN_GRAD);
}

const NormLoops ISA_NAME(batch_norm_loops) = {LANES, measure, apply, sum_grads, apply_grads};
