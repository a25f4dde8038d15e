/* The trainer's events, passed to R's functions. */
#include "binding.h"

/* A listener is a list of these, which the wrapper of its callback keeps alive. */
enum { CTX, HANDLERS, IS_BUILTIN, TRAINER, PART_COUNT };

typedef struct EventCall {
    SEXP listener;
    wk_trainer trainer;
    wk_event event;
    wk_status handed_back;
} EventCall;

static EventCall *current_event;

static SEXP run_event(void *data)
{
    const EventCall *call = data;
    SEXP listener = call->listener;
    if (VECTOR_ELT(listener, TRAINER) == R_NilValue) {
        SET_VECTOR_ELT(listener, TRAINER, borrow_handle(call->trainer.bits));
        Rf_defineVar(Rf_install(".trainer"), VECTOR_ELT(listener, TRAINER),
                     VECTOR_ELT(listener, CTX));
    }
    SEXP handler = VECTOR_ELT(VECTOR_ELT(listener, HANDLERS), __builtin_ctzll(call->event));
    Rf_eval(PROTECT(Rf_lang1(handler)), R_BaseEnv);
    UNPROTECT(1);
    return R_NilValue;
}

/* Nothing can keep the tensors of a forward pass that runs none of the user's code. So they all go
 * at once, and the step can be captured. */
static wk_status call_event(void *listener, wk_trainer trainer, wk_event event)
{
    EventCall call = {listener, trainer, event}, *outer = current_event;
    int64_t mark = current_mark();
    current_event = &call;
    wk_status status = guard(run_event, &call);
    current_event = outer;
    if (status == WK_OK) {
        release_tensors_since(mark, R_NilValue,
                              event == WK_EVENT_FORWARD &&
                                  Rf_asLogical(VECTOR_ELT(listener, IS_BUILTIN)));
    } else if (call.handed_back != WK_OK) {
        forget_jump();
        return call.handed_back;
    }
    return status;
}

/* Whether a handler of the run `ctx` is under way. If so, the next jump out of it ends at the
 * trainer, as `status`. */
SEXP r_hand_back(SEXP ctx, SEXP status)
{
    bool is_in_event = current_event && VECTOR_ELT(current_event->listener, CTX) == ctx;
    if (is_in_event)
        current_event->handed_back = Rf_asInteger(status);
    return Rf_ScalarLogical(is_in_event);
}

/* `handlers` has a function or NULL for each bit of wk_event. */
SEXP r_callback(SEXP name, SEXP ctx, SEXP handlers, SEXP is_builtin)
{
    wk_event events = 0;
    for (R_xlen_t i = 0; i < XLENGTH(handlers); i++)
        events |= (wk_event)(VECTOR_ELT(handlers, i) != R_NilValue) << i;
    SEXP listener = PROTECT(Rf_allocVector(VECSXP, PART_COUNT));
    SET_VECTOR_ELT(listener, CTX, ctx);
    SET_VECTOR_ELT(listener, HANDLERS, handlers);
    SET_VECTOR_ELT(listener, IS_BUILTIN, is_builtin);
    wk_callback callback =
        wk_callback_new(text_of(name, "name"), events, call_event, listener, NULL);
    SEXP wrapper = wrap_handle(callback.bits);
    R_SetExternalPtrProtected(wrapper, listener);
    UNPROTECT(1);
    return wrapper;
}
