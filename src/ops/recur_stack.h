/* The launches for a whole stack of narrow recurrent layers. Nothing here is recorded. */
#ifndef WICK_OPS_RECUR_STACK_H
#define WICK_OPS_RECUR_STACK_H

#include "ops/recur.h"

/* As the operands of KERNEL_RECUR_STACK. */
typedef struct WholeStack {
    const Rnn *rnn;
    Tensor *input; /* [rows, features] */
    Tensor *states, *table, *trace;
} WholeStack;

/* Whether the kernel takes a stack of this form, given that its sequences are equally long. */
bool suits_stack_kernel(const Rnn *rnn);

/* Gives the output, advances `states`, and sets `table`, and `trace` if gradients will be wanted.
 */
Tensor *whole_stack_forward(WholeStack *stack, bool keeps_trace);

/* Takes `states` back, and fills those gradients that are not NULL, which are contiguous. `grad`
 * may be NULL too. */
void whole_stack_backward(const WholeStack *stack, Tensor *grad, Tensor *grad_input,
                          const Rnn *grads);

#endif
