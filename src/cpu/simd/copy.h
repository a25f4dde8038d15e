/* Copying a tile from one layout to another. */
#ifndef WICK_CPU_SIMD_COPY_H
#define WICK_CPU_SIMD_COPY_H

#include "cpu/isa.h"
#include "cpu/tile.h"

typedef struct Copies {
    /* As tile_copy, for tiles that are not both packed. */
    void (*copy)(const Tile *to, const Tile *from);
} Copies;

ISA_DECLARE(Copies, copies);

#endif
