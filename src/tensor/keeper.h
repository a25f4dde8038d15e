/* The part of a node that a tensor must reach as it is freed. src/autograd has the rest. */
#ifndef WICK_TENSOR_KEEPER_H
#define WICK_TENSOR_KEEPER_H

#include "tensor/tensor.h"

/* A gradient that has a history of its own leads back to the node that keeps it. So it goes when
 * its tensor does, though a graph may still hold the node, and none is kept from then on. */
typedef struct Keeper {
    Object object;
    Tensor *grad;
    bool is_orphan;
} Keeper;

#endif
