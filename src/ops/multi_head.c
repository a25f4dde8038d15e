/* The multi-head attention layer: projections, heads and masks around attention.c. */
#include <math.h>

#include "ops/attention.h"

enum { QUERY, KEY, VALUE, ROLES };

typedef struct Sizes {
    int64_t batch, heads, features; /* features of all heads together */
    bool is_batched, batch_first;
} Sizes;

/* One role's input, and how it becomes heads. All but `input` may be NULL. */
typedef struct Role {
    Tensor *input, *weight;
    Tensor *extra; /* one more position for every sequence, after the projection */
    Tensor *ready; /* heads that stand in for the projection */
} Role;

/* The layer as the user gave it. The tensors but `out_weight` may be NULL. */
typedef struct Layer {
    Sizes sizes;
    Role roles[ROLES];
    Tensor *packed, *bias; /* of all three projections; `packed` stands for the roles' weights */
    Tensor *out_weight, *out_bias;
    Tensor *pair_mask, *key_mask;
    bool adds_zero_key, is_causal;
    double dropout;
} Layer;

static const struct {
    const char *input, *weight, *extra, *ready;
} names[ROLES] = {{"query", "q_proj_weight"},
                  {"key", "k_proj_weight", "bias_k", "static_k"},
                  {"value", "v_proj_weight", "bias_v", "static_v"}};

static int64_t length_of(const Role *role, const Sizes *sizes)
{
    return role->ready ? size_of(role->ready, 1)
                       : size_of(role->input, sizes->is_batched && sizes->batch_first);
}

static void check_role(const Layer *layer, int index)
{
    const Sizes *sizes = &layer->sizes;
    const Role *role = &layer->roles[index];
    const Tensor *input = role->input, *query = layer->roles[QUERY].input;
    int64_t features = layer->packed || index == QUERY ? sizes->features : size_of(role->weight, 1);
    if (input->ndim != query->ndim || size_of(input, -1) != features ||
        (sizes->is_batched && size_of(input, !sizes->batch_first) != sizes->batch))
        fail(WK_ERROR_SHAPE,
             "%s has shape %s, but it must have %" PRId64 " features, and the dimensions and the "
             "batch of query %s; mind batch_first",
             names[index].input, SHAPE_TEXT(input), features, SHAPE_TEXT(query));
    check_sizes(role->weight, names[index].weight, INTS(sizes->features, features),
                "embed_dim, the features of its input");
    if (role->extra && role->extra->numel != sizes->features)
        fail(WK_ERROR_SHAPE, "%s has shape %s, but it must have embed_dim = %" PRId64 " values",
             names[index].extra, SHAPE_TEXT(role->extra), sizes->features);
    check_sizes(role->ready, names[index].ready,
                INTS(saturating_mul(sizes->batch, sizes->heads), length_of(role, sizes),
                     sizes->features / sizes->heads),
                "batch * num_heads, length, embed_dim / num_heads");
    check_same_dtype(query, "query", input, names[index].input);
    check_same_dtype(query, "query", role->extra, names[index].extra);
    check_same_dtype(query, "query", role->ready, names[index].ready);
}

static bool check_roles(const Layer *layer)
{
    const Sizes *sizes = &layer->sizes;
    const Role *roles = layer->roles;
    if (sizes->heads < 1 || sizes->features < 1 || sizes->features % sizes->heads != 0)
        return fail(WK_ERROR_VALUE,
                    "embed_dim is %" PRId64 " and num_heads %" PRId64 ", but both must be positive "
                    "and the second must divide the first",
                    sizes->features, sizes->heads);
    if (!layer->packed && !(roles[QUERY].weight && roles[KEY].weight && roles[VALUE].weight))
        return fail(WK_ERROR_VALUE, "give in_proj_weight, or with use_separate_proj_weight all of "
                                    "q_proj_weight, k_proj_weight and v_proj_weight");
    if (!roles[KEY].extra != !roles[VALUE].extra ||
        (roles[KEY].extra && (roles[KEY].ready || roles[VALUE].ready)))
        fail(WK_ERROR_VALUE,
             "give both bias_k and bias_v, and no static_k or static_v; or neither");
    int64_t all = saturating_mul(ROLES, sizes->features);
    check_float(roles[QUERY].input, "query");
    check_ndim(roles[QUERY].input, 2, 3, "query");
    check_sizes(layer->packed, "in_proj_weight", INTS(all, sizes->features),
                "3 * embed_dim, embed_dim");
    check_sizes(layer->bias, "in_proj_bias", INTS(all), "3 * embed_dim");
    for (int index = 0; index < ROLES; index++)
        check_role(layer, index);
    if (length_of(&roles[KEY], sizes) != length_of(&roles[VALUE], sizes))
        fail(WK_ERROR_SHAPE, "key has length %" PRId64 " but value %" PRId64 "; they must be equal",
             length_of(&roles[KEY], sizes), length_of(&roles[VALUE], sizes));
    return !failed();
}

static void check_output_projection(const Layer *layer)
{
    const Tensor *query = layer->roles[QUERY].input;
    int64_t rows = size_of(layer->out_weight, 0);
    check_same_dtype(query, "query", layer->out_weight, "out_proj_weight");
    check_sizes(layer->out_weight, "out_proj_weight", INTS(rows, layer->sizes.features),
                "any size, embed_dim");
    check_same_dtype(query, "query", layer->out_bias, "out_proj_bias");
    check_sizes(layer->out_bias, "out_proj_bias", INTS(rows), "the rows of out_proj_weight");
}

/* The three inputs projected. Self-attention takes one product for all. */
static List *project(const Layer *layer)
{
    const Role *roles = layer->roles;
    Tensor *query = roles[QUERY].input, *packed = layer->packed, *bias = layer->bias;
    if (packed && query == roles[KEY].input && query == roles[VALUE].input)
        return op_chunk(op_linear(query, packed, bias), ROLES, -1);
    List *weights = packed ? op_chunk(packed, ROLES, 0) : NULL;
    List *biases = bias ? op_chunk(bias, ROLES, 0) : NULL, *projected = list_new();
    for (int index = 0; index < ROLES; index++)
        list_append(projected, op_linear(roles[index].input,
                                         packed ? list_at(weights, index) : roles[index].weight,
                                         bias ? list_at(biases, index) : NULL));
    return projected;
}

/* A sequence in the layout of the inputs as [batch, heads, length, features of a head]. */
static Tensor *split_heads(Tensor *sequence, const Sizes *sizes)
{
    sequence = op_unflatten(sequence, -1, INTS(sizes->heads, sizes->features / sizes->heads));
    if (sequence->ndim == 3)
        return op_unsqueeze(op_transpose(sequence, 0, 1), 0);
    return op_permute(sequence, sizes->batch_first ? INTS(0, 2, 1, 3) : INTS(1, 2, 0, 3));
}

static Tensor *join_heads(Tensor *heads, const Sizes *sizes)
{
    if (!sizes->is_batched)
        return op_flatten(op_transpose(op_squeeze(heads, INTS(0)), 0, 1), 1, 2);
    return op_flatten(op_permute(heads, sizes->batch_first ? INTS(0, 2, 1, 3) : INTS(2, 0, 1, 3)),
                      2, 3);
}

/* `tensor` with `count` more zeros at the end of `dim`, which is -1 or -2. */
static Tensor *extended(Tensor *tensor, int dim, int64_t count)
{
    if (count == 0)
        return tensor;
    return op_pad(tensor, dim == -1 ? INTS(0, count) : INTS(0, 0, 0, count), WK_PAD_MODE_CONSTANT,
                  NULL);
}

static Tensor *heads_of(const Role *role, Tensor *projected, const Sizes *sizes)
{
    if (role->ready)
        return op_unflatten(role->ready, 0, INTS(sizes->batch, sizes->heads));
    Tensor *heads = split_heads(projected, sizes);
    if (!role->extra)
        return heads;
    Tensor *extra = op_reshape(role->extra, INTS(sizes->heads, 1, -1));
    return op_cat(TENSORS(heads, op_expand(extra, INTS(sizes->batch, -1, -1, -1))), 2);
}

/* A mask that is true where attention is forbidden, as one to add to the scores. */
static Tensor *additive(Tensor *mask)
{
    return mask->dtype == WK_BOOL ? op_where(mask, real(-INFINITY), real(0)) : mask;
}

/* Checks the masks, and gives their sum in a shape that broadcasts to the scores, or NULL. */
static Tensor *take_masks(const Layer *layer, Tensor *by_pair)
{
    const Sizes *sizes = &layer->sizes;
    Tensor *by_key = layer->key_mask;
    int64_t queries = length_of(&layer->roles[QUERY], sizes);
    int64_t keys = length_of(&layer->roles[KEY], sizes);
    check_mask_dtype(by_pair, "attn_mask");
    check_mask_dtype(by_key, "key_padding_mask");
    check_sizes(by_key, "key_padding_mask",
                sizes->is_batched ? INTS(sizes->batch, keys) : INTS(keys),
                "the batch if there is one, the length of key");
    if (by_pair && by_pair->ndim == 3) {
        check_sizes(by_pair, "attn_mask",
                    INTS(saturating_mul(sizes->batch, sizes->heads), queries, keys),
                    "batch * num_heads, the length of query, the length of key");
        by_pair = op_unflatten(by_pair, 0, INTS(sizes->batch, sizes->heads));
    } else {
        check_sizes(by_pair, "attn_mask", INTS(queries, keys),
                    "the length of query, the length of key");
    }
    by_pair = by_pair ? additive(by_pair) : NULL;
    by_key = by_key ? op_view(additive(by_key), INTS(sizes->batch, 1, 1, keys)) : NULL;
    return by_pair && by_key ? add(by_pair, by_key) : by_pair ? by_pair : by_key;
}

/* The attention between the heads of a checked layer. */
static Attention attention_of(const Layer *layer)
{
    const Sizes *sizes = &layer->sizes;
    const Role *roles = layer->roles;
    int64_t added_keys = (roles[KEY].extra != NULL) + layer->adds_zero_key;
    Tensor *by_pair = layer->pair_mask, *heads[ROLES];
    if (layer->is_causal && !by_pair && added_keys > 0) /* every query sees the added keys */
        by_pair = op_logical_not(causal_mask(length_of(&roles[QUERY], sizes),
                                             length_of(&roles[KEY], sizes),
                                             device_of(roles[QUERY].input)));
    Tensor *mask = take_masks(layer, by_pair);
    List *projected = project(layer);
    for (int index = 0; index < ROLES; index++)
        heads[index] = extended(heads_of(&roles[index], list_at(projected, index), sizes), -2,
                                index != QUERY && layer->adds_zero_key);
    return (Attention){heads[QUERY],
                       heads[KEY],
                       heads[VALUE],
                       .mask = mask ? extended(mask, -1, added_keys) : NULL,
                       .is_causal = layer->is_causal && !by_pair,
                       .scale = 1 / sqrt((double)size_of(heads[QUERY], -1)),
                       .dropout = layer->dropout};
}

static Results run_layer(const Layer *layer, bool wants_weights, bool averages_weights)
{
    check_output_projection(layer);
    if (!check_roles(layer))
        return results_failed();
    Attention attention = attention_of(layer);
    Results attended = attend(&attention, wants_weights);
    Tensor *joined = join_heads(attended.at[0], &layer->sizes), *weights = attended.at[1];
    if (weights && averages_weights)
        weights = op_mean(weights, INTS(1), false, 0);
    if (weights && !layer->sizes.is_batched)
        weights = op_squeeze(weights, INTS(0));
    return RESULTS(op_linear(joined, layer->out_weight, layer->out_bias), weights);
}

Results op_multi_head_attention_forward(
    Tensor *query, Tensor *key, Tensor *value, int64_t embed_dim_to_check, int64_t num_heads,
    Tensor *in_proj_weight, Tensor *in_proj_bias, Tensor *bias_k, Tensor *bias_v,
    bool add_zero_attn, double dropout_p, Tensor *out_proj_weight, Tensor *out_proj_bias,
    bool training, Tensor *key_padding_mask, bool need_weights, Tensor *attn_mask,
    bool use_separate_proj_weight, Tensor *q_proj_weight, Tensor *k_proj_weight,
    Tensor *v_proj_weight, Tensor *static_k, Tensor *static_v, bool average_attn_weights,
    bool is_causal, bool batch_first)
{
    check_probability(dropout_p, "dropout_p");
    bool is_batched = query->ndim == 3, is_separate = use_separate_proj_weight;
    Layer layer = {
        .sizes = {is_batched ? query->shape[!batch_first] : 1, num_heads, embed_dim_to_check,
                  is_batched, batch_first},
        .roles = {{query, is_separate ? q_proj_weight : NULL},
                  {key, is_separate ? k_proj_weight : NULL, bias_k, static_k},
                  {value, is_separate ? v_proj_weight : NULL, bias_v, static_v}},
        .packed = is_separate ? NULL : in_proj_weight,
        .bias = in_proj_bias,
        .out_weight = out_proj_weight,
        .out_bias = out_proj_bias,
        .pair_mask = attn_mask,
        .key_mask = key_padding_mask,
        .adds_zero_key = add_zero_attn,
        .is_causal = is_causal,
        .dropout = training ? dropout_p : 0,
    };
    return run_layer(&layer, need_weights, average_attn_weights);
}
