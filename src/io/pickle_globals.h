/* The few Python and PyTorch globals that wick understands. All others stay inert. */
#ifndef WICK_IO_PICKLE_GLOBALS_H
#define WICK_IO_PICKLE_GLOBALS_H

#include "io/input.h"
#include "tensor/value.h"

/* "torch:FloatStorage" and so on, by dtype. */
extern const char *const storage_classes[DTYPE_END];

/* The value for "module:name": a dtype, or else a global. */
Value *pickle_global(const char *name);

/* The value for a call, whose `arguments` are a tuple: a tensor, size and so on if wick knows the
 * callable, or else an object with all its parts. Fails if a known one has wrong arguments. */
Value *pickle_call(const Input *input, Value *callable, Value *arguments);

#endif
