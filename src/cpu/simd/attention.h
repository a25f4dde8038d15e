/* The loops of KERNEL_ATTENTION between its products. */
#ifndef WICK_CPU_SIMD_ATTENTION_H
#define WICK_CPU_SIMD_ATTENTION_H

#include "cpu/isa.h"

/* A panel has rows of so many floats, and gives each query of a block a column. Nothing then has to
 * be added up across the lanes of a vector. */
enum { PANEL_WIDTH = 64 };

/* A block of queries against a block of keys. All its arrays are panels. */
typedef struct ScoreTile {
    float *scores, *mask; /* a row for each key; the mask may be NULL */
    float *kept;          /* likewise: 1 where dropout keeps a weight, else 0; or NULL */
    float *peaks, *totals;
    int64_t keys;
    int64_t begin, end; /* the columns to work on, which are whole vectors */
    int64_t lead;       /* row r is hidden from the columns before r + lead */
    float scale, kept_scale;
    bool mask_is_bool;
} ScoreTile;

typedef struct AttentionLoops {
    /* Raises the peaks, turns products into exp(score - peak) and adds those to the totals. What
     * the totals and the rows of `sums` had is scaled to the new peaks. Then drops weights. */
    void (*weigh)(const ScoreTile *tile, float *sums, int64_t rows);

    /* Divides the rows of `sums` by the totals, which it replaces by their inverses, and multiplies
     * them by `kept_scale`. */
    void (*finish)(const ScoreTile *tile, float *sums, int64_t rows);

    /* Gives each column of `out` the dot product of those of `a` and `b`. */
    void (*dot)(const ScoreTile *tile, float *out, const float *a, const float *b, int64_t rows);

    /* With finished totals, turns products into weights, and the weights' gradients into those of
     * the products. `expected` has each query's weighted mean of those gradients. */
    void (*differentiate)(const ScoreTile *tile, float *grads, const float *expected);
} AttentionLoops;

ISA_DECLARE(AttentionLoops, attention_loops);

#endif
