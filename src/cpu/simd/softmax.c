/* Softmax and its relatives, a line at a time. */
#include "cpu/simd/softmax.h"

#include <float.h>

#include "cpu/simd/exponential.h"
#include "cpu/simd/lines.h"

INLINE Floats load_by_row(const float *values, Line line)
{
    return line.is_across ? vector_load_some(values, line.first.width) : vector_splat(*values);
}

INLINE void store_by_row(float *values, Line line, Floats lanes)
{
    if (line.is_across)
        vector_store_some(values, lanes, line.first.width);
    else
        *values = lanes[0];
}

/* It is never -inf, and passes over NaN, which reaches the total anyway. */
INLINE Floats peak_of(const float *in, Line line)
{
    Floats peak = vector_splat(-FLT_MAX);
    EACH_SPOT (at, line)
        peak = vector_at_least(peak, spot_trim(at, spot_load(in, at), -FLT_MAX));
    return line_fold(line, peak, true);
}

/* The total of exp(in - peak), whose terms go to `out` unless that is NULL. */
INLINE Floats total_of(float *out, const float *in, Line line, Floats peak)
{
    LineSum sum = {0};
    EACH_SPOT (at, line) {
        Floats term = vector_exp(spot_trim(at, spot_load(in, at) - peak, 0));
        if (out)
            spot_store(out, at, term);
        line_add(&sum, spot_trim(at, term, 0));
    }
    return line_total(line, &sum);
}

INLINE void forward_line(const RowBatch *batch, Line line, int64_t row UNUSED)
{
    bool is_log = batch->mode == SOFTMAX_LOG;
    Floats peak = peak_of(batch->in, line);
    Floats total = total_of(is_log ? NULL : batch->out, batch->in, line, peak);
    if (is_log) {
        Floats log_total = vector_log(total);
        EACH_SPOT (at, line)
            spot_store(batch->out, at, (spot_load(batch->in, at) - peak) - log_total);
        return;
    }
    Floats inverse = 1 / vector_at_least(total, vector_splat(batch->mode == SOFTMAX_MASKED));
    EACH_SPOT (at, line)
        spot_store(batch->out, at, spot_load(batch->out, at) * inverse);
}

INLINE void backward_line(const RowBatch *batch, Line line, int64_t row UNUSED)
{
    bool is_log = batch->mode == SOFTMAX_LOG;
    LineSum sum = {0};
    EACH_SPOT (at, line) {
        Floats grad = spot_load(batch->grad, at);
        line_add(&sum, is_log ? grad : grad * spot_load(batch->in, at));
    }
    Floats total = line_total(line, &sum);
    EACH_SPOT (at, line) {
        Floats grad = spot_load(batch->grad, at), result = spot_load(batch->in, at);
        spot_store(batch->out, at,
                   is_log ? grad - vector_exp(result) * total : (grad - total) * result);
    }
}

INLINE void measure_line(const RowBatch *batch, Line line, int64_t row)
{
    Floats peak = peak_of(batch->in, line);
    store_by_row(batch->peaks + row, line, peak);
    store_by_row(batch->log_totals + row, line, total_of(NULL, batch->in, line, peak));
}

INLINE void spread_line(const RowBatch *batch, Line line, int64_t row)
{
    Floats peak = load_by_row(batch->peaks + row, line);
    Floats log_total = load_by_row(batch->log_totals + row, line);
    Floats factor = load_by_row(batch->factors + row, line);
    EACH_SPOT (at, line)
        spot_store(batch->out, at,
                   factor * vector_exp((spot_load(batch->in, at) - peak) - log_total));
}

/* Has `visit` inlined for both kinds of line. It works on a copy of the batch, which no store can
 * change, and which so stays in registers. */
#define DEFINE_LOOP(name, visit)                                                               \
    static void name(const RowBatch *shared)                                                   \
    {                                                                                          \
        const RowBatch batch = *shared;                                                        \
        for (int64_t row = 0; batch.step == 1 && row < batch.count; row++)                     \
            visit(&batch, line_along(row *batch.length, batch.length), row);                   \
        for (int64_t row = 0; batch.step != 1 && row < batch.count; row += LANES)              \
            visit(&batch, line_across(row, batch.count - row, batch.length, batch.step), row); \
    }

DEFINE_LOOP(forward, forward_line)
DEFINE_LOOP(backward, backward_line)
DEFINE_LOOP(find_totals, measure_line)
DEFINE_LOOP(spread, spread_line)

static void measure(const RowBatch *batch)
{
    find_totals(batch);
    Line totals = line_along(0, batch->count);
    EACH_SPOT (at, totals)
        spot_store(batch->log_totals, at,
                   vector_log(spot_trim(at, spot_load(batch->log_totals, at), 1)));
}

const SoftmaxLoops ISA_NAME(softmax_loops) = {forward, backward, measure, spread};
