/* The binary search that the operations on ordered sequences share. */
#ifndef WICK_OPS_SEARCH_H
#define WICK_OPS_SEARCH_H

#include "ops/op.h"

/* How many elements along the last dimension of `sequence` come before each of `values`, which has
 * the same leading dimensions. */
Tensor *count_before(Tensor *sequence, Tensor *values, bool counts_equal);

#endif
