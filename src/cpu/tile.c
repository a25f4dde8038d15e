/* Moving a tile's elements between layouts and dtypes. */
#include "cpu/tile.h"

#include <string.h>

#include "cpu/simd/convert.h"
#include "cpu/simd/copy.h"

enum {
    WIDEST_VECTOR = 16, /* in floats; shorter rows suit the narrowest vectors best */
    LONG_ROW = 128      /* from here on, converting each row costs less than packing them first */
};

void tile_copy(const Tile *to, const Tile *from)
{
    if (tile_is_packed(to) && tile_is_packed(from))
        memmove(to->data, from->data, (size_t)(to->rows * to->columns * dtype_size(to->dtype)));
    else
        (to->columns < WIDEST_VECTOR ? &copies_baseline : ISA_TABLE(copies))->copy(to, from);
}

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void take_sized(char *packed, const char *spread, const int64_t *offsets, int64_t count,
                            int64_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(packed + i * size, spread + offsets[i] * size, (size_t)size);
}

SPECIALISED void put_sized(char *spread, const int64_t *offsets, const char *packed, int64_t count,
                           int64_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(spread + offsets[i] * size, packed + i * size, (size_t)size);
}

void take_elements(void *packed, const void *spread, const int64_t *offsets, int64_t count,
                   DType dtype)
{
    SPECIALISE_FOR_SIZE(take_sized, dtype, packed, spread, offsets, count);
}

void put_elements(void *spread, const int64_t *offsets, const void *packed, int64_t count,
                  DType dtype)
{
    SPECIALISE_FOR_SIZE(put_sized, dtype, spread, offsets, packed, count);
}

/* A pair with no loop of its own goes through the arithmetic types of both, which is exact until
 * the step that dtype.h describes. */
void convert_elements(void *to, DType to_dtype, const void *from, DType from_dtype, int64_t count)
{
    const Conversions *table = ISA_TABLE(conversions);
    if (table->between[from_dtype][to_dtype]) {
        table->between[from_dtype][to_dtype](to, from, count);
        return;
    }
    enum { PIECE = 256 };
    int64_t stages[2][PIECE];
    for (int64_t first = 0; first < count; first += PIECE) {
        int64_t length = min_int(PIECE, count - first);
        const void *values = element_at(from, from_dtype, first);
        DType dtype = from_dtype;
        for (int stage = 0; !table->between[dtype][to_dtype]; stage++) {
            DType next =
                dtype_for_arithmetic(dtype == dtype_for_arithmetic(dtype) ? to_dtype : dtype);
            table->between[dtype][next](stages[stage], values, length);
            values = stages[stage];
            dtype = next;
        }
        table->between[dtype][to_dtype](element_at(to, to_dtype, first), values, length);
    }
}

static Tile packed_like(const Tile *tile, DType dtype, void *data)
{
    return (Tile){data, dtype, tile->rows, tile->columns, tile->columns, 1};
}

/* Returns whether they have rows that can be converted where they lie, and then does that. */
static bool convert_rows(const Tile *to, const Tile *from)
{
    if (tile_is_packed(to) && tile_is_packed(from)) {
        convert_elements(to->data, to->dtype, from->data, from->dtype, to->rows * to->columns);
        return true;
    }
    if (to->column_stride != 1 || from->column_stride != 1 || to->columns < LONG_ROW)
        return false;
    for (int64_t row = 0; row < to->rows; row++)
        convert_elements(tile_row(to, row).data, to->dtype, tile_row(from, row).data, from->dtype,
                         to->columns);
    return true;
}

void tile_read(const Tile *tile, DType dtype, void *packed)
{
    Tile to = packed_like(tile, dtype, packed);
    if (tile->dtype == dtype) {
        tile_copy(&to, tile);
    } else if (!convert_rows(&to, tile)) {
        Block block;
        Tile staged = packed_like(tile, tile->dtype, &block);
        tile_copy(&staged, tile);
        convert_rows(&to, &staged);
    }
}

void tile_write(const Tile *tile, DType dtype, const void *packed)
{
    Tile from = packed_like(tile, dtype, (void *)packed);
    if (tile->dtype == dtype) {
        if (from.data != tile->data)
            tile_copy(tile, &from);
    } else if (!convert_rows(tile, &from)) {
        Block block;
        Tile staged = packed_like(tile, tile->dtype, &block);
        convert_rows(&staged, &from);
        tile_copy(tile, &staged);
    }
}
