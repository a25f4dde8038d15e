/* A snapshot is all that a run needs to go on, as the bytes of a checkpoint file. The same bytes
 * serve after a lost device and after a lost process. docs/trainer.md describes their layout. */
#ifndef WICK_TRAIN_SNAPSHOT_H
#define WICK_TRAIN_SNAPSHOT_H

#include "io/file.h"
#include "train/trainer.h"

/* The bytes, which the call holds, or NULL after failing. The tally must have been fetched. */
Value *snapshot_take(Trainer *trainer);

/* The tree in the bytes, with its tensors on the CPU, or NULL after failing. */
Value *snapshot_open(const Value *bytes, FileName name);

/* Fails, having changed nothing, unless `tree` is from a run like the trainer's. */
void snapshot_check(Trainer *trainer, const Value *tree, FileName name);

/* If the model's tensors `are_lost`, they get new memory on the trainer's device. */
void snapshot_restore(Trainer *trainer, const Value *tree, bool are_lost);

#endif
