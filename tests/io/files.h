/* Sample tensors and assertions for the tests of files. */
#ifndef WICK_TESTS_IO_FILES_H
#define WICK_TESTS_IO_FILES_H

#include <wick/io.h>

#include "support/scratch.h"
#include "support/test.h"

/* The bytes of a string literal, as two arguments. */
#define BYTES(literal) literal, (int64_t)sizeof(literal) - 1

/* The shape of a literal list, as two arguments. */
#define SHAPE(...) (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))

/* A tensor with random bits, or for bool, random truths. */
wk_tensor random_tensor(const int64_t *shape, int64_t ndim, wk_dtype dtype);

wk_tensor_info info_of(wk_tensor tensor);
wk_value_info facts_of(wk_value value);

/* Has this shape, and as doubles in row-major order, these values. */
void assert_tensor(wk_tensor tensor, const int64_t *shape, int64_t ndim, const double *values);

/* Same shape, dtype and bits. */
void assert_identical(wk_tensor actual, wk_tensor expected);

/* Runs `job` with its first allocation failing, then its second, and so on until none is left. */
void fail_each_allocation(wk_status (*job)(void));

#endif
