/* Transposing and packing float32 matrices, a vector's columns at a time. */
#include "cpu/simd/packing.h"

#include "cpu/simd/registers.h"

enum { ROWS_AHEAD = 4 };

/* Transposes `count` dense columns, and stores `stored` lanes of each row. The lanes past `count`
 * repeat the last column. */
INLINE void transpose_columns(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                              int64_t rows, int count, int stored)
{
    const float *columns[LANES];
    UNROLL (lane, LANES)
        columns[lane] = from + min_int(lane, count - 1) * from_stride;
    int64_t row = 0;
    for (; row + 4 <= rows; row += 4) {
        if (row % LINE_FLOATS == 0) {
            UNROLL (lane, LANES)
                prefetch(columns[lane] + row, LANES * from_stride);
        }
        Floats in[4];
        UNROLL (i, 4) {
            Quad quads[LANES / 4];
            UNROLL (quad, LANES / 4)
                quads[quad] = *(const Quad *)(columns[4 * quad + i] + row);
            in[i] = vector_from_quads(quads);
        }
        Floats even_low = vector_zip_low(in[0], in[2]), even_high = vector_zip_high(in[0], in[2]);
        Floats odd_low = vector_zip_low(in[1], in[3]), odd_high = vector_zip_high(in[1], in[3]);
        vector_store_first(to + row * to_stride, vector_zip_low(even_low, odd_low), stored);
        vector_store_first(to + (row + 1) * to_stride, vector_zip_high(even_low, odd_low), stored);
        vector_store_first(to + (row + 2) * to_stride, vector_zip_low(even_high, odd_high), stored);
        vector_store_first(to + (row + 3) * to_stride, vector_zip_high(even_high, odd_high),
                           stored);
    }
    for (; row < rows; row++) {
        Floats gathered = {0};
        UNROLL (lane, LANES)
            gathered[lane] = columns[lane][row];
        vector_store_first(to + row * to_stride, gathered, stored);
    }
}

static void transpose_padded(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                             int64_t rows, int count)
{
    transpose_columns(to, to_stride, from, from_stride, rows, count, LANES);
}

static void transpose(const Matrix *to, const Matrix *from, int64_t rows, int64_t columns)
{
    for (int64_t column = 0; column < columns; column += LANES) {
        float *target = (float *)to->data + column;
        const float *source = (const float *)from->data + column * from->column_stride;
        int count = (int)min_int(columns - column, LANES);
        if (count == LANES)
            transpose_padded(target, to->row_stride, source, from->column_stride, rows, count);
        else
            transpose_columns(target, to->row_stride, source, from->column_stride, rows, count,
                              count);
    }
}

static void pack_rows(const Matrix *to, const Matrix *from, int64_t rows, int64_t columns)
{
    int64_t whole = columns / TILE_COLUMNS * TILE_COLUMNS, to_stride = to->column_stride;
    for (int64_t row = 0; row < rows; row++) {
        float *target = (float *)to->data + row * TILE_COLUMNS;
        const float *source = (const float *)from->data + row * from->row_stride;
        for (int64_t column = 0; column < whole; column += TILE_COLUMNS) {
            UNROLL (v, TILE_VECTORS) {
                if (v * LANES % LINE_FLOATS == 0)
                    prefetch(source + column + v * LANES, ROWS_AHEAD * from->row_stride);
                vector_store(target + column * to_stride + v * LANES,
                             vector_load(source + column + v * LANES));
            }
        }
        for (int64_t at = 0; whole + at < columns; at += LANES)
            vector_store(
                target + whole * to_stride + at,
                vector_load_first(source + whole + at, (int)min_int(columns - whole - at, LANES)));
    }
}

static Matrix pack(float *panels, const Matrix *from, int64_t rows, int64_t columns)
{
    /* An odd number of rows apart, panels do not compete for the same sets of the cache. */
    Matrix to = {panels, TILE_COLUMNS, rows | 1, WK_FLOAT32};
    if (matrix_has_dense_rows(from, columns, WK_FLOAT32)) {
        pack_rows(&to, from, rows, columns);
        return to;
    }
    for (int64_t column = 0; column < columns; column += LANES) {
        int64_t within = column % TILE_COLUMNS;
        transpose_padded(panels + (column - within) * to.column_stride + within, TILE_COLUMNS,
                         (const float *)from->data + column * from->column_stride,
                         from->column_stride, rows, (int)min_int(columns - column, LANES));
    }
    return to;
}

const Packing ISA_NAME(packing) = {transpose, pack};
