/* Snapshots, and attempts at a job until one gets through. */
#include "train/recovery.h"

#include <math.h>

#include "base/platform.h"
#include "dist/reducer.h"
#include "ops/op.h"
#include "train/folder.h"
#include "train/ranks.h"
#include "train/snapshot.h"
#include "train/step.h"

enum {
    WORK_PER_SNAPSHOT = 100, /* so that snapshots take a hundredth of the time */
    LOSSES_BEFORE_CPU = 3,
    SECONDS_TO_FORGIVE = 1800 /* a device that has worked for so long starts with no losses */
};

/* Ranks die together, and resume from their checkpoint. */
static bool can_recover(const Trainer *trainer)
{
    return trainer->device != &cpu_device && trainer->rank_count == 1;
}

bool can_save_within_epoch(const Trainer *trainer)
{
    return !feed_is_loader(&trainer->training) && trainer->rank_count == 1 &&
           !trainer_has_host_listener(trainer, WK_EVENT_EPOCH_BEGIN | WK_EVENT_PASS_BEGIN);
}

static void plan_next_save(Trainer *trainer)
{
    double seconds = fmin(trainer->options.checkpoint_seconds, 1e9);
    trainer->next_save = platform_coarse_nanoseconds() + (int64_t)(seconds * 1e9);
}

static Value *keep_snapshot(Trainer *trainer)
{
    int64_t start = platform_nanoseconds();
    Value *snapshot = snapshot_take(trainer);
    int64_t cost = platform_nanoseconds() - start;
    trainer->next_snapshot = platform_coarse_nanoseconds() + WORK_PER_SNAPSHOT * cost;
    if (!failed() && can_recover(trainer))
        object_assign(&trainer->snapshot, snapshot);
    return snapshot;
}

void recovery_offer(Trainer *trainer, bool is_wanted)
{
    int64_t now = platform_coarse_nanoseconds();
    bool saves = trainer->options.checkpoint && trainer->rank == 0 &&
                 (is_wanted || now >= trainer->next_save);
    if (failed() || !(saves || (can_recover(trainer) && now >= trainer->next_snapshot)))
        return;
    tally_fetch(trainer);
    const Value *snapshot = keep_snapshot(trainer);
    if (saves) {
        folder_save(trainer, snapshot);
        plan_next_save(trainer);
    }
}

static void begin(Trainer *trainer)
{
    ranks_start(trainer);
    trainer_notify(trainer, WK_EVENT_BEGIN);
    if (trainer->options.checkpoint)
        folder_resume(trainer);
    trainer->has_begun = true;
    if (can_recover(trainer) &&
        (trainer->options.checkpoint || trainer_has_listener(trainer, WK_EVENT_SAVE)))
        keep_snapshot(trainer);
    trainer->has_begun = !failed();
    plan_next_save(trainer);
}

static void end(Trainer *trainer)
{
    slots_clear(trainer);
    trainer_notify(trainer, WK_EVENT_END);
    if (trainer->final_device && !failed()) {
        Device *device = trainer->device;
        trainer->device = trainer->final_device;
        learner_move(trainer);
        trainer->device = failed() ? device : trainer->device;
    }
    if (trainer->device != &cpu_device && !failed())
        trainer->device->backend->wait(trainer->device);
}

static void attempt(Trainer *trainer, Job *job, bool is_first)
{
    if (is_first)
        learner_move(trainer);
    else
        snapshot_restore(trainer, snapshot_open(trainer->snapshot, (FileName){"the snapshot"}),
                         true);
    if (!trainer->has_begun)
        begin(trainer);
    feeds_place(trainer);
    steps_prepare(trainer);
    trainer_notify(trainer, EVENT_READY);
    trainer_deliver_warnings(trainer);
    if (!failed())
        job(trainer);
    if (trainer->reducer)
        reducer_pause(trainer->reducer);
    end(trainer);
}

typedef struct Losses {
    int count;
    int64_t last_time;
} Losses;

/* Whether the failure is one to go on from. A device whose new worker fails counts as lost. */
static bool recover(Trainer *trainer, Losses *losses)
{
    wk_status status = current_call->failure.status;
    bool is_lost =
        status == WK_ERROR_DEVICE_LOST || (status == WK_ERROR_DEVICE && losses->count > 0);
    if (!is_lost || !trainer->snapshot || !can_recover(trainer))
        return false;
    int64_t now = platform_coarse_nanoseconds();
    bool is_forgiven = now - losses->last_time > SECONDS_TO_FORGIVE * INT64_C(1000000000);
    *losses = (Losses){is_forgiven ? 1 : losses->count + 1, now};
    const char *cause = take_cause();
    if (losses->count < LOSSES_BEFORE_CPU) {
        host_warn("%s: going on from the last snapshot with a new worker, because %s",
                  current_call->name, cause);
    } else {
        host_warn("%s: %s was lost %d times, so the run will finish on the CPU: %s",
                  current_call->name, trainer->device->name, losses->count, cause);
        trainer->device = &cpu_device;
    }
    slots_clear(trainer);
    trainer_deliver_warnings(trainer);
    return !failed();
}

void recovery_run(Trainer *trainer, Job *job)
{
    if (can_recover(trainer))
        keep_snapshot(trainer);
    Losses losses = {0};
    int64_t mark = temporaries_mark();
    do {
        attempt(trainer, job, losses.count == 0);
        temporaries_release(mark);
    } while (recover(trainer, &losses));
}
