/* Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them. Generated
 * by tools/generate.py from the declarations in src. Do not edit. */
/* clang-format off */

#ifndef WICK_NN_GEN_H
#define WICK_NN_GEN_H

#include <wick/nn.h>

typedef int64_t wk_gain;
enum {
    WK_GAIN_LINEAR,
    WK_GAIN_CONV1D,
    WK_GAIN_CONV2D,
    WK_GAIN_CONV3D,
    WK_GAIN_CONV_TRANSPOSE1D,
    WK_GAIN_CONV_TRANSPOSE2D,
    WK_GAIN_CONV_TRANSPOSE3D,
    WK_GAIN_SIGMOID,
    WK_GAIN_TANH,
    WK_GAIN_RELU,
    WK_GAIN_LEAKY_RELU,
    WK_GAIN_SELU
};

typedef int64_t wk_preserve;
enum {
    WK_PRESERVE_FAN_IN,
    WK_PRESERVE_FAN_OUT
};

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
WK_API WK_CHECKED wk_status wk_init_calculate_gain(wk_gain nonlinearity,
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
    wk_preserve mode; /* fan_in */
    wk_gain nonlinearity; /* leaky_relu */
    wk_generator generator;
} wk_init_kaiming_uniform__options;
WK_API void wk_init_kaiming_uniform__options_init(wk_init_kaiming_uniform__options *options, int64_t size);

/* Uniform, with the standard deviation `calculate_gain(nonlinearity, a) / sqrt(fan)`. */
WK_API WK_CHECKED wk_status wk_init_kaiming_uniform_(wk_tensor tensor,
    const wk_init_kaiming_uniform__options *options);

typedef struct wk_init_kaiming_normal__options {
    int64_t size;
    double a; /* 0.0 */
    wk_preserve mode; /* fan_in */
    wk_gain nonlinearity; /* leaky_relu */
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

#endif
