/* Optimizers and schedules. <wick/optim_gen.h> declares their constructors, and how to step them.
 *
 * A step checks everything and takes its memory before it changes anything, and is never
 * interrupted half way. It skips a parameter that has no gradient. State follows a parameter that
 * has moved to another device or dtype. */
#ifndef WICK_OPTIM_H
#define WICK_OPTIM_H

#include <wick/ops_gen.h>
#include <wick/value.h>

/* Groups of parameters, with settings for each group and state for each parameter. */
typedef struct wk_optimizer {
    uint64_t bits;
} wk_optimizer;

/* A formula for the learning rate, and how far along it is. */
typedef struct wk_schedule {
    uint64_t bits;
} wk_schedule;

/* Clears the gradients, computes the loss, calls backward, and gives the loss's value. It runs with
 * gradients on. Any status but WK_OK undoes the step and becomes its status. */
typedef wk_status (*wk_closure)(void *context, double *loss);

/* wk_optimizer_step after calling `closure`, which L-BFGS needs and calls many times. */
WK_API WK_CHECKED wk_status wk_optimizer_step_with(wk_optimizer optimizer, wk_closure closure,
                                                   void *context);

/* A dict laid out as PyTorch's `state_dict`, which shares the optimizer's tensors. */
WK_API wk_value wk_optimizer_state(wk_optimizer optimizer);

/* A dict of the schedule's progress and base rates. The current rates are the optimizer's. */
WK_API wk_value wk_schedule_state(wk_schedule schedule);

/* These check the whole of `state` and then copy it. */
WK_API WK_CHECKED wk_status wk_optimizer_load_state(wk_optimizer optimizer, wk_value state);
WK_API WK_CHECKED wk_status wk_schedule_load_state(wk_schedule schedule, wk_value state);

/* For a binding whose users edit groups and state in its own containers. It keeps both, and passes
 * them to each step. */

typedef int64_t wk_algorithm;
enum {
    WK_SGD,
    WK_ADAM, /* AdamW is this with decoupled_weight_decay */
    WK_RMSPROP,
    WK_ADAGRAD,
    WK_ADADELTA,
    WK_ADAMAX,
    WK_NADAM,
    WK_RADAM,
    WK_LBFGS,
    WK_ASGD,
    WK_RPROP
};

/* The names of an algorithm's settings, and of a parameter's state, or NULL past the last. They are
 * PyTorch's, except that "line_search_fn" is the switch "strong_wolfe", and that a pair such as
 * "betas" is two settings, "beta1" and "beta2"; no other name ends in 1 or 2. L-BFGS keeps all its
 * state with the first parameter, with each list of vectors as a matrix. */
WK_API const char *wk_setting_name(wk_algorithm algorithm, int64_t index);
WK_API const char *wk_state_name(wk_algorithm algorithm, int64_t index);

typedef struct wk_group {
    const double *settings; /* one for each wk_setting_name; a switch is 0 or 1 */
    const wk_tensor *parameters;
    int64_t parameter_count;

    /* For each parameter in turn, one for each wk_state_name; absent at first. A step that succeeds
     * may put new handles here, which the caller must release even inside a scope. */
    wk_tensor *state;

    /* Absent, or one value that stands for that setting and that a replayed step reads afresh.
     * It may be on the CPU. `momentum` also stands for beta1. */
    wk_tensor lr, momentum;
} wk_group;

/* One step of all `groups`. `closure` may be NULL, except for L-BFGS. */
WK_API WK_CHECKED wk_status wk_step_groups(wk_algorithm algorithm, const wk_group *groups,
                                           int64_t count, wk_closure closure, void *context);

#endif
