/* The learning-rate finder: a short run with a growing rate, which is then undone. */
#ifndef WICK_TRAIN_FINDER_H
#define WICK_TRAIN_FINDER_H

#include "train/trainer.h"

/* The callback that drives it, which must be among the trainer's. NULL after failing. */
Callback *finder_new(double first_lr, double last_lr, int64_t steps);

/* See wk_find_lr. */
Value *trainer_find_lr(Trainer *trainer, Callback *finder);

#endif
