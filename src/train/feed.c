/* Splitting, shuffling and batching data.
 *
 * The split and each epoch's order follow from the trainer's seed alone. So a checkpoint need not
 * hold them, and they do not depend on the device, the ranks, or what else draws random numbers. */
#include "train/feed.h"

#include <math.h>

#include "ops/op.h"
#include "train/columns.h"
#include "train/trainer.h"

/* Larger data stays on the host, and leaves the device's memory to the model. */
enum { MOST_PLACED_BYTES = 1 << 29 };

/* A launch can take longer than a small batch's rows do, so one gathers for several batches. On the
 * CPU, they should still be in its cache when their turn comes. */
enum { BYTES_GATHERED_ON_CPU = 1 << 18, BYTES_GATHERED_ON_GPU = 1 << 23 };

static void fail_empty(const Feed *feed, int64_t epoch)
{
    if (epoch > 1)
        fail(WK_ERROR_VALUE,
             "%s has no batches left for epoch %" PRId64 "; it must be able to start again, which "
             "an iterator cannot",
             feed->name, epoch);
    else
        fail(WK_ERROR_VALUE, "%s is empty; it must have at least one row", feed->name);
}

void feed_init(Feed *feed, const char *name, const wk_data *data, Tensors inputs, Tensors targets,
               Callback *source)
{
    *feed = (Feed){name, .input_count = inputs.count, .source = source};
    if (source ? inputs.count + targets.count > 0 : inputs.count == 0)
        fail(WK_ERROR_VALUE, "%s must have either inputs or a source", name);
    if (source && (!callback_wants(source, WK_EVENT_FETCH) || data->rows < 0))
        fail(WK_ERROR_VALUE, "the source of %s must take WK_EVENT_FETCH and have 0 rows or more",
             name);
    if (source) {
        feed->all_rows = data->rows;
        feed->batch_count = max_int(data->batches, 0);
        return;
    }
    Tensors given = list_tensors(columns_join(inputs, targets));
    columns_check_rows(name, given, inputs.count);
    List *columns = list_new();
    for (int64_t i = 0; i < given.count; i++)
        list_append(columns, op_to(tensor_alias(given.at[i]), &cpu_device, 0, false));
    if (!failed() && size_of(given.at[0], 0) == 0)
        fail_empty(feed, 0);
    if (!failed()) {
        feed->all_rows = given.at[0]->shape[0];
        feed->columns = object_retain(columns);
        feed->fingerprint = columns_fingerprint(columns);
    }
}

void feed_clear(Feed *feed)
{
    object_assign(&feed->columns, NULL);
    object_assign(&feed->placed, NULL);
    object_assign(&feed->chosen, NULL);
    object_assign(&feed->order, NULL);
    object_assign(&feed->gathered, NULL);
}

Tensor *feed_first_target(const Feed *feed)
{
    Tensors columns = list_tensors(feed->columns);
    return columns.count > feed->input_count ? columns.at[feed->input_count] : NULL;
}

static bool is_split(const Trainer *trainer)
{
    return trainer->training.name && trainer->options.valid_fraction > 0;
}

static void split(Feed *training, Feed *validation, double fraction)
{
    int64_t rows = llround((double)training->all_rows * fraction);
    if (feed_is_loader(training))
        fail(WK_ERROR_VALUE, "a fraction cannot be drawn from a loader's batches; give its "
                             "dataset, or separate data for validation");
    else if (rows == 0 || rows == training->all_rows)
        fail(WK_ERROR_VALUE,
             "a fraction %g of %" PRId64 " rows leaves none for %s; change it, or add data",
             fraction, training->all_rows, rows == 0 ? "validation" : "training");
    *validation = *training;
    object_retain(validation->columns);
    validation->rows = rows;
    training->rows -= rows;
}

void feeds_count(Trainer *trainer)
{
    const wk_fit_options *options = &trainer->options;
    Feed *training = &trainer->training, *validation = &trainer->validation;
    training->rows = training->all_rows;
    validation->rows = validation->all_rows;
    if (is_split(trainer) && !failed())
        split(training, validation, options->valid_fraction);
    if (failed())
        return;
    if (!feed_is_loader(validation))
        validation->batch_count = ceil_div(validation->rows, options->batch_size);
    if (feed_is_loader(training))
        return;
    training->batch_count = options->drop_last ? training->rows / options->batch_size
                                               : ceil_div(training->rows, options->batch_size);
    if (training->batch_count == 0)
        fail(WK_ERROR_VALUE,
             "%s has %" PRId64 " rows, so drop_last leaves no batch of %" PRId64 "; lower "
             "batch_size",
             training->name, training->rows, options->batch_size);
}

/* Where in the seed's stream the draws for an epoch begin. The split counts as epoch 0. */
static uint64_t stream_position(int64_t epoch)
{
    return (uint64_t)epoch << 36;
}

static Tensor *permutation(const Trainer *trainer, int64_t count, int64_t epoch)
{
    Generator *generator = generator_new((uint64_t)trainer->position.seed);
    if (!generator)
        return tensor_failed();
    generator->position = stream_position(epoch);
    return op_randperm(count, generator, WK_INT64, &cpu_device);
}

static Tensor *for_model(const Trainer *trainer, Tensor *tensor)
{
    DType dtype = tensor->dtype == WK_FLOAT64 ? trainer->learner.dtype : 0;
    return op_to(tensor, trainer->device, dtype, false);
}

static List *placed_columns(const Trainer *trainer, List *columns)
{
    if (!columns || columns_bytes(columns) > MOST_PLACED_BYTES)
        return columns;
    List *placed = list_new();
    for (int64_t i = 0; i < columns->count; i++)
        list_append(placed, for_model(trainer, columns->at[i]));
    return placed;
}

void feeds_place(Trainer *trainer)
{
    Feed *training = &trainer->training, *validation = &trainer->validation;
    object_assign(&training->placed, placed_columns(trainer, training->columns));
    if (is_split(trainer)) {
        Tensor *drawn = permutation(trainer, training->all_rows, 0);
        Tensor *kept = op_narrow(drawn, 0, validation->rows, training->rows);
        object_assign(&training->chosen, op_sort(kept, 0, false).at[0]);
        object_assign(&validation->chosen,
                      op_sort(op_narrow(drawn, 0, 0, validation->rows), 0, false).at[0]);
        object_assign(&validation->placed, training->placed);
    } else {
        object_assign(&training->chosen, tensor_positions(training->rows, &cpu_device));
        object_assign(&validation->chosen, tensor_positions(validation->rows, &cpu_device));
        object_assign(&validation->placed, placed_columns(trainer, validation->columns));
    }
}

void feed_begin_pass(Trainer *trainer, Feed *feed)
{
    if (failed())
        return;
    Tensor *order = feed->chosen;
    if (trainer->phase == WK_PHASE_TRAIN && trainer->options.shuffle)
        order = op_index_select(order, 0, permutation(trainer, feed->rows, trainer->epoch));
    if (feed->placed)
        order = op_to(order, device_of(feed->placed->at[0]), 0, false);
    object_assign(&feed->order, order);
    object_assign(&feed->gathered, NULL);
}

/* Notes the size of a batch, and gives the first of this rank's rows in it. */
static int64_t share_out(Trainer *trainer, int64_t rows)
{
    int64_t each = rows / trainer->rank_count, extra = rows % trainer->rank_count;
    trainer->all_rows = rows;
    trainer->rows = each + (trainer->rank < extra);
    return trainer->rank * each + min_int(trainer->rank, extra);
}

/* `columns` is the caller's own list. */
static void deliver(Trainer *trainer, List *columns, int64_t input_count)
{
    for (int64_t i = 0; !failed() && i < columns->count; i++)
        object_assign(&columns->at[i], for_model(trainer, columns->at[i]));
    if (!failed())
        slots_set_batch(trainer, list_tensors(columns), input_count);
}

static List *fetch(Trainer *trainer, const Feed *feed, int64_t *input_count)
{
    callback_call(feed->source, trainer, WK_EVENT_FETCH);
    Tensors inputs = slot_tensors(trainer, WK_SLOT_INPUTS);
    *input_count = inputs.count;
    return columns_join(inputs, slot_tensors(trainer, WK_SLOT_TARGETS));
}

/* A loader shuffles with the process-wide generator, which for that time follows the seed. */
static List *fetch_first(Trainer *trainer, const Feed *feed, int64_t *input_count)
{
    Generator *generator = generator_or_default(NULL), before = *generator;
    generator->seed = (uint64_t)trainer->position.seed;
    generator->position = stream_position(trainer->epoch);
    List *columns = fetch(trainer, feed, input_count);
    generator->seed = before.seed;
    generator->position = before.position;
    return columns;
}

static bool next_of_loader(Trainer *trainer, const Feed *feed)
{
    int64_t input_count;
    bool starts = trainer->batch == 1 && trainer->training.name;
    List *columns = (starts ? fetch_first : fetch)(trainer, feed, &input_count);
    if (failed() || columns->count == 0) {
        if (trainer->batch == 1)
            fail_empty(feed, trainer->epoch);
        return false;
    }
    int64_t rows = size_of(columns->at[columns->count > input_count ? input_count : 0], 0);
    int64_t first = share_out(trainer, rows);
    if (trainer->rank_count > 1)
        columns_check_rows(feed->name, list_tensors(columns), input_count);
    for (int64_t i = 0; trainer->rank_count > 1 && i < columns->count; i++)
        object_assign(&columns->at[i], op_narrow(columns->at[i], 0, first, trainer->rows));
    deliver(trainer, columns, input_count);
    return !failed();
}

/* This rank's rows of the batch, which begin at `start` in the order. */
static List *take_rows(const Trainer *trainer, Feed *feed, int64_t start)
{
    int64_t size = trainer->options.batch_size;
    int64_t row_bytes = max_int(columns_bytes(feed->placed) / feed->all_rows, 1);
    int64_t bytes =
        device_of(feed->order) == &cpu_device ? BYTES_GATHERED_ON_CPU : BYTES_GATHERED_ON_GPU;
    int64_t span = trainer->rank_count == 1 ? bytes / row_bytes / size * size : 0;
    int64_t first = span > 0 ? start / span * span : start;
    if (!feed->gathered || feed->first_gathered != first) {
        int64_t count = span > 0 ? min_int(span, feed->rows - first) : trainer->rows;
        Tensor *indices = op_narrow(feed->order, 0, first, count);
        List *gathered = list_new();
        for (int64_t i = 0; i < feed->placed->count; i++)
            list_append(gathered, op_index_select(feed->placed->at[i], 0, indices));
        object_assign(&feed->gathered, failed() ? NULL : gathered);
        feed->first_gathered = first;
    }
    List *columns = list_new();
    for (int64_t i = 0; !failed() && i < feed->gathered->count; i++)
        list_append(columns, tensor_alias(op_narrow(feed->gathered->at[i], 0, start - first,
                                                    trainer->rows)));
    return columns;
}

bool feed_next(Trainer *trainer, Feed *feed)
{
    slots_clear(trainer);
    if (feed_is_loader(feed))
        return next_of_loader(trainer, feed);
    if (trainer->batch > feed->batch_count || failed())
        return false;
    int64_t start = (trainer->batch - 1) * trainer->options.batch_size;
    start += share_out(trainer, min_int(trainer->options.batch_size, feed->rows - start));
    if (trainer->rows == 0)
        return true;
    int64_t input_count = feed->input_count;
    if (feed->source)
        slot_set(trainer, WK_SLOT_INDICES,
                 TENSORS(tensor_duplicate(op_narrow(feed->order, 0, start, trainer->rows))));
    List *columns =
        feed->source ? fetch(trainer, feed, &input_count) : take_rows(trainer, feed, start);
    deliver(trainer, columns, input_count);
    return !failed();
}
