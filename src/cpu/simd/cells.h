/* The gates of the recurrent cells, and their gradients. */
#ifndef WICK_CPU_SIMD_CELLS_H
#define WICK_CPU_SIMD_CELLS_H

#include "cpu/isa.h"
#include "tensor/fused_recurrent.h"

/* One step of some sequences, with a row for each. `size` is H, and P is that in whole vectors. */
typedef struct Cells {
    CellKind kind;
    int64_t rows, size;

    /* Each gate's x + s, or backward its gradient, in G * H floats and then P - H that may be
     * overrun. A GRU has x there, and s likewise at `state_shares` further on. */
    float *shares;
    int64_t shares_stride, state_shares;

    float *hidden, *memory; /* [rows, P]: the state, or backward its gradient */

    /* The trace, or NULL: [rows, P] for the h that the step began with, and [rows, (trace_slots -
     * 1) * P] for the rest, with the slots of each vector of units together. */
    float *before, *kept;
    int64_t ahead; /* so many rows on lies what is worth fetching meanwhile */

    float *out; /* [rows, H]; backward its gradient, or NULL */
    int64_t out_stride;

    /* Dropout's mask for `out`, or NULL. Anything before `mask_end` may be read. */
    const uint8_t *is_kept, *mask_end;
    int64_t mask_stride;
    float kept_scale;
} Cells;

typedef struct CellLoops {
    void (*forward)(const Cells *cells);

    /* Only a GRU has a gradient of h that does not pass through the weight: it is in `hidden`. */
    void (*backward)(const Cells *cells);
} CellLoops;

ISA_DECLARE(CellLoops, cell_loops);

#endif
