/* Entering the library: the one place that knows which back ends there are. */
#ifndef WICK_API_LIBRARY_H
#define WICK_API_LIBRARY_H

#include "base/call.h"

/* Begins a call, and on the first one connects the back ends. */
void library_enter(Call *call, const char *name);

#endif
