/* What the trainer's tests share. */
#include "fixture.h"

#include <stdio.h>
#include <string.h>

wk_optimizer optimizer_for(wk_module module, bool is_adam)
{
    const wk_tensor *parameters = NULL;
    int64_t count = 0;
    assert_ok(wk_list_items(wk_module_parameters(module), &parameters, &count));
    WK_OPTIONS(wk_adam, adam);
    WK_OPTIONS(wk_sgd, sgd);
    adam.lr = sgd.lr = 0.05;
    return is_adam ? wk_adam(parameters, count, &adam) : wk_sgd(parameters, count, &sgd);
}

void job_init(Job *job, Layers layers)
{
    assert_ok(wk_manual_seed(7));
    *job = (Job){wk_randn(SIZES(ROWS, FEATURES), NULL)};
    WK_OPTIONS(wk_argmax, per_row);
    per_row.has_dim = true;
    per_row.dim = 1;
    job->labels = wk_argmax(wk_narrow(job->inputs, 1, 0, CLASSES), &per_row);
    wk_module parts[5] = {wk_nn_linear(FEATURES, 7, NULL)};
    int count = 1;
    if (layers == WITH_STATE) {
        parts[count++] = wk_nn_batch_norm(7, NULL);
        parts[count++] = wk_nn_dropout(NULL);
    }
    parts[count++] = wk_nn_tanh();
    parts[count++] = wk_nn_linear(7, CLASSES, NULL);
    wk_module model = wk_nn_sequential(parts, count, NULL);
    job->learner = (wk_learner){sizeof job->learner, model, optimizer_for(model, true),
                                .loss = WK_LOSS_CROSS_ENTROPY};
    job->data = (wk_data){sizeof job->data, &job->inputs, 1, &job->labels, 1};
    wk_fit_options_init(&job->options, sizeof job->options);
    job->options.epochs = 3;
    job->options.batch_size = 8;
    job->options.callbacks = job->callbacks;
}

void job_add(Job *job, wk_callback callback)
{
    job->callbacks[job->options.callback_count++] = callback;
}

wk_value job_fit(const Job *job)
{
    return wk_fit(&job->learner, &job->data, &job->options);
}

double recorded(wk_value result, const char *name, int64_t epoch)
{
    return facts_of(wk_value_at(wk_value_get(wk_value_get(result, "metrics"), name), epoch - 1))
        .real;
}

double real_in(wk_value dict, const char *name)
{
    double value = 0;
    assert_ok(wk_value_to_real(wk_value_get(dict, name), &value));
    return value;
}

void assert_same_weights(wk_module got, wk_module expected, double tolerance)
{
    wk_value ours = wk_module_state(got), theirs = wk_module_state(expected);
    for (int64_t i = 0; i < facts_of(theirs).length; i++)
        assert_close(wk_value_to_tensor(wk_value_at(ours, i)),
                     wk_value_to_tensor(wk_value_at(theirs, i)), tolerance);
}

void assert_same_history(wk_value got, wk_value expected)
{
    wk_value metrics = wk_value_get(expected, "metrics");
    assert_near(real_in(got, "epochs"), real_in(expected, "epochs"), 0);
    for (int64_t i = 0; i < facts_of(metrics).length; i++) {
        const char *name = facts_of(wk_value_key_at(metrics, i)).data;
        for (int64_t epoch = 1; epoch <= facts_of(wk_value_at(metrics, i)).length; epoch++)
            assert_near(recorded(got, name, epoch), recorded(expected, name, epoch), 0);
    }
}

double trainer_value(wk_trainer trainer, const char *name)
{
    double value = 0;
    assert_ok(wk_trainer_get(trainer, name, &value));
    return value;
}

static wk_status pull_trigger(void *context, wk_trainer trainer, UNUSED wk_event event)
{
    const Trigger *trigger = context;
    bool is_due =
        trainer_value(trainer, "epoch") == (double)trigger->epoch &&
        (trigger->batch == 0 || (trainer_value(trainer, "batch") == (double)trigger->batch &&
                                 trainer_value(trainer, "phase") == WK_PHASE_TRAIN));
    return is_due ? trigger->action(trainer) : WK_OK;
}

wk_callback trigger_new(wk_event event, Trigger *trigger)
{
    return wk_callback_new("trigger", event, pull_trigger, trigger, NULL);
}

static char heard[4096];

static void hear(UNUSED void *context, const char *message)
{
    size_t length = strlen(heard);
    snprintf(heard + length, sizeof heard - length, "%s\n", message);
}

void collect_warnings(void)
{
    heard[0] = '\0';
    assert_ok(wk_set_host(&(wk_host){sizeof(wk_host), .warn = hear}));
}

const char *warnings(void)
{
    return heard;
}
