/* Captured steps. */
#include "binding.h"

/* The function of the innermost r_capture_call. A capture does not hold it, since the collector
 * could then never free a step that refers to itself. */
static SEXP current_function;

typedef struct StepCall {
    SEXP function; /* from a list of tensors to a list of tensors */
    const wk_tensor *inputs;
    int64_t input_count;
    wk_list outputs;
} StepCall;

/* A step whose temporaries outlive it is never replayed, so they are collected here. */
static SEXP run_step(void *data)
{
    const StepCall *step = data;
    SEXP inputs = PROTECT(borrow_tensors(step->inputs, step->input_count));
    SEXP outputs = PROTECT(Rf_eval(PROTECT(Rf_lang2(step->function, inputs)), R_BaseEnv));
    for (R_xlen_t i = 0; i < XLENGTH(outputs); i++)
        check(wk_list_append(step->outputs, tensor_of(VECTOR_ELT(outputs, i))));
    UNPROTECT(3);
    call_package("collect_temporaries", R_NilValue);
    return R_NilValue;
}

static wk_status call_step(void *context, const wk_tensor *inputs, int64_t count, wk_list outputs)
{
    (void)context;
    return guard(run_step, &(StepCall){current_function, inputs, count, outputs});
}

SEXP r_capture(void)
{
    return wrap_handle(wk_capture_new(call_step, NULL, NULL).bits);
}

SEXP r_capture_call(SEXP wrapper, SEXP function, SEXP inputs, SEXP variant)
{
    relieve_pressure();
    wk_capture capture = {bits_of(wrapper)};
    const wk_tensor *tensors = handles_of(inputs);
    int64_t chosen = integer_of(variant, "variant");
    SEXP outer = current_function;
    current_function = function;
    wk_list outputs = wk_capture_call(capture, tensors, Rf_xlength(inputs), chosen);
    current_function = outer;
    return wrap_list(outputs);
}

SEXP r_capture_replays(SEXP capture)
{
    int64_t count;
    check(wk_capture_replays((wk_capture){bits_of(capture)}, &count));
    return Rf_ScalarReal((double)count);
}
