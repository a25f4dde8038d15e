/* Strided matrices in the CPU's memory, and products of them, as plain descriptions. */
#ifndef WICK_CPU_MATRIX_H
#define WICK_CPU_MATRIX_H

#include "tensor/dtype.h"

/* Its size is kept by whatever holds it. Strides are in elements. */
typedef struct Matrix {
    void *data; /* NULL if the matrix is absent */
    int64_t row_stride, column_stride;
    DType dtype;
} Matrix;

/* out[m, n] = a[m, k] times b[k, n], plus addend[m, n] if that is present. No size is 0, and only
 * `addend` may share memory with `out`, by coinciding with it. */
typedef struct Product {
    int64_t m, n, k;
    Matrix out, a, b, addend;
} Product;

static inline Matrix matrix_dense(void *data, int64_t columns, DType dtype)
{
    return (Matrix){data, columns, 1, dtype};
}

static inline Matrix matrix_transposed(Matrix matrix)
{
    return (Matrix){matrix.data, matrix.column_stride, matrix.row_stride, matrix.dtype};
}

static inline void matrix_advance(Matrix *matrix, int64_t elements)
{
    if (matrix->data)
        matrix->data = (char *)matrix->data + elements * dtype_size(matrix->dtype);
}

/* Whether it has `dtype`, and no gaps within its rows. */
static inline bool matrix_has_dense_rows(const Matrix *matrix, int64_t columns, DType dtype)
{
    return matrix->dtype == dtype && (matrix->column_stride == 1 || columns == 1);
}

static inline bool matrix_has_dense_columns(const Matrix *matrix, int64_t rows, DType dtype)
{
    return matrix->dtype == dtype && (matrix->row_stride == 1 || rows == 1);
}

/* Whether it is better walked along its rows than along its columns. */
static inline bool matrix_lies_by_rows(const Matrix *matrix, int64_t rows, int64_t columns)
{
    return rows == 1 || (columns > 1 && matrix->column_stride <= matrix->row_stride);
}

/* Converts between matrices of any dtypes and strides. Needs no lock. */
void matrix_copy(const Matrix *to, const Matrix *from, int64_t rows, int64_t columns);

/* These narrow a product to at most `count` of its rows, columns or terms, from `first` on. */
static inline void product_keep_rows(Product *product, int64_t first, int64_t count)
{
    product->m = min_int(count, product->m - first);
    matrix_advance(&product->out, first * product->out.row_stride);
    matrix_advance(&product->a, first * product->a.row_stride);
    matrix_advance(&product->addend, first * product->addend.row_stride);
}

static inline void product_keep_columns(Product *product, int64_t first, int64_t count)
{
    product->n = min_int(count, product->n - first);
    matrix_advance(&product->out, first * product->out.column_stride);
    matrix_advance(&product->b, first * product->b.column_stride);
    matrix_advance(&product->addend, first * product->addend.column_stride);
}

static inline void product_keep_terms(Product *product, int64_t first, int64_t count)
{
    product->k = min_int(count, product->k - first);
    matrix_advance(&product->a, first * product->a.column_stride);
    matrix_advance(&product->b, first * product->b.row_stride);
}

/* The same sums, as the product of b's and a's transposes. */
static inline Product product_transposed(const Product *product)
{
    return (Product){product->n,
                     product->m,
                     product->k,
                     matrix_transposed(product->out),
                     matrix_transposed(product->b),
                     matrix_transposed(product->a),
                     matrix_transposed(product->addend)};
}

#endif
