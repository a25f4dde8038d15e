/* The update of one parameter by any algorithm but L-BFGS: fused, or composed of primitives. */
#ifndef WICK_OPTIM_UPDATE_H
#define WICK_OPTIM_UPDATE_H

#include "optim/rule.h"

enum { UPDATE_SLOTS = 4, SCRATCH_SCALARS = 3, SCRATCH_NUMBERS = 4 };

/* What plain updates compute in. They take turns with it, and so allocate nothing as they run. */
typedef struct Scratch {
    Tensor *memory; /* [2, the most elements of any parameter], in the arithmetic's dtype */
    Tensor *scalars[SCRATCH_SCALARS];
    Tensor *numbers[SCRATCH_NUMBERS];
    int next_number;
} Scratch;

/* Checked operands, of which no written one overlaps another. */
typedef struct Job {
    const Rule *rule;
    Tensor *parameter, *grad;
    Tensor *lr, *momentum;       /* with no dimensions */
    Tensor *state[UPDATE_SLOTS]; /* NULL where the rule does not use it */
    Scratch *scratch;            /* this and the rest are for a plain update */
    Tensor *direction, *spare;   /* like the parameter, in the scratch memory */
} Job;

bool fused_update_applies(const Job *job);

/* Memory for fused_updates, which the call holds. NULL if no device takes launches together. */
Launch *fused_updates_prepare(const Job *first, const Job *end);

/* Does the job `first`, and with it any fused ones that follow and can. Returns their end. */
const Job *fused_updates(const Job *first, const Job *end, Launch *room);

/* Gives `job` scratch memory: that of `previous`, which may be NULL, if it suits. */
void plain_update_prepare(Job *job, Scratch *previous, int64_t most_elements);
void plain_update(const Job *job);

#endif
