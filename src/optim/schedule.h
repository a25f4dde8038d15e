/* A schedule is a curve, and how far an optimizer has come along it. */
#ifndef WICK_OPTIM_SCHEDULE_H
#define WICK_OPTIM_SCHEDULE_H

#include "optim/optim_gen.h"
#include "tensor/value.h"

/* One kind of schedule. `rate` or `next_rate` may be NULL, but not both. */
typedef struct Curve {
    double (*rate)(const Schedule *schedule, double epoch, double base);

    /* The same from `before`, the rate of the previous epoch, which others may have changed. */
    double (*next_rate)(const Schedule *schedule, double epoch, double base, double before);

    double (*momentum)(const Schedule *schedule, double epoch);
    double (*last_restart)(const Schedule *schedule, double epoch);

    /* Sees each epoch's metric, before the rates are asked for. */
    void (*observe)(Schedule *schedule, double metric);
} Curve;

typedef struct Progress {
    double last_epoch, best, num_bad_epochs, cooldown_counter;
    bool is_stalled; /* a plateau has just run out of patience */
} Progress;

struct Schedule {
    Object object;
    const Curve *curve;
    void *settings; /* the curve's own */
    bool cycles_momentum;
    Progress progress;
    Optimizer *optimizer;
    double *base_rates; /* of the groups that the optimizer had when it was attached */
    int64_t group_count;
};

/* A schedule with a copy of `settings`, or with room for them if that is NULL. NULL after failing.
 */
Schedule *schedule_new(const Curve *curve, const void *settings, int64_t bytes);

/* See wk_schedule_state and wk_schedule_load_state. */
Value *schedule_state(Schedule *schedule);
void schedule_load_state(Schedule *schedule, const Value *state);

#endif
