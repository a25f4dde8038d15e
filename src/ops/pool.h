/* Pooling past its checks: the largest value or the mean in each window. */
#ifndef WICK_OPS_POOL_H
#define WICK_OPS_POOL_H

#include "ops/reduce.h"
#include "ops/window.h"

/* In columns, the dimensions that run over one window. */
#define TAP_DIMS INTS(2, 3)

Tensor *reduce_taps(Reduction reduction, Tensor *columns, DType dtype);

/* The pixels [batch, channels, ...] of `images` at `indices` of that shape. */
Tensor *pixels_at(Tensor *images, Tensor *indices);

/* The maxima of `columns` and their indices. `pixels` [1, 1, kernel..., positions...] says where
 * each element of a channel's columns came from. Only the indices are kept for backward. */
Results pick_maxima(Tensor *images, Tensor *columns, Tensor *pixels);

/* The maxima, and their indices if those are asked for. */
Results sliding_maxima(Tensor *images, const Sliding *sliding, bool return_indices);

/* How many pixels each window holds. What hangs over the end of the padding never counts. */
Tensor *window_sizes(Sliding sliding, bool counts_padding, Device *device);

/* Each window's sum over its `divisor`. Integers round towards zero. */
Tensor *sliding_means(Tensor *images, const Sliding *sliding, Tensor *divisor);

/* The means of adaptive windows, recorded. NULL if there is no kernel for these images. */
Tensor *fused_adaptive_means(Tensor *images, const int64_t size[2]);

/* The indices of their maxima, or NULL likewise. */
Tensor *fused_adaptive_winners(Tensor *images, const int64_t size[2]);

#endif
