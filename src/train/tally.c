/* Adding up losses and metrics without waiting for the device. */
#include "train/tally.h"

#include <math.h>

#include "ops/op.h"
#include "optim/optimizer.h"
#include "train/columns.h"
#include "train/history.h"
#include "train/labels.h"
#include "train/metrics.h"
#include "train/ranks.h"
#include "train/text.h"
#include "train/trainer.h"

/* How many rows wait at most. Ranks hear of each other's interrupts only when they fetch. */
enum { ROWS_ON_DEVICE = 256, ROWS_AMONG_RANKS = 16 };

static bool is_metric(const Callback *callback)
{
    return callback_wants(callback, WK_EVENT_MEASURE);
}

static const char *recorded_name(const Trainer *trainer, int phase, int64_t entry)
{
    const char *prefix = !trainer->training.name   ? ""
                         : phase == WK_PHASE_TRAIN ? "train_"
                                                   : "valid_";
    return text_format("%s%s", prefix, value_key_at(trainer->tally.names, entry)->text);
}

void tally_open(Trainer *trainer)
{
    Tally *tally = &trainer->tally;
    Value *names = value_new(WK_VALUE_DICT), *none = value_new(WK_VALUE_NONE);
    value_set(names, "loss", none);
    for (int64_t i = 0; i < trainer->callback_count && !failed(); i++) {
        Value *name = trainer->callbacks[i]->name;
        if (is_metric(trainer->callbacks[i]) && value_find(names, name))
            fail(WK_ERROR_VALUE, "two metrics are called \"%s\"; give each its own name",
                 name->text);
        if (is_metric(trainer->callbacks[i]))
            value_put(names, name, none);
    }
    if (failed())
        return;
    tally->names = object_retain(names);
    tally->width = 2 * names->length;
    tally->totals = object_retain(op_zeros(INTS(tally->width), WK_FLOAT64, &cpu_device));
    for (int phase = WK_PHASE_TRAIN; phase <= WK_PHASE_VALID; phase++) {
        const Feed *feed = phase == WK_PHASE_TRAIN ? &trainer->training : &trainer->validation;
        for (int64_t entry = 0; feed->name && entry < names->length; entry++)
            value_set(trainer->history, recorded_name(trainer, phase, entry),
                      value_new(WK_VALUE_LIST));
    }
}

/* A tensor like `rows`, in which each element is the number of its row. */
static Tensor *row_numbers(const Tensor *rows)
{
    Tensor *numbers = op_unsqueeze(tensor_positions(size_of(rows, 0), &cpu_device), 1);
    return tensor_contiguous(op_expand(numbers, shape_of(rows)), rows->dtype, device_of(rows));
}

/* On a GPU, work in float64 could not share a kernel with the rest of a captured step. */
void tally_place(Trainer *trainer)
{
    Tally *tally = &trainer->tally;
    Device *device = trainer->device;
    DType dtype =
        device == &cpu_device || trainer->learner.dtype == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32;
    int64_t capacity = trainer->rank_count > 1 ? ROWS_AMONG_RANKS
                       : device == &cpu_device ? 1
                                               : ROWS_ON_DEVICE;
    tally->waiting_count = 0;
    object_assign(&tally->waiting, op_zeros(INTS(capacity, tally->width), dtype, device));
    object_assign(&tally->row, capacity == 1 ? op_select(tally->waiting, 0, 0)
                                             : op_zeros(INTS(tally->width), dtype, device));
    object_assign(&tally->countdown, capacity == 1 ? NULL : row_numbers(tally->waiting));
}

void tally_clear(Tally *tally)
{
    object_assign(&tally->names, NULL);
    object_assign(&tally->row, NULL);
    object_assign(&tally->waiting, NULL);
    object_assign(&tally->countdown, NULL);
    object_assign(&tally->totals, NULL);
}

void tally_reset(Trainer *trainer)
{
    op_zero_(trainer->tally.totals);
}

static Tensor *cell(const Tally *tally, int64_t index)
{
    return tensor_view(tally->row, NO_INTS, NULL, index);
}

void tally_put(Tally *tally, Tensor *sum, Tensor *weight)
{
    tensor_copy(cell(tally, 2 * tally->entry), sum);
    tensor_copy(cell(tally, 2 * tally->entry + 1), weight);
}

/* The one value in a slot, without its history. */
static Tensor *single_value(const Trainer *trainer, int slot, const char *name)
{
    Tensor *value = slot_tensor(trainer, slot);
    if (!value)
        return fail_tensor(WK_ERROR_VALUE, "%s gave no tensor, but it must give one value", name);
    if (value->numel != 1)
        return fail_tensor(WK_ERROR_SHAPE,
                           "%s has shape %s, but it must be one value; take its mean", name,
                           SHAPE_TEXT(value));
    return tensor_view(value, NO_INTS, NULL, value->offset);
}

static void put_mean(Tally *tally, Tensor *mean, Tensor *weight)
{
    Tensor *sum = cell(tally, 2 * tally->entry);
    run_map(FORMULA_MUL, sum->dtype, sum, TENSORS(op_to(mean, device_of(sum), 0, false), weight));
    tensor_copy(cell(tally, 2 * tally->entry + 1), weight);
}

static void measure_metrics(Trainer *trainer, bool of_host)
{
    Tally *tally = &trainer->tally;
    bool was_enabled = grad_set_enabled(false);
    tally->entry = 0;
    for (int64_t i = 0; i < trainer->callback_count; i++) {
        Callback *callback = trainer->callbacks[i];
        tally->entry += is_metric(callback);
        if ((callback->function != NULL) != of_host ||
            !callback_call(callback, trainer, WK_EVENT_MEASURE))
            continue;
        if (of_host)
            put_mean(tally, single_value(trainer, WK_SLOT_MEASURE, callback->name->text),
                     real((double)trainer->rows));
        slot_set(trainer, WK_SLOT_MEASURE, (Tensors){0});
    }
    grad_set_enabled(was_enabled);
}

static void add_to_countdown(const Tally *tally, int64_t batches)
{
    Tensor *countdown = tally->countdown;
    run_map(FORMULA_ADD, countdown->dtype, countdown, TENSORS(countdown, integer(batches)));
}

static void queue_row(const Tally *tally)
{
    if (!tally->countdown)
        return;
    run_map(FORMULA_WHERE, tally->waiting->dtype, tally->waiting,
            TENSORS(tally->countdown, tally->waiting, tally->row));
    add_to_countdown(tally, -1);
}

void tally_measure(Trainer *trainer, Tensor *weight)
{
    Tally *tally = &trainer->tally;
    Tensor *loss = single_value(trainer, WK_SLOT_LOSS, "the loss");
    tally->entry = 0;
    (trainer->learner.given.loss_is_sum ? tally_put : put_mean)(tally, loss, weight);
    measure_metrics(trainer, false);
    queue_row(tally);
}

void tally_end_batch(Trainer *trainer)
{
    Tally *tally = &trainer->tally;
    if (trainer->rows == 0) {
        op_zero_(tally->row);
        queue_row(tally);
    } else if (trainer_has_host_listener(trainer, WK_EVENT_MEASURE)) {
        measure_metrics(trainer, true);
        if (tally->countdown)
            run_copy(op_select(tally->waiting, 0, tally->waiting_count), tally->row);
    }
    if (failed())
        return;
    if (tally->waiting_count++ == 0)
        tally->first_waiting_batch = trainer->batch;

    /* A run's first batch is fetched at once, so that a device reports its faults. */
    if (tally->waiting_count == size_of(tally->waiting, 0) ||
        (trainer->batch == 1 && trainer->epoch <= 1))
        tally_fetch(trainer);
}

static void fail_for_loss(const Trainer *trainer, double loss, int64_t batch)
{
    bool is_training = trainer->phase == WK_PHASE_TRAIN;
    const Feed *feed = is_training ? &trainer->training : &trainer->validation;
    const char *cause =
        columns_find_bad_value(feed->name, list_tensors(feed->columns), feed->input_count,
                               trainer->learner.given.first_label);
    if (!cause)
        cause = is_training && trainer->epoch == 1 && batch == 1
                    ? "no update had been made, so look at the data, the model and the loss"
                    : "lower the learning rate, scale the inputs, or clip the gradients";
    fail(WK_ERROR_VALUE, "the %s loss is %s in batch %" PRId64 " of epoch %" PRId64 "; %s",
         is_training ? "training" : "validation", isnan(loss) ? "NaN" : "infinite", batch,
         trainer->epoch, cause);
}

void tally_fetch(Trainer *trainer)
{
    Tally *tally = &trainer->tally;
    int64_t count = tally->waiting_count;
    if (count == 0 || failed())
        return;
    Tensor *rows =
        size_of(tally->waiting, 0) == 1
            ? tally->waiting
            : tensor_contiguous(op_narrow(tally->waiting, 0, 0, count), WK_FLOAT64, &cpu_device);
    if (failed())
        return;
    tally->waiting_count = 0;
    if (tally->countdown)
        add_to_countdown(tally, count);

    /* A batch whose labels are all ignored has no weight, and a mean that is NaN. */
    double *row = tensor_data(rows), *totals = tensor_data(tally->totals);
    for (int64_t i = 0; i < count * tally->width; i += 2)
        row[i] = row[i + 1] == 0 ? 0 : row[i];
    ranks_sum(trainer, rows);
    ranks_agree(trainer);
    for (int64_t at = 0; at < count && !failed(); at++, row += tally->width) {
        if (row[1] != 0)
            tally->last_loss = row[0] / row[1];
        if (!isfinite(row[0]) && !tally->allows_nan)
            fail_for_loss(trainer, row[0], tally->first_waiting_batch + at);
        for (int64_t i = 0; i < tally->width; i++)
            totals[i] += row[i];
    }
}

double tally_mean(const Tally *tally, int64_t entry)
{
    const double *totals = tensor_data(tally->totals);
    return totals[2 * entry + 1] == 0 ? NAN : totals[2 * entry] / totals[2 * entry + 1];
}

static void record(Trainer *trainer, int64_t entry, double value)
{
    history_put(trainer->history, recorded_name(trainer, trainer->phase, entry),
                max_int(trainer->epoch, 1), value);
}

void tally_record(Trainer *trainer)
{
    tally_fetch(trainer);
    if (!failed())
        record(trainer, 0, tally_mean(&trainer->tally, 0));
    for (int64_t i = 0, entry = 0; i < trainer->callback_count && !failed(); i++) {
        Callback *callback = trainer->callbacks[i];
        if (!is_metric(callback))
            continue;
        entry++;
        record(trainer, entry,
               metric_finish(callback, trainer, tally_mean(&trainer->tally, entry)));
    }
}

Value *tally_state(const Trainer *trainer)
{
    const Tally *tally = &trainer->tally;
    Value *state = value_new(WK_VALUE_DICT);
    for (int64_t entry = 0; !failed() && entry < tally->names->length; entry++) {
        const double *pair = (const double *)tensor_data(tally->totals) + 2 * entry;
        Value *list = value_new(WK_VALUE_LIST);
        value_append(list, value_real(pair[0]));
        value_append(list, value_real(pair[1]));
        value_put(state, value_key_at(tally->names, entry), list);
    }
    return state;
}

void tally_load_state(Trainer *trainer, const Value *state)
{
    const Tally *tally = &trainer->tally;
    for (int64_t i = 0; !failed() && i < tally->width; i++) {
        const Value *pair = value_find(state, value_key_at(tally->names, i / 2));
        bool is_there = value_is(pair, WK_VALUE_LIST) && pair->length == 2;
        ((double *)tensor_data(tally->totals))[i] =
            is_there ? state_number(value_at(pair, i % 2), "totals") : 0;
    }
}
