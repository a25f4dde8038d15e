/* What is trained: a module, an optimizer and a loss, any of which the host may stand in for. */
#ifndef WICK_TRAIN_LEARNER_H
#define WICK_TRAIN_LEARNER_H

#include "nn/types.h"
#include "train/callback.h"

/* The inside of a wk_learner. */
typedef struct Learner {
    wk_learner given; /* for its numbers and its description */
    Module *module;   /* the call holds these three, each of which may be NULL */
    Optimizer *optimizer;
    Callback *host;
    Tensor *class_weights, *placed_weights; /* on the CPU, and on the trainer's device */
    List *tensors;                          /* each once, as they were last listed */
    DType dtype;                            /* of the first floating-point one, or 0 */
} Learner;

void learner_clear(Learner *learner);

/* Fails unless somebody does each of `duties`, which are events of a host's model. */
void learner_check(const Learner *learner, wk_event duties);

/* The kinds of its layers and of its optimizer, and the host's description. */
Value *learner_describe(const Learner *learner);

/* Its tensors as WK_EVENT_LIST_TENSORS has them, in dicts of its own. NULL after failing. */
Value *learner_list(Trainer *trainer);

/* The same with copies on the CPU. */
Value *learner_copy(Trainer *trainer);

/* Fails, and says how they differ, unless `saved` has the names, shapes and dtypes of `listed`. */
void learner_check_saved(const Value *listed, const Value *saved);

/* Gives its tensors the values in `saved`. If they `are_lost`, they get new memory. */
void learner_load(Trainer *trainer, const Value *saved, bool are_lost);

/* Moves its tensors to the trainer's device, and drops their gradients. */
void learner_move(Trainer *trainer);

/* These work on the trainer's phase, slots and rate. */
void learner_set_mode(Trainer *trainer);
void learner_forward(Trainer *trainer);
void learner_compute_loss(Trainer *trainer);
void learner_update(Trainer *trainer);
void learner_set_rate(Trainer *trainer);

#endif
