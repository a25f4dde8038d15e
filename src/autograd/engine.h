/* The engine: one pass backward through the graph. */
#ifndef WICK_AUTOGRAD_ENGINE_H
#define WICK_AUTOGRAD_ENGINE_H

#include "autograd/tape.h"
#include "tensor/list.h"

/* The recorded operations that the engine needs from the layer above it. */
typedef struct EngineOps {
    Tensor *(*add)(Tensor *a, Tensor *b);
    Tensor *(*sum_to)(Tensor *input, Ints shape);
    Tensor *(*convert)(Tensor *input, DType dtype, Device *device);
    Tensor *(*clone)(Tensor *input);
} EngineOps;

typedef struct Pass {
    const EngineOps *ops;
    Tensors outputs;
    Tensors weights; /* none, or the gradient of each output, where NULL counts as 1 */
    Tensors inputs;
    bool retain_graph, create_graph, allow_unused;
} Pass;

/* Adds to the gradients of the inputs or, if there are none, of every leaf. A graph that was freed
 * or written to is refused before any gradient changes. */
void engine_backward(const Pass *pass);

/* The gradient of each input. NULL after failing. */
List *engine_grad(const Pass *pass);

#endif
