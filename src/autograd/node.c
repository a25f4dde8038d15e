/* Nodes, and recording operations as nodes. */
#include "autograd/node.h"

#include <string.h>

#include "autograd/leaf.h"
#include "tensor/transfer.h"

static uint64_t last_sequence;

static void node_clear(Object *object)
{
    Node *node = (Node *)object;
    node_free_saved(node);
    for (int64_t i = 0; i < node->input_count; i++)
        object_release(node->inputs[i].node);
    for (int64_t i = 0; i < node->output_count; i++)
        object_release(node->outputs[i].retainer);
    object_release(node->hooks);
    object_release(node->keeper.grad);
    host_ref_drop(node->context);
}

static const ObjectType node_type = {.name = "a node", .clear = node_clear};

/* The arrays follow the node in one block. Their lengths are those of arrays that exist. */
Node *node_new(const char *name, int64_t inputs, int64_t outputs, int64_t saved,
               int64_t settings_size)
{
    int64_t bytes = (int64_t)(sizeof(Node) + inputs * sizeof(Edge) + outputs * sizeof(Output) +
                              saved * sizeof(Saved));
    Node *node = object_new(&node_type, bytes + settings_size);
    if (!node)
        return NULL;
    node->name = name;
    node->sequence = ++last_sequence;
    node->input_count = inputs;
    node->output_count = outputs;
    node->saved_count = saved;
    node->inputs = (Edge *)(node + 1);
    node->outputs = (Output *)(node->inputs + inputs);
    node->saved = (Saved *)(node->outputs + outputs);
    node->settings = node->saved + saved;
    return node;
}

uint64_t node_begin_walk(void)
{
    static uint64_t last_walk;
    return ++last_walk;
}

void output_describe(Output *output, const Tensor *tensor)
{
    output->shape.ndim = tensor->ndim;
    for (int dim = 0; dim < tensor->ndim; dim++)
        output->shape.at[dim] = tensor->shape[dim];
    output->dtype = tensor->dtype;
    output->device = device_of(tensor);
}

bool output_accepts(const Output *output, const Tensor *grad)
{
    return grad->dtype == output->dtype && device_of(grad) == output->device &&
           ints_equal(shape_of(grad), shape_ints(&output->shape));
}

Tensor *output_zeros(const Output *output)
{
    return tensor_full(shape_ints(&output->shape), output->dtype, output->device, integer(0));
}

Edge edge_of(Tensor *tensor)
{
    if (!tensor || !requires_grad(tensor))
        return (Edge){NULL, 0};
    if (history_is_stale(tensor))
        history_refresh(tensor);
    if (tensor->history.node)
        return (Edge){tensor->history.node, tensor->history.output};
    return (Edge){accumulator_of(tensor), 0};
}

/* A tensor that retains its gradient goes on retaining that of its newest value. */
void history_set(Tensor *tensor, Edge edge)
{
    History *history = &tensor->history;
    Output *old = history->node ? &history->node->outputs[history->output] : NULL;
    if (old && old->retainer && old->retainer == history->accumulator) {
        object_assign(&old->retainer, NULL);
        if (edge.node)
            object_assign(&edge_output(edge)->retainer, history->accumulator);
    }
    object_assign(&history->node, edge.node);
    history->output = edge.output;
    history->requires_grad = edge.node != NULL;
}

Tensor *tape_record(const Record *record)
{
    Tensors inputs = record->inputs, outputs = record->outputs, saved = record->saved;
    if (!any_is_tracked(inputs))
        return outputs.at[0];
    Node *node =
        node_new(record->name, inputs.count, outputs.count, saved.count, record->settings_size);
    if (!node)
        return tensor_failed();
    node->backward = record->backward;
    node->twin = record->twin;
    if (record->settings)
        memcpy(node->settings, record->settings, (size_t)record->settings_size);

    for (int64_t i = 0; i < inputs.count; i++) {
        node->inputs[i] = edge_of(inputs.at[i]);
        object_retain(node->inputs[i].node);
    }
    node->sequence = ++last_sequence; /* finding the edges may have made nodes */
    for (int64_t i = 0; i < outputs.count && !failed(); i++) {
        Tensor *output = outputs.at[i];
        if (output)
            output_describe(&node->outputs[i], output);
        if (output && dtype_is_float(output->dtype))
            history_set(output, (Edge){node, (uint32_t)i});
    }
    for (int64_t i = 0; i < saved.count; i++)
        saved_keep(node, &node->saved[i], saved.at[i]);
    return outputs.at[0];
}

Ints input_shape(const Backward *step, int64_t input)
{
    return shape_ints(&edge_output(step->node->inputs[input])->shape);
}

Tensor *grad_or_zeros(const Backward *step, int64_t output)
{
    const Output *wanted = &step->node->outputs[output];
    if (step->grads[output] || !wanted->device)
        return step->grads[output];
    return output_zeros(wanted);
}
