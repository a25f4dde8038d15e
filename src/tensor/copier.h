/* A copier gathers copies that do not depend on one another, so that a device which can join
 * launches does them all in one. Other devices do each at once. */
#ifndef WICK_TENSOR_COPIER_H
#define WICK_TENSOR_COPIER_H

#include "tensor/launch.h"

enum { MOST_GATHERED = 32 };

/* Only `count` has to start as 0. */
typedef struct Copier {
    int count;
    const Launch *launches[MOST_GATHERED];
} Copier;

/* As run_copy, between tensors of one shape and dtype that the call holds. */
void copier_add(Copier *copier, Tensor *out, Tensor *in);

/* As storage_write, to the start of a storage. */
void copier_write(Copier *copier, Storage *storage, const uint64_t *words, int64_t bytes);

/* Submits what is gathered. */
void copier_flush(Copier *copier);

#endif
