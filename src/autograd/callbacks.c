/* Calling the host from backward, and trusting nothing that comes back. */
#include "autograd/callbacks.h"

#include "base/handle.h"
#include "tensor/recorder.h"

/* Lets the common graph, which has no callbacks, skip the collector's walk. */
static bool callbacks_exist;

void fail_for_callback(wk_status status, const char *what)
{
    if (status > WK_OK && status < WK_ERROR_CALLBACK)
        fail(status, "%s failed: %s", what, current_call->thread->message);
    else if (status != WK_OK)
        fail(status == WK_ERROR_INTERRUPTED ? status : WK_ERROR_CALLBACK, "%s failed", what);
}

/* Takes over a handle that a callback returned. */
static Tensor *receive(wk_tensor handle, const char *what)
{
    Tensor *tensor =
        handle.bits == WK_ABSENT ? NULL : handle_resolve(handle.bits, &tensor_type, what);
    if (tensor)
        handle_disown(handle.bits);
    return tensor;
}

static void hook_clear(Object *object)
{
    Hook *hook = (Hook *)object;
    host_ref_drop(hook->context);
    object_release(hook->next);
}

const ObjectType hook_type = {.name = "a hook", .kind = HANDLE_HOOK, .clear = hook_clear};

Hook *hook_register(Tensor *tensor, wk_hook_function function, HostRef *context)
{
    if (!requires_grad(tensor))
        fail(WK_ERROR_STATE, "the tensor does not require a gradient, so a hook would never run");
    Edge edge = edge_of(tensor);
    Hook *hook = object_new(&hook_type, sizeof *hook);
    if (!hook) {
        host_ref_drop(context);
        return NULL;
    }
    *hook = (Hook){hook->object, .output = edge.output, .function = function, .context = context};
    Hook **link = &edge.node->hooks;
    while (*link) {
        if ((*link)->function)
            link = &(*link)->next;
        else
            object_assign(link, (*link)->next);
    }
    *link = object_retain(hook);
    callbacks_exist = true;
    storage_restamp(tensor->storage, 1);
    return hook;
}

static void drop_context_if_idle(Hook *hook)
{
    if (!hook->function && hook->running == 0) {
        host_ref_drop(hook->context);
        hook->context = NULL;
    }
}

void hook_remove(Hook *hook)
{
    recorder_depend(hook, hook->function);
    hook->function = NULL;
    drop_context_if_idle(hook);
}

static void hook_run(Hook *hook, const Output *wanted, Tensor **grad)
{
    recorder_depend(hook, hook->function);
    wk_tensor given = {handle_export(*grad)}, returned = WK_NONE;
    if (failed())
        return;
    wk_hook_function function = hook->function;
    void *context = hook->context->context;
    hook->running++;
    Suspension suspension = call_suspend();
    wk_status status = function(context, given, &returned);
    call_resume(suspension);
    hook->running--;
    drop_context_if_idle(hook);

    fail_for_callback(status, "a gradient hook");
    Tensor *replacement = receive(returned, "the hook's result");
    handle_disown(given.bits);
    Tensor *result = replacement ? replacement : *grad;
    if (!output_accepts(wanted, result))
        fail(WK_ERROR_SHAPE,
             "a hook turned a %s gradient of shape %s into %s of shape %s on %s; it must keep "
             "the dtype, shape and device",
             dtype_name(wanted->dtype), INTS_TEXT(shape_ints(&wanted->shape)), DTYPE_TEXT(result),
             SHAPE_TEXT(result), device_of(result)->name);
    else
        object_assign(grad, result);
}

void hooks_run(Node *node, Tensor **grads)
{
    for (Hook *hook = object_hold(node->hooks); hook && !failed(); hook = object_hold(hook->next)) {
        if (hook->function && grads[hook->output])
            hook_run(hook, &node->outputs[hook->output], &grads[hook->output]);
    }
}

typedef wk_status (*CustomBackward)(void *context, const wk_function_step *step);

static void custom_backward(const Backward *step)
{
    const Node *node = step->node;
    int64_t lent = node->output_count + node->saved_count;
    wk_tensor *handles = temporary_array(lent + node->input_count, sizeof *handles);
    wk_bool *needs = temporary_array(node->input_count, sizeof *needs);
    if (failed())
        return;
    for (int64_t i = 0; i < lent; i++)
        handles[i].bits = handle_export(
            i < node->output_count ? step->grads[i] : step->saved[i - node->output_count]);
    for (int64_t i = 0; i < node->input_count; i++) {
        handles[lent + i] = WK_NONE;
        needs[i] = step->needs[i];
    }
    if (!failed()) {
        wk_function_step view = {node->output_count,
                                 node->saved_count,
                                 node->input_count,
                                 handles,
                                 handles + node->output_count,
                                 needs,
                                 handles + lent};
        Suspension suspension = call_suspend();
        wk_status status = (*(const CustomBackward *)step->settings)(node->context->context, &view);
        call_resume(suspension);
        fail_for_callback(status, "a custom function's backward");
    }
    for (int64_t i = 0; i < node->input_count; i++)
        step->input_grads[i] = receive(handles[lent + i], "a custom function's gradient");
    for (int64_t i = 0; i < lent; i++)
        handle_disown(handles[i].bits);
}

static int64_t position_in(Tensors tensors, const Tensor *tensor)
{
    for (int64_t i = 0; i < tensors.count; i++) {
        if (tensors.at[i] == tensor)
            return i;
    }
    return -1;
}

/* A new tensor for an output, so that recording changes none that the host already has. */
static Tensor *stand_in_for(Tensor *output, const CustomFunction *function)
{
    Tensor *result = tensor_alias(output);
    for (int64_t i = 0; i < function->inputs.count; i++) {
        const Tensor *input = function->inputs.at[i];
        result->history.is_untracked_view |= input && input->storage == output->storage;
    }
    return result;
}

List *custom_function_record(const CustomFunction *function, HostRef *context)
{
    Tensors outputs = function->outputs, dirty = function->dirty;
    for (int64_t i = 0; i < dirty.count; i++) {
        if (position_in(function->inputs, dirty.at[i]) < 0 || position_in(outputs, dirty.at[i]) < 0)
            fail(WK_ERROR_VALUE, "dirty tensor %" PRId64 " must be both an input and an output", i);
        tape_begin_write(dirty.at[i], function->inputs);
    }
    bool is_recorded = any_is_tracked(function->inputs);
    List *results = list_new(), *saved = list_new();
    for (int64_t i = 0; i < outputs.count; i++)
        list_append(results, is_recorded ? stand_in_for(outputs.at[i], function) : outputs.at[i]);
    for (int64_t i = 0; i < function->saved.count; i++) {
        Tensor *tensor = function->saved.at[i];
        int64_t output = position_in(outputs, tensor);
        bool is_unchanged_input =
            position_in(function->inputs, tensor) >= 0 && position_in(dirty, tensor) < 0;
        list_append(saved, output < 0 || is_unchanged_input ? tensor : list_at(results, output));
    }
    if (!failed() && is_recorded && outputs.count > 0)
        RECORD("custom_function", custom_backward, list_tensors(results), function->inputs,
               list_tensors(saved), WITH_SETTINGS(function->backward));

    for (int64_t i = 0; i < outputs.count && is_recorded && !failed(); i++) {
        Node *node = results->at[i]->history.node;
        if (node && context) {
            node->context = context;
            context = NULL;
            callbacks_exist = true;
        }
        if (position_in(dirty, outputs.at[i]) >= 0)
            object_assign(&results->at[i],
                          node ? tape_end_write(outputs.at[i], results->at[i]) : outputs.at[i]);
    }
    host_ref_drop(context);
    return failed() ? NULL : results;
}

/* Counts a reference to `node` from what only the tensor keeps alive. If that was the last one to
 * be counted, the same is true of the node, and it joins the list `pending`. */
static void reach(Node *node, uint64_t walk, Node **pending)
{
    if (!node)
        return;
    node->visits = node->walk == walk ? node->visits + 1 : 1;
    node->walk = walk;
    if (node->visits == node->keeper.object.references) {
        node->next_to_visit = *pending;
        *pending = node;
    }
}

void callbacks_visit(Tensor *tensor, int64_t references,
                     void (*visit)(void *context, void *argument), void *argument)
{
    if (!callbacks_exist || tensor->object.references > references)
        return;
    uint64_t walk = node_begin_walk();
    Node *pending = NULL;
    reach(tensor->history.node, walk, &pending);
    reach(tensor->history.accumulator, walk, &pending);
    while (pending) {
        const Node *node = pending;
        pending = node->next_to_visit;
        if (node->context)
            visit(node->context->context, argument);
        for (const Hook *hook = node->hooks; hook; hook = hook->next) {
            if (hook->context)
                visit(hook->context->context, argument);
        }
        for (int64_t i = 0; i < node->input_count; i++)
            reach(node->inputs[i].node, walk, &pending);
        for (int64_t i = 0; i < node->saved_count; i++) {
            if (node->saved[i].edge.node != node)
                reach(node->saved[i].edge.node, walk, &pending);
        }
    }
}
