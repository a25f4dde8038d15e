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

/* The first cell from `given` on whose argument has no name. */
static SEXP next_unnamed(SEXP given)
{
    while (given != R_NilValue && TAG(given) != R_NilValue)
        given = CDR(given);
    return given;
}

/* `numbers` is from numbers_among(given). */
static bool place(Match *match, SEXP given, SEXP numbers)
{
    for (SEXP cell = given; cell != R_NilValue; cell = CDR(cell)) {
        if (TAG(cell) != R_NilValue && !place_by_name(match, CHAR(PRINTNAME(TAG(cell))), CAR(cell)))
            return false;
    }
    SEXP first = next_unnamed(given), next = first;
    const Parameter *parameters = match->declaration->parameters;
    for (int i = 0; parameters[i].name; i++) {
        if (match->values[i])
            continue;
        if (parameters[i].flags & SPREAD && next == first && numbers != R_NilValue) {
            match->values[i] = numbers;
            next = R_NilValue;
        } else if (next != R_NilValue) {
            match->values[i] = CAR(next);
            next = next_unnamed(CDR(next));
        } else if (parameters[i].flags & REQUIRED) {
            return reject(match, "it needs the argument", parameters[i].name);
        }
    }
    return next == R_NilValue ||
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
        refuse(WK_ERROR_TYPE, "%s: %s `%s`", name, match->fault,
               Rf_translateCharUTF8(PROTECT(Rf_mkChar(match->culprit))));
    const Parameter *parameter = &match->declaration->parameters[match->misfit];
    SEXP value = match->values[match->misfit];
    refuse(WK_ERROR_TYPE, "%s: `%s` must be %s, not %s", name, parameter->name,
           argument_expectation(parameter), description_of(value));
}

/* The first overload that fits strictly, or else leniently. The one that got furthest says why none
 * does. */
static Match choose(SEXP overloads, SEXP given, SEXP numbers)
{
    Match best = {0};
    for (int is_lenient = 0; is_lenient < 2; is_lenient++) {
        for (R_xlen_t i = 0; i < XLENGTH(overloads); i++) {
            Match match = {find(CHAR(STRING_ELT(overloads, i))), .misfit = -1};
            if (place(&match, given, numbers) && fits(&match, is_lenient))
                return match;
            if (is_lenient && (!best.declaration || match.misfit > best.misfit))
                best = match;
        }
    }
    explain(&best, CHAR(STRING_ELT(overloads, 0)));
}

/* A list of the arguments without names if they are several numbers, and otherwise NULL. */
static SEXP numbers_among(SEXP given)
{
    R_xlen_t count = 0;
    for (SEXP cell = next_unnamed(given); cell != R_NilValue; cell = next_unnamed(CDR(cell))) {
        if (!is_number(CAR(cell)))
            return R_NilValue;
        count++;
    }
    SEXP numbers = count > 1 ? Rf_allocVector(VECSXP, count) : R_NilValue;
    for (R_xlen_t i = 0; i < Rf_xlength(numbers); i++, given = CDR(given)) {
        given = next_unnamed(given);
        SET_VECTOR_ELT(numbers, i, CAR(given));
    }
    return numbers;
}

static SEXP wrap_tuple(const Declaration *declaration, const Word *results)
{
    const char *names[MAX_RESULTS + 1] = {0};
    SEXP items = PROTECT(Rf_allocVector(VECSXP, MAX_RESULTS));
    int count = 0;
    for (int i = 0; i < MAX_RESULTS && declaration->fields[i]; i++) {
        if (declaration->result == KIND_COMPACT && results[i].bits == WK_ABSENT)
            continue;
        SET_VECTOR_ELT(items, count, adopt_tensor((wk_tensor){results[i].bits}));
        names[count++] = declaration->fields[i];
    }
    check(WK_OK);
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
        SEXP value = match->values[i];
        if (parameters[i].kind == KIND_DEVICE && !arguments->model &&
            (!value || value == R_NilValue) && default_device() != R_NilValue)
            value = default_device();
        if (value)
            SET_VECTOR_ELT(arguments->kept, i, argument_take(arguments, &parameters[i], value));
    }
}

static const Declaration *in_place_form(const Declaration *declaration)
{
    char name[64];
    snprintf(name, sizeof name, "%s_", declaration->name);
    return find(name);
}

/* Releases the tensors that were made for arguments. A list that merely becomes garbage would go on
 * counting as a reference to its items, and keep them from release_tensors_since. */
static void let_go(SEXP kept, const Match *match, SEXP result)
{
    for (R_xlen_t i = 0; i < XLENGTH(kept); i++) {
        SEXP made = VECTOR_ELT(kept, i);
        bool is_own = made != match->values[i] && made != result;
        if (is_own && is_tensor(made))
            release_now(made);
        for (R_xlen_t j = 0; is_own && TYPEOF(made) == VECSXP && j < XLENGTH(made); j++)
            SET_VECTOR_ELT(made, j, R_NilValue);
        SET_VECTOR_ELT(kept, i, R_NilValue);
    }
}

SEXP r_call(SEXP call)
{
    relieve_pressure();
    SEXP given = CDDR(call);
    Match match = choose(CADR(call), given, PROTECT(numbers_among(given)));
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
        collect_fully();
        status = declaration->call(arguments.words, results);
    }
    if (status != WK_OK)
        check(status);
    SEXP result = PROTECT(wrap_results(declaration, results, VECTOR_ELT(arguments.kept, 0)));
    check(arguments.requires_grad ? wk_set_requires_grad(tensor_of(result), true) : WK_OK);
    let_go(arguments.kept, &match, result);
    UNPROTECT(3);
    return result;
}
