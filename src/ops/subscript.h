/* Subscripts, as <wick/indexing.h> describes them. */
#ifndef WICK_OPS_SUBSCRIPT_H
#define WICK_OPS_SUBSCRIPT_H

#include <wick/indexing.h>

#include "tensor/tensor.h"

/* A wk_index_item whose kind and tensor have been checked. */
typedef struct IndexItem {
    int kind;
    int64_t start, stop, step;
    Tensor *tensor;
} IndexItem;

typedef struct Subscript {
    const IndexItem *at;
    int64_t count;
} Subscript;

Tensor *subscript_read(Tensor *input, Subscript subscript);
void subscript_write(Tensor *input, Subscript subscript, Tensor *value);

#endif
