/* The contract of KERNEL_ORDER, which finds places along a line without sorting all of it.
 *
 * Its operands are places[P..., m], which is int64, and then those that its variant lists, which
 * are float32 or int64 and of one dtype. kernels.h has the rules that all kernels share. */
#ifndef WICK_TENSOR_FUSED_ORDER_H
#define WICK_TENSOR_FUSED_ORDER_H

#include "tensor/tensor.h"

typedef enum OrderQuestion {
    /* in[P..., n], which is float32. The first m indices that KERNEL_SORT would give, of which
     * there are at most MOST_FIRST. ints[0] is the SortOrder. */
    ORDER_FIRST,

    /* The same, but m is 1, and it is the index at the rank ints[0] of the ascending order. */
    ORDER_RANK,

    /* in[P..., m], which is float32. For each element, the last place up to there that has a NaN,
     * or else the maximum so far. With ints[0], the minimum. */
    ORDER_LEADERS,

    /* in[P..., m], sequence[P..., n], which ascends. For each element, how many of the sequence are
     * less than it or, with ints[0], no greater. For a NaN that is n. */
    ORDER_SEARCH
} OrderQuestion;

enum { MOST_FIRST = 32, LONGEST_ORDERED = 1 << 26 };

/* The answer along `dim`, as a new tensor with `count` there, or NULL if the kernel does not take
 * these operands on their device. `sequence` is for ORDER_SEARCH. */
Tensor *run_order(OrderQuestion question, int64_t setting, int64_t count, int dim, Tensor *in,
                  Tensor *sequence);

#endif
