/* Registering what R calls. */
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include "binding.h"

#define AS_ROW(name, count) {#name, (DL_FUNC)(void (*)(void))r_##name, count},
static const R_CallMethodDef entries[] = {ENTRIES(AS_ROW){0}};
static const R_ExternalMethodDef variadic_entries[] = {AS_ROW(call, -1){0}};

attribute_visible void R_init_wick(DllInfo *library);

void R_init_wick(DllInfo *library)
{
    R_registerRoutines(library, NULL, entries, NULL, variadic_entries);
    R_useDynamicSymbols(library, FALSE);
    R_forceSymbols(library, TRUE);
    handles_init();
    hooks_init();
    conditions_init();
}
