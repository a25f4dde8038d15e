/* Convolution past its checks. It relates images [batch, channels, height, width], a weight
 * [filters, channels / groups, kernel...] and responses [batch, filters, positions...] linearly, so
 * the maps from any two to the third are between them each other's gradients. All are recorded. */
#ifndef WICK_OPS_CONVOLVE_H
#define WICK_OPS_CONVOLVE_H

#include "ops/window.h"

typedef struct Convolution {
    Sliding sliding;
    int64_t groups;
} Convolution;

/* `bias` may be NULL. */
Tensor *convolve_to_responses(Tensor *images, Tensor *weight, Tensor *bias,
                              const Convolution *convolution);
Tensor *convolve_to_images(Tensor *responses, Tensor *weight, const Convolution *convolution);
Tensor *convolve_to_weight(Tensor *images, Tensor *responses, const Convolution *convolution);

#endif
