/* The multi-head attention layer. */
#include "nn/module.h"

enum { IN_WEIGHT, Q_WEIGHT, K_WEIGHT, V_WEIGHT, IN_BIAS, BIAS_K, BIAS_V, OUT_WEIGHT, OUT_BIAS };
enum { QUERY, KEY, VALUE, KEY_PADDING_MASK, ATTENTION_MASK, INPUT_COUNT };

typedef struct Attention {
    int64_t embed_dim, num_heads;
    double dropout;
    bool add_zero_attn, batch_first, is_causal;
} Attention;

void op_reset_attention(Tensors projections, Tensors biases, Tensors bias_kv)
{
    check_resettable(projections, 2, "a projection");
    check_resettable(biases, 0, "a bias");
    check_resettable(bias_kv, 2, "bias_k or bias_v");
    for (int64_t i = 0; i < projections.count; i++) {
        if (projections.at[i])
            op_init_xavier_uniform_(projections.at[i], 1, NULL);
    }
    for (int64_t i = 0; i < biases.count; i++) {
        if (biases.at[i])
            op_init_zeros_(biases.at[i]);
    }
    for (int64_t i = 0; i < bias_kv.count; i++) {
        if (bias_kv.at[i])
            op_init_xavier_normal_(bias_kv.at[i], 1, NULL);
    }
}

static Results attend(const Module *module, Tensor *const *inputs, Tensor *const *tensors,
                      bool need_weights)
{
    const Attention *settings = SETTINGS(Attention, module);
    if (settings->is_causal && inputs[ATTENTION_MASK])
        fail(WK_ERROR_VALUE, "a causal layer makes its own attn_mask; give one or the other");
    Tensor *key = inputs[KEY] ? inputs[KEY] : inputs[QUERY];
    return op_multi_head_attention_forward(
        inputs[QUERY], key, inputs[VALUE] ? inputs[VALUE] : key, settings->embed_dim,
        settings->num_heads, tensors[IN_WEIGHT], tensors[IN_BIAS], tensors[BIAS_K], tensors[BIAS_V],
        settings->add_zero_attn, settings->dropout, tensors[OUT_WEIGHT], tensors[OUT_BIAS],
        module->is_training, inputs[KEY_PADDING_MASK], need_weights, inputs[ATTENTION_MASK],
        !tensors[IN_WEIGHT], tensors[Q_WEIGHT], tensors[K_WEIGHT], tensors[V_WEIGHT], NULL, NULL,
        true, settings->is_causal, settings->batch_first);
}

static Tensor *attention_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    return attend(module, (Tensor *[INPUT_COUNT]){input}, tensors, false).at[0];
}

static Results attention_forward_all(const Module *module, Tensor *const *inputs,
                                     Tensor *const *tensors)
{
    return attend(module, inputs, tensors, true);
}

Module *op_nn_multihead_attention(int64_t embed_dim, int64_t num_heads, double dropout, bool bias,
                                  bool add_bias_kv, bool add_zero_attn, MaybeInt kdim,
                                  MaybeInt vdim, bool batch_first, Device *device, DType dtype,
                                  bool is_causal)
{
    static const Layer layer = {"multihead_attention", CAST_REDUCED, attention_forward, INPUT_COUNT,
                                attention_forward_all};
    static const char *const names[] = {"in_proj_weight", "q_proj_weight",   "k_proj_weight",
                                        "v_proj_weight",  "in_proj_bias",    "bias_k",
                                        "bias_v",         "out_proj.weight", "out_proj.bias"};
    check_probability(dropout, "dropout");
    check_at_least(embed_dim, 1, "embed_dim");
    if (check_at_least(num_heads, 1, "num_heads") && embed_dim % num_heads != 0)
        fail(WK_ERROR_VALUE, "embed_dim (%" PRId64 ") must be divisible by num_heads (%" PRId64 ")",
             embed_dim, num_heads);
    int64_t key_size = kdim.is_present ? kdim.value : embed_dim;
    int64_t value_size = vdim.is_present ? vdim.value : embed_dim;
    int64_t packed_size = saturating_mul(3, embed_dim);
    bool is_packed = key_size == embed_dim && value_size == embed_dim;
    Placement placement = {device, dtype};
    Tensor *tensors[] = {[IN_WEIGHT] = placed(placement, INTS(packed_size, embed_dim), is_packed),
                         [Q_WEIGHT] = placed(placement, INTS(embed_dim, embed_dim), !is_packed),
                         [K_WEIGHT] = placed(placement, INTS(embed_dim, key_size), !is_packed),
                         [V_WEIGHT] = placed(placement, INTS(embed_dim, value_size), !is_packed),
                         [IN_BIAS] = placed(placement, INTS(packed_size), bias),
                         [BIAS_K] = placed(placement, INTS(1, 1, embed_dim), add_bias_kv),
                         [BIAS_V] = placed(placement, INTS(1, 1, embed_dim), add_bias_kv),
                         [OUT_WEIGHT] = placed(placement, INTS(embed_dim, embed_dim), true),
                         [OUT_BIAS] = placed(placement, INTS(embed_dim), bias)};
    op_reset_linear(tensors[OUT_WEIGHT], NULL);
    op_reset_attention((Tensors){tensors, IN_BIAS}, TENSORS(tensors[IN_BIAS], tensors[OUT_BIAS]),
                       TENSORS(tensors[BIAS_K], tensors[BIAS_V]));
    Attention settings = {embed_dim, num_heads, dropout, add_zero_attn, batch_first, is_causal};
    Module *module = module_new(&layer, &settings, sizeof settings);
    for (int i = 0; i < COUNT_OF(tensors); i++)
        module_add_parameter(module, names[i], tensors[i]);
    return module;
}
