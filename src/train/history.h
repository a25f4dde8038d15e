/* A history: a dict from each metric's name to a list of reals, one for each epoch. An epoch that
 * has no value of a metric has NaN. Epochs count from 1. */
#ifndef WICK_TRAIN_HISTORY_H
#define WICK_TRAIN_HISTORY_H

#include "tensor/value.h"

void history_put(Value *history, const char *name, int64_t epoch, double value);

/* The value of the metric at `index` in the dict. */
double history_at(const Value *history, int64_t index, int64_t epoch);

/* The list of a metric, or NULL after failing with the names that there are. */
const Value *history_find(const Value *history, const char *name);

/* A copy whose lists have from `least` to `most` values. Fails if `history` is not one. */
Value *history_copy(const Value *history, int64_t least, int64_t most);

/* A dict from each name to its last value. */
Value *history_latest(const Value *history);

#endif
