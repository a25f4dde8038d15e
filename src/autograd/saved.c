/* Tensors saved for backward: either they still have the values they had, or backward fails. */
#include "autograd/node.h"
#include "tensor/transfer.h"

static void leave_list(Saved *saved)
{
    if (!saved->link)
        return;
    *saved->link = saved->next;
    if (saved->next)
        saved->next->link = saved->link;
    saved->link = NULL;
}

void saved_keep(Node *node, Saved *saved, Tensor *tensor)
{
    if (!tensor)
        return;
    /* Foreign code writes without counting, so only a copy is safe from it. */
    Storage *storage = tensor->storage;
    Tensor *value = storage->foreign_writers ? tensor_duplicate(tensor) : tensor_alias(tensor);
    Edge edge = edge_of(tensor);
    if (failed())
        return;
    *saved = (Saved){object_retain(value), object_retain(storage), storage->version, edge};
    if (edge.node != node)
        object_retain(edge.node);
    if (value->storage == storage) {
        saved->next = storage->saved;
        saved->link = &storage->saved;
        if (saved->next)
            saved->next->link = &saved->next;
        storage->saved = saved;
    }
}

void node_free_saved(Node *node)
{
    for (Saved *saved = node->saved; saved < node->saved + node->saved_count; saved++) {
        if (!saved->value)
            continue;
        node->is_freed = true;
        leave_list(saved);
        object_release(saved->value);
        object_release(saved->watched);
        if (saved->edge.node != node)
            object_release(saved->edge.node);
        *saved = (Saved){0};
    }
}

bool node_check_saved(const Node *node)
{
    if (node->is_freed)
        return fail(WK_ERROR_STATE,
                    "trying to go backward through the graph a second time, but the first freed "
                    "what %s had saved; set retain_graph the first time, or compute the loss again",
                    node->name);
    for (const Saved *saved = node->saved; saved < node->saved + node->saved_count; saved++) {
        if (saved->value && saved->watched->version != saved->version)
            return fail(
                WK_ERROR_STATE,
                "a %s tensor of shape %s that the gradient of %s needs has been modified by "
                "an inplace operation (it is at version %" PRId64 ", not %" PRId64 "); "
                "change a clone of it, or go backward before changing it",
                DTYPE_TEXT(saved->value), SHAPE_TEXT(saved->value), node->name,
                saved->watched->version, saved->version);
    }
    return !failed();
}

Tensor *saved_unpack(const Saved *saved, bool with_history)
{
    if (!saved->value || !with_history)
        return object_hold(saved->value);
    Tensor *tensor = tensor_alias(saved->value);
    if (!failed())
        history_set(tensor, saved->edge);
    return tensor;
}

void tape_protect_saved(Storage *storage)
{
    call_pin();
    while (storage->saved) {
        Saved *saved = storage->saved;
        Tensor *copy = tensor_duplicate(saved->value);
        if (failed())
            break;
        object_assign(&saved->value, copy);
        leave_list(saved);
    }
    call_unpin();
}
