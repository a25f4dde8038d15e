/* Cases for the fused kernels for images, whose sizes and settings vary with the seed. */
#ifndef WICK_CHECK_IMAGES_H
#define WICK_CHECK_IMAGES_H

#include "check/trial.h"

Case convolution_case, avg_pool_case, max_pool_case, batch_norm_case;

enum { CONVOLUTION_VARIANTS = 9, POOL_VARIANTS = 2, BATCH_NORM_VARIANTS = 7 };

/* All three maps, in any floating-point dtype, and large enough for a vendor's library. */
Case large_convolution_case;

#endif
