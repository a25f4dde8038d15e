/* A trainer: everything that one call of wk_fit or its companions works with.
 *
 * Only the thread of that call changes it, apart from asking for an interrupt. Pointers to objects
 * own them, except where a comment says that the call holds them. */
#ifndef WICK_TRAIN_TRAINER_H
#define WICK_TRAIN_TRAINER_H

#include "train/callback.h"
#include "train/feed.h"
#include "train/learner.h"
#include "train/progress.h"
#include "train/replayer.h"
#include "train/tally.h"

enum { SLOT_COUNT = WK_SLOT_INDICES + 1 };

/* How far a run has come: the part of a snapshot that is plain numbers. */
typedef struct Position {
    int64_t seed;    /* of the split and of every epoch's order */
    int64_t epochs;  /* finished */
    int64_t batches; /* finished, of the next epoch's training pass */
    int64_t updates;
} Position;

struct Trainer {
    Object object;
    wk_fit_options options; /* its pointers last as long as the call */
    Callback **callbacks;   /* the call holds these */
    int64_t callback_count;
    Learner learner;
    Feed training, validation;
    Device *device, *final_device;
    int64_t rank, rank_count;
    bool is_fit; /* and not an evaluation, a prediction or the finder's sweep */

    Position position;
    Value *history; /* a dict from names to lists of reals */
    int64_t best_epoch;
    int ending;
    Value *stopper;       /* the name of the callback that has asked to stop, or NULL */
    bool wants_interrupt; /* on this rank; `ending` says when all have agreed */

    /* What callbacks see. */
    Thread *thread; /* NULL once the run is over */
    Callback *caller;
    bool is_in_host, is_resuming;
    int phase;
    int64_t epoch, batch, batch_count;
    List *slots[SLOT_COUNT]; /* NULL is empty. A list here never changes. */
    Value *state;
    double rate;

    /* The step. */
    int64_t rows, all_rows; /* of the batch: this rank's, and those of all ranks */
    int64_t group_size;     /* how many batches make an update */
    int64_t grouped;        /* how many have added their gradients since the last */
    Tensor *group_weight;   /* what the sum of those gradients is to be divided by */
    bool has_stepped;       /* on this device */
    Replayer replayer;
    struct Reducer *reducer; /* NULL for one rank */
    List *outputs;           /* for predictions: those of each batch in turn */
    int64_t output_count;
    Tally tally;
    Meter meter;

    /* Recovery. */
    Value *snapshot;                  /* the bytes of a checkpoint, or NULL */
    int64_t next_snapshot, next_save; /* when they are due, in nanoseconds */
    int64_t next_poll;
    bool has_begun, newest_is_sound;
};

/* A trainer with these options, which it checks, and no learner, data or callbacks yet. NULL after
 * failing. */
Trainer *trainer_new(const wk_fit_options *options);

/* Takes the callbacks, which the call holds. trainer_close must follow, even if the call fails. */
void trainer_open(Trainer *trainer, Callback **callbacks, int64_t count);

/* Frees all but the history, since the host may keep the trainer's handle. */
void trainer_close(Trainer *trainer);

void trainer_notify(Trainer *trainer, wk_event event);

/* Whether any callback wants one of `events`, and whether one of the host's does. */
bool trainer_has_listener(const Trainer *trainer, wk_event events);
bool trainer_has_host_listener(const Trainer *trainer, wk_event events);

/* The call holds what these give. The second gives NULL for an empty slot. */
Tensors slot_tensors(const Trainer *trainer, int slot);
Tensor *slot_tensor(const Trainer *trainer, int slot);

void slot_set(Trainer *trainer, int slot, Tensors tensors);
void slots_clear(Trainer *trainer);

/* Sets the inputs to the first `input_count` of `columns`, and the targets to the rest. */
void slots_set_batch(Trainer *trainer, Tensors columns, int64_t input_count);

/* Calls `callback` and gives the state that it set, which the call holds, or NULL. */
Value *trainer_ask(Trainer *trainer, Callback *callback, wk_event event);

/* Fails unless this is one of the trainer's callbacks calling. */
bool trainer_check_caller(const Trainer *trainer);

/* Has the host show the warnings so far, which would otherwise wait for the end of the run. */
void trainer_deliver_warnings(Trainer *trainer);

#endif
