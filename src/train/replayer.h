/* Capturing the trainer's steps where that changes nothing but their speed. */
#ifndef WICK_TRAIN_REPLAYER_H
#define WICK_TRAIN_REPLAYER_H

#include "capture/capture.h"
#include "train/callback.h"

typedef struct Replayer {
    Capture *capture;
    bool is_proven[WK_PHASE_VALID + 1]; /* a plain step of that phase has read no value */
    int misses;                         /* captured steps in a row that were not replays */
    int64_t resets;
    int64_t target_count; /* among the results, since a step may change it */
} Replayer;

/* Works on the trainer's slots. */
typedef void Compute(Trainer *trainer);

/* Does what `compute` does, by a replay if it can. */
void replayer_run(Trainer *trainer, Compute *compute);

void replayer_reset(Replayer *replayer);

#endif
