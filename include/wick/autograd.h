/* Automatic differentiation. */
#ifndef WICK_AUTOGRAD_H
#define WICK_AUTOGRAD_H

#include <wick/tensor.h>

/* Switches of the calling thread. */
typedef int64_t wk_mode;
enum {
    WK_MODE_GRAD,           /* whether operations are recorded for backward; on at first */
    WK_MODE_DETECT_ANOMALY, /* whether backward stops at the first step that gives a NaN */
    WK_MODE_AUTOCAST        /* WK_FLOAT16 or WK_BFLOAT16 for float32 products to run in, or 0 */
};

WK_API WK_CHECKED wk_status wk_set_mode(wk_mode mode, int64_t value);
WK_API WK_CHECKED wk_status wk_get_mode(wk_mode mode, int64_t *value);

/* Only a floating-point leaf can be switched on, and only a leaf off. */
WK_API WK_CHECKED wk_status wk_set_requires_grad(wk_tensor tensor, wk_bool requires_grad);

/* The gradient that backward has added up for `tensor`, or WK_NONE. */
WK_API wk_tensor wk_get_grad(wk_tensor tensor);

/* `grad` must have the tensor's shape, dtype and device, or be WK_NONE. */
WK_API WK_CHECKED wk_status wk_set_grad(wk_tensor tensor, wk_tensor grad);

/* Makes backward keep the gradient of a tensor that is not a leaf. */
WK_API WK_CHECKED wk_status wk_retain_grad(wk_tensor tensor);

/* The name of the operation whose gradient backward would take first, or NULL for a leaf. The
 * string lasts as long as the process. */
WK_API WK_CHECKED wk_status wk_grad_fn_name(wk_tensor tensor, const char **name);

/* Adds the gradient of `loss`, which has one element, to each leaf that it depends on, and frees
 * what the graph had saved. */
WK_API WK_CHECKED wk_status wk_backward(wk_tensor loss);

typedef struct wk_grad_options {
    int64_t size;                  /* set this to sizeof(wk_grad_options), and the rest to zero */
    const wk_tensor *grad_outputs; /* one for each output; one that is absent counts as 1 */
    wk_bool retain_graph;          /* keep what was saved, for another pass */
    wk_bool create_graph;          /* record this pass, for higher derivatives */
    wk_bool allow_unused; /* wk_grad gives WK_NONE for an input that no output depends on */
} wk_grad_options;

/* wk_backward for any outputs. If there are `inputs`, only their gradients are added to. */
WK_API WK_CHECKED wk_status wk_backward_from(const wk_tensor *outputs, int64_t output_count,
                                             const wk_tensor *inputs, int64_t input_count,
                                             const wk_grad_options *options);

/* Returns the gradient of each input, and changes no tensor's own. */
WK_API wk_list wk_grad(const wk_tensor *outputs, int64_t output_count, const wk_tensor *inputs,
                       int64_t input_count, const wk_grad_options *options);

/* Callbacks borrow the handles that they are given, and wick takes over those that they return.
 * Any status but WK_OK ends backward with that status; WK_ERROR_CALLBACK is for the host's own
 * reasons. */

/* Sees a gradient, and may set `*replacement` to one of the same shape, dtype and device. */
typedef wk_status (*wk_hook_function)(void *context, wk_tensor grad, wk_tensor *replacement);

typedef struct wk_hook {
    uint64_t bits;
} wk_hook;

/* Calls `function` whenever backward has the whole gradient of `tensor`. Releasing the result
 * leaves the hook in place. */
WK_API wk_hook wk_register_hook(wk_tensor tensor, wk_hook_function function, void *context,
                                wk_destructor destroy);
WK_API WK_CHECKED wk_status wk_remove_hook(wk_hook hook);

/* What the backward of a custom function works on. */
typedef struct wk_function_step {
    int64_t output_count, saved_count, input_count;
    const wk_tensor *grads; /* of the outputs; absent for one that the loss does not depend on */
    const wk_tensor *saved;
    const wk_bool *needs;   /* whether each input's gradient is wanted */
    wk_tensor *input_grads; /* to be filled in; absent at first, which means no gradient */
} wk_function_step;

typedef struct wk_function {
    int64_t size;            /* set this to sizeof(wk_function), and what is not used to zero */
    const wk_tensor *inputs; /* inputs and saved tensors may be absent */
    int64_t input_count;
    const wk_tensor *outputs;
    int64_t output_count;
    const wk_tensor *saved;
    int64_t saved_count;
    const wk_tensor *dirty; /* the inputs that were changed in place; each is an output too */
    int64_t dirty_count;
    wk_status (*backward)(void *context, const wk_function_step *step);
} wk_function;

/* Makes one step of the graph out of work that the caller has done with WK_MODE_GRAD off. Returns
 * the tensors to use in place of the outputs. */
WK_API wk_list wk_record_function(const wk_function *function, void *context,
                                  wk_destructor destroy);

/* For a binding's cycle collector: calls `visit` with the context of each hook and custom function
 * that only the single owner of `tensor` keeps alive. `visit` must not call wick. */
WK_API WK_CHECKED wk_status wk_visit_callbacks(wk_tensor tensor,
                                               void (*visit)(void *context, void *argument),
                                               void *argument);

#endif
