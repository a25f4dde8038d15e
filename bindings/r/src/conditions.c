/* Errors, warnings and interrupts, which reach R only once wick's call has returned. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "binding.h"

#include <R_ext/GraphicsEngine.h> /* where R declares R_interrupts_pending */

enum { MAX_WARNINGS = 50 }; /* as many as R itself keeps */

static char *warnings[MAX_WARNINGS];
static int warning_count;
static SEXP held_jump;
static bool holds_jump;

static void queue_warning(void *context, const char *message)
{
    (void)context;
    char *copy = warning_count < MAX_WARNINGS ? strdup(message) : NULL;
    if (copy)
        warnings[warning_count++] = copy;
}

static wk_bool take_interrupt(void *context)
{
    (void)context;
    if (!R_interrupts_pending || R_interrupts_suspended)
        return false;
    R_interrupts_pending = 0;
    return true;
}

void conditions_init(void)
{
    R_PreserveObject(held_jump = R_MakeUnwindCont());
    check(wk_set_first_position(1));
    check(wk_set_host(
        &(wk_host){sizeof(wk_host), .interrupted = take_interrupt, .warn = queue_warning}));
}

SEXP call_package(const char *name, SEXP argument)
{
    PROTECT(argument);
    SEXP quoted = PROTECT(Rf_lang2(R_QuoteSymbol, argument));
    SEXP call = PROTECT(Rf_lang2(Rf_install(name), quoted));
    SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("wick"))));
    SEXP result = Rf_eval(call, package);
    UNPROTECT(5);
    return result;
}

const char *description_of(SEXP value)
{
    SEXP text = PROTECT(call_package("describe_value", value));
    const char *description = lasting_copy(Rf_translateCharUTF8(STRING_ELT(text, 0)));
    UNPROTECT(1);
    return description;
}

static SEXP utf8(const char *text)
{
    return Rf_ScalarString(Rf_mkCharCE(text, CE_UTF8));
}

__attribute__((noreturn)) static void raise_error(wk_status status, SEXP message)
{
    if (status == WK_ERROR_INTERRUPTED) {
        R_interrupts_pending = 1;
        R_CheckUserInterrupt();
    }
    SEXP failure = PROTECT(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(failure, 0, Rf_ScalarInteger((int)status));
    SET_VECTOR_ELT(failure, 1, message);
    call_package("raise_failure", failure);
    Rf_error("%s", CHAR(Rf_asChar(message)));
}

void refuse(wk_status status, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    raise_error(status, PROTECT(utf8(message)));
}

static void deliver_warnings(void)
{
    SEXP messages = PROTECT(Rf_allocVector(STRSXP, warning_count));
    for (int i = 0; i < warning_count; i++)
        SET_STRING_ELT(messages, i, Rf_mkCharCE(warnings[i], CE_UTF8));
    while (warning_count > 0)
        free(warnings[--warning_count]);
    call_package("raise_warnings", messages);
    UNPROTECT(1);
}

void check(wk_status status)
{
    if (holds_jump) {
        holds_jump = false;
        R_ContinueUnwind(held_jump);
    }
    SEXP message = PROTECT(status == WK_OK ? R_NilValue : utf8(wk_error_message()));
    if (warning_count > 0)
        deliver_warnings();
    if (status != WK_OK)
        raise_error(status, message);
    UNPROTECT(1);
}

/* Goes back to guard(), past no frames but R_UnwindProtect's own. */
static void intercept(void *place, Rboolean is_jumping)
{
    if (is_jumping)
        longjmp(*(jmp_buf *)place, 1);
}

wk_status guard(SEXP (*body)(void *), void *data)
{
    if (holds_jump)
        return WK_ERROR_CALLBACK;
    jmp_buf place;
    if (setjmp(place)) {
        holds_jump = true;
        return WK_ERROR_CALLBACK;
    }
    const void *scratch = vmaxget();
    R_UnwindProtect(body, data, intercept, &place, held_jump);
    vmaxset(scratch);
    return WK_OK;
}

void forget_jump(void)
{
    holds_jump = false;
}

wk_status guard_without_interrupts(SEXP (*body)(void *), void *data)
{
    Rboolean were_suspended = R_interrupts_suspended;
    R_interrupts_suspended = TRUE;
    wk_status status = guard(body, data);
    R_interrupts_suspended = were_suspended;
    return status;
}

void *hold_context(SEXP object)
{
    R_PreserveObject(object);
    return object;
}

void drop_context(void *object)
{
    R_ReleaseObject(object);
}
