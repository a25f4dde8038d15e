/* Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them. Generated
 * by tools/generate.py from the declarations in src. Do not edit. */
/* clang-format off */

#ifndef WICK_OPS_GEN_H
#define WICK_OPS_GEN_H

#include <wick/tensor.h>

typedef int64_t wk_rounding;
enum {
    WK_ROUNDING_NONE,
    WK_ROUNDING_TRUNC,
    WK_ROUNDING_FLOOR
};

typedef int64_t wk_reduction;
enum {
    WK_REDUCTION_NONE,
    WK_REDUCTION_MEAN,
    WK_REDUCTION_SUM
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

/* Losses */

typedef struct wk_mse_loss_options {
    int64_t size;
    wk_reduction reduction; /* mean */
    wk_tensor weight;
} wk_mse_loss_options;
WK_API void wk_mse_loss_options_init(wk_mse_loss_options *options, int64_t size);

/* The squared error. */
WK_API wk_tensor wk_mse_loss(wk_tensor input, wk_tensor target, const wk_mse_loss_options *options);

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

/* Undoes broadcasting: sums `input` down to `size`. */
WK_API wk_tensor wk_sum_to_size(wk_tensor input, const int64_t *size, int64_t size_count);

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

/* Views */

/* The same memory with another shape, in which one size may be -1. Fails if that needs a copy. */
WK_API wk_tensor wk_view(wk_tensor input, const int64_t *size, int64_t size_count);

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

typedef struct wk_as_strided_options {
    int64_t size;
    wk_bool has_storage_offset;
    int64_t storage_offset;
} wk_as_strided_options;
WK_API void wk_as_strided_options_init(wk_as_strided_options *options, int64_t size);

/* Any view of the memory of `input` that lies inside it. */
WK_API wk_tensor wk_as_strided(wk_tensor input, const int64_t *size, int64_t size_count,
    const int64_t *stride, int64_t stride_count, const wk_as_strided_options *options);

#endif
