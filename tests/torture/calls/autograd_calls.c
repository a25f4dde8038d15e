/* Calls that take callbacks or options of <wick/autograd.h> and <wick/capture.h>. */
#include "checks.h"
#include "draw.h"
#include "pool.h"

/* What a callback hands over to wick. */
static wk_tensor given_away(wk_tensor tensor)
{
    if (handle_kind(tensor.bits) == HANDLE_TENSOR)
        IGNORE(wk_retain(tensor));
    return tensor;
}

/* Callbacks draw in the frame of the call that runs them, which has room for only so much. */
static bool may_draw(void)
{
    return frame && frame->held_count < MOST_HELD / 2 && frame->draws++ < 4;
}

static const wk_tensor *draw_outputs(int64_t *count, const wk_grad_options **passed)
{
    *count = draw_length(1);
    wk_tensor *outputs = scratch(*count * (int64_t)sizeof *outputs);
    wk_tensor *weights = scratch(*count * (int64_t)sizeof *weights);
    for (int64_t i = 0; i < *count; i++) {
        outputs[i] = i > 0 || strays() ? draw_tensor("outputs", RECENT)
                                       : (wk_tensor){watch("outputs", pool_latest(HANDLE_TENSOR))};
        weights[i] = draw_like("grad_outputs", outputs[i]);
    }
    wk_grad_options options = {sizeof options, strays() ? NULL : weights};
    options.retain_graph = draw_int("retain_graph", one_in(2));
    options.create_graph = draw_int("create_graph", one_in(6));
    options.allow_unused = draw_int("allow_unused", one_in(2));
    *passed = draw_struct("options", &options);
    runs_step_by_step();
    return draw_array(outputs, count);
}

CALL(backward_from)
{
    int64_t output_count, input_count = 0;
    const wk_grad_options *options;
    const wk_tensor *outputs = draw_outputs(&output_count, &options);
    const wk_tensor *inputs =
        strays() ? draw_tensors("inputs", &input_count, USUALS(RECENT)) : NULL;
    STATUS(wk_backward_from(outputs, output_count, inputs, input_count, options));
}

/* After another call, the inputs are that call's. */
CALL(grad)
{
    int64_t output_count, input_count = 0;
    const wk_grad_options *options;
    const wk_tensor *outputs = draw_outputs(&output_count, &options);
    wk_tensor *earlier = scratch(MOST_WATCHED * sizeof *earlier);
    for (int i = 0; frame->outer && i < frame->outer->watched_count; i++) {
        const Watch *argument = &frame->outer->watched[i];
        if (handle_kind(argument->bits) == HANDLE_TENSOR && argument->tensor.requires_grad)
            earlier[input_count++].bits = watch("inputs", argument->bits);
    }
    const wk_tensor *inputs =
        input_count > 0 ? earlier : draw_tensors("inputs", &input_count, USUALS(RECENT));
    wk_list grads = {HANDLE(wk_grad(outputs, output_count, inputs, input_count, options))};
    wk_tensor grad = wk_list_at(grads, below(input_count));
    if (!wk_failed(grad))
        take_result(&grad);
}

static wk_status see_gradient(void *context UNUSED, wk_tensor grad, wk_tensor *replacement)
{
    pool_note(grad.bits);
    call_from_callback(THEME_AUTOGRAD);
    if (may_draw() && one_in(2))
        *replacement = given_away(draw_like("replacement", grad));
    return draw_status();
}

CALL(register_hook)
{
    wk_tensor tensor = draw_tensor("tensor", RECENT);
    wk_hook_function function = strays() ? NULL : see_gradient;
    HANDLE(wk_register_hook(tensor, function, new_context(), destroy_context));
    if (frame->status == WK_OK)
        take_gradient_of(tensor);
}

/* It saves its inputs, so a gradient can be drawn like what was saved. */
static wk_status run_backward(void *context UNUSED, const wk_function_step *step)
{
    for (int64_t i = 0; i < step->output_count; i++)
        pool_note(step->grads[i].bits);
    call_from_callback(THEME_AUTOGRAD);
    for (int64_t i = 0; i < min_int(step->input_count, step->saved_count); i++) {
        if ((step->needs[i] || one_in(2)) && may_draw())
            step->input_grads[i] = given_away(draw_like("input_grads", step->saved[i]));
    }
    return draw_status();
}

CALL(record_function)
{
    wk_function function = {sizeof function, .backward = strays() ? NULL : run_backward};
    function.inputs =
        draw_tensors("inputs", &function.input_count, USUALS(written(REAL(5, 7)), RECENT));
    function.outputs = draw_tensors("outputs", &function.output_count, USUALS(fixed(REAL(3))));
    function.saved = function.inputs;
    function.saved_count = function.input_count;
    if (strays())
        function.saved = draw_tensors("saved", &function.saved_count, USUALS(RECENT));
    if (one_in(4)) {
        function.outputs = function.inputs;
        function.dirty = function.inputs;
        function.output_count = min_int(function.input_count, 1 + below(2));
        function.dirty_count = min_int(function.input_count, below(3));
    }
    const wk_function *passed = draw_struct("function", &function);
    wk_list results = {HANDLE(wk_record_function(passed, new_context(), destroy_context))};
    take_gradient_of(HELD(wk_list_at(results, 0)));
}

static void visit(void *context UNUSED, void *count)
{
    ++*(int64_t *)count;
}

CALL(visit_callbacks)
{
    wk_tensor tensor = draw_tensor("tensor", RECENT);
    int64_t count = 0;
    STATUS(wk_visit_callbacks(tensor, strays() ? NULL : visit, &count));
}

/* The random calls that it makes are recorded, and replayed when their tensors are long gone. */
static wk_status run_step(void *context UNUSED, const wk_tensor *inputs, int64_t input_count,
                          wk_list outputs)
{
    wk_status status = WK_OK;
    for (int64_t i = 0; i < input_count && status == WK_OK; i++) {
        wk_tensor result = wk_tanh(inputs[i]);
        wk_tensor_info info = {sizeof info};
        if (wk_describe(inputs[i], &info) == WK_OK && info.is_contiguous)
            pool_note(inputs[i].bits); /* another has gaps that nothing has written */
        pool_note(outputs.bits);
        call_from_callback(THEME_OPS);
        call_from_callback(THEME_OPS);
        status =
            wk_list_append(outputs, one_in(4) ? (wk_tensor){pool_latest(HANDLE_TENSOR)} : result);
        wk_release(result);
    }
    return status == WK_OK ? draw_status() : status;
}

CALL(capture_new)
{
    wk_step_function function = strays() ? NULL : run_step;
    HANDLE(wk_capture_new(function, new_context(), destroy_context));
}

/* Only a call that is like earlier ones is replayed. */
CALL(capture_call)
{
    wk_capture capture = {draw_handle("capture", HANDLE_CAPTURE)};
    int64_t count, variant = draw_int("variant", 0);
    const wk_tensor *inputs = draw_tensors("inputs", &count, USUALS(fixed(REAL(5, 7))));
    runs_step_by_step();
    for (int turn = 0; turn < 4 && frame->status == WK_OK; turn++)
        HANDLE(wk_capture_call(capture, inputs, count, variant));
}
