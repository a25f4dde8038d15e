/* Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them. Generated
 * by tools/generate.py from the declarations in src. Do not edit. */
/* clang-format off */

#ifndef WICK_OPTIM_GEN_H
#define WICK_OPTIM_GEN_H

#include <wick/optim.h>

typedef int64_t wk_line_search;
enum {
    WK_LINE_SEARCH_NONE,
    WK_LINE_SEARCH_STRONG_WOLFE
};

typedef int64_t wk_real_limit;
enum {
    WK_REAL_LIMIT_MAX,
    WK_REAL_LIMIT_EPS,
    WK_REAL_LIMIT_TINY,
    WK_REAL_LIMIT_RESOLUTION
};

typedef int64_t wk_integer_limit;
enum {
    WK_INTEGER_LIMIT_MIN,
    WK_INTEGER_LIMIT_MAX
};

typedef int64_t wk_cyclic_mode;
enum {
    WK_CYCLIC_MODE_TRIANGULAR,
    WK_CYCLIC_MODE_TRIANGULAR2,
    WK_CYCLIC_MODE_EXP_RANGE
};

typedef int64_t wk_anneal_strategy;
enum {
    WK_ANNEAL_STRATEGY_COS,
    WK_ANNEAL_STRATEGY_LINEAR
};

typedef int64_t wk_plateau_mode;
enum {
    WK_PLATEAU_MODE_MIN,
    WK_PLATEAU_MODE_MAX
};

typedef int64_t wk_threshold_mode;
enum {
    WK_THRESHOLD_MODE_REL,
    WK_THRESHOLD_MODE_ABS
};

/* Optimizers */

typedef struct wk_sgd_options {
    int64_t size;
    double lr; /* 0.001 */
    double momentum; /* 0.0 */
    double dampening; /* 0.0 */
    double weight_decay; /* 0.0 */
    wk_bool nesterov; /* false */
    wk_bool maximize; /* false */
} wk_sgd_options;
WK_API void wk_sgd_options_init(wk_sgd_options *options, int64_t size);

/* Stochastic gradient descent, with momentum if that is not 0. */
WK_API wk_optimizer wk_sgd(const wk_tensor *params, int64_t params_count,
    const wk_sgd_options *options);

typedef struct wk_adam_options {
    int64_t size;
    double lr; /* 0.001 */
    const double *betas;
    int64_t betas_count; /* (0.9, 0.999) */
    double eps; /* 1e-08 */
    double weight_decay; /* 0.0 */
    wk_bool amsgrad; /* false */
    wk_bool maximize; /* false */
    wk_bool decoupled_weight_decay; /* false */
} wk_adam_options;
WK_API void wk_adam_options_init(wk_adam_options *options, int64_t size);

/* Adam: the gradient's running mean over the root of its running mean square. */
WK_API wk_optimizer wk_adam(const wk_tensor *params, int64_t params_count,
    const wk_adam_options *options);

typedef struct wk_adamw_options {
    int64_t size;
    double lr; /* 0.001 */
    const double *betas;
    int64_t betas_count; /* (0.9, 0.999) */
    double eps; /* 1e-08 */
    double weight_decay; /* 0.01 */
    wk_bool amsgrad; /* false */
    wk_bool maximize; /* false */
} wk_adamw_options;
WK_API void wk_adamw_options_init(wk_adamw_options *options, int64_t size);

/* Adam, with a weight decay that shrinks the parameters and leaves the gradient alone. */
WK_API wk_optimizer wk_adamw(const wk_tensor *params, int64_t params_count,
    const wk_adamw_options *options);

typedef struct wk_rmsprop_options {
    int64_t size;
    double lr; /* 0.01 */
    double alpha; /* 0.99 */
    double eps; /* 1e-08 */
    double weight_decay; /* 0.0 */
    double momentum; /* 0.0 */
    wk_bool centered; /* false */
    wk_bool maximize; /* false */
} wk_rmsprop_options;
WK_API void wk_rmsprop_options_init(wk_rmsprop_options *options, int64_t size);

/* RMSprop: the gradient over the root of its running mean square or, if centered, variance. */
WK_API wk_optimizer wk_rmsprop(const wk_tensor *params, int64_t params_count,
    const wk_rmsprop_options *options);

typedef struct wk_adagrad_options {
    int64_t size;
    double lr; /* 0.01 */
    double lr_decay; /* 0.0 */
    double weight_decay; /* 0.0 */
    double initial_accumulator_value; /* 0.0 */
    double eps; /* 1e-10 */
    wk_bool maximize; /* false */
} wk_adagrad_options;
WK_API void wk_adagrad_options_init(wk_adagrad_options *options, int64_t size);

/* Adagrad: the gradient over the root of the sum of its squares so far. */
WK_API wk_optimizer wk_adagrad(const wk_tensor *params, int64_t params_count,
    const wk_adagrad_options *options);

typedef struct wk_adadelta_options {
    int64_t size;
    double lr; /* 1.0 */
    double rho; /* 0.9 */
    double eps; /* 1e-06 */
    double weight_decay; /* 0.0 */
    wk_bool maximize; /* false */
} wk_adadelta_options;
WK_API void wk_adadelta_options_init(wk_adadelta_options *options, int64_t size);

/* Adadelta: RMSprop's step, scaled by the size of recent steps. */
WK_API wk_optimizer wk_adadelta(const wk_tensor *params, int64_t params_count,
    const wk_adadelta_options *options);

typedef struct wk_adamax_options {
    int64_t size;
    double lr; /* 0.002 */
    const double *betas;
    int64_t betas_count; /* (0.9, 0.999) */
    double eps; /* 1e-08 */
    double weight_decay; /* 0.0 */
    wk_bool maximize; /* false */
} wk_adamax_options;
WK_API void wk_adamax_options_init(wk_adamax_options *options, int64_t size);

/* Adam with a decaying maximum in place of the root mean square. */
WK_API wk_optimizer wk_adamax(const wk_tensor *params, int64_t params_count,
    const wk_adamax_options *options);

typedef struct wk_nadam_options {
    int64_t size;
    double lr; /* 0.002 */
    const double *betas;
    int64_t betas_count; /* (0.9, 0.999) */
    double eps; /* 1e-08 */
    double weight_decay; /* 0.0 */
    double momentum_decay; /* 0.004 */
    wk_bool decoupled_weight_decay; /* false */
    wk_bool maximize; /* false */
} wk_nadam_options;
WK_API void wk_nadam_options_init(wk_nadam_options *options, int64_t size);

/* Adam with Nesterov's momentum. */
WK_API wk_optimizer wk_nadam(const wk_tensor *params, int64_t params_count,
    const wk_nadam_options *options);

typedef struct wk_radam_options {
    int64_t size;
    double lr; /* 0.001 */
    const double *betas;
    int64_t betas_count; /* (0.9, 0.999) */
    double eps; /* 1e-08 */
    double weight_decay; /* 0.0 */
    wk_bool decoupled_weight_decay; /* false */
    wk_bool maximize; /* false */
} wk_radam_options;
WK_API void wk_radam_options_init(wk_radam_options *options, int64_t size);

/* Adam that holds back while its estimate of the variance is young. */
WK_API wk_optimizer wk_radam(const wk_tensor *params, int64_t params_count,
    const wk_radam_options *options);

typedef struct wk_asgd_options {
    int64_t size;
    double lr; /* 0.01 */
    double lambd; /* 0.0001 */
    double alpha; /* 0.75 */
    double t0; /* 1000000.0 */
    double weight_decay; /* 0.0 */
    wk_bool maximize; /* false */
} wk_asgd_options;
WK_API void wk_asgd_options_init(wk_asgd_options *options, int64_t size);

/* SGD with a decaying rate. The state "ax" is the mean of a parameter's values from step `t0`
 * on. */
WK_API wk_optimizer wk_asgd(const wk_tensor *params, int64_t params_count,
    const wk_asgd_options *options);

typedef struct wk_rprop_options {
    int64_t size;
    double lr; /* 0.01 */
    const double *etas;
    int64_t etas_count; /* (0.5, 1.2) */
    const double *step_sizes;
    int64_t step_sizes_count; /* (1e-06, 50.0) */
    wk_bool maximize; /* false */
} wk_rprop_options;
WK_API void wk_rprop_options_init(wk_rprop_options *options, int64_t size);

/* Resilient backpropagation: each element's step starts at `lr`, shrinks by the first of `etas`
 * when its gradient turns, and grows by the second while that keeps its sign. */
WK_API wk_optimizer wk_rprop(const wk_tensor *params, int64_t params_count,
    const wk_rprop_options *options);

typedef struct wk_lbfgs_options {
    int64_t size;
    double lr; /* 1.0 */
    int64_t max_iter; /* 20 */
    wk_bool has_max_eval;
    int64_t max_eval;
    double tolerance_grad; /* 1e-07 */
    double tolerance_change; /* 1e-09 */
    int64_t history_size; /* 100 */
    wk_line_search line_search_fn; /* none */
    wk_bool maximize; /* false */
} wk_lbfgs_options;
WK_API void wk_lbfgs_options_init(wk_lbfgs_options *options, int64_t size);

/* Limited-memory BFGS, which needs `wk_optimizer_step_with`. `max_eval` defaults to 5/4 of
 * `max_iter`. Among its settings, `line_search_fn` is the switch "strong_wolfe". */
WK_API wk_optimizer wk_lbfgs(const wk_tensor *params, int64_t params_count,
    const wk_lbfgs_options *options);

/* Adds a group with the settings that the optimizer was made with, and returns its number. */
WK_API WK_CHECKED wk_status wk_optimizer_add_group(wk_optimizer optimizer,
    const wk_tensor *params, int64_t params_count, int64_t *result);

typedef struct wk_optimizer_get_options {
    int64_t size;
    int64_t group; /* 0 */
} wk_optimizer_get_options;
WK_API void wk_optimizer_get_options_init(wk_optimizer_get_options *options, int64_t size);

/* A setting of one group, such as "lr". A pair such as `betas` is "beta1" and "beta2". */
WK_API WK_CHECKED wk_status wk_optimizer_get(wk_optimizer optimizer, const char *name,
    const wk_optimizer_get_options *options, double *result);

typedef struct wk_optimizer_set_options {
    int64_t size;
    wk_bool has_group;
    int64_t group;
} wk_optimizer_set_options;
WK_API void wk_optimizer_set_options_init(wk_optimizer_set_options *options, int64_t size);

/* Changes a setting of one group, or of all. */
WK_API WK_CHECKED wk_status wk_optimizer_set(wk_optimizer optimizer, const char *name,
    double value, const wk_optimizer_set_options *options);

/* Updates each parameter that has a gradient. */
WK_API WK_CHECKED wk_status wk_optimizer_step(wk_optimizer optimizer);

/* Drops the gradients of its parameters. */
WK_API WK_CHECKED wk_status wk_optimizer_zero_grad(wk_optimizer optimizer);

typedef struct wk_zero_grad_options {
    int64_t size;
    wk_bool set_to_none; /* true */
} wk_zero_grad_options;
WK_API void wk_zero_grad_options_init(wk_zero_grad_options *options, int64_t size);

/* Drops the gradients of `parameters`, or fills them with 0. */
WK_API WK_CHECKED wk_status wk_zero_grad(const wk_tensor *parameters, int64_t parameters_count,
    const wk_zero_grad_options *options);

/* Precision */

/* A floating-point dtype's largest value, its gap above 1, its smallest normal value, or the
 * smallest power of ten that is no less than that gap. */
WK_API WK_CHECKED wk_status wk_dtype_real_limit(wk_dtype dtype, wk_real_limit limit,
    double *result);

/* An integer dtype's lowest or highest value. */
WK_API WK_CHECKED wk_status wk_dtype_integer_limit(wk_dtype dtype, wk_integer_limit limit,
    int64_t *result);

/* Divides the gradients by the loss's `scale`, and returns whether all are then finite. It waits
 * for the device. */
WK_API WK_CHECKED wk_status wk_unscale_gradients(const wk_tensor *parameters,
    int64_t parameters_count, double scale, wk_bool *result);

/* A gradient scaler's count after one more step. It returns to 0 at an overflow and at
 * `growth_interval`. */
WK_API WK_CHECKED wk_status wk_grad_scaler_good_steps(int64_t good_steps, wk_bool overflowed,
    double growth_interval, int64_t *result);

/* Its scale after that step, given the new count. It shrinks at an overflow, and otherwise grows
 * when the count is 0, if float32 can hold the result. */
WK_API WK_CHECKED wk_status wk_grad_scaler_scale(double scale, int64_t good_steps,
    wk_bool overflowed, double growth_factor, double backoff_factor, double *result);

/* Schedules */

typedef struct wk_step_lr_options {
    int64_t size;
    double gamma; /* 0.1 */
} wk_step_lr_options;
WK_API void wk_step_lr_options_init(wk_step_lr_options *options, int64_t size);

/* Multiplies the rate by `gamma` every `step_size` epochs. An epoch is one `schedule_step`. */
WK_API wk_schedule wk_step_lr(double step_size, const wk_step_lr_options *options);

typedef struct wk_multi_step_lr_options {
    int64_t size;
    double gamma; /* 0.1 */
} wk_multi_step_lr_options;
WK_API void wk_multi_step_lr_options_init(wk_multi_step_lr_options *options, int64_t size);

/* Multiplies the rate by `gamma` at each of the epochs `milestones`. */
WK_API wk_schedule wk_multi_step_lr(const double *milestones, int64_t milestones_count,
    const wk_multi_step_lr_options *options);

/* Multiplies the rate by `gamma` every epoch. */
WK_API wk_schedule wk_exponential_lr(double gamma);

typedef struct wk_linear_lr_options {
    int64_t size;
    double start_factor; /* 0.3333333333333333 */
    double end_factor; /* 1.0 */
    double total_iters; /* 5.0 */
} wk_linear_lr_options;
WK_API void wk_linear_lr_options_init(wk_linear_lr_options *options, int64_t size);

/* Scales the rate by a factor that goes from `start_factor` to `end_factor` in a straight line. */
WK_API wk_schedule wk_linear_lr(const wk_linear_lr_options *options);

typedef struct wk_constant_lr_options {
    int64_t size;
    double factor; /* 0.3333333333333333 */
    double total_iters; /* 5.0 */
} wk_constant_lr_options;
WK_API void wk_constant_lr_options_init(wk_constant_lr_options *options, int64_t size);

/* Scales the rate by `factor` for the first `total_iters` epochs. */
WK_API wk_schedule wk_constant_lr(const wk_constant_lr_options *options);

typedef struct wk_polynomial_lr_options {
    int64_t size;
    double total_iters; /* 5.0 */
    double power; /* 1.0 */
} wk_polynomial_lr_options;
WK_API void wk_polynomial_lr_options_init(wk_polynomial_lr_options *options, int64_t size);

/* Scales the rate by `(1 - epoch / total_iters) ** power`, down to 0. */
WK_API wk_schedule wk_polynomial_lr(const wk_polynomial_lr_options *options);

typedef struct wk_cosine_annealing_lr_options {
    int64_t size;
    double eta_min; /* 0.0 */
} wk_cosine_annealing_lr_options;
WK_API void wk_cosine_annealing_lr_options_init(wk_cosine_annealing_lr_options *options, int64_t size);

/* Follows a cosine, which reaches `eta_min` after `T_max` epochs. */
WK_API wk_schedule wk_cosine_annealing_lr(double T_max,
    const wk_cosine_annealing_lr_options *options);

typedef struct wk_cosine_annealing_warm_restarts_options {
    int64_t size;
    int64_t T_mult; /* 1 */
    double eta_min; /* 0.0 */
} wk_cosine_annealing_warm_restarts_options;
WK_API void wk_cosine_annealing_warm_restarts_options_init(wk_cosine_annealing_warm_restarts_options *options, int64_t size);

/* Falls to `eta_min` along a cosine and starts again, each time `T_mult` times more slowly. */
WK_API wk_schedule wk_cosine_annealing_warm_restarts(int64_t T_0,
    const wk_cosine_annealing_warm_restarts_options *options);

typedef struct wk_cyclic_lr_options {
    int64_t size;
    double step_size_up; /* 2000.0 */
    wk_bool has_step_size_down;
    double step_size_down;
    wk_cyclic_mode mode; /* triangular */
    double gamma; /* 1.0 */
    wk_bool cycle_momentum; /* true */
    double base_momentum; /* 0.8 */
    double max_momentum; /* 0.9 */
} wk_cyclic_lr_options;
WK_API void wk_cyclic_lr_options_init(wk_cyclic_lr_options *options, int64_t size);

/* Climbs from `base_lr` to `max_lr` and back, over and over, while the momentum does the
 * opposite. */
WK_API wk_schedule wk_cyclic_lr(double base_lr, double max_lr, const wk_cyclic_lr_options *options);

typedef struct wk_one_cycle_lr_options {
    int64_t size;
    double pct_start; /* 0.3 */
    wk_anneal_strategy anneal_strategy; /* cos */
    wk_bool cycle_momentum; /* true */
    double base_momentum; /* 0.85 */
    double max_momentum; /* 0.95 */
    double div_factor; /* 25.0 */
    double final_div_factor; /* 10000.0 */
    wk_bool three_phase; /* false */
} wk_one_cycle_lr_options;
WK_API void wk_one_cycle_lr_options_init(wk_one_cycle_lr_options *options, int64_t size);

/* Climbs to `max_lr` and then falls to almost nothing, while the momentum does the opposite. */
WK_API wk_schedule wk_one_cycle_lr(double max_lr, int64_t total_steps,
    const wk_one_cycle_lr_options *options);

typedef struct wk_reduce_lr_on_plateau_options {
    int64_t size;
    wk_plateau_mode mode; /* min */
    double factor; /* 0.1 */
    int64_t patience; /* 10 */
    double threshold; /* 0.0001 */
    wk_threshold_mode threshold_mode; /* rel */
    int64_t cooldown; /* 0 */
    double min_lr; /* 0.0 */
    double eps; /* 1e-08 */
} wk_reduce_lr_on_plateau_options;
WK_API void wk_reduce_lr_on_plateau_options_init(wk_reduce_lr_on_plateau_options *options, int64_t size);

/* Multiplies the rate by `factor` when the metric has not improved for more than `patience`
 * epochs. */
WK_API wk_schedule wk_reduce_lr_on_plateau(const wk_reduce_lr_on_plateau_options *options);

/* Takes the rates of the optimizer's groups as the base rates, and sets those of epoch 0. */
WK_API WK_CHECKED wk_status wk_schedule_attach(wk_schedule schedule, wk_optimizer optimizer);

typedef struct wk_schedule_step_options {
    int64_t size;
    wk_bool has_metric;
    double metric;
} wk_schedule_step_options;
WK_API void wk_schedule_step_options_init(wk_schedule_step_options *options, int64_t size);

/* Goes on to the next epoch, and sets the rates of the optimizer if it has one. A plateau needs
 * `metric`. */
WK_API WK_CHECKED wk_status wk_schedule_step(wk_schedule schedule,
    const wk_schedule_step_options *options);

typedef struct wk_schedule_lr_options {
    int64_t size;
    wk_bool has_lr;
    double lr;
} wk_schedule_lr_options;
WK_API void wk_schedule_lr_options_init(wk_schedule_lr_options *options, int64_t size);

/* The rate at `epoch`. Given the rate `lr` of the epoch before, most schedules go on from that,
 * so that several can be combined. */
WK_API WK_CHECKED wk_status wk_schedule_lr(wk_schedule schedule, double epoch, double base_lr,
    const wk_schedule_lr_options *options, double *result);

/* The momentum at `epoch` of a schedule that cycles it. */
WK_API WK_CHECKED wk_status wk_schedule_momentum(wk_schedule schedule, double epoch,
    double *result);

/* The epoch at which the current period began: 0 unless the schedule has warm restarts. */
WK_API WK_CHECKED wk_status wk_schedule_last_restart(wk_schedule schedule, double epoch,
    double *result);

/* Its progress: "last_epoch", or a plateau's "best", "num_bad_epochs" or "cooldown_counter". */
WK_API WK_CHECKED wk_status wk_schedule_get(wk_schedule schedule, const char *name, double *result);

/* Changes what `schedule_get` gives. */
WK_API WK_CHECKED wk_status wk_schedule_set(wk_schedule schedule, const char *name, double value);

#endif
