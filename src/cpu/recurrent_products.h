/* The products of a recurrent layer. Their tasks take subnormal numbers for 0, since a gradient
 * that vanishes through time is full of them. No bit depends on how they are shared among threads.
 */
#ifndef WICK_CPU_RECURRENT_PRODUCTS_H
#define WICK_CPU_RECURRENT_PRODUCTS_H

#include "cpu/matrix.h"

/* Lays out a float32 [terms, columns], once for all the steps that take
 * it as `b`. The caller frees `data`, which is NULL after failing. */
Matrix pack_weight(Matrix weight, int64_t terms, int64_t columns);

int64_t product_nanoseconds(const Product *product);

/* For a task. `b` is a packed weight, and the other matrices have dense rows. In an odd `turn`, a
 * few rows go through the weight from its end, where the cache still has it. */
void multiply_by_weight(const Product *product, int64_t turn);

/* The same on all threads. */
void multiply_by_weight_together(const Product *product, int64_t turn);

enum { MOST_GRADIENTS = 4 };

/* Any products with the same `m`, on all threads. */
void multiply_gradients(const Product *products, int count);

#endif
