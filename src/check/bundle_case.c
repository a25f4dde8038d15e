/* A captured step of a small network, for a device that specializes everything and so bundles at
 * once. */
#include "capture/capture.h"
#include "check/fences.h"
#include "check/fused_cases.h"
#include "ops/op.h"
#include "tensor/generator.h"

enum { ROWS = 37, FEATURES = 3, HIDDEN = 41, CLASSES = 4 };

typedef struct Network {
    Tensor *parameters[3];
    Generator *generator;
} Network;

/* It has chains, strands side by side, and a serial strand. */
static List *gradients_of(void *context, Tensors batch)
{
    const Network *network = context;
    Tensor *const *parameters = network->parameters;
    Tensor *hidden = op_tanh(op_linear(batch.at[0], parameters[0], parameters[1]));
    Tensor *mask = tensor_new_as(hidden, shape_of(hidden));
    run_random(DRAW_BERNOULLI, mask, network->generator, real(0.75), real(1));
    Tensor *scores = op_softmax(op_linear(op_mul(hidden, mask), parameters[2], NULL), 1, 0);
    Tensor *loss = op_cross_entropy(scores, batch.at[1], NULL, -1, WK_REDUCTION_SUM, 0);
    Tensor *seed = tensor_full(EMPTY_INTS, WK_FLOAT32, device_of(loss), real(1));
    return failed() ? NULL
                    : engine_grad(&(Pass){&engine_ops,
                                          TENSORS(loss),
                                          TENSORS(seed),
                                          {parameters, COUNT_OF(network->parameters)}});
}

void bundle_case(Trial *trial)
{
    trial->name = "a captured step";
    trial->roundings = ROWS;
    if (trial->device != &cpu_device) /* they hold on to memory, which prevents a replay */
        fences_end(trial->device);
    Network network;
    network.parameters[0] = tracked_input(trial, INTS(HIDDEN, FEATURES));
    network.parameters[1] = tracked_input(trial, INTS(HIDDEN));
    network.parameters[2] = tracked_input(trial, INTS(CLASSES, HIDDEN));
    network.generator = generator_new(trial->state);
    Tensor *inputs = trial_input(trial, INTS(ROWS, FEATURES), WK_FLOAT32, (Range){-1, 1});
    Tensor *labels = trial_input(trial, INTS(ROWS), WK_INT64, (Range){0, CLASSES});
    Tensors batch = TENSORS(tensor_contiguous(inputs, WK_FLOAT32, trial->device),
                            tensor_contiguous(labels, WK_INT64, trial->device));
    Capture *capture = capture_new(gradients_of, &network, sizeof network, NULL);
    const List *grads = NULL;
    for (int call = 0; call < 2 && !failed(); call++)
        grads = capture_call(capture, batch, 0);
    for (int64_t i = 0; grads && !failed() && i < grads->count; i++)
        trial_watch(trial, grads->at[i]);
}
