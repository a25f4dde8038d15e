/* Sample tensors and assertions for the tests of files. */
#ifndef WICK_TESTS_IO_FILES_H
#define WICK_TESTS_IO_FILES_H

#include "support/scratch.h"
#include "support/tensors.h"

/* The bytes of a string literal, as two arguments. */
#define BYTES(literal) literal, (int64_t)sizeof(literal) - 1

/* A tensor with random bits, or for bool, random truths. */
wk_tensor random_tensor(const int64_t *shape, int64_t ndim, wk_dtype dtype);

/* Has this shape, and as doubles in row-major order, these values. */
void assert_tensor(wk_tensor tensor, const int64_t *shape, int64_t ndim, const double *values);

/* Same shape, dtype and bits. */
void assert_identical(wk_tensor actual, wk_tensor expected);

#endif
