/* A feed turns data into batches on the trainer's device. */
#ifndef WICK_TRAIN_FEED_H
#define WICK_TRAIN_FEED_H

#include "train/callback.h"

typedef struct Feed {
    const char *name; /* for messages; NULL if there is no such data */
    List *columns;    /* the inputs and then the targets, on the CPU; NULL for a source */
    List *placed;     /* the same on the device, unless they are too large */
    int64_t input_count;
    Callback *source;    /* the call holds it */
    int64_t all_rows;    /* 0 for a loader */
    int64_t rows;        /* those that are this feed's, after a split */
    int64_t batch_count; /* in a pass, or 0 if unknown */
    int64_t fingerprint; /* of the columns, or 0 */
    Tensor *chosen;      /* the numbers of its rows, on the CPU */
    Tensor *order;       /* the same in this pass's order, beside `placed` */
    List *gathered;      /* the rows of `placed` for a few batches, from this place in `order` */
    int64_t first_gathered;
} Feed;

/* Checks `data`, whose tensors and source have been taken in already. */
void feed_init(Feed *feed, const char *name, const wk_data *data, Tensors inputs, Tensors targets,
               Callback *source);
void feed_clear(Feed *feed);

static inline bool feed_is_loader(const Feed *feed)
{
    return feed->all_rows == 0;
}

/* The first target of all rows, or NULL if only a source has it. */
Tensor *feed_first_target(const Feed *feed);

/* Splits off the validation data if that is a fraction, and counts rows and batches. */
void feeds_count(Trainer *trainer);

/* Chooses the rows by the trainer's seed, and places the data for its device. */
void feeds_place(Trainer *trainer);

void feed_begin_pass(Trainer *trainer, Feed *feed);

/* Puts this rank's share of the trainer's batch in its slots. False if the pass is over. */
bool feed_next(Trainer *trainer, Feed *feed);

#endif
