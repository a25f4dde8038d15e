/* The loops over epochs and batches. Each takes a trainer that has its learner, data and callbacks,
 * and gives what the public function of its name does, or NULL after failing. */
#ifndef WICK_TRAIN_LOOPS_H
#define WICK_TRAIN_LOOPS_H

#include "train/trainer.h"

Value *trainer_fit(Trainer *trainer);
Value *trainer_evaluate(Trainer *trainer);
List *trainer_predict(Trainer *trainer);

/* The two halves of trainer_fit. The first only checks and counts. */
void fit_prepare(Trainer *trainer);
void fit_run(Trainer *trainer);

#endif
