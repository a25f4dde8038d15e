/* Convolution by the vendor's library. */
#ifndef WICK_GPU_CONVOLVER_H
#define WICK_GPU_CONVOLVER_H

#include "gpu/primitives.h"

/* Runs a KERNEL_CONVOLVE. Returns false, having done nothing, if the device has no such library, if
 * that has no plan for it, or if wick's own kernel is quicker. */
bool convolver_run(const Launch *launch);

#endif
