/* The losses over class labels as one launch in each direction. */
#ifndef WICK_OPS_CROSS_ENTROPY_FUSED_H
#define WICK_OPS_CROSS_ENTROPY_FUSED_H

#include "ops/op.h"

typedef struct Entropy {
    Kernel kernel; /* KERNEL_CROSS_ENTROPY or KERNEL_NLL_LOSS */
    int64_t ignore_index;
    int dim; /* of the classes: 1 or the last */
    int reduction;
} Entropy;

/* The recorded loss, or NULL where the kernel does not apply. `twin` gets the three tensors and the
 * settings. */
Tensor *fused_entropy(Tensor *scores, Tensor *labels, Tensor *weight, Entropy settings,
                      TwinFunction *twin);

#endif
