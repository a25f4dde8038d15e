/* The built-in metrics. */
#ifndef WICK_TRAIN_METRICS_H
#define WICK_TRAIN_METRICS_H

#include "train/callback.h"

/* The value for a pass of any metric, given the mean that the tally has for it. */
double metric_finish(Callback *metric, Trainer *trainer, double mean);

/* WK_DIRECTION_MIN or WK_DIRECTION_MAX for the better end of a metric such as "valid_accuracy", or
 * WK_DIRECTION_AUTO if it is not a built-in one. */
int metric_direction(const Trainer *trainer, const char *name);

#endif
