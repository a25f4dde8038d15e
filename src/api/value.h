/* Taking values in at the border of the API. */
#ifndef WICK_API_VALUE_H
#define WICK_API_VALUE_H

#include "api/api.h"
#include "tensor/value.h"

/* Each gives NULL after failing. */
Value *take_value(wk_value handle, const char *name);
Value *take_dict(wk_value handle, const char *name);

#endif
