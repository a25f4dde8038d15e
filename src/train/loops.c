/* Passes over the data, and the three jobs that are made of them. */
#include "train/loops.h"

#include "base/platform.h"
#include "io/file.h"
#include "nn/module.h"
#include "train/history.h"
#include "train/labels.h"
#include "train/ranks.h"
#include "train/recovery.h"
#include "train/step.h"
#include "train/text.h"

/* For how long the interrupt hook is kept out of a step, and out of the save that follows it. */
enum { SECONDS_FOR_STEP = 2, SECONDS_FOR_SAVE = 60 };

/* An interrupt within a step would leave it half done, so the hook is asked between steps. */
static void poll_interrupt(Trainer *trainer)
{
    if (failed())
        return;
    current_call->next_poll = trainer->next_poll;
    if (call_interrupted() && !trainer->wants_interrupt) {
        error_take();
        trainer->wants_interrupt = true;
    }
    trainer->next_poll = current_call->next_poll;
    int64_t seconds = trainer->wants_interrupt ? SECONDS_FOR_SAVE : SECONDS_FOR_STEP;
    current_call->next_poll = platform_coarse_nanoseconds() + seconds * 1000000000;
}

static void begin_pass(Trainer *trainer, Feed *feed, int phase)
{
    trainer->phase = phase;
    trainer->batch = phase == WK_PHASE_TRAIN ? trainer->position.batches : 0;
    trainer->batch_count = feed->batch_count;
    if (trainer->batch == 0)
        tally_reset(trainer);
    learner_set_mode(trainer);
    feed_begin_pass(trainer, feed);
    grad_set_enabled(phase == WK_PHASE_TRAIN);
    trainer_notify(trainer, WK_EVENT_PASS_BEGIN);
}

/* False if there is none left, or after failing. */
static bool run_batch(Trainer *trainer, Feed *feed)
{
    int64_t mark = temporaries_mark();
    trainer->batch++;
    bool has_batch = feed_next(trainer, feed);
    if (has_batch) {
        step_run(trainer);
        progress_tick(trainer);
        poll_interrupt(trainer);
        if (trainer->rank_count == 1)
            ranks_agree(trainer);
    }
    trainer->batch -= !has_batch;
    temporaries_release(mark);
    trainer_deliver_warnings(trainer);
    return has_batch && !failed();
}

static void end_pass(Trainer *trainer)
{
    if (trainer->phase != WK_PHASE_PREDICT)
        tally_record(trainer);
    progress_erase(trainer);
    trainer_notify(trainer, WK_EVENT_PASS_END);
    grad_set_enabled(true);
}

/* False if an interrupt has cut the pass short. */
static bool train_pass(Trainer *trainer)
{
    bool can_save = can_save_within_epoch(trainer);
    begin_pass(trainer, &trainer->training, WK_PHASE_TRAIN);
    while (run_batch(trainer, &trainer->training)) {
        if (trainer->grouped > 0)
            continue;
        int64_t mark = temporaries_mark();
        trainer->position.batches = trainer->batch;
        if (can_save && trainer->ending != WK_ENDING_STOPPED)
            recovery_offer(trainer, trainer->ending == WK_ENDING_INTERRUPTED);
        temporaries_release(mark);
        if (trainer->ending == WK_ENDING_INTERRUPTED)
            return false;
        if (trainer->ending == WK_ENDING_STOPPED)
            break;
    }
    step_finish_group(trainer);
    ranks_share_buffers(trainer);
    end_pass(trainer);
    return true;
}

/* It is not cut short, since a snapshot has no place for a pass that is half done. */
static void valid_pass(Trainer *trainer)
{
    bool has_told = false;
    begin_pass(trainer, &trainer->validation, WK_PHASE_VALID);
    while (run_batch(trainer, &trainer->validation)) {
        if (trainer->ending == WK_ENDING_INTERRUPTED && !has_told)
            progress_say(trainer, "Finishing this epoch's validation; interrupt again to stop now");
        has_told = trainer->ending == WK_ENDING_INTERRUPTED;
    }
    end_pass(trainer);
}

static void run_epoch(Trainer *trainer)
{
    trainer->epoch = trainer->position.epochs + 1;
    trainer->phase = WK_PHASE_TRAIN;
    ranks_begin_epoch(trainer);
    trainer_notify(trainer, WK_EVENT_EPOCH_BEGIN);
    if (trainer_has_host_listener(trainer, PUBLIC_EVENTS))
        learner_list(trainer); /* a callback may have added parameters */
    if (!train_pass(trainer))
        return;
    if (trainer->validation.name)
        valid_pass(trainer);
    trainer_notify(trainer, WK_EVENT_EPOCH_END);
    if (failed())
        return;
    trainer->position.epochs++;
    trainer->position.batches = 0;
    progress_epoch(trainer);
    trainer_notify(trainer, EVENT_EPOCH_RECORDED);
    ranks_agree(trainer);
    recovery_offer(trainer, true);
}

static void warn_of_interrupt(const Trainer *trainer)
{
    const char *folder = trainer->options.checkpoint;
    if (trainer->rank == 0)
        host_warn("%s: interrupted after %" PRId64 " of %" PRId64 " epochs and %" PRId64
                  " updates; the model keeps its progress%s%s",
                  current_call->name, trainer->position.epochs, trainer->options.epochs,
                  trainer->position.updates, folder ? ", and the next run resumes from " : "",
                  folder ? file_name(folder).text : "");
}

static void run_epochs(Trainer *trainer)
{
    ranks_agree(trainer);
    while (trainer->position.epochs < trainer->options.epochs &&
           trainer->ending == WK_ENDING_COMPLETED && !failed()) {
        int64_t mark = temporaries_mark();
        run_epoch(trainer);
        temporaries_release(mark);
    }
    if (current_call->failure.status == WK_ERROR_INTERRUPTED && trainer->rank_count == 1) {
        error_take();
        current_call->next_poll = INT64_MAX;
        trainer->ending = WK_ENDING_INTERRUPTED;
    }
    grad_set_enabled(true);
    progress_finish(trainer);
}

static void prepare(Trainer *trainer, wk_event duties)
{
    learner_check(&trainer->learner, duties | WK_EVENT_LIST_TENSORS | WK_EVENT_FORWARD);
    feeds_count(trainer);
    ranks_join(trainer);
    tally_open(trainer);
    forget_unused_ignore_index(trainer);
    if (failed() || !learner_list(trainer))
        return;
    Tensors tensors = list_tensors(trainer->learner.tensors);
    if (!trainer->device)
        trainer->device = tensors.count > 0 ? device_of(tensors.at[0]) : &cpu_device;
}

/* Leaves the thread's switches and the module's modes as it found them. */
static void run(Trainer *trainer, Job *job)
{
    const Module *module = trainer->learner.module;
    bool *modes = temporary_array(module ? module->part_count : 0, sizeof *modes);
    if (failed())
        return;
    for (int64_t i = 0; module && i < module->part_count; i++)
        modes[i] = module->parts[i].layer->is_training;
    bool was_enabled = grad_set_enabled(true);
    progress_start(trainer);
    recovery_run(trainer, job);
    progress_erase(trainer);
    grad_set_enabled(was_enabled);
    for (int64_t i = 0; module && i < module->part_count; i++)
        op_module_train(module->parts[i].layer, modes[i]);
}

void fit_prepare(Trainer *trainer)
{
    prepare(trainer, WK_EVENT_LOSS | WK_EVENT_UPDATE);
    Tensor *seed = tensor_new(NO_INTS, WK_INT64, &cpu_device);
    trainer->position.seed = tensor_item_integer(op_random_(seed, 0, NO_INT, NULL));
}

void fit_run(Trainer *trainer)
{
    run(trainer, run_epochs);
}

Value *trainer_fit(Trainer *trainer)
{
    trainer->is_fit = true;
    fit_prepare(trainer);
    fit_run(trainer);
    if (trainer->ending == WK_ENDING_INTERRUPTED && !failed())
        warn_of_interrupt(trainer);
    int64_t epochs = trainer->position.epochs;
    Value *result = value_new(WK_VALUE_DICT);
    value_set(result, "metrics", history_copy(trainer->history, epochs, epochs));
    value_set(result, "epochs", value_integer(WK_VALUE_INT, epochs));
    value_set(result, "ending", value_integer(WK_VALUE_INT, trainer->ending));
    value_set(result, "best_epoch", value_integer(WK_VALUE_INT, trainer->best_epoch));
    return result;
}

/* Adds the batch's outputs to those before it, which lie in turns in `outputs`. */
static void collect_outputs(Trainer *trainer)
{
    Tensors given = slot_tensors(trainer, WK_SLOT_OUTPUTS);
    if (trainer->batch == 1)
        trainer->output_count = given.count;
    if (given.count == 0 || given.count != trainer->output_count)
        fail(WK_ERROR_VALUE,
             "the model gave %" PRId64 " tensors for batch %" PRId64 ", but it must give some, and "
             "as many for each",
             given.count, trainer->batch);
    for (int64_t i = 0; i < given.count; i++)
        list_append(trainer->outputs, op_to(tensor_alias(given.at[i]), &cpu_device, 0, true));
}

static void run_one_pass(Trainer *trainer, int phase)
{
    begin_pass(trainer, &trainer->validation, phase);
    while (run_batch(trainer, &trainer->validation)) {
        int64_t mark = temporaries_mark();
        if (phase == WK_PHASE_PREDICT)
            collect_outputs(trainer);
        temporaries_release(mark);
        if (trainer->ending == WK_ENDING_INTERRUPTED)
            fail(WK_ERROR_INTERRUPTED, "interrupted");
    }
    end_pass(trainer);
}

static void run_evaluation(Trainer *trainer)
{
    run_one_pass(trainer, WK_PHASE_VALID);
}

Value *trainer_evaluate(Trainer *trainer)
{
    trainer->tally.allows_nan = true;
    prepare(trainer, WK_EVENT_LOSS);
    run(trainer, run_evaluation);
    return history_latest(trainer->history);
}

static void run_prediction(Trainer *trainer)
{
    object_assign(&trainer->outputs, list_new());
    run_one_pass(trainer, WK_PHASE_PREDICT);
}

List *trainer_predict(Trainer *trainer)
{
    if (trainer->options.distributed)
        fail(WK_ERROR_UNSUPPORTED, "predictions are not split over ranks; turn distributed off");
    prepare(trainer, 0);
    run(trainer, run_prediction);
    List *wholes = list_new();
    for (int64_t output = 0; !failed() && output < trainer->output_count; output++) {
        List *parts = list_new();
        for (int64_t i = output; i < trainer->outputs->count; i += trainer->output_count) {
            Tensor *part = trainer->outputs->at[i];
            list_append(parts, part->ndim == 0 ? op_unsqueeze(part, 0) : part);
        }
        list_append(wholes, op_cat(list_tensors(parts), 0));
    }
    return wholes;
}
