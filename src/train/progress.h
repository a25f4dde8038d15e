/* The text that shows people how a run is going. Without the option `print`, these do nothing. */
#ifndef WICK_TRAIN_PROGRESS_H
#define WICK_TRAIN_PROGRESS_H

#include "train/callback.h"

/* Times are in nanoseconds. */
typedef struct Meter {
    int64_t start_time, next_draw;
    double start_work; /* how much of the run had been done by then, in epochs */
    int drawn;         /* the width of the bar that is showing */
} Meter;

void progress_start(Trainer *trainer);

/* After a checkpoint has been restored from the file `name`. */
void progress_resumed(Trainer *trainer, const char *name);

/* After each batch, each epoch, and the last. */
void progress_tick(Trainer *trainer);
void progress_epoch(Trainer *trainer);
void progress_finish(Trainer *trainer);

/* Clears the bar, so that others can write. It works in a failed call too. */
void progress_erase(Trainer *trainer);

PRINTF_LIKE(2, 3) void progress_say(Trainer *trainer, const char *format, ...);

#endif
