/* Fitting, evaluating and predicting, against loops written by hand. */
#include <stdio.h>
#include <string.h>

#include "fixture.h"

/* Returns the last epoch's mean loss over the rows. */
static double train_by_hand(const Job *job, int64_t batch_size)
{
    double total = 0;
    for (int64_t epoch = 0; epoch < job->options.epochs; epoch++) {
        total = 0;
        for (int64_t first = 0; first < ROWS; first += batch_size) {
            int64_t rows = min_int(batch_size, ROWS - first);
            wk_tensor inputs = wk_clone(wk_narrow(job->inputs, 0, first, rows));
            wk_tensor loss = wk_cross_entropy(wk_forward(job->learner.module, inputs),
                                              wk_narrow(job->labels, 0, first, rows), NULL);
            assert_ok(wk_optimizer_zero_grad(job->learner.optimizer));
            assert_ok(wk_backward(loss));
            assert_ok(wk_optimizer_step(job->learner.optimizer));
            total += item_of(loss) * (double)rows;
        }
    }
    return total / ROWS;
}

TEST(fit_equals_a_loop_written_by_hand_bit_for_bit)
{
    Job fitted, manual;
    job_init(&fitted, WITH_STATE);
    fitted.options.shuffle = false;
    wk_value result = job_fit(&fitted);

    job_init(&manual, WITH_STATE);
    assert_ok(wk_random_(wk_zeros_like(wk_integer(0), NULL), NULL)); /* the trainer's seed */
    assert_near(recorded(result, "train_loss", 3), train_by_hand(&manual, 8), 1e-12);
    assert_same_weights(fitted.learner.module, manual.learner.module, 0);
}

TEST(accumulated_batches_train_as_one_large_batch)
{
    Job small, large;
    job_init(&small, PLAIN);
    job_init(&large, PLAIN);
    small.learner.optimizer = optimizer_for(small.learner.module, false);
    large.learner.optimizer = optimizer_for(large.learner.module, false);
    small.learner.class_weights = large.learner.class_weights = floats(INTS(3), 1, 5, 0.25);
    small.learner.has_ignore_index = large.learner.has_ignore_index = true;
    small.options.shuffle = large.options.shuffle = false;
    large.options.batch_size = 4 * small.options.batch_size;
    job_add(&small, wk_accumulate_gradients(4));
    assert_near(recorded(job_fit(&small), "train_loss", 3),
                recorded(job_fit(&large), "train_loss", 3), 1e-6);
    assert_same_weights(small.learner.module, large.learner.module, 1e-6);
}

static wk_status count_recordings(void *context, wk_trainer trainer, UNUSED wk_event event)
{
    int *counts = context;
    counts[trainer_value(trainer, "recording") != 0]++;
    wk_scope scope = wk_scope_begin();
    wk_tensor loss = wk_cross_entropy(wk_trainer_tensor(trainer, WK_SLOT_OUTPUTS),
                                      wk_trainer_tensor(trainer, WK_SLOT_TARGETS), NULL);
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_LOSS, &loss, 1));
    return wk_scope_end(scope);
}

TEST(a_host_that_allows_it_is_replayed_with_the_same_result)
{
    Job plain, captured;
    int plain_calls[2] = {0}, captured_calls[2] = {0};
    job_init(&plain, WITH_STATE);
    plain.learner.host =
        wk_callback_new("loss", WK_EVENT_LOSS, count_recordings, plain_calls, NULL);
    wk_value expected = job_fit(&plain);
    job_init(&captured, WITH_STATE);
    captured.learner.host =
        wk_callback_new("loss", WK_EVENT_LOSS, count_recordings, captured_calls, NULL);
    captured.learner.may_capture = true;
    assert_same_history(job_fit(&captured), expected);
    assert_same_weights(captured.learner.module, plain.learner.module, 0);
    assert_int_equal(plain_calls[0], 18);
    assert_int_equal(captured_calls[0], 2);
    assert_int_equal(captured_calls[1], 2); /* one for each size of batch */
}

static wk_status count_rows(void *context, wk_trainer trainer, UNUSED wk_event event)
{
    int64_t *seen = context, rows[ROWS], count = 0;
    wk_scope scope = wk_scope_begin();
    wk_tensor indices = wk_trainer_tensor(trainer, WK_SLOT_INDICES);
    assert_ok(wk_size(indices, 0, &count));
    assert_ok(wk_to_data(indices, rows, count * 8, WK_INT64));
    for (int64_t i = 0; i < count; i++)
        seen[rows[i]] += trainer_value(trainer, "phase") == WK_PHASE_TRAIN ? 1 : 100;
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_INPUTS,
                                     HANDLES(wk_zeros(SIZES(count, FEATURES), NULL))));
    assert_ok(
        wk_trainer_set_tensors(trainer, WK_SLOT_TARGETS, HANDLES(wk_zeros_like(indices, NULL))));
    return wk_scope_end(scope);
}

TEST(a_fraction_is_drawn_at_random_and_never_trained_on)
{
    Job job;
    job_init(&job, PLAIN);
    int64_t seen[ROWS] = {0}, held_out = 0, held_out_early = 0;
    job.data = (wk_data){sizeof job.data, .rows = ROWS,
                         .source = wk_callback_new("rows", WK_EVENT_FETCH, count_rows, seen, NULL)};
    job.options.valid_fraction = 0.2;
    assert_ok(wk_status_of(job_fit(&job)));
    for (int row = 0; row < ROWS; row++) {
        assert_true(seen[row] == 3 || seen[row] == 300);
        held_out += seen[row] == 300;
        held_out_early += seen[row] == 300 && row < ROWS / 2;
    }
    assert_int_equal(held_out, 9);
    assert_between(held_out_early, 1, 8);
}

/* The job's batches of 9 rows, with empty ones before, between and after them. */
static wk_status load_with_gaps(void *context, wk_trainer trainer, UNUSED wk_event event)
{
    static const int64_t bounds[] = {0, 0, 9, 18, 18, 27, 36, ROWS, ROWS, ROWS, ROWS, ROWS};
    const Job *job = context;
    int batch = (int)trainer_value(trainer, "batch");
    if (batch >= COUNT_OF(bounds))
        return WK_OK;
    int64_t first = bounds[batch - 1], rows = bounds[batch] - first;
    wk_scope scope = wk_scope_begin();
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_INPUTS,
                                     HANDLES(wk_clone(wk_narrow(job->inputs, 0, first, rows)))));
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_TARGETS,
                                     HANDLES(wk_narrow(job->labels, 0, first, rows))));
    return wk_scope_end(scope);
}

TEST(a_loaders_empty_batches_change_nothing)
{
    for (int accumulates = 0; accumulates < 2; accumulates++) {
        Job loaded, plain;
        job_init(&plain, PLAIN);
        plain.options.shuffle = false;
        plain.options.batch_size = accumulates ? 27 : 9;
        plain.learner.optimizer = optimizer_for(plain.learner.module, false);
        job_init(&loaded, PLAIN);
        loaded.learner.optimizer = optimizer_for(loaded.learner.module, false);
        loaded.data =
            (wk_data){sizeof loaded.data, .source = wk_callback_new("gaps", WK_EVENT_FETCH,
                                                                    load_with_gaps, &loaded, NULL)};
        job_add(&loaded, accumulates ? wk_accumulate_gradients(5) : wk_metric("auroc", NULL));
        assert_near(recorded(job_fit(&loaded), "train_loss", 3),
                    recorded(job_fit(&plain), "train_loss", 3), 1e-6);
        assert_same_weights(loaded.learner.module, plain.learner.module, 1e-6);
    }
}

/* Every batch has one shape, however many rows it stands for. Its loss is its number squared. */
static wk_status pad_batch(UNUSED void *context, wk_trainer trainer, UNUSED wk_event event)
{
    wk_scope scope = wk_scope_begin();
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_INPUTS,
                                     HANDLES(floats(INTS(1), trainer_value(trainer, "batch")))));
    assert_ok(wk_trainer_set_tensors(trainer, WK_SLOT_TARGETS, HANDLES(floats(INTS(1), 0))));
    return wk_scope_end(scope);
}

TEST(a_short_batch_counts_by_its_rows_even_if_its_shape_is_the_same)
{
    wk_learner learner = {sizeof learner, wk_nn_sequential(NULL, 0, NULL), .loss = WK_LOSS_MSE};
    wk_data data = {sizeof data, .rows = 13,
                    .source = wk_callback_new("padded", WK_EVENT_FETCH, pad_batch, NULL, NULL)};
    WK_OPTIONS(wk_fit, options);
    options.batch_size = 4;
    assert_near(real_in(wk_evaluate(&learner, &data, &options), "loss"),
                (4 * (1 + 4 + 9) + 16) / 13.0, 1e-15);
}

TEST(evaluate_and_predict_weigh_a_short_last_batch_and_leave_the_mode)
{
    Job job;
    job_init(&job, WITH_STATE);
    job_add(&job, wk_metric("accuracy", NULL));
    wk_value values = wk_evaluate(&job.learner, &job.data, &job.options);
    wk_tensor predicted = wk_list_at(wk_predict(&job.learner, &job.data, &job.options), 0);
    assert_true(item_of(wk_sum(wk_ne(wk_forward(job.learner.module, job.inputs),
                                     wk_forward(job.learner.module, job.inputs)),
                               NULL)) > 0);
    assert_false(info_of(predicted).requires_grad);
    assert_near(real_in(values, "loss"), item_of(wk_cross_entropy(predicted, job.labels, NULL)),
                1e-6);
    WK_OPTIONS(wk_argmax, per_row);
    per_row.has_dim = true;
    per_row.dim = 1;
    double right = item_of(wk_sum(wk_eq(wk_argmax(predicted, &per_row), job.labels), NULL));
    assert_near(real_in(values, "accuracy"), right / ROWS, 1e-15);
}

static double measured(const char *kind, wk_loss loss, wk_tensor outputs, wk_tensor targets)
{
    wk_learner learner = {sizeof learner, wk_nn_sequential(NULL, 0, NULL), .loss = loss};
    wk_data data = {sizeof data, &outputs, 1, &targets, 1};
    wk_callback metric = wk_metric(kind, NULL);
    WK_OPTIONS(wk_fit, options);
    options.batch_size = 2;
    options.callbacks = &metric;
    options.callback_count = 1;
    return real_in(wk_evaluate(&learner, &data, &options), kind);
}

TEST(metrics_have_their_textbook_values)
{
    wk_tensor scores = floats(INTS(5, 1), 0.25, 0.75, 0.25, 1, 0),
              truths = longs(INTS(5), 1, 0, 0, 1, 0);
    assert_near(measured("mae", WK_LOSS_MSE, scores, truths), 1.75 / 5, 1e-15);
    assert_near(measured("mse", WK_LOSS_L1, scores, truths), 1.1875 / 5, 1e-15);
    assert_near(measured("rmse", WK_LOSS_MSE, scores, truths), sqrt(1.1875 / 5), 1e-15);
    assert_near(measured("auroc", WK_LOSS_BCE, scores, truths), 4.5 / 6, 1e-15);
    assert_near(measured("binary_accuracy", WK_LOSS_BCE, scores, truths), 0.6, 1e-15);
    assert_near(measured("accuracy", WK_LOSS_BCE, scores, truths), 0.6, 1e-15);
    wk_tensor logits = floats(INTS(5), 0.25, -1, -3, 0.1, 2);
    assert_near(measured("binary_accuracy", WK_LOSS_BCE_WITH_LOGITS, logits, truths), 0.8, 1e-15);
    assert_true(isnan(measured("auroc", WK_LOSS_BCE, scores, wk_zeros_like(truths, NULL))));
}

TEST(auroc_ranks_rival_classes_by_their_probabilities_whatever_the_targets_form)
{
    wk_tensor logits = floats(INTS(3, 2), 1, 0, 5, 7, -3, -5);
    assert_near(measured("auroc", WK_LOSS_CROSS_ENTROPY, logits, longs(INTS(3), 0, 1, 0)), 1, 0);
    assert_near(
        measured("auroc", WK_LOSS_CROSS_ENTROPY, logits, floats(INTS(3, 2), 1, 0, 0, 1, 1, 0)), 1,
        0);
}

TEST(labels_may_count_from_one)
{
    Job from_zero, from_one;
    job_init(&from_zero, PLAIN);
    job_add(&from_zero, wk_metric("accuracy", NULL));
    job_add(&from_zero, wk_metric("auroc", NULL));
    wk_value expected = job_fit(&from_zero);
    job_init(&from_one, PLAIN);
    job_add(&from_one, wk_metric("accuracy", NULL));
    job_add(&from_one, wk_metric("auroc", NULL));
    from_one.learner.first_label = 1;
    from_one.labels = wk_add(from_one.labels, wk_integer(1), NULL);
    assert_same_history(job_fit(&from_one), expected);
    from_one.labels = from_zero.labels;
    from_one.options.batch_size = ROWS;
    assert_failed(job_fit(&from_one), WK_ERROR_INDEX, "so labels run from 1 to 3");
}

TEST(bad_data_is_named_before_any_update)
{
    Job job, untouched;
    job_init(&untouched, PLAIN);
    job_init(&job, PLAIN);
    job.labels = wk_narrow(job.labels, 0, 0, 44);
    assert_failed(job_fit(&job), WK_ERROR_SHAPE, "the input has 45 rows but the target has 44");
    job.labels = wk_clone(untouched.labels);
    assert_ok(wk_fill_(wk_select(job.labels, 0, 41), wk_integer(3)));
    job.options.shuffle = false;
    assert_failed(job_fit(&job), WK_ERROR_INDEX, "label 3 in row 41 of the training data");
    job.options.valid_fraction = 0.001;
    assert_failed(job_fit(&job), WK_ERROR_VALUE, "leaves none for validation");
    job.inputs = wk_narrow(job.inputs, 0, 0, 0);
    job.labels = wk_narrow(job.labels, 0, 0, 0);
    assert_failed(job_fit(&job), WK_ERROR_VALUE, "the training data is empty");
    assert_same_weights(job.learner.module, untouched.learner.module, 0);
    untouched.learner.optimizer = job.learner.optimizer;
    assert_failed(job_fit(&untouched), WK_ERROR_VALUE, "none of the model's parameters");
    assert_failed(wk_fit(NULL, &job.data, NULL), WK_ERROR_VALUE, "learner is NULL");
}

TEST(a_loss_that_turns_nan_says_where_and_why)
{
    Job job;
    job_init(&job, PLAIN);
    job.options.shuffle = false;
    assert_ok(wk_fill_(wk_select(wk_select(job.inputs, 0, 19), 0, 2), wk_real(NAN)));
    assert_failed(job_fit(&job), WK_ERROR_VALUE,
                  "the training loss is NaN in batch 3 of epoch 1; in the training data, the input "
                  "has a missing or infinite value in row 19");
}

static wk_status log_score(void *context, wk_trainer trainer, UNUSED wk_event event)
{
    return wk_trainer_log(trainer, "=a \"score\"",
                          ((double *)context)[(int)trainer_value(trainer, "epoch") - 1]);
}

TEST(early_stopping_and_the_best_model_follow_a_logged_metric)
{
    Job job, shorter;
    job_init(&shorter, WITH_STATE);
    assert_ok(wk_status_of(job_fit(&shorter)));
    job_init(&job, WITH_STATE);
    WK_OPTIONS(wk_early_stopping, stopping);
    WK_OPTIONS(wk_keep_best_model, keeping);
    stopping.monitor = keeping.monitor = "=a \"score\"";
    stopping.mode = keeping.mode = WK_MONITOR_MODE_MAX;
    stopping.patience = 2;
    stopping.min_delta = 0.5;
    job.options.epochs = 6;
    job_add(&job, wk_early_stopping(&stopping));
    job_add(&job, wk_keep_best_model(&keeping));
    job_add(&job, wk_csv_log("logs/run.csv"));
    job_add(&job, wk_callback_new("score", WK_EVENT_EPOCH_END, log_score,
                                  (double[]){1, 2, 2.25, 1.5, 9, 9}, NULL));
    enter_empty_folder();
    wk_value result = job_fit(&job);
    assert_near(real_in(result, "epochs"), 4, 0);
    assert_near(real_in(result, "ending"), WK_ENDING_STOPPED, 0);
    assert_near(real_in(result, "best_epoch"), 3, 0);
    assert_same_weights(job.learner.module, shorter.learner.module, 0);
    const char *csv = read_file("logs/run.csv", NULL);
    assert_non_null(strstr(csv, "epoch,train_loss,\"'=a \"\"score\"\"\"\n1,"));
    assert_non_null(strstr(csv, ",2.25\n4,"));

    job.options.callback_count = 1;
    assert_failed(job_fit(&job), WK_ERROR_VALUE, "this run has \"train_loss\"");
}

TEST(schedules_and_clipping_act_on_each_update)
{
    Job job, start;
    job_init(&start, PLAIN);
    job_init(&job, PLAIN);
    job.learner.optimizer = optimizer_for(job.learner.module, false);
    WK_OPTIONS(wk_follow_schedule, following);
    following.every = WK_PERIOD_UPDATE;
    WK_OPTIONS(wk_clip_gradients, clipping);
    clipping.max_norm = 1e-3;
    job_add(&job, wk_follow_schedule(wk_exponential_lr(0.5), &following));
    job_add(&job, wk_clip_gradients(&clipping));
    assert_ok(wk_status_of(job_fit(&job)));
    double rate = 0;
    assert_ok(wk_optimizer_get(job.learner.optimizer, "lr", NULL, &rate));
    assert_near(rate, ldexp(0.05, -18), 0);
    assert_same_weights(job.learner.module, start.learner.module, 2 * 0.05 * 1e-3);
}

TEST(the_finder_suggests_a_rate_and_leaves_no_trace)
{
    Job job, plain;
    job_init(&plain, WITH_STATE);
    wk_value expected = job_fit(&plain);
    job_init(&job, WITH_STATE);
    wk_value found = wk_find_lr(&job.learner, &job.data, 1e-5, 100, 40, &job.options);
    wk_value rates = wk_value_get(found, "lr");
    assert_between(facts_of(rates).length, 25, 39);
    assert_near(facts_of(wk_value_at(rates, 1)).real, 1e-5 * pow(1e7, 1.0 / 39), 1e-18);
    assert_near(log10(real_in(found, "suggestion")), -2, 1.5);
    assert_same_history(job_fit(&job), expected);
}

TEST(the_finder_goes_past_a_batch_whose_labels_are_all_ignored)
{
    Job job;
    job_init(&job, PLAIN);
    job.options.shuffle = false;
    job.learner.has_ignore_index = true;
    job.learner.ignore_index = -100;
    assert_ok(wk_fill_(wk_narrow(job.labels, 0, 8, 8), wk_integer(-100)));
    wk_value found = wk_find_lr(&job.learner, &job.data, 1e-5, 1e-2, 20, &job.options);
    assert_int_equal(facts_of(wk_value_get(found, "lr")).length, 20);
}

TEST(the_finder_leaves_a_fits_schedule_monitors_and_logs_out)
{
    Job job;
    job_init(&job, PLAIN);
    wk_schedule schedule = wk_exponential_lr(0.5);
    WK_OPTIONS(wk_early_stopping, stopping);
    stopping.min_delta = 100;
    job_add(&job, wk_follow_schedule(schedule, NULL));
    job_add(&job, wk_early_stopping(&stopping));
    job_add(&job, wk_csv_log("run.csv"));
    job_add(&job, wk_tensorboard_log("events"));
    enter_empty_folder();
    wk_value found = wk_find_lr(&job.learner, &job.data, 1e-5, 1e-2, 20, &job.options);
    assert_int_equal(facts_of(wk_value_get(found, "lr")).length, 20);
    assert_near(real_in(wk_schedule_state(schedule), "last_epoch"), 0, 0);
    assert_int_equal(count_files(), 0);
}

TEST(a_summary_has_shapes_and_counts)
{
    wk_module wide = wk_nn_linear(40, 40, NULL);
    wk_module model = wk_nn_sequential(MODULES(wide, wk_nn_relu(), wide), NULL);
    assert_string_equal(facts_of(wk_module_summary(model, wk_zeros(SIZES(2, 40), NULL))).data,
                        "Layer  Kind    Output   Parameters\n"
                        "0      linear  [2, 40]       1,640\n"
                        "1      relu    [2, 40]           0\n"
                        "2      linear  [2, 40]       1,640\n"
                        "1,640 parameters, 1,640 of them trainable, in 6.6 kB");
    assert_failed(wk_summary(wk_value_int(1)), WK_ERROR_VALUE, "each layer must be a list");
}

static wk_status keep_trainer(void *context, wk_trainer trainer, UNUSED wk_event event)
{
    *(wk_trainer *)context = trainer;
    return wk_retain(trainer);
}

TEST(a_trainer_that_is_kept_is_harmless_after_its_run)
{
    Job job;
    job_init(&job, PLAIN);
    wk_trainer kept;
    job_add(&job, wk_callback_new("keeper", WK_EVENT_END, keep_trainer, &kept, NULL));
    wk_value result = job_fit(&job);
    assert_error(wk_trainer_stop(kept), WK_ERROR_STATE, "the run is over");
    assert_near(real_in(wk_trainer_metrics(kept), "train_loss"), recorded(result, "train_loss", 3),
                0);
    assert_ok(wk_release(kept));
    job_add(&job, job.callbacks[0]);
    assert_failed(job_fit(&job), WK_ERROR_STATE, "listed twice");
}
