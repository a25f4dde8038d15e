/* Sums over strips, which pass from float32 to float64 every few terms, and maps of strips. */
#include "cpu/simd/batch_norm.h"

#include "cpu/simd/registers.h"

enum { RUN_VECTORS = 32 };

typedef double Doubles __attribute__((vector_size(8 * LANES)));

typedef struct Run {
    Floats plain, weighted;
} Run;

INLINE void add_terms(Run *run, const NormStrip *strip, int64_t at, int count, bool has_grad)
{
    prefetch(strip->in + at, strip->stride);
    if (has_grad)
        prefetch(strip->grad + at, strip->stride);
    Floats centered = vector_load_some(strip->in + at, count) - vector_load(strip->center);
    if (count < LANES)
        centered = vector_pick(vector_first_lanes(count), centered, (Floats){0});
    Floats terms = has_grad ? vector_load_some(strip->grad + at, count) : centered;
    run->plain += terms;
    run->weighted = vector_fma(terms, centered, run->weighted);
}

INLINE StripSums sum_strip(const NormStrip *strip, bool has_grad)
{
    int64_t piece = min_int(strip->width, RUN_VECTORS * LANES);
    int64_t run_rows = RUN_VECTORS / ceil_div(piece, LANES);
    Doubles plain = {0}, weighted = {0};
    for (int64_t top = 0; top < strip->rows; top += run_rows) {
        for (int64_t left = 0; left < strip->width; left += piece) {
            int64_t count = min_int(piece, strip->width - left);
            Run even = {0}, odd = {0};
            for (int64_t row = top; row < min_int(top + run_rows, strip->rows); row++) {
                int64_t at = row * strip->stride + left, end = at + count;
                for (; at + 2 * LANES <= end; at += 2 * LANES) {
                    add_terms(&even, strip, at, LANES, has_grad);
                    add_terms(&odd, strip, at + LANES, LANES, has_grad);
                }
                for (; at < end; at += LANES)
                    add_terms(&even, strip, at, (int)min_int(end - at, LANES), has_grad);
            }
            plain += __builtin_convertvector(even.plain + odd.plain, Doubles);
            weighted += __builtin_convertvector(even.weighted + odd.weighted, Doubles);
        }
    }
    StripSums sums = {0};
    memcpy(sums.plain, &plain, sizeof plain);
    memcpy(sums.weighted, &weighted, sizeof weighted);
    return sums;
}

static StripSums sum(const NormStrip *strip)
{
    return strip->grad ? sum_strip(strip, true) : sum_strip(strip, false);
}

static void apply(const NormStrip *strip)
{
    Floats center = vector_load(strip->center), scale = vector_load(strip->scale);
    Floats shift = vector_load(strip->shift), grad_scale = vector_load(strip->grad_scale);
    const float *in = strip->in, *grad = strip->grad;
    float *out = strip->out;
    for (int64_t row = 0, stride = strip->stride; row < strip->rows; row++) {
        for (int64_t at = row * stride, end = at + strip->width; at < end; at += LANES) {
            prefetch(out + at, stride);
            Floats result = shift;
            if (grad)
                result = vector_fma(vector_load_some(grad + at, end - at), grad_scale, result);
            if (in)
                result = vector_fma(vector_load_some(in + at, end - at) - center, scale, result);
            vector_store_some(out + at, result, end - at);
        }
    }
}

const NormLoops ISA_NAME(batch_norm_loops) = {LANES, sum, apply};
