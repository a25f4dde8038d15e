/* What gather and scatter share: checking the indices, and finding the places that they name. */
#ifndef WICK_CPU_INDEXING_H
#define WICK_CPU_INDEXING_H

#include "cpu/tile.h"
#include "tensor/launch.h"

/* A tile of the operand that has only the dimensions P, and its places in the indexed operand. */
typedef struct Places {
    Tile plain;
    char *indexed;
    Offsets offsets;  /* from `indexed`: of each element, or of each row's first */
    int64_t row_step; /* if they are those of rows, between a row's elements; else 0 */
} Places;

typedef void PlacesVisitor(const Launch *launch, const Places *places);

/* Checks every index, and fails the call with a bad one. Otherwise visits every tile. If the
 * indexed operand is written, those that could share a place in it are visited in order. */
void visit_places(const Launch *launch, void *const *data, PlacesVisitor *visit);

static inline Tile places_indexed_row(const Places *places, int64_t row)
{
    const Tile *plain = &places->plain;
    return tile_line(element_at(places->indexed, plain->dtype, offset_at(places->offsets, row)),
                     plain->dtype, plain->columns, places->row_step);
}

#endif
