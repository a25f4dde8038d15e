/* Sweeping the learning rate, and picking one from the losses. */
#include "train/finder.h"

#include <math.h>

#include "nn/module.h"
#include "train/history.h"
#include "train/loops.h"
#include "train/snapshot.h"

#define SMOOTHING 0.9

typedef struct Sweep {
    double first_lr, last_lr;
    int64_t steps;
} Sweep;

/* The curves are a history with an entry for each update, in this order. */
enum { RATES, LOSSES, SMOOTHED };

/* The update, counting from 1, with the lowest smoothed loss among the first `count`. */
static int64_t lowest_update(const Value *curves, int64_t count)
{
    int64_t lowest = 1;
    for (int64_t update = 2; update <= count; update++) {
        if (history_at(curves, SMOOTHED, update) < history_at(curves, SMOOTHED, lowest))
            lowest = update;
    }
    return lowest;
}

/* Adds the update's loss, and returns whether it has exploded. */
static bool record(Value *curves, int64_t update, double rate, double loss)
{
    double before = update > 1 ? history_at(curves, SMOOTHED, update - 1) : 0;
    double share = (1 - SMOOTHING) / (1 - pow(SMOOTHING, (double)update));
    double smoothed = before + share * (loss - before);
    history_put(curves, "lr", update, rate);
    history_put(curves, "loss", update, loss);
    history_put(curves, "smoothed_loss", update, smoothed);
    if (failed() || !isfinite(loss))
        return true;
    double first = history_at(curves, SMOOTHED, 1);
    return smoothed > first + 3 * fabs(first);
}

static void sweep(Callback *finder, Trainer *trainer, wk_event event)
{
    const Sweep *settings = SETTINGS_OF(Sweep, finder);
    int64_t updates = trainer->position.updates;
    if (event == WK_EVENT_BEFORE_UPDATE) {
        double along = (double)updates / (double)(settings->steps - 1);
        trainer->rate = settings->first_lr * pow(settings->last_lr / settings->first_lr, along);
        learner_set_rate(trainer);
        replayer_reset(&trainer->replayer); /* a replay would not come here */
        return;
    }
    tally_fetch(trainer);
    if (failed() ||
        record((Value *)finder->held, updates, trainer->rate, trainer->tally.last_loss) ||
        updates == settings->steps)
        object_assign(&trainer->stopper, finder->name);
}

Callback *finder_new(double first_lr, double last_lr, int64_t steps)
{
    check_at_least(steps, 2, "steps");
    if (!(first_lr > 0 && first_lr < last_lr && isfinite(last_lr / first_lr)))
        fail(WK_ERROR_VALUE, "the rate is to go from %g to %g, but it must be above 0 and grow",
             first_lr, last_lr);
    Value *curves = value_new(WK_VALUE_DICT);
    Callback *finder = callback_new("find_lr", WK_EVENT_BEFORE_UPDATE | WK_EVENT_AFTER_UPDATE,
                                    sweep, NULL, &(Sweep){first_lr, last_lr, steps}, sizeof(Sweep));
    if (finder)
        finder->held = object_retain(curves);
    return finder;
}

/* A tenth of the rate at which the loss was lowest, since by then it is about to diverge. */
static Value *suggestion(const Value *curves, int64_t count)
{
    int64_t lowest = lowest_update(curves, count);
    bool has_fallen = lowest > min_int(count / 4, 10) && lowest > 1;
    return has_fallen ? value_real(history_at(curves, RATES, lowest) / 10)
                      : value_new(WK_VALUE_NONE);
}

Value *trainer_find_lr(Trainer *trainer, Callback *finder)
{
    Generator *generator = generator_or_default(NULL), before = *generator;
    trainer->options.epochs = INT64_MAX;
    trainer->options.print = NULL;
    trainer->options.checkpoint = NULL;
    trainer->tally.allows_nan = true;
    if (callback_wants(trainer->learner.host, WK_EVENT_STEP))
        fail(WK_ERROR_UNSUPPORTED, "the rate cannot be swept in a step of the model's own");
    learner_check(&trainer->learner, WK_EVENT_SET_RATE);
    fit_prepare(trainer);
    const Value *start = failed() ? NULL : snapshot_take(trainer);
    if (!start)
        return NULL;
    fit_run(trainer);
    int64_t count = trainer->position.updates;
    if (trainer->ending == WK_ENDING_INTERRUPTED)
        fail(WK_ERROR_INTERRUPTED, "interrupted");

    Failure failure = error_take();
    snapshot_restore(trainer, snapshot_open(start, (FileName){"the snapshot"}), true);
    generator->seed = before.seed;
    generator->position = before.position;
    if (failure.status != WK_OK)
        error_take();
    error_adopt(failure);
    Value *result = history_copy((Value *)finder->held, count, count);
    if (!failed())
        value_set(result, "suggestion", suggestion(result, count));
    return result;
}
