/* The product of a matrix that is scattered over a sheet and a panel, which is a few vectors wide.
 */
#ifndef WICK_CPU_SIMD_PANEL_H
#define WICK_CPU_SIMD_PANEL_H

#include "cpu/isa.h"

/* For each row i and column j,
 *     out[out_rows[i] + j] = the sum over k of a[a_rows[i] + a_terms[k]] * b[k * b_step + j]
 * with the columns rounded up to whole vectors. No size is 0. */
typedef struct PanelProduct {
    int64_t rows, columns, terms;
    float *out;
    const float *a, *b;
    const int64_t *out_rows, *a_rows, *a_terms;
    int64_t b_step;
    bool adds; /* to what `out` has */
} PanelProduct;

typedef struct PanelLoops {
    /* The width of the panels into which so many columns are best cut. */
    int64_t (*width_for)(int64_t columns);

    /* Takes no more columns than such a width. */
    void (*multiply)(const PanelProduct *product);
} PanelLoops;

ISA_DECLARE(PanelLoops, panel_loops);

#endif
