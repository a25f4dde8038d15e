/* Backward, with the hooks and custom gradients that it calls. */
#include "binding.h"

#include <caml/callback.h>

static wk_grad_options grad_options(const Argument *in)
{
    return (wk_grad_options){.size = sizeof(wk_grad_options),
                             .retain_graph = in[2].integer,
                             .create_graph = in[3].integer};
}

FUNCTION(backward)
{
    wk_grad_options options = grad_options(in);
    return wk_backward_from(in[0].pointer, in[0].count, in[1].pointer, in[1].count, &options);
}

FUNCTION(grad)
{
    wk_grad_options options = grad_options(in);
    return GIVE(wk_grad(in[0].pointer, in[0].count, in[1].pointer, in[1].count, &options));
}

/* Returns the closure's result, which may be an exception and so must not be in a root. */
static value apply(const Kept *kept, const wk_function_step *step)
{
    CAMLparam0();
    CAMLlocal2(saved, grads);
    saved = share_tensors(step->saved, step->saved_count);
    grads = share_tensors(step->grads, step->output_count);
    CAMLreturn(caml_callback2_exn(kept->closure, saved, grads));
}

static wk_status on_backward(void *context, const wk_function_step *step)
{
    Frame *frame = enter_ocaml();
    value result = apply(context, step);
    value cell = Is_exception_result(result) ? Val_emptylist : result;
    for (int64_t i = 0; i < step->input_count && cell != Val_emptylist; i++, cell = Field(cell, 1))
        step->input_grads[i].bits = retained(handle_bits(Field(cell, 0)));
    return leave_ocaml(frame, result);
}

/* To OCaml, a hook is the backward of a function with one input and one output. */
static wk_status on_hook(void *context, wk_tensor grad, wk_tensor *replacement)
{
    wk_function_step step = {
        .output_count = 1, .input_count = 1, .grads = &grad, .input_grads = replacement};
    return on_backward(context, &step);
}

FUNCTION(register_hook)
{
    return GIVE(wk_register_hook(AS(tensor, 0), on_hook, in[1].pointer, drop_kept));
}

FUNCTION(remove_hook)
{
    return wk_remove_hook(AS(hook, 0));
}

FUNCTION(record_function)
{
    wk_function function = {.size = sizeof function,
                            .inputs = in[0].pointer,
                            .input_count = in[0].count,
                            .outputs = in[1].pointer,
                            .output_count = in[1].count,
                            .saved = in[2].pointer,
                            .saved_count = in[2].count,
                            .backward = on_backward};
    return GIVE(wk_record_function(&function, in[3].pointer, drop_kept));
}

const Entry gradient_functions[] = {ENTRY(backward),        ENTRY(grad),
                                    ENTRY(register_hook),   ENTRY(remove_hook),
                                    ENTRY(record_function), {0}};
