/* The softmax of attention and its gradient, down the columns of a tile. */
#include "cpu/simd/attention.h"

#include "cpu/simd/exponential.h"

INLINE Floats score_at(const ScoreTile *tile, int64_t row, int64_t column)
{
    Floats score = vector_load(tile->scores + row * PANEL_WIDTH + column) * tile->scale;
    if (tile->mask) {
        Floats mask = vector_load(tile->mask + row * PANEL_WIDTH + column);
        score = tile->mask_is_bool ? vector_pick(mask != 0, score, vector_splat(-INFINITY))
                                   : score + mask;
    }
    int64_t hidden = row + tile->lead - column;
    return hidden > 0 ? vector_pick(vector_first_lanes((int)hidden), vector_splat(-INFINITY), score)
                      : score;
}

INLINE void scale_column(float *column, int64_t rows, Floats factor)
{
    for (float *at = column; rows-- > 0; at += PANEL_WIDTH)
        vector_store(at, vector_load(at) * factor);
}

static void weigh(const ScoreTile *shared, float *sums, int64_t rows)
{
    const ScoreTile tile = *shared; /* no store can change a copy, so it stays in registers */
    for (int64_t column = tile.begin; column < tile.end; column += LANES) {
        float *scores = tile.scores + column;
        Floats earlier = vector_load(tile.peaks + column), peak = earlier, total = {0};
        for (int64_t row = 0; row < tile.keys; row++) {
            Floats score = score_at(&tile, row, column);
            vector_store(scores + row * PANEL_WIDTH, score);
            peak = vector_at_least(peak, score);
        }
        for (int64_t row = 0; row < tile.keys; row++) {
            Floats weight = decayed(vector_load(scores + row * PANEL_WIDTH) - peak);
            total += weight;
            if (tile.kept)
                weight *= vector_load(tile.kept + row * PANEL_WIDTH + column);
            vector_store(scores + row * PANEL_WIDTH, weight);
        }
        Floats left = decayed(earlier - peak);
        vector_store(tile.peaks + column, peak);
        vector_store(tile.totals + column, vector_load(tile.totals + column) * left + total);
        scale_column(sums + column, rows, left);
    }
}

/* Unless all its keys are hidden, a query has its peak's 1 in its total. */
static void finish(const ScoreTile *tile, float *sums, int64_t rows)
{
    for (int64_t column = 0; column < tile->end; column += LANES) {
        Floats inverse = 1 / vector_at_least(vector_load(tile->totals + column), vector_splat(1));
        vector_store(tile->totals + column, inverse);
        scale_column(sums + column, rows, inverse * tile->kept_scale);
    }
}

static void dot(const ScoreTile *tile, float *out, const float *a, const float *b, int64_t rows)
{
    for (int64_t column = 0; column < tile->end; column += LANES) {
        Floats sum = {0};
        for (int64_t at = column; at < rows * PANEL_WIDTH; at += PANEL_WIDTH)
            sum = vector_fma(vector_load(a + at), vector_load(b + at), sum);
        vector_store(out + column, sum);
    }
}

static void differentiate(const ScoreTile *shared, float *grads, const float *expected)
{
    const ScoreTile tile = *shared;
    for (int64_t column = tile.begin; column < tile.end; column += LANES) {
        Floats peak = vector_load(tile.peaks + column), inverse = vector_load(tile.totals + column);
        Floats mean = vector_load(expected + column);
        for (int64_t row = 0, at = column; row < tile.keys; row++, at += PANEL_WIDTH) {
            Floats weight = decayed(score_at(&tile, row, column) - peak) * inverse;
            Floats grad = vector_load(grads + at), dropped = weight;
            if (tile.kept) {
                Floats factor = vector_load(tile.kept + at) * tile.kept_scale;
                grad *= factor;
                dropped *= factor;
            }
            vector_store(tile.scores + at, dropped);
            vector_store(grads + at, (grad - mean) * weight * tile.scale);
        }
    }
}

const AttentionLoops ISA_NAME(attention_loops) = {weigh, finish, dot, differentiate};
