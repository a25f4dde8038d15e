/* What all drivers share. */
#include "driver.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char complaint[sizeof((Reply *)0)->refusal];

bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    return false;
}

const char *last_complaint(void)
{
    return complaint;
}

bool import_functions(void *library, const Import *imports, int count)
{
    for (int i = 0; i < count; i++) {
        void *function = dlsym(library, imports[i].name);
        if (!function)
            return complain("a library is too old: %s", dlerror());
        memcpy(imports[i].pointer, &function, sizeof function);
    }
    return true;
}
