/* Products of 64-bit elements: tiles of four by four for float64, and dot products for the rest. */
#include "cpu/multiply_wide.h"

enum { SIDE = 4 };

typedef double Pair __attribute__((vector_size(16), aligned(8)));

#define AT(Type, matrix, row, column) \
    ((Type *)(matrix).data)[(row) * (matrix).row_stride + (column) * (matrix).column_stride]

static void store_float64(const Product *product, int64_t row, int64_t column, double sum)
{
    if (product->addend.data)
        sum += AT(double, product->addend, row, column);
    AT(double, product->out, row, column) = sum;
}

/* Two pairs of sums for each row, named so that they stay in registers. */
typedef struct RowSums {
    Pair left, right;
} RowSums;

static inline RowSums add_term(RowSums sums, double factor, const Pair *b)
{
    return (RowSums){sums.left + factor * b[0], sums.right + factor * b[1]};
}

/* A tile that lacks rows repeats its last. */
static void multiply_tile(const Product *product, int64_t first_row, int64_t first_column)
{
    int64_t rows = min_int(product->m - first_row, SIDE);
    const double *a[SIDE];
    for (int row = 0; row < SIDE; row++)
        a[row] = &AT(double, product->a, first_row + min_int(row, rows - 1), 0);
    RowSums first = {0}, second = {0}, third = {0}, fourth = {0};
    for (int64_t term = 0; term < product->k; term++) {
        const Pair *b = (const Pair *)&AT(double, product->b, term, first_column);
        first = add_term(first, a[0][term], b);
        second = add_term(second, a[1][term], b);
        third = add_term(third, a[2][term], b);
        fourth = add_term(fourth, a[3][term], b);
    }
    const Pair sums[SIDE][2] = {{first.left, first.right},
                                {second.left, second.right},
                                {third.left, third.right},
                                {fourth.left, fourth.right}};
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < SIDE; column++)
            store_float64(product, first_row + row, first_column + column,
                          sums[row][column / 2][column % 2]);
    }
}

void multiply_float64(const Product *product)
{
    int64_t tiled = product->n / SIDE * SIDE;
    for (int64_t row = 0; row < product->m; row += SIDE) {
        for (int64_t column = 0; column < tiled; column += SIDE)
            multiply_tile(product, row, column);
    }
    for (int64_t row = 0; row < product->m; row++) {
        for (int64_t column = tiled; column < product->n; column++) {
            double sum = 0;
            for (int64_t term = 0; term < product->k; term++)
                sum += AT(double, product->a, row, term) * AT(double, product->b, term, column);
            store_float64(product, row, column, sum);
        }
    }
}

void multiply_int64(const Product *product)
{
    for (int64_t row = 0; row < product->m; row++) {
        for (int64_t column = 0; column < product->n; column++) {
            uint64_t sum = product->addend.data ? AT(uint64_t, product->addend, row, column) : 0;
            for (int64_t term = 0; term < product->k; term++)
                sum += AT(uint64_t, product->a, row, term) * AT(uint64_t, product->b, term, column);
            AT(uint64_t, product->out, row, column) = sum;
        }
    }
}
