/* The functions of <wick/train.h>. */
#include <wick/train.h>

#include "api/value.h"
#include "dist/group.h"
#include "gpu/gpu.h"
#include "ops/op.h"
#include "train/finder.h"
#include "train/history.h"
#include "train/loops.h"
#include "train/summary.h"

static const wk_fit_options fit_defaults = {sizeof fit_defaults, .batch_size = 32, .epochs = 10,
                                            .shuffle = true, .checkpoint_seconds = 300};

void wk_fit_options_init(wk_fit_options *options, int64_t size)
{
    give_defaults(options, size, &fit_defaults);
}

wk_callback wk_callback_new(const char *name, wk_event events, wk_event_function function,
                            void *context, wk_destructor destroy)
{
    Call call;
    library_enter(&call, "callback_new");
    HostRef *ref = host_ref_new(context, destroy);
    take_pointer(name, "name");
    if (!function)
        take_pointer(NULL, "function");
    return (wk_callback){leave_with(&call, callback_of_host(name, events, function, ref))};
}

static Trainer *take_trainer(wk_trainer handle)
{
    return take_object(handle.bits, &trainer_type, "trainer");
}

wk_value wk_trainer_state(wk_trainer trainer)
{
    Call call;
    library_enter(&call, "trainer_state");
    const Trainer *taken = take_trainer(trainer);
    return (wk_value){
        leave_with(&call, taken && trainer_check_caller(taken) ? taken->state : NULL)};
}

wk_status wk_trainer_set_state(wk_trainer trainer, wk_value state)
{
    Call call;
    library_enter(&call, "trainer_set_state");
    Trainer *taken = take_trainer(trainer);
    Value *value = take_value(state, "state");
    if (!failed() && trainer_check_caller(taken))
        object_assign(&taken->state, value);
    return leave(&call);
}

wk_value wk_trainer_history(wk_trainer trainer)
{
    Call call;
    library_enter(&call, "trainer_history");
    const Trainer *taken = take_trainer(trainer);
    Value *copy = taken ? history_copy(taken->history, taken->position.epochs, INT64_MAX) : NULL;
    return (wk_value){leave_with(&call, copy)};
}

wk_value wk_trainer_metrics(wk_trainer trainer)
{
    Call call;
    library_enter(&call, "trainer_metrics");
    const Trainer *taken = take_trainer(trainer);
    return (wk_value){leave_with(&call, taken ? history_latest(taken->history) : NULL)};
}

static void *take_member(uint64_t bits, const ObjectType *type, const char *name)
{
    return bits == 0 ? NULL : take_optional_object(bits, type, name);
}

static void take_learner(Learner *learner, const wk_learner *given)
{
    wk_learner *own = &learner->given;
    if (take_pointer(given, "learner"))
        take_options(own, sizeof *own, given);
    learner->module = take_member(own->module.bits, &module_type, "module");
    learner->optimizer = take_member(own->optimizer.bits, &optimizer_type, "optimizer");
    learner->host = take_member(own->host.bits, &callback_type, "host");
    take_choice(own->loss, WK_LOSS_BCE_WITH_LOGITS + 1, "loss");
    if (own->first_label != 0 && own->first_label != 1)
        fail(WK_ERROR_VALUE, "first_label is %" PRId64 ", but it must be 0 or 1", own->first_label);
    if (learner->host && !learner->host->function)
        fail(WK_ERROR_VALUE, "the learner's host must come from wk_callback_new");
    Tensor *weights = take_member(own->class_weights.bits, &tensor_type, "class_weights");
    if (weights && own->loss != WK_LOSS_CROSS_ENTROPY && own->loss != WK_LOSS_NLL)
        fail(WK_ERROR_VALUE, "class_weights are only for the cross-entropy and NLL losses");
    if (weights)
        learner->class_weights = object_retain(op_to(tensor_alias(weights), &cpu_device, 0, false));
}

static void take_data(Feed *feed, const wk_data *given, const char *name)
{
    wk_data data = {0};
    if (take_pointer(given, "data"))
        take_options(&data, sizeof data, given);
    Tensors inputs = take_tensors(data.inputs, data.input_count, false, "inputs");
    Tensors targets = take_tensors(data.targets, data.target_count, false, "targets");
    Callback *source = take_member(data.source.bits, &callback_type, "source");
    if (!failed())
        feed_init(feed, name, &data, inputs, targets, source);
}

/* Ranks that all ask for a machine's first GPU get one each, as far as they go. */
static Device *take_device(const wk_fit_options *options)
{
    wk_device id = options->device;
    if (options->distributed && id > WK_CPU && id == device_kind(id) && device_kind_name(id) &&
        !failed() && group_open())
        id += group_local_rank() % max_int(gpu_count(id), 1);
    return take_optional_device(id);
}

/* A trainer with its options, learner and callbacks, after which comes `extra` unless it is NULL.
 * NULL after failing; otherwise `finish` must follow. */
static Trainer *start(const wk_learner *learner, const wk_fit_options *given, Callback *extra)
{
    wk_fit_options options = fit_defaults;
    take_options(&options, sizeof options, given);
    int64_t count = options.callback_count;
    Callback **taken = take_objects(options.callbacks, count, &callback_type, false, "callbacks");
    Callback **callbacks = failed() ? NULL : temporary_array(count + 1, sizeof *callbacks);
    Trainer *trainer = trainer_new(&options);
    if (!trainer)
        return NULL;
    for (int64_t i = 0; i <= count; i++)
        callbacks[i] = i < count ? taken[i] : extra;
    trainer_open(trainer, callbacks, count + (extra != NULL));
    take_learner(&trainer->learner, learner);
    trainer->device = take_device(&options);
    trainer->final_device = take_optional_device(options.final_device);
    return trainer;
}

static uint64_t finish(Call *call, Trainer *trainer, void *result)
{
    if (trainer)
        trainer_close(trainer);
    return leave_with(call, result);
}

wk_value wk_fit(const wk_learner *learner, const wk_data *data, const wk_fit_options *options)
{
    Call call;
    library_enter(&call, "fit");
    Trainer *trainer = start(learner, options, NULL);
    if (trainer)
        take_data(&trainer->training, data, "the training data");
    if (trainer && trainer->options.valid_data)
        take_data(&trainer->validation, trainer->options.valid_data, "the validation data");
    return (wk_value){finish(&call, trainer, failed() ? NULL : trainer_fit(trainer))};
}

static Trainer *start_one_pass(const wk_learner *learner, const wk_data *data,
                               const wk_fit_options *options)
{
    Trainer *trainer = start(learner, options, NULL);
    if (trainer) {
        trainer->options.checkpoint = NULL;
        trainer->learner.optimizer = NULL;
        take_data(&trainer->validation, data, "the data");
    }
    return trainer;
}

wk_value wk_evaluate(const wk_learner *learner, const wk_data *data, const wk_fit_options *options)
{
    Call call;
    library_enter(&call, "evaluate");
    Trainer *trainer = start_one_pass(learner, data, options);
    return (wk_value){finish(&call, trainer, failed() ? NULL : trainer_evaluate(trainer))};
}

wk_list wk_predict(const wk_learner *learner, const wk_data *data, const wk_fit_options *options)
{
    Call call;
    library_enter(&call, "predict");
    Trainer *trainer = start_one_pass(learner, data, options);
    return (wk_list){finish(&call, trainer, failed() ? NULL : trainer_predict(trainer))};
}

wk_value wk_find_lr(const wk_learner *learner, const wk_data *data, double first_lr, double last_lr,
                    int64_t steps, const wk_fit_options *options)
{
    Call call;
    library_enter(&call, "find_lr");
    Callback *finder = finder_new(first_lr, last_lr, steps);
    Trainer *trainer = start(learner, options, finder);
    if (trainer) {
        trainer->options.valid_fraction = 0;
        take_data(&trainer->training, data, "the training data");
    }
    return (wk_value){finish(&call, trainer, failed() ? NULL : trainer_find_lr(trainer, finder))};
}

wk_value wk_summary(wk_value layers)
{
    Call call;
    library_enter(&call, "summary");
    const Value *taken = take_value(layers, "layers");
    return (wk_value){leave_with(&call, failed() ? NULL : summary_of_layers(taken))};
}

wk_value wk_module_summary(wk_module module, wk_tensor input)
{
    Call call;
    library_enter(&call, "summary");
    Module *taken = take_object(module.bits, &module_type, "module");
    Tensor *example = take_optional_tensor(input, "input");
    return (wk_value){leave_with(&call, failed() ? NULL : summary_of_module(taken, example))};
}
