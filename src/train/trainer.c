/* A trainer's life, and what its callbacks can ask of it. */
#include "train/trainer.h"

#include <string.h>

#include "base/handle.h"
#include "nn/module.h"
#include "tensor/recorder.h"
#include "train/history.h"
#include "train/labels.h"

void trainer_close(Trainer *trainer)
{
    for (int64_t i = 0; i < trainer->callback_count; i++)
        trainer->callbacks[i]->is_busy = false;
    trainer->callback_count = 0;
    trainer->thread = NULL;
    learner_clear(&trainer->learner);
    feed_clear(&trainer->training);
    feed_clear(&trainer->validation);
    tally_clear(&trainer->tally);
    slots_clear(trainer);
    object_assign(&trainer->stopper, NULL);
    object_assign(&trainer->state, NULL);
    object_assign(&trainer->group_weight, NULL);
    object_assign(&trainer->snapshot, NULL);
    replayer_reset(&trainer->replayer);
    object_assign(&trainer->outputs, NULL);
    object_assign(&trainer->reducer, NULL);
}

static void trainer_clear(Object *object)
{
    trainer_close((Trainer *)object);
    object_release(((Trainer *)object)->history);
}

const ObjectType trainer_type = {
    .name = "a trainer", .kind = HANDLE_TRAINER, .clear = trainer_clear};

Trainer *trainer_new(const wk_fit_options *options)
{
    check_at_least(options->batch_size, 1, "batch_size");
    check_at_least(options->epochs, 0, "epochs");
    check_at_least(options->columns, 0, "columns");
    if (!(options->valid_fraction >= 0 && options->valid_fraction < 1))
        fail(WK_ERROR_VALUE,
             "the fraction of data for validation is %g, but it must be at least 0 and below 1",
             options->valid_fraction);
    if (options->valid_fraction > 0 && options->valid_data)
        fail(WK_ERROR_VALUE, "there are both valid_data and a valid_fraction; give one");
    if (!(options->checkpoint_seconds >= 0))
        fail(WK_ERROR_VALUE, "checkpoint_seconds is %g, but it must be at least 0",
             options->checkpoint_seconds);
    if (current_recorder())
        fail(WK_ERROR_STATE, "the trainer cannot run inside a step that is being captured");
    Trainer *trainer = object_new(&trainer_type, sizeof *trainer);
    if (!trainer)
        return NULL;
    trainer->options = *options;
    trainer->rank_count = trainer->group_size = 1;
    trainer->history = object_retain(value_new(WK_VALUE_DICT));
    return failed() ? NULL : trainer;
}

void trainer_open(Trainer *trainer, Callback **callbacks, int64_t count)
{
    trainer->thread = current_call->thread;
    trainer->callbacks = callbacks;
    for (int64_t i = 0; i < count && !failed(); i++) {
        if (callbacks[i]->is_busy)
            fail(WK_ERROR_STATE,
                 "the callback \"%s\" is listed twice or serves another run; make a new one",
                 callbacks[i]->name->text);
        else
            callbacks[trainer->callback_count++]->is_busy = true;
    }
}

void trainer_notify(Trainer *trainer, wk_event event)
{
    for (int64_t i = 0; i < trainer->callback_count; i++)
        callback_call(trainer->callbacks[i], trainer, event);
}

static bool has_listener(const Trainer *trainer, wk_event events, bool must_be_host)
{
    for (int64_t i = 0; i < trainer->callback_count; i++) {
        const Callback *callback = trainer->callbacks[i];
        if (callback_wants(callback, events) && (callback->function || !must_be_host))
            return true;
    }
    return false;
}

bool trainer_has_listener(const Trainer *trainer, wk_event events)
{
    return has_listener(trainer, events, false);
}

bool trainer_has_host_listener(const Trainer *trainer, wk_event events)
{
    return has_listener(trainer, events, true);
}

Tensors slot_tensors(const Trainer *trainer, int slot)
{
    return list_tensors(object_hold(trainer->slots[slot]));
}

Tensor *slot_tensor(const Trainer *trainer, int slot)
{
    Tensors tensors = slot_tensors(trainer, slot);
    return tensors.count > 0 ? tensors.at[0] : NULL;
}

static List *list_of(Tensors tensors)
{
    List *list = list_new();
    for (int64_t i = 0; i < tensors.count; i++)
        list_append(list, tensors.at[i]);
    return list;
}

void slot_set(Trainer *trainer, int slot, Tensors tensors)
{
    List *list = tensors.count > 0 ? list_of(tensors) : NULL;
    if (!failed())
        object_assign(&trainer->slots[slot], list);
}

void slots_clear(Trainer *trainer)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        object_assign(&trainer->slots[slot], NULL);
}

void slots_set_batch(Trainer *trainer, Tensors columns, int64_t input_count)
{
    slot_set(trainer, WK_SLOT_INPUTS, (Tensors){columns.at, input_count});
    slot_set(trainer, WK_SLOT_TARGETS,
             (Tensors){columns.at + input_count, columns.count - input_count});
}

Value *trainer_ask(Trainer *trainer, Callback *callback, wk_event event)
{
    object_assign(&trainer->state, NULL);
    callback_call(callback, trainer, event);
    Value *state = object_hold(trainer->state);
    object_assign(&trainer->state, NULL);
    return failed() ? NULL : state;
}

bool trainer_check_caller(const Trainer *trainer)
{
    if (!trainer->is_in_host || trainer->thread != current_call->thread)
        fail(WK_ERROR_STATE, "%s; only a callback may do this, while it is being called",
             trainer->thread ? "the trainer is busy" : "the run is over");
    return !failed();
}

void trainer_deliver_warnings(Trainer *trainer)
{
    if (!current_call->thread->first_deferred || failed())
        return;
    progress_erase(trainer);
    host_run_deferred_work();
}

double op_trainer_get(Trainer *trainer, const char *name)
{
    const struct {
        const char *name;
        double value;
    } known[] = {
        {"epoch", (double)trainer->epoch},
        {"epochs", (double)trainer->options.epochs},
        {"batch", (double)trainer->batch},
        {"batches", (double)trainer->batch_count},
        {"updates", (double)trainer->position.updates},
        {"phase", trainer->phase},
        {"ending", trainer->ending},
        {"device", trainer->device ? (double)trainer->device->id : 0},
        {"rate", trainer->rate},
        {"recording", current_recorder() != NULL},
        {"resuming", trainer->is_resuming},
    };
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(known[i].name, name) == 0)
            return known[i].value;
    }
    fail(WK_ERROR_VALUE, "a trainer has no \"%s\"; use a name such as \"epoch\"", name);
    return 0;
}

List *op_trainer_tensors(Trainer *trainer, int slot)
{
    return list_of(slot_tensors(trainer, slot));
}

Tensor *op_trainer_tensor(Trainer *trainer, int slot)
{
    return slot_tensor(trainer, slot);
}

void op_trainer_set_tensors(Trainer *trainer, int slot, Tensors tensors)
{
    if (trainer_check_caller(trainer))
        slot_set(trainer, slot, tensors);
    if (!failed() && slot == WK_SLOT_OUTPUTS && callback_wants(trainer->caller, WK_EVENT_STEP))
        prepare_targets(trainer); /* which the trainer's own step does after the forward pass */
}

void op_trainer_log(Trainer *trainer, const char *name, double value)
{
    if (trainer_check_caller(trainer) && check_name(name))
        history_put(trainer->history, name, max_int(trainer->epoch, 1), value);
}

void op_trainer_stop(Trainer *trainer)
{
    if (trainer_check_caller(trainer))
        object_assign(&trainer->stopper, trainer->caller->name);
}

void op_trainer_interrupt(Trainer *trainer)
{
    trainer->wants_interrupt = true;
}
