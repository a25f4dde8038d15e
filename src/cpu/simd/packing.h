/* Rearranging float32 matrices for the tiles of a product. */
#ifndef WICK_CPU_SIMD_PACKING_H
#define WICK_CPU_SIMD_PACKING_H

#include "cpu/isa.h"
#include "cpu/matrix.h"

typedef struct Packing {
    /* Copies a matrix that has dense columns into one that has dense rows. */
    void (*transpose)(const Matrix *to, const Matrix *from, int64_t rows, int64_t columns);

    /* Copies a matrix that has dense rows or columns into panels as wide as a tile, each with its
     * rows in one run, and describes them as Multiplier.by_tiles takes `b`. `panels` has room for
     * one more row, and for whole tiles of columns. */
    Matrix (*pack)(float *panels, const Matrix *from, int64_t rows, int64_t columns);
} Packing;

ISA_DECLARE(Packing, packing);

#endif
