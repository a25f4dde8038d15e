/* The built-in metrics. */
#ifndef WICK_TRAIN_METRICS_H
#define WICK_TRAIN_METRICS_H

#include "train/callback.h"

/* The value for a pass of any metric, given the mean that the tally has for it. */
double metric_finish(Callback *metric, Trainer *trainer, double mean);

/* WK_MONITOR_MODE_MIN or WK_MONITOR_MODE_MAX for the better end of a metric such as
 * "valid_accuracy", or WK_MONITOR_MODE_AUTO if it is not a built-in one. */
int metric_direction(const Trainer *trainer, const char *name);

#endif
