/* Batch and group normalization past their checks, by the fused kernels. */
#ifndef WICK_OPS_BATCH_NORM_H
#define WICK_OPS_BATCH_NORM_H

#include "ops/layer.h"

typedef struct Affine {
    Tensor *weight, *bias; /* either may be NULL */
} Affine;

typedef struct Running {
    Tensor *mean, *variance; /* both or neither */
    double momentum;
} Running;

typedef struct BatchNorm {
    double eps;
    bool is_training;
} BatchNorm;

/* Recorded, and in `input`'s dtype. NULL if there is no kernel for these arguments. */
Tensor *fused_batch_norm(Tensor *input, Running running, Affine affine, BatchNorm settings);

/* Its plain twin, which norm.c composes. */
Tensor *composed_batch_norm(Tensor *input, Running running, Affine affine, BatchNorm settings);

typedef struct GroupNorm {
    double eps;
    int64_t groups;
} GroupNorm;

/* Likewise. */
Tensor *fused_group_norm(Tensor *input, Affine affine, GroupNorm settings);
Tensor *composed_group_norm(Tensor *input, Affine affine, GroupNorm settings);

#endif
