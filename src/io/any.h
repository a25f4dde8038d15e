/* Reading a file whose format the caller does not know. */
#ifndef WICK_IO_ANY_H
#define WICK_IO_ANY_H

#include "tensor/value.h"

/* Its tensors are on the CPU. */
Value *any_load(const char *path);

#endif
