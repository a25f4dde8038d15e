/* Scaled dot-product attention past its checks. */
#ifndef WICK_OPS_ATTENTION_H
#define WICK_OPS_ATTENTION_H

#include "ops/layer.h"

typedef struct Attention {
    Tensor *query, *key, *value; /* [..., length, features], with leading sizes that broadcast */
    Tensor *mask;                /* NULL, true where allowed, or to be added to the scores */
    bool is_causal;
    double scale, dropout;
    Tensor *is_kept; /* which weights dropout keeps, or NULL; attend draws it */
} Attention;

/* The output, and the weights after dropout if they are wanted. Both are recorded. */
Results attend(Attention *attention, bool wants_weights);

/* Its two parts. The weights are composed, and at least float32. The fused output is NULL where
 * KERNEL_ATTENTION does not apply. */
Tensor *attention_weights(const Attention *attention);
Tensor *fused_attention(const Attention *attention);

static inline Ints leading_sizes(const Tensor *tensor)
{
    return ints_slice(shape_of(tensor), 0, tensor->ndim - 2);
}

/* [queries, keys], true where the key comes no later than the query. */
Tensor *causal_mask(int64_t queries, int64_t keys, Device *device);

/* Fails unless `mask` is NULL, bool or floating point. */
bool check_mask_dtype(const Tensor *mask, const char *name);

#endif
