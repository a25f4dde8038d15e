/* The target for the trainer's checkpoint. The pickle has a target of its own, so here the input is
 * a list of edits to the tree of a sound checkpoint, from which a run then resumes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/library.h"
#include "io/checkpoint.h"
#include "ops/op.h"
#include "target.h"

enum { ROWS = 12, MOST_PLACES = 1024, MOST_EDITS = 3, EDIT_BYTES = 6 };

static wk_status interrupt_in_second_epoch(void *context UNUSED, wk_trainer trainer,
                                           wk_event event UNUSED)
{
    double epoch = 0;
    require(wk_trainer_get(trainer, "epoch", &epoch) == WK_OK);
    return epoch == 2 ? wk_trainer_interrupt(trainer) : WK_OK;
}

static wk_status ignore_text(void *context UNUSED, const char *text UNUSED)
{
    return WK_OK;
}

/* A run with every kind of state. */
static wk_value fit(bool is_interrupted)
{
    require(wk_manual_seed(1) == WK_OK);
    wk_tensor inputs = wk_randn((int64_t[]){ROWS, 3}, 2, NULL), scores = wk_narrow(inputs, 1, 0, 2);
    wk_tensor targets = wk_sigmoid(scores);
    wk_module layers[] = {wk_nn_batch_norm(3, NULL), wk_nn_linear(3, 2, NULL)};
    wk_module model = wk_nn_sequential(layers, COUNT_OF(layers), NULL);
    const wk_tensor *parameters = NULL;
    int64_t count = 0;
    require(wk_list_items(wk_module_parameters(model), &parameters, &count) == WK_OK);
    wk_callback callbacks[] = {
        wk_metric("auroc", NULL),
        wk_follow_schedule(wk_reduce_lr_on_plateau(NULL), NULL),
        wk_early_stopping(NULL),
        wk_keep_best_model(NULL),
        wk_csv_log("run/log.csv"),
        wk_callback_new("stop", WK_EVENT_BATCH_END, interrupt_in_second_epoch, NULL, NULL)};
    WK_OPTIONS(wk_fit, options);
    options.epochs = 2;
    options.batch_size = 4;
    options.valid_fraction = 1.0 / 3;
    options.checkpoint = "run";
    options.print = ignore_text;
    options.callbacks = callbacks;
    options.callback_count = COUNT_OF(callbacks) - !is_interrupted;
    wk_learner learner = {sizeof learner, model, wk_adam(parameters, count, NULL),
                          .loss = WK_LOSS_BCE_WITH_LOGITS};
    return wk_fit(&learner, &(wk_data){sizeof(wk_data), &inputs, 1, &targets, 1}, &options);
}

typedef struct Places {
    Value **at[MOST_PLACES];
    int count;
} Places;

/* Every item of the tree. The call holds what is there now, so the places stay valid. */
static void list_places(Places *places, Value **root)
{
    places->at[0] = root;
    places->count = 1;
    for (int next = 0; next < places->count; next++) {
        Value *value = object_hold(*places->at[next]);
        int step = 1 + value_is_dict(value);
        require(places->count + value_slot_count(value) <= MOST_PLACES);
        for (int64_t i = step - 1; i < value_slot_count(value); i += step)
            places->at[places->count++] = &value->items[i];
    }
}

/* An edit's bytes start this sequence, so that any change to them gives quite another edit. */
static unsigned short random_state[3];

static int64_t below(int64_t bound)
{
    return nrand48(random_state) % bound;
}

static int64_t odd_integer(void)
{
    return below(2) ? below(9) - 2 : (int64_t)((UINT64_C(1) << below(64)) - (uint64_t)below(2));
}

/* Of any dtype, with the shape of `old` or another, and perhaps one element repeated. */
static Value *odd_tensor(const Value *old)
{
    Shape shape = {0};
    for (int64_t ndim = below(4); shape.ndim < ndim;)
        shape_append(&shape, below(4) ? below(4) : 1000);
    Ints sizes = value_is_tensor(old) && below(2) ? shape_of(old->tensor) : shape_ints(&shape);
    Tensor *one = cast(integer(below(4) - 1), (DType)(WK_BOOL + below(DTYPE_END - WK_BOOL)));
    Tensor *tensor = tensor_view(one, sizes, (int64_t[MAX_DIMS]){0}, 0);
    return value_tensor(WK_VALUE_TENSOR,
                        tensor->numel < 100 && below(2) ? op_contiguous(tensor) : tensor);
}

/* With the items of `old`, but for one that is left out or doubled. */
static Value *odd_container(const Value *old, ValueKind kind)
{
    Value *copy = value_new(kind);
    int64_t length = old->kind == kind ? old->length : 0, chosen = below(length + 1);
    for (int64_t i = 0; i < length; i++) {
        for (int64_t times = i == chosen ? 2 * below(2) : 1; times > 0; times--) {
            if (value_is_dict(old))
                value_put(copy, value_key_at(old, i), value_at(old, i));
            else
                value_append(copy, value_at(old, i));
        }
    }
    return copy;
}

/* Most keep their kind, and so get past the first check. */
static Value *replacement(const Places *places, const Value *old)
{
    static const double reals[] = {0, -1, 0.5, 1e300, -1e300, 0x1p63, INFINITY, NAN};
    ValueKind kind = below(3) ? old->kind : (ValueKind)below(VALUE_KIND_COUNT);
    if (kind == WK_VALUE_INT)
        return value_integer(kind, odd_integer());
    if (kind == WK_VALUE_REAL)
        return value_real(reals[below(COUNT_OF(reals))]);
    if (kind == WK_VALUE_TENSOR)
        return odd_tensor(old);
    if (kind == WK_VALUE_LIST || kind == WK_VALUE_TUPLE || kind >= WK_VALUE_DICT)
        return odd_container(old, kind);
    return kind == WK_VALUE_NONE ? value_new(kind)
                                 : value_reference(object_hold(*places->at[below(places->count)]));
}

/* A tuple that has come to contain itself cannot be saved. */
static bool write_edited(Bytes input)
{
    Places places;
    Call call;
    library_enter(&call, "fuzz");
    Value *tree = object_retain(checkpoint_read(input_open("sound.pt"), &(wk_load_options){0}));
    require(tree);
    list_places(&places, &tree);
    for (int edits = 0; edits < MOST_EDITS && input.size > 0; edits++) {
        uint64_t edit = take_number(&input, EDIT_BYTES);
        memcpy(random_state, &edit, sizeof random_state);
        Value **place = places.at[below(places.count)];
        if (edit != 0)
            object_assign(place, replacement(&places, object_hold(*place)));
    }
    Output *file = output_open("run/checkpoint.pt");
    checkpoint_write(file, tree);
    output_commit(file);
    object_release(tree);
    return is_accepted(call_end(&call));
}

static bool run_trainer(Bytes input)
{
    remove("run/checkpoint.pt");
    remove("run/previous.pt");
    remove("run/log.csv");
    return write_edited(input) && is_accepted(wk_status_of(fit(false)));
}

static void make_edits(void)
{
    require(wk_status_of(fit(true)) == WK_OK && rename("run/checkpoint.pt", "sound.pt") == 0);
    add_seed((uint8_t[EDIT_BYTES]){0}, EDIT_BYTES);
}

const Target trainer_target = {"trainer", make_edits, run_trainer, 400, 50};
