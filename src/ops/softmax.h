/* The parts of softmax that losses and attention build on. */
#ifndef WICK_OPS_SOFTMAX_H
#define WICK_OPS_SOFTMAX_H

#include "ops/layer.h"

/* `exp(input - peak)`, which cannot overflow, and its `total` along one dimension, which `peak` and
 * `total` keep. All are new, unrecorded, and at least float32. */
typedef struct Exponentials {
    Tensor *values, *peak, *total;
} Exponentials;

Exponentials exponentials_of(Tensor *input, int dim);

/* The softmax along the last dimension, except that a row with only -inf gives zeros. */
Tensor *masked_softmax(Tensor *scores);

#endif
