/* The functions of <wick/capture.h>. */
#include <wick/capture.h>

#include "api/api.h"
#include "autograd/callbacks.h"
#include "capture/capture.h"

typedef struct HostStep {
    wk_step_function function;
    void *context;
} HostStep;

static List *call_host(void *context, Tensors inputs)
{
    const HostStep *step = context;
    List *lent = list_new(), *outputs = list_new();
    for (int64_t i = 0; i < inputs.count; i++)
        list_append(lent, inputs.at[i]);
    const wk_tensor *handles = failed() ? NULL : list_handles(lent);
    wk_list list = {handle_export(outputs)};
    if (failed())
        return NULL;
    Suspension suspension = call_suspend();
    wk_status status = step->function(step->context, handles, inputs.count, list);
    call_resume(suspension);
    handle_disown(list.bits);
    fail_for_callback(status, "the step");
    return outputs;
}

wk_capture wk_capture_new(wk_step_function function, void *context, wk_destructor destroy)
{
    Call call;
    library_enter(&call, "capture_new");
    HostRef *owned = host_ref_new(context, destroy);
    if (!function)
        take_pointer(NULL, "function");
    HostStep step = {function, context};
    return (wk_capture){leave_with(&call, capture_new(call_host, &step, sizeof step, owned))};
}

wk_list wk_capture_call(wk_capture capture, const wk_tensor *inputs, int64_t input_count,
                        int64_t variant)
{
    Call call;
    library_enter(&call, "capture");
    Capture *taken = take_object(capture.bits, &capture_type, "capture");
    Tensors tensors = take_tensors(inputs, input_count, true, "inputs");
    return (wk_list){leave_with(&call, capture_call(taken, tensors, variant))};
}

wk_status wk_capture_replays(wk_capture capture, int64_t *count)
{
    Call call;
    library_enter(&call, "capture_replays");
    const Capture *taken = take_object(capture.bits, &capture_type, "capture");
    if (take_pointer(count, "count"))
        *count = capture_replays(taken);
    return leave(&call);
}
