/* Using what a reader has given. */
#ifndef WICK_TORTURE_LOADED_H
#define WICK_TORTURE_LOADED_H

#include "target.h"

/* Returns whether `value` was loaded. If so, it reads every element of every tensor, saves the
 * value as a checkpoint, and requires that to load and to be saved as the same bytes again. */
bool use_loaded(wk_value value);

/* The bytes of a string, which last as long as it does. */
Bytes bytes_of(wk_value string);

/* Requires both to be saved as the same checkpoint. */
void require_equal(wk_value a, wk_value b);

#endif
