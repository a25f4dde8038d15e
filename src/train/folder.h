/* The folder of a run's checkpoints: checkpoint.pt, and previous.pt in case that is damaged. */
#ifndef WICK_TRAIN_FOLDER_H
#define WICK_TRAIN_FOLDER_H

#include "train/trainer.h"

/* Makes the folder, and restores its newest sound checkpoint if it has one. */
void folder_resume(Trainer *trainer);

/* Writes a snapshot as the newest checkpoint. */
void folder_save(Trainer *trainer, const Value *snapshot);

#endif
