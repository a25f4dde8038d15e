/* What gather and scatter share: checking the indices, and finding the places that they name. */
#ifndef WICK_CPU_INDEXING_H
#define WICK_CPU_INDEXING_H

#include "cpu/tile.h"
#include "tensor/launch.h"

/* The offset of a row that a scatter leaves to another task. */
enum { ELSEWHERE = -1 };

/* A tile of the operand that has only the dimensions P, and its places in the indexed operand. */
typedef struct Places {
    Tile plain;
    char *indexed;
    const int64_t *offsets; /* from `indexed`: of each element, or of each row's first */
    int64_t row_step;       /* if they are those of rows, between a row's elements; else 0 */
} Places;

typedef void PlacesVisitor(const Launch *launch, const Places *places);

/* Visits every tile, and fails the call if an index is bad. If the indexed operand is written, then
 * that is found out first, and the tiles that could share a place in it are visited in order. */
void visit_places(const Launch *launch, void *const *data, PlacesVisitor *visit);

static inline Tile places_indexed_row(const Places *places, int64_t row)
{
    const Tile *plain = &places->plain;
    return tile_line(element_at(places->indexed, plain->dtype, places->offsets[row]), plain->dtype,
                     plain->columns, places->row_step);
}

#endif
