/* Scaled dot-product attention. */
#include "ops/attention.h"

#include <math.h>

#include "ops/dropout.h"
#include "ops/softmax.h"

Tensor *causal_mask(int64_t queries, int64_t keys, Device *device)
{
    return op_le(tensor_positions(keys, device),
                 op_unsqueeze(tensor_positions(queries, device), 1));
}

static Tensor *masked(Tensor *scores, Tensor *mask)
{
    return mask->dtype == WK_BOOL ? op_where(mask, scores, real(-INFINITY))
                                  : add(scores, cast(mask, scores->dtype));
}

/* Half precision is computed in float32, where the scores cannot overflow. */
Tensor *attention_weights(const Attention *attention)
{
    Tensor *query = attention->query, *key = attention->key;
    int64_t mark = temporaries_mark();
    Tensor *scores =
        op_matmul(scale(widened(query), attention->scale), op_transpose(widened(key), -1, -2));
    if (attention->mask)
        scores = masked(scores, attention->mask);
    if (attention->is_causal)
        scores = masked(scores, causal_mask(size_of(query, -2), size_of(key, -2), device_of(key)));
    scores = temporaries_release_except(mark, scores);
    Tensor *weights = temporaries_release_except(mark, masked_softmax(scores));
    return attention->is_kept ? dropout_apply(NULL, weights, attention->is_kept, attention->dropout)
                              : weights;
}

static Shape scores_shape(const Attention *attention)
{
    Shape shape = shape_from(leading_sizes(attention->query));
    shape_broadcast(&shape, leading_sizes(attention->key));
    shape_extend(&shape, INTS(size_of(attention->query, -2), size_of(attention->key, -2)));
    return shape;
}

/* The output comes the same way whether or not the weights are wanted, and so has the same bits. */
Results attend(Attention *attention, bool wants_weights)
{
    if (attention->dropout > 0 && !failed()) {
        Shape shape = scores_shape(attention);
        attention->is_kept =
            dropout_mask(shape_ints(&shape), attention->dropout, device_of(attention->query));
    }
    DType dtype = attention->query->dtype;
    Tensor *out = fused_attention(attention);
    Tensor *weights = wants_weights || !out ? attention_weights(attention) : NULL;
    return RESULTS(out ? out : cast(op_matmul(weights, widened(attention->value)), dtype),
                   wants_weights ? cast(weights, dtype) : NULL);
}

bool check_mask_dtype(const Tensor *mask, const char *name)
{
    if (mask && dtype_category(mask->dtype) == 1)
        fail(WK_ERROR_TYPE, "%s is %s; convert it to bool, or to floating point to have it added",
             name, DTYPE_TEXT(mask));
    return !failed();
}

/* `shared`, a key or value, with each head repeated for its group of the query's heads. */
static Tensor *for_each_head(Tensor *shared, const char *name, const Tensor *query)
{
    int64_t heads = size_of(query, -3), own = size_of(shared, -3);
    if (own == heads || own == 1)
        return shared;
    if (own == 0 || heads % own != 0)
        return fail_tensor(WK_ERROR_SHAPE,
                           "the heads of %s %s, in dimension -3, must divide those of query %s",
                           name, SHAPE_TEXT(shared), SHAPE_TEXT(query));
    return op_repeat_interleave(shared, heads / own, SOME_INT(-3), NO_INT);
}

static bool check_attention(const Attention *attention)
{
    const Tensor *query = attention->query, *key = attention->key, *value = attention->value;
    check_float(query, "query");
    check_same_dtype(query, "query", key, "key");
    check_same_dtype(query, "query", value, "value");
    if (query->ndim < 2 || key->ndim < 2 || value->ndim < 2 ||
        size_of(query, -1) != size_of(key, -1) || size_of(key, -2) != size_of(value, -2))
        return fail(WK_ERROR_SHAPE,
                    "query is %s, key %s and value %s, but each must be [..., length, features], "
                    "where key has the features of query and the length of value",
                    SHAPE_TEXT(query), SHAPE_TEXT(key), SHAPE_TEXT(value));
    Shape scores = scores_shape(attention), batch = shape_from(leading_sizes(value));
    shape_broadcast(&batch, ints_slice(shape_ints(&scores), 0, max_int(scores.ndim - 2, 0)));
    if (attention->mask && !shape_expands_to(shape_of(attention->mask), shape_ints(&scores)))
        fail(WK_ERROR_SHAPE,
             "attn_mask has shape %s, but it must broadcast to the scores' shape %s",
             SHAPE_TEXT(attention->mask), INTS_TEXT(shape_ints(&scores)));
    return check_mask_dtype(attention->mask, "attn_mask") &&
           check_probability(attention->dropout, "dropout_p");
}

Tensor *op_scaled_dot_product_attention(Tensor *query, Tensor *key, Tensor *value,
                                        Tensor *attn_mask, double dropout_p, bool is_causal,
                                        MaybeReal scale, bool enable_gqa)
{
    if (enable_gqa) {
        key = for_each_head(key, "key", query);
        value = for_each_head(value, "value", query);
    }
    double factor = scale.is_present ? scale.value : 1 / sqrt((double)size_of(query, -1));
    Attention attention = {query, key, value, attn_mask, is_causal, factor, dropout_p};
    return check_attention(&attention) ? attend(&attention, false).at[0] : tensor_failed();
}
