/* Letting a layer above hear of gradients as backward finishes them. */
#ifndef WICK_AUTOGRAD_WATCH_H
#define WICK_AUTOGRAD_WATCH_H

#include "autograd/tape.h"

/* The first member of an object that watches. */
typedef struct Watcher {
    Object object;
    /* Backward has added to the gradient of the tensor that is watched under `index`. */
    void (*gradient_arrived)(struct Watcher *watcher, int64_t index);
    /* The outermost pass in which that happened is over. The call may have failed. */
    void (*pass_ended)(struct Watcher *watcher);
    int64_t order; /* among the watchers of one pass, the lowest hears of its end first */
    struct Watcher *next;
    bool is_in_pass;
} Watcher;

/* What an accumulator keeps. It does not own the watcher. */
typedef struct Watch {
    Watcher *watcher;
    int64_t index;
} Watch;

/* A tensor has one watcher, the latest, which must stop watching before it is freed. */
void watch_gradient(Tensor *tensor, Watcher *watcher, int64_t index);
void unwatch_gradient(const Tensor *tensor, const Watcher *watcher);

/* For the engine. */
void watch_begin_pass(void);
void watch_notify(const Node *accumulator);
void watch_end_pass(void);

#endif
