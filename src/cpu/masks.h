/* KERNEL_MAP on bool tensors, without widening them. */
#ifndef WICK_CPU_MASKS_H
#define WICK_CPU_MASKS_H

#include "tensor/launch.h"

/* Runs the launch if it makes a flat mask from another, and from a third or a number. Returns
 * whether it has. */
bool map_masks(const Launch *launch, void *const *data);

#endif
