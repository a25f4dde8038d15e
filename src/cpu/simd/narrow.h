/* The product for a recurrent step, which has a few dozen rows at most, and whole vectors in `b`.
 */
#ifndef WICK_CPU_SIMD_NARROW_H
#define WICK_CPU_SIMD_NARROW_H

#include "cpu/isa.h"
#include "cpu/matrix.h"

typedef struct NarrowMultiplier {
    int lanes;
    int rows, columns; /* of a tile */

    /* As Multiplier.by_tiles, for these tiles, but a panel of `b` stays in the first cache while
     * all the rows pass over it. It reads `b` in whole vectors, and `addend` has dense rows. */
    void (*multiply)(const Product *product);
} NarrowMultiplier;

ISA_DECLARE(NarrowMultiplier, narrow_multiplier);

#endif
