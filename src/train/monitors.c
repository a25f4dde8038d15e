/* The callbacks that watch a metric: early stopping, keeping the best model, and schedules. */
#include <math.h>

#include "optim/optimizer.h"
#include "optim/schedule.h"
#include "train/history.h"
#include "train/metrics.h"
#include "train/trainer.h"

typedef struct Monitor {
    int mode;
    double min_delta, baseline;
    int64_t patience;

    double sign;        /* 1 if lower is better, else -1 */
    double best;        /* NaN at first */
    int64_t best_epoch; /* 0 at first */
} Monitor;

static const char *watched_name(const Callback *callback, const Trainer *trainer)
{
    return callback->text             ? callback->text->text
           : trainer->validation.name ? "valid_loss"
                                      : "train_loss";
}

static double watched_value(const Callback *callback, const Trainer *trainer)
{
    const Value *list = history_find(trainer->history, watched_name(callback, trainer));
    return list && list->length >= trainer->epoch ? value_at(list, trainer->epoch - 1)->real : NAN;
}

static void start_monitor(Callback *callback, const Trainer *trainer)
{
    Monitor *monitor = SETTINGS_OF(Monitor, callback);
    const char *name = watched_name(callback, trainer);
    if (!trainer_has_host_listener(trainer, PUBLIC_EVENTS & ~WK_EVENT_MEASURE))
        history_find(trainer->history, name); /* nobody can log it later */
    int mode =
        monitor->mode == WK_MONITOR_MODE_AUTO ? metric_direction(trainer, name) : monitor->mode;
    if (mode == WK_MONITOR_MODE_AUTO)
        fail(WK_ERROR_VALUE,
             "%s cannot tell whether \"%s\" should fall or rise; if that is the metric's name, set "
             "mode to min or max",
             callback->name->text, name);
    monitor->sign = mode == WK_MONITOR_MODE_MIN ? 1 : -1;
    monitor->best = monitor->baseline;
    monitor->best_epoch = 0;
    object_assign(&callback->held, NULL);
}

static void save_monitor(const Callback *callback, Trainer *trainer)
{
    const Monitor *monitor = SETTINGS_OF(const Monitor, callback);
    Value *state = value_new(WK_VALUE_DICT);
    value_set(state, "monitor", value_text(watched_name(callback, trainer)));
    value_set(state, "best", value_real(monitor->best));
    value_set(state, "best_epoch", value_integer(WK_VALUE_INT, monitor->best_epoch));
    if (callback->held)
        value_set(state, "tensors", (Value *)callback->held);
    object_assign(&trainer->state, state);
}

/* One that is new, or watches another metric now, starts from here. */
static void restore_monitor(Callback *callback, const Trainer *trainer)
{
    Monitor *monitor = SETTINGS_OF(Monitor, callback);
    const Value *state = trainer->state;
    bool is_own = value_is_dict(state) && value_equals(value_get(state, "monitor"), WK_VALUE_TEXT,
                                                       watched_name(callback, trainer));
    const Value *epoch = is_own ? value_get(state, "best_epoch") : NULL;
    monitor->best = is_own ? state_number(value_get(state, "best"), "best") : monitor->baseline;
    monitor->best_epoch =
        value_is(epoch, WK_VALUE_INT) ? max_int(epoch->integer, 0) : trainer->position.epochs;
    object_assign(&callback->held, is_own ? value_get(state, "tensors") : NULL);
}

/* Handles what monitors share, and returns whether an epoch has just been the best so far. */
static bool watch(Callback *callback, Trainer *trainer, wk_event event)
{
    Monitor *monitor = SETTINGS_OF(Monitor, callback);
    if (event == WK_EVENT_BEGIN)
        start_monitor(callback, trainer);
    else if (event == WK_EVENT_SAVE)
        save_monitor(callback, trainer);
    else if (event == WK_EVENT_RESTORE)
        restore_monitor(callback, trainer);
    double value = event == EVENT_EPOCH_RECORDED ? watched_value(callback, trainer) : NAN;
    if (isnan(value) || monitor->sign * (monitor->best - value) <= monitor->min_delta ||
        value == monitor->best)
        return false;
    monitor->best = value;
    monitor->best_epoch = trainer->epoch;
    return true;
}

static Callback *monitor_new(const char *name, Handler *handle, const char *watched,
                             Monitor monitor)
{
    if (!(monitor.min_delta >= 0) || monitor.patience < 0)
        fail(WK_ERROR_VALUE, "min_delta and patience must be at least 0, not %g and %" PRId64,
             monitor.min_delta, monitor.patience);
    wk_event events =
        WK_EVENT_BEGIN | WK_EVENT_SAVE | WK_EVENT_RESTORE | EVENT_EPOCH_RECORDED | WK_EVENT_END;
    return callback_new(name, events, handle, watched, &monitor, sizeof monitor);
}

static void stop_early(Callback *callback, Trainer *trainer, wk_event event)
{
    const Monitor *monitor = SETTINGS_OF(Monitor, callback);
    if (!trainer->is_fit || watch(callback, trainer, event) || event != EVENT_EPOCH_RECORDED)
        return;
    int64_t waited = trainer->epoch - monitor->best_epoch;
    if (waited < monitor->patience || trainer->epoch < trainer->options.min_epochs)
        return;
    object_assign(&trainer->stopper, callback->name);
    progress_say(trainer, "Stopping early: %s has not improved for %" PRId64 " epoch%s",
                 watched_name(callback, trainer), waited, waited == 1 ? "" : "s");
}

Callback *op_early_stopping(const char *monitor, int64_t patience, double min_delta, int mode,
                            MaybeReal baseline)
{
    return monitor_new(
        "early_stopping", stop_early, monitor,
        (Monitor){mode, min_delta, baseline.is_present ? baseline.value : NAN, patience});
}

static void keep_best(Callback *callback, Trainer *trainer, wk_event event)
{
    const Monitor *monitor = SETTINGS_OF(Monitor, callback);
    if (!trainer->is_fit)
        return;
    if (watch(callback, trainer, event))
        object_assign(&callback->held, learner_copy(trainer));
    if (event != WK_EVENT_END || !callback->held)
        return;
    learner_load(trainer, object_hold(callback->held), false);
    object_assign(&callback->held, NULL);
    trainer->best_epoch = monitor->best_epoch;
    progress_say(trainer, "Keeping the model of epoch %" PRId64 ", with %s %.4g",
                 monitor->best_epoch, watched_name(callback, trainer), monitor->best);
}

Callback *op_keep_best_model(const char *monitor, double min_delta, int mode)
{
    return monitor_new("keep_best_model", keep_best, monitor, (Monitor){mode, min_delta, NAN});
}

static void attach(Schedule *schedule, const Trainer *trainer)
{
    if (schedule->optimizer)
        return;
    if (trainer->learner.optimizer)
        op_schedule_attach(schedule, trainer->learner.optimizer);
    else
        fail(WK_ERROR_VALUE, "the schedule has no optimizer, and the learner's is the host's; step "
                             "it in a callback of the host's");
}

static void follow(Callback *callback, Trainer *trainer, wk_event event)
{
    Schedule *schedule = (Schedule *)callback->held;
    if (!trainer->is_fit)
        return;
    if (event == WK_EVENT_BEGIN)
        attach(schedule, trainer);
    else if (event == WK_EVENT_SAVE)
        object_assign(&trainer->state, schedule_state(schedule));
    else if (event != WK_EVENT_RESTORE)
        op_schedule_step(schedule, schedule->curve->observe
                                       ? SOME_REAL(watched_value(callback, trainer))
                                       : NO_REAL);
    else if (value_is_dict(trainer->state))
        schedule_load_state(schedule, trainer->state);
}

Callback *op_follow_schedule(Schedule *schedule, int every, const char *monitor)
{
    if (every == WK_PERIOD_UPDATE && schedule->curve->observe)
        fail(WK_ERROR_VALUE, "this schedule watches a metric, so it can step only every epoch");
    wk_event events = WK_EVENT_BEGIN | WK_EVENT_SAVE | WK_EVENT_RESTORE |
                      (every == WK_PERIOD_UPDATE ? WK_EVENT_AFTER_UPDATE : EVENT_EPOCH_RECORDED);
    Callback *callback = callback_new("schedule", events, follow, monitor, NULL, 0);
    if (callback)
        callback->held = object_retain(schedule);
    return callback;
}
