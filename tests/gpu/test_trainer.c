/* The trainer outlives its device's worker, wherever in a run that dies. */
#include <signal.h>

#include "fixture.h"
#include "support/tensors.h"

/* Kills the worker at the event that brings the count to 0. */
static wk_status count_down(void *context, UNUSED wk_trainer trainer, UNUSED wk_event event)
{
    int *left = context;
    if (--*left != 0)
        return WK_OK;
    wk_device_info info = {sizeof info};
    assert_ok(wk_get_device_info(test_device_id(), &info));
    kill((pid_t)info.worker_pid, SIGKILL);
    assert_ends((pid_t)info.worker_pid);
    return WK_OK;
}

/* The predictions of a model that is trained for 6 batches, and then run for 3. */
static wk_tensor fit_and_predict(wk_event event, int count)
{
    assert_ok(wk_manual_seed(3));
    wk_tensor inputs = wk_randn(SIZES(24, 5), NULL), labels = wk_randint(0, 3, SIZES(24), NULL);
    wk_module layers[] = {wk_nn_linear(5, 9, NULL), wk_nn_dropout(NULL)};
    wk_module model = wk_nn_sequential(layers, 2, NULL);
    const wk_tensor *parameters;
    int64_t parameter_count;
    assert_ok(wk_list_items(wk_module_parameters(model), &parameters, &parameter_count));
    wk_learner learner = {sizeof learner, model, wk_adam(parameters, parameter_count, NULL),
                          .loss = WK_LOSS_CROSS_ENTROPY};
    wk_data data = {sizeof data, &inputs, 1, &labels, 1};
    wk_callback callbacks[] = {wk_keep_best_model(NULL),
                               wk_follow_schedule(wk_exponential_lr(0.5), NULL),
                               wk_callback_new("killer", event, count_down, &count, NULL)};
    WK_OPTIONS(wk_fit, options);
    options.epochs = 2;
    options.batch_size = 8;
    options.callbacks = callbacks;
    options.callback_count = COUNT_OF(callbacks);
    options.device = test_device_id();
    options.final_device = WK_CPU;
    assert_ok(wk_status_of(wk_fit(&learner, &data, &options)));
    assert_int_equal(info_of(parameters[0]).device, WK_CPU);
    wk_tensor predictions = wk_list_at(wk_predict(&learner, &data, &options), 0);
    assert_true(count <= 0);
    return predictions;
}

TEST(a_run_that_loses_its_worker_ends_as_an_unbroken_one)
{
    wk_tensor expected = fit_and_predict(0, 0);
    assert_same(fit_and_predict(WK_EVENT_BEGIN, 1), expected);
    assert_same(fit_and_predict(WK_EVENT_BATCH_END, 5), expected);
    assert_same(fit_and_predict(WK_EVENT_END, 1), expected);
    assert_same(fit_and_predict(WK_EVENT_BATCH_END, 8), expected);
}
