/* The area under the ROC curve, which is no mean over batches: it keeps every score of a pass. */
#ifndef WICK_TRAIN_AUROC_H
#define WICK_TRAIN_AUROC_H

#include "train/callback.h"

Callback *auroc_new(const char *name);

/* The mean area of the columns that have both kinds of sample on some rank, or NaN. It forgets the
 * scores. */
double auroc_finish(Callback *metric, Trainer *trainer);

#endif
