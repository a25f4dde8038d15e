/* What the ranks of a distributed run tell each other. With one rank, nothing is sent. */
#ifndef WICK_TRAIN_RANKS_H
#define WICK_TRAIN_RANKS_H

#include "train/trainer.h"

/* Joins the process group if the options ask for it. */
void ranks_join(Trainer *trainer);

/* Checks that all ranks have the same job, and gives them the first one's seed and tensors. */
void ranks_start(Trainer *trainer);

/* Gives each rank its own random numbers for the trainer's epoch. */
void ranks_begin_epoch(const Trainer *trainer);

/* Gives all ranks the first one's running statistics, and whatever else is not trained. */
void ranks_share_buffers(Trainer *trainer);

/* Sets the trainer's ending, if any rank has been asked to stop. */
void ranks_agree(Trainer *trainer);

/* In place. */
void ranks_sum(const Trainer *trainer, Tensor *tensor);

/* The rows of all ranks, which are float64 [rows, 2, columns] on the CPU, or NULL for none. */
Tensor *ranks_gather(const Trainer *trainer, Tensor *rows);

/* The first rank's bytes, or NULL if it has none. */
Value *ranks_share_bytes(const Trainer *trainer, Value *bytes);

#endif
