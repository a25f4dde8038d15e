/* Deciding when a step may be captured, and passing its slots through the capture. */
#include "train/replayer.h"

#include "tensor/reads.h"
#include "train/columns.h"
#include "train/trainer.h"

/* Batches that keep changing shape gain nothing. This comes before capture would warn of that. */
enum { MOST_MISSES = 8 };

typedef struct Work {
    Trainer *trainer;
    Compute *compute;
} Work;

void replayer_reset(Replayer *replayer)
{
    object_release(replayer->capture);
    *replayer = (Replayer){.resets = replayer->resets + 1};
}

void op_trainer_recapture(Trainer *trainer)
{
    if (trainer_check_caller(trainer))
        replayer_reset(&trainer->replayer);
}

static bool may_capture(const Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    wk_event duties = WK_EVENT_FORWARD | WK_EVENT_LOSS | WK_EVENT_UPDATE;
    wk_event within = WK_EVENT_AFTER_FORWARD | WK_EVENT_AFTER_LOSS | WK_EVENT_BEFORE_UPDATE;
    return (learner->given.may_capture || !callback_wants(learner->host, duties)) &&
           trainer->phase != WK_PHASE_PREDICT && trainer->rows > 0 && trainer->rank_count == 1 &&
           trainer->group_size == 1 && trainer->replayer.misses < MOST_MISSES &&
           !trainer_has_host_listener(trainer, within);
}

/* Copying the results out takes time, so it is done only if somebody will look at them. */
static bool are_results_wanted(const Trainer *trainer)
{
    return trainer_has_listener(trainer, WK_EVENT_BATCH_END) ||
           trainer_has_host_listener(trainer, WK_EVENT_AFTER_UPDATE | WK_EVENT_MEASURE);
}

static void append_detached(List *list, Tensors tensors)
{
    for (int64_t i = 0; i < tensors.count; i++)
        list_append(list, tensor_alias(tensors.at[i]));
}

/* Takes the inputs and the targets, and gives the loss, the targets and the outputs. */
static List *call_compute(void *context, Tensors batch)
{
    const Work *work = context;
    Trainer *trainer = work->trainer;
    slots_set_batch(trainer, batch, slot_tensors(trainer, WK_SLOT_INPUTS).count);
    work->compute(trainer);
    List *results = list_new();
    if (are_results_wanted(trainer) && !failed()) {
        trainer->replayer.target_count = slot_tensors(trainer, WK_SLOT_TARGETS).count;
        append_detached(results, TENSORS(slot_tensor(trainer, WK_SLOT_LOSS)));
        append_detached(results, slot_tensors(trainer, WK_SLOT_TARGETS));
        append_detached(results, slot_tensors(trainer, WK_SLOT_OUTPUTS));
    }
    slots_clear(trainer); /* a step that keeps what it has made cannot be replayed */
    return results;
}

/* A recording has the batch's weight in it, which a source's shapes need not show. */
static int64_t variant_of(const Trainer *trainer)
{
    return trainer->phase == WK_PHASE_TRAIN ? trainer->rows : -trainer->rows;
}

static void run_captured(Trainer *trainer, Compute *compute)
{
    Replayer *replayer = &trainer->replayer;
    if (!replayer->capture)
        replayer->capture =
            object_retain(capture_new(call_compute, &(Work){trainer, compute}, sizeof(Work), NULL));
    Capture *capture = object_hold(replayer->capture);
    Tensors inputs = slot_tensors(trainer, WK_SLOT_INPUTS);
    List *batch = columns_join(inputs, slot_tensors(trainer, WK_SLOT_TARGETS));
    if (failed())
        return;
    int64_t replays = capture_replays(capture);
    Tensors results = list_tensors(capture_call(capture, list_tensors(batch), variant_of(trainer)));
    replayer->misses = capture_replays(capture) > replays ? 0 : replayer->misses + 1;
    int64_t target_count = replayer->target_count;
    if (results.count <= target_count)
        return;
    slot_set(trainer, WK_SLOT_INPUTS, inputs);
    slot_set(trainer, WK_SLOT_LOSS, (Tensors){results.at, 1});
    slot_set(trainer, WK_SLOT_TARGETS, (Tensors){results.at + 1, target_count});
    slot_set(trainer, WK_SLOT_OUTPUTS,
             (Tensors){results.at + 1 + target_count, results.count - 1 - target_count});
}

/* Reading a value is an error while recording, and a few layers do, so a plain step comes first. */
void replayer_run(Trainer *trainer, Compute *compute)
{
    Replayer *replayer = &trainer->replayer;
    bool is_allowed = may_capture(trainer);
    if (is_allowed && replayer->is_proven[trainer->phase]) {
        run_captured(trainer, compute);
        return;
    }
    uint64_t reads = storage_reads;
    int64_t resets = replayer->resets;
    compute(trainer);
    if (is_allowed)
        replayer->is_proven[trainer->phase] = reads == storage_reads && resets == replayer->resets;
}
