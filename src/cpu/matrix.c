/* Copying a matrix into another dtype or layout. */
#include "cpu/matrix.h"

#include "cpu/simd/packing.h"
#include "cpu/tile.h"

static Tile tile_at(Matrix matrix, int64_t row, int64_t column, int64_t rows, int64_t columns)
{
    matrix_advance(&matrix, row * matrix.row_stride + column * matrix.column_stride);
    return (Tile){matrix.data, matrix.dtype,      rows,
                  columns,     matrix.row_stride, matrix.column_stride};
}

/* Between matrices of one dtype. */
static void rearrange(Matrix to, Matrix from, int64_t rows, int64_t columns)
{
    bool is_line = rows == 1 || columns == 1;
    if (!is_line && matrix_has_dense_rows(&to, columns, WK_FLOAT32) &&
        matrix_has_dense_columns(&from, rows, WK_FLOAT32)) {
        ISA_TABLE(packing)->transpose(&to, &from, rows, columns);
    } else if (!is_line && matrix_has_dense_columns(&to, rows, WK_FLOAT32) &&
               matrix_has_dense_rows(&from, columns, WK_FLOAT32)) {
        to = matrix_transposed(to);
        from = matrix_transposed(from);
        ISA_TABLE(packing)->transpose(&to, &from, columns, rows);
    } else {
        Tile target = tile_at(to, 0, 0, rows, columns), source = tile_at(from, 0, 0, rows, columns);
        tile_copy(&target, &source);
    }
}

/* Goes along the rows of `from`: one at a time if they are long and `to` has them too, and else in
 * pieces that are converted first and rearranged afterwards. */
static void convert(Matrix to, Matrix from, int64_t rows, int64_t columns)
{
    enum { LONG_ROW = 64 };
    bool is_direct = columns >= LONG_ROW && to.column_stride == 1;
    int64_t width = min_int(columns, is_direct ? BLOCK : LONG_ROW);
    int64_t height = is_direct ? 1 : BLOCK / width;
    Block staged;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
            int64_t m = min_int(height, rows - row), n = min_int(width, columns - column);
            Tile source = tile_at(from, row, column, m, n);
            Matrix target = to;
            matrix_advance(&target, row * to.row_stride + column * to.column_stride);
            tile_read(&source, to.dtype, is_direct ? target.data : &staged);
            if (!is_direct)
                rearrange(target, matrix_dense(&staged, n, to.dtype), m, n);
        }
    }
}

void matrix_copy(const Matrix *to, const Matrix *from, int64_t rows, int64_t columns)
{
    void (*copy)(Matrix, Matrix, int64_t, int64_t) = to->dtype == from->dtype ? rearrange : convert;
    if (matrix_lies_by_rows(from, rows, columns))
        copy(*to, *from, rows, columns);
    else
        copy(matrix_transposed(*to), matrix_transposed(*from), columns, rows);
}
