/* Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them. Generated
 * by tools/generate.py from the declarations in src. Do not edit. */
/* clang-format off */

#ifndef WICK_NN_GEN_H
#define WICK_NN_GEN_H

#include <wick/nn.h>

typedef int64_t wk_nonlinearity;
enum {
    WK_NONLINEARITY_LINEAR,
    WK_NONLINEARITY_CONV1D,
    WK_NONLINEARITY_CONV2D,
    WK_NONLINEARITY_CONV3D,
    WK_NONLINEARITY_CONV_TRANSPOSE1D,
    WK_NONLINEARITY_CONV_TRANSPOSE2D,
    WK_NONLINEARITY_CONV_TRANSPOSE3D,
    WK_NONLINEARITY_SIGMOID,
    WK_NONLINEARITY_TANH,
    WK_NONLINEARITY_RELU,
    WK_NONLINEARITY_LEAKY_RELU,
    WK_NONLINEARITY_SELU
};

typedef int64_t wk_fan_mode;
enum {
    WK_FAN_MODE_FAN_IN,
    WK_FAN_MODE_FAN_OUT
};

typedef int64_t wk_padding_mode;
enum {
    WK_PADDING_MODE_ZEROS,
    WK_PADDING_MODE_REFLECT,
    WK_PADDING_MODE_REPLICATE,
    WK_PADDING_MODE_CIRCULAR
};

typedef int64_t wk_rnn_nonlinearity;
enum {
    WK_RNN_NONLINEARITY_TANH,
    WK_RNN_NONLINEARITY_RELU
};

/* Activations and dropout as modules */

/* `relu` as a module. */
WK_API wk_module wk_nn_relu(void);

/* `sigmoid` as a module. */
WK_API wk_module wk_nn_sigmoid(void);

/* `tanh` as a module. */
WK_API wk_module wk_nn_tanh(void);

/* `silu` as a module. */
WK_API wk_module wk_nn_silu(void);

/* `selu` as a module. */
WK_API wk_module wk_nn_selu(void);

/* `mish` as a module. */
WK_API wk_module wk_nn_mish(void);

typedef struct wk_nn_gelu_options {
    int64_t size;
    wk_approximation approximate; /* none */
} wk_nn_gelu_options;
WK_API void wk_nn_gelu_options_init(wk_nn_gelu_options *options, int64_t size);

/* `gelu` as a module. */
WK_API wk_module wk_nn_gelu(const wk_nn_gelu_options *options);

typedef struct wk_nn_leaky_relu_options {
    int64_t size;
    double negative_slope; /* 0.01 */
} wk_nn_leaky_relu_options;
WK_API void wk_nn_leaky_relu_options_init(wk_nn_leaky_relu_options *options, int64_t size);

/* `leaky_relu` as a module. */
WK_API wk_module wk_nn_leaky_relu(const wk_nn_leaky_relu_options *options);

typedef struct wk_nn_elu_options {
    int64_t size;
    double alpha; /* 1.0 */
} wk_nn_elu_options;
WK_API void wk_nn_elu_options_init(wk_nn_elu_options *options, int64_t size);

/* `elu` as a module. */
WK_API wk_module wk_nn_elu(const wk_nn_elu_options *options);

typedef struct wk_nn_softplus_options {
    int64_t size;
    double beta; /* 1.0 */
    double threshold; /* 20.0 */
} wk_nn_softplus_options;
WK_API void wk_nn_softplus_options_init(wk_nn_softplus_options *options, int64_t size);

/* `softplus` as a module. */
WK_API wk_module wk_nn_softplus(const wk_nn_softplus_options *options);

typedef struct wk_nn_prelu_options {
    int64_t size;
    int64_t num_parameters; /* 1 */
    double init; /* 0.25 */
    wk_device device;
    wk_dtype dtype;
} wk_nn_prelu_options;
WK_API void wk_nn_prelu_options_init(wk_nn_prelu_options *options, int64_t size);

/* `prelu` with a "weight", which starts at `init`. */
WK_API wk_module wk_nn_prelu(const wk_nn_prelu_options *options);

/* `softmax` as a module. */
WK_API wk_module wk_nn_softmax(int64_t dim);

/* `log_softmax` as a module. */
WK_API wk_module wk_nn_log_softmax(int64_t dim);

typedef struct wk_nn_dropout_options {
    int64_t size;
    double p; /* 0.5 */
} wk_nn_dropout_options;
WK_API void wk_nn_dropout_options_init(wk_nn_dropout_options *options, int64_t size);

/* `dropout` while the module is training. */
WK_API wk_module wk_nn_dropout(const wk_nn_dropout_options *options);

typedef struct wk_nn_dropout2d_options {
    int64_t size;
    double p; /* 0.5 */
} wk_nn_dropout2d_options;
WK_API void wk_nn_dropout2d_options_init(wk_nn_dropout2d_options *options, int64_t size);

/* `dropout2d` while the module is training. */
WK_API wk_module wk_nn_dropout2d(const wk_nn_dropout2d_options *options);

/* Attention as a module */

typedef struct wk_nn_multihead_attention_options {
    int64_t size;
    double dropout; /* 0.0 */
    wk_bool bias; /* true */
    wk_bool add_bias_kv; /* false */
    wk_bool add_zero_attn; /* false */
    wk_bool has_kdim;
    int64_t kdim;
    wk_bool has_vdim;
    int64_t vdim;
    wk_bool batch_first; /* false */
    wk_device device;
    wk_dtype dtype;
    wk_bool is_causal; /* false */
} wk_nn_multihead_attention_options;
WK_API void wk_nn_multihead_attention_options_init(wk_nn_multihead_attention_options *options, int64_t size);

/* From (query, key, value, key_padding_mask, attn_mask) to (output, weights), where `key`
 * defaults to `query` and `value` to `key`. It has "in_proj_weight" or else "q_proj_weight",
 * "k_proj_weight" and "v_proj_weight"; "in_proj_bias", "bias_k", "bias_v", "out_proj.weight" and
 * "out_proj.bias". */
WK_API wk_module wk_nn_multihead_attention(int64_t embed_dim, int64_t num_heads,
    const wk_nn_multihead_attention_options *options);

/* Initialises attention's input projections (Xavier, uniform), its two biases (0), and "bias_k"
 * and "bias_v" (Xavier, normal). "out_proj.weight" is that of a linear layer. */
WK_API WK_CHECKED wk_status wk_reset_attention(const wk_tensor *projections,
    int64_t projections_count, const wk_tensor *biases, int64_t biases_count,
    const wk_tensor *bias_kv, int64_t bias_kv_count);

/* Clipping gradients */

typedef struct wk_clip_grad_norm__options {
    int64_t size;
    double norm_type; /* 2.0 */
    wk_bool error_if_nonfinite; /* false */
} wk_clip_grad_norm__options;
WK_API void wk_clip_grad_norm__options_init(wk_clip_grad_norm__options *options, int64_t size);

/* Scales the gradients so that their norm, as one vector, is at most `max_norm`, and returns the
 * norm that they had. Only `error_if_nonfinite` waits for the device. */
WK_API wk_tensor wk_clip_grad_norm_(const wk_tensor *parameters, int64_t parameters_count,
    double max_norm, const wk_clip_grad_norm__options *options);

/* Clamps each element of the gradients to `[-clip_value, clip_value]`. */
WK_API WK_CHECKED wk_status wk_clip_grad_value_(const wk_tensor *parameters,
    int64_t parameters_count, double clip_value);

/* Initialisers */

typedef struct wk_init_calculate_gain_options {
    int64_t size;
    wk_bool has_param;
    double param;
} wk_init_calculate_gain_options;
WK_API void wk_init_calculate_gain_options_init(wk_init_calculate_gain_options *options, int64_t size);

/* The factor that keeps a signal's size through `nonlinearity`. `param` is a leaky ReLU's slope. */
WK_API WK_CHECKED wk_status wk_init_calculate_gain(wk_nonlinearity nonlinearity,
    const wk_init_calculate_gain_options *options, double *result);

typedef struct wk_init_uniform__options {
    int64_t size;
    double a; /* 0.0 */
    double b; /* 1.0 */
    wk_generator generator;
} wk_init_uniform__options;
WK_API void wk_init_uniform__options_init(wk_init_uniform__options *options, int64_t size);

/* Draws from `[a, b)`. No initialiser is recorded for backward, so each may write to a
 * parameter. */
WK_API WK_CHECKED wk_status wk_init_uniform_(wk_tensor tensor,
    const wk_init_uniform__options *options);

typedef struct wk_init_normal__options {
    int64_t size;
    double mean; /* 0.0 */
    double std; /* 1.0 */
    wk_generator generator;
} wk_init_normal__options;
WK_API void wk_init_normal__options_init(wk_init_normal__options *options, int64_t size);

/* Draws from a normal distribution. */
WK_API WK_CHECKED wk_status wk_init_normal_(wk_tensor tensor,
    const wk_init_normal__options *options);

typedef struct wk_init_trunc_normal__options {
    int64_t size;
    double mean; /* 0.0 */
    double std; /* 1.0 */
    double a; /* -2.0 */
    double b; /* 2.0 */
    wk_generator generator;
} wk_init_trunc_normal__options;
WK_API void wk_init_trunc_normal__options_init(wk_init_trunc_normal__options *options, int64_t size);

/* Draws from the part of a normal distribution that lies in `[a, b]`. */
WK_API WK_CHECKED wk_status wk_init_trunc_normal_(wk_tensor tensor,
    const wk_init_trunc_normal__options *options);

/* Sets every element to `val`. */
WK_API WK_CHECKED wk_status wk_init_constant_(wk_tensor tensor, wk_tensor val);

/* Sets every element to 1. */
WK_API WK_CHECKED wk_status wk_init_ones_(wk_tensor tensor);

/* Sets every element to 0. */
WK_API WK_CHECKED wk_status wk_init_zeros_(wk_tensor tensor);

/* Makes a matrix 1 on its diagonal and 0 elsewhere. */
WK_API WK_CHECKED wk_status wk_init_eye_(wk_tensor tensor);

typedef struct wk_init_xavier_uniform__options {
    int64_t size;
    double gain; /* 1.0 */
    wk_generator generator;
} wk_init_xavier_uniform__options;
WK_API void wk_init_xavier_uniform__options_init(wk_init_xavier_uniform__options *options, int64_t size);

/* Uniform, with the standard deviation `gain * sqrt(2 / (fan_in + fan_out))`. */
WK_API WK_CHECKED wk_status wk_init_xavier_uniform_(wk_tensor tensor,
    const wk_init_xavier_uniform__options *options);

typedef struct wk_init_xavier_normal__options {
    int64_t size;
    double gain; /* 1.0 */
    wk_generator generator;
} wk_init_xavier_normal__options;
WK_API void wk_init_xavier_normal__options_init(wk_init_xavier_normal__options *options, int64_t size);

/* Normal, with the standard deviation `gain * sqrt(2 / (fan_in + fan_out))`. */
WK_API WK_CHECKED wk_status wk_init_xavier_normal_(wk_tensor tensor,
    const wk_init_xavier_normal__options *options);

typedef struct wk_init_kaiming_uniform__options {
    int64_t size;
    double a; /* 0.0 */
    wk_fan_mode mode; /* fan_in */
    wk_nonlinearity nonlinearity; /* leaky_relu */
    wk_generator generator;
} wk_init_kaiming_uniform__options;
WK_API void wk_init_kaiming_uniform__options_init(wk_init_kaiming_uniform__options *options, int64_t size);

/* Uniform, with the standard deviation `calculate_gain(nonlinearity, a) / sqrt(fan)`. */
WK_API WK_CHECKED wk_status wk_init_kaiming_uniform_(wk_tensor tensor,
    const wk_init_kaiming_uniform__options *options);

typedef struct wk_init_kaiming_normal__options {
    int64_t size;
    double a; /* 0.0 */
    wk_fan_mode mode; /* fan_in */
    wk_nonlinearity nonlinearity; /* leaky_relu */
    wk_generator generator;
} wk_init_kaiming_normal__options;
WK_API void wk_init_kaiming_normal__options_init(wk_init_kaiming_normal__options *options, int64_t size);

/* Normal, with the standard deviation `calculate_gain(nonlinearity, a) / sqrt(fan)`. */
WK_API WK_CHECKED wk_status wk_init_kaiming_normal_(wk_tensor tensor,
    const wk_init_kaiming_normal__options *options);

typedef struct wk_init_orthogonal__options {
    int64_t size;
    double gain; /* 1.0 */
    wk_generator generator;
} wk_init_orthogonal__options;
WK_API void wk_init_orthogonal__options_init(wk_init_orthogonal__options *options, int64_t size);

/* `gain` times a random matrix whose rows, or else columns, are orthonormal. Dimensions after
 * the first count as one. */
WK_API WK_CHECKED wk_status wk_init_orthogonal_(wk_tensor tensor,
    const wk_init_orthogonal__options *options);

/* Linear, convolution and embedding layers */

typedef struct wk_nn_linear_options {
    int64_t size;
    wk_bool bias; /* true */
    wk_device device;
    wk_dtype dtype;
} wk_nn_linear_options;
WK_API void wk_nn_linear_options_init(wk_nn_linear_options *options, int64_t size);

/* `linear` with a "weight" and a "bias". */
WK_API wk_module wk_nn_linear(int64_t in_features, int64_t out_features,
    const wk_nn_linear_options *options);

typedef struct wk_nn_bilinear_options {
    int64_t size;
    wk_bool bias; /* true */
    wk_device device;
    wk_dtype dtype;
} wk_nn_bilinear_options;
WK_API void wk_nn_bilinear_options_init(wk_nn_bilinear_options *options, int64_t size);

/* `bilinear` with a "weight" and a "bias", from (input1, input2), where `input2` defaults to
 * `input1`. */
WK_API wk_module wk_nn_bilinear(int64_t in1_features, int64_t in2_features, int64_t out_features,
    const wk_nn_bilinear_options *options);

/* Initialises the tensors of a bilinear layer: uniform within `1 / sqrt(in1_features)`. */
WK_API WK_CHECKED wk_status wk_reset_bilinear(wk_tensor weight, wk_tensor bias);

typedef struct wk_nn_conv1d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
    wk_bool bias; /* true */
    wk_padding_mode padding_mode; /* zeros */
    wk_device device;
    wk_dtype dtype;
} wk_nn_conv1d_options;
WK_API void wk_nn_conv1d_options_init(wk_nn_conv1d_options *options, int64_t size);

/* `conv1d` with a "weight" and a "bias". */
WK_API wk_module wk_nn_conv1d(int64_t in_channels, int64_t out_channels,
    const int64_t *kernel_size, int64_t kernel_size_count, const wk_nn_conv1d_options *options);

typedef struct wk_nn_conv2d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
    wk_bool bias; /* true */
    wk_padding_mode padding_mode; /* zeros */
    wk_device device;
    wk_dtype dtype;
} wk_nn_conv2d_options;
WK_API void wk_nn_conv2d_options_init(wk_nn_conv2d_options *options, int64_t size);

/* `conv2d` with a "weight" and a "bias". */
WK_API wk_module wk_nn_conv2d(int64_t in_channels, int64_t out_channels,
    const int64_t *kernel_size, int64_t kernel_size_count, const wk_nn_conv2d_options *options);

typedef struct wk_nn_conv3d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    int64_t groups; /* 1 */
    wk_bool bias; /* true */
    wk_padding_mode padding_mode; /* zeros */
    wk_device device;
    wk_dtype dtype;
} wk_nn_conv3d_options;
WK_API void wk_nn_conv3d_options_init(wk_nn_conv3d_options *options, int64_t size);

/* `conv3d` with a "weight" and a "bias". */
WK_API wk_module wk_nn_conv3d(int64_t in_channels, int64_t out_channels,
    const int64_t *kernel_size, int64_t kernel_size_count, const wk_nn_conv3d_options *options);

typedef struct wk_nn_conv_transpose1d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *output_padding;
    int64_t output_padding_count; /* 0 */
    int64_t groups; /* 1 */
    wk_bool bias; /* true */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_device device;
    wk_dtype dtype;
} wk_nn_conv_transpose1d_options;
WK_API void wk_nn_conv_transpose1d_options_init(wk_nn_conv_transpose1d_options *options, int64_t size);

/* `conv_transpose1d` with a "weight" and a "bias". */
WK_API wk_module wk_nn_conv_transpose1d(int64_t in_channels, int64_t out_channels,
    const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_conv_transpose1d_options *options);

typedef struct wk_nn_conv_transpose2d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *output_padding;
    int64_t output_padding_count; /* 0 */
    int64_t groups; /* 1 */
    wk_bool bias; /* true */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_device device;
    wk_dtype dtype;
} wk_nn_conv_transpose2d_options;
WK_API void wk_nn_conv_transpose2d_options_init(wk_nn_conv_transpose2d_options *options, int64_t size);

/* `conv_transpose2d` with a "weight" and a "bias". */
WK_API wk_module wk_nn_conv_transpose2d(int64_t in_channels, int64_t out_channels,
    const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_conv_transpose2d_options *options);

typedef struct wk_nn_conv_transpose3d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count; /* 1 */
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *output_padding;
    int64_t output_padding_count; /* 0 */
    int64_t groups; /* 1 */
    wk_bool bias; /* true */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_device device;
    wk_dtype dtype;
} wk_nn_conv_transpose3d_options;
WK_API void wk_nn_conv_transpose3d_options_init(wk_nn_conv_transpose3d_options *options, int64_t size);

/* `conv_transpose3d` with a "weight" and a "bias". */
WK_API wk_module wk_nn_conv_transpose3d(int64_t in_channels, int64_t out_channels,
    const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_conv_transpose3d_options *options);

/* Initialises the tensors of a linear or convolution layer: uniform within `1 / sqrt(fan_in)`. */
WK_API WK_CHECKED wk_status wk_reset_linear(wk_tensor weight, wk_tensor bias);

typedef struct wk_nn_embedding_options {
    int64_t size;
    wk_bool has_padding_idx;
    int64_t padding_idx;
    wk_bool has_max_norm;
    double max_norm;
    double norm_type; /* 2.0 */
    wk_bool scale_grad_by_freq; /* false */
    wk_device device;
    wk_dtype dtype;
} wk_nn_embedding_options;
WK_API void wk_nn_embedding_options_init(wk_nn_embedding_options *options, int64_t size);

/* `embedding` with a "weight". */
WK_API wk_module wk_nn_embedding(int64_t num_embeddings, int64_t embedding_dim,
    const wk_nn_embedding_options *options);

typedef struct wk_reset_embedding_options {
    int64_t size;
    wk_bool has_padding_idx;
    int64_t padding_idx;
} wk_reset_embedding_options;
WK_API void wk_reset_embedding_options_init(wk_reset_embedding_options *options, int64_t size);

/* Initialises an embedding: standard normal, with zeros in the row `padding_idx`. */
WK_API WK_CHECKED wk_status wk_reset_embedding(wk_tensor weight,
    const wk_reset_embedding_options *options);

/* Modules */

typedef struct wk_nn_sequential_options {
    int64_t size;
    const char *names;
} wk_nn_sequential_options;
WK_API void wk_nn_sequential_options_init(wk_nn_sequential_options *options, int64_t size);

/* Runs `modules` in order. Their tensors' names begin with their numbers, or with the words of
 * `names`, such as "encoder head". It is also how a model with its own forward gathers its
 * parts. */
WK_API wk_module wk_nn_sequential(const wk_module *modules, int64_t modules_count,
    const wk_nn_sequential_options *options);

/* The module's output. A recurrent layer starts from zeros, and attention attends to `input`
 * itself. */
WK_API wk_tensor wk_forward(wk_module module, wk_tensor input);

/* All the outputs of a layer that has several, from all its inputs, which its constructor lists.
 * Any input but the first may be absent or left out. */
WK_API wk_list wk_forward_all(wk_module module, const wk_tensor *inputs, int64_t inputs_count);

/* The tensors that training changes, each once. */
WK_API wk_list wk_module_parameters(wk_module module);

/* Its other tensors, such as running statistics. */
WK_API wk_list wk_module_buffers(wk_module module);

/* The parameter or buffer with PyTorch's name, such as "bias" or "0.weight". It is absent if the
 * layer's options leave it out. */
WK_API wk_tensor wk_module_tensor(wk_module module, const char *name);

/* Chooses between training, as at first, and evaluation, for dropout and running statistics. */
WK_API WK_CHECKED wk_status wk_module_train(wk_module module, wk_bool mode);

typedef struct wk_module_to_options {
    int64_t size;
    wk_device device;
    wk_dtype dtype;
} wk_module_to_options;
WK_API void wk_module_to_options_init(wk_module_to_options *options, int64_t size);

/* Moves its tensors and their gradients, which keep their handles. Only floats change dtype. */
WK_API WK_CHECKED wk_status wk_module_to(wk_module module, const wk_module_to_options *options);

/* Normalization layers */

typedef struct wk_nn_batch_norm_options {
    int64_t size;
    double eps; /* 1e-05 */
    double momentum; /* 0.1 */
    wk_bool affine; /* true */
    wk_bool track_running_stats; /* true */
    wk_device device;
    wk_dtype dtype;
    wk_bool bias; /* true */
} wk_nn_batch_norm_options;
WK_API void wk_nn_batch_norm_options_init(wk_nn_batch_norm_options *options, int64_t size);

/* `batch_norm` with a "weight" and a "bias", and the buffers "running_mean", "running_var" and
 * "num_batches_tracked". */
WK_API wk_module wk_nn_batch_norm(int64_t num_features, const wk_nn_batch_norm_options *options);

typedef struct wk_nn_instance_norm_options {
    int64_t size;
    double eps; /* 1e-05 */
    double momentum; /* 0.1 */
    wk_bool affine; /* false */
    wk_bool track_running_stats; /* false */
    wk_device device;
    wk_dtype dtype;
    wk_bool bias; /* true */
} wk_nn_instance_norm_options;
WK_API void wk_nn_instance_norm_options_init(wk_nn_instance_norm_options *options, int64_t size);

/* `instance_norm` with the tensors of `nn_batch_norm`. */
WK_API wk_module wk_nn_instance_norm(int64_t num_features,
    const wk_nn_instance_norm_options *options);

typedef struct wk_nn_group_norm_options {
    int64_t size;
    double eps; /* 1e-05 */
    wk_bool affine; /* true */
    wk_device device;
    wk_dtype dtype;
    wk_bool bias; /* true */
} wk_nn_group_norm_options;
WK_API void wk_nn_group_norm_options_init(wk_nn_group_norm_options *options, int64_t size);

/* `group_norm` with a "weight" and a "bias". */
WK_API wk_module wk_nn_group_norm(int64_t num_groups, int64_t num_channels,
    const wk_nn_group_norm_options *options);

typedef struct wk_nn_layer_norm_options {
    int64_t size;
    double eps; /* 1e-05 */
    wk_bool elementwise_affine; /* true */
    wk_bool bias; /* true */
    wk_device device;
    wk_dtype dtype;
} wk_nn_layer_norm_options;
WK_API void wk_nn_layer_norm_options_init(wk_nn_layer_norm_options *options, int64_t size);

/* `layer_norm` with a "weight" and a "bias". */
WK_API wk_module wk_nn_layer_norm(const int64_t *normalized_shape, int64_t normalized_shape_count,
    const wk_nn_layer_norm_options *options);

typedef struct wk_nn_rms_norm_options {
    int64_t size;
    wk_bool has_eps;
    double eps;
    wk_bool elementwise_affine; /* true */
    wk_device device;
    wk_dtype dtype;
} wk_nn_rms_norm_options;
WK_API void wk_nn_rms_norm_options_init(wk_nn_rms_norm_options *options, int64_t size);

/* `rms_norm` with a "weight". */
WK_API wk_module wk_nn_rms_norm(const int64_t *normalized_shape, int64_t normalized_shape_count,
    const wk_nn_rms_norm_options *options);

typedef struct wk_reset_norm_options {
    int64_t size;
    wk_tensor weight;
    wk_tensor bias;
    wk_tensor running_mean;
    wk_tensor running_var;
    wk_tensor num_batches_tracked;
} wk_reset_norm_options;
WK_API void wk_reset_norm_options_init(wk_reset_norm_options *options, int64_t size);

/* Initialises those that are given: `weight` and `running_var` to 1, and the rest to 0. */
WK_API WK_CHECKED wk_status wk_reset_norm(const wk_reset_norm_options *options);

/* Pooling layers */

typedef struct wk_nn_max_pool1d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_bool ceil_mode; /* false */
} wk_nn_max_pool1d_options;
WK_API void wk_nn_max_pool1d_options_init(wk_nn_max_pool1d_options *options, int64_t size);

/* `max_pool1d` as a module. */
WK_API wk_module wk_nn_max_pool1d(const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_max_pool1d_options *options);

typedef struct wk_nn_max_pool2d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    const int64_t *dilation;
    int64_t dilation_count; /* 1 */
    wk_bool ceil_mode; /* false */
} wk_nn_max_pool2d_options;
WK_API void wk_nn_max_pool2d_options_init(wk_nn_max_pool2d_options *options, int64_t size);

/* `max_pool2d` as a module. */
WK_API wk_module wk_nn_max_pool2d(const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_max_pool2d_options *options);

typedef struct wk_nn_avg_pool1d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    wk_bool ceil_mode; /* false */
    wk_bool count_include_pad; /* true */
} wk_nn_avg_pool1d_options;
WK_API void wk_nn_avg_pool1d_options_init(wk_nn_avg_pool1d_options *options, int64_t size);

/* `avg_pool1d` as a module. */
WK_API wk_module wk_nn_avg_pool1d(const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_avg_pool1d_options *options);

typedef struct wk_nn_avg_pool2d_options {
    int64_t size;
    const int64_t *stride;
    int64_t stride_count;
    const int64_t *padding;
    int64_t padding_count; /* 0 */
    wk_bool ceil_mode; /* false */
    wk_bool count_include_pad; /* true */
} wk_nn_avg_pool2d_options;
WK_API void wk_nn_avg_pool2d_options_init(wk_nn_avg_pool2d_options *options, int64_t size);

/* `avg_pool2d` as a module. */
WK_API wk_module wk_nn_avg_pool2d(const int64_t *kernel_size, int64_t kernel_size_count,
    const wk_nn_avg_pool2d_options *options);

/* `adaptive_max_pool1d` as a module. */
WK_API wk_module wk_nn_adaptive_max_pool1d(const int64_t *output_size, int64_t output_size_count);

/* `adaptive_max_pool2d` as a module. */
WK_API wk_module wk_nn_adaptive_max_pool2d(const int64_t *output_size, int64_t output_size_count);

/* `adaptive_avg_pool1d` as a module. */
WK_API wk_module wk_nn_adaptive_avg_pool1d(const int64_t *output_size, int64_t output_size_count);

/* `adaptive_avg_pool2d` as a module. */
WK_API wk_module wk_nn_adaptive_avg_pool2d(const int64_t *output_size, int64_t output_size_count);

typedef struct wk_nn_flatten_options {
    int64_t size;
    int64_t start_dim; /* 1 */
    int64_t end_dim; /* -1 */
} wk_nn_flatten_options;
WK_API void wk_nn_flatten_options_init(wk_nn_flatten_options *options, int64_t size);

/* `flatten` as a module, which by default keeps the batch. */
WK_API wk_module wk_nn_flatten(const wk_nn_flatten_options *options);

/* Recurrent layers as modules */

typedef struct wk_nn_rnn_options {
    int64_t size;
    int64_t num_layers; /* 1 */
    wk_rnn_nonlinearity nonlinearity; /* tanh */
    wk_bool bias; /* true */
    wk_bool batch_first; /* false */
    double dropout; /* 0.0 */
    wk_bool bidirectional; /* false */
    wk_device device;
    wk_dtype dtype;
} wk_nn_rnn_options;
WK_API void wk_nn_rnn_options_init(wk_nn_rnn_options *options, int64_t size);

/* `rnn_tanh` or `rnn_relu`, from (input, h_0) to (output, h_n). Its parameters are in the order
 * that those take, with names such as "weight_ih_l0" and "bias_hh_l1_reverse". */
WK_API wk_module wk_nn_rnn(int64_t input_size, int64_t hidden_size,
    const wk_nn_rnn_options *options);

typedef struct wk_nn_gru_options {
    int64_t size;
    int64_t num_layers; /* 1 */
    wk_bool bias; /* true */
    wk_bool batch_first; /* false */
    double dropout; /* 0.0 */
    wk_bool bidirectional; /* false */
    wk_device device;
    wk_dtype dtype;
} wk_nn_gru_options;
WK_API void wk_nn_gru_options_init(wk_nn_gru_options *options, int64_t size);

/* `gru`, in the manner of `nn_rnn`. */
WK_API wk_module wk_nn_gru(int64_t input_size, int64_t hidden_size,
    const wk_nn_gru_options *options);

typedef struct wk_nn_lstm_options {
    int64_t size;
    int64_t num_layers; /* 1 */
    wk_bool bias; /* true */
    wk_bool batch_first; /* false */
    double dropout; /* 0.0 */
    wk_bool bidirectional; /* false */
    int64_t proj_size; /* 0 */
    wk_device device;
    wk_dtype dtype;
} wk_nn_lstm_options;
WK_API void wk_nn_lstm_options_init(wk_nn_lstm_options *options, int64_t size);

/* `lstm`, from (input, h_0, c_0) to (output, h_n, c_n), with parameters as in `nn_rnn`. */
WK_API wk_module wk_nn_lstm(int64_t input_size, int64_t hidden_size,
    const wk_nn_lstm_options *options);

typedef struct wk_nn_rnn_cell_options {
    int64_t size;
    wk_bool bias; /* true */
    wk_rnn_nonlinearity nonlinearity; /* tanh */
    wk_device device;
    wk_dtype dtype;
} wk_nn_rnn_cell_options;
WK_API void wk_nn_rnn_cell_options_init(wk_nn_rnn_cell_options *options, int64_t size);

/* One step from (input, h) to h, with "weight_ih", "weight_hh", "bias_ih" and "bias_hh". */
WK_API wk_module wk_nn_rnn_cell(int64_t input_size, int64_t hidden_size,
    const wk_nn_rnn_cell_options *options);

typedef struct wk_nn_gru_cell_options {
    int64_t size;
    wk_bool bias; /* true */
    wk_device device;
    wk_dtype dtype;
} wk_nn_gru_cell_options;
WK_API void wk_nn_gru_cell_options_init(wk_nn_gru_cell_options *options, int64_t size);

/* `gru_cell`, in the manner of `nn_rnn_cell`. */
WK_API wk_module wk_nn_gru_cell(int64_t input_size, int64_t hidden_size,
    const wk_nn_gru_cell_options *options);

typedef struct wk_nn_lstm_cell_options {
    int64_t size;
    wk_bool bias; /* true */
    wk_device device;
    wk_dtype dtype;
} wk_nn_lstm_cell_options;
WK_API void wk_nn_lstm_cell_options_init(wk_nn_lstm_cell_options *options, int64_t size);

/* `lstm_cell`, from (input, h, c) to (h, c), with the parameters of `nn_rnn_cell`. */
WK_API wk_module wk_nn_lstm_cell(int64_t input_size, int64_t hidden_size,
    const wk_nn_lstm_cell_options *options);

/* Initialises those of a recurrent layer or cell: uniform within `1 / sqrt(hidden_size)`. */
WK_API WK_CHECKED wk_status wk_reset_recurrent(const wk_tensor *parameters,
    int64_t parameters_count, int64_t hidden_size);

#endif
