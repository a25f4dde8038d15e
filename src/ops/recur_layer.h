/* The launches for one recurrent layer in one direction. Nothing here is recorded. */
#ifndef WICK_OPS_RECUR_LAYER_H
#define WICK_OPS_RECUR_LAYER_H

#include "ops/recur.h"
#include "tensor/kernels.h"

typedef struct Layer {
    Kernel kernel; /* KERNEL_RECUR, or KERNEL_RECUR_LAYER */
    Cell cell;
    bool is_reversed;
    Tensor *input;       /* [rows, features] */
    Tensor *batch_sizes; /* NULL if they are all equal */
    Tensor *state;       /* as RECUR_STATE */
    Tensor *out;         /* [rows, size] with dense rows; backward its gradient, or NULL */
    Tensor *is_kept;     /* of `out`, by dropout; or NULL */
    double dropout;
    Tensor *trace;
} Layer;

/* Fills `out`, advances `state`, and sets `trace` if gradients will be wanted. */
void layer_forward(Layer *layer, bool keeps_trace);

/* Takes `state` back, and fills those gradients that are not NULL, which are contiguous. A reversed
 * layer adds to `grad_input`, since the other direction has filled it. */
void layer_backward(const Layer *layer, Tensor *grad_input, const Cell *grads);

#endif
