/* A tensor's own gradient, and the switches that users set on a tensor. */
#ifndef WICK_AUTOGRAD_LEAF_H
#define WICK_AUTOGRAD_LEAF_H

#include "autograd/tape.h"

void set_requires_grad(Tensor *tensor, bool requires);

/* The gradient that has been added up for `tensor`, held by the call, or NULL. */
Tensor *grad_of(const Tensor *tensor);

/* `grad` must match `tensor` in shape, dtype and device, or be NULL. */
void set_grad(Tensor *tensor, Tensor *grad);

void retain_grad(Tensor *tensor);

/* Makes `tensor` view the memory of `source`: see wk_set_data. Other threads may run meanwhile. */
void set_data(Tensor *tensor, Tensor *source);

/* Makes `tensor` become `view`, which an operation has just made of it, history included. Other
 * threads may run meanwhile. Returns `tensor`. */
Tensor *become_view(Tensor *tensor, Tensor *view);

/* Cuts `tensor` off from its history, making it a leaf that requires no gradient. */
void forget_history(Tensor *tensor);

/* Makes a result count as no view if nothing else can reach its base, which was a temporary. */
void forget_unseen_base(Tensor *result);

/* The node that keeps the gradient of `tensor`, made if need be. It does not refer to the tensor,
 * so a graph that outlives a leaf is no cycle and no danger. NULL after failing. */
Node *accumulator_of(Tensor *tensor);

/* Its gradient, or NULL, and the way to replace that. Neither tells a recorder. */
Tensor *accumulator_grad(const Node *node);
void accumulator_set_grad(Node *node, Tensor *grad);

/* Comes before an accumulator's gradient is read, or else replaced. */
void accumulator_announce(Node *node, bool is_read);

/* Whether a tensor that is to become the gradient in an accumulator lies in memory as it should. */
bool accumulator_accepts(const Node *node, const Tensor *grad);

/* An uninitialised tensor that does. */
Tensor *accumulator_new_grad(const Node *node);

/* Whether its leaf has stopped requiring a gradient since the graph was recorded. */
bool accumulator_is_frozen(const Node *node);

/* Who watches it: see watch.h. */
struct Watch *accumulator_watch(const Node *node);

#endif
