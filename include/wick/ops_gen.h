/* Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them. Generated
 * by tools/generate.py from the declarations in src. Do not edit. */
/* clang-format off */

#ifndef WICK_OPS_GEN_H
#define WICK_OPS_GEN_H

#include <wick/tensor.h>

typedef int64_t wk_approximation;
enum {
    WK_APPROXIMATION_NONE,
    WK_APPROXIMATION_TANH
};

typedef int64_t wk_rounding;
enum {
    WK_ROUNDING_NONE,
    WK_ROUNDING_TRUNC,
    WK_ROUNDING_FLOOR
};

typedef int64_t wk_conv_padding;
enum {
    WK_CONV_PADDING_VALID,
    WK_CONV_PADDING_SAME
};

typedef int64_t wk_side;
enum {
    WK_SIDE_NONE,
    WK_SIDE_LEFT,
    WK_SIDE_RIGHT
};

typedef int64_t wk_grid_indexing;
enum {
    WK_GRID_INDEXING_IJ,
    WK_GRID_INDEXING_XY
};

typedef int64_t wk_scatter_mode;
enum {
    WK_SCATTER_MODE_NONE,
    WK_SCATTER_MODE_ADD,
    WK_SCATTER_MODE_MULTIPLY
};

typedef int64_t wk_combination;
enum {
    WK_COMBINATION_SUM,
    WK_COMBINATION_PROD,
    WK_COMBINATION_MEAN,
    WK_COMBINATION_AMAX,
    WK_COMBINATION_AMIN
};

typedef int64_t wk_interpolation;
enum {
    WK_INTERPOLATION_NEAREST,
    WK_INTERPOLATION_NEAREST_EXACT,
    WK_INTERPOLATION_LINEAR,
    WK_INTERPOLATION_BILINEAR,
    WK_INTERPOLATION_TRILINEAR,
    WK_INTERPOLATION_BICUBIC,
    WK_INTERPOLATION_AREA
};

typedef int64_t wk_reduction;
enum {
    WK_REDUCTION_NONE,
    WK_REDUCTION_MEAN,
    WK_REDUCTION_SUM
};

typedef int64_t wk_divergence_reduction;
enum {
    WK_DIVERGENCE_REDUCTION_NONE,
    WK_DIVERGENCE_REDUCTION_MEAN,
    WK_DIVERGENCE_REDUCTION_SUM,
    WK_DIVERGENCE_REDUCTION_BATCHMEAN
};

typedef int64_t wk_pad_mode;
enum {
    WK_PAD_MODE_CONSTANT,
    WK_PAD_MODE_REFLECT,
    WK_PAD_MODE_REPLICATE,
    WK_PAD_MODE_CIRCULAR
};

typedef int64_t wk_distance_method;
enum {
    WK_DISTANCE_METHOD_USE_MM_FOR_EUCLID_DIST_IF_NECESSARY,
    WK_DISTANCE_METHOD_USE_MM_FOR_EUCLID_DIST,
    WK_DISTANCE_METHOD_DONOT_USE_MM_FOR_EUCLID_DIST
};

typedef int64_t wk_padding_side;
enum {
    WK_PADDING_SIDE_RIGHT,
    WK_PADDING_SIDE_LEFT
};

typedef int64_t wk_quantile_rule;
enum {
    WK_QUANTILE_RULE_LINEAR,
    WK_QUANTILE_RULE_LOWER,
    WK_QUANTILE_RULE_HIGHER,
    WK_QUANTILE_RULE_MIDPOINT,
    WK_QUANTILE_RULE_NEAREST
};

typedef int64_t wk_norm_name;
enum {
    WK_NORM_NAME_FRO,
    WK_NORM_NAME_NUC
};

/* Activations */

/* `max(input, 0)`. */
WK_API wk_tensor wk_relu(wk_tensor input);

/* `relu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_relu_(wk_tensor input);

/* `1 / (1 + exp(-input))`. */
WK_API wk_tensor wk_sigmoid(wk_tensor input);

/* `sigmoid`, written into `input`. */
WK_API WK_CHECKED wk_status wk_sigmoid_(wk_tensor input);

/* The hyperbolic tangent. */
WK_API wk_tensor wk_tanh(wk_tensor input);

/* `tanh`, written into `input`. */
WK_API WK_CHECKED wk_status wk_tanh_(wk_tensor input);

typedef struct wk_leaky_relu_options {
    int64_t size;
    double negative_slope; /* 0.01 */
} wk_leaky_relu_options;
WK_API void wk_leaky_relu_options_init(wk_leaky_relu_options *options, int64_t size);

/* `input` where it is positive, and `negative_slope * input` elsewhere. */
WK_API wk_tensor wk_leaky_relu(wk_tensor input, const wk_leaky_relu_options *options);

/* `leaky_relu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_leaky_relu_(wk_tensor input, const wk_leaky_relu_options *options);

/* `leaky_relu` with a learned slope: one, or one for each position of dimension 1. */
WK_API wk_tensor wk_prelu(wk_tensor input, wk_tensor weight);

typedef struct wk_elu_options {
    int64_t size;
    double alpha; /* 1.0 */
} wk_elu_options;
WK_API void wk_elu_options_init(wk_elu_options *options, int64_t size);

/* `input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere. */
WK_API wk_tensor wk_elu(wk_tensor input, const wk_elu_options *options);

/* `elu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_elu_(wk_tensor input, const wk_elu_options *options);

/* `elu` with the alpha and the scale that keep a mean of 0 and a variance of 1. */
WK_API wk_tensor wk_selu(wk_tensor input);

/* `selu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_selu_(wk_tensor input);

typedef struct wk_celu_options {
    int64_t size;
    double alpha; /* 1.0 */
} wk_celu_options;
WK_API void wk_celu_options_init(wk_celu_options *options, int64_t size);

/* `input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere. */
WK_API wk_tensor wk_celu(wk_tensor input, const wk_celu_options *options);

/* `celu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_celu_(wk_tensor input, const wk_celu_options *options);

typedef struct wk_gelu_options {
    int64_t size;
    wk_approximation approximate; /* none */
} wk_gelu_options;
WK_API void wk_gelu_options_init(wk_gelu_options *options, int64_t size);

/* `input` times the standard normal distribution function, or an approximation of that by
 * `tanh`. */
WK_API wk_tensor wk_gelu(wk_tensor input, const wk_gelu_options *options);

/* `input * sigmoid(input)`. */
WK_API wk_tensor wk_silu(wk_tensor input);

/* `silu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_silu_(wk_tensor input);

/* `input * tanh(softplus(input))`. */
WK_API wk_tensor wk_mish(wk_tensor input);

/* `mish`, written into `input`. */
WK_API WK_CHECKED wk_status wk_mish_(wk_tensor input);

typedef struct wk_softplus_options {
    int64_t size;
    double beta; /* 1.0 */
    double threshold; /* 20.0 */
} wk_softplus_options;
WK_API void wk_softplus_options_init(wk_softplus_options *options, int64_t size);

/* `log(1 + exp(beta * input)) / beta`, and `input` itself where `beta * input > threshold`. */
WK_API wk_tensor wk_softplus(wk_tensor input, const wk_softplus_options *options);

/* `log(sigmoid(input))`, without overflow. */
WK_API wk_tensor wk_logsigmoid(wk_tensor input);

/* `input / (1 + abs(input))`. */
WK_API wk_tensor wk_softsign(wk_tensor input);

/* `input - tanh(input)`. */
WK_API wk_tensor wk_tanhshrink(wk_tensor input);

typedef struct wk_glu_options {
    int64_t size;
    int64_t dim; /* -1 */
} wk_glu_options;
WK_API void wk_glu_options_init(wk_glu_options *options, int64_t size);

/* The first half of `input` along `dim`, times the sigmoid of the second. */
WK_API wk_tensor wk_glu(wk_tensor input, const wk_glu_options *options);

/* Arithmetic */

typedef struct wk_add_options {
    int64_t size;
    wk_tensor alpha;
} wk_add_options;
WK_API void wk_add_options_init(wk_add_options *options, int64_t size);

/* `input + alpha * other`. */
WK_API wk_tensor wk_add(wk_tensor input, wk_tensor other, const wk_add_options *options);

/* `add`, written into `input`. */
WK_API WK_CHECKED wk_status wk_add_(wk_tensor input, wk_tensor other,
    const wk_add_options *options);

typedef struct wk_sub_options {
    int64_t size;
    wk_tensor alpha;
} wk_sub_options;
WK_API void wk_sub_options_init(wk_sub_options *options, int64_t size);

/* `input - alpha * other`. */
WK_API wk_tensor wk_sub(wk_tensor input, wk_tensor other, const wk_sub_options *options);

/* `sub`, written into `input`. */
WK_API WK_CHECKED wk_status wk_sub_(wk_tensor input, wk_tensor other,
    const wk_sub_options *options);

/* `input * other`. */
WK_API wk_tensor wk_mul(wk_tensor input, wk_tensor other);

/* `mul`, written into `input`. */
WK_API WK_CHECKED wk_status wk_mul_(wk_tensor input, wk_tensor other);

typedef struct wk_div_options {
    int64_t size;
    wk_rounding rounding_mode; /* none */
} wk_div_options;
WK_API void wk_div_options_init(wk_div_options *options, int64_t size);

/* `input / other`, as floating point unless it is rounded. */
WK_API wk_tensor wk_div(wk_tensor input, wk_tensor other, const wk_div_options *options);

/* `div`, written into `input`. */
WK_API WK_CHECKED wk_status wk_div_(wk_tensor input, wk_tensor other,
    const wk_div_options *options);

/* `-input`. */
WK_API wk_tensor wk_neg(wk_tensor input);

/* `neg`, written into `input`. */
WK_API WK_CHECKED wk_status wk_neg_(wk_tensor input);

/* `input * input`. */
WK_API wk_tensor wk_square(wk_tensor input);

/* `square`, written into `input`. */
WK_API WK_CHECKED wk_status wk_square_(wk_tensor input);

typedef struct wk_rsub_options {
    int64_t size;
    wk_tensor alpha;
} wk_rsub_options;
WK_API void wk_rsub_options_init(wk_rsub_options *options, int64_t size);

/* `other - alpha * input`. */
WK_API wk_tensor wk_rsub(wk_tensor input, wk_tensor other, const wk_rsub_options *options);

/* The absolute value, whose gradient at 0 is 0. */
WK_API wk_tensor wk_abs(wk_tensor input);

/* `abs`, written into `input`. */
WK_API WK_CHECKED wk_status wk_abs_(wk_tensor input);

/* -1, 0 or 1. The sign of NaN is 0. */
WK_API wk_tensor wk_sign(wk_tensor input);

/* `sign`, written into `input`. */
WK_API WK_CHECKED wk_status wk_sign_(wk_tensor input);

/* `1 / input`. */
WK_API wk_tensor wk_reciprocal(wk_tensor input);

/* `reciprocal`, written into `input`. */
WK_API WK_CHECKED wk_status wk_reciprocal_(wk_tensor input);

typedef struct wk_addcmul_options {
    int64_t size;
    wk_tensor value;
} wk_addcmul_options;
WK_API void wk_addcmul_options_init(wk_addcmul_options *options, int64_t size);

/* `input + value * tensor1 * tensor2`. */
WK_API wk_tensor wk_addcmul(wk_tensor input, wk_tensor tensor1, wk_tensor tensor2,
    const wk_addcmul_options *options);

/* `addcmul`, written into `input`. */
WK_API WK_CHECKED wk_status wk_addcmul_(wk_tensor input, wk_tensor tensor1, wk_tensor tensor2,
    const wk_addcmul_options *options);

typedef struct wk_addcdiv_options {
    int64_t size;
    wk_tensor value;
} wk_addcdiv_options;
WK_API void wk_addcdiv_options_init(wk_addcdiv_options *options, int64_t size);

/* `input + value * tensor1 / tensor2`. */
WK_API wk_tensor wk_addcdiv(wk_tensor input, wk_tensor tensor1, wk_tensor tensor2,
    const wk_addcdiv_options *options);

/* `addcdiv`, written into `input`. */
WK_API WK_CHECKED wk_status wk_addcdiv_(wk_tensor input, wk_tensor tensor1, wk_tensor tensor2,
    const wk_addcdiv_options *options);

/* `input + weight * (end - input)`, exact at both ends. */
WK_API wk_tensor wk_lerp(wk_tensor input, wk_tensor end, wk_tensor weight);

/* `lerp`, written into `input`. */
WK_API WK_CHECKED wk_status wk_lerp_(wk_tensor input, wk_tensor end, wk_tensor weight);

/* Attention */

typedef struct wk_scaled_dot_product_attention_options {
    int64_t size;
    wk_tensor attn_mask;
    double dropout_p; /* 0.0 */
    wk_bool is_causal; /* false */
    wk_bool has_scale;
    double scale;
    wk_bool enable_gqa; /* false */
} wk_scaled_dot_product_attention_options;
WK_API void wk_scaled_dot_product_attention_options_init(wk_scaled_dot_product_attention_options *options, int64_t size);

/* `softmax(query @ key.T * scale + attn_mask) @ value` over the last two dimensions. A bool mask
 * is true where attention is allowed, and a query that may attend to nothing gives zeros. With
 * `enable_gqa`, each head of `key` and `value`, in dimension -3, serves a group of query heads. */
WK_API wk_tensor wk_scaled_dot_product_attention(wk_tensor query, wk_tensor key, wk_tensor value,
    const wk_scaled_dot_product_attention_options *options);

typedef struct wk_multi_head_attention_forward_options {
    int64_t size;
    wk_bool training; /* true */
    wk_tensor key_padding_mask;
    wk_bool need_weights; /* true */
    wk_tensor attn_mask;
    wk_bool use_separate_proj_weight; /* false */
    wk_tensor q_proj_weight;
    wk_tensor k_proj_weight;
    wk_tensor v_proj_weight;
    wk_tensor static_k;
    wk_tensor static_v;
    wk_bool average_attn_weights; /* true */
    wk_bool is_causal; /* false */
    wk_bool batch_first; /* false */
} wk_multi_head_attention_forward_options;
WK_API void wk_multi_head_attention_forward_options_init(wk_multi_head_attention_forward_options *options, int64_t size);

/* The whole attention layer on `[length, batch, features]`, where the batch is optional. Here a
 * bool mask is true where attention is forbidden. `is_causal` hides later keys if there is no
 * `attn_mask`, and otherwise only describes it. `need_weights` never changes `output`. */
WK_API WK_CHECKED wk_status wk_multi_head_attention_forward(wk_tensor query, wk_tensor key,
    wk_tensor value, int64_t embed_dim_to_check, int64_t num_heads, wk_tensor in_proj_weight,
    wk_tensor in_proj_bias, wk_tensor bias_k, wk_tensor bias_v, wk_bool add_zero_attn,
    double dropout_p, wk_tensor out_proj_weight, wk_tensor out_proj_bias,
    const wk_multi_head_attention_forward_options *options, wk_tensor *output_out,
    wk_tensor *weights_out);

/* Bounding values */

/* The larger of the two, or NaN if either is. Equal ones share the gradient. */
WK_API wk_tensor wk_maximum(wk_tensor input, wk_tensor other);

/* The smaller of the two, or NaN if either is. Equal ones share the gradient. */
WK_API wk_tensor wk_minimum(wk_tensor input, wk_tensor other);

typedef struct wk_clamp_options {
    int64_t size;
    wk_tensor min;
    wk_tensor max;
} wk_clamp_options;
WK_API void wk_clamp_options_init(wk_clamp_options *options, int64_t size);

/* `input` raised to `min` and then lowered to `max`. Where it equals a bound, it shares the
 * gradient with a tensor, and gets none if that is a number. */
WK_API wk_tensor wk_clamp(wk_tensor input, const wk_clamp_options *options);

/* `clamp`, written into `input`. */
WK_API WK_CHECKED wk_status wk_clamp_(wk_tensor input, const wk_clamp_options *options);

/* `input` raised to `min`. */
WK_API wk_tensor wk_clamp_min(wk_tensor input, wk_tensor min);

/* `clamp_min`, written into `input`. */
WK_API WK_CHECKED wk_status wk_clamp_min_(wk_tensor input, wk_tensor min);

/* `input` lowered to `max`. */
WK_API wk_tensor wk_clamp_max(wk_tensor input, wk_tensor max);

/* `clamp_max`, written into `input`. */
WK_API WK_CHECKED wk_status wk_clamp_max_(wk_tensor input, wk_tensor max);

typedef struct wk_nan_to_num_options {
    int64_t size;
    wk_bool has_nan;
    double nan;
    wk_bool has_posinf;
    double posinf;
    wk_bool has_neginf;
    double neginf;
} wk_nan_to_num_options;
WK_API void wk_nan_to_num_options_init(wk_nan_to_num_options *options, int64_t size);

/* Replaces NaN and the infinities, by default with 0 and the extreme finite values. */
WK_API wk_tensor wk_nan_to_num(wk_tensor input, const wk_nan_to_num_options *options);

/* `nan_to_num`, written into `input`. */
WK_API WK_CHECKED wk_status wk_nan_to_num_(wk_tensor input, const wk_nan_to_num_options *options);

/* Comparing and choosing */

/* Whether `input == other`. */
WK_API wk_tensor wk_eq(wk_tensor input, wk_tensor other);

/* `eq`, written into `input`. */
WK_API WK_CHECKED wk_status wk_eq_(wk_tensor input, wk_tensor other);

/* Whether `input != other`. */
WK_API wk_tensor wk_ne(wk_tensor input, wk_tensor other);

/* `ne`, written into `input`. */
WK_API WK_CHECKED wk_status wk_ne_(wk_tensor input, wk_tensor other);

/* Whether `input < other`. */
WK_API wk_tensor wk_lt(wk_tensor input, wk_tensor other);

/* `lt`, written into `input`. */
WK_API WK_CHECKED wk_status wk_lt_(wk_tensor input, wk_tensor other);

/* Whether `input <= other`. */
WK_API wk_tensor wk_le(wk_tensor input, wk_tensor other);

/* `le`, written into `input`. */
WK_API WK_CHECKED wk_status wk_le_(wk_tensor input, wk_tensor other);

/* Whether `input > other`. */
WK_API wk_tensor wk_gt(wk_tensor input, wk_tensor other);

/* `gt`, written into `input`. */
WK_API WK_CHECKED wk_status wk_gt_(wk_tensor input, wk_tensor other);

/* Whether `input >= other`. */
WK_API wk_tensor wk_ge(wk_tensor input, wk_tensor other);

/* `ge`, written into `input`. */
WK_API WK_CHECKED wk_status wk_ge_(wk_tensor input, wk_tensor other);

/* `input` where `condition` is true, and `other` elsewhere. */
WK_API wk_tensor wk_where(wk_tensor condition, wk_tensor input, wk_tensor other);

/* Whether each element is NaN. */
WK_API wk_tensor wk_isnan(wk_tensor input);

/* Whether each element is infinite. */
WK_API wk_tensor wk_isinf(wk_tensor input);

/* Whether each element is neither infinite nor NaN. */
WK_API wk_tensor wk_isfinite(wk_tensor input);

typedef struct wk_isclose_options {
    int64_t size;
    double rtol; /* 1e-05 */
    double atol; /* 1e-08 */
    wk_bool equal_nan; /* false */
} wk_isclose_options;
WK_API void wk_isclose_options_init(wk_isclose_options *options, int64_t size);

/* Whether `abs(input - other) <= atol + rtol * abs(other)`. Infinities are close only if equal. */
WK_API wk_tensor wk_isclose(wk_tensor input, wk_tensor other, const wk_isclose_options *options);

typedef struct wk_allclose_options {
    int64_t size;
    double rtol; /* 1e-05 */
    double atol; /* 1e-08 */
    wk_bool equal_nan; /* false */
} wk_allclose_options;
WK_API void wk_allclose_options_init(wk_allclose_options *options, int64_t size);

/* Whether `isclose` holds everywhere. */
WK_API WK_CHECKED wk_status wk_allclose(wk_tensor input, wk_tensor other,
    const wk_allclose_options *options, wk_bool *result);

/* Whether the two have the same shape and values. */
WK_API WK_CHECKED wk_status wk_equal(wk_tensor input, wk_tensor other, wk_bool *result);

/* Contractions */

typedef struct wk_tensordot_options {
    int64_t size;
    int64_t dims; /* 2 */
} wk_tensordot_options;
WK_API void wk_tensordot_options_init(wk_tensordot_options *options, int64_t size);

/* Contracts the last `dims` dimensions of `a` with the first of `b`. */
WK_API wk_tensor wk_tensordot(wk_tensor a, wk_tensor b, const wk_tensordot_options *options);

/* Contracts each of `dims_a` with its partner in `dims_b`. */
WK_API wk_tensor wk_tensordot_along(wk_tensor a, wk_tensor b, const int64_t *dims_a,
    int64_t dims_a_count, const int64_t *dims_b, int64_t dims_b_count);

/* Contracts the last dimensions of both. */
WK_API wk_tensor wk_inner(wk_tensor input, wk_tensor other);

typedef struct wk_bilinear_options {
    int64_t size;
    wk_tensor bias;
} wk_bilinear_options;
WK_API void wk_bilinear_options_init(wk_bilinear_options *options, int64_t size);

/* `input1 @ weight[k] @ input2 + bias[k]` for each output feature `k`. */
WK_API wk_tensor wk_bilinear(wk_tensor input1, wk_tensor input2, wk_tensor weight,
    const wk_bilinear_options *options);

/* Convolution */

typedef struct wk_conv1d_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
} wk_conv1d_options;
WK_API void wk_conv1d_options_init(wk_conv1d_options *options, int64_t size);

/* Correlates `[batch, channels, length]` with `weight` `[out_channels, channels / groups,
 * kernel]`. The batch is optional, here as in all convolution and pooling. */
WK_API wk_tensor wk_conv1d(wk_tensor input, wk_tensor weight, const wk_conv1d_options *options);

typedef struct wk_conv2d_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
} wk_conv2d_options;
WK_API void wk_conv2d_options_init(wk_conv2d_options *options, int64_t size);

/* `conv1d` over height and width. Each list has one value, or one for each. */
WK_API wk_tensor wk_conv2d(wk_tensor input, wk_tensor weight, const wk_conv2d_options *options);

typedef struct wk_conv1d_padded_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    wk_conv_padding padding; /* same */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
} wk_conv1d_padded_options;
WK_API void wk_conv1d_padded_options_init(wk_conv1d_padded_options *options, int64_t size);

/* `conv1d` with no padding (`valid`), or with as much as keeps the length (`same`). */
WK_API wk_tensor wk_conv1d_padded(wk_tensor input, wk_tensor weight,
    const wk_conv1d_padded_options *options);

typedef struct wk_conv2d_padded_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    wk_conv_padding padding; /* same */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
} wk_conv2d_padded_options;
WK_API void wk_conv2d_padded_options_init(wk_conv2d_padded_options *options, int64_t size);

/* `conv2d` with no padding (`valid`), or with as much as keeps the size (`same`). */
WK_API wk_tensor wk_conv2d_padded(wk_tensor input, wk_tensor weight,
    const wk_conv2d_padded_options *options);

typedef struct wk_conv_transpose1d_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *output_padding;
    int64_t output_padding_count; /* 0 */
    int64_t groups; /* 1 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
} wk_conv_transpose1d_options;
WK_API void wk_conv_transpose1d_options_init(wk_conv_transpose1d_options *options, int64_t size);

/* The gradient of `conv1d` for its input, with `weight` `[channels, out_channels / groups,
 * kernel]`. `output_padding` lengthens the result at its end. */
WK_API wk_tensor wk_conv_transpose1d(wk_tensor input, wk_tensor weight,
    const wk_conv_transpose1d_options *options);

typedef struct wk_conv_transpose2d_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *output_padding;
    int64_t output_padding_count; /* 0 */
    int64_t groups; /* 1 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
} wk_conv_transpose2d_options;
WK_API void wk_conv_transpose2d_options_init(wk_conv_transpose2d_options *options, int64_t size);

/* `conv_transpose1d` over height and width. */
WK_API wk_tensor wk_conv_transpose2d(wk_tensor input, wk_tensor weight,
    const wk_conv_transpose2d_options *options);

/* Copying and converting */

typedef struct wk_to_options {
    int64_t size;
    wk_device device;
    wk_dtype dtype;
    wk_bool copy; /* false */
} wk_to_options;
WK_API void wk_to_options_init(wk_to_options *options, int64_t size);

/* `input` on this device and with this dtype; `input` itself if nothing changes and `copy` is
 * off. */
WK_API wk_tensor wk_to(wk_tensor input, const wk_to_options *options);

/* A copy with its own memory, through which gradients flow. */
WK_API wk_tensor wk_clone(wk_tensor input);

/* `input` itself if it is in row-major order, else a copy that is. */
WK_API wk_tensor wk_contiguous(wk_tensor input);

/* A view of the same memory through which no gradient flows. */
WK_API wk_tensor wk_detach(wk_tensor input);

/* Cuts `input` off from what computed it. */
WK_API WK_CHECKED wk_status wk_detach_(wk_tensor input);

/* Overwrites `input` with `other`, which broadcasts and may have any dtype and device. */
WK_API WK_CHECKED wk_status wk_copy_(wk_tensor input, wk_tensor other);

/* Sets every element to `value`. */
WK_API WK_CHECKED wk_status wk_fill_(wk_tensor input, wk_tensor value);

/* Sets every element to 0. */
WK_API WK_CHECKED wk_status wk_zero_(wk_tensor input);

/* Counting and searching */

typedef struct wk_unique_options {
    int64_t size;
    wk_bool return_inverse; /* false */
    wk_bool return_counts; /* false */
    wk_bool has_dim;
    int64_t dim;
} wk_unique_options;
WK_API void wk_unique_options_init(wk_unique_options *options, int64_t size);

/* The distinct values, or slices along `dim`, in rising order; which of them each of the input's
 * is; and how often each occurs. The first of equal ones gets the gradient. */
WK_API WK_CHECKED wk_status wk_unique(wk_tensor input, const wk_unique_options *options,
    wk_tensor *output_out, wk_tensor *inverse_indices_out, wk_tensor *counts_out);

typedef struct wk_unique_consecutive_options {
    int64_t size;
    wk_bool return_inverse; /* false */
    wk_bool return_counts; /* false */
    wk_bool has_dim;
    int64_t dim;
} wk_unique_consecutive_options;
WK_API void wk_unique_consecutive_options_init(wk_unique_consecutive_options *options, int64_t size);

/* `unique` without sorting, so that only equal neighbours merge. */
WK_API WK_CHECKED wk_status wk_unique_consecutive(wk_tensor input,
    const wk_unique_consecutive_options *options, wk_tensor *output_out,
    wk_tensor *inverse_indices_out, wk_tensor *counts_out);

typedef struct wk_bincount_options {
    int64_t size;
    wk_tensor weights;
    int64_t minlength; /* 0 */
} wk_bincount_options;
WK_API void wk_bincount_options_init(wk_bincount_options *options, int64_t size);

/* How often each integer from 0 occurs in a list, or the sum of its `weights`. */
WK_API wk_tensor wk_bincount(wk_tensor input, const wk_bincount_options *options);

typedef struct wk_searchsorted_options {
    int64_t size;
    wk_bool out_int32; /* false */
    wk_bool right; /* false */
    wk_side side; /* none */
    wk_tensor sorter;
} wk_searchsorted_options;
WK_API void wk_searchsorted_options_init(wk_searchsorted_options *options, int64_t size);

/* Where each value would go in the last dimension of `sorted_sequence`: before equal ones, or on
 * the right of them. `sorter` gives the order of a sequence that is not sorted. */
WK_API wk_tensor wk_searchsorted(wk_tensor sorted_sequence, wk_tensor input,
    const wk_searchsorted_options *options);

typedef struct wk_bucketize_options {
    int64_t size;
    wk_bool out_int32; /* false */
    wk_bool right; /* false */
} wk_bucketize_options;
WK_API void wk_bucketize_options_init(wk_bucketize_options *options, int64_t size);

/* `searchsorted` in one list of boundaries. */
WK_API wk_tensor wk_bucketize(wk_tensor input, wk_tensor boundaries,
    const wk_bucketize_options *options);

typedef struct wk_isin_options {
    int64_t size;
    wk_bool invert; /* false */
} wk_isin_options;
WK_API void wk_isin_options_init(wk_isin_options *options, int64_t size);

/* Whether each of `elements` is among `test_elements`, or with `invert`, is not. */
WK_API wk_tensor wk_isin(wk_tensor elements, wk_tensor test_elements,
    const wk_isin_options *options);

/* Creating tensors */

typedef struct wk_empty_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_empty_options;
WK_API void wk_empty_options_init(wk_empty_options *options, int64_t size);

/* A tensor whose values are whatever its memory held. */
WK_API wk_tensor wk_empty(const int64_t *size, int64_t size_count, const wk_empty_options *options);

typedef struct wk_zeros_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_zeros_options;
WK_API void wk_zeros_options_init(wk_zeros_options *options, int64_t size);

/* A tensor of zeros. */
WK_API wk_tensor wk_zeros(const int64_t *size, int64_t size_count, const wk_zeros_options *options);

typedef struct wk_ones_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_ones_options;
WK_API void wk_ones_options_init(wk_ones_options *options, int64_t size);

/* A tensor of ones. */
WK_API wk_tensor wk_ones(const int64_t *size, int64_t size_count, const wk_ones_options *options);

typedef struct wk_full_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_full_options;
WK_API void wk_full_options_init(wk_full_options *options, int64_t size);

/* A tensor in which every element is `fill_value`, whose kind decides the default dtype. */
WK_API wk_tensor wk_full(const int64_t *size, int64_t size_count, wk_tensor fill_value,
    const wk_full_options *options);

typedef struct wk_empty_like_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_empty_like_options;
WK_API void wk_empty_like_options_init(wk_empty_like_options *options, int64_t size);

/* `empty` with the shape and memory order of `input`, and by default its dtype and device. */
WK_API wk_tensor wk_empty_like(wk_tensor input, const wk_empty_like_options *options);

typedef struct wk_zeros_like_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_zeros_like_options;
WK_API void wk_zeros_like_options_init(wk_zeros_like_options *options, int64_t size);

/* Zeros, laid out as by `empty_like`. */
WK_API wk_tensor wk_zeros_like(wk_tensor input, const wk_zeros_like_options *options);

typedef struct wk_ones_like_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_ones_like_options;
WK_API void wk_ones_like_options_init(wk_ones_like_options *options, int64_t size);

/* Ones, laid out as by `empty_like`. */
WK_API wk_tensor wk_ones_like(wk_tensor input, const wk_ones_like_options *options);

typedef struct wk_full_like_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_full_like_options;
WK_API void wk_full_like_options_init(wk_full_like_options *options, int64_t size);

/* `fill_value` everywhere, laid out as by `empty_like`. */
WK_API wk_tensor wk_full_like(wk_tensor input, wk_tensor fill_value,
    const wk_full_like_options *options);

typedef struct wk_new_empty_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_new_empty_options;
WK_API void wk_new_empty_options_init(wk_new_empty_options *options, int64_t size);

/* `empty`, by default with the dtype and device of `input`. */
WK_API wk_tensor wk_new_empty(wk_tensor input, const int64_t *size, int64_t size_count,
    const wk_new_empty_options *options);

typedef struct wk_new_zeros_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_new_zeros_options;
WK_API void wk_new_zeros_options_init(wk_new_zeros_options *options, int64_t size);

/* `zeros`, by default with the dtype and device of `input`. */
WK_API wk_tensor wk_new_zeros(wk_tensor input, const int64_t *size, int64_t size_count,
    const wk_new_zeros_options *options);

typedef struct wk_new_ones_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_new_ones_options;
WK_API void wk_new_ones_options_init(wk_new_ones_options *options, int64_t size);

/* `ones`, by default with the dtype and device of `input`. */
WK_API wk_tensor wk_new_ones(wk_tensor input, const int64_t *size, int64_t size_count,
    const wk_new_ones_options *options);

typedef struct wk_new_full_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_new_full_options;
WK_API void wk_new_full_options_init(wk_new_full_options *options, int64_t size);

/* `full`, by default with the dtype and device of `input`. */
WK_API wk_tensor wk_new_full(wk_tensor input, const int64_t *size, int64_t size_count,
    wk_tensor fill_value, const wk_new_full_options *options);

typedef struct wk_eye_options {
    int64_t size;
    wk_bool has_m;
    int64_t m;
    wk_dtype dtype;
    wk_device device;
} wk_eye_options;
WK_API void wk_eye_options_init(wk_eye_options *options, int64_t size);

/* A matrix of `n` rows and `m` or `n` columns, with ones on the diagonal and zeros elsewhere. */
WK_API wk_tensor wk_eye(int64_t n, const wk_eye_options *options);

typedef struct wk_arange_options {
    int64_t size;
    wk_tensor step;
    wk_dtype dtype;
    wk_device device;
} wk_arange_options;
WK_API void wk_arange_options_init(wk_arange_options *options, int64_t size);

/* From `start` up to but not including `end`, in steps of `step` or 1; int64 if all are
 * integers. */
WK_API wk_tensor wk_arange(wk_tensor start, wk_tensor end, const wk_arange_options *options);

typedef struct wk_arange_to_options {
    int64_t size;
    wk_tensor step;
    wk_dtype dtype;
    wk_device device;
} wk_arange_to_options;
WK_API void wk_arange_to_options_init(wk_arange_to_options *options, int64_t size);

/* `arange` from 0. */
WK_API wk_tensor wk_arange_to(wk_tensor end, const wk_arange_to_options *options);

typedef struct wk_linspace_options {
    int64_t size;
    wk_dtype dtype;
    wk_device device;
} wk_linspace_options;
WK_API void wk_linspace_options_init(wk_linspace_options *options, int64_t size);

/* `steps` evenly spaced values from `start` to `end`, both included. */
WK_API wk_tensor wk_linspace(wk_tensor start, wk_tensor end, int64_t steps,
    const wk_linspace_options *options);

typedef struct wk_logspace_options {
    int64_t size;
    double base; /* 10.0 */
    wk_dtype dtype;
    wk_device device;
} wk_logspace_options;
WK_API void wk_logspace_options_init(wk_logspace_options *options, int64_t size);

/* `base` to the powers that `linspace` gives. */
WK_API wk_tensor wk_logspace(wk_tensor start, wk_tensor end, int64_t steps,
    const wk_logspace_options *options);

/* Classification losses */

typedef struct wk_cross_entropy_options {
    int64_t size;
    wk_tensor weight;
    int64_t ignore_index; /* -100 */
    wk_reduction reduction; /* mean */
    double label_smoothing; /* 0.0 */
} wk_cross_entropy_options;
WK_API void wk_cross_entropy_options_init(wk_cross_entropy_options *options, int64_t size);

/* The loss of logits `[batch, classes, ...]` or `[classes]`. `target` holds an integer label for
 * each sample, or floating-point probabilities in the shape of `input`. `weight` has a value for
 * each class, and the mean over labels divides by the weights of those that are not ignored. */
WK_API wk_tensor wk_cross_entropy(wk_tensor input, wk_tensor target,
    const wk_cross_entropy_options *options);

typedef struct wk_nll_loss_options {
    int64_t size;
    wk_tensor weight;
    int64_t ignore_index; /* -100 */
    wk_reduction reduction; /* mean */
} wk_nll_loss_options;
WK_API void wk_nll_loss_options_init(wk_nll_loss_options *options, int64_t size);

/* `cross_entropy` of labels, for an `input` that holds log-probabilities already. */
WK_API wk_tensor wk_nll_loss(wk_tensor input, wk_tensor target, const wk_nll_loss_options *options);

/* Merging, moving and adding dimensions */

/* `view` with the shape of `other`. */
WK_API wk_tensor wk_view_as(wk_tensor input, wk_tensor other);

/* `reshape` to the shape of `other`. */
WK_API wk_tensor wk_reshape_as(wk_tensor input, wk_tensor other);

typedef struct wk_flatten_options {
    int64_t size;
    int64_t start_dim; /* 0 */
    int64_t end_dim; /* -1 */
} wk_flatten_options;
WK_API void wk_flatten_options_init(wk_flatten_options *options, int64_t size);

/* Merges the dimensions from `start_dim` to `end_dim` into one; a view where possible. */
WK_API wk_tensor wk_flatten(wk_tensor input, const wk_flatten_options *options);

/* All elements as a contiguous vector. */
WK_API wk_tensor wk_ravel(wk_tensor input);

/* A view with `dim` divided into dimensions of `sizes`, of which one may be -1. */
WK_API wk_tensor wk_unflatten(wk_tensor input, int64_t dim, const int64_t *sizes,
    int64_t sizes_count);

/* `input`, or a view of it with one dimension if it has none. */
WK_API wk_tensor wk_atleast_1d(wk_tensor input);

/* `input`, or a view of it with leading dimensions added if it has fewer than two. */
WK_API wk_tensor wk_atleast_2d(wk_tensor input);

/* A view of a matrix with rows and columns swapped. A vector stays as it is. */
WK_API wk_tensor wk_t(wk_tensor input);

/* A view with the dimensions in reverse order: Python's `T`. */
WK_API wk_tensor wk_reverse_dims(wk_tensor input);

/* A view with the last two dimensions swapped: Python's `mT`. */
WK_API wk_tensor wk_matrix_transpose(wk_tensor input);

/* A view with the dimensions `source` at the places `destination`, and the rest in their order. */
WK_API wk_tensor wk_movedim(wk_tensor input, const int64_t *source, int64_t source_count,
    const int64_t *destination, int64_t destination_count);

/* `expand` to the shape of `other`. */
WK_API wk_tensor wk_expand_as(wk_tensor input, wk_tensor other);

/* The same as `expand`. */
WK_API wk_tensor wk_broadcast_to(wk_tensor input, const int64_t *size, int64_t size_count);

/* A view of each, expanded to the shape that they all broadcast to. */
WK_API wk_list wk_broadcast_tensors(const wk_tensor *tensors, int64_t tensors_count);

typedef struct wk_meshgrid_options {
    int64_t size;
    wk_grid_indexing indexing; /* ij */
} wk_meshgrid_options;
WK_API void wk_meshgrid_options_init(wk_meshgrid_options *options, int64_t size);

/* A view of each vector that runs along its own dimension of a grid; `xy` swaps the first two. */
WK_API wk_list wk_meshgrid(const wk_tensor *tensors, int64_t tensors_count,
    const wk_meshgrid_options *options);

/* Makes `input` the view that `unsqueeze` gives. */
WK_API WK_CHECKED wk_status wk_unsqueeze_(wk_tensor input, int64_t dim);

typedef struct wk_squeeze__options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
} wk_squeeze__options;
WK_API void wk_squeeze__options_init(wk_squeeze__options *options, int64_t size);

/* Makes `input` the view that `squeeze` gives. */
WK_API WK_CHECKED wk_status wk_squeeze_(wk_tensor input, const wk_squeeze__options *options);

/* Makes `input` the view that `transpose` gives. */
WK_API WK_CHECKED wk_status wk_transpose_(wk_tensor input, int64_t dim0, int64_t dim1);

/* Makes `input` the view that `t` gives. */
WK_API WK_CHECKED wk_status wk_t_(wk_tensor input);

/* Gives `input` a contiguous shape over its memory. If that is too small, `input` moves to a
 * longer copy, whose further values are arbitrary, and its views stay behind. */
WK_API WK_CHECKED wk_status wk_resize_(wk_tensor input, const int64_t *size, int64_t size_count);

/* `resize_` to the shape of `other`. */
WK_API WK_CHECKED wk_status wk_resize_as_(wk_tensor input, wk_tensor other);

/* Distances, and the losses that rank by them */

typedef struct wk_normalize_options {
    int64_t size;
    double p; /* 2.0 */
    const int64_t *dim;
    int64_t dim_count; /* 1 */
    double eps; /* 1e-12 */
} wk_normalize_options;
WK_API void wk_normalize_options_init(wk_normalize_options *options, int64_t size);

/* `input` over its `p`-norm along `dim`, or over `eps` if that is larger. */
WK_API wk_tensor wk_normalize(wk_tensor input, const wk_normalize_options *options);

typedef struct wk_cosine_similarity_options {
    int64_t size;
    int64_t dim; /* 1 */
    double eps; /* 1e-08 */
} wk_cosine_similarity_options;
WK_API void wk_cosine_similarity_options_init(wk_cosine_similarity_options *options, int64_t size);

/* The inner product along `dim` of the two, broadcast and normalized. */
WK_API wk_tensor wk_cosine_similarity(wk_tensor x1, wk_tensor x2,
    const wk_cosine_similarity_options *options);

typedef struct wk_pairwise_distance_options {
    int64_t size;
    double p; /* 2.0 */
    double eps; /* 1e-06 */
    wk_bool keepdim; /* false */
} wk_pairwise_distance_options;
WK_API void wk_pairwise_distance_options_init(wk_pairwise_distance_options *options, int64_t size);

/* The `p`-norm of `x1 - x2 + eps` along the last dimension. */
WK_API wk_tensor wk_pairwise_distance(wk_tensor x1, wk_tensor x2,
    const wk_pairwise_distance_options *options);

typedef struct wk_margin_ranking_loss_options {
    int64_t size;
    double margin; /* 0.0 */
    wk_reduction reduction; /* mean */
} wk_margin_ranking_loss_options;
WK_API void wk_margin_ranking_loss_options_init(wk_margin_ranking_loss_options *options, int64_t size);

/* `max(margin - target * (input1 - input2), 0)`, where `target` is 1 or -1. */
WK_API wk_tensor wk_margin_ranking_loss(wk_tensor input1, wk_tensor input2, wk_tensor target,
    const wk_margin_ranking_loss_options *options);

typedef struct wk_cosine_embedding_loss_options {
    int64_t size;
    double margin; /* 0.0 */
    wk_reduction reduction; /* mean */
} wk_cosine_embedding_loss_options;
WK_API void wk_cosine_embedding_loss_options_init(wk_cosine_embedding_loss_options *options, int64_t size);

/* One less the cosine of two rows where `target` is 1, and its excess over `margin` where it is
 * -1. */
WK_API wk_tensor wk_cosine_embedding_loss(wk_tensor input1, wk_tensor input2, wk_tensor target,
    const wk_cosine_embedding_loss_options *options);

typedef struct wk_triplet_margin_loss_options {
    int64_t size;
    double margin; /* 1.0 */
    double p; /* 2.0 */
    double eps; /* 1e-06 */
    wk_bool swap; /* false */
    wk_reduction reduction; /* mean */
} wk_triplet_margin_loss_options;
WK_API void wk_triplet_margin_loss_options_init(wk_triplet_margin_loss_options *options, int64_t size);

/* By how much `negative` fails to be `margin` further from `anchor` than `positive` is. With
 * `swap`, its distance from `positive` counts if that is smaller. */
WK_API wk_tensor wk_triplet_margin_loss(wk_tensor anchor, wk_tensor positive, wk_tensor negative,
    const wk_triplet_margin_loss_options *options);

/* Dropout */

typedef struct wk_dropout_options {
    int64_t size;
    double p; /* 0.5 */
    wk_bool training; /* true */
} wk_dropout_options;
WK_API void wk_dropout_options_init(wk_dropout_options *options, int64_t size);

/* While training, zeroes each element with probability `p` and divides the rest by `1 - p`. */
WK_API wk_tensor wk_dropout(wk_tensor input, const wk_dropout_options *options);

/* `dropout`, written into `input`. */
WK_API WK_CHECKED wk_status wk_dropout_(wk_tensor input, const wk_dropout_options *options);

typedef struct wk_dropout1d_options {
    int64_t size;
    double p; /* 0.5 */
    wk_bool training; /* true */
} wk_dropout1d_options;
WK_API void wk_dropout1d_options_init(wk_dropout1d_options *options, int64_t size);

/* `dropout` of whole channels of `[batch, channels, length]`, where the batch is optional. */
WK_API wk_tensor wk_dropout1d(wk_tensor input, const wk_dropout1d_options *options);

/* `dropout1d`, written into `input`. */
WK_API WK_CHECKED wk_status wk_dropout1d_(wk_tensor input, const wk_dropout1d_options *options);

typedef struct wk_dropout2d_options {
    int64_t size;
    double p; /* 0.5 */
    wk_bool training; /* true */
} wk_dropout2d_options;
WK_API void wk_dropout2d_options_init(wk_dropout2d_options *options, int64_t size);

/* `dropout` of whole channels of `[batch, channels, ...]`. */
WK_API wk_tensor wk_dropout2d(wk_tensor input, const wk_dropout2d_options *options);

/* `dropout2d`, written into `input`. */
WK_API WK_CHECKED wk_status wk_dropout2d_(wk_tensor input, const wk_dropout2d_options *options);

typedef struct wk_dropout3d_options {
    int64_t size;
    double p; /* 0.5 */
    wk_bool training; /* true */
} wk_dropout3d_options;
WK_API void wk_dropout3d_options_init(wk_dropout3d_options *options, int64_t size);

/* `dropout` of whole channels of `[batch, channels, depth, height, width]`; the batch is
 * optional. */
WK_API wk_tensor wk_dropout3d(wk_tensor input, const wk_dropout3d_options *options);

/* `dropout3d`, written into `input`. */
WK_API WK_CHECKED wk_status wk_dropout3d_(wk_tensor input, const wk_dropout3d_options *options);

/* Einstein summation */

/* Multiplies the operands and sums over the labels that the output lacks, as in
 * `"bij,bjk->bik"`. A label may repeat and broadcast, and `...` stands for further dimensions.
 * Operands are contracted from left to right. */
WK_API wk_tensor wk_einsum(const char *equation, const wk_tensor *operands, int64_t operands_count);

/* Elementary functions */

/* e to the power of each element. */
WK_API wk_tensor wk_exp(wk_tensor input);

/* `exp`, written into `input`. */
WK_API WK_CHECKED wk_status wk_exp_(wk_tensor input);

/* The natural logarithm. */
WK_API wk_tensor wk_log(wk_tensor input);

/* `log`, written into `input`. */
WK_API WK_CHECKED wk_status wk_log_(wk_tensor input);

/* The square root. */
WK_API wk_tensor wk_sqrt(wk_tensor input);

/* `sqrt`, written into `input`. */
WK_API WK_CHECKED wk_status wk_sqrt_(wk_tensor input);

/* One over the square root. */
WK_API wk_tensor wk_rsqrt(wk_tensor input);

/* `rsqrt`, written into `input`. */
WK_API WK_CHECKED wk_status wk_rsqrt_(wk_tensor input);

/* `input` to the power `exponent`. */
WK_API wk_tensor wk_pow(wk_tensor input, wk_tensor exponent);

/* `pow`, written into `input`. */
WK_API WK_CHECKED wk_status wk_pow_(wk_tensor input, wk_tensor exponent);

/* 2 to the power of each element. */
WK_API wk_tensor wk_exp2(wk_tensor input);

/* `exp2`, written into `input`. */
WK_API WK_CHECKED wk_status wk_exp2_(wk_tensor input);

/* `exp(input) - 1`, precise near 0. */
WK_API wk_tensor wk_expm1(wk_tensor input);

/* `expm1`, written into `input`. */
WK_API WK_CHECKED wk_status wk_expm1_(wk_tensor input);

/* The logarithm to base 2. */
WK_API wk_tensor wk_log2(wk_tensor input);

/* `log2`, written into `input`. */
WK_API WK_CHECKED wk_status wk_log2_(wk_tensor input);

/* The logarithm to base 10. */
WK_API wk_tensor wk_log10(wk_tensor input);

/* `log10`, written into `input`. */
WK_API WK_CHECKED wk_status wk_log10_(wk_tensor input);

/* `log(1 + input)`, precise near 0. */
WK_API wk_tensor wk_log1p(wk_tensor input);

/* `log1p`, written into `input`. */
WK_API WK_CHECKED wk_status wk_log1p_(wk_tensor input);

/* `log(exp(input) + exp(other))`, without overflow. */
WK_API wk_tensor wk_logaddexp(wk_tensor input, wk_tensor other);

/* `input * log(other)`, and 0 where `input` is 0. */
WK_API wk_tensor wk_xlogy(wk_tensor input, wk_tensor other);

/* `xlogy`, written into `input`. */
WK_API WK_CHECKED wk_status wk_xlogy_(wk_tensor input, wk_tensor other);

typedef struct wk_logit_options {
    int64_t size;
    wk_bool has_eps;
    double eps;
} wk_logit_options;
WK_API void wk_logit_options_init(wk_logit_options *options, int64_t size);

/* The inverse of `sigmoid`, after clamping `input` to within `eps` of 0 and 1. */
WK_API wk_tensor wk_logit(wk_tensor input, const wk_logit_options *options);

/* `logit`, written into `input`. */
WK_API WK_CHECKED wk_status wk_logit_(wk_tensor input, const wk_logit_options *options);

/* The error function. */
WK_API wk_tensor wk_erf(wk_tensor input);

/* `erf`, written into `input`. */
WK_API WK_CHECKED wk_status wk_erf_(wk_tensor input);

/* `1 - erf(input)`, precise for large inputs. */
WK_API wk_tensor wk_erfc(wk_tensor input);

/* `erfc`, written into `input`. */
WK_API WK_CHECKED wk_status wk_erfc_(wk_tensor input);

/* The inverse of `erf`. */
WK_API wk_tensor wk_erfinv(wk_tensor input);

/* `erfinv`, written into `input`. */
WK_API WK_CHECKED wk_status wk_erfinv_(wk_tensor input);

/* Embeddings */

typedef struct wk_embedding_options {
    int64_t size;
    wk_bool has_padding_idx;
    int64_t padding_idx;
    wk_bool has_max_norm;
    double max_norm;
    double norm_type; /* 2.0 */
    wk_bool scale_grad_by_freq; /* false */
} wk_embedding_options;
WK_API void wk_embedding_options_init(wk_embedding_options *options, int64_t size);

/* The rows of `weight` at `input`. The row `padding_idx` gets no gradient, and the gradient is
 * always dense. Rows that are looked up and longer than `max_norm` are first shortened in place. */
WK_API wk_tensor wk_embedding(wk_tensor input, wk_tensor weight,
    const wk_embedding_options *options);

typedef struct wk_one_hot_options {
    int64_t size;
    int64_t num_classes; /* -1 */
} wk_one_hot_options;
WK_API void wk_one_hot_options_init(wk_one_hot_options *options, int64_t size);

/* int64 zeros with a new last dimension that has a 1 at each label; -1 takes the largest plus 1. */
WK_API wk_tensor wk_one_hot(wk_tensor input, const wk_one_hot_options *options);

/* Extremes */

typedef struct wk_amax_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
} wk_amax_options;
WK_API void wk_amax_options_init(wk_amax_options *options, int64_t size);

/* The largest values along `dim`. Equal ones share the gradient. */
WK_API wk_tensor wk_amax(wk_tensor input, const wk_amax_options *options);

typedef struct wk_amin_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
} wk_amin_options;
WK_API void wk_amin_options_init(wk_amin_options *options, int64_t size);

/* The smallest values along `dim`. Equal ones share the gradient. */
WK_API wk_tensor wk_amin(wk_tensor input, const wk_amin_options *options);

typedef struct wk_aminmax_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool keepdim; /* false */
} wk_aminmax_options;
WK_API void wk_aminmax_options_init(wk_aminmax_options *options, int64_t size);

/* `amin` and `amax`. */
WK_API WK_CHECKED wk_status wk_aminmax(wk_tensor input, const wk_aminmax_options *options,
    wk_tensor *min_out, wk_tensor *max_out);

typedef struct wk_argmax_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool keepdim; /* false */
} wk_argmax_options;
WK_API void wk_argmax_options_init(wk_argmax_options *options, int64_t size);

/* Where the first largest value, or NaN, lies along `dim`, or else in row-major order. */
WK_API wk_tensor wk_argmax(wk_tensor input, const wk_argmax_options *options);

typedef struct wk_argmin_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool keepdim; /* false */
} wk_argmin_options;
WK_API void wk_argmin_options_init(wk_argmin_options *options, int64_t size);

/* Where the first smallest value, or NaN, lies along `dim`, or else in row-major order. */
WK_API wk_tensor wk_argmin(wk_tensor input, const wk_argmin_options *options);

/* The largest value, or NaN if there is one. Equal ones share the gradient. */
WK_API wk_tensor wk_max(wk_tensor input);

/* The smallest value, or NaN if there is one. Equal ones share the gradient. */
WK_API wk_tensor wk_min(wk_tensor input);

typedef struct wk_max_along_options {
    int64_t size;
    wk_bool keepdim; /* false */
} wk_max_along_options;
WK_API void wk_max_along_options_init(wk_max_along_options *options, int64_t size);

/* The elements that `argmax` finds, which alone get the gradient, and their positions. */
WK_API WK_CHECKED wk_status wk_max_along(wk_tensor input, int64_t dim,
    const wk_max_along_options *options, wk_tensor *values_out, wk_tensor *indices_out);

typedef struct wk_min_along_options {
    int64_t size;
    wk_bool keepdim; /* false */
} wk_min_along_options;
WK_API void wk_min_along_options_init(wk_min_along_options *options, int64_t size);

/* The elements that `argmin` finds, which alone get the gradient, and their positions. */
WK_API WK_CHECKED wk_status wk_min_along(wk_tensor input, int64_t dim,
    const wk_min_along_options *options, wk_tensor *values_out, wk_tensor *indices_out);

/* Gathering and scattering */

/* For each element of `index`, the element of `input` at the same place except along `dim`,
 * where it gives the position. */
WK_API wk_tensor wk_gather(wk_tensor input, int64_t dim, wk_tensor index);

typedef struct wk_take_along_dim_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
} wk_take_along_dim_options;
WK_API void wk_take_along_dim_options_init(wk_take_along_dim_options *options, int64_t size);

/* `gather` with broadcasting and negative positions; without `dim`, both are flattened. */
WK_API wk_tensor wk_take_along_dim(wk_tensor input, wk_tensor indices,
    const wk_take_along_dim_options *options);

/* The elements at the row-major positions `index`, in its shape. */
WK_API wk_tensor wk_take(wk_tensor input, wk_tensor index);

typedef struct wk_scatter_options {
    int64_t size;
    wk_scatter_mode reduce; /* none */
} wk_scatter_options;
WK_API void wk_scatter_options_init(wk_scatter_options *options, int64_t size);

/* `input` with `src` written to the places that `gather` would read. Where a place repeats, the
 * last value stays but, as in PyTorch, each gets its gradient. */
WK_API wk_tensor wk_scatter(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor src,
    const wk_scatter_options *options);

/* `scatter`, written into `input`. */
WK_API WK_CHECKED wk_status wk_scatter_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor src, const wk_scatter_options *options);

typedef struct wk_scatter_value_options {
    int64_t size;
    wk_scatter_mode reduce; /* none */
} wk_scatter_value_options;
WK_API void wk_scatter_value_options_init(wk_scatter_value_options *options, int64_t size);

/* `scatter` with one value for every place. */
WK_API wk_tensor wk_scatter_value(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor value,
    const wk_scatter_value_options *options);

/* `scatter_value`, written into `input`. */
WK_API WK_CHECKED wk_status wk_scatter_value_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor value, const wk_scatter_value_options *options);

/* `input` with `src` added at the places that `gather` would read. */
WK_API wk_tensor wk_scatter_add(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor src);

/* `scatter_add`, written into `input`. */
WK_API WK_CHECKED wk_status wk_scatter_add_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor src);

typedef struct wk_scatter_reduce_options {
    int64_t size;
    wk_bool include_self; /* true */
} wk_scatter_reduce_options;
WK_API void wk_scatter_reduce_options_init(wk_scatter_reduce_options *options, int64_t size);

/* `input` with each place that `gather` would read combined with its elements of `src`, or
 * replaced by their combination without `include_self`. `prod` has no second derivative. */
WK_API wk_tensor wk_scatter_reduce(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor src,
    wk_combination reduce, const wk_scatter_reduce_options *options);

/* `scatter_reduce`, written into `input`. */
WK_API WK_CHECKED wk_status wk_scatter_reduce_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor src, wk_combination reduce, const wk_scatter_reduce_options *options);

/* The slices along `dim` at the positions in the vector `index`. */
WK_API wk_tensor wk_index_select(wk_tensor input, int64_t dim, wk_tensor index);

typedef struct wk_index_add_options {
    int64_t size;
    wk_tensor alpha;
} wk_index_add_options;
WK_API void wk_index_add_options_init(wk_index_add_options *options, int64_t size);

/* `input` with `alpha` times the slices of `source` added at the positions `index` along `dim`. */
WK_API wk_tensor wk_index_add(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor source,
    const wk_index_add_options *options);

/* `index_add`, written into `input`. */
WK_API WK_CHECKED wk_status wk_index_add_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor source, const wk_index_add_options *options);

/* `input` with the slices of `source` at the positions `index` along `dim`. */
WK_API wk_tensor wk_index_copy(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor source);

/* `index_copy`, written into `input`. */
WK_API WK_CHECKED wk_status wk_index_copy_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor source);

/* `input` with the slices at the positions `index` along `dim` set to `value`. */
WK_API wk_tensor wk_index_fill(wk_tensor input, int64_t dim, wk_tensor index, wk_tensor value);

/* `index_fill`, written into `input`. */
WK_API WK_CHECKED wk_status wk_index_fill_(wk_tensor input, int64_t dim, wk_tensor index,
    wk_tensor value);

/* Hard activations */

typedef struct wk_hardtanh_options {
    int64_t size;
    double min_val; /* -1.0 */
    double max_val; /* 1.0 */
} wk_hardtanh_options;
WK_API void wk_hardtanh_options_init(wk_hardtanh_options *options, int64_t size);

/* `clamp` between two numbers, which are cut to integers if `input` has those. */
WK_API wk_tensor wk_hardtanh(wk_tensor input, const wk_hardtanh_options *options);

/* `hardtanh`, written into `input`. */
WK_API WK_CHECKED wk_status wk_hardtanh_(wk_tensor input, const wk_hardtanh_options *options);

/* `hardtanh` between 0 and 6. */
WK_API wk_tensor wk_relu6(wk_tensor input);

/* `relu6`, written into `input`. */
WK_API WK_CHECKED wk_status wk_relu6_(wk_tensor input);

/* `relu6(input + 3) / 6`. */
WK_API wk_tensor wk_hardsigmoid(wk_tensor input);

/* `hardsigmoid`, written into `input`. */
WK_API WK_CHECKED wk_status wk_hardsigmoid_(wk_tensor input);

/* `input * hardsigmoid(input)`. */
WK_API wk_tensor wk_hardswish(wk_tensor input);

/* `hardswish`, written into `input`. */
WK_API WK_CHECKED wk_status wk_hardswish_(wk_tensor input);

/* `value` where `input <= threshold`, and `input` elsewhere. */
WK_API wk_tensor wk_threshold(wk_tensor input, wk_tensor threshold, wk_tensor value);

/* `threshold`, written into `input`. */
WK_API WK_CHECKED wk_status wk_threshold_(wk_tensor input, wk_tensor threshold, wk_tensor value);

typedef struct wk_hardshrink_options {
    int64_t size;
    double lambd; /* 0.5 */
} wk_hardshrink_options;
WK_API void wk_hardshrink_options_init(wk_hardshrink_options *options, int64_t size);

/* 0 where `abs(input) <= lambd`, and `input` elsewhere. */
WK_API wk_tensor wk_hardshrink(wk_tensor input, const wk_hardshrink_options *options);

typedef struct wk_softshrink_options {
    int64_t size;
    double lambd; /* 0.5 */
} wk_softshrink_options;
WK_API void wk_softshrink_options_init(wk_softshrink_options *options, int64_t size);

/* `input` moved `lambd` toward 0, and no further. */
WK_API wk_tensor wk_softshrink(wk_tensor input, const wk_softshrink_options *options);

/* Resizing */

typedef struct wk_interpolate_options {
    int64_t size;
    wk_interpolation mode; /* nearest */
    wk_bool has_align_corners;
    wk_bool align_corners;
    wk_bool antialias; /* false */
} wk_interpolate_options;
WK_API void wk_interpolate_options_init(wk_interpolate_options *options, int64_t size);

/* Resizes the dimensions after batch and channels to `size`. With `align_corners`, the centres
 * of the corner pixels keep their places, instead of their edges. */
WK_API wk_tensor wk_interpolate(wk_tensor input, const int64_t *size, int64_t size_count,
    const wk_interpolate_options *options);

typedef struct wk_interpolate_by_options {
    int64_t size;
    const double *scale_factor;
    int64_t scale_factor_count;
    wk_interpolation mode; /* nearest */
    wk_bool has_align_corners;
    wk_bool align_corners;
    wk_bool has_recompute_scale_factor;
    wk_bool recompute_scale_factor;
    wk_bool antialias; /* false */
} wk_interpolate_by_options;
WK_API void wk_interpolate_by_options_init(wk_interpolate_by_options *options, int64_t size);

/* `interpolate` to the sizes times `scale_factor`, rounded down. The factor spaces the samples,
 * unless it is to be recomputed from those sizes. */
WK_API wk_tensor wk_interpolate_by(wk_tensor input, const wk_interpolate_by_options *options);

/* Joining and splitting */

typedef struct wk_cat_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_cat_options;
WK_API void wk_cat_options_init(wk_cat_options *options, int64_t size);

/* Joins tensors end to end along `dim`. One of shape [0] is left out, whatever the others'
 * shapes. */
WK_API wk_tensor wk_cat(const wk_tensor *tensors, int64_t tensors_count,
    const wk_cat_options *options);

typedef struct wk_stack_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_stack_options;
WK_API void wk_stack_options_init(wk_stack_options *options, int64_t size);

/* Joins tensors of one shape along a new dimension `dim`. */
WK_API wk_tensor wk_stack(const wk_tensor *tensors, int64_t tensors_count,
    const wk_stack_options *options);

/* Joins vectors end to end, and anything else along the second dimension. */
WK_API wk_tensor wk_hstack(const wk_tensor *tensors, int64_t tensors_count);

/* Joins tensors along the first dimension, with vectors as rows. */
WK_API wk_tensor wk_vstack(const wk_tensor *tensors, int64_t tensors_count);

typedef struct wk_split_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_split_options;
WK_API void wk_split_options_init(wk_split_options *options, int64_t size);

/* Views of consecutive parts of `split_size` along `dim`; the last may be shorter. */
WK_API wk_list wk_split(wk_tensor input, int64_t split_size, const wk_split_options *options);

typedef struct wk_split_with_sizes_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_split_with_sizes_options;
WK_API void wk_split_with_sizes_options_init(wk_split_with_sizes_options *options, int64_t size);

/* Views of consecutive parts along `dim`, whose sizes add up to its own. */
WK_API wk_list wk_split_with_sizes(wk_tensor input, const int64_t *split_sizes,
    int64_t split_sizes_count, const wk_split_with_sizes_options *options);

typedef struct wk_chunk_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_chunk_options;
WK_API void wk_chunk_options_init(wk_chunk_options *options, int64_t size);

/* `split` with the smallest size that gives at most `chunks` parts. */
WK_API wk_list wk_chunk(wk_tensor input, int64_t chunks, const wk_chunk_options *options);

typedef struct wk_tensor_split_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_tensor_split_options;
WK_API void wk_tensor_split_options_init(wk_tensor_split_options *options, int64_t size);

/* Views of exactly `sections` parts along `dim`, of which the first may be longer by one. */
WK_API wk_list wk_tensor_split(wk_tensor input, int64_t sections,
    const wk_tensor_split_options *options);

typedef struct wk_tensor_split_at_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_tensor_split_at_options;
WK_API void wk_tensor_split_at_options_init(wk_tensor_split_at_options *options, int64_t size);

/* Views of the parts before, between and after the offsets `indices` along `dim`. */
WK_API wk_list wk_tensor_split_at(wk_tensor input, const int64_t *indices, int64_t indices_count,
    const wk_tensor_split_at_options *options);

typedef struct wk_tensor_split_by_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_tensor_split_by_options;
WK_API void wk_tensor_split_by_options_init(wk_tensor_split_by_options *options, int64_t size);

/* `tensor_split` with the number of sections, or a vector of the offsets, read from a tensor. */
WK_API wk_list wk_tensor_split_by(wk_tensor input, wk_tensor tensor_indices_or_sections,
    const wk_tensor_split_by_options *options);

typedef struct wk_unbind_options {
    int64_t size;
    int64_t dim; /* 0 */
} wk_unbind_options;
WK_API void wk_unbind_options_init(wk_unbind_options *options, int64_t size);

/* A view of each position of `dim`, without that dimension. */
WK_API wk_list wk_unbind(wk_tensor input, const wk_unbind_options *options);

/* Logic */

/* Whether each element is zero. */
WK_API wk_tensor wk_logical_not(wk_tensor input);

/* `logical_not`, written into `input`. */
WK_API WK_CHECKED wk_status wk_logical_not_(wk_tensor input);

/* Whether both are not zero. */
WK_API wk_tensor wk_logical_and(wk_tensor input, wk_tensor other);

/* `logical_and`, written into `input`. */
WK_API WK_CHECKED wk_status wk_logical_and_(wk_tensor input, wk_tensor other);

/* Whether either is not zero. */
WK_API wk_tensor wk_logical_or(wk_tensor input, wk_tensor other);

/* `logical_or`, written into `input`. */
WK_API WK_CHECKED wk_status wk_logical_or_(wk_tensor input, wk_tensor other);

/* Whether exactly one is not zero. */
WK_API wk_tensor wk_logical_xor(wk_tensor input, wk_tensor other);

/* `logical_xor`, written into `input`. */
WK_API WK_CHECKED wk_status wk_logical_xor_(wk_tensor input, wk_tensor other);

/* `~input`. */
WK_API wk_tensor wk_bitwise_not(wk_tensor input);

/* `bitwise_not`, written into `input`. */
WK_API WK_CHECKED wk_status wk_bitwise_not_(wk_tensor input);

/* `input & other`. */
WK_API wk_tensor wk_bitwise_and(wk_tensor input, wk_tensor other);

/* `bitwise_and`, written into `input`. */
WK_API WK_CHECKED wk_status wk_bitwise_and_(wk_tensor input, wk_tensor other);

/* `input | other`. */
WK_API wk_tensor wk_bitwise_or(wk_tensor input, wk_tensor other);

/* `bitwise_or`, written into `input`. */
WK_API WK_CHECKED wk_status wk_bitwise_or_(wk_tensor input, wk_tensor other);

/* `input ^ other`. */
WK_API wk_tensor wk_bitwise_xor(wk_tensor input, wk_tensor other);

/* `bitwise_xor`, written into `input`. */
WK_API WK_CHECKED wk_status wk_bitwise_xor_(wk_tensor input, wk_tensor other);

/* `input << other`. A negative or oversized shift gives 0. */
WK_API wk_tensor wk_bitwise_left_shift(wk_tensor input, wk_tensor other);

/* `bitwise_left_shift`, written into `input`. */
WK_API WK_CHECKED wk_status wk_bitwise_left_shift_(wk_tensor input, wk_tensor other);

/* `input >> other`, keeping the sign. A negative or oversized shift leaves only that. */
WK_API wk_tensor wk_bitwise_right_shift(wk_tensor input, wk_tensor other);

/* `bitwise_right_shift`, written into `input`. */
WK_API WK_CHECKED wk_status wk_bitwise_right_shift_(wk_tensor input, wk_tensor other);

/* Losses */

typedef struct wk_mse_loss_options {
    int64_t size;
    wk_reduction reduction; /* mean */
    wk_tensor weight;
} wk_mse_loss_options;
WK_API void wk_mse_loss_options_init(wk_mse_loss_options *options, int64_t size);

/* The squared error. With a `weight` for each element, the mean divides by their sum. */
WK_API wk_tensor wk_mse_loss(wk_tensor input, wk_tensor target, const wk_mse_loss_options *options);

typedef struct wk_l1_loss_options {
    int64_t size;
    wk_reduction reduction; /* mean */
    wk_tensor weight;
} wk_l1_loss_options;
WK_API void wk_l1_loss_options_init(wk_l1_loss_options *options, int64_t size);

/* The absolute error, with `weight` as in `mse_loss`. */
WK_API wk_tensor wk_l1_loss(wk_tensor input, wk_tensor target, const wk_l1_loss_options *options);

typedef struct wk_huber_loss_options {
    int64_t size;
    wk_reduction reduction; /* mean */
    double delta; /* 1.0 */
    wk_tensor weight;
} wk_huber_loss_options;
WK_API void wk_huber_loss_options_init(wk_huber_loss_options *options, int64_t size);

/* Half the squared error up to an error of `delta`, and a straight line beyond. */
WK_API wk_tensor wk_huber_loss(wk_tensor input, wk_tensor target,
    const wk_huber_loss_options *options);

typedef struct wk_smooth_l1_loss_options {
    int64_t size;
    wk_reduction reduction; /* mean */
    double beta; /* 1.0 */
} wk_smooth_l1_loss_options;
WK_API void wk_smooth_l1_loss_options_init(wk_smooth_l1_loss_options *options, int64_t size);

/* `huber_loss` with a `delta` of `beta`, divided by `beta`. */
WK_API wk_tensor wk_smooth_l1_loss(wk_tensor input, wk_tensor target,
    const wk_smooth_l1_loss_options *options);

typedef struct wk_binary_cross_entropy_options {
    int64_t size;
    wk_tensor weight;
    wk_reduction reduction; /* mean */
} wk_binary_cross_entropy_options;
WK_API void wk_binary_cross_entropy_options_init(wk_binary_cross_entropy_options *options, int64_t size);

/* The loss of probabilities, whose logarithms are raised to -100. A value outside [0, 1] is an
 * error. */
WK_API wk_tensor wk_binary_cross_entropy(wk_tensor input, wk_tensor target,
    const wk_binary_cross_entropy_options *options);

typedef struct wk_binary_cross_entropy_with_logits_options {
    int64_t size;
    wk_tensor weight;
    wk_reduction reduction; /* mean */
    wk_tensor pos_weight;
} wk_binary_cross_entropy_with_logits_options;
WK_API void wk_binary_cross_entropy_with_logits_options_init(wk_binary_cross_entropy_with_logits_options *options, int64_t size);

/* `binary_cross_entropy` of `sigmoid(input)`, precise for any logit. `pos_weight` multiplies the
 * term of the positive class. */
WK_API wk_tensor wk_binary_cross_entropy_with_logits(wk_tensor input, wk_tensor target,
    const wk_binary_cross_entropy_with_logits_options *options);

typedef struct wk_kl_div_options {
    int64_t size;
    wk_divergence_reduction reduction; /* mean */
    wk_bool log_target; /* false */
} wk_kl_div_options;
WK_API void wk_kl_div_options_init(wk_kl_div_options *options, int64_t size);

/* `target * (log(target) - input)`. It is `batchmean` that gives a sample's mean divergence. */
WK_API wk_tensor wk_kl_div(wk_tensor input, wk_tensor target, const wk_kl_div_options *options);

typedef struct wk_poisson_nll_loss_options {
    int64_t size;
    wk_bool log_input; /* true */
    wk_bool full; /* false */
    double eps; /* 1e-08 */
    wk_reduction reduction; /* mean */
} wk_poisson_nll_loss_options;
WK_API void wk_poisson_nll_loss_options_init(wk_poisson_nll_loss_options *options, int64_t size);

/* The loss of a rate, or its logarithm, for counts. `full` adds Stirling's `log(target!)`. */
WK_API wk_tensor wk_poisson_nll_loss(wk_tensor input, wk_tensor target,
    const wk_poisson_nll_loss_options *options);

typedef struct wk_gaussian_nll_loss_options {
    int64_t size;
    wk_bool full; /* false */
    double eps; /* 1e-06 */
    wk_reduction reduction; /* mean */
} wk_gaussian_nll_loss_options;
WK_API void wk_gaussian_nll_loss_options_init(wk_gaussian_nll_loss_options *options, int64_t size);

/* The loss of a mean and a variance, which is raised to `eps`. `full` adds the constant term. */
WK_API wk_tensor wk_gaussian_nll_loss(wk_tensor input, wk_tensor target, wk_tensor var,
    const wk_gaussian_nll_loss_options *options);

/* Masks */

/* `value` where `mask` is true, and `input` elsewhere. */
WK_API wk_tensor wk_masked_fill(wk_tensor input, wk_tensor mask, wk_tensor value);

/* `masked_fill`, written into `input`. */
WK_API WK_CHECKED wk_status wk_masked_fill_(wk_tensor input, wk_tensor mask, wk_tensor value);

/* A vector of the elements where `mask` is true; the two broadcast. */
WK_API wk_tensor wk_masked_select(wk_tensor input, wk_tensor mask);

/* The elements of `source` in turn where `mask` is true, and `input` elsewhere. */
WK_API wk_tensor wk_masked_scatter(wk_tensor input, wk_tensor mask, wk_tensor source);

/* `masked_scatter`, written into `input`. */
WK_API WK_CHECKED wk_status wk_masked_scatter_(wk_tensor input, wk_tensor mask, wk_tensor source);

/* A matrix with the coordinates of each element that is not zero as a row, in row-major order. */
WK_API wk_tensor wk_nonzero(wk_tensor input);

/* The columns of `nonzero`, which together index those elements. */
WK_API wk_list wk_nonzero_by_dim(wk_tensor input);

/* Normalization */

typedef struct wk_batch_norm_options {
    int64_t size;
    wk_tensor weight;
    wk_tensor bias;
    wk_bool training; /* false */
    double momentum; /* 0.1 */
    double eps; /* 1e-05 */
} wk_batch_norm_options;
WK_API void wk_batch_norm_options_init(wk_batch_norm_options *options, int64_t size);

/* Standardizes each channel of `[batch, channels, ...]` by the running statistics or, while
 * training, by the batch's own, towards which it then moves the running ones by `momentum`. */
WK_API wk_tensor wk_batch_norm(wk_tensor input, wk_tensor running_mean, wk_tensor running_var,
    const wk_batch_norm_options *options);

typedef struct wk_instance_norm_options {
    int64_t size;
    wk_tensor running_mean;
    wk_tensor running_var;
    wk_tensor weight;
    wk_tensor bias;
    wk_bool use_input_stats; /* true */
    double momentum; /* 0.1 */
    double eps; /* 1e-05 */
} wk_instance_norm_options;
WK_API void wk_instance_norm_options_init(wk_instance_norm_options *options, int64_t size);

/* `batch_norm` in which each sample has its own statistics. */
WK_API wk_tensor wk_instance_norm(wk_tensor input, const wk_instance_norm_options *options);

typedef struct wk_group_norm_options {
    int64_t size;
    wk_tensor weight;
    wk_tensor bias;
    double eps; /* 1e-05 */
} wk_group_norm_options;
WK_API void wk_group_norm_options_init(wk_group_norm_options *options, int64_t size);

/* Standardizes each group of channels in each sample of `[batch, channels, ...]`. */
WK_API wk_tensor wk_group_norm(wk_tensor input, int64_t num_groups,
    const wk_group_norm_options *options);

typedef struct wk_layer_norm_options {
    int64_t size;
    wk_tensor weight;
    wk_tensor bias;
    double eps; /* 1e-05 */
} wk_layer_norm_options;
WK_API void wk_layer_norm_options_init(wk_layer_norm_options *options, int64_t size);

/* Standardizes over the last dimensions, which have `normalized_shape`. */
WK_API wk_tensor wk_layer_norm(wk_tensor input, const int64_t *normalized_shape,
    int64_t normalized_shape_count, const wk_layer_norm_options *options);

typedef struct wk_rms_norm_options {
    int64_t size;
    wk_tensor weight;
    wk_bool has_eps;
    double eps;
} wk_rms_norm_options;
WK_API void wk_rms_norm_options_init(wk_rms_norm_options *options, int64_t size);

/* Divides by the root mean square over the last dimensions. `eps` defaults to the epsilon of
 * float32, or of float64 for such an input. */
WK_API wk_tensor wk_rms_norm(wk_tensor input, const int64_t *normalized_shape,
    int64_t normalized_shape_count, const wk_rms_norm_options *options);

/* Padding */

typedef struct wk_pad_options {
    int64_t size;
    wk_pad_mode mode; /* constant */
    wk_tensor value;
} wk_pad_options;
WK_API void wk_pad_options_init(wk_pad_options *options, int64_t size);

/* Adds elements before and after the last dimensions, or removes them for a negative count.
 * `pad` has a pair of counts for each, starting from the last. A constant is `value`, or 0. */
WK_API wk_tensor wk_pad(wk_tensor input, const int64_t *pad, int64_t pad_count,
    const wk_pad_options *options);

/* Products and distances of pairs */

/* The matrix of the products of each element of one vector with each of another. */
WK_API wk_tensor wk_outer(wk_tensor input, wk_tensor vec2);

/* The Kronecker product: a copy of `other` for each element of `input`, times that element. */
WK_API wk_tensor wk_kron(wk_tensor input, wk_tensor other);

typedef struct wk_cross_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
} wk_cross_options;
WK_API void wk_cross_options_init(wk_cross_options *options, int64_t size);

/* The cross products of vectors along `dim`, or along the first dimension of size 3. */
WK_API wk_tensor wk_cross(wk_tensor input, wk_tensor other, const wk_cross_options *options);

typedef struct wk_cdist_options {
    int64_t size;
    double p; /* 2.0 */
    wk_distance_method compute_mode; /* use_mm_for_euclid_dist_if_necessary */
} wk_cdist_options;
WK_API void wk_cdist_options_init(wk_cdist_options *options, int64_t size);

/* The `p`-norm distance from each row of `x1` to each of `x2`. Unless told otherwise, Euclidean
 * distances among more than 25 rows come from a matrix product, which is faster but less exact. */
WK_API wk_tensor wk_cdist(wk_tensor x1, wk_tensor x2, const wk_cdist_options *options);

/* Pooling */

typedef struct wk_max_pool1d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_bool ceil_mode; /* false */
    wk_bool return_indices; /* false */
} wk_max_pool1d_options;
WK_API void wk_max_pool1d_options_init(wk_max_pool1d_options *options, int64_t size);

/* The largest value in each window of `[batch, channels, length]` and, if asked, where in its
 * channel that is. `stride` defaults to `kernel_size`; `ceil_mode` keeps a last, partial window. */
WK_API WK_CHECKED wk_status wk_max_pool1d(wk_tensor input, const int64_t *kernel_size,
    int64_t kernel_size_count, const wk_max_pool1d_options *options, wk_tensor *output_out,
    wk_tensor *indices_out);

typedef struct wk_max_pool2d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_bool ceil_mode; /* false */
    wk_bool return_indices; /* false */
} wk_max_pool2d_options;
WK_API void wk_max_pool2d_options_init(wk_max_pool2d_options *options, int64_t size);

/* `max_pool1d` over height and width. An index counts a channel's pixels row by row. */
WK_API WK_CHECKED wk_status wk_max_pool2d(wk_tensor input, const int64_t *kernel_size,
    int64_t kernel_size_count, const wk_max_pool2d_options *options, wk_tensor *output_out,
    wk_tensor *indices_out);

typedef struct wk_avg_pool1d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    wk_bool ceil_mode; /* false */
    wk_bool count_include_pad; /* true */
} wk_avg_pool1d_options;
WK_API void wk_avg_pool1d_options_init(wk_avg_pool1d_options *options, int64_t size);

/* The mean of each window of `[batch, channels, length]`, with the padding as zeros or left out. */
WK_API wk_tensor wk_avg_pool1d(wk_tensor input, const int64_t *kernel_size,
    int64_t kernel_size_count, const wk_avg_pool1d_options *options);

typedef struct wk_avg_pool2d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    wk_bool ceil_mode; /* false */
    wk_bool count_include_pad; /* true */
    wk_bool has_divisor_override;
    int64_t divisor_override;
} wk_avg_pool2d_options;
WK_API void wk_avg_pool2d_options_init(wk_avg_pool2d_options *options, int64_t size);

/* `avg_pool1d` over height and width, or else each window's sum over `divisor_override`. */
WK_API wk_tensor wk_avg_pool2d(wk_tensor input, const int64_t *kernel_size,
    int64_t kernel_size_count, const wk_avg_pool2d_options *options);

typedef struct wk_adaptive_max_pool1d_options {
    int64_t size;
    wk_bool return_indices; /* false */
} wk_adaptive_max_pool1d_options;
WK_API void wk_adaptive_max_pool1d_options_init(wk_adaptive_max_pool1d_options *options, int64_t size);

/* `max_pool1d` with `output_size` windows that cover the input evenly. */
WK_API WK_CHECKED wk_status wk_adaptive_max_pool1d(wk_tensor input, const int64_t *output_size,
    int64_t output_size_count, const wk_adaptive_max_pool1d_options *options,
    wk_tensor *output_out, wk_tensor *indices_out);

typedef struct wk_adaptive_max_pool2d_options {
    int64_t size;
    wk_bool return_indices; /* false */
} wk_adaptive_max_pool2d_options;
WK_API void wk_adaptive_max_pool2d_options_init(wk_adaptive_max_pool2d_options *options, int64_t size);

/* `adaptive_max_pool1d` over height and width. */
WK_API WK_CHECKED wk_status wk_adaptive_max_pool2d(wk_tensor input, const int64_t *output_size,
    int64_t output_size_count, const wk_adaptive_max_pool2d_options *options,
    wk_tensor *output_out, wk_tensor *indices_out);

/* The means of `output_size` windows that cover the input evenly. */
WK_API wk_tensor wk_adaptive_avg_pool1d(wk_tensor input, const int64_t *output_size,
    int64_t output_size_count);

/* `adaptive_avg_pool1d` over height and width. */
WK_API wk_tensor wk_adaptive_avg_pool2d(wk_tensor input, const int64_t *output_size,
    int64_t output_size_count);

/* Matrix products */

/* The product of matrices or vectors; dimensions before the last two are batches, and broadcast. */
WK_API wk_tensor wk_matmul(wk_tensor input, wk_tensor other);

typedef struct wk_linear_options {
    int64_t size;
    wk_tensor bias;
} wk_linear_options;
WK_API void wk_linear_options_init(wk_linear_options *options, int64_t size);

/* `input @ weight.T + bias`, over the last dimension of `input`. */
WK_API wk_tensor wk_linear(wk_tensor input, wk_tensor weight, const wk_linear_options *options);

/* The product of two matrices. */
WK_API wk_tensor wk_mm(wk_tensor input, wk_tensor mat2);

/* The products of two equally long batches of matrices. */
WK_API wk_tensor wk_bmm(wk_tensor input, wk_tensor mat2);

/* The product of a matrix and a vector. */
WK_API wk_tensor wk_mv(wk_tensor input, wk_tensor vec);

/* The inner product of two vectors. */
WK_API wk_tensor wk_dot(wk_tensor input, wk_tensor tensor);

typedef struct wk_addmm_options {
    int64_t size;
    wk_tensor beta;
    wk_tensor alpha;
} wk_addmm_options;
WK_API void wk_addmm_options_init(wk_addmm_options *options, int64_t size);

/* `beta * input + alpha * mm(mat1, mat2)`. If `beta` is 0, `input` is ignored even where it is
 * NaN. */
WK_API wk_tensor wk_addmm(wk_tensor input, wk_tensor mat1, wk_tensor mat2,
    const wk_addmm_options *options);

/* `addmm`, written into `input`. */
WK_API WK_CHECKED wk_status wk_addmm_(wk_tensor input, wk_tensor mat1, wk_tensor mat2,
    const wk_addmm_options *options);

typedef struct wk_baddbmm_options {
    int64_t size;
    wk_tensor beta;
    wk_tensor alpha;
} wk_baddbmm_options;
WK_API void wk_baddbmm_options_init(wk_baddbmm_options *options, int64_t size);

/* The same with `bmm(batch1, batch2)`. */
WK_API wk_tensor wk_baddbmm(wk_tensor input, wk_tensor batch1, wk_tensor batch2,
    const wk_baddbmm_options *options);

/* `baddbmm`, written into `input`. */
WK_API WK_CHECKED wk_status wk_baddbmm_(wk_tensor input, wk_tensor batch1, wk_tensor batch2,
    const wk_baddbmm_options *options);

typedef struct wk_addmv_options {
    int64_t size;
    wk_tensor beta;
    wk_tensor alpha;
} wk_addmv_options;
WK_API void wk_addmv_options_init(wk_addmv_options *options, int64_t size);

/* The same with `mv(mat, vec)`. */
WK_API wk_tensor wk_addmv(wk_tensor input, wk_tensor mat, wk_tensor vec,
    const wk_addmv_options *options);

/* `addmv`, written into `input`. */
WK_API WK_CHECKED wk_status wk_addmv_(wk_tensor input, wk_tensor mat, wk_tensor vec,
    const wk_addmv_options *options);

/* Random numbers */

typedef struct wk_rand_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_rand_options;
WK_API void wk_rand_options_init(wk_rand_options *options, int64_t size);

/* Uniform draws from [0, 1). */
WK_API wk_tensor wk_rand(const int64_t *size, int64_t size_count, const wk_rand_options *options);

typedef struct wk_randn_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randn_options;
WK_API void wk_randn_options_init(wk_randn_options *options, int64_t size);

/* Draws from the standard normal distribution. */
WK_API wk_tensor wk_randn(const int64_t *size, int64_t size_count, const wk_randn_options *options);

typedef struct wk_randint_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randint_options;
WK_API void wk_randint_options_init(wk_randint_options *options, int64_t size);

/* Integers drawn evenly from [low, high), by default as int64. */
WK_API wk_tensor wk_randint(int64_t low, int64_t high, const int64_t *size, int64_t size_count,
    const wk_randint_options *options);

typedef struct wk_randint_below_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randint_below_options;
WK_API void wk_randint_below_options_init(wk_randint_below_options *options, int64_t size);

/* `randint` from 0. */
WK_API wk_tensor wk_randint_below(int64_t high, const int64_t *size, int64_t size_count,
    const wk_randint_below_options *options);

typedef struct wk_rand_like_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_rand_like_options;
WK_API void wk_rand_like_options_init(wk_rand_like_options *options, int64_t size);

/* `rand`, laid out as by `empty_like`. */
WK_API wk_tensor wk_rand_like(wk_tensor input, const wk_rand_like_options *options);

typedef struct wk_randn_like_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randn_like_options;
WK_API void wk_randn_like_options_init(wk_randn_like_options *options, int64_t size);

/* `randn`, laid out as by `empty_like`. */
WK_API wk_tensor wk_randn_like(wk_tensor input, const wk_randn_like_options *options);

typedef struct wk_randint_like_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randint_like_options;
WK_API void wk_randint_like_options_init(wk_randint_like_options *options, int64_t size);

/* `randint`, laid out as by `empty_like`. */
WK_API wk_tensor wk_randint_like(wk_tensor input, int64_t low, int64_t high,
    const wk_randint_like_options *options);

typedef struct wk_randint_like_below_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randint_like_below_options;
WK_API void wk_randint_like_below_options_init(wk_randint_like_below_options *options, int64_t size);

/* `randint_like` from 0. */
WK_API wk_tensor wk_randint_like_below(wk_tensor input, int64_t high,
    const wk_randint_like_below_options *options);

typedef struct wk_randperm_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_randperm_options;
WK_API void wk_randperm_options_init(wk_randperm_options *options, int64_t size);

/* The positions up to `n` in a random order, by default as int64. */
WK_API wk_tensor wk_randperm(int64_t n, const wk_randperm_options *options);

typedef struct wk_uniform__options {
    int64_t size;
    double from; /* 0.0 */
    double to; /* 1.0 */
    wk_generator generator;
} wk_uniform__options;
WK_API void wk_uniform__options_init(wk_uniform__options *options, int64_t size);

/* Fills `input` with uniform draws from [from, to). */
WK_API WK_CHECKED wk_status wk_uniform_(wk_tensor input, const wk_uniform__options *options);

typedef struct wk_normal__options {
    int64_t size;
    double mean; /* 0.0 */
    double std; /* 1.0 */
    wk_generator generator;
} wk_normal__options;
WK_API void wk_normal__options_init(wk_normal__options *options, int64_t size);

/* Fills `input` with normal draws. */
WK_API WK_CHECKED wk_status wk_normal_(wk_tensor input, const wk_normal__options *options);

typedef struct wk_exponential__options {
    int64_t size;
    double lambd; /* 1.0 */
    wk_generator generator;
} wk_exponential__options;
WK_API void wk_exponential__options_init(wk_exponential__options *options, int64_t size);

/* Fills `input` with exponential draws of rate `lambd`, which are never 0. */
WK_API WK_CHECKED wk_status wk_exponential_(wk_tensor input,
    const wk_exponential__options *options);

typedef struct wk_bernoulli__options {
    int64_t size;
    wk_tensor p;
    wk_generator generator;
} wk_bernoulli__options;
WK_API void wk_bernoulli__options_init(wk_bernoulli__options *options, int64_t size);

/* Fills `input` with ones, each with probability `p` or a half, and zeros. */
WK_API WK_CHECKED wk_status wk_bernoulli_(wk_tensor input, const wk_bernoulli__options *options);

typedef struct wk_random_below__options {
    int64_t size;
    wk_generator generator;
} wk_random_below__options;
WK_API void wk_random_below__options_init(wk_random_below__options *options, int64_t size);

/* Fills `input` with integers from [0, to). */
WK_API WK_CHECKED wk_status wk_random_below_(wk_tensor input, int64_t to,
    const wk_random_below__options *options);

typedef struct wk_random__options {
    int64_t size;
    int64_t from; /* 0 */
    wk_bool has_to;
    int64_t to;
    wk_generator generator;
} wk_random__options;
WK_API void wk_random__options_init(wk_random__options *options, int64_t size);

/* Fills `input` with integers from [from, to), or up to the last that its dtype holds exactly. */
WK_API WK_CHECKED wk_status wk_random_(wk_tensor input, const wk_random__options *options);

typedef struct wk_normal_of_size_options {
    int64_t size;
    wk_generator generator;
    wk_dtype dtype;
    wk_device device;
} wk_normal_of_size_options;
WK_API void wk_normal_of_size_options_init(wk_normal_of_size_options *options, int64_t size);

/* Normal draws with one mean and standard deviation. */
WK_API wk_tensor wk_normal_of_size(double mean, double std, const int64_t *size,
    int64_t size_count, const wk_normal_of_size_options *options);

typedef struct wk_normal_options {
    int64_t size;
    wk_tensor std;
    wk_generator generator;
} wk_normal_options;
WK_API void wk_normal_options_init(wk_normal_options *options, int64_t size);

/* A normal draw for each mean and standard deviation, which is 1 by default. Its gradient is
 * zero. */
WK_API wk_tensor wk_normal(wk_tensor mean, const wk_normal_options *options);

typedef struct wk_bernoulli_options {
    int64_t size;
    wk_bool has_p;
    double p;
    wk_generator generator;
} wk_bernoulli_options;
WK_API void wk_bernoulli_options_init(wk_bernoulli_options *options, int64_t size);

/* Ones with the probabilities in `input`, or else `p`, and zeros. Its gradient is zero. */
WK_API wk_tensor wk_bernoulli(wk_tensor input, const wk_bernoulli_options *options);

typedef struct wk_multinomial_options {
    int64_t size;
    wk_bool replacement; /* false */
    wk_generator generator;
} wk_multinomial_options;
WK_API void wk_multinomial_options_init(wk_multinomial_options *options, int64_t size);

/* Draws positions from a list of weights, or from each row of them. Without `replacement`, those
 * of weight 0 come only after all the others. */
WK_API wk_tensor wk_multinomial(wk_tensor input, int64_t num_samples,
    const wk_multinomial_options *options);

/* Repeating and rearranging */

/* Copies of `input` side by side, `repeats` along each dimension; more of them add leading ones. */
WK_API wk_tensor wk_repeat(wk_tensor input, const int64_t *repeats, int64_t repeats_count);

/* `repeat`, except that with fewer counts than dimensions the leading ones stay as they are. */
WK_API wk_tensor wk_tile(wk_tensor input, const int64_t *dims, int64_t dims_count);

typedef struct wk_repeat_interleave_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool has_output_size;
    int64_t output_size;
} wk_repeat_interleave_options;
WK_API void wk_repeat_interleave_options_init(wk_repeat_interleave_options *options, int64_t size);

/* Each slice along `dim`, or each element, `repeats` times in a row. `output_size` is checked. */
WK_API wk_tensor wk_repeat_interleave(wk_tensor input, int64_t repeats,
    const wk_repeat_interleave_options *options);

typedef struct wk_repeat_interleave_each_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool has_output_size;
    int64_t output_size;
} wk_repeat_interleave_each_options;
WK_API void wk_repeat_interleave_each_options_init(wk_repeat_interleave_each_options *options, int64_t size);

/* `repeat_interleave` with a count for each slice. */
WK_API wk_tensor wk_repeat_interleave_each(wk_tensor input, wk_tensor repeats,
    const wk_repeat_interleave_each_options *options);

/* A copy with the order along `dims` reversed. */
WK_API wk_tensor wk_flip(wk_tensor input, const int64_t *dims, int64_t dims_count);

typedef struct wk_roll_options {
    int64_t size;
    const int64_t *dims;
    int64_t dims_count;
} wk_roll_options;
WK_API void wk_roll_options_init(wk_roll_options *options, int64_t size);

/* A copy shifted along `dims`, or in row-major order; what leaves one end enters at the other. */
WK_API wk_tensor wk_roll(wk_tensor input, const int64_t *shifts, int64_t shifts_count,
    const wk_roll_options *options);

typedef struct wk_rot90_options {
    int64_t size;
    int64_t k; /* 1 */
    const int64_t *dims;
    int64_t dims_count; /* (0, 1) */
} wk_rot90_options;
WK_API void wk_rot90_options_init(wk_rot90_options *options, int64_t size);

/* A copy turned by `k` right angles from the first of `dims` toward the second. */
WK_API wk_tensor wk_rot90(wk_tensor input, const wk_rot90_options *options);

/* Moves channels into space: [..., c * r * r, h, w] becomes [..., c, h * r, w * r]. */
WK_API wk_tensor wk_pixel_shuffle(wk_tensor input, int64_t upscale_factor);

/* Undoes `pixel_shuffle`. */
WK_API wk_tensor wk_pixel_unshuffle(wk_tensor input, int64_t downscale_factor);

/* Recurrent layers */

typedef struct wk_lstm_options {
    int64_t size;
    wk_bool has_biases; /* true */
    int64_t num_layers; /* 1 */
    double dropout; /* 0.0 */
    wk_bool train; /* false */
    wk_bool bidirectional; /* false */
    wk_bool batch_first; /* false */
    wk_tensor batch_sizes;
    wk_tensor sorted_indices;
} wk_lstm_options;
WK_API void wk_lstm_options_init(wk_lstm_options *options, int64_t size);

/* A stack of LSTM layers over `[time, batch, features]`, where the batch is optional. `hx` is
 * empty for zeros, or `h_0` and `c_0`, each `[num_layers * directions, batch, size]`. For each
 * layer and direction, `params` holds `weight_ih` and `weight_hh`, then `bias_ih` and `bias_hh`
 * if there are biases, then `weight_hr` if there is a projection. With `batch_sizes`, `input`
 * and `output` are the data of packed sequences, and the states are in the order from before
 * `sorted_indices`. */
WK_API WK_CHECKED wk_status wk_lstm(wk_tensor input, const wk_tensor *hx, int64_t hx_count,
    const wk_tensor *params, int64_t params_count, const wk_lstm_options *options,
    wk_tensor *output_out, wk_tensor *h_n_out, wk_tensor *c_n_out);

typedef struct wk_gru_options {
    int64_t size;
    wk_bool has_biases; /* true */
    int64_t num_layers; /* 1 */
    double dropout; /* 0.0 */
    wk_bool train; /* false */
    wk_bool bidirectional; /* false */
    wk_bool batch_first; /* false */
    wk_tensor batch_sizes;
    wk_tensor sorted_indices;
} wk_gru_options;
WK_API void wk_gru_options_init(wk_gru_options *options, int64_t size);

/* A stack of GRU layers, with the arguments of `lstm` but one state and no projection. */
WK_API WK_CHECKED wk_status wk_gru(wk_tensor input, wk_tensor hx, const wk_tensor *params,
    int64_t params_count, const wk_gru_options *options, wk_tensor *output_out, wk_tensor *h_n_out);

typedef struct wk_rnn_tanh_options {
    int64_t size;
    wk_bool has_biases; /* true */
    int64_t num_layers; /* 1 */
    double dropout; /* 0.0 */
    wk_bool train; /* false */
    wk_bool bidirectional; /* false */
    wk_bool batch_first; /* false */
    wk_tensor batch_sizes;
    wk_tensor sorted_indices;
} wk_rnn_tanh_options;
WK_API void wk_rnn_tanh_options_init(wk_rnn_tanh_options *options, int64_t size);

/* A stack of plain recurrent layers with `tanh`, and the arguments of `gru`. */
WK_API WK_CHECKED wk_status wk_rnn_tanh(wk_tensor input, wk_tensor hx, const wk_tensor *params,
    int64_t params_count, const wk_rnn_tanh_options *options, wk_tensor *output_out,
    wk_tensor *h_n_out);

typedef struct wk_rnn_relu_options {
    int64_t size;
    wk_bool has_biases; /* true */
    int64_t num_layers; /* 1 */
    double dropout; /* 0.0 */
    wk_bool train; /* false */
    wk_bool bidirectional; /* false */
    wk_bool batch_first; /* false */
    wk_tensor batch_sizes;
    wk_tensor sorted_indices;
} wk_rnn_relu_options;
WK_API void wk_rnn_relu_options_init(wk_rnn_relu_options *options, int64_t size);

/* The same with `relu`. */
WK_API WK_CHECKED wk_status wk_rnn_relu(wk_tensor input, wk_tensor hx, const wk_tensor *params,
    int64_t params_count, const wk_rnn_relu_options *options, wk_tensor *output_out,
    wk_tensor *h_n_out);

typedef struct wk_lstm_cell_options {
    int64_t size;
    wk_tensor b_ih;
    wk_tensor b_hh;
} wk_lstm_cell_options;
WK_API void wk_lstm_cell_options_init(wk_lstm_cell_options *options, int64_t size);

/* One step of an LSTM on `[batch, features]`, where the batch is optional. `hx` is empty for
 * zeros, or `h` and `c`. The gates are in the order input, forget, cell, output. Messages call
 * `w_ih` and the rest what layers do: "weight_ih", "weight_hh", "bias_ih" and "bias_hh". */
WK_API WK_CHECKED wk_status wk_lstm_cell(wk_tensor input, const wk_tensor *hx, int64_t hx_count,
    wk_tensor w_ih, wk_tensor w_hh, const wk_lstm_cell_options *options, wk_tensor *h_out,
    wk_tensor *c_out);

typedef struct wk_gru_cell_options {
    int64_t size;
    wk_tensor b_ih;
    wk_tensor b_hh;
} wk_gru_cell_options;
WK_API void wk_gru_cell_options_init(wk_gru_cell_options *options, int64_t size);

/* One step of a GRU. The gates are in the order reset, update, new. */
WK_API wk_tensor wk_gru_cell(wk_tensor input, wk_tensor hx, wk_tensor w_ih, wk_tensor w_hh,
    const wk_gru_cell_options *options);

typedef struct wk_rnn_tanh_cell_options {
    int64_t size;
    wk_tensor b_ih;
    wk_tensor b_hh;
} wk_rnn_tanh_cell_options;
WK_API void wk_rnn_tanh_cell_options_init(wk_rnn_tanh_cell_options *options, int64_t size);

/* `tanh(linear(input, w_ih, b_ih) + linear(hx, w_hh, b_hh))`. */
WK_API wk_tensor wk_rnn_tanh_cell(wk_tensor input, wk_tensor hx, wk_tensor w_ih, wk_tensor w_hh,
    const wk_rnn_tanh_cell_options *options);

typedef struct wk_rnn_relu_cell_options {
    int64_t size;
    wk_tensor b_ih;
    wk_tensor b_hh;
} wk_rnn_relu_cell_options;
WK_API void wk_rnn_relu_cell_options_init(wk_rnn_relu_cell_options *options, int64_t size);

/* The same with `relu`. */
WK_API wk_tensor wk_rnn_relu_cell(wk_tensor input, wk_tensor hx, wk_tensor w_ih, wk_tensor w_hh,
    const wk_rnn_relu_cell_options *options);

/* Reductions */

typedef struct wk_sum_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_sum_options;
WK_API void wk_sum_options_init(wk_sum_options *options, int64_t size);

/* Adds up the elements along `dim`, or all of them. Integers add up as int64. */
WK_API wk_tensor wk_sum(wk_tensor input, const wk_sum_options *options);

typedef struct wk_mean_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_mean_options;
WK_API void wk_mean_options_init(wk_mean_options *options, int64_t size);

/* The mean along `dim`, or of all elements. */
WK_API wk_tensor wk_mean(wk_tensor input, const wk_mean_options *options);

typedef struct wk_prod_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_prod_options;
WK_API void wk_prod_options_init(wk_prod_options *options, int64_t size);

/* Multiplies the elements along `dim`, or all of them. Integers multiply as int64. */
WK_API wk_tensor wk_prod(wk_tensor input, const wk_prod_options *options);

/* Undoes broadcasting: sums `input` down to `size`. */
WK_API wk_tensor wk_sum_to_size(wk_tensor input, const int64_t *size, int64_t size_count);

typedef struct wk_nansum_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_nansum_options;
WK_API void wk_nansum_options_init(wk_nansum_options *options, int64_t size);

/* `sum` that leaves out NaN. */
WK_API wk_tensor wk_nansum(wk_tensor input, const wk_nansum_options *options);

typedef struct wk_nanmean_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_nanmean_options;
WK_API void wk_nanmean_options_init(wk_nanmean_options *options, int64_t size);

/* `mean` that leaves out NaN. */
WK_API wk_tensor wk_nanmean(wk_tensor input, const wk_nanmean_options *options);

typedef struct wk_logsumexp_options {
    int64_t size;
    wk_bool keepdim; /* false */
} wk_logsumexp_options;
WK_API void wk_logsumexp_options_init(wk_logsumexp_options *options, int64_t size);

/* `log(sum(exp(input)))` along `dim`, without overflow. */
WK_API wk_tensor wk_logsumexp(wk_tensor input, const int64_t *dim, int64_t dim_count,
    const wk_logsumexp_options *options);

typedef struct wk_all_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
} wk_all_options;
WK_API void wk_all_options_init(wk_all_options *options, int64_t size);

/* Whether no element along `dim`, or at all, is zero. An empty list reduces nothing. */
WK_API wk_tensor wk_all(wk_tensor input, const wk_all_options *options);

typedef struct wk_any_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
} wk_any_options;
WK_API void wk_any_options_init(wk_any_options *options, int64_t size);

/* Whether some element along `dim`, or at all, is not zero. An empty list reduces nothing. */
WK_API wk_tensor wk_any(wk_tensor input, const wk_any_options *options);

typedef struct wk_count_nonzero_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
} wk_count_nonzero_options;
WK_API void wk_count_nonzero_options_init(wk_count_nonzero_options *options, int64_t size);

/* How many elements along `dim`, or in all, are not zero. */
WK_API wk_tensor wk_count_nonzero(wk_tensor input, const wk_count_nonzero_options *options);

/* Rounding and remainders */

/* Rounds down. */
WK_API wk_tensor wk_floor(wk_tensor input);

/* `floor`, written into `input`. */
WK_API WK_CHECKED wk_status wk_floor_(wk_tensor input);

/* Rounds up. */
WK_API wk_tensor wk_ceil(wk_tensor input);

/* `ceil`, written into `input`. */
WK_API WK_CHECKED wk_status wk_ceil_(wk_tensor input);

/* Rounds toward zero. */
WK_API wk_tensor wk_trunc(wk_tensor input);

/* `trunc`, written into `input`. */
WK_API WK_CHECKED wk_status wk_trunc_(wk_tensor input);

typedef struct wk_round_options {
    int64_t size;
    int64_t decimals; /* 0 */
} wk_round_options;
WK_API void wk_round_options_init(wk_round_options *options, int64_t size);

/* Rounds to the nearest multiple of `10 ** -decimals`, and halves to the even one. */
WK_API wk_tensor wk_round(wk_tensor input, const wk_round_options *options);

/* `round`, written into `input`. */
WK_API WK_CHECKED wk_status wk_round_(wk_tensor input, const wk_round_options *options);

/* `input - trunc(input)`. */
WK_API wk_tensor wk_frac(wk_tensor input);

/* `frac`, written into `input`. */
WK_API WK_CHECKED wk_status wk_frac_(wk_tensor input);

/* `input / other`, rounded down. */
WK_API wk_tensor wk_floor_divide(wk_tensor input, wk_tensor other);

/* `floor_divide`, written into `input`. */
WK_API WK_CHECKED wk_status wk_floor_divide_(wk_tensor input, wk_tensor other);

/* What division rounded down leaves, which has the sign of `other`. */
WK_API wk_tensor wk_remainder(wk_tensor input, wk_tensor other);

/* `remainder`, written into `input`. */
WK_API WK_CHECKED wk_status wk_remainder_(wk_tensor input, wk_tensor other);

/* What division rounded toward zero leaves, which has the sign of `input`. */
WK_API wk_tensor wk_fmod(wk_tensor input, wk_tensor other);

/* `fmod`, written into `input`. */
WK_API WK_CHECKED wk_status wk_fmod_(wk_tensor input, wk_tensor other);

/* Scans */

typedef struct wk_cumsum_options {
    int64_t size;
    wk_dtype dtype;
} wk_cumsum_options;
WK_API void wk_cumsum_options_init(wk_cumsum_options *options, int64_t size);

/* Running sums along `dim`. Integers add up as int64. */
WK_API wk_tensor wk_cumsum(wk_tensor input, int64_t dim, const wk_cumsum_options *options);

/* `cumsum`, written into `input`. */
WK_API WK_CHECKED wk_status wk_cumsum_(wk_tensor input, int64_t dim,
    const wk_cumsum_options *options);

typedef struct wk_cumprod_options {
    int64_t size;
    wk_dtype dtype;
} wk_cumprod_options;
WK_API void wk_cumprod_options_init(wk_cumprod_options *options, int64_t size);

/* Running products along `dim`. Integers multiply as int64. */
WK_API wk_tensor wk_cumprod(wk_tensor input, int64_t dim, const wk_cumprod_options *options);

/* `cumprod`, written into `input`. */
WK_API WK_CHECKED wk_status wk_cumprod_(wk_tensor input, int64_t dim,
    const wk_cumprod_options *options);

/* The largest value, or NaN, so far along `dim`, and where it last stood. */
WK_API WK_CHECKED wk_status wk_cummax(wk_tensor input, int64_t dim, wk_tensor *values_out,
    wk_tensor *indices_out);

/* The smallest value, or NaN, so far along `dim`, and where it last stood. */
WK_API WK_CHECKED wk_status wk_cummin(wk_tensor input, int64_t dim, wk_tensor *values_out,
    wk_tensor *indices_out);

typedef struct wk_diff_options {
    int64_t size;
    int64_t n; /* 1 */
    int64_t dim; /* -1 */
    wk_tensor prepend;
    wk_tensor append;
} wk_diff_options;
WK_API void wk_diff_options_init(wk_diff_options *options, int64_t size);

/* The differences of neighbours along `dim`, taken `n` times, after joining `prepend` and
 * `append`. */
WK_API wk_tensor wk_diff(wk_tensor input, const wk_diff_options *options);

/* Sequences of unequal lengths */

typedef struct wk_pad_sequence_options {
    int64_t size;
    wk_bool batch_first; /* false */
    double padding_value; /* 0.0 */
    wk_padding_side padding_side; /* right */
} wk_pad_sequence_options;
WK_API void wk_pad_sequence_options_init(wk_pad_sequence_options *options, int64_t size);

/* Sequences `[length, ...]` as `[longest, batch, ...]`. */
WK_API wk_tensor wk_pad_sequence(const wk_tensor *sequences, int64_t sequences_count,
    const wk_pad_sequence_options *options);

typedef struct wk_pack_padded_sequence_options {
    int64_t size;
    wk_bool batch_first; /* false */
    wk_bool enforce_sorted; /* true */
} wk_pack_padded_sequence_options;
WK_API void wk_pack_padded_sequence_options_init(wk_pack_padded_sequence_options *options, int64_t size);

/* The elements of `[time, batch, ...]` that lie within `lengths`, step by step with the longest
 * sequence first, and on the CPU how many each step has. Unless `enforce_sorted` says that the
 * sequences are in that order already, also the order and its inverse. */
WK_API WK_CHECKED wk_status wk_pack_padded_sequence(wk_tensor input, wk_tensor lengths,
    const wk_pack_padded_sequence_options *options, wk_tensor *data_out,
    wk_tensor *batch_sizes_out, wk_tensor *sorted_indices_out, wk_tensor *unsorted_indices_out);

typedef struct wk_pad_packed_sequence_options {
    int64_t size;
    wk_tensor unsorted_indices;
    wk_bool batch_first; /* false */
    double padding_value; /* 0.0 */
    wk_bool has_total_length;
    int64_t total_length;
} wk_pad_packed_sequence_options;
WK_API void wk_pad_packed_sequence_options_init(wk_pad_packed_sequence_options *options, int64_t size);

/* Undoes `pack_padded_sequence`, with `total_length` steps or those of the longest sequence. */
WK_API WK_CHECKED wk_status wk_pad_packed_sequence(wk_tensor data, wk_tensor batch_sizes,
    const wk_pad_packed_sequence_options *options, wk_tensor *padded_out, wk_tensor *lengths_out);

/* Softmax */

typedef struct wk_softmax_options {
    int64_t size;
    wk_dtype dtype;
} wk_softmax_options;
WK_API void wk_softmax_options_init(wk_softmax_options *options, int64_t size);

/* `exp(input)`, scaled to add up to 1 along `dim`. With a `dtype`, `input` is converted first. */
WK_API wk_tensor wk_softmax(wk_tensor input, int64_t dim, const wk_softmax_options *options);

typedef struct wk_log_softmax_options {
    int64_t size;
    wk_dtype dtype;
} wk_log_softmax_options;
WK_API void wk_log_softmax_options_init(wk_log_softmax_options *options, int64_t size);

/* The logarithm of `softmax`, which stays finite where that would round to 0. */
WK_API wk_tensor wk_log_softmax(wk_tensor input, int64_t dim,
    const wk_log_softmax_options *options);

typedef struct wk_softmax_implicit_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_dtype dtype;
} wk_softmax_implicit_options;
WK_API void wk_softmax_implicit_options_init(wk_softmax_implicit_options *options, int64_t size);

/* `softmax`, which with no `dim` warns and takes the first of one or three dimensions, or else
 * the second. */
WK_API wk_tensor wk_softmax_implicit(wk_tensor input, const wk_softmax_implicit_options *options);

typedef struct wk_log_softmax_implicit_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_dtype dtype;
} wk_log_softmax_implicit_options;
WK_API void wk_log_softmax_implicit_options_init(wk_log_softmax_implicit_options *options, int64_t size);

/* `log_softmax`, with `dim` as in `softmax_implicit`. */
WK_API wk_tensor wk_log_softmax_implicit(wk_tensor input,
    const wk_log_softmax_implicit_options *options);

typedef struct wk_softmin_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_dtype dtype;
} wk_softmin_options;
WK_API void wk_softmin_options_init(wk_softmin_options *options, int64_t size);

/* `softmax` of `-input`, with `dim` as in `softmax_implicit`. */
WK_API wk_tensor wk_softmin(wk_tensor input, const wk_softmin_options *options);

/* Sorting and order statistics */

typedef struct wk_sort_options {
    int64_t size;
    int64_t dim; /* -1 */
    wk_bool descending; /* false */
} wk_sort_options;
WK_API void wk_sort_options_init(wk_sort_options *options, int64_t size);

/* The values in order along `dim`, and where each came from. Equal ones keep their order, and
 * NaN is the greatest. */
WK_API WK_CHECKED wk_status wk_sort(wk_tensor input, const wk_sort_options *options,
    wk_tensor *values_out, wk_tensor *indices_out);

typedef struct wk_argsort_options {
    int64_t size;
    int64_t dim; /* -1 */
    wk_bool descending; /* false */
} wk_argsort_options;
WK_API void wk_argsort_options_init(wk_argsort_options *options, int64_t size);

/* The indices that `sort` gives. */
WK_API wk_tensor wk_argsort(wk_tensor input, const wk_argsort_options *options);

typedef struct wk_topk_options {
    int64_t size;
    int64_t dim; /* -1 */
    wk_bool largest; /* true */
} wk_topk_options;
WK_API void wk_topk_options_init(wk_topk_options *options, int64_t size);

/* The first `k` results of `sort`, from the largest or the smallest. */
WK_API WK_CHECKED wk_status wk_topk(wk_tensor input, int64_t k, const wk_topk_options *options,
    wk_tensor *values_out, wk_tensor *indices_out);

typedef struct wk_kthvalue_options {
    int64_t size;
    int64_t dim; /* -1 */
    wk_bool keepdim; /* false */
} wk_kthvalue_options;
WK_API void wk_kthvalue_options_init(wk_kthvalue_options *options, int64_t size);

/* The `k`th smallest value along `dim`, counting from 1, and its position. */
WK_API WK_CHECKED wk_status wk_kthvalue(wk_tensor input, int64_t k,
    const wk_kthvalue_options *options, wk_tensor *values_out, wk_tensor *indices_out);

/* The middle value, or the lower of the middle two. It is NaN if any is, or if there is none. */
WK_API wk_tensor wk_median(wk_tensor input);

typedef struct wk_median_along_options {
    int64_t size;
    wk_bool keepdim; /* false */
} wk_median_along_options;
WK_API void wk_median_along_options_init(wk_median_along_options *options, int64_t size);

/* `median` along `dim`, and its position. */
WK_API WK_CHECKED wk_status wk_median_along(wk_tensor input, int64_t dim,
    const wk_median_along_options *options, wk_tensor *values_out, wk_tensor *indices_out);

typedef struct wk_quantile_options {
    int64_t size;
    wk_bool has_dim;
    int64_t dim;
    wk_bool keepdim; /* false */
    wk_quantile_rule interpolation; /* linear */
} wk_quantile_options;
WK_API void wk_quantile_options_init(wk_quantile_options *options, int64_t size);

/* The value with the fraction `q` of the others below it, along `dim` or among all. A list of
 * fractions adds a first dimension. */
WK_API wk_tensor wk_quantile(wk_tensor input, wk_tensor q, const wk_quantile_options *options);

/* Indexing with several tensors */

typedef struct wk_index_put_options {
    int64_t size;
    wk_bool accumulate; /* false */
} wk_index_put_options;
WK_API void wk_index_put_options_init(wk_index_put_options *options, int64_t size);

/* `input` with `values` written or added at `indices`: positions or masks for its leading
 * dimensions, of which an absent one takes its dimension whole. */
WK_API wk_tensor wk_index_put(wk_tensor input, const wk_tensor *indices, int64_t indices_count,
    wk_tensor values, const wk_index_put_options *options);

/* `index_put`, written into `input`. */
WK_API WK_CHECKED wk_status wk_index_put_(wk_tensor input, const wk_tensor *indices,
    int64_t indices_count, wk_tensor values, const wk_index_put_options *options);

/* Triangles and diagonals */

typedef struct wk_tril_options {
    int64_t size;
    int64_t diagonal; /* 0 */
} wk_tril_options;
WK_API void wk_tril_options_init(wk_tril_options *options, int64_t size);

/* Matrices with zeros above a diagonal; a positive one lies above the main. */
WK_API wk_tensor wk_tril(wk_tensor input, const wk_tril_options *options);

/* `tril`, written into `input`. */
WK_API WK_CHECKED wk_status wk_tril_(wk_tensor input, const wk_tril_options *options);

typedef struct wk_triu_options {
    int64_t size;
    int64_t diagonal; /* 0 */
} wk_triu_options;
WK_API void wk_triu_options_init(wk_triu_options *options, int64_t size);

/* Matrices with zeros below a diagonal. */
WK_API wk_tensor wk_triu(wk_tensor input, const wk_triu_options *options);

/* `triu`, written into `input`. */
WK_API WK_CHECKED wk_status wk_triu_(wk_tensor input, const wk_triu_options *options);

typedef struct wk_tril_indices_options {
    int64_t size;
    int64_t offset; /* 0 */
    wk_dtype dtype; /* int64 */
    wk_device device;
} wk_tril_indices_options;
WK_API void wk_tril_indices_options_init(wk_tril_indices_options *options, int64_t size);

/* The rows and the columns of the elements that `tril` keeps, as a matrix of two rows. */
WK_API wk_tensor wk_tril_indices(int64_t row, int64_t col, const wk_tril_indices_options *options);

typedef struct wk_triu_indices_options {
    int64_t size;
    int64_t offset; /* 0 */
    wk_dtype dtype; /* int64 */
    wk_device device;
} wk_triu_indices_options;
WK_API void wk_triu_indices_options_init(wk_triu_indices_options *options, int64_t size);

/* The same for `triu`. */
WK_API wk_tensor wk_triu_indices(int64_t row, int64_t col, const wk_triu_indices_options *options);

typedef struct wk_diag_embed_options {
    int64_t size;
    int64_t offset; /* 0 */
    int64_t dim1; /* -2 */
    int64_t dim2; /* -1 */
} wk_diag_embed_options;
WK_API void wk_diag_embed_options_init(wk_diag_embed_options *options, int64_t size);

/* Square matrices over `dim1` and `dim2`, with the last dimension of `input` on a diagonal. */
WK_API wk_tensor wk_diag_embed(wk_tensor input, const wk_diag_embed_options *options);

typedef struct wk_diag_options {
    int64_t size;
    int64_t diagonal; /* 0 */
} wk_diag_options;
WK_API void wk_diag_options_init(wk_diag_options *options, int64_t size);

/* The matrix with a vector on a diagonal, or a copy of a matrix's diagonal. */
WK_API wk_tensor wk_diag(wk_tensor input, const wk_diag_options *options);

/* The sum of a matrix's main diagonal. */
WK_API wk_tensor wk_trace(wk_tensor input);

/* Sets the main diagonal of a matrix to `fill_value`. */
WK_API WK_CHECKED wk_status wk_fill_diagonal_(wk_tensor input, wk_tensor fill_value);

/* Trigonometry */

/* The sine. */
WK_API wk_tensor wk_sin(wk_tensor input);

/* `sin`, written into `input`. */
WK_API WK_CHECKED wk_status wk_sin_(wk_tensor input);

/* The cosine. */
WK_API wk_tensor wk_cos(wk_tensor input);

/* `cos`, written into `input`. */
WK_API WK_CHECKED wk_status wk_cos_(wk_tensor input);

/* The tangent. */
WK_API wk_tensor wk_tan(wk_tensor input);

/* `tan`, written into `input`. */
WK_API WK_CHECKED wk_status wk_tan_(wk_tensor input);

/* The inverse sine. */
WK_API wk_tensor wk_asin(wk_tensor input);

/* `asin`, written into `input`. */
WK_API WK_CHECKED wk_status wk_asin_(wk_tensor input);

/* The inverse cosine. */
WK_API wk_tensor wk_acos(wk_tensor input);

/* `acos`, written into `input`. */
WK_API WK_CHECKED wk_status wk_acos_(wk_tensor input);

/* The inverse tangent. */
WK_API wk_tensor wk_atan(wk_tensor input);

/* `atan`, written into `input`. */
WK_API WK_CHECKED wk_status wk_atan_(wk_tensor input);

/* The hyperbolic sine. */
WK_API wk_tensor wk_sinh(wk_tensor input);

/* `sinh`, written into `input`. */
WK_API WK_CHECKED wk_status wk_sinh_(wk_tensor input);

/* The hyperbolic cosine. */
WK_API wk_tensor wk_cosh(wk_tensor input);

/* `cosh`, written into `input`. */
WK_API WK_CHECKED wk_status wk_cosh_(wk_tensor input);

/* The inverse hyperbolic tangent. */
WK_API wk_tensor wk_atanh(wk_tensor input);

/* `atanh`, written into `input`. */
WK_API WK_CHECKED wk_status wk_atanh_(wk_tensor input);

/* The angle of the point whose x is `other` and whose y is `input`. */
WK_API wk_tensor wk_atan2(wk_tensor input, wk_tensor other);

/* `atan2`, written into `input`. */
WK_API WK_CHECKED wk_status wk_atan2_(wk_tensor input, wk_tensor other);

/* Variances */

typedef struct wk_var_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool has_unbiased;
    wk_bool unbiased;
    wk_bool keepdim; /* false */
    wk_bool has_correction;
    double correction;
} wk_var_options;
WK_API void wk_var_options_init(wk_var_options *options, int64_t size);

/* The variance along `dim`, or of all elements. The sum of squares is divided by their number
 * less `correction`, which is 1 unless `unbiased` is false. */
WK_API wk_tensor wk_var(wk_tensor input, const wk_var_options *options);

/* `var` of all elements. */
WK_API wk_tensor wk_var_of_all(wk_tensor input, wk_bool unbiased);

typedef struct wk_std_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool has_unbiased;
    wk_bool unbiased;
    wk_bool keepdim; /* false */
    wk_bool has_correction;
    double correction;
} wk_std_options;
WK_API void wk_std_options_init(wk_std_options *options, int64_t size);

/* The square root of `var`, whose gradient at 0 is 0. */
WK_API wk_tensor wk_std(wk_tensor input, const wk_std_options *options);

/* `std` of all elements. */
WK_API wk_tensor wk_std_of_all(wk_tensor input, wk_bool unbiased);

typedef struct wk_var_mean_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool has_unbiased;
    wk_bool unbiased;
    wk_bool keepdim; /* false */
    wk_bool has_correction;
    double correction;
} wk_var_mean_options;
WK_API void wk_var_mean_options_init(wk_var_mean_options *options, int64_t size);

/* `var` and `mean`. */
WK_API WK_CHECKED wk_status wk_var_mean(wk_tensor input, const wk_var_mean_options *options,
    wk_tensor *var_out, wk_tensor *mean_out);

/* `var_mean` of all elements. */
WK_API WK_CHECKED wk_status wk_var_mean_of_all(wk_tensor input, wk_bool unbiased,
    wk_tensor *var_out, wk_tensor *mean_out);

typedef struct wk_std_mean_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool has_unbiased;
    wk_bool unbiased;
    wk_bool keepdim; /* false */
    wk_bool has_correction;
    double correction;
} wk_std_mean_options;
WK_API void wk_std_mean_options_init(wk_std_mean_options *options, int64_t size);

/* `std` and `mean`. */
WK_API WK_CHECKED wk_status wk_std_mean(wk_tensor input, const wk_std_mean_options *options,
    wk_tensor *std_out, wk_tensor *mean_out);

/* `std_mean` of all elements. */
WK_API WK_CHECKED wk_status wk_std_mean_of_all(wk_tensor input, wk_bool unbiased,
    wk_tensor *std_out, wk_tensor *mean_out);

/* Norms */

typedef struct wk_vector_norm_options {
    int64_t size;
    double ord; /* 2.0 */
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_vector_norm_options;
WK_API void wk_vector_norm_options_init(wk_vector_norm_options *options, int64_t size);

/* `sum(abs(x) ** ord) ** (1 / ord)` along `dim`, or over all elements. An infinite `ord` gives
 * the extreme magnitude, and 0 counts the elements that are not zero. */
WK_API wk_tensor wk_vector_norm(wk_tensor x, const wk_vector_norm_options *options);

typedef struct wk_norm_options {
    int64_t size;
    wk_bool has_p;
    double p;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_norm_options;
WK_API void wk_norm_options_init(wk_norm_options *options, int64_t size);

/* `vector_norm` of order `p`, or 2. */
WK_API wk_tensor wk_norm(wk_tensor input, const wk_norm_options *options);

typedef struct wk_norm_named_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_norm_named_options;
WK_API void wk_norm_named_options_init(wk_norm_named_options *options, int64_t size);

/* The Frobenius norm, which is of order 2. The nuclear norm is refused. */
WK_API wk_tensor wk_norm_named(wk_tensor input, wk_norm_name p,
    const wk_norm_named_options *options);

typedef struct wk_linalg_norm_options {
    int64_t size;
    wk_bool has_ord;
    double ord;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_linalg_norm_options;
WK_API void wk_linalg_norm_options_init(wk_linalg_norm_options *options, int64_t size);

/* `vector_norm` along one dimension, and over two the matrix norm of order ±1 or ±infinity. With
 * no `ord`, the root of the sum of squares. */
WK_API wk_tensor wk_linalg_norm(wk_tensor A, const wk_linalg_norm_options *options);

typedef struct wk_linalg_norm_named_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
    wk_bool keepdim; /* false */
    wk_dtype dtype;
} wk_linalg_norm_named_options;
WK_API void wk_linalg_norm_named_options_init(wk_linalg_norm_named_options *options, int64_t size);

/* The Frobenius norm over two dimensions. The nuclear norm is refused. */
WK_API wk_tensor wk_linalg_norm_named(wk_tensor A, wk_norm_name ord,
    const wk_linalg_norm_named_options *options);

typedef struct wk_dist_options {
    int64_t size;
    double p; /* 2.0 */
} wk_dist_options;
WK_API void wk_dist_options_init(wk_dist_options *options, int64_t size);

/* `vector_norm` of the difference. */
WK_API wk_tensor wk_dist(wk_tensor input, wk_tensor other, const wk_dist_options *options);

/* Views */

/* The same memory with another shape, in which one size may be -1. Fails if that needs a copy. */
WK_API wk_tensor wk_view(wk_tensor input, const int64_t *size, int64_t size_count);

/* The same bytes as elements of another dtype, with no gradient. If its size differs, so does
 * the last dimension, which must have no gaps. */
WK_API wk_tensor wk_view_dtype(wk_tensor input, wk_dtype dtype);

/* The same elements with another shape, in which one size may be -1; a view where possible. */
WK_API wk_tensor wk_reshape(wk_tensor input, const int64_t *shape, int64_t shape_count);

/* A view with a new dimension of size 1 at `dim`. */
WK_API wk_tensor wk_unsqueeze(wk_tensor input, int64_t dim);

typedef struct wk_squeeze_options {
    int64_t size;
    const int64_t *dim;
    int64_t dim_count;
} wk_squeeze_options;
WK_API void wk_squeeze_options_init(wk_squeeze_options *options, int64_t size);

/* A view without those of the dimensions `dim`, or of all, that have size 1. */
WK_API wk_tensor wk_squeeze(wk_tensor input, const wk_squeeze_options *options);

/* A view with the dimensions in the order `dims`. */
WK_API wk_tensor wk_permute(wk_tensor input, const int64_t *dims, int64_t dims_count);

/* A view with two dimensions swapped. */
WK_API wk_tensor wk_transpose(wk_tensor input, int64_t dim0, int64_t dim1);

/* A view that repeats dimensions of size 1 and may add leading ones; -1 keeps a size. */
WK_API wk_tensor wk_expand(wk_tensor input, const int64_t *size, int64_t size_count);

typedef struct wk_slice_options {
    int64_t size;
    wk_bool has_start;
    int64_t start;
    wk_bool has_end;
    int64_t end;
    int64_t step; /* 1 */
} wk_slice_options;
WK_API void wk_slice_options_init(wk_slice_options *options, int64_t size);

/* A view of every `step`th position from `start` up to `end`, which are clamped to the
 * dimension. */
WK_API wk_tensor wk_slice(wk_tensor input, int64_t dim, const wk_slice_options *options);

/* A view of `length` positions from `start`. */
WK_API wk_tensor wk_narrow(wk_tensor input, int64_t dim, int64_t start, int64_t length);

/* A view of one position of `dim`, without that dimension. */
WK_API wk_tensor wk_select(wk_tensor input, int64_t dim, int64_t index);

typedef struct wk_diagonal_options {
    int64_t size;
    int64_t offset; /* 0 */
    int64_t dim1; /* 0 */
    int64_t dim2; /* 1 */
} wk_diagonal_options;
WK_API void wk_diagonal_options_init(wk_diagonal_options *options, int64_t size);

/* A view of a diagonal of two dimensions, as the last one. A positive `offset` is above the
 * main. */
WK_API wk_tensor wk_diagonal(wk_tensor input, const wk_diagonal_options *options);

/* A view of windows of `size` positions, `step` apart, whose contents are a new last dimension. */
WK_API wk_tensor wk_unfold(wk_tensor input, int64_t dimension, int64_t size, int64_t step);

typedef struct wk_as_strided_options {
    int64_t size;
    wk_bool has_storage_offset;
    int64_t storage_offset;
} wk_as_strided_options;
WK_API void wk_as_strided_options_init(wk_as_strided_options *options, int64_t size);

/* Any view of the memory of `input` that lies inside it. */
WK_API wk_tensor wk_as_strided(wk_tensor input, const int64_t *size, int64_t size_count,
    const int64_t *stride, int64_t stride_count, const wk_as_strided_options *options);

/* Convolution of volumes */

typedef struct wk_conv3d_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
} wk_conv3d_options;
WK_API void wk_conv3d_options_init(wk_conv3d_options *options, int64_t size);

/* `conv1d` over depth, height and width. Each list has one value, or one for each. */
WK_API wk_tensor wk_conv3d(wk_tensor input, wk_tensor weight, const wk_conv3d_options *options);

typedef struct wk_conv3d_padded_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    wk_conv_padding padding; /* same */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
} wk_conv3d_padded_options;
WK_API void wk_conv3d_padded_options_init(wk_conv3d_padded_options *options, int64_t size);

/* `conv3d` with no padding (`valid`), or with as much as keeps the size (`same`). */
WK_API wk_tensor wk_conv3d_padded(wk_tensor input, wk_tensor weight,
    const wk_conv3d_padded_options *options);

typedef struct wk_conv_transpose3d_options {
    int64_t size;
    wk_tensor bias;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *output_padding;
    int64_t output_padding_count; /* 0 */
    int64_t groups; /* 1 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
} wk_conv_transpose3d_options;
WK_API void wk_conv_transpose3d_options_init(wk_conv_transpose3d_options *options, int64_t size);

/* `conv_transpose1d` over depth, height and width. */
WK_API wk_tensor wk_conv_transpose3d(wk_tensor input, wk_tensor weight,
    const wk_conv_transpose3d_options *options);

/* Pooling of volumes */

typedef struct wk_max_pool3d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_bool ceil_mode; /* false */
    wk_bool return_indices; /* false */
} wk_max_pool3d_options;
WK_API void wk_max_pool3d_options_init(wk_max_pool3d_options *options, int64_t size);

/* `max_pool1d` over depth, height and width. An index counts a channel's elements plane by
 * plane. */
WK_API WK_CHECKED wk_status wk_max_pool3d(wk_tensor input, const int64_t *kernel_size,
    int64_t kernel_size_count, const wk_max_pool3d_options *options, wk_tensor *output_out,
    wk_tensor *indices_out);

typedef struct wk_avg_pool3d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    wk_bool ceil_mode; /* false */
    wk_bool count_include_pad; /* true */
    wk_bool has_divisor_override;
    int64_t divisor_override;
} wk_avg_pool3d_options;
WK_API void wk_avg_pool3d_options_init(wk_avg_pool3d_options *options, int64_t size);

/* `avg_pool2d` over depth, height and width, of a floating-point input. */
WK_API wk_tensor wk_avg_pool3d(wk_tensor input, const int64_t *kernel_size,
    int64_t kernel_size_count, const wk_avg_pool3d_options *options);

typedef struct wk_adaptive_max_pool3d_options {
    int64_t size;
    wk_bool return_indices; /* false */
} wk_adaptive_max_pool3d_options;
WK_API void wk_adaptive_max_pool3d_options_init(wk_adaptive_max_pool3d_options *options, int64_t size);

/* `adaptive_max_pool1d` over depth, height and width. */
WK_API WK_CHECKED wk_status wk_adaptive_max_pool3d(wk_tensor input, const int64_t *output_size,
    int64_t output_size_count, const wk_adaptive_max_pool3d_options *options,
    wk_tensor *output_out, wk_tensor *indices_out);

/* `adaptive_avg_pool1d` over depth, height and width. */
WK_API wk_tensor wk_adaptive_avg_pool3d(wk_tensor input, const int64_t *output_size,
    int64_t output_size_count);

/* Sliding windows */

typedef struct wk_im2col_options {
    int64_t size;
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *stride;
    int64_t stride_count; /* 1 */
} wk_im2col_options;
WK_API void wk_im2col_options_init(wk_im2col_options *options, int64_t size);

/* What a window sees at each position in images, as `[batch, channels * kernel, positions]`. */
WK_API wk_tensor wk_im2col(wk_tensor input, const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_im2col_options *options);

typedef struct wk_col2im_options {
    int64_t size;
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *stride;
    int64_t stride_count; /* 1 */
} wk_col2im_options;
WK_API void wk_col2im_options_init(wk_col2im_options *options, int64_t size);

/* Images in which each pixel is the sum of the elements that `im2col` would take from it. */
WK_API wk_tensor wk_col2im(wk_tensor input, const int64_t *output_size, int64_t output_size_count,
    const int64_t *kernel_size, int64_t kernel_size_count, const wk_col2im_options *options);

#endif
