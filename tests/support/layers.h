/* Comparing a fused recurrent stack with its plain twin, for an INTERNAL_TEST. */
#ifndef WICK_TESTS_LAYERS_H
#define WICK_TESTS_LAYERS_H

#include "ops/recur.h"
#include "tensor/list.h"

enum { MOST_CELLS = 6 };

typedef struct LayerCase {
    CellKind kind;
    int64_t steps, batch, features, size, layers, directions;
    bool has_biases, is_tracked;
    int used_results; /* a bit for each of the output and the last states that has a gradient */
    int frozen;       /* a bit for each of the inputs that has none */
    Ints batch_sizes;

    /* The rows, the two states, and the parameters. */
    Tensor *inputs[3 + 4 * MOST_CELLS], *is_kept, *result_grads[3];
} LayerCase;

/* Completes a case that has its kind and sizes, with random choices, values and layouts. */
LayerCase random_stack(LayerCase sizes, bool is_ragged);

/* One layer, in one direction or both. */
LayerCase random_layer(CellKind kind, int64_t steps, int64_t batch, int64_t size);

/* The fused stack's results and gradients on `device`, as one row on the CPU. */
Tensor *fused_results(const LayerCase *layer, Device *device);

/* They are close to those of the twin, in float64 on the CPU. */
void assert_matches_twin(const LayerCase *layer, const Tensor *results);

#endif
