/* The parts of dropout, for operations that have it inside them. */
#ifndef WICK_OPS_DROPOUT_H
#define WICK_OPS_DROPOUT_H

#include "ops/op.h"

/* Draws which elements are kept, as bool. */
Tensor *dropout_mask(Ints shape, double p, Device *device);

static inline double dropout_scale(double p)
{
    return p < 1 ? 1 / (1 - p) : 0;
}

/* Drops the others and rescales these, into `into` if that is not NULL. */
Tensor *dropout_apply(Tensor *into, Tensor *input, Tensor *is_kept, double p);

#endif
