/* The trainer on a device: what it sends, what it adds up, and that it outlives the worker. */
#include <signal.h>

#include "api/library.h"
#include "fixture.h"
#include "gpu/roster.h"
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

/* Two epochs of a linear classifier, in an order that does not depend on the device. */
static wk_value fit_linear(wk_device device, wk_tensor inputs, int64_t batch_size,
                           wk_callback callback)
{
    assert_ok(wk_manual_seed(3));
    wk_tensor labels = wk_randint(0, 3, SIZES(info_of(inputs).shape[0]), NULL);
    wk_module model = wk_nn_linear(info_of(inputs).shape[1], 3, NULL);
    const wk_tensor *parameters;
    int64_t parameter_count;
    assert_ok(wk_list_items(wk_module_parameters(model), &parameters, &parameter_count));
    wk_learner learner = {sizeof learner, model, wk_adam(parameters, parameter_count, NULL),
                          .loss = WK_LOSS_CROSS_ENTROPY};
    wk_callback callbacks[] = {wk_metric("accuracy", NULL), callback};
    WK_OPTIONS(wk_fit, options);
    options.epochs = 2;
    options.batch_size = batch_size;
    options.callbacks = callbacks;
    options.callback_count = callback.bits ? 2 : 1;
    options.device = device;
    return wk_fit(&learner, &(wk_data){sizeof(wk_data), &inputs, 1, &labels, 1}, &options);
}

static wk_status measure_first_input(UNUSED void *context, wk_trainer trainer,
                                     UNUSED wk_event event)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor mean = wk_mean(wk_list_at(wk_trainer_tensors(trainer, WK_SLOT_INPUTS), 0), NULL);
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_MEASURE, &mean, 1));
    return wk_scope_end(scope);
}

static void assert_tally_matches_cpu(wk_tensor inputs, wk_callback metric, const char *name)
{
    const wk_device devices[] = {test_device_id(), WK_CPU};
    double means[COUNT_OF(devices)][2];
    for (int i = 0; i < COUNT_OF(devices); i++) {
        wk_value metrics = wk_value_get(fit_linear(devices[i], inputs, 2, metric), "metrics");
        for (int epoch = 0; epoch < 2; epoch++)
            assert_ok(wk_value_to_real(wk_value_at(wk_value_get(metrics, name), epoch),
                                       &means[i][epoch]));
    }
    assert_close(tensor_of(WK_FLOAT64, INTS(2), means[0], 2),
                 tensor_of(WK_FLOAT64, INTS(2), means[1], 2), 1e-5);
}

/* An epoch has more batches than can wait on the device, and the last is short. */
TEST(every_batch_is_tallied_once)
{
    wk_tensor inputs = random_values(WK_FLOAT32, INTS(541, 5), -1, 3);
    assert_tally_matches_cpu(inputs, (wk_callback){0}, "train_loss");
    assert_tally_matches_cpu(
        inputs, wk_callback_new("own", WK_EVENT_MEASURE, measure_first_input, NULL, NULL),
        "train_own");
}

typedef struct Census {
    int64_t position, counts[COMMAND_COMPILE + 1];
} Census;

/* Counts the commands of the second epoch, which are all still in the ring. */
static wk_status count_commands(void *context, UNUSED wk_trainer trainer, UNUSED wk_event event)
{
    Census *census = context;
    Call call;
    library_enter(&call, "test");
    const Channel *channel = &gpu_of(test_device())->session->channel;
    int64_t at = census->position ? census->position : channel->written;
    assert_true(channel->written - at < RING_BYTES);
    while (at < channel->written) {
        const Command *command = (const Command *)(channel->process.shared->ring + at % RING_BYTES);
        census->counts[command->kind]++;
        at += command_bytes(command);
    }
    census->position = at;
    return call_end(&call);
}

/* That launch brings in the batch. A few more gather rows and read the tally. */
TEST(a_step_is_one_replay_and_one_launch)
{
    enum { BATCHES = 30, BATCH_SIZE = 64 };
    Census census = {0};
    wk_callback counter =
        wk_callback_new("counter", WK_EVENT_EPOCH_END, count_commands, &census, NULL);
    wk_tensor inputs = wk_randn(SIZES(BATCHES * BATCH_SIZE, 1100), NULL);
    assert_ok(wk_status_of(fit_linear(test_device_id(), inputs, BATCH_SIZE, counter)));
    assert_int_equal(census.counts[COMMAND_REPLAY], BATCHES);
    assert_in_range(census.counts[COMMAND_LAUNCH], BATCHES, BATCHES + BATCHES / 2);
}
