/* Gradients, and the R functions that a custom backward and an optimizer call. */
#include "binding.h"

/* Returns what the mode was, and sets it unless `value` is NULL. */
SEXP r_mode(SEXP mode, SEXP value)
{
    int64_t before;
    check(wk_get_mode(Rf_asInteger(mode), &before));
    if (value != R_NilValue)
        check(wk_set_mode(Rf_asInteger(mode), integer_of(value, "enabled")));
    return Rf_ScalarInteger((int)before);
}

SEXP r_set_requires_grad(SEXP tensor, SEXP value)
{
    check(wk_set_requires_grad(tensor_of(tensor), integer_of(value, "requires_grad")));
    return tensor;
}

SEXP r_get_grad(SEXP tensor)
{
    return wrap_tensor(wk_get_grad(tensor_of(tensor)));
}

SEXP r_set_grad(SEXP tensor, SEXP grad)
{
    check(wk_set_grad(tensor_of(tensor), tensor_of(grad)));
    return R_NilValue;
}

SEXP r_retain_grad(SEXP tensor)
{
    check(wk_retain_grad(tensor_of(tensor)));
    return R_NilValue;
}

SEXP r_grad_fn(SEXP tensor)
{
    const char *name;
    check(wk_grad_fn_name(tensor_of(tensor), &name));
    return name ? Rf_mkString(name) : R_NilValue;
}

static wk_bool switch_in(SEXP switches, const char *name)
{
    return integer_of(element(switches, name), name) != 0;
}

/* Adds to the leaves' gradients, or returns those of `inputs`. */
SEXP r_differentiate(SEXP outputs, SEXP inputs, SEXP weights, SEXP switches)
{
    int64_t count = Rf_xlength(outputs), input_count = Rf_xlength(inputs);
    if (weights != R_NilValue && Rf_xlength(weights) != count)
        refuse(WK_ERROR_VALUE, "there are %td gradients for %td outputs; give one for each",
               Rf_xlength(weights), Rf_xlength(outputs));
    wk_grad_options options = {
        sizeof options, handles_of(weights), switch_in(switches, "retain_graph"),
        switch_in(switches, "create_graph"), switch_in(switches, "allow_unused")};
    const wk_tensor *from = handles_of(outputs), *to = handles_of(inputs);
    bool accumulates = switch_in(switches, "accumulate");
    bool was_retaining = note_retaining(options.retain_graph || options.create_graph);
    wk_status status = WK_OK;
    wk_list grads = {WK_ABSENT};
    if (accumulates)
        status = wk_backward_from(from, count, to, input_count, &options);
    else
        grads = wk_grad(from, count, to, input_count, &options);
    note_retaining(was_retaining);
    if (!accumulates)
        return wrap_list(grads);
    check(status);
    return R_NilValue;
}

typedef struct BackwardCall {
    SEXP function; /* from (grads, saved) to a list with a tensor or NULL for each input */
    const wk_function_step *step;
} BackwardCall;

static SEXP run_backward(void *data)
{
    const BackwardCall *backward = data;
    const wk_function_step *step = backward->step;
    SEXP grads = PROTECT(borrow_tensors(step->grads, step->output_count));
    SEXP saved = PROTECT(borrow_tensors(step->saved, step->saved_count));
    SEXP results = PROTECT(Rf_eval(PROTECT(Rf_lang3(backward->function, grads, saved)), R_BaseEnv));
    for (int64_t i = 0; i < step->input_count; i++)
        step->input_grads[i] = owned_tensor_of(VECTOR_ELT(results, i));
    UNPROTECT(4);
    return R_NilValue;
}

static wk_status call_backward(void *function, const wk_function_step *step)
{
    return guard(run_backward, &(BackwardCall){function, step});
}

SEXP r_record_function(SEXP inputs, SEXP outputs, SEXP saved, SEXP dirty, SEXP backward)
{
    wk_function function = {sizeof function,     handles_of(inputs),  Rf_xlength(inputs),
                            handles_of(outputs), Rf_xlength(outputs), handles_of(saved),
                            Rf_xlength(saved),   handles_of(dirty),   Rf_xlength(dirty),
                            call_backward};
    return wrap_list(wk_record_function(&function, hold_context(backward), drop_context));
}

typedef struct ClosureCall {
    SEXP function;
    double *loss;
} ClosureCall;

static SEXP run_closure(void *data)
{
    const ClosureCall *closure = data;
    *closure->loss = Rf_asReal(PROTECT(Rf_eval(PROTECT(Rf_lang1(closure->function)), R_BaseEnv)));
    UNPROTECT(2);
    return R_NilValue;
}

static wk_status call_closure(void *function, double *loss)
{
    return guard(run_closure, &(ClosureCall){function, loss});
}

SEXP r_step_with(SEXP optimizer, SEXP closure)
{
    check(wk_optimizer_step_with((wk_optimizer){bits_of(optimizer)}, call_closure, closure));
    return R_NilValue;
}
