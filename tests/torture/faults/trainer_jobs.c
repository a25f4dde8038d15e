/* Jobs for the trainer. After a failure each starts as a restarted program would, with a new model
 * and whatever checkpoint there is. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "injection.h"
#include "jobs.h"

enum { ROWS = 6, FEATURES = 5, CLASSES = 3 };

#define CHECKPOINT "run/checkpoint.pt"
#define PREVIOUS "run/previous.pt"

typedef struct Training {
    wk_tensor inputs, labels;
    wk_learner learner;
    wk_data data;
    wk_callback callbacks[4];
    wk_fit_options options;
} Training;

static wk_status set_up(Training *training, int64_t epochs)
{
    TRY(wk_manual_seed(3));
    *training = (Training){wk_randn(SIZES(ROWS, FEATURES), NULL)};
    training->labels = wk_randint(0, CLASSES, SIZES(ROWS), NULL);
    wk_module model = SEQUENCE(wk_nn_dropout(NULL), wk_nn_linear(FEATURES, CLASSES, NULL));
    const wk_tensor *parameters;
    int64_t count;
    TRY(wk_list_items(wk_module_parameters(model), &parameters, &count));
    WK_OPTIONS(wk_sgd, sgd);
    sgd.momentum = 0.9;
    training->learner = (wk_learner){sizeof(wk_learner), model, wk_sgd(parameters, count, &sgd),
                                     .loss = WK_LOSS_CROSS_ENTROPY};
    training->data = (wk_data){sizeof(wk_data), &training->inputs, 1, &training->labels, 1};
    wk_fit_options_init(&training->options, sizeof training->options);
    training->options.epochs = epochs;
    training->options.batch_size = 2;
    training->options.callbacks = training->callbacks;
    return WK_OK;
}

static void add(Training *training, wk_callback callback)
{
    training->callbacks[training->options.callback_count++] = callback;
}

static wk_status fit(const Training *training, wk_value results)
{
    TRY(wk_value_append(results, wk_fit(&training->learner, &training->data, &training->options)));
    return wk_value_append(results, wk_module_state(training->learner.module));
}

static wk_status fit_with_checkpoints(int64_t epochs, wk_value results)
{
    Training training;
    TRY(set_up(&training, epochs));
    training.options.checkpoint = "run";
    add(&training, wk_follow_schedule(wk_exponential_lr(0.5), NULL));
    return fit(&training, results);
}

static wk_status fit_two_epochs(wk_value results)
{
    return fit_with_checkpoints(2, results);
}

/* No process has the number in the draft's name. */
static wk_status leave_one_epoch(void)
{
    TRY(fit_with_checkpoints(1, wk_value_container(WK_VALUE_LIST)));
    return wk_save(wk_value_none(), "run/.wick-2147483647-0.part");
}

/* A disk that stops between two renames cannot be asked to undo the first. */
static void require_checkpoint(void)
{
    bool is_aside =
        plan->fault.lasts && plan->first_failure == CALL_rename && access(CHECKPOINT, F_OK) != 0;
    if (wk_status_of(wk_load(is_aside ? PREVIOUS : CHECKPOINT, NULL)) != WK_OK)
        object("the checkpoint is lost: %s", wk_error_message());
}

static void check_any_checkpoint(void)
{
    if (access(CHECKPOINT, F_OK) == 0 || access(PREVIOUS, F_OK) == 0)
        require_checkpoint();
}

static wk_status ignore_text(void *context UNUSED, const char *text UNUSED)
{
    return WK_OK;
}

static wk_status fit_with_logs(wk_value results)
{
    Training training;
    TRY(set_up(&training, 2));
    training.options.batch_size = ROWS;
    training.options.valid_fraction = 0.4;
    training.options.print = ignore_text;
    add(&training, wk_metric("accuracy", NULL));
    add(&training, wk_keep_best_model(NULL));
    add(&training, wk_csv_log("logs/history.csv"));
    add(&training, wk_tensorboard_log(VARYING_FOLDER));
    return fit(&training, results);
}

static int64_t read_file(const char *path, char *data, size_t capacity)
{
    FILE *file = fopen(path, "rb");
    size_t bytes = file ? fread(data, 1, capacity, file) : 0;
    if (file)
        fclose(file);
    return (int64_t)bytes;
}

/* A row that is cut short would read as other numbers. */
static void check_logs(void)
{
    enum { FRAME_BYTES = 16 }; /* a record's length and its two checksums */
    char data[4096];
    int64_t bytes = read_file("logs/history.csv", data, sizeof data);
    if (bytes > 0 && data[bytes - 1] != '\n')
        object("the CSV log ends within a row");
    glob_t found = {0};
    glob(VARYING_FOLDER "/events*", 0, NULL, &found);
    bytes = found.gl_pathc > 0 ? read_file(found.gl_pathv[0], data, sizeof data) : 0;
    globfree(&found);
    int64_t end = 0;
    for (int64_t length; end + FRAME_BYTES <= bytes; end += FRAME_BYTES + length)
        memcpy(&length, data + end, sizeof length);
    if (end != bytes)
        object("the event file ends within a record");
}

static wk_status ask_about_model(wk_value results)
{
    Training training;
    TRY(set_up(&training, 1));
    const wk_learner *learner = &training.learner;
    training.options.batch_size = 4;
    TRY(wk_value_append(results, wk_module_summary(learner->module, training.inputs)));
    TRY(wk_value_append(results,
                        wk_find_lr(learner, &training.data, 0.01, 0.1, 2, &training.options)));
    TRY(wk_value_append(results, wk_evaluate(learner, &training.data, &training.options)));
    wk_tensor scores = wk_list_at(wk_predict(learner, &training.data, &training.options), 0);
    char text[512];
    TRY(wk_format(scores, text, sizeof text, NULL, NULL));
    return wk_value_append(results, wk_value_text(text));
}

const Job trainer_jobs[] = {{"fit", NULL, fit_two_epochs, check_any_checkpoint},
                            {"resume", leave_one_epoch, fit_two_epochs, require_checkpoint},
                            {"logs", NULL, fit_with_logs, check_logs},
                            {"evaluate", .run = ask_about_model},
                            {0}};
