/* The contracts of the fused kernels that deal in places and order. kernels.h has the rules that
 * all kernels share. */
#ifndef WICK_TENSOR_FUSED_ORDER_H
#define WICK_TENSOR_FUSED_ORDER_H

#include "tensor/tensor.h"

/* KERNEL_ORDER finds places along a line without sorting all of it. Its operands are the int64
 * places[P..., m], and then those listed here. */
typedef enum OrderQuestion {
    /* in[P..., n], which is float32. The first m indices that KERNEL_SORT would give, of which
     * there are at most MOST_FIRST. ints[0] is the SortOrder. */
    ORDER_FIRST,

    /* in[P..., n], which is float32, and optionally the int64 ranks[P..., m]. The indices that an
     * ascending sort would give at those ranks. Without them, m is 1 and the rank is ints[0]. */
    ORDER_RANK,

    /* in[P..., n], which is float32, and m is 1. The place of the first NaN, or else the index at
     * the rank (n - 1) / 2. */
    ORDER_MEDIAN,

    /* in[P..., n], which is bool. The first m places that are true, of which there are so many. */
    ORDER_TRUE,

    /* in[P..., m], which is float32. For each element, the last place up to there that has a NaN,
     * or else the maximum so far. With ints[0], the minimum. */
    ORDER_LEADERS,

    /* in[P..., m], sequence[P..., n], which ascends; both are float32 or both int64. For each
     * element, how many of the sequence are less than it or, with ints[0], no greater. For a NaN
     * that is n. */
    ORDER_SEARCH
} OrderQuestion;

enum { MOST_FIRST = 32, LONGEST_ORDERED = 1 << 26 };

/* The answer along `dim`, as a new tensor with `count` there, or NULL if the kernel does not take
 * these operands on their device. `other` is the operand after `in`, or NULL. */
Tensor *run_order(OrderQuestion question, int64_t setting, int64_t count, int dim, Tensor *in,
                  Tensor *other);

/* KERNEL_RANGE sets out[n] to start + (ints[0] + i) * step, where the two are immediates and the
 * arithmetic is float64 or int64. This runs it or its twin, given numbers. */
void run_range(DType arithmetic, Tensor *out, int64_t first, Tensor *start, Tensor *step);

/* KERNEL_BOUNDS sets the single values least and greatest from in[n], as REDUCE_MIN and REDUCE_MAX
 * would. The arithmetic is float32 or int64. This runs it or its twin over all of `in`. */
void run_bounds(Tensor *least, Tensor *greatest, Tensor *in);

/* KERNEL_SHUFFLE sets places[n] to the indices that an ascending KERNEL_SORT gives for keys[n].
 * Both are contiguous int64, and n is at most LONGEST_ORDERED. No key is negative, and the kernel
 * is quick only if they are spread evenly over the rest. This runs it or its twin. */
void run_shuffle(Tensor *places, Tensor *keys);

/* KERNEL_TRIANGLE sets the contiguous out[P..., i, j] to in[P..., i, j], which has its dtype, where
 * j - i is on one side of the diagonal ints[0] or on it, and elsewhere to 0. That is from -rows to
 * columns, and P may have no dimensions. The variant is the side. */
typedef enum Triangle { TRIANGLE_LOWER, TRIANGLE_UPPER } Triangle;

#endif
