/* Reading and writing the elements that index tensors select: what every kind of indexing comes
 * down to, with its gradients. */
#ifndef WICK_OPS_SELECTION_H
#define WICK_OPS_SELECTION_H

#include "ops/view.h"

enum { NO_DIM = -1 };

/* How the selected elements lie in a tensor. It goes with int64 index tensors that broadcast to
 * `shape`. It is plain data, and fits any tensor of the same shape, such as a gradient. */
typedef struct Selection {
    Shape shape;   /* of the selected elements */
    Shape walks;   /* for each of its dimensions, the tensor's that runs beside it, or NO_DIM */
    Shape indexed; /* for each index tensor, the tensor's dimension in which it gives positions */
    FaultKind fault;
} Selection;

/* Selects positions along `dim` with one index tensor of shape `index_shape`, whose dimensions
 * take the place of `dim`. Give that tensor a trailing dimension for each one after `dim`. */
Selection selection_along(const Tensor *tensor, int dim, Ints index_shape, FaultKind fault);

/* `index`, checked to hold integers, as int64 and moved from the CPU to the device of `tensor`. */
Tensor *as_positions(Tensor *index, const Tensor *tensor, const char *name);

/* A new tensor of the selected elements. */
Tensor *read_selection(Tensor *source, const Selection *selection, Tensors indices);

/* Combines the selected elements of `target` with `values`, and returns `target`. The values
 * broadcast to the selection, and either have the dtype of `target` or have no dimensions. */
Tensor *write_selection(Tensor *target, const Selection *selection, Tensors indices,
                        Combine combine, Tensor *values);

/* What an operation with an in-place form writes into: see pointwise.h for `into`. */
static inline Tensor *write_target(Tensor *into, Tensor *input)
{
    return into ? into : op_clone(input);
}

/* For each k below `limit`, how many of `values` are at most k. They lie from 0 to `limit`. */
Tensor *counts_up_to(Tensor *values, int64_t limit);

/* An int64 matrix with a row for each dimension of `input` and a column for each element that is
 * not zero, in row-major order. Waits for the device. */
Tensor *nonzero_coordinates(Tensor *input);

#endif
