/* Small two-dimensional pieces of an operand. Kernels compute on contiguous values of a few types,
 * and these functions bring any other layout or dtype into that form and back. They need no lock.
 */
#ifndef WICK_CPU_TILE_H
#define WICK_CPU_TILE_H

#include "tensor/dtype.h"

enum {
    BLOCK = 1024,     /* elements; several blocks fit the first cache together */
    TASK_SIZE = 8192, /* elements; enough that handing out a task costs little beside doing it */
};

/* Room for BLOCK elements of any dtype. */
typedef union Block {
    _Alignas(64) float float32[BLOCK];
    double float64[BLOCK];
    int64_t int64[BLOCK];
} Block;

typedef struct Tile {
    char *data;
    DType dtype;
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* in elements */
} Tile;

/* Calls an inline function with an element's size as a last argument that is a constant, so that
 * each memcpy of one is an instruction. */
#define SPECIALISE_FOR_SIZE(function, dtype, ...)        \
    (dtype_size(dtype) == 4   ? function(__VA_ARGS__, 4) \
     : dtype_size(dtype) == 8 ? function(__VA_ARGS__, 8) \
     : dtype_size(dtype) == 2 ? function(__VA_ARGS__, 2) \
                              : function(__VA_ARGS__, 1))

static inline char *element_at(const void *data, DType dtype, int64_t offset)
{
    return (char *)data + offset * dtype_size(dtype);
}

/* One row. */
static inline Tile tile_line(const void *data, DType dtype, int64_t count, int64_t stride)
{
    return (Tile){(char *)data, dtype, 1, count, 0, stride};
}

static inline Tile tile_row(const Tile *tile, int64_t row)
{
    return tile_line(element_at(tile->data, tile->dtype, row * tile->row_stride), tile->dtype,
                     tile->columns, tile->column_stride);
}

/* The elements of a line from `first`: a block of them, or fewer if `end` comes sooner. */
static inline Tile tile_part(const Tile *line, int64_t first, int64_t end)
{
    return tile_line(element_at(line->data, line->dtype, first * line->column_stride), line->dtype,
                     min_int(BLOCK, end - first), line->column_stride);
}

static inline Tile tile_transposed(const Tile *tile)
{
    return (Tile){tile->data, tile->dtype,         tile->columns,
                  tile->rows, tile->column_stride, tile->row_stride};
}

/* Whether its elements are consecutive in row-major order. */
static inline bool tile_is_packed(const Tile *tile)
{
    return (tile->columns == 1 || tile->column_stride == 1) &&
           (tile->rows == 1 || tile->row_stride == tile->columns);
}

/* Whether its elements are all one place. */
static inline bool tile_is_uniform(const Tile *tile)
{
    return (tile->columns == 1 || tile->column_stride == 0) &&
           (tile->rows == 1 || tile->row_stride == 0);
}

/* Copies between tiles of one size and dtype, which coincide or lie apart. A stride may be
 * negative. */
void tile_copy(const Tile *to, const Tile *from);

/* Copies `count` elements from their offsets in `spread` to `packed`, or the reverse, in order. */
void take_elements(void *packed, const void *spread, const int64_t *offsets, int64_t count,
                   DType dtype);
void put_elements(void *spread, const int64_t *offsets, const void *packed, int64_t count,
                  DType dtype);

/* The rest take tiles that are packed, keep their dtype, or have at most BLOCK elements. */

/* Puts the elements in `packed`, as `dtype`. */
void tile_read(const Tile *tile, DType dtype, void *packed);

/* The elements as `dtype`: where they are if possible, or else in `spare`. */
static inline const void *tile_values(const Tile *tile, DType dtype, Block *spare)
{
    if (tile->dtype == dtype && tile_is_packed(tile))
        return tile->data;
    tile_read(tile, dtype, spare);
    return spare;
}

/* Where to put values of `dtype` for tile_write: in the tile if possible, or else in `spare`. */
static inline void *tile_room(const Tile *tile, DType dtype, Block *spare)
{
    return tile->dtype == dtype && tile_is_packed(tile) ? (void *)tile->data : spare;
}

/* Sets the elements from `packed`, which holds `dtype`. */
void tile_write(const Tile *tile, DType dtype, const void *packed);

/* Converts any number of consecutive elements between two different dtypes, as dtype.h says. */
void convert_elements(void *to, DType to_dtype, const void *from, DType from_dtype, int64_t count);

#endif
