/* Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them. Generated
 * by tools/generate.py from the declarations in src. Do not edit. */
/* clang-format off */

#ifndef WICK_TRAIN_GEN_H
#define WICK_TRAIN_GEN_H

#include <wick/train.h>

typedef int64_t wk_monitor_mode;
enum {
    WK_MONITOR_MODE_AUTO,
    WK_MONITOR_MODE_MIN,
    WK_MONITOR_MODE_MAX
};

typedef int64_t wk_period;
enum {
    WK_PERIOD_EPOCH,
    WK_PERIOD_UPDATE
};

typedef int64_t wk_slot;
enum {
    WK_SLOT_INPUTS,
    WK_SLOT_TARGETS,
    WK_SLOT_OUTPUTS,
    WK_SLOT_LOSS,
    WK_SLOT_MEASURE,
    WK_SLOT_INDICES
};

/* Metrics and callbacks */

typedef struct wk_metric_options {
    int64_t size;
    const char *name;
    wk_bool has_threshold;
    double threshold;
} wk_metric_options;
WK_API void wk_metric_options_init(wk_metric_options *options, int64_t size);

/* "accuracy", "binary_accuracy", "binary_accuracy_with_logits", "auroc", "mae", "mse" or "rmse",
 * recorded as `name` or its kind. An output above `threshold` means yes: by default 0 for
 * logits, else 0.5. */
WK_API wk_callback wk_metric(const char *kind, const wk_metric_options *options);

typedef struct wk_early_stopping_options {
    int64_t size;
    const char *monitor;
    int64_t patience; /* 0 */
    double min_delta; /* 0.0 */
    wk_monitor_mode mode; /* auto */
    wk_bool has_baseline;
    double baseline;
} wk_early_stopping_options;
WK_API void wk_early_stopping_options_init(wk_early_stopping_options *options, int64_t size);

/* Stops when `monitor` has not improved by more than `min_delta` for `patience` epochs, or for
 * one. It defaults to "valid_loss", or without validation to "train_loss". */
WK_API wk_callback wk_early_stopping(const wk_early_stopping_options *options);

typedef struct wk_keep_best_model_options {
    int64_t size;
    const char *monitor;
    double min_delta; /* 0.0 */
    wk_monitor_mode mode; /* auto */
} wk_keep_best_model_options;
WK_API void wk_keep_best_model_options_init(wk_keep_best_model_options *options, int64_t size);

/* At the end, puts back the model of the epoch with the best `monitor`. */
WK_API wk_callback wk_keep_best_model(const wk_keep_best_model_options *options);

typedef struct wk_follow_schedule_options {
    int64_t size;
    wk_period every; /* epoch */
    const char *monitor;
} wk_follow_schedule_options;
WK_API void wk_follow_schedule_options_init(wk_follow_schedule_options *options, int64_t size);

/* Steps a schedule, after attaching it to the learner's optimizer if it has none. A plateau gets
 * `monitor`. */
WK_API wk_callback wk_follow_schedule(wk_schedule schedule,
    const wk_follow_schedule_options *options);

typedef struct wk_clip_gradients_options {
    int64_t size;
    double max_norm; /* 1.0 */
    double norm_type; /* 2.0 */
} wk_clip_gradients_options;
WK_API void wk_clip_gradients_options_init(wk_clip_gradients_options *options, int64_t size);

/* Limits the norm of the gradients before each update. */
WK_API wk_callback wk_clip_gradients(const wk_clip_gradients_options *options);

/* Updates once for so many batches, as if they were one, and at the end of each epoch. */
WK_API wk_callback wk_accumulate_gradients(int64_t batches);

/* Keeps the history in a CSV file, with a row for each epoch. */
WK_API wk_callback wk_csv_log(const char *path);

/* Writes the history to an event file in `folder`, for TensorBoard. */
WK_API wk_callback wk_tensorboard_log(const char *folder);

/* Inside a callback */

/* "epoch" and "batch", which count from 1; "epochs"; "batches" in this pass, or 0 if unknown;
 * "updates" so far; "phase"; "ending"; "device"; "rate", for the finder; "resuming", 1 while a
 * file is restored; "recording", 1 while a step is recorded for capture. */
WK_API WK_CHECKED wk_status wk_trainer_get(wk_trainer trainer, const char *name, double *result);

/* The tensors that the current batch has in `slot`. */
WK_API wk_list wk_trainer_tensors(wk_trainer trainer, wk_slot slot);

/* The first of them, which is absent if there are none. */
WK_API wk_tensor wk_trainer_tensor(wk_trainer trainer, wk_slot slot);

/* Replaces them. */
WK_API WK_CHECKED wk_status wk_trainer_set_tensors(wk_trainer trainer, wk_slot slot,
    const wk_tensor *tensors, int64_t tensors_count);

/* Adds a value for this epoch to the history, where logs and early stopping find it. */
WK_API WK_CHECKED wk_status wk_trainer_log(wk_trainer trainer, const char *name, double value);

/* Ends training after this update, once the epoch has been validated and recorded. */
WK_API WK_CHECKED wk_status wk_trainer_stop(wk_trainer trainer);

/* Ends the run after this update, as Ctrl-C does, so that it can be resumed. Any thread may call
 * it. */
WK_API WK_CHECKED wk_status wk_trainer_interrupt(wk_trainer trainer);

/* Forgets the captured steps, after a change to the host's model or optimizer that wick cannot
 * see. The next step is not recorded. */
WK_API WK_CHECKED wk_status wk_trainer_recapture(wk_trainer trainer);

#endif
