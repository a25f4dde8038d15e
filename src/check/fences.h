/* Catching a kernel that writes past the end of its memory, or leaves some of it unwritten. */
#ifndef WICK_CHECK_FENCES_H
#define WICK_CHECK_FENCES_H

#include "tensor/device.h"

/* Until fences_end, what this thread allocates on `device` is full of NaNs, and so is a fence
 * behind it. */
void fences_begin(Device *device);

/* Returns false if a fence is broken. A call that has failed does not look. */
bool fences_end(Device *device);

#endif
