/* Jobs that build models and train them in a loop of their own, eagerly or captured. */
#include "jobs.h"

enum { ROWS = 3, CLASSES = 4, WIDTH = 6 };

static struct {
    wk_module model;
    const wk_tensor *parameters;
    int64_t parameter_count;
    wk_optimizer optimizer;
    wk_tensor batch[2];
    wk_capture capture;
    wk_value first_weights, first_moments; /* the second is absent for an optimizer without state */
} task;

static wk_module new_convolutional(void)
{
    return SEQUENCE(wk_nn_conv2d(2, 3, SIZES(3), NULL), wk_nn_batch_norm(3, NULL), wk_nn_relu(),
                    wk_nn_max_pool2d(SIZES(2), NULL), wk_nn_flatten(NULL), wk_nn_dropout(NULL),
                    wk_nn_linear(3 * 2 * 1, CLASSES, NULL));
}

static wk_module new_recurrent(void)
{
    WK_OPTIONS(wk_nn_lstm, lstm);
    WK_OPTIONS(wk_nn_multihead_attention, attention);
    lstm.batch_first = attention.batch_first = true;
    return SEQUENCE(wk_nn_embedding(9, 5, NULL), wk_nn_lstm(5, WIDTH, &lstm),
                    wk_nn_multihead_attention(WIDTH, 2, &attention),
                    wk_nn_layer_norm(SIZES(WIDTH), NULL), wk_nn_flatten(NULL),
                    wk_nn_linear(2 * WIDTH, CLASSES, NULL));
}

static wk_module new_plain(void)
{
    return SEQUENCE(wk_nn_linear(5, WIDTH, NULL), wk_nn_tanh(), wk_nn_linear(WIDTH, CLASSES, NULL));
}

static wk_status build(wk_value results)
{
    TRY(wk_manual_seed(1));
    wk_module model = SEQUENCE(new_convolutional(), new_recurrent());
    const wk_tensor *parameters;
    int64_t count;
    TRY(wk_list_items(wk_module_parameters(model), &parameters, &count));
    wk_optimizer optimizer = wk_adamw(parameters, count, NULL);
    wk_schedule schedule = wk_one_cycle_lr(0.1, 10, NULL);
    TRY(wk_schedule_attach(schedule, optimizer));
    TRY(wk_value_append(results, wk_module_state(model)));
    TRY(wk_value_append(results, wk_optimizer_state(optimizer)));
    return wk_value_append(results, wk_schedule_state(schedule));
}

static wk_status update(const wk_tensor *batch, wk_list outputs)
{
    wk_tensor loss = wk_cross_entropy(wk_forward(task.model, batch[0]), batch[1], NULL);
    TRY(wk_optimizer_zero_grad(task.optimizer));
    TRY(wk_backward(loss));
    TRY(wk_optimizer_step(task.optimizer));
    return wk_list_append(outputs, loss);
}

static wk_status step(void *context UNUSED, const wk_tensor *batch, int64_t count UNUSED,
                      wk_list outputs)
{
    wk_scope scope = wk_scope_begin();
    wk_status status = wk_failed(scope) ? WK_OK : update(batch, outputs);
    wk_status unseen = wk_scope_end(scope);
    return status != WK_OK ? status : unseen;
}

/* Loading an optimizer's state ends the recordings that use it, so only those made with plain SGD
 * are replayed after the failure that they have met. */
static wk_status prepare(wk_module (*new_model)(void), wk_tensor input, bool is_adam,
                         wk_device device)
{
    WK_OPTIONS(wk_to, to);
    WK_OPTIONS(wk_module_to, module_to);
    to.device = module_to.device = device;
    task.model = new_model();
    task.first_weights = wk_module_state(new_model());
    TRY(wk_module_to(task.model, &module_to));
    TRY(wk_list_items(wk_module_parameters(task.model), &task.parameters, &task.parameter_count));
    task.optimizer = is_adam ? wk_adam(task.parameters, task.parameter_count, NULL)
                             : wk_sgd(task.parameters, task.parameter_count, NULL);
    task.first_moments = is_adam ? wk_optimizer_state(task.optimizer) : WK_NO_VALUE;
    task.batch[0] = wk_to(input, &to);
    task.batch[1] = wk_to(wk_randint(0, CLASSES, SIZES(ROWS), NULL), &to);
    task.capture = wk_capture_new(step, NULL, NULL);
    return WK_OK;
}

static wk_status prepare_convolutional(void)
{
    return prepare(new_convolutional, wk_randn(SIZES(ROWS, 2, 6, 5), NULL), true, WK_CPU);
}

static wk_status prepare_recurrent(void)
{
    return prepare(new_recurrent, wk_randint(0, 9, SIZES(ROWS, 2), NULL), false, WK_CPU);
}

static wk_status prepare_plain(void)
{
    return prepare(new_plain, wk_randn(SIZES(ROWS, 5), NULL), false, WK_CPU);
}

static wk_status prepare_on_device(void)
{
    return prepare(new_plain, wk_randn(SIZES(ROWS, 5), NULL), false, WK_OPENCL);
}

static wk_status start_again(void)
{
    if (task.first_moments.bits != WK_ABSENT)
        TRY(wk_optimizer_load_state(task.optimizer, task.first_moments));
    TRY(wk_module_load_state(task.model, task.first_weights));
    return wk_manual_seed(2);
}

static wk_status train_eagerly(wk_value results)
{
    TRY(start_again());
    for (int turn = 0; turn < 2; turn++) {
        wk_tensor loss =
            wk_cross_entropy(wk_forward(task.model, task.batch[0]), task.batch[1], NULL);
        TRY(wk_optimizer_zero_grad(task.optimizer));
        TRY(wk_backward(loss));
        TRY(report_tensor(results, wk_clip_grad_norm_(task.parameters, 2, 0.1, NULL)));
        TRY(wk_optimizer_step(task.optimizer));
    }
    return wk_value_append(results, wk_module_state(task.model));
}

static wk_status train_captured(wk_value results)
{
    int64_t replays;
    TRY(start_again());
    for (int turn = 0; turn < 4; turn++)
        TRY(report_tensor(results, wk_list_at(wk_capture_call(task.capture, task.batch, 2, 0), 0)));
    TRY(wk_capture_replays(task.capture, &replays));
    if (replays == 0)
        object("no step was replayed");
    return wk_value_append(results, wk_module_state(task.model));
}

static wk_status double_gradient(void *context UNUSED, wk_tensor grad, wk_tensor *replacement)
{
    *replacement = wk_add(grad, grad, NULL);
    return wk_status_of(*replacement);
}

/* The loss of a gradient penalty, through a hook. */
static wk_status penalize(void)
{
    wk_tensor scores = wk_forward(task.model, task.batch[0]);
    TRY(wk_status_of(wk_register_hook(scores, double_gradient, NULL, NULL)));
    wk_tensor loss = wk_cross_entropy(scores, task.batch[1], NULL);
    wk_grad_options options = {sizeof options, .retain_graph = true, .create_graph = true};
    wk_tensor slope = wk_list_at(wk_grad(&loss, 1, task.parameters, 1, &options), 0);
    TRY(wk_optimizer_zero_grad(task.optimizer));
    return wk_backward(wk_sum(wk_mul(slope, slope), NULL));
}

static wk_status differentiate_twice(wk_value results)
{
    TRY(start_again());
    TRY(penalize());
    return report_tensor(results, wk_get_grad(task.parameters[0]));
}

const Job training_jobs[] = {
    {"build", .run = build},
    {"eager-convolutional", prepare_convolutional, train_eagerly},
    {"eager-recurrent", prepare_recurrent, train_eagerly},
    {"captured-convolutional", prepare_convolutional, train_captured},
    {"captured-recurrent", prepare_recurrent, train_captured},
    {"captured-on-device", prepare_on_device, train_captured, .needs = OPENCL_WORKER},
    {"second-derivative", prepare_plain, differentiate_twice},
    {0}};
