/* A run's state to and from a tree of values.
 *
 * Every version must stay readable. A key may be added if readers can do without it; any other
 * change needs a new version, and a sample of it among the tests. */
#include "train/snapshot.h"

#include "io/checkpoint.h"
#include "optim/optimizer.h"
#include "train/history.h"
#include "train/text.h"

#define FORMAT_NAME "wick training checkpoint"
enum { FORMAT_VERSION = 1 };

static void set_int(Value *dict, const char *name, int64_t number)
{
    value_set(dict, name, value_integer(WK_VALUE_INT, number));
}

static void set_unless_absent(Value *dict, const char *name, Value *item)
{
    if (item)
        value_set(dict, name, item);
}

/* What decides which rows make which update. */
static Value *plan_of(const Trainer *trainer)
{
    Value *plan = value_new(WK_VALUE_DICT);
    set_int(plan, "training rows", trainer->training.rows);
    set_int(plan, "validation rows",
            trainer->options.valid_fraction > 0 ? trainer->validation.rows : 0);
    set_int(plan, "batch_size", trainer->options.batch_size);
    set_int(plan, "shuffle", trainer->options.shuffle != 0);
    set_int(plan, "batches in an epoch", trainer->training.batch_count);
    set_int(plan, "batches in an update", trainer->group_size);
    return plan;
}

static Value *position_of(const Trainer *trainer)
{
    const Generator *generator = generator_or_default(NULL);
    Value *position = value_new(WK_VALUE_DICT);
    set_int(position, "epochs", trainer->position.epochs);
    set_int(position, "batches", trainer->position.batches);
    set_int(position, "updates", trainer->position.updates);
    set_int(position, "order_seed", trainer->position.seed);
    set_int(position, "generator_seed", (int64_t)generator->seed);
    set_int(position, "generator_position", (int64_t)generator->position);
    return position;
}

/* A callback's name, with a number if an earlier one has the same. */
static const char *key_of(const Trainer *trainer, int64_t index)
{
    const char *name = trainer->callbacks[index]->name->text;
    int64_t earlier = 0;
    for (int64_t i = 0; i < index; i++)
        earlier += value_equals(trainer->callbacks[i]->name, WK_VALUE_TEXT, name);
    return earlier == 0 ? name : text_format("%s\t%" PRId64, name, earlier + 1);
}

static Value *state_of_callbacks(Trainer *trainer)
{
    Value *states = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; i < trainer->callback_count; i++)
        set_unless_absent(states, key_of(trainer, i),
                          trainer_ask(trainer, trainer->callbacks[i], WK_EVENT_SAVE));
    return states;
}

Value *snapshot_take(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    int64_t mark = temporaries_mark();
    Value *tree = value_new(WK_VALUE_DICT);
    value_set(tree, "format", value_text(FORMAT_NAME));
    set_int(tree, "version", FORMAT_VERSION);
    value_set(tree, "description", learner_describe(learner));
    value_set(tree, "plan", plan_of(trainer));
    set_int(tree, "data_checksum", trainer->training.fingerprint);
    value_set(tree, "tensors", learner_list(trainer));
    if (learner->optimizer)
        value_set(tree, "optimizer", optimizer_state(learner->optimizer));
    set_unless_absent(tree, "host", trainer_ask(trainer, learner->host, WK_EVENT_SAVE));
    if (trainer->has_begun)
        value_set(tree, "callbacks", state_of_callbacks(trainer));
    value_set(tree, "position", position_of(trainer));
    value_set(tree, "history", trainer->history);
    value_set(tree, "totals", tally_state(trainer));
    set_unless_absent(tree, "stopped_by", trainer->stopper);
    Output *output = output_in_memory();
    checkpoint_write(output, tree);
    return temporaries_release_except(mark, output_take_bytes(output));
}

Value *snapshot_open(const Value *bytes, FileName name)
{
    wk_load_options options = {sizeof options, WK_CPU};
    return failed() ? NULL
                    : checkpoint_read(input_over(bytes->text, bytes->length, name), &options);
}

/* NULL after failing. */
static const Value *part_of(const Value *dict, const char *name, ValueKind kind)
{
    const Value *part = value_is_dict(dict) ? value_get(dict, name) : NULL;
    if (!value_is(part, kind))
        fail(WK_ERROR_FORMAT, "it has no \"%s\" of the right kind", name);
    return failed() ? NULL : part;
}

static int64_t int_in(const Value *dict, const char *name)
{
    const Value *part = part_of(dict, name, WK_VALUE_INT);
    return part ? part->integer : 0;
}

static int64_t count_in(const Value *dict, const char *name)
{
    int64_t count = int_in(dict, name);
    if (count < 0 || count > INT64_C(1) << 53)
        fail(WK_ERROR_FORMAT, "it counts %" PRId64 " %s", count, name);
    return count;
}

static Position position_in(const Value *tree)
{
    const Value *saved = part_of(tree, "position", WK_VALUE_DICT);
    return (Position){int_in(saved, "order_seed"), count_in(saved, "epochs"),
                      count_in(saved, "batches"), count_in(saved, "updates")};
}

static void check_description(const Value *own, const Value *saved)
{
    if (failed() || value_equals(saved, WK_VALUE_TEXT, own->text))
        return;
    int64_t word = 0;
    for (int64_t at = 0; own->text[at] && own->text[at] == saved->text[at]; at++)
        word = own->text[at] == ' ' ? at + 1 : word;
    fail(WK_ERROR_VALUE, "it has \"%.60s\" where this run has \"%.60s\"", saved->text + word,
         own->text + word);
}

static void check_plan(const Value *own, const Value *saved)
{
    for (int64_t i = 0; !failed() && i < own->length; i++) {
        const char *name = value_key_at(own, i)->text;
        if (int_in(saved, name) != value_at(own, i)->integer)
            fail(WK_ERROR_VALUE, "%s: %" PRId64 " there and %" PRId64 " here", name,
                 int_in(saved, name), value_at(own, i)->integer);
    }
}

/* What follows from a position, such as a row of the log for each epoch, is bounded by the file. */
static void check_position(const Trainer *trainer, const Value *tree)
{
    Position position = position_in(tree);
    const Value *losses =
        part_of(part_of(tree, "history", WK_VALUE_DICT), "train_loss", WK_VALUE_LIST);
    if (losses && position.epochs > losses->length)
        fail(WK_ERROR_FORMAT, "it counts %" PRId64 " epochs, but has the history of %" PRId64,
             position.epochs, losses->length);
    if (position.batches > trainer->training.batch_count)
        fail(WK_ERROR_FORMAT, "it counts %" PRId64 " batches in an epoch of %" PRId64,
             position.batches, trainer->training.batch_count);
}

/* Turns the failure of a check, which is a clause, into a whole message. */
static void refuse_if_failed(FileName name, const char *verdict)
{
    wk_status status = current_call->failure.status;
    if (status != WK_ERROR_VALUE && status != WK_ERROR_FORMAT)
        return;
    const char *cause = take_cause();
    fail(status, "%s %s (%s). It was left alone; give this run another folder", name.text,
         status == WK_ERROR_FORMAT ? "is not a checkpoint of wick's trainer" : verdict, cause);
}

void snapshot_check(Trainer *trainer, const Value *tree, FileName name)
{
    const Value *listed = learner_list(trainer);
    if (failed())
        return;
    if (!value_equals(part_of(tree, "format", WK_VALUE_TEXT), WK_VALUE_TEXT, FORMAT_NAME))
        fail(WK_ERROR_FORMAT, "it names another format");
    int64_t version = count_in(tree, "version");
    if (version > FORMAT_VERSION)
        fail(WK_ERROR_UNSUPPORTED,
             "%s has version %" PRId64 " of the checkpoint format, and this wick reads up to %d; "
             "upgrade wick",
             name.text, version, FORMAT_VERSION);
    part_of(tree, "totals", WK_VALUE_DICT);
    history_copy(part_of(tree, "history", WK_VALUE_DICT), 0, INT64_MAX);
    learner_check_saved(listed, part_of(tree, "tensors", WK_VALUE_DICT));
    check_description(learner_describe(&trainer->learner),
                      part_of(tree, "description", WK_VALUE_TEXT));
    if (failed()) {
        refuse_if_failed(name, "is from another model or optimizer");
        return;
    }
    check_plan(plan_of(trainer), part_of(tree, "plan", WK_VALUE_DICT));
    check_position(trainer, tree);
    int64_t checksum = int_in(tree, "data_checksum");
    refuse_if_failed(name, "is from a run with other data or batches");
    if (!failed() && checksum != trainer->training.fingerprint && trainer->rank == 0)
        host_warn("%s: %s was trained on other values than the data has now, and the run goes on "
                  "from it; to start afresh, give another folder",
                  current_call->name, name.text);
}

static void restore_callback(Trainer *trainer, Callback *callback, Value *state)
{
    object_assign(&trainer->state, state);
    callback_call(callback, trainer, WK_EVENT_RESTORE);
    object_assign(&trainer->state, NULL);
}

/* A run that a callback has stopped stays so for as long as that callback is among the trainer's.
 */
static void restore_callbacks(Trainer *trainer, const Value *tree)
{
    const Value *states = value_get(tree, "callbacks"), *stopper = value_get(tree, "stopped_by");
    object_assign(&trainer->stopper, NULL);
    trainer->ending = WK_ENDING_COMPLETED;
    for (int64_t i = 0; value_is_dict(states) && i < trainer->callback_count; i++) {
        Callback *callback = trainer->callbacks[i];
        restore_callback(trainer, callback, value_get(states, key_of(trainer, i)));
        if (value_equals(stopper, WK_VALUE_TEXT, callback->name->text))
            object_assign(&trainer->stopper, callback->name);
    }
}

void snapshot_restore(Trainer *trainer, const Value *tree, bool are_lost)
{
    const Learner *learner = &trainer->learner;
    Position position = position_in(tree);
    const Value *saved = part_of(tree, "position", WK_VALUE_DICT);
    int64_t seed = int_in(saved, "generator_seed"), drawn = int_in(saved, "generator_position");
    Value *history = history_copy(part_of(tree, "history", WK_VALUE_DICT), 0, INT64_MAX);
    if (failed())
        return;
    trainer->position = position;
    trainer->epoch = position.epochs;
    object_assign(&trainer->history, history);
    tally_load_state(trainer, part_of(tree, "totals", WK_VALUE_DICT));
    learner_load(trainer, value_get(tree, "tensors"), are_lost);
    if (learner->optimizer && !failed())
        optimizer_load_state(learner->optimizer, value_get(tree, "optimizer"));
    restore_callback(trainer, learner->host, value_get(tree, "host"));
    restore_callbacks(trainer, tree);
    Generator *generator = generator_or_default(NULL);
    generator->seed = (uint64_t)seed;
    generator->position = (uint64_t)drawn;
}
