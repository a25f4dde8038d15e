/* An optimizer that keeps its own groups and state. */
#ifndef WICK_OPTIM_OPTIMIZER_H
#define WICK_OPTIM_OPTIMIZER_H

#include "optim/optim_gen.h"
#include "optim/step.h"
#include "tensor/value.h"

typedef struct OwnedGroup {
    Rule rule;
    List *parameters; /* never changes */
    List *state;      /* as in a Group */

    /* The rule's settings of these names as tensors, once a step has been recorded, for its replays
     * to read. */
    Tensor *lr, *momentum;
} OwnedGroup;

struct Optimizer {
    Object object;
    Rule defaults;
    OwnedGroup *groups; /* they move when one is added, and none is ever removed */
    int64_t group_count, capacity;
    uint64_t stamp; /* counts the changes that a recorded step cannot follow */
};

void optimizer_step_with(Optimizer *optimizer, Closure closure);

/* Allocates nothing. */
void optimizer_set_rule(Optimizer *optimizer, int64_t group, const Rule *rule);

/* See wk_optimizer_state and wk_optimizer_load_state. */
Value *optimizer_state(const Optimizer *optimizer);
void optimizer_load_state(Optimizer *optimizer, const Value *state);

/* A saved number of any kind. Fails, naming it, for NULL and anything else. */
double state_number(const Value *value, const char *name);

#endif
