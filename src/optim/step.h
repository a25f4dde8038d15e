/* One step of an optimizer, over groups that somebody else keeps. */
#ifndef WICK_OPTIM_STEP_H
#define WICK_OPTIM_STEP_H

#include "optim/rule.h"

/* The inside of a wk_group. The call holds all its tensors. */
typedef struct Group {
    Rule rule;
    Tensors parameters;
    Tensor **state;        /* slot_count for each parameter, NULL where there is none yet */
    Tensor *lr, *momentum; /* NULL to use the rule's */
} Group;

typedef struct Closure {
    wk_closure function;
    void *context;
} Closure;

/* See wk_step_groups. The groups have one algorithm. New state is left in `state`, and if the call
 * has not failed, the caller must keep it; handle_export cannot fail for it. */
void step_groups(Group *groups, int64_t count, Closure closure);

/* Calls the host, and returns its loss. Anything may change meanwhile. */
double closure_call(Closure closure);

/* Makes a new state tensor ready to be handed out, and returns it. */
Tensor *state_adopt(Tensor *tensor);

/* Fails unless `state` has the shape that `slot` needs for `parameter`. */
bool state_check(const Slot *slot, const Tensor *state, const Tensor *parameter);

#endif
