/* Layer and root-mean-square normalization past their checks. */
#ifndef WICK_OPS_LAYER_NORM_H
#define WICK_OPS_LAYER_NORM_H

#include "ops/batch_norm.h"

typedef struct LayerNorm {
    double eps;
    int first_dim;    /* of those that are normalized */
    bool is_centered; /* false for the root-mean-square norm */
} LayerNorm;

Tensor *composed_layer_norm(Tensor *input, Affine affine, LayerNorm settings);

/* With KERNEL_LAYER_NORM where that applies, and otherwise composed. */
Tensor *layer_norm(Tensor *input, Affine affine, LayerNorm settings);

#endif
