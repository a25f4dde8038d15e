/* A tally adds up the loss and the metrics of a pass.
 *
 * Each batch writes a row with a sum and a weight for each. Rows wait on the device, and the host
 * adds them in order, so the totals do not depend on when they were fetched. The device keeps track
 * of where the next row goes, so that a replayed step needs no launch besides to put it there. */
#ifndef WICK_TRAIN_TALLY_H
#define WICK_TRAIN_TALLY_H

#include "train/callback.h"

typedef struct Tally {
    int64_t width;     /* twice the number of entries; the loss is entry 0 */
    Value *names;      /* a dict with a key for each entry */
    int64_t entry;     /* the one that tally_put writes */
    Tensor *row;       /* the current batch's */
    Tensor *waiting;   /* the rows that the host has not seen */
    Tensor *countdown; /* how many batches until each of those is written; NULL if there is one */
    int64_t waiting_count, first_waiting_batch;
    Tensor *totals;   /* float64, on the CPU */
    double last_loss; /* of the last batch with any weight that the host has seen */
    bool allows_nan;
} Tally;

/* Starts the totals, and gives the history an empty list for each metric. */
void tally_open(Trainer *trainer);

/* Makes room on the trainer's device. */
void tally_place(Trainer *trainer);
void tally_clear(Tally *tally);

void tally_reset(Trainer *trainer);

/* Writes the current entry of the row. Each is one value. */
void tally_put(Tally *tally, Tensor *sum, Tensor *weight);

/* Writes the loss and the built-in metrics of the batch in the trainer's slots, and queues the
 * row. It only launches, so it can be captured. */
void tally_measure(Trainer *trainer, Tensor *weight);

/* Adds the host's metrics to that row, and fetches the queue if it is full. */
void tally_end_batch(Trainer *trainer);

/* Waits for the device, adds up the rows of all ranks, and fails if a loss is not finite. */
void tally_fetch(Trainer *trainer);

/* The mean of an entry over the rows that have been fetched. */
double tally_mean(const Tally *tally, int64_t entry);

/* Puts the pass's loss and metrics in the history. */
void tally_record(Trainer *trainer);

/* The totals as a dict from each name to its sum and weight, and back. */
Value *tally_state(const Trainer *trainer);
void tally_load_state(Trainer *trainer, const Value *state);

#endif
