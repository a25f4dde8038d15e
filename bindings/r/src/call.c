/* Calling a declared operation: choosing among overloads, and wrapping the results. */
#include <stdio.h>
#include <stdlib.h>

#include "declaration.h"

/* The arguments of a call, placed by parameter, or else why they do not fit. */
typedef struct Match {
    const Declaration *declaration;
    SEXP values[MAX_PARAMETERS]; /* NULL where none was given */
    const char *fault;           /* the words before `culprit`, or NULL */
    const char *culprit;
    int misfit; /* the parameter that got the wrong type, or -1 */
} Match;

static int compare_name(const void *name, const void *declaration)
{
    return strcmp(name, ((const Declaration *)declaration)->name);
}

static const Declaration *find(const char *name)
{
    const Declaration *found =
        bsearch(name, declarations, declaration_count, sizeof *found, compare_name);
    if (!found)
        refuse(WK_ERROR_VALUE, "there is no operation \"%s\"", name);
    return found;
}

static bool reject(Match *match, const char *fault, const char *culprit)
{
    match->fault = fault;
    match->culprit = culprit;
    return false;
}

static const char *name_at(SEXP names, R_xlen_t i)
{
    return names == R_NilValue ? "" : CHAR(STRING_ELT(names, i));
}

static bool place_by_name(Match *match, const char *name, SEXP value)
{
    const Parameter *parameters = match->declaration->parameters;
    for (int i = 0; parameters[i].name; i++) {
        if (strcmp(parameters[i].name, name) != 0 &&
            !(parameters[i].flags & RECEIVER && strcmp(name, "self") == 0))
            continue;
        if (match->values[i])
            return reject(match, "it got two values for", name);
        match->values[i] = value;
        return true;
    }
    return reject(match, "it has no argument", name);
}

/* `unnamed` is a list of the arguments that go by position. */
static bool place(Match *match, SEXP receiver, SEXP given, SEXP unnamed)
{
    SEXP names = Rf_getAttrib(given, R_NamesSymbol);
    if (receiver != R_NilValue)
        place_by_name(match, "self", receiver);
    for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
        if (*name_at(names, i) && !place_by_name(match, name_at(names, i), VECTOR_ELT(given, i)))
            return false;
    }
    R_xlen_t next = 0, count = XLENGTH(unnamed);
    const Parameter *parameters = match->declaration->parameters;
    for (int i = 0; parameters[i].name; i++) {
        if (match->values[i])
            continue;
        if (parameters[i].flags & SPREAD && next == 0 && count > 1 &&
            argument_fits(&parameters[i], unnamed, false)) {
            match->values[i] = unnamed;
            next = count;
        } else if (next < count) {
            match->values[i] = VECTOR_ELT(unnamed, next++);
        } else if (parameters[i].flags & REQUIRED) {
            return reject(match, "it needs the argument", parameters[i].name);
        }
    }
    return next == count ||
           reject(match, "it got too many arguments for", match->declaration->name);
}

static bool fits(Match *match, bool is_lenient)
{
    const Parameter *parameters = match->declaration->parameters;
    for (int i = 0; parameters[i].name; i++) {
        if (match->values[i] && !argument_fits(&parameters[i], match->values[i], is_lenient)) {
            match->misfit = i;
            return false;
        }
    }
    return true;
}

__attribute__((noreturn)) static void explain(const Match *match, const char *name)
{
    if (match->fault)
        refuse(WK_ERROR_TYPE, "%s: %s `%s`", name, match->fault, match->culprit);
    const Parameter *parameter = &match->declaration->parameters[match->misfit];
    SEXP value = match->values[match->misfit];
    refuse(WK_ERROR_TYPE, "%s: `%s` must be %s, not %s", name, parameter->name,
           argument_expectation(parameter), CHAR(Rf_asChar(call_package("describe_value", value))));
}

/* The first overload that fits strictly, or else leniently. The one that got furthest says why none
 * does. */
static Match choose(SEXP overloads, SEXP receiver, SEXP given, SEXP unnamed)
{
    Match best = {0};
    for (int is_lenient = 0; is_lenient < 2; is_lenient++) {
        for (R_xlen_t i = 0; i < XLENGTH(overloads); i++) {
            Match match = {find(CHAR(STRING_ELT(overloads, i))), .misfit = -1};
            if (place(&match, receiver, given, unnamed) && fits(&match, is_lenient))
                return match;
            if (is_lenient && (!best.declaration || match.misfit > best.misfit))
                best = match;
        }
    }
    explain(&best, CHAR(STRING_ELT(overloads, 0)));
}

static SEXP unnamed_of(SEXP given)
{
    SEXP names = Rf_getAttrib(given, R_NamesSymbol);
    if (names == R_NilValue)
        return given;
    R_xlen_t count = 0;
    SEXP unnamed = PROTECT(Rf_allocVector(VECSXP, XLENGTH(given)));
    for (R_xlen_t i = 0; i < XLENGTH(given); i++) {
        if (!*name_at(names, i))
            SET_VECTOR_ELT(unnamed, count++, VECTOR_ELT(given, i));
    }
    unnamed = Rf_xlengthgets(unnamed, count);
    UNPROTECT(1);
    return unnamed;
}

static SEXP wrap_tuple(const Declaration *declaration, const Word *results)
{
    const char *names[MAX_RESULTS + 1] = {0};
    SEXP items = PROTECT(Rf_allocVector(VECSXP, MAX_RESULTS));
    int count = 0;
    for (int i = 0; i < MAX_RESULTS && declaration->fields[i]; i++) {
        if (declaration->result == KIND_COMPACT && results[i].bits == WK_ABSENT)
            continue;
        SET_VECTOR_ELT(items, count, wrap_tensor((wk_tensor){results[i].bits}));
        names[count++] = declaration->fields[i];
    }
    names[count] = "";
    SEXP tuple = PROTECT(Rf_mkNamed(VECSXP, names));
    for (int i = 0; i < count; i++) {
        SEXP item = VECTOR_ELT(items, i);
        SET_VECTOR_ELT(tuple, i, strstr(names[i], "indices") ? positions_from_zero(item) : item);
    }
    UNPROTECT(2);
    return count == 1 ? VECTOR_ELT(tuple, 0) : tuple;
}

static SEXP wrap_index_list(wk_list list)
{
    SEXP tensors = PROTECT(wrap_list(list));
    for (R_xlen_t i = 0; i < XLENGTH(tensors); i++)
        SET_VECTOR_ELT(tensors, i, positions_from_zero(VECTOR_ELT(tensors, i)));
    UNPROTECT(1);
    return tensors;
}

static SEXP wrap_results(const Declaration *declaration, const Word *results, SEXP first)
{
    switch (declaration->result) {
    case KIND_TENSOR:
        return wrap_tensor((wk_tensor){results->bits});
    case KIND_INDICES:
        return positions_from_zero(wrap_tensor((wk_tensor){results->bits}));
    case KIND_TENSORS:
        return wrap_list((wk_list){results->bits});
    case KIND_INDEX_LIST:
        return wrap_index_list((wk_list){results->bits});
    case KIND_HANDLE:
        return wrap_handle(results->bits);
    case KIND_TUPLE:
    case KIND_COMPACT:
        return wrap_tuple(declaration, results);
    case KIND_BOOL:
        return Rf_ScalarLogical(results->integer != 0);
    case KIND_INT:
        return Rf_ScalarReal((double)results->integer);
    case KIND_FLOAT:
        return Rf_ScalarReal(results->real);
    default:
        return declaration->result == KIND_SELF ? first : R_NilValue;
    }
}

static void take_all(Arguments *arguments, const Match *match)
{
    const Parameter *parameters = match->declaration->parameters;
    if (match->declaration->set_defaults)
        match->declaration->set_defaults(arguments->words);
    for (int i = 0; parameters[i].name && !arguments->model; i++) {
        if (match->values[i] && is_tensor(match->values[i]))
            arguments->model = match->values[i];
    }
    for (int i = 0; parameters[i].name; i++) {
        if (match->values[i])
            SET_VECTOR_ELT(arguments->kept, i,
                           argument_take(arguments, &parameters[i], match->values[i]));
    }
}

static const Declaration *in_place_form(const Declaration *declaration)
{
    char name[64];
    snprintf(name, sizeof name, "%s_", declaration->name);
    return find(name);
}

/* `overloads` names declarations. `receiver` is the tensor of a method, or NULL. */
SEXP r_call(SEXP overloads, SEXP receiver, SEXP given)
{
    relieve_pressure();
    Match match = choose(overloads, receiver, given, PROTECT(unnamed_of(given)));
    int count = 1;
    while (match.declaration->parameters[count - 1].name)
        count++;
    Arguments arguments = {match.declaration->name, .kept = PROTECT(Rf_allocVector(VECSXP, count))};
    take_all(&arguments, &match);

    const Declaration *declaration =
        arguments.is_in_place ? in_place_form(match.declaration) : match.declaration;
    Word results[MAX_RESULTS];
    wk_status status = declaration->call(arguments.words, results);
    if (status == WK_ERROR_MEMORY && declaration->result < KIND_SELF) {
        R_gc();
        status = declaration->call(arguments.words, results);
    }
    if (status != WK_OK)
        check(status);
    SEXP result = PROTECT(wrap_results(declaration, results, VECTOR_ELT(arguments.kept, 0)));
    check(arguments.requires_grad ? wk_set_requires_grad(tensor_of(result), true) : WK_OK);
    for (int i = 0; i + 1 < count; i++) {
        SEXP made = VECTOR_ELT(arguments.kept, i);
        if (is_tensor(made) && made != match.values[i] && made != result)
            release_now(made);
    }
    UNPROTECT(3);
    return result;
}

/* For each of the `...` of `frame`, the environment that its expression belongs to, which is
 * NULL if it has its value already. R itself offers only the expressions. */
SEXP r_dots(SEXP frame)
{
    SEXP dots = Rf_findVarInFrame(frame, R_DotsSymbol);
    SEXP places = PROTECT(Rf_allocVector(VECSXP, TYPEOF(dots) == DOTSXP ? Rf_length(dots) : 0));
    for (R_xlen_t i = 0; i < XLENGTH(places); i++, dots = CDR(dots)) {
        SEXP promise = CAR(dots);
        while (TYPEOF(promise) == PROMSXP && TYPEOF(PRCODE(promise)) == PROMSXP)
            promise = PRCODE(promise);
        if (TYPEOF(promise) == PROMSXP)
            SET_VECTOR_ELT(places, i, PRENV(promise));
    }
    UNPROTECT(1);
    return places;
}
