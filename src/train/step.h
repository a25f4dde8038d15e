/* One batch: forward, loss, backward and update, or as much of that as its phase has. */
#ifndef WICK_TRAIN_STEP_H
#define WICK_TRAIN_STEP_H

#include "train/trainer.h"

/* Gets ready for steps on the trainer's device. */
void steps_prepare(Trainer *trainer);

/* Runs the batch that is in the slots, with its events. */
void step_run(Trainer *trainer);

/* Updates with the gradients that have been accumulated, if there are any. */
void step_finish_group(Trainer *trainer);

#endif
