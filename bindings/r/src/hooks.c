/* Gradient hooks.
 *
 * An R function reaches every variable of its frame, so a hook usually reaches its own tensor, and
 * R's collector cannot see the way back through the graph. So a hook holds its function firmly only
 * while the graph may need it without the tensor. Otherwise it lives as long as the tensor does. */
#include "binding.h"

/* A hook's context is a list of these. */
enum { FIRM, WEAK, NEXT_LOOSENED, IS_ON_LEAF, PART_COUNT };

static SEXP loosened; /* a cell whose head starts the chain that tighten_hooks undoes */
static bool graph_is_retained;

void hooks_init(void)
{
    R_PreserveObject(loosened = Rf_cons(R_NilValue, R_NilValue));
}

bool note_retaining(bool retains)
{
    bool before = graph_is_retained;
    graph_is_retained = retains;
    return before;
}

/* The contexts of custom functions come here too. */
static void loosen(void *context, void *wrapper)
{
    SEXP hook = context;
    if (TYPEOF(hook) != VECSXP || VECTOR_ELT(hook, FIRM) == R_NilValue ||
        R_WeakRefKey(VECTOR_ELT(hook, WEAK)) != wrapper)
        return;
    SET_VECTOR_ELT(hook, FIRM, R_NilValue);
    SET_VECTOR_ELT(hook, NEXT_LOOSENED, CAR(loosened));
    SETCAR(loosened, hook);
}

void loosen_hooks_of(SEXP wrapper)
{
    wk_status ignored = wk_visit_callbacks(tensor_of(wrapper), loosen, wrapper);
    (void)ignored;
}

void tighten_hooks(void)
{
    for (SEXP hook; (hook = CAR(loosened)) != R_NilValue;) {
        SET_VECTOR_ELT(hook, FIRM, R_WeakRefValue(VECTOR_ELT(hook, WEAK)));
        SETCAR(loosened, VECTOR_ELT(hook, NEXT_LOOSENED));
        SET_VECTOR_ELT(hook, NEXT_LOOSENED, R_NilValue);
    }
}

typedef struct HookCall {
    SEXP hook;
    wk_tensor grad, *replacement;
} HookCall;

static SEXP run_hook(void *data)
{
    const HookCall *call = data;
    SEXP function = VECTOR_ELT(call->hook, FIRM);
    if (function == R_NilValue)
        function = R_WeakRefValue(VECTOR_ELT(call->hook, WEAK));
    if (function == R_NilValue)
        refuse(WK_ERROR_STATE, "trying to go backward through a hook a second time, but the first "
                               "freed it; set retain_graph the first time");
    PROTECT(function);
    if (!graph_is_retained && !Rf_asLogical(VECTOR_ELT(call->hook, IS_ON_LEAF)))
        SET_VECTOR_ELT(call->hook, FIRM, R_NilValue);
    SEXP grad = PROTECT(borrow_tensor(call->grad));
    SEXP result = PROTECT(Rf_eval(PROTECT(Rf_lang2(function, grad)), R_BaseEnv));
    if (is_tensor(result))
        *call->replacement = owned_tensor_of(result);
    UNPROTECT(4);
    return R_NilValue;
}

static wk_status call_hook(void *hook, wk_tensor grad, wk_tensor *replacement)
{
    return guard(run_hook, &(HookCall){hook, grad, replacement});
}

SEXP r_register_hook(SEXP wrapper, SEXP function)
{
    wk_tensor tensor = tensor_of(wrapper);
    if (!Rf_isFunction(function))
        refuse(WK_ERROR_TYPE, "a hook must be a function");
    SEXP hook = PROTECT(Rf_allocVector(VECSXP, PART_COUNT));
    SET_VECTOR_ELT(hook, IS_ON_LEAF, Rf_ScalarLogical(info_of(tensor).is_leaf != 0));
    SET_VECTOR_ELT(hook, FIRM, function);
    SET_VECTOR_ELT(hook, WEAK, R_MakeWeakRef(wrapper, function, R_NilValue, FALSE));
    wk_hook handle = wk_register_hook(tensor, call_hook, hold_context(hook), drop_context);
    UNPROTECT(1);
    return wrap_handle(handle.bits);
}

SEXP r_remove_hook(SEXP hook)
{
    check(wk_remove_hook((wk_hook){bits_of(hook)}));
    return R_NilValue;
}
