/* The gates of the recurrent cells, and their gradients. */
#ifndef WICK_CPU_SIMD_CELLS_H
#define WICK_CPU_SIMD_CELLS_H

#include "cpu/isa.h"
#include "tensor/fused_recurrent.h"

/* One step of some sequences: rows of the operands in fused_recurrent.h, with `size` for H. */
typedef struct Cells {
    CellKind kind;
    int64_t rows, size;
    float *out, *hidden, *memory, *trace;
    bool keeps_trace;
    const float *addend; /* forward, the state's share of each gate; backward it may be NULL */
} Cells;

typedef struct CellLoops {
    void (*forward)(const Cells *cells);

    /* Leaves in `hidden` only what does not pass through the weight, which a GRU alone has. */
    void (*backward)(const Cells *cells);
} CellLoops;

ISA_DECLARE(CellLoops, cell_loops);

#endif
