/* The innermost loops of the float32 product, which keep a tile of the result in registers. */
#ifndef WICK_CPU_SIMD_MULTIPLY_H
#define WICK_CPU_SIMD_MULTIPLY_H

#include "cpu/isa.h"
#include "cpu/matrix.h"

enum { TILE_ROWS = 6, DOT_ROWS = 3, DOT_COLUMNS = 4 };

/* Memory that is wanted soon, as runs of bytes. It need not exist. */
typedef struct Lookahead {
    uintptr_t run;
    int64_t runs, run_bytes, stride;
} Lookahead;

/* All ways to multiply take float32 only, do no blocking for the caches, and touch nothing outside
 * their matrices. An element's bits do not depend on where in the product it lies. */
typedef struct Multiplier {
    int lanes;
    int columns; /* of a tile */

    /* Adds up multiples of the rows of `b`. `out` has dense rows, and the column stride of `addend`
     * is 0 or 1. Within a tile the columns of `b` are taken to be adjacent, so its column stride
     * only says where each tile's begin: it is 1 unless `b` is packed. */
    void (*by_tiles)(const Product *product);

    /* The same, and meanwhile `ahead` is fetched into the second cache. */
    void (*by_tiles_fetching)(const Product *product, Lookahead ahead);

    /* The same bits, from a few dozen dense rows of `a` and a packed `b`.
     * Each panel stays in the first cache while `a` passes over it. */
    void (*by_panels)(const Product *product, Lookahead ahead);

    /* Takes dot products. `a` has dense rows and `b` dense columns. */
    void (*by_dots)(const Product *product);
} Multiplier;

ISA_DECLARE(Multiplier, multiplier);

#endif
