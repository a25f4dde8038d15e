/* Moving a tile's elements between layouts and dtypes. */
#include "cpu/tile.h"

#include <string.h>

#include "cpu/simd/convert.h"

/* The last argument of these, an element's size, is a constant: each memcpy is one instruction. */
#define SPECIALISED static inline __attribute__((always_inline))
#define SPECIALISE_FOR_SIZE(function, dtype, ...)        \
    (dtype_size(dtype) == 4   ? function(__VA_ARGS__, 4) \
     : dtype_size(dtype) == 8 ? function(__VA_ARGS__, 8) \
     : dtype_size(dtype) == 2 ? function(__VA_ARGS__, 2) \
                              : function(__VA_ARGS__, 1))

/* Wider vectors would gain nothing here, so this file is compiled once. */
typedef uint32_t Quad __attribute__((vector_size(16), aligned(1)));

SPECIALISED void copy_each(const Tile *to, const Tile *from, int64_t size)
{
    int64_t columns = to->columns, to_step = to->column_stride * size;
    int64_t from_step = from->column_stride * size;
    for (int64_t row = 0; row < to->rows; row++) {
        char *out = to->data + row * to->row_stride * size;
        const char *in = from->data + row * from->row_stride * size;
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++)
            memmove(out + column * to_step, in + column * from_step, (size_t)size);
    }
}

/* Rows are at least a Quad long, and the last store may overlap the one before it. */
SPECIALISED void fill_rows(const Tile *to, const Tile *from, int64_t size)
{
    int64_t last = to->columns * size - (int64_t)sizeof(Quad);
    for (int64_t row = 0; row < to->rows; row++) {
        uint64_t bits = 0;
        for (int64_t at = 0; at < 8; at += size)
            memcpy((char *)&bits + at, from->data + row * from->row_stride * size, (size_t)size);
        Quad pattern = (Quad)(uint64_t __attribute__((vector_size(16)))){bits, bits};
        char *out = to->data + row * to->row_stride * size;
#pragma GCC unroll 4
        for (int64_t at = 0; at < last; at += (int64_t)sizeof(Quad))
            *(Quad *)(out + at) = pattern;
        *(Quad *)(out + last) = pattern;
    }
}

SPECIALISED void copy_sized(const Tile *to, const Tile *from, int64_t size)
{
    bool has_long_rows = to->column_stride == 1 && to->columns * size >= (int64_t)sizeof(Quad);
    if (has_long_rows && from->column_stride == 0) {
        fill_rows(to, from, size);
    } else if (to->columns < 8 && to->rows > to->columns) {
        Tile long_to = tile_transposed(to), long_from = tile_transposed(from);
        copy_each(&long_to, &long_from, size);
    } else {
        copy_each(to, from, size);
    }
}

/* Rows are at least a Quad long. Short ones are not worth a call. */
static void copy_rows(Tile to, Tile from, int64_t size)
{
    int64_t bytes = to.columns * size, last = bytes - (int64_t)sizeof(Quad);
    for (int64_t row = 0; row < to.rows; row++) {
        char *out = to.data + row * to.row_stride * size;
        const char *in = from.data + row * from.row_stride * size;
        if (bytes > 128) {
            memmove(out, in, (size_t)bytes);
            continue;
        }
        for (int64_t at = 0; at < last; at += (int64_t)sizeof(Quad))
            *(Quad *)(out + at) = *(const Quad *)(in + at);
        *(Quad *)(out + last) = *(const Quad *)(in + last);
    }
}

static inline Quad zip_low(Quad a, Quad b)
{
    return (Quad){a[0], b[0], a[1], b[1]};
}

static inline Quad zip_high(Quad a, Quad b)
{
    return (Quad){a[2], b[2], a[3], b[3]};
}

/* For four-byte elements, at least 4 by 4, that are consecutive along the rows of `to` and the
 * columns of `from`. The last squares overlap their neighbours. */
static void copy_turning(Tile to, Tile from)
{
    int64_t down = to.row_stride, across = from.column_stride;
    for (int64_t top = 0; top < to.rows; top += 4) {
        int64_t row = min_int(top, to.rows - 4);
        for (int64_t left = 0; left < to.columns; left += 4) {
            int64_t column = min_int(left, to.columns - 4);
            const uint32_t *in = (const uint32_t *)from.data + column * across + row;
            uint32_t *out = (uint32_t *)to.data + row * down + column;
            Quad a = *(const Quad *)in, b = *(const Quad *)(in + across);
            Quad c = *(const Quad *)(in + 2 * across), d = *(const Quad *)(in + 3 * across);
            *(Quad *)out = zip_low(zip_low(a, c), zip_low(b, d));
            *(Quad *)(out + down) = zip_high(zip_low(a, c), zip_low(b, d));
            *(Quad *)(out + 2 * down) = zip_low(zip_high(a, c), zip_high(b, d));
            *(Quad *)(out + 3 * down) = zip_high(zip_high(a, c), zip_high(b, d));
        }
    }
}

/* For four-byte elements, in rows of at least four that are consecutive in `to`. */
static void copy_gathering(Tile to, Tile from)
{
    int64_t step = from.column_stride;
    for (int64_t row = 0; row < to.rows; row++) {
        const uint32_t *in = (const uint32_t *)from.data + row * from.row_stride;
        uint32_t *out = (uint32_t *)to.data + row * to.row_stride;
        int64_t column = 0;
        for (; step == 2 && column + 4 < to.columns; column += 4, in += 8) {
            Quad low = *(const Quad *)in, high = *(const Quad *)(in + 4);
            *(Quad *)(out + column) = (Quad){low[0], low[2], high[0], high[2]};
        }
        for (; column + 4 <= to.columns; column += 4, in += 4 * step)
            *(Quad *)(out + column) = (Quad){in[0], in[step], in[2 * step], in[3 * step]};
        for (; column < to.columns; column++, in += step)
            out[column] = *in;
    }
}

void tile_copy(const Tile *to, const Tile *from)
{
    int64_t size = dtype_size(to->dtype), row_bytes = to->columns * size;
    bool may_turn = size == 4 && to->rows >= 4 && to->columns >= 4;
    if (tile_is_packed(to) && tile_is_packed(from)) {
        memmove(to->data, from->data, (size_t)(to->rows * row_bytes));
    } else if (to->column_stride == 1 && from->column_stride == 1 &&
               row_bytes >= (int64_t)sizeof(Quad)) {
        copy_rows(*to, *from, size);
    } else if (may_turn && to->column_stride == 1 && from->row_stride == 1 &&
               from->column_stride > 0) {
        copy_turning(*to, *from);
    } else if (size == 4 && to->column_stride == 1 && from->column_stride > 1 && to->columns >= 8) {
        copy_gathering(*to, *from);
    } else {
        SPECIALISE_FOR_SIZE(copy_sized, to->dtype, to, from);
    }
}

SPECIALISED void take_sized(char *packed, const char *spread, Offsets offsets, int64_t count,
                            int64_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(packed + i * size, spread + offset_at(offsets, i) * size, (size_t)size);
}

SPECIALISED void put_sized(char *spread, Offsets offsets, const char *packed, int64_t count,
                           int64_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(spread + offset_at(offsets, i) * size, packed + i * size, (size_t)size);
}

void take_elements(void *packed, const void *spread, Offsets offsets, int64_t count, DType dtype)
{
    SPECIALISE_FOR_SIZE(take_sized, dtype, packed, spread, offsets, count);
}

void put_elements(void *spread, Offsets offsets, const void *packed, int64_t count, DType dtype)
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

static Tile packed_like(const Tile *tile, const void *data)
{
    return (Tile){(char *)data, tile->dtype, tile->rows, tile->columns, tile->columns, 1};
}

void tile_read(const Tile *tile, DType dtype, void *packed)
{
    Block staged;
    if (tile->dtype == dtype) {
        Tile to = packed_like(tile, packed);
        tile_copy(&to, tile);
        return;
    }
    Tile from = packed_like(tile, tile_is_packed(tile) ? tile->data : (char *)&staged);
    if (from.data != tile->data)
        tile_copy(&from, tile);
    convert_elements(packed, dtype, from.data, tile->dtype, tile->rows * tile->columns);
}

void tile_write(const Tile *tile, DType dtype, const void *packed)
{
    Block staged;
    Tile from = packed_like(tile, packed);
    if (tile->dtype != dtype) {
        from.data = tile_is_packed(tile) ? tile->data : (char *)&staged;
        convert_elements(from.data, tile->dtype, packed, dtype, tile->rows * tile->columns);
    }
    if (from.data != tile->data)
        tile_copy(tile, &from);
}
