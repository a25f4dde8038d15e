/* Reading a file whose format the caller does not know. */
#ifndef WICK_IO_ANY_H
#define WICK_IO_ANY_H

#include "io/input.h"
#include "tensor/value.h"

/* Its tensors are on the CPU. */
Value *any_read(Input *input);

#endif
