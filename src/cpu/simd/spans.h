/* What the formulas for float32 and int64 share: the words for tests, and walking a span in
 * vectors.
 */
#ifndef WICK_CPU_SIMD_SPANS_H
#define WICK_CPU_SIMD_SPANS_H

#include "cpu/formulas.h"
#include "cpu/simd/vector.h"

#define Both(a, b) ((a) & (b))
#define Either(a, b) ((a) | (b))
#define Not(test) (~(test))

typedef int64_t Int64s __attribute__((vector_size(sizeof(Floats))));

/* One element, which is as wide as one or two floats, in every place. */
INLINE Floats splat_element(const float *element, int width)
{
    return width == 1 ? vector_splat(*element) : (Floats)(*(const int64_t *)element + (Int64s){0});
}

/* The loops count whole vectors, which keeps them small. A last partial one takes a second turn, in
 * which integers are padded with copies, since a zero could fault. */
INLINE void apply_in_vectors(FormulaLoop *loop, const Span *span, int width, bool *faulted)
{
    Floats held[MAX_FORMULA_INPUTS], last;
    Span vectors;
    for (int i = 0; i < span->input_count; i++) {
        if (span->steps[i] == 0)
            held[i] = splat_element(span->inputs[i], width);
        vectors.inputs[i] = span->steps[i] ? span->inputs[i] : &held[i];
        vectors.steps[i] = span->steps[i];
    }
    int rest = (int)(span->count * width & (LANES - 1));
    int64_t whole = span->count * width - rest;
    if (whole > 0) {
        vectors.out = span->out;
        vectors.count = whole / LANES;
        loop(&vectors, faulted);
    }
    if (rest == 0)
        return;
    for (int i = 0; i < span->input_count; i++) {
        vectors.inputs[i] = &held[i];
        if (span->steps[i] == 0)
            continue;
        const float *tail = (const float *)span->inputs[i] + whole;
        held[i] = vector_load_first(tail, rest);
        if (width == 2)
            held[i] = vector_pick(vector_first_lanes(rest), held[i], splat_element(tail, width));
    }
    vectors.out = &last;
    vectors.count = 1;
    loop(&vectors, faulted);
    vector_store_first((float *)span->out + whole, last, rest);
}

#endif
