/* A small classification job, and ways to look at what the trainer made of it. */
#ifndef WICK_TESTS_TRAIN_FIXTURE_H
#define WICK_TESTS_TRAIN_FIXTURE_H

#include "support/scratch.h"
#include "support/tensors.h"

enum { ROWS = 45, FEATURES = 5, CLASSES = 3 };

typedef struct Job {
    wk_tensor inputs, labels;
    wk_learner learner;
    wk_data data;
    wk_fit_options options;
    wk_callback callbacks[8];
} Job;

typedef enum Layers { PLAIN, WITH_STATE /* batch norm and dropout */ } Layers;

/* Seeds the generator, so that every job starts alike: 3 epochs of Adam in batches of 8. */
void job_init(Job *job, Layers layers);

void job_add(Job *job, wk_callback callback);
wk_value job_fit(const Job *job);

wk_optimizer optimizer_for(wk_module module, bool is_adam);

/* The value of a metric in an epoch, counting from 1, of what wk_fit returned. */
double recorded(wk_value result, const char *name, int64_t epoch);

double real_in(wk_value dict, const char *name);

void assert_same_weights(wk_module got, wk_module expected, double tolerance);
void assert_same_history(wk_value got, wk_value expected);

/* A callback that does `action` at `event` of the given epoch and training batch, or 0 for any. */
typedef struct Trigger {
    int64_t epoch, batch;
    wk_status (*action)(wk_trainer trainer);
} Trigger;
wk_callback trigger_new(wk_event event, Trigger *trigger);

double trainer_value(wk_trainer trainer, const char *name);

/* Starts collecting warnings afresh, and gives those so far. */
void collect_warnings(void);
const char *warnings(void);

#endif
