/* The host's code in the graph: hooks and custom functions. */
#ifndef WICK_AUTOGRAD_CALLBACKS_H
#define WICK_AUTOGRAD_CALLBACKS_H

#include "autograd/node.h"
#include "tensor/list.h"

extern const ObjectType hook_type;

/* Fails the call unless the callback `what` returned WK_OK. */
void fail_for_callback(wk_status status, const char *what);

/* Takes over `context`, even if it fails. NULL after failing. */
Hook *hook_register(Tensor *tensor, wk_hook_function function, HostRef *context);
void hook_remove(Hook *hook);

/* Passes the gradients of the outputs of `node`, which the array owns, through its hooks. */
void hooks_run(Node *node, Tensor **grads);

typedef struct CustomFunction {
    Tensors inputs, outputs, saved, dirty;
    wk_status (*backward)(void *context, const wk_function_step *step);
} CustomFunction;

/* See wk_record_function. Takes over `context`, even if it fails. NULL after failing. */
List *custom_function_record(const CustomFunction *function, HostRef *context);

/* See wk_visit_callbacks. `references` is how many of the tensor's are the caller's. */
void callbacks_visit(Tensor *tensor, int64_t references,
                     void (*visit)(void *context, void *argument), void *argument);

#endif
