/* Sums over strips, which pass from float32 to float64 every few terms, and maps of strips. */
#include "cpu/simd/batch_norm.h"

#include <math.h>

#include "cpu/simd/registers.h"

enum {
    RUN_VECTORS = 64,
    FLOATS_AHEAD = 1024,

    /* Across several channels, so many rows go side by side. */
    BAND_ROWS = 4,

    /* The mean of one value in so many is within sqrt(that) deviations of the true one, and squares
     * taken about it lose no more than a few bits. */
    SAMPLED = 8
};

typedef double Doubles __attribute__((vector_size(8 * LANES)));

/* What a loop reads besides `in`. It is a constant wherever it is used. */
typedef enum Terms { NO_GRAD, PLAIN_GRAD, RECTIFIED_GRAD } Terms;

/* A strip, with its map's values for the lanes of a vector. */
typedef struct Walk {
    NormStrip strip;
    int64_t width, ahead;
    Floats center, scale, shift;
} Walk;

INLINE Floats splat(const float *value)
{
    return vector_splat(value ? *value : 0);
}

/* For one channel. Short rows ask ahead for the next strip's. */
INLINE Walk walk_along(const NormStrip *strip)
{
    return (Walk){*strip,
                  strip->length,
                  min_int(max_int(strip->length, 2 * LINE_FLOATS), FLOATS_AHEAD),
                  splat(strip->map.center),
                  splat(strip->map.scale),
                  splat(strip->map.shift)};
}

/* A value for each column of the strip, from `values` for each channel or NULL. */
static const float *spread(const NormStrip *strip, const float *values, float room[WIDEST_STRIP])
{
    if (!values || strip->length == 1)
        return values;
    for (int64_t channel = 0, column = 0; channel < strip->channels; channel++) {
        for (int64_t i = 0; i < strip->length; i++)
            room[column++] = values[channel];
    }
    return room;
}

/* For several channels. The strip's map then has a value for each column. */
INLINE Walk walk_across(const NormStrip *strip, float room[3][WIDEST_STRIP])
{
    Walk walk = {*strip, strip->channels * strip->length};
    walk.strip.map = (ChannelMap){spread(strip, strip->map.center, room[0]),
                                  spread(strip, strip->map.scale, room[1]),
                                  spread(strip, strip->map.shift, room[2])};
    return walk;
}

INLINE Floats load_columns(const float *values, int64_t at, int64_t count)
{
    return values ? vector_load_some(values + at, count) : (Floats){0};
}

INLINE void walk_to(Walk *walk, int64_t at, int64_t count)
{
    walk->center = load_columns(walk->strip.map.center, at, count);
    walk->scale = load_columns(walk->strip.map.scale, at, count);
    walk->shift = load_columns(walk->strip.map.shift, at, count);
}

/* Asks for the lines that lie ahead of so many vectors of a row. */
INLINE void fetch_ahead(const Walk *walk, int64_t row, int64_t at, int vectors, Terms terms,
                        bool writes)
{
    const NormStrip *strip = &walk->strip;
    UNROLL (line, (vectors * LANES + LINE_FLOATS - 1) / LINE_FLOATS) {
        int64_t ahead = at + line * LINE_FLOATS + walk->ahead;
        prefetch(strip->in, row * strip->stride + ahead);
        if (terms != NO_GRAD)
            prefetch(strip->grad, row * strip->grad_stride + ahead);
        if (writes)
            prefetch(strip->out, row * strip->stride + ahead);
    }
}

INLINE Floats load_centered(const Walk *walk, int64_t row, int64_t at, int64_t count)
{
    return vector_load_some(walk->strip.in + row * walk->strip.stride + at, count) - walk->center;
}

INLINE Floats load_grad(const Walk *walk, int64_t row, int64_t at, int64_t count, Floats centered,
                        Terms terms)
{
    Floats grad = vector_load_some(walk->strip.grad + row * walk->strip.grad_stride + at, count);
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

/* Adds up each channel's `columns` neighbouring totals. */
static void gather_columns(const NormStrip *strip, const double *plain, const double *weighted,
                           int64_t columns, ChannelSums *sums)
{
    for (int64_t channel = 0, column = 0; channel < strip->channels; channel++) {
        ChannelSums sum = {0};
        for (int64_t i = 0; i < columns; i++, column++) {
            sum.plain += plain[column];
            sum.weighted += weighted[column];
        }
        sums[channel] = sum;
    }
}

INLINE void sum_along(const NormStrip *strip, ChannelSums *sums, Terms terms)
{
    Walk walk = walk_along(strip);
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
                    fetch_ahead(&walk, row, at, 4, terms, false);
                    UNROLL (i, 4)
                        add_terms(&runs[i], &walk, row, at + i * LANES, LANES, terms);
                }
                for (; at < end; at += LANES) {
                    fetch_ahead(&walk, row, at, 1, terms, false);
                    add_terms(&runs[0], &walk, row, at, end - at, terms);
                }
            }
            plain += __builtin_convertvector(
                runs[0].plain + runs[1].plain + (runs[2].plain + runs[3].plain), Doubles);
            weighted += __builtin_convertvector(runs[0].weighted + runs[1].weighted +
                                                    (runs[2].weighted + runs[3].weighted),
                                                Doubles);
        }
    }
    const Doubles totals[] = {plain, weighted};
    gather_columns(strip, (const double *)&totals[0], (const double *)&totals[1], LANES, sums);
}

/* Adds the terms of the rows from `top`, up to a band of them, to each vector's run. */
INLINE void add_band(Run *runs, Walk *walk, int64_t top, Terms terms)
{
    int64_t bottom = min_int(top + BAND_ROWS, walk->strip.rows), at = 0;
    for (; bottom - top == BAND_ROWS && at + LANES <= walk->width; at += LANES, runs++) {
        walk_to(walk, at, LANES);
        Run run = *runs;
        UNROLL (row, BAND_ROWS)
            add_terms(&run, walk, top + row, at, LANES, terms);
        *runs = run;
    }
    for (; at < walk->width; at += LANES, runs++) {
        walk_to(walk, at, walk->width - at);
        for (int64_t row = top; row < bottom; row++)
            add_terms(runs, walk, row, at, walk->width - at, terms);
    }
}

INLINE void sum_across(const NormStrip *strip, ChannelSums *sums, Terms terms)
{
    float room[3][WIDEST_STRIP];
    Walk walk = walk_across(strip, room);
    Run runs[WIDEST_STRIP / LANES];
    Doubles plain[WIDEST_STRIP / LANES], weighted[WIDEST_STRIP / LANES];
    int64_t vectors = ceil_div(walk.width, LANES);
    for (int64_t i = 0; i < vectors; i++)
        plain[i] = weighted[i] = (Doubles){0};
    for (int64_t first = 0; first < strip->rows; first += RUN_VECTORS) {
        memset(runs, 0, (size_t)vectors * sizeof *runs);
        for (int64_t top = first; top < min_int(first + RUN_VECTORS, strip->rows); top += BAND_ROWS)
            add_band(runs, &walk, top, terms);
        for (int64_t i = 0; i < vectors; i++) {
            plain[i] += __builtin_convertvector(runs[i].plain, Doubles);
            weighted[i] += __builtin_convertvector(runs[i].weighted, Doubles);
        }
    }
    gather_columns(strip, (const double *)plain, (const double *)weighted, strip->length, sums);
}

INLINE void sum_strip(const NormStrip *strip, ChannelSums *sums, Terms terms)
{
    if (strip->channels == 1)
        sum_along(strip, sums, terms);
    else
        sum_across(strip, sums, terms);
}

static void sum_values(const NormStrip *strip, ChannelSums *sums)
{
    sum_strip(strip, sums, NO_GRAD);
}

static void guess_means(int64_t channels, const ChannelSums *sums, int64_t count, float *guesses)
{
    for (int64_t channel = 0; channel < channels; channel++) {
        float guess = (float)(sums[channel].plain / (double)count);
        guesses[channel] = isfinite(guess) ? guess : 0;
    }
}

/* Returns false if a guess was so far off that it made up much of the squares. */
static bool measure_about(const NormStrip *strip, const float *guesses, ChannelSums *sums)
{
    NormStrip centered = *strip;
    centered.map = (ChannelMap){guesses};
    sum_values(&centered, sums);
    bool is_near = true;
    for (int64_t channel = 0; channel < strip->channels; channel++) {
        ChannelSums sum = sums[channel];
        double error = sum.plain / (double)(strip->rows * strip->length);
        sums[channel] = (ChannelSums){guesses[channel] + error, sum.weighted - error * sum.plain};
        is_near &= !(3 * error * sum.plain > sum.weighted);
    }
    return is_near;
}

static void measure(const NormStrip *strip, ChannelSums *sums)
{
    NormStrip part = *strip;
    part.map = (ChannelMap){0};
    part.rows = ceil_div(strip->rows, SAMPLED);
    if (strip->channels == 1)
        part.length = ceil_div(strip->length * strip->rows, SAMPLED * part.rows);
    sum_values(&part, sums);
    float guesses[WIDEST_STRIP];
    guess_means(strip->channels, sums, part.rows * part.length, guesses);
    if (!measure_about(strip, guesses, sums)) {
        guess_means(strip->channels, sums, 1, guesses);
        measure_about(strip, guesses, sums);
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
    vector_store_some(walk->strip.out + row * walk->strip.stride + at, result, count);
}

/* Part of a vector is slow to store, so the last of a row overlaps the one before it. */
INLINE void map_along(const NormStrip *strip, const float *offset, const float *slope, Terms terms)
{
    Walk walk = walk_along(strip);
    Correction correction = {splat(offset), splat(slope), slope != NULL};
    for (int64_t row = 0, last = walk.width - LANES; row < walk.strip.rows; row++) {
        int64_t at = 0;
        for (; at + 3 * LANES < last; at += 4 * LANES) {
            fetch_ahead(&walk, row, at, 4, terms, true);
            UNROLL (i, 4)
                map_vector(&walk, &correction, row, at + i * LANES, LANES, terms);
        }
        fetch_ahead(&walk, row, at, 4, terms, true);
        for (; at < last; at += LANES)
            map_vector(&walk, &correction, row, at, LANES, terms);
        map_vector(&walk, &correction, row, max_int(last, 0), walk.width, terms);
    }
}

INLINE void map_across(const NormStrip *strip, const float *offset, const float *slope, Terms terms)
{
    float room[5][WIDEST_STRIP];
    Walk walk = walk_across(strip, room);
    const float *offsets = spread(strip, offset, room[3]), *slopes = spread(strip, slope, room[4]);
    for (int64_t row = 0, last = max_int(walk.width - LANES, 0); row < strip->rows;
         row += BAND_ROWS) {
        for (int64_t left = 0; left < walk.width; left += LANES) {
            int64_t at = min_int(left, last);
            walk_to(&walk, at, walk.width);
            Correction correction = {load_columns(offsets, at, walk.width),
                                     load_columns(slopes, at, walk.width), slope != NULL};
            if (row + BAND_ROWS <= walk.strip.rows && walk.width >= LANES) {
                UNROLL (i, BAND_ROWS)
                    map_vector(&walk, &correction, row + i, at, LANES, terms);
            } else {
                for (int64_t i = row; i < min_int(row + BAND_ROWS, walk.strip.rows); i++)
                    map_vector(&walk, &correction, i, at, walk.width, terms);
            }
        }
    }
}

INLINE void map_strip(const NormStrip *strip, const float *offset, const float *slope, Terms terms)
{
    if (strip->channels == 1)
        map_along(strip, offset, slope, terms);
    else
        map_across(strip, offset, slope, terms);
}

static void apply(const NormStrip *strip)
{
    map_strip(strip, NULL, NULL, NO_GRAD);
}

static void apply_grads(const NormStrip *strip, const float *offset, const float *slope)
{
    if (strip->is_rectified)
        map_strip(strip, offset, slope, RECTIFIED_GRAD);
    else
        map_strip(strip, offset, slope, PLAIN_GRAD);
}

const NormLoops ISA_NAME(batch_norm_loops) = {LANES, measure, apply, sum_grads, apply_grads};
