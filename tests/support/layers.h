/* Comparing a fused recurrent layer with its plain twin, for an INTERNAL_TEST. */
#ifndef WICK_TESTS_LAYERS_H
#define WICK_TESTS_LAYERS_H

#include "tensor/fused_recurrent.h"
#include "tensor/list.h"

typedef struct LayerCase {
    CellKind kind;
    int64_t steps, batch, features, size;
    bool is_reversed, has_biases, is_tracked;
    int used_results; /* a bit for each of the output and the last states that has a gradient */

    Tensor *inputs[7], *result_grads[3];
} LayerCase;

/* A case of this size whose other choices, values and layouts are random. */
LayerCase random_layer(CellKind kind, int64_t steps, int64_t batch, int64_t size);

/* The fused layer's results and gradients on `device`, as one row on the CPU. */
Tensor *fused_results(const LayerCase *layer, Device *device);

/* They are close to those of the twin, in float64 on the CPU. */
void assert_matches_twin(const LayerCase *layer, const Tensor *results);

#endif
