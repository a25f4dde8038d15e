/* What the tests of kernels share: random tensors of any layout, and every way to run a kernel. */
#ifndef WICK_TESTS_KERNELS_H
#define WICK_TESTS_KERNELS_H

#include "cpu/isa.h"
#include "support/test.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

/* Up to `max_ndim` sizes with a product of at most `max_count`, and now and then a 1 or a 0. */
Shape random_shape(int max_ndim, int64_t max_count);

/* A `max_count` for a turn of a loop: mostly small, at times many tiles, or enough for threads. */
int64_t random_count(int turn);

DType random_dtype(void);

/* Zeros that can be written: contiguous, or with permuted dimensions, gaps and an offset. */
Tensor *random_layout(Ints shape, DType dtype);

/* The same with values from `low` to `high`, whole ones for an integer or bool dtype. */
Tensor *random_strided(Ints shape, DType dtype, double low, double high);

/* The same with a shape that broadcasts to `shape`. */
Tensor *random_broadcastable(Ints shape, DType dtype, double low, double high);

/* The element at a row-major position of `tensor`, or of `tensor` broadcast to `shape`. */
void *address_at(const Tensor *tensor, int64_t position);
void *broadcast_address_at(const Tensor *tensor, Ints shape, int64_t position);
double value_at(const Tensor *tensor, int64_t position);
void set_value_at(Tensor *tensor, int64_t position, double value);

/* They have one shape and dtype, and the same bits in every element. */
void assert_same_bits(const Tensor *a, const Tensor *b);

/* With each instruction set, and from the same contents of `out`: calls `run` with one thread and
 * with three, which must leave the same bits there, and then `check`. */
void check_every_way(void (*run)(void *context), void (*check)(void *context), void *context,
                     Tensor *out);

#endif
