/* Seeing a job through: when to take snapshots, and what to do when the device is lost. */
#ifndef WICK_TRAIN_RECOVERY_H
#define WICK_TRAIN_RECOVERY_H

#include "train/trainer.h"

/* Goes on from the trainer's position to the end. It may be called again after a loss. */
typedef void Job(Trainer *trainer);

/* Moves the model, resumes from any checkpoint, and does `job` between the first and last event. */
void recovery_run(Trainer *trainer, Job *job);

/* Whether an epoch can go on exactly from any of its updates. */
bool can_save_within_epoch(const Trainer *trainer);

/* Takes a snapshot or writes a checkpoint if one is due. A checkpoint `is_wanted` at an epoch's end
 * and after an interrupt. */
void recovery_offer(Trainer *trainer, bool is_wanted);

#endif
