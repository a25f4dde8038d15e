/* What R code cannot find out about expressions, or only slowly. */
#include <R_ext/Utils.h>
#include <Rversion.h>

#include "binding.h"

#if R_VERSION >= R_Version(4, 6, 0)
static SEXP place_of(SEXP frame, int i)
{
    return R_GetDotType(i + 1, frame) == R_DotTypeDelayed ? R_DotDelayedEnvironment(i + 1, frame)
                                                          : R_NilValue;
}
#else
static SEXP place_of(SEXP frame, int i)
{
    SEXP promise = CAR(Rf_nthcdr(Rf_findVarInFrame(frame, R_DotsSymbol), i));
    while (TYPEOF(promise) == PROMSXP && TYPEOF(PRCODE(promise)) == PROMSXP)
        promise = PRCODE(promise);
    return TYPEOF(promise) == PROMSXP ? PRENV(promise) : R_NilValue;
}
#endif

/* The environment in which one of the `...` of `frame` was written, or NULL if it has its value
 * already. */
SEXP r_dot_place(SEXP frame, SEXP position)
{
    return place_of(frame, Rf_asInteger(position) - 1);
}

static bool is_call_of(SEXP expression, const char *name)
{
    return TYPEOF(expression) == LANGSXP && CAR(expression) == Rf_install(name);
}

/* NOLINTBEGIN(misc-no-recursion): R_CheckStack makes code that is too deep an R error. */

static bool mentions(SEXP expression, SEXP symbol)
{
    R_CheckStack();
    bool found = expression == symbol;
    for (SEXP cell = expression; !found && Rf_isPairList(cell) && cell != R_NilValue;
         cell = CDR(cell))
        found = mentions(CAR(cell), symbol);
    return found;
}

/* A chain of pipes as nested calls. A `forward` runs its chains for every batch. */
SEXP r_nest(SEXP left, SEXP right)
{
    R_CheckStack();
    PROTECT(left = is_call_of(left, "%>%") ? r_nest(CADR(left), CADDR(left)) : left);
    if (is_call_of(right, "{") || mentions(right, Rf_install(".")))
        right = call_package("function_of_dot", right);
    PROTECT(right);
    bool is_function = TYPEOF(right) != LANGSXP || is_call_of(right, "$") ||
                       is_call_of(right, "::") || is_call_of(right, "(");
    SEXP call =
        is_function ? Rf_lang2(right, left) : Rf_lcons(CAR(right), Rf_cons(left, CDR(right)));
    UNPROTECT(2);
    return call;
}

/* NOLINTEND(misc-no-recursion) */
