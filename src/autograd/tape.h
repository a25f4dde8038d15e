/* The tape: how an operation tells autograd what it did, and what its gradient gets to work with.
 *
 *     static void mul_backward(const Backward *step)
 *     {
 *         if (step->needs[0])
 *             step->input_grads[0] = mul(step->grad, step->saved[0]);
 *         ...
 *     }
 *
 *     return RECORD("mul", mul_backward, .outputs = TENSORS(out), .inputs = TENSORS(a, b),
 *                   .saved = TENSORS(needed_for(a, b), needed_for(b, a)));
 *
 * A gradient that is made of recorded operations can itself be differentiated. */
#ifndef WICK_AUTOGRAD_TAPE_H
#define WICK_AUTOGRAD_TAPE_H

#include "tensor/tensor.h"

typedef struct Node Node;

typedef struct Backward {
    const Node *node;
    Tensor *grad;         /* grads[0] */
    Tensor *const *grads; /* of each output; with several, all but one may be NULL */
    Tensor *const *saved; /* the same values as were saved, though maybe with other strides */
    const void *settings;
    int64_t input_count;
    const bool *needs; /* whether each input's gradient is wanted; at least one is */

    /* To be filled in; NULL means zero. Each may have any dtype, and any shape that its input
     * broadcasts to: the engine sums and converts it. It may be a view, or `grad` itself. */
    Tensor **input_grads;

    bool may_overwrite_grad; /* it is contiguous, and nothing else will read it */
} Backward;

typedef void BackwardFunction(const Backward *step);

/* A fused operation's plain twin: computes its outputs from its inputs with recorded operations. */
typedef void TwinFunction(Tensor *const *inputs, const void *settings, Tensor **outputs);

typedef struct Record {
    const char *name; /* a string literal */
    BackwardFunction *backward;
    Tensors outputs; /* new tensors; only floating-point ones are tracked */
    Tensors inputs;  /* an input, output or saved tensor may be NULL */
    Tensors saved;
    const void *settings; /* plain data, which is copied */
    int64_t settings_size;

    /* For a `backward` that launches kernels directly: higher derivatives go through this instead.
     * `saved` must then begin with the inputs; NULL will do for a bias, which is only added. */
    TwinFunction *twin;
} Record;

/* Records an operation whose outputs have been computed, if gradients are on and an input requires
 * one. Returns the first output. */
Tensor *tape_record(const Record *record);
#define RECORD(...) tape_record(&(const Record){__VA_ARGS__})
#define WITH_SETTINGS(variable) .settings = &(variable), .settings_size = sizeof(variable)

static inline bool grad_is_enabled(void)
{
    return !thread_modes()->no_grad;
}

/* Switches recording on or off, and returns whether it was on. */
static inline bool grad_set_enabled(bool enabled)
{
    bool was_enabled = grad_is_enabled();
    thread_modes()->no_grad = !enabled;
    return was_enabled;
}

/* Whether `tensor` is a view whose base has been written to, with gradients on, since it looked. */
static inline bool history_is_stale(const Tensor *tensor)
{
    const Tensor *base = tensor->history.base;
    return base && base->history.rewrites != tensor->history.rewrites &&
           base->storage == tensor->storage;
}

static inline bool requires_grad(const Tensor *tensor)
{
    return (history_is_stale(tensor) ? tensor->history.base : tensor)->history.requires_grad;
}

static inline bool is_leaf(const Tensor *tensor)
{
    return !requires_grad(tensor) || (!tensor->history.node && !history_is_stale(tensor));
}

/* Whether an operation on `tensor`, which may be NULL, would be recorded now. */
static inline bool is_tracked(const Tensor *tensor)
{
    return tensor && requires_grad(tensor) && grad_is_enabled();
}

static inline bool any_is_tracked(Tensors tensors)
{
    for (int64_t i = 0; i < tensors.count; i++) {
        if (is_tracked(tensors.at[i]))
            return true;
    }
    return false;
}

/* `value` if the gradient of `input` will be wanted, else NULL: saves no more than is needed. */
static inline Tensor *needed_for(const Tensor *input, Tensor *value)
{
    return is_tracked(input) ? value : NULL;
}

/* The shape that an input had, if its gradient is wanted. */
Ints input_shape(const Backward *step, int64_t input);

/* The gradient of an output, or zeros where that is NULL. */
Tensor *grad_or_zeros(const Backward *step, int64_t output);

/* Views and writes in place */

/* Notes that the new tensor `view` shares the memory of `input`, and returns it. The operation
 * records its gradient as well. */
Tensor *tape_view(Tensor *view, Tensor *input);

/* Makes a view of a tensor that nothing else can reach count as no view, and returns it. So the
 * result of an operation that ends by reshaping can be written to like any new tensor. */
Tensor *tape_unview(Tensor *view);

/* Comes before writing values computed from `sources` into `target`, and fails if autograd cannot
 * allow that. Returns whether the write must be recorded. */
bool tape_begin_write(Tensor *target, Tensors sources);

/* Comes after a write that must be recorded: `target` now holds the same elements as `value`, whose
 * history becomes its own and reaches every view of it. Returns `target`. */
Tensor *tape_end_write(Tensor *target, Tensor *value);

/* Records the gradient of a view with any strides, which may overlap, and returns it. */
Tensor *tape_strided_view(Tensor *view, Tensor *input);

/* Gives whatever backward has saved from `storage` its own copy, before foreign code gets at it. */
void tape_protect_saved(Storage *storage);

#endif
