/* Calls that load state, step optimizers, and run the trainer. */
#include <string.h>

#include "checks.h"
#include "draw.h"
#include "journal.h"
#include "pool.h"

CALL(module_load_state)
{
    wk_module module = {draw_handle("module", HANDLE_MODULE)};
    wk_list parameters = HELD(wk_module_parameters(module));
    watch("its first parameter", HELD(wk_list_at(parameters, 0)).bits);
    wk_module source = {one_in(2) ? module.bits : pool_any(HANDLE_MODULE)};
    wk_value state = draw_state(wk_module_state(source));
    STATUS(wk_module_load_state(module, state));
}

CALL(optimizer_load_state)
{
    wk_optimizer optimizer = {draw_handle("optimizer", HANDLE_OPTIMIZER)};
    wk_optimizer source = {one_in(2) ? optimizer.bits : pool_any(HANDLE_OPTIMIZER)};
    wk_value state = draw_state(wk_optimizer_state(source));
    STATUS(wk_optimizer_load_state(optimizer, state));
}

CALL(schedule_load_state)
{
    wk_schedule schedule = {draw_handle("schedule", HANDLE_SCHEDULE)};
    wk_value state = draw_state(wk_schedule_state(schedule));
    STATUS(wk_schedule_load_state(schedule, state));
}

static wk_status find_loss(void *context UNUSED, double *loss)
{
    call_from_callback(THEME_OPTIM);
    *loss = draw_real("loss", plain_real());
    return draw_status();
}

CALL(optimizer_step_with)
{
    wk_optimizer optimizer = {draw_handle("optimizer", HANDLE_OPTIMIZER)};
    wk_closure closure = strays() ? NULL : find_loss;
    STATUS(wk_optimizer_step_with(optimizer, closure, NULL));
}

static int64_t count_names(const char *name_of(wk_algorithm, int64_t), wk_algorithm algorithm)
{
    int64_t count = 0;
    while (name_of(algorithm, count))
        count++;
    return count;
}

static double usual_setting(const char *name)
{
    static const char *const fractions[] = {"lr",    "beta", "eta1",     "eps",
                                            "alpha", "rho",  "tolerance"};
    for (int i = 0; i < COUNT_OF(fractions); i++) {
        if (strstr(name, fractions[i]))
            return 0.125;
    }
    return strstr(name, "max_") || strstr(name, "history") || strchr(name, '2') ? 2 : one_in(4);
}

/* The second step finds the state that the first has left. */
CALL(step_groups)
{
    wk_algorithm algorithm = draw_int("algorithm", below(WK_RPROP + 1));
    int64_t setting_count = count_names(wk_setting_name, algorithm);
    double *settings = scratch(setting_count * (int64_t)sizeof *settings);
    for (int64_t i = 0; i < setting_count; i++) {
        const char *name = wk_setting_name(algorithm, i);
        settings[i] = one_in(2) ? usual_setting(name) : draw_real(name, usual_setting(name));
    }
    wk_group *group = scratch(sizeof *group);
    group->settings = strays() && one_in(2) ? NULL : settings;
    group->parameters =
        draw_tensors("parameters", &group->parameter_count, USUALS(with_grad(REAL(5, 7))));
    int64_t state_count =
        max_int(group->parameter_count, 0) * count_names(wk_state_name, algorithm);
    state_count = min_int(state_count, MOST_HELD / 8);
    if (state_count == MOST_HELD / 8)
        group->parameter_count = 1;
    wk_tensor *state = scratch(state_count * (int64_t)sizeof *state);
    for (int64_t i = 0; i < state_count; i++)
        state[i] = strays() ? draw_tensor("state", one_in(2) ? FITTING : REAL_NUMBER(1)) : WK_NONE;
    group->state = strays() && one_in(2) ? NULL : state;
    group->lr = draw_tensor("lr", one_in(4) ? UNIT(1) : ABSENT);
    group->momentum = draw_tensor("momentum", one_in(8) ? UNIT(1) : ABSENT);
    int64_t count = !one_in(16);
    const wk_group *groups = draw_array(group, &count);
    wk_closure closure = algorithm == WK_LBFGS || one_in(4) ? find_loss : NULL;
    wk_tensor *before = scratch(state_count * (int64_t)sizeof *before);
    for (int step = 0; step < 2 && frame->status == WK_OK; step++) {
        memcpy(before, state, (size_t)state_count * sizeof *state);
        frame->is_stepwise |= step > 0;
        STATUS(wk_step_groups(algorithm, groups, count, closure, NULL));
        for (int64_t i = 0; i < state_count; i++)
            hold(state[i].bits == before[i].bits ? WK_ABSENT : state[i].bits);
    }
}

static void fill_slot(wk_trainer trainer, wk_slot slot, wk_tensor tensor)
{
    IGNORE(wk_trainer_set_tensors(trainer, slot, &tensor, 1));
}

/* It does roughly what each event asks for. */
static wk_status answer_event(void *context UNUSED, wk_trainer trainer, wk_event event)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor inputs = wk_trainer_tensor(trainer, WK_SLOT_INPUTS);
    if (event == WK_EVENT_FETCH && !one_in(8)) {
        wk_tensor indices = wk_trainer_tensor(trainer, WK_SLOT_INDICES);
        int64_t shape[] = {3, 4};
        IGNORE(wk_size(indices, 0, &shape[0]));
        fill_slot(trainer, WK_SLOT_INPUTS, wk_rand(shape, 2, NULL));
        fill_slot(trainer, WK_SLOT_TARGETS, wk_rand(shape, 2, NULL));
    } else if (event == WK_EVENT_FORWARD) {
        fill_slot(trainer, WK_SLOT_OUTPUTS, wk_tanh(inputs));
    } else if (event & (WK_EVENT_LOSS | WK_EVENT_STEP | WK_EVENT_MEASURE)) {
        wk_tensor outputs = wk_trainer_tensor(trainer, WK_SLOT_OUTPUTS);
        fill_slot(trainer, event == WK_EVENT_MEASURE ? WK_SLOT_MEASURE : WK_SLOT_LOSS,
                  wk_mean(outputs.bits == WK_ABSENT ? inputs : outputs, NULL));
    } else if (event & (WK_EVENT_SAVE | WK_EVENT_LIST_TENSORS)) {
        wk_value state =
            one_in(4) ? (wk_value){pool_any(HANDLE_VALUE)} : wk_value_container(WK_VALUE_DICT);
        IGNORE(wk_trainer_set_state(trainer, state));
    }
    wk_scope_end(scope);
    pool_note(trainer.bits);
    if (one_in(16) && wk_retain(trainer) == WK_OK)
        pool_keep(trainer.bits);
    for (int turn = 0; turn < 3; turn++)
        call_from_callback(THEME_TRAIN);
    return one_in(8) ? draw_status() : WK_OK;
}

/* Some of the events from `first` to `last`. */
static wk_event some_events(wk_event first, wk_event last)
{
    return (wk_event)(random_bits() & random_bits()) & (2 * last - first);
}

static wk_callback new_callback(const char *name, wk_event events)
{
    return HELD(wk_callback_new(name, events, answer_event, new_context(), destroy_context));
}

CALL(callback_new)
{
    const char *name = draw_text("name", "a|b|c|d");
    wk_event events = draw_int("events", some_events(WK_EVENT_BEGIN, WK_EVENT_MEASURE));
    wk_event_function function = strays() ? NULL : answer_event;
    HANDLE(wk_callback_new(name, events, function, new_context(), destroy_context));
}

static wk_status print(void *context UNUSED, const char *text)
{
    journal_text("printed", text);
    call_from_callback(THEME_TRAIN);
    return one_in(8) ? draw_status() : WK_OK;
}

typedef struct Job {
    const wk_learner *learner;
    const wk_data *data;
    const wk_fit_options *options;
} Job;

static const wk_learner *draw_learner(wk_loss loss)
{
    wk_learner learner = {sizeof learner};
    learner.module = strays() || setting.is_gentle || one_in(3)
                         ? (wk_module){draw_handle("module", HANDLE_MODULE)}
                         : HELD(wk_nn_linear(resized(4), resized(4), NULL));
    const wk_tensor *parameters = NULL;
    int64_t count = 0;
    if (strays() || wk_list_items(HELD(wk_module_parameters(learner.module)), &parameters, &count))
        learner.optimizer.bits = draw_handle("optimizer", HANDLE_OPTIMIZER);
    else
        learner.optimizer =
            HELD(one_in(2) ? wk_sgd(parameters, count, NULL) : wk_adam(parameters, count, NULL));
    if (one_in(4))
        learner.host = new_callback("host", some_events(WK_EVENT_SAVE, WK_EVENT_RESTORE) |
                                                some_events(WK_EVENT_LIST_TENSORS, WK_EVENT_STEP));
    learner.loss = draw_int("loss", loss);
    learner.loss_is_sum = one_in(4);
    learner.class_weights = draw_tensor("class_weights", one_in(8) ? fixed(POSITIVE(4)) : ABSENT);
    learner.has_ignore_index = one_in(4);
    learner.ignore_index = draw_int("ignore_index", 1);
    learner.first_label = draw_int("first_label", 0);
    learner.may_capture = one_in(2);
    learner.description = one_in(2) ? NULL : draw_text("description", "a");
    return draw_struct("learner", &learner);
}

static const wk_data *draw_data(wk_loss loss)
{
    wk_data data = {sizeof data};
    if (loss > WK_LOSS_NLL && one_in(4)) {
        data.source = strays() ? (wk_callback){draw_handle("source", HANDLE_CALLBACK)}
                               : new_callback("source", WK_EVENT_FETCH);
        data.rows = draw_size("rows", one_in(2) ? 9 : 0);
        data.batches = draw_int("batches", below(3));
    }
    if (!data.source.bits || strays()) {
        data.inputs = draw_tensors("inputs", &data.input_count, USUALS(fixed(UNIT(9, 4))));
        data.targets = draw_tensors("targets", &data.target_count,
                                    USUALS(loss <= WK_LOSS_NLL ? BELOW(4, 9) : fixed(UNIT(9, 4))));
    }
    return draw_struct("data", &data);
}

/* A run has so many arguments that few would get far if each strayed as often as others do. */
static Job draw_job(void)
{
    frame->wildness /= 4;
    runs_step_by_step();
    wk_loss loss = WK_LOSS_CROSS_ENTROPY + below(WK_LOSS_BCE_WITH_LOGITS);
    Job job = {draw_learner(loss)};
    job.data = draw_data(loss);
    WK_OPTIONS(wk_fit, options);
    options.batch_size = draw_size("batch_size", 3);
    wk_callback watcher = new_callback("watcher", some_events(WK_EVENT_BEGIN, WK_EVENT_RESTORE));
    options.callbacks = memcpy(scratch(sizeof watcher), &watcher, sizeof watcher);
    options.callback_count = one_in(2);
    if (one_in(2))
        options.callbacks = draw_handles("callbacks", &options.callback_count, HANDLE_CALLBACK);
    options.device = one_in(2) ? 0 : draw_device("device");
    options.final_device = one_in(2) ? 0 : draw_device("final_device");
    options.print = one_in(3) ? print : NULL;
    options.columns = draw_int("columns", below(100));
    options.distributed = one_in(16);
    options.epochs = draw_size("epochs", 2);
    options.min_epochs = draw_int("min_epochs", below(2));
    options.shuffle = one_in(2);
    options.drop_last = one_in(4);
    options.valid_data = one_in(4) ? draw_data(loss) : NULL;
    options.valid_fraction = draw_real("valid_fraction", one_in(4) ? 0.25 : 0);
    options.checkpoint = one_in(8) ? draw_path("checkpoint", "run|run2|run3") : NULL;
    options.checkpoint_seconds = draw_real("checkpoint_seconds", 1);
    job.options = draw_struct("options", &options);
    return job;
}

CALL(fit)
{
    Job job = draw_job();
    HANDLE(wk_fit(job.learner, job.data, job.options));
}

CALL(evaluate)
{
    Job job = draw_job();
    HANDLE(wk_evaluate(job.learner, job.data, job.options));
}

CALL(predict)
{
    Job job = draw_job();
    HANDLE(wk_predict(job.learner, job.data, job.options));
}

CALL(find_lr)
{
    double first_lr = draw_real("first_lr", 0.001), last_lr = draw_real("last_lr", 1);
    int64_t steps = draw_size("steps", 4);
    Job job = draw_job();
    HANDLE(wk_find_lr(job.learner, job.data, first_lr, last_lr, steps, job.options));
}

static wk_value list_of(const wk_value *items, int count)
{
    wk_value list = HELD(wk_value_container(WK_VALUE_LIST));
    for (int i = 0; i < count; i++)
        IGNORE(wk_value_append(list, strays() ? draw_value("item") : items[i]));
    return list;
}

CALL(summary)
{
    wk_value size = HELD(wk_value_int(draw_size("size", 4)));
    wk_value parameter = HELD(wk_value_tensor(draw_tensor("parameter", REAL(5, 7))));
    wk_value layer[] = {HELD(wk_value_text(draw_text("name", "0"))),
                        HELD(wk_value_text(draw_text("kind", "Linear"))), list_of(&size, 1),
                        list_of(&parameter, 1)};
    wk_value row = list_of(layer, COUNT_OF(layer));
    wk_value layers = setting.is_gentle ? (wk_value){draw_handle("layers", HANDLE_VALUE)}
                                        : list_of((wk_value[]){row, row}, 2);
    HANDLE(wk_summary(layers));
}
