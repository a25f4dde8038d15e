/* Gradients of a batch that is split over the ranks, against those of the whole batch. */
#include "ranks.h"

enum { PARAMETER_COUNT = 5, ROWS = 7, SMALL_BUCKETS = 64 };
#define TOLERANCE 1e-12

/* Two layers, and a scale that only some passes use. */
typedef struct Model {
    wk_tensor parameters[PARAMETER_COUNT];
} Model;

typedef struct Trial {
    Ranks ranks;
    Model shared, alone;
    wk_tensor inputs;
    wk_reducer reducer;
} Trial;

static Trial trial_new(int64_t bucket_bytes)
{
    Trial trial = {join(), .inputs = random_values(WK_FLOAT64, INTS(ROWS, 3), -1, 1)};
    const Ints shapes[] = {INTS(3, 5), INTS(5), INTS(5, 2), INTS(2), INTS(2)};
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        wk_tensor values = random_values(WK_FLOAT64, shapes[i], -1, 1);
        trial.alone.parameters[i] = tracked(wk_clone(values));
        trial.shared.parameters[i] = tracked(values);
    }
    trial.reducer = wk_reducer_new(trial.shared.parameters, PARAMETER_COUNT, bucket_bytes);
    return trial;
}

static wk_tensor loss_of(const Model *model, wk_tensor inputs, bool is_scaled)
{
    const wk_tensor *p = model->parameters;
    wk_tensor hidden = wk_tanh(wk_add(wk_matmul(inputs, p[0]), p[1], NULL));
    wk_tensor outputs = wk_add(wk_matmul(hidden, p[2]), p[3], NULL);
    return wk_mean(wk_mul(outputs, is_scaled ? wk_mul(outputs, p[4]) : outputs), NULL);
}

static wk_tensor rows_of(const Trial *trial, int64_t rank, int64_t rows)
{
    int64_t first = rows * rank / trial->ranks.count;
    return wk_narrow(trial->inputs, 0, first, rows * (rank + 1) / trial->ranks.count - first);
}

static double share_of(wk_tensor own, int64_t rows)
{
    return (double)info_of(own).shape[0] / (double)rows;
}

static void step_both(const Trial *trial, int64_t rows, bool is_scaled, bool skips_if_empty)
{
    wk_tensor own = rows_of(trial, trial->ranks.own, rows);
    assert_ok(wk_reducer_begin(trial->reducer, share_of(own, rows)));
    if (info_of(own).numel > 0 || !skips_if_empty)
        assert_ok(wk_backward(loss_of(&trial->shared, own, is_scaled)));
    assert_ok(wk_reducer_finish(trial->reducer));
    assert_ok(wk_backward(loss_of(&trial->alone, wk_narrow(trial->inputs, 0, 0, rows), is_scaled)));
}

static void assert_gradients_match(const Trial *trial)
{
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        wk_tensor got = wk_get_grad(trial->shared.parameters[i]);
        wk_tensor expected = wk_get_grad(trial->alone.parameters[i]);
        assert_int_equal(got.bits == WK_ABSENT, expected.bits == WK_ABSENT);
        if (got.bits == WK_ABSENT)
            continue;
        assert_close(got, expected, TOLERANCE);
        assert_same(wk_list_at(wk_all_gather(got), 0), got);
    }
}

TEST(an_uneven_split_gives_the_gradients_of_the_whole)
{
    for (int64_t bucket_bytes = 0; bucket_bytes <= SMALL_BUCKETS; bucket_bytes += 32) {
        Trial trial = trial_new(bucket_bytes);
        for (int step = 0; step < 2; step++) { /* the second adds to the first */
            step_both(&trial, ROWS - step * 2, true, true);
            assert_gradients_match(&trial);
        }
    }
}

TEST(a_rank_with_no_rows_adds_nothing)
{
    for (int skips = 0; skips < 2; skips++) {
        Trial trial = trial_new(SMALL_BUCKETS);
        step_both(&trial, 1, true, skips);
        assert_gradients_match(&trial);
    }
}

TEST(a_parameter_that_no_rank_uses_has_no_gradient)
{
    Trial trial = trial_new(SMALL_BUCKETS);
    step_both(&trial, ROWS, false, true);
    assert_true(wk_get_grad(trial.shared.parameters[4]).bits == WK_ABSENT);
    assert_gradients_match(&trial);
}

/* Adds to the lone model what each rank adds to the shared one. */
static void backward_of_each_rank(const Trial *trial, double weight, int64_t rank_that_scales)
{
    for (int64_t rank = 0; rank < trial->ranks.count; rank++) {
        wk_tensor loss =
            loss_of(&trial->alone, rows_of(trial, rank, ROWS), rank == rank_that_scales);
        assert_ok(wk_backward(wk_mul(loss, wk_real(weight))));
    }
}

static wk_tensor own_loss(const Trial *trial, bool is_scaled)
{
    return loss_of(&trial->shared, rows_of(trial, trial->ranks.own, ROWS), is_scaled);
}

TEST(a_parameter_that_one_rank_uses_reaches_all)
{
    Trial trial = trial_new(1);
    assert_ok(wk_reducer_begin(trial.reducer, 0.25));
    assert_ok(wk_backward(own_loss(&trial, trial.ranks.own == trial.ranks.last)));
    backward_of_each_rank(&trial, 0.25, trial.ranks.last);
    assert_gradients_match(&trial);
}

TEST(paused_passes_accumulate_on_their_own_rank)
{
    Trial trial = trial_new(SMALL_BUCKETS);
    assert_ok(wk_reducer_begin(trial.reducer, 0.5));
    assert_ok(wk_reducer_pause(trial.reducer));
    assert_ok(wk_backward(own_loss(&trial, trial.ranks.own == 0)));
    assert_int_equal(wk_get_grad(trial.shared.parameters[4]).bits != WK_ABSENT,
                     trial.ranks.own == 0);
    assert_ok(wk_reducer_begin(trial.reducer, 0.5));
    assert_ok(wk_backward(own_loss(&trial, false)));
    backward_of_each_rank(&trial, 0.5, 0);
    backward_of_each_rank(&trial, 0.5, -1);
    assert_gradients_match(&trial);
}

TEST(frozen_and_thawed_parameters_are_followed)
{
    Trial trial = trial_new(SMALL_BUCKETS);
    for (int requires = 0; requires < 2; requires ++) {
        assert_ok(wk_set_requires_grad(trial.shared.parameters[2], requires));
        assert_ok(wk_set_requires_grad(trial.alone.parameters[2], requires));
        step_both(&trial, ROWS, true, true);
        assert_gradients_match(&trial);
    }
}

static wk_status run_inner_pass(void *context, wk_tensor grad UNUSED, wk_tensor *replacement UNUSED)
{
    return wk_backward(*(const wk_tensor *)context);
}

TEST(a_nested_pass_on_one_rank_has_its_buckets_sent_again)
{
    Trial trial = trial_new(1);
    wk_tensor inner = own_loss(&trial, true), outer = own_loss(&trial, true);
    if (trial.ranks.own == 0)
        assert_ok(wk_status_of(wk_register_hook(outer, run_inner_pass, &inner, NULL)));
    assert_ok(wk_reducer_begin(trial.reducer, 1));
    assert_ok(wk_backward(outer));
    for (int64_t turn = 0; turn <= trial.ranks.count; turn++)
        assert_ok(wk_backward(
            loss_of(&trial.alone, rows_of(&trial, turn % trial.ranks.count, ROWS), true)));
    assert_gradients_match(&trial);
}

TEST(two_models_share_a_pass_in_any_order)
{
    Trial first = trial_new(1), second = trial_new(1);
    assert_ok(wk_reducer_begin(first.reducer, 1));
    assert_ok(wk_reducer_begin(second.reducer, 1));
    wk_tensor losses[] = {own_loss(&first, first.ranks.own == 0), own_loss(&second, false)};
    assert_ok(
        wk_backward(wk_add(losses[first.ranks.own % 2], losses[1 - first.ranks.own % 2], NULL)));
    backward_of_each_rank(&first, 1, 0);
    backward_of_each_rank(&second, 1, -1);
    assert_gradients_match(&first);
    assert_gradients_match(&second);
}

TEST(mixed_dtypes_and_tied_parameters_are_reduced_once)
{
    Ranks ranks = join();
    wk_tensor half = tracked(values_as(WK_BFLOAT16, INTS(2), 1, 1));
    wk_tensor single = tracked(floats(INTS(2), 1, 1));
    wk_reducer reducer = wk_reducer_new(HANDLES(half, single, longs(INTS(1), 1), half), 0);
    assert_ok(wk_reducer_begin(reducer, 2));
    assert_ok(wk_backward(wk_sum(wk_mul(wk_add(half, single, NULL), floats(INTS(2), 1, 3)), NULL)));
    double total = 2.0 * (double)ranks.count;
    assert_same(wk_get_grad(half), values_as(WK_BFLOAT16, INTS(2), total, 3 * total));
    assert_same(wk_get_grad(single), floats(INTS(2), total, 3 * total));
}

TEST(a_released_reducer_leaves_backward_alone)
{
    Ranks ranks = join();
    wk_tensor weight = tracked(floats(INTS(1), 1));
    wk_scope scope = wk_scope_begin();
    assert_ok(wk_reducer_begin(wk_reducer_new(&weight, 1, 0), 0.5));
    assert_ok(wk_scope_end(scope));
    assert_ok(wk_backward(wk_mul(weight, wk_integer(ranks.own + 1))));
    assert_true(item_of(wk_get_grad(weight)) == (double)ranks.own + 1);
}

TEST(a_reducer_refuses_what_it_cannot_reduce)
{
    Ranks ranks = join();
    wk_tensor weight = tracked(wk_ones(SIZES(2 + !ranks.own, 3 - !ranks.own), NULL));
    if (ranks.count > 1)
        assert_failed(wk_reducer_new(&weight, 1, 0), WK_ERROR_STATE, "checksum");
    assert_failed(wk_reducer_new(HANDLES(wk_tanh(weight)), 0), WK_ERROR_VALUE, "pass the leaves");
    assert_failed(wk_reducer_new(&weight, 1, -1), WK_ERROR_VALUE, "-1 bytes");
    assert_error(wk_reducer_begin(wk_reducer_new(NULL, 0, 0), NAN), WK_ERROR_VALUE, "finite");
}

static wk_status reduce_once(void *context)
{
    const Trial *trial = context;
    wk_reducer reducer = wk_reducer_new(trial->shared.parameters, PARAMETER_COUNT, SMALL_BUCKETS);
    wk_status status = wk_reducer_begin(reducer, 1);
    status = status ? status : wk_backward(own_loss(trial, false));
    status = status ? status : wk_status_of(wk_all_gather(trial->inputs));
    status = status ? status : wk_all_reduce(wk_t(wk_clone(trial->inputs)), WK_REDUCE_SUM);
    status = status ? status : wk_broadcast(trial->inputs, 0);
    for (int i = 0; i < PARAMETER_COUNT; i++)
        keep_failure(wk_set_grad(trial->shared.parameters[i], WK_NONE));
    return status;
}

/* With several ranks, a failure half way ends the job. */
TEST(a_lone_rank_survives_each_failed_allocation)
{
    if (join().count > 1)
        skip();
    Trial trial = trial_new(0);
    assert_ok(wk_reducer_begin(trial.reducer, 1));
    fail_each_allocation(reduce_once, &trial);
}
