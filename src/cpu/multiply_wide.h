/* The innermost loops of float64 and integer products, the same for every instruction set. */
#ifndef WICK_CPU_MULTIPLY_WIDE_H
#define WICK_CPU_MULTIPLY_WIDE_H

#include "cpu/matrix.h"

/* Every matrix is float64, or every one int64, whose sums wrap. `a` and `b` have dense rows. */
void multiply_float64(const Product *product);
void multiply_int64(const Product *product);

#endif
