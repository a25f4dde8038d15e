/* The functions of <wick/autograd.h>. */
#include <wick/autograd.h>

#include "api/api.h"
#include "autograd/callbacks.h"
#include "autograd/leaf.h"
#include "ops/op.h"

enum { MODE_COUNT = WK_MODE_AUTOCAST + 1 };

wk_status wk_set_mode(wk_mode mode, int64_t value)
{
    Call call;
    library_enter(&call, "set_mode");
    Modes modes = *thread_modes();
    switch (take_choice(mode, MODE_COUNT, "mode")) {
    case WK_MODE_GRAD:
        modes.no_grad = !value;
        break;
    case WK_MODE_DETECT_ANOMALY:
        modes.detect_anomaly = value;
        break;
    default:
        if (value != 0 && value != WK_FLOAT16 && value != WK_BFLOAT16)
            fail(WK_ERROR_TYPE, "autocast takes float16 or bfloat16, or 0 to switch it off");
        modes.autocast = value;
    }
    if (!failed())
        *thread_modes() = modes;
    return leave(&call);
}

wk_status wk_get_mode(wk_mode mode, int64_t *value)
{
    Call call;
    library_enter(&call, "get_mode");
    const Modes *modes = thread_modes();
    int64_t values[MODE_COUNT] = {!modes->no_grad, modes->detect_anomaly, modes->autocast};
    int choice = take_choice(mode, MODE_COUNT, "mode");
    if (take_pointer(value, "value"))
        *value = values[choice];
    return leave(&call);
}

wk_status wk_set_requires_grad(wk_tensor tensor, wk_bool requires_grad)
{
    Call call;
    library_enter(&call, "requires_grad");
    set_requires_grad(take_tensor(tensor, "tensor"), requires_grad);
    return leave(&call);
}

wk_tensor wk_get_grad(wk_tensor tensor)
{
    Call call;
    library_enter(&call, "grad");
    return (wk_tensor){leave_with(&call, grad_of(take_tensor(tensor, "tensor")))};
}

wk_status wk_set_grad(wk_tensor tensor, wk_tensor grad)
{
    Call call;
    library_enter(&call, "set_grad");
    Tensor *owner = take_tensor(tensor, "tensor");
    set_grad(owner, take_optional_tensor(grad, "grad"));
    return leave(&call);
}

wk_status wk_retain_grad(wk_tensor tensor)
{
    Call call;
    library_enter(&call, "retain_grad");
    retain_grad(take_tensor(tensor, "tensor"));
    return leave(&call);
}

wk_status wk_grad_fn_name(wk_tensor tensor, const char **name)
{
    Call call;
    library_enter(&call, "grad_fn");
    Tensor *input = take_tensor(tensor, "tensor");
    const Node *node = edge_of(input).node;
    if (take_pointer(name, "name"))
        *name = is_leaf(input) ? NULL : node->name;
    return leave(&call);
}

static Pass take_pass(const wk_tensor *outputs, int64_t output_count, const wk_tensor *inputs,
                      int64_t input_count, const wk_grad_options *given)
{
    wk_grad_options options = {0};
    take_options(&options, sizeof options, given);
    Pass pass = {.ops = &engine_ops,
                 .retain_graph = options.retain_graph,
                 .create_graph = options.create_graph,
                 .allow_unused = options.allow_unused};
    pass.outputs = take_tensors(outputs, output_count, false, "outputs");
    pass.inputs = take_tensors(inputs, input_count, false, "inputs");
    if (options.grad_outputs)
        pass.weights = take_tensors(options.grad_outputs, output_count, true, "grad_outputs");
    return pass;
}

wk_status wk_backward(wk_tensor loss)
{
    return wk_backward_from(&loss, 1, NULL, 0, NULL);
}

wk_status wk_backward_from(const wk_tensor *outputs, int64_t output_count, const wk_tensor *inputs,
                           int64_t input_count, const wk_grad_options *options)
{
    Call call;
    library_enter(&call, "backward");
    Pass pass = take_pass(outputs, output_count, inputs, input_count, options);
    engine_backward(&pass);
    return leave(&call);
}

wk_list wk_grad(const wk_tensor *outputs, int64_t output_count, const wk_tensor *inputs,
                int64_t input_count, const wk_grad_options *options)
{
    Call call;
    library_enter(&call, "grad");
    Pass pass = take_pass(outputs, output_count, inputs, input_count, options);
    if (input_count == 0)
        fail(WK_ERROR_VALUE, "there are no inputs; name the tensors whose gradients you want");
    return (wk_list){leave_with(&call, engine_grad(&pass))};
}

wk_hook wk_register_hook(wk_tensor tensor, wk_hook_function function, void *context,
                         wk_destructor destroy)
{
    Call call;
    library_enter(&call, "register_hook");
    HostRef *ref = host_ref_new(context, destroy);
    Tensor *input = take_tensor(tensor, "tensor");
    if (!function)
        take_pointer(NULL, "function");
    return (wk_hook){leave_with(&call, hook_register(input, function, ref))};
}

wk_status wk_remove_hook(wk_hook hook)
{
    Call call;
    library_enter(&call, "remove_hook");
    Hook *found = handle_resolve(hook.bits, &hook_type, "hook");
    if (found)
        hook_remove(found);
    return leave(&call);
}

wk_list wk_record_function(const wk_function *function, void *context, wk_destructor destroy)
{
    Call call;
    library_enter(&call, "record_function");
    HostRef *ref = host_ref_new(context, destroy);
    wk_function given = {0};
    take_options(&given, sizeof given, function);
    if (!given.backward)
        take_pointer(NULL, "the function's backward");
    CustomFunction custom = {.backward = given.backward};
    custom.inputs = take_tensors(given.inputs, given.input_count, true, "inputs");
    custom.outputs = take_tensors(given.outputs, given.output_count, false, "outputs");
    custom.saved = take_tensors(given.saved, given.saved_count, true, "saved");
    custom.dirty = take_tensors(given.dirty, given.dirty_count, false, "dirty");
    return (wk_list){leave_with(&call, custom_function_record(&custom, ref))};
}

wk_status wk_visit_callbacks(wk_tensor tensor, void (*visit)(void *context, void *argument),
                             void *argument)
{
    enum { HANDLE_AND_CALL = 2 };
    Call call;
    library_enter(&call, "visit_callbacks");
    Tensor *input = take_tensor(tensor, "tensor");
    if (!visit)
        take_pointer(NULL, "visit");
    if (!failed() && handle_owners(&input->object) == 1)
        callbacks_visit(input, HANDLE_AND_CALL, visit, argument);

    /* A collector cannot run the host's code, so what an enclosing call has deferred must wait. */
    Thread *thread = call.thread;
    bool was_draining = thread->is_draining;
    thread->is_draining = true;
    wk_status status = leave(&call);
    thread->is_draining = was_draining;
    return status;
}
