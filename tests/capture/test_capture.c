/* A captured step against the same step run eagerly. */
#include "support/tensors.h"

typedef struct Job {
    wk_module model;
    wk_list parameters;
    wk_optimizer optimizer;
    wk_capture capture;
    int calls;
} Job;

static wk_status train(void *context, const wk_tensor *batch, int64_t count UNUSED, wk_list outputs)
{
    Job *job = context;
    job->calls++;
    wk_scope scope = wk_scope_begin();
    wk_tensor loss = wk_cross_entropy(wk_forward(job->model, batch[0]), batch[1], NULL);
    wk_status status = wk_optimizer_zero_grad(job->optimizer);
    status = status ? status : wk_backward(loss);
    status = status ? status : wk_optimizer_step(job->optimizer);
    status = status ? status : wk_list_append(outputs, loss);
    wk_status ending = wk_scope_end(scope);
    return status ? status : ending;
}

static void job_start(Job *job, bool has_fused_update)
{
    assert_ok(wk_manual_seed(3));
    *job =
        (Job){wk_nn_sequential(MODULES(wk_nn_linear(3, 7, NULL), wk_nn_batch_norm(7, NULL),
                                       wk_nn_relu(), wk_nn_dropout(NULL), wk_nn_linear(7, 4, NULL)),
                               NULL)};
    job->parameters = wk_module_parameters(job->model);
    const wk_tensor *items;
    int64_t count;
    assert_ok(wk_list_items(job->parameters, &items, &count));
    job->optimizer = has_fused_update ? wk_adam(items, count, NULL) : wk_nadam(items, count, NULL);
    job->capture = wk_capture_new(train, job, NULL);
}

/* One step of each, of which `eager` never replays since its variant is always new. */
static void step_both(Job *eager, Job *captured, wk_tensor x, wk_tensor y)
{
    static int64_t turn;
    assert_ok(wk_manual_seed(++turn));
    wk_list expected = wk_capture_call(eager->capture, HANDLES(x, y), turn);
    assert_ok(wk_manual_seed(turn));
    wk_list got = wk_capture_call(captured->capture, HANDLES(x, y), 0);
    assert_same(wk_list_at(got, 0), wk_list_at(expected, 0));
    for (int i = 0; i < 6; i++)
        assert_same(wk_list_at(captured->parameters, i), wk_list_at(eager->parameters, i));
    assert_same(wk_module_tensor(captured->model, "1.running_var"),
                wk_module_tensor(eager->model, "1.running_var"));
}

static void steps(Job *eager, Job *captured, int64_t rows, int count)
{
    for (int i = 0; i < count; i++) {
        wk_scope scope = wk_scope_begin();
        int64_t labels[8];
        for (int row = 0; row < COUNT_OF(labels); row++)
            labels[row] = random_int(0, 3);
        step_both(eager, captured, wk_randn(SIZES(rows, 3), NULL),
                  wk_from_data(labels, &rows, 1, WK_INT64, WK_CPU));
        assert_ok(wk_scope_end(scope));
    }
}

TEST(replays_equal_eager_steps_bit_for_bit_and_follow_the_rate)
{
    for (int is_fused = 0; is_fused < 2; is_fused++) {
        Job eager, captured;
        job_start(&eager, is_fused);
        job_start(&captured, is_fused);
        for (int step = 1; step < 5; step++) {
            assert_ok(wk_optimizer_set(eager.optimizer, "lr", 0.3 / step, NULL));
            assert_ok(wk_optimizer_set(captured.optimizer, "lr", 0.3 / step, NULL));
            steps(&eager, &captured, 5, 1);
        }
        int64_t replays;
        assert_ok(wk_capture_replays(captured.capture, &replays));
        assert_int_equal(replays, 3);
        assert_int_equal(captured.calls, 1);
    }
}

TEST(each_shape_and_mode_has_its_own_recording)
{
    Job eager, captured;
    job_start(&eager, true);
    job_start(&captured, true);
    for (int round = 0; round < 4; round++) {
        assert_ok(wk_module_train(eager.model, round % 2));
        assert_ok(wk_module_train(captured.model, round % 2));
        steps(&eager, &captured, 5, 2);
        steps(&eager, &captured, 2, 1);
    }
    assert_int_equal(captured.calls, 4);
}

TEST(a_recording_is_not_replayed_under_another_autocast)
{
    Job eager, captured;
    job_start(&eager, true);
    job_start(&captured, true);
    for (int round = 0; round < 4; round++) {
        assert_ok(wk_set_mode(WK_MODE_AUTOCAST, round % 2 ? WK_BFLOAT16 : 0));
        steps(&eager, &captured, 5, 2);
    }
    assert_ok(wk_set_mode(WK_MODE_AUTOCAST, 0));
    assert_int_equal(captured.calls, 2);
}

static wk_status draw(void *context UNUSED, const wk_tensor *inputs UNUSED, int64_t count UNUSED,
                      wk_list outputs)
{
    wk_scope scope = wk_scope_begin();
    assert_ok(wk_list_append(outputs, wk_rand(SIZES(5), NULL)));
    return wk_scope_end(scope);
}

TEST(each_replay_draws_the_next_random_numbers)
{
    wk_capture capture = wk_capture_new(draw, NULL, NULL);
    wk_tensor drawn[4];
    assert_ok(wk_manual_seed(5));
    for (int i = 0; i < COUNT_OF(drawn); i++)
        drawn[i] = wk_list_at(wk_capture_call(capture, NULL, 0, 0), 0);
    assert_ok(wk_manual_seed(5));
    for (int i = 0; i < COUNT_OF(drawn); i++)
        assert_same(drawn[i], wk_rand(SIZES(5), NULL));
    int64_t replays;
    assert_ok(wk_capture_replays(capture, &replays));
    assert_int_equal(replays, 3);
}

static wk_status change(Job *job, int kind)
{
    wk_tensor weight = wk_list_at(job->parameters, 0);
    switch (kind) {
    case 0:
        return wk_set_data(weight, wk_mul(wk_detach(weight), wk_real(2)));
    case 1:
        return wk_set_requires_grad(weight, false);
    case 2:
        return wk_optimizer_set(job->optimizer, "weight_decay", 0.5, NULL);
    default:
        return wk_optimizer_load_state(job->optimizer, wk_optimizer_state(job->optimizer));
    }
}

TEST(a_replaced_parameter_setting_or_state_is_recorded_again)
{
    Job eager, captured;
    job_start(&eager, true);
    job_start(&captured, true);
    steps(&eager, &captured, 5, 2);
    for (int kind = 0; kind < 4; kind++) {
        assert_ok(change(&eager, kind));
        assert_ok(change(&captured, kind));
        steps(&eager, &captured, 5, 2);
        assert_int_equal(captured.calls, 2 + kind);
    }
}

static wk_status scale_by_square(void *factor, const wk_tensor *inputs, int64_t count UNUSED,
                                 wk_list outputs)
{
    wk_scope scope = wk_scope_begin();
    wk_status status = wk_list_append(outputs, wk_mul(inputs[0], wk_square(*(wk_tensor *)factor)));
    wk_status ending = wk_scope_end(scope);
    return status ? status : ending;
}

TEST(a_replay_sees_a_write_through_a_loan_that_has_ended)
{
    wk_tensor factor = floats(EMPTY_INTS, 1), x = floats(INTS(2), 1, -2);
    wk_capture capture = wk_capture_new(scale_by_square, &factor, NULL);
    for (int value = 2; value <= 5; value++) {
        wk_scope scope = wk_scope_begin();
        void *data;
        wk_bool is_read_only;
        assert_ok(wk_status_of(wk_lend_memory(factor, &data, &is_read_only)));
        *(float *)data = (float)value;
        assert_ok(wk_scope_end(scope));
        assert_same(wk_list_at(wk_capture_call(capture, &x, 1, 0), 0),
                    floats(INTS(2), value * value, -2 * value * value));
    }
    int64_t replays;
    assert_ok(wk_capture_replays(capture, &replays));
    assert_int_equal(replays, 3);
}

TEST(a_bad_label_in_a_replay_is_named_and_changes_no_weight)
{
    Job job;
    job_start(&job, true);
    wk_tensor x = random_values(WK_FLOAT32, INTS(2, 3), -1, 1);
    assert_ok(wk_status_of(wk_capture_call(job.capture, HANDLES(x, longs(INTS(2), 0, 1)), 0)));
    wk_tensor weight = wk_list_at(job.parameters, 0), before = wk_clone(wk_detach(weight));
    assert_failed(wk_capture_call(job.capture, HANDLES(x, longs(INTS(2), 0, 9)), 0), WK_ERROR_INDEX,
                  "cross_entropy: label 9");
    assert_same(weight, before);
    assert_ok(wk_status_of(wk_capture_call(job.capture, HANDLES(x, longs(INTS(2), 3, 1)), 0)));
    assert_int_equal(job.calls, 1);
}

static wk_status read_input(void *context, const wk_tensor *inputs, int64_t count UNUSED,
                            wk_list outputs UNUSED)
{
    return wk_item(inputs[0], context);
}

TEST(reading_a_value_while_recording_is_an_error)
{
    double value;
    wk_capture capture = wk_capture_new(read_input, &value, NULL);
    assert_failed(wk_capture_call(capture, HANDLES(floats(INTS(1), 2)), 0), WK_ERROR_STATE,
                  "while a step is being recorded");
    assert_true(item_of(floats(INTS(1), 2)) == 2);
}

static wk_status long_chain(void *context UNUSED, const wk_tensor *inputs, int64_t count UNUSED,
                            wk_list outputs)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor x = inputs[0];
    for (int i = 0; i < 20; i++)
        x = wk_cumsum(x, 0, NULL);
    assert_ok(wk_list_append(outputs, x));
    return wk_scope_end(scope);
}

static int64_t memory_after_call(wk_capture capture, int64_t length)
{
    wk_scope scope = wk_scope_begin();
    assert_ok(wk_status_of(wk_capture_call(capture, HANDLES(wk_zeros(&length, 1, NULL)), 0)));
    assert_ok(wk_scope_end(scope));
    wk_memory_usage usage = {sizeof usage};
    assert_ok(wk_get_memory_usage(&usage));
    return usage.in_use;
}

TEST(recordings_share_a_few_buffers_and_only_so_many_are_kept)
{
    enum { LENGTH = 100000, BYTES = LENGTH * sizeof(float) };
    wk_capture capture = wk_capture_new(long_chain, NULL, NULL);
    int64_t before = memory_after_call(capture, 1), after = 0;
    for (int64_t turn = 0; turn < 4; turn++)
        after = memory_after_call(capture, LENGTH - turn / 2);
    assert_between(after - before, 2 * BYTES, 3 * BYTES);

    for (int64_t length = 1; length <= 30; length++)
        after = memory_after_call(capture, length);
    assert_between(after - before, 0, 2 * BYTES);
    for (int64_t length = 31; length <= 60; length++)
        assert_between(memory_after_call(capture, length), 0, after);
}

static wk_status record_and_replay(void *context)
{
    wk_capture capture = wk_capture_new(train, context, NULL);
    wk_tensor x = wk_ones(SIZES(2, 3), NULL);
    wk_tensor y = wk_from_data((int64_t[]){0, 1}, SIZES(2), WK_INT64, WK_CPU);
    wk_status status = WK_OK;
    for (int i = 0; i < 2 && status == WK_OK; i++)
        status = wk_status_of(wk_capture_call(capture, HANDLES(x, y), 0));
    return status;
}

TEST(every_allocation_may_fail)
{
    Job job;
    job_start(&job, true);
    assert_ok(record_and_replay(&job));
    fail_each_allocation(record_and_replay, &job);
}
