/* Walking a shape in cells, each of which spans a step of every dimension, in row-major order. */
#ifndef WICK_CPU_GRID_H
#define WICK_CPU_GRID_H

#include "tensor/shape.h"

typedef struct Grid {
    int ndim;
    const int64_t *shape; /* borrowed; no size is 0 */
    int64_t steps[MAX_DIMS];
    int64_t cells;
} Grid;

/* The first position of a cell. */
typedef struct Corner {
    int64_t at[MAX_DIMS];
} Corner;

/* Cells of one element. */
static inline void grid_init(Grid *grid, const int64_t *shape, int ndim)
{
    grid->ndim = ndim;
    grid->shape = shape;
    grid->cells = 1;
    for (int dim = 0; dim < ndim; dim++) {
        grid->steps[dim] = 1;
        grid->cells *= shape[dim];
    }
}

/* Widens the cells along `dim`, once, to at most `limit`. Returns the step, which is at least 1. */
static inline int64_t grid_widen(Grid *grid, int dim, int64_t limit)
{
    int64_t size = grid->shape[dim], step = max_int(1, min_int(limit, size));
    grid->steps[dim] = step;
    grid->cells = grid->cells / size * ceil_div(size, step);
    return step;
}

/* The longest of the first `ndim` dimensions, and the last of equals. */
static inline int grid_longest(const Grid *grid, int ndim)
{
    int longest = 0;
    for (int dim = 1; dim < ndim; dim++)
        longest = grid->shape[dim] >= grid->shape[longest] ? dim : longest;
    return longest;
}

static inline void grid_seek(const Grid *grid, int64_t cell, Corner *corner)
{
    for (int dim = grid->ndim - 1; dim >= 0; dim--) {
        corner->at[dim] = 0;
        if (cell > 0) {
            int64_t along = ceil_div(grid->shape[dim], grid->steps[dim]);
            corner->at[dim] = cell % along * grid->steps[dim];
            cell /= along;
        }
    }
}

/* Finds the first cell of a task, if each takes `share` of them, and returns how many it has. */
static inline int64_t grid_share(const Grid *grid, int64_t task, int64_t share, Corner *corner)
{
    grid_seek(grid, task * share, corner);
    return min_int(share, grid->cells - task * share);
}

/* Moves to the next cell, or from the last to the first. */
static inline void grid_advance(const Grid *grid, Corner *corner)
{
    for (int dim = grid->ndim - 1; dim >= 0; dim--) {
        corner->at[dim] += grid->steps[dim];
        if (corner->at[dim] < grid->shape[dim])
            return;
        corner->at[dim] = 0;
    }
}

/* A cell's size along `dim`, which is less than the step at the edge. */
static inline int64_t grid_extent(const Grid *grid, const Corner *corner, int dim)
{
    return min_int(grid->steps[dim], grid->shape[dim] - corner->at[dim]);
}

static inline int64_t grid_offset(const Grid *grid, const Corner *corner, const int64_t *strides)
{
    int64_t offset = 0;
    for (int dim = 0; dim < grid->ndim; dim++)
        offset += corner->at[dim] * strides[dim];
    return offset;
}

#endif
