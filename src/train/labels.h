/* Targets as the learner's loss means them: class labels, or a value for each output. */
#ifndef WICK_TRAIN_LABELS_H
#define WICK_TRAIN_LABELS_H

#include "train/learner.h"

/* Gives the batch's first output and first target, or fails because `user` needs them. */
bool take_output_and_target(const Trainer *trainer, const char *user, Tensor **output,
                            Tensor **target);

/* Whether its loss takes the outputs for the scores of rival classes. */
bool takes_classes(const Learner *learner);

/* Labels counted from 0, and the ignored one among them. Probabilities pass unchanged. */
Tensor *classes_of(const Learner *learner, Tensor *target);
int64_t ignored_class(const Learner *learner);

/* Spares each step the counting of labels, if none can be ignored. */
void forget_unused_ignore_index(Trainer *trainer);

/* Whether batches of one size may differ in how much of a mean loss they make up. */
bool weighs_labels(const Learner *learner);

/* What the batch's mean loss was divided by: its rows, or the weight of its labels. */
Tensor *batch_weight(const Trainer *trainer);

/* Under a loss that takes a value for each output, gives the target the output's dtype, and its
 * shape if only a last dimension of size 1 differs. Under one that takes labels, checks all of the
 * data's against the first batch's number of classes. */
void prepare_targets(Trainer *trainer);

/* `target` in the shape of `output`, if only a last dimension of size 1 differs. */
Tensor *shaped_as(Tensor *target, const Tensor *output);

#endif
