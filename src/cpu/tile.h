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

/* Copies between tiles of one size and dtype, which coincide or lie apart. */
void tile_copy(const Tile *to, const Tile *from);

/* Element i lies at origins[i] + indices[i] * stride. Negative indices count back from `size`. */
typedef struct Offsets {
    const int64_t *origins, *indices;
    int64_t size, stride;
} Offsets;

/* Another thread may have changed an index since it was checked, so it is kept in range. */
static inline int64_t offset_at(Offsets offsets, int64_t i)
{
    int64_t index = offsets.indices[i];
    if (__builtin_expect((uint64_t)index >= (uint64_t)offsets.size, 0))
        index = index < 0 && index >= -offsets.size ? index + offsets.size : 0;
    return offsets.origins[i] + index * offsets.stride;
}

/* Copies `count` elements from their offsets in `spread` to `packed`, or the reverse, in order. */
void take_elements(void *packed, const void *spread, Offsets offsets, int64_t count, DType dtype);
void put_elements(void *spread, Offsets offsets, const void *packed, int64_t count, DType dtype);

/* The rest take tiles that are packed, or have at most BLOCK elements. */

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

/* Sets the elements from `packed`, which holds `dtype`. */
void tile_write(const Tile *tile, DType dtype, const void *packed);

/* Converts any number of consecutive elements between two different dtypes, as dtype.h says. */
void convert_elements(void *to, DType to_dtype, const void *from, DType from_dtype, int64_t count);

#endif
