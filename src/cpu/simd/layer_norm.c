/* Layer and root-mean-square normalization. A row stays in the cache for its several passes. */
#include "cpu/simd/layer_norm.h"

#include "cpu/simd/lines.h"
#include "cpu/simd/registers.h"

/* Each pass goes over so many rows, whose long chains of dependent steps then overlap. */
enum { ROWS_AT_ONCE = 4 };

/* The mean of a row's values less `center`, or of the squares of those. Four vectors are added up
 * before they join the sum, which shortens its chain. */
INLINE float mean_of(const float *in, int64_t length, float center, bool squares)
{
    LineSum sum = {0};
    int64_t first = 0;
    for (; first + 4 * LANES <= length; first += 4 * LANES) {
        Floats terms[4];
        UNROLL (i, 4) {
            Floats centered = vector_load(in + first + i * LANES) - center;
            terms[i] = squares ? centered * centered : centered;
        }
        line_add(&sum, terms[0] + terms[1] + (terms[2] + terms[3]));
    }
    Line rest = line_along(first, length - first);
    EACH_SPOT (at, rest) {
        Floats centered = spot_trim(at, spot_load(in, at) - center, 0);
        line_add(&sum, squares ? centered * centered : centered);
    }
    return line_total(rest, &sum)[0] / (float)length;
}

INLINE Floats standard_at(const NormRows *rows, int64_t row, Spot at)
{
    return (spot_load(rows->in + row * rows->length, at) - rows->statistics[2 * row]) *
           rows->statistics[2 * row + 1];
}

INLINE Floats weighed(const NormRows *rows, Spot at, Floats values)
{
    return rows->weight ? values * spot_load(rows->weight, at) : values;
}

INLINE void normalize_spot(const NormRows *rows, int64_t row, Spot at, float mean, float factor)
{
    const float *in = rows->in + row * rows->length;
    prefetch(in + at.offset, ROWS_AT_ONCE * rows->length);
    Floats values = weighed(rows, at, (spot_load(in, at) - mean) * factor);
    spot_store(rows->out + row * rows->length, at,
               rows->bias ? values + spot_load(rows->bias, at) : values);
}

static void forward(const NormRows *shared, int64_t begin, int64_t end)
{
    const NormRows rows = *shared; /* no store can change a copy, so it stays in registers */
    float *statistics = rows.statistics;
    int64_t length = rows.length, whole = length & -LANES;
    for (; begin < end; begin += ROWS_AT_ONCE) {
        int64_t last = min_int(begin + ROWS_AT_ONCE, end);
        for (int64_t row = begin; row < last; row++)
            statistics[2 * row] =
                rows.is_centered ? mean_of(rows.in + row * length, length, 0, false) : 0;
        for (int64_t row = begin; row < last; row++)
            statistics[2 * row + 1] =
                1 / sqrtf(mean_of(rows.in + row * length, length, statistics[2 * row], true) +
                          rows.eps);
        for (int64_t row = begin; row < last; row++) {
            float mean = statistics[2 * row], factor = statistics[2 * row + 1];
            for (int64_t at = 0; at < whole; at += LANES)
                normalize_spot(&rows, row, (Spot){at, LANES}, mean, factor);
            if (whole < length)
                normalize_spot(&rows, row, (Spot){whole, length - whole}, mean, factor);
        }
    }
}

/* The means of a row's weighed gradient, and of that times its standardized values. */
typedef struct Trend {
    float level, slope;
} Trend;

INLINE Trend trend_of(const NormRows *rows, int64_t row, float *sums)
{
    Line line = line_along(0, rows->length);
    LineSum level = {0}, slope = {0};
    EACH_SPOT (at, line) {
        Floats grad = spot_load(rows->grad + row * rows->length, at);
        Floats product = spot_trim(at, grad * standard_at(rows, row, at), 0);
        line_add(&level, weighed(rows, at, grad));
        line_add(&slope, weighed(rows, at, product));
        if (sums) {
            spot_store(sums, at, spot_load(sums, at) + product);
            spot_store(sums + rows->length, at, spot_load(sums + rows->length, at) + grad);
        }
    }
    return (Trend){rows->is_centered ? line_total(line, &level)[0] / (float)rows->length : 0,
                   line_total(line, &slope)[0] / (float)rows->length};
}

static void backward(const NormRows *shared, int64_t begin, int64_t end, float *sums)
{
    const NormRows rows = *shared;
    Line line = line_along(0, rows.length);
    for (; begin < end; begin += ROWS_AT_ONCE) {
        int64_t last = min_int(begin + ROWS_AT_ONCE, end);
        Trend trends[ROWS_AT_ONCE];
        for (int64_t row = begin; row < last; row++)
            trends[row - begin] = trend_of(&rows, row, sums);
        for (int64_t row = begin; row < last; row++) {
            Trend trend = trends[row - begin];
            EACH_SPOT (at, line) {
                Floats grad = weighed(&rows, at, spot_load(rows.grad + row * rows.length, at));
                Floats rest = grad - trend.level - trend.slope * standard_at(&rows, row, at);
                spot_store(rows.out + row * rows.length, at, rest * rows.statistics[2 * row + 1]);
            }
        }
    }
}

const LayerNormLoops ISA_NAME(layer_norm_loops) = {forward, backward};
