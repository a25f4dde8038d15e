/* Accumulators, and the rules for changing a tensor's part in differentiation. */
#include "autograd/leaf.h"

#include "autograd/node.h"
#include "autograd/watch.h"
#include "tensor/list.h"
#include "tensor/recorder.h"

/* An accumulator's settings. A gradient is laid out as its tensor is, so that an optimizer can walk
 * both as flat arrays. */
typedef struct Accumulator {
    int64_t strides[MAX_DIMS];
    bool is_frozen;
    Watch watch;
} Accumulator;

static void describe(Node *node, const Tensor *tensor)
{
    Accumulator *accumulator = node->settings;
    output_describe(&node->outputs[0], tensor);
    tensor_dense_strides(tensor, accumulator->strides);
    accumulator->is_frozen = !requires_grad(tensor);
}

Node *accumulator_of(Tensor *tensor)
{
    if (!tensor->history.accumulator) {
        Node *node = node_new("accumulate", 0, 1, 0, sizeof(Accumulator));
        if (!node)
            return NULL;
        describe(node, tensor);
        tensor->history.accumulator = object_retain(node);
    }
    return tensor->history.accumulator;
}

Tensor *accumulator_grad(const Node *node)
{
    return node->keeper.grad;
}

void accumulator_set_grad(Node *node, Tensor *grad)
{
    object_assign(&node->keeper.grad, grad);
}

void accumulator_announce(Node *node, bool is_read)
{
    Recorder *recorder = current_recorder();
    if (recorder && node)
        recorder->gradient(recorder, node, is_read);
}

bool accumulator_accepts(const Node *node, const Tensor *grad)
{
    const Accumulator *accumulator = node->settings;
    bool fits = grad->numel * dtype_size(grad->dtype) == grad->storage->bytes;
    for (int dim = 0; fits && dim < grad->ndim; dim++)
        fits = grad->shape[dim] == 1 || grad->strides[dim] == accumulator->strides[dim];
    return fits;
}

Tensor *accumulator_new_grad(const Node *node)
{
    const Accumulator *accumulator = node->settings;
    const Output *wanted = &node->outputs[0];
    Tensor *memory = tensor_new(shape_ints(&wanted->shape), wanted->dtype, wanted->device);
    return tensor_view(memory, shape_of(memory), accumulator->strides, 0);
}

bool accumulator_is_frozen(const Node *node)
{
    return ((const Accumulator *)node->settings)->is_frozen;
}

Watch *accumulator_watch(const Node *node)
{
    return &((Accumulator *)node->settings)->watch;
}

static void update_accumulator(Tensor *tensor)
{
    if (tensor->history.accumulator)
        describe(tensor->history.accumulator, tensor);
}

void set_requires_grad(Tensor *tensor, bool requires)
{
    if (requires && !dtype_is_float(tensor->dtype))
        fail(WK_ERROR_TYPE,
             "only floating-point tensors can require gradients, and this is %s; convert it first",
             DTYPE_TEXT(tensor));
    if (!requires && !is_leaf(tensor))
        fail(WK_ERROR_STATE,
             "only a leaf can stop requiring gradients; detach this tensor instead");
    if (failed() || requires == requires_grad(tensor))
        return;
    forget_history(tensor); /* a view that becomes a leaf is the base of its own views */
    if (requires)
        storage_restamp(tensor->storage, (uintptr_t)tensor);
    tensor->history.requires_grad = requires;
    tensor->is_number = false;
    update_accumulator(tensor);
}

void forget_history(Tensor *tensor)
{
    if (requires_grad(tensor))
        storage_restamp(tensor->storage, -(uintptr_t)tensor);
    history_set(tensor, (Edge){NULL, 0});
    object_assign(&tensor->history.base, NULL);
    tensor->history.is_untracked_view = false;
    update_accumulator(tensor);
}

void forget_unseen_base(Tensor *result)
{
    const Tensor *base = result->history.base;
    if (base && base->object.references == 1 && !history_is_stale(result) &&
        !tensor_overlaps_itself(result))
        tape_unview(result);
}

/* A recording must hear even of a gradient that there has never been. */
static void announce(const Tensor *tensor, bool is_read)
{
    if (current_recorder() && dtype_is_float(tensor->dtype))
        accumulator_announce(accumulator_of((Tensor *)tensor), is_read);
}

Tensor *grad_of(const Tensor *tensor)
{
    announce(tensor, true);
    return tensor->history.accumulator ? object_hold(tensor->history.accumulator->keeper.grad)
                                       : NULL;
}

/* Whether `grad` is `tensor`, or keeps it alive as its base or its own gradient, at any remove. */
static bool leads_to(Tensor *grad, const Tensor *tensor)
{
    if (!grad->history.base && !grad->history.accumulator)
        return grad == tensor;
    uint64_t walk = node_begin_walk();
    List *found = list_new();
    list_append(found, grad);
    for (int64_t i = 0; !failed() && i < found->count; i++) {
        const History *history = &found->at[i]->history;
        if (found->at[i] == tensor)
            return true;
        if (history->base)
            list_append(found, history->base);
        Node *node = history->accumulator;
        if (node && node->keeper.grad && node->walk != walk) {
            node->walk = walk;
            list_append(found, node->keeper.grad);
        }
    }
    return false;
}

void set_grad(Tensor *tensor, Tensor *grad)
{
    if (grad && leads_to(grad, tensor))
        fail(WK_ERROR_VALUE, "a tensor cannot be its own gradient, even through a view or another "
                             "gradient; assign a clone");
    else if (grad && (grad->dtype != tensor->dtype || device_of(grad) != device_of(tensor) ||
                      !ints_equal(shape_of(grad), shape_of(tensor))))
        fail(WK_ERROR_SHAPE,
             "the gradient is %s %s on %s, but the tensor is %s %s on %s; they must match",
             DTYPE_TEXT(grad), SHAPE_TEXT(grad), device_of(grad)->name, DTYPE_TEXT(tensor),
             SHAPE_TEXT(tensor), device_of(tensor)->name);
    announce(tensor, false);
    if (!failed() && (grad ? accumulator_of(tensor) : tensor->history.accumulator))
        object_assign(&tensor->history.accumulator->keeper.grad, grad);
}

void retain_grad(Tensor *tensor)
{
    if (!requires_grad(tensor))
        fail(WK_ERROR_STATE, "the tensor does not require a gradient, so there is none to retain");
    if (failed() || is_leaf(tensor))
        return;
    Edge edge = edge_of(tensor);
    Node *accumulator = accumulator_of(tensor);
    if (!failed())
        object_assign(&edge_output(edge)->retainer, accumulator);
}

void set_data(Tensor *tensor, Tensor *source)
{
    if (failed() || !call_wait_until_alone())
        return;
    if (requires_grad(tensor) && !dtype_is_float(source->dtype))
        fail(WK_ERROR_TYPE,
             "the tensor requires a gradient, so its data cannot be %s; use a floating-point dtype",
             DTYPE_TEXT(source));
    if (history_is_stale(tensor))
        history_refresh(tensor);
    if (failed())
        return;
    tensor_set_view(tensor, source);
    object_assign(&tensor->history.base, NULL);
    update_accumulator(tensor);
}

Tensor *become_view(Tensor *tensor, Tensor *view)
{
    if (failed() || !call_wait_until_alone())
        return tensor;
    if (requires_grad(tensor) && is_leaf(tensor) == grad_is_enabled())
        fail(WK_ERROR_STATE,
             "%s cannot change its shape in place with gradients %s; use the form that returns a "
             "view",
             is_leaf(tensor) ? "a leaf that requires grad" : "a result that requires grad",
             is_leaf(tensor) ? "on" : "off");
    Edge edge = edge_of(view);
    if (failed())
        return tensor;
    tensor_set_view(tensor, view);
    if (edge.node)
        history_set(tensor, edge);
    update_accumulator(tensor);
    return tensor;
}
