/* The trainer: fitting, evaluating and predicting. <wick/train_gen.h> declares the metrics, the
 * built-in callbacks, and what a callback can ask of the trainer and tell it.
 *
 *     wk_learner learner = {sizeof learner, model, adam, .loss = WK_LOSS_CROSS_ENTROPY};
 *     wk_data data = {sizeof data, &features, 1, &labels, 1};
 *     wk_value history = wk_fit(&learner, &data, NULL);
 *
 * In the structs of this header, a handle that is zero counts as absent. */
#ifndef WICK_TRAIN_H
#define WICK_TRAIN_H

#include <wick/nn.h>
#include <wick/optim_gen.h>

/* One call of wk_fit or its companions, as its callbacks see it. */
typedef struct wk_trainer {
    uint64_t bits;
} wk_trainer;

/* Something that a trainer calls: a metric, a built-in callback, or a function of the host's. It
 * serves one trainer at a time. */
typedef struct wk_callback {
    uint64_t bits;
} wk_callback;

/* Events, which are bits, so that a set of them is their sum. */
typedef int64_t wk_event;
enum {
    /* For any callback, in this order. An epoch is a pass over the training data and then one over
     * the validation data. wk_evaluate and wk_predict make one pass, and have no epochs. */
    WK_EVENT_BEGIN = 1 << 0, /* the model is on its device; no checkpoint has been read yet */
    WK_EVENT_EPOCH_BEGIN = 1 << 1,
    WK_EVENT_PASS_BEGIN = 1 << 2,
    WK_EVENT_BATCH_BEGIN = 1 << 3,   /* the inputs and targets are there, and may be replaced */
    WK_EVENT_AFTER_FORWARD = 1 << 4, /* so are the outputs */
    WK_EVENT_AFTER_LOSS = 1 << 5,    /* so is the loss */
    WK_EVENT_BEFORE_UPDATE = 1 << 6, /* the gradients are complete */
    WK_EVENT_AFTER_UPDATE = 1 << 7,
    WK_EVENT_BATCH_END = 1 << 8,
    WK_EVENT_PASS_END = 1 << 9, /* the pass's metrics are in the history */
    WK_EVENT_EPOCH_END = 1 << 10,
    WK_EVENT_END = 1 << 11, /* also after a stop or an interrupt, but not after an error */

    /* For a callback or a host's model that has state. To save, pass any value to
     * wk_trainer_set_state; it is copied at once. When a checkpoint is resumed or a device is lost,
     * wk_trainer_state gives it back, with its tensors on the CPU, and the events since it was
     * saved come again. */
    WK_EVENT_SAVE = 1 << 12,
    WK_EVENT_RESTORE = 1 << 13,

    /* Makes a callback a metric: set WK_SLOT_MEASURE to the batch's mean. It is added up on the
     * device, and recorded under the callback's name. */
    WK_EVENT_MEASURE = 1 << 14,

    /* For a source of data: set WK_SLOT_INPUTS and WK_SLOT_TARGETS, on any device. */
    WK_EVENT_FETCH = 1 << 15,

    /* For a host's model. Each replaces what the trainer would do with the learner's own module,
     * optimizer or loss. */

    /* Set the state to a dict of dicts, such as {"model": {"0.weight": tensor}}, with every tensor
     * that must move to the device and be saved. The trainer changes these very tensors. */
    WK_EVENT_LIST_TENSORS = 1 << 16,
    WK_EVENT_MOVED = 1 << 17,    /* they have moved; move whatever else must follow them */
    WK_EVENT_SET_MODE = 1 << 18, /* choose training or evaluation, by the trainer's "phase" */
    WK_EVENT_FORWARD = 1 << 19,  /* set WK_SLOT_OUTPUTS */
    WK_EVENT_LOSS = 1 << 20,     /* set WK_SLOT_LOSS to one value */
    WK_EVENT_UPDATE = 1 << 21,   /* step the optimizer; the trainer clears the gradients */
    WK_EVENT_SET_RATE = 1 << 22, /* for wk_find_lr: give the optimizer the trainer's "rate" */

    /* All of a training or validation batch, from the forward pass to the update, in place of the
     * events for those. Set the loss, and the outputs if metrics need them. */
    WK_EVENT_STEP = 1 << 23
};

/* What wk_trainer_get gives for "phase" and "ending". */
enum { WK_PHASE_TRAIN, WK_PHASE_VALID, WK_PHASE_PREDICT };
enum { WK_ENDING_COMPLETED, WK_ENDING_STOPPED, WK_ENDING_INTERRUPTED };

/* Borrows `trainer`. Any status but WK_OK ends the run with that status, except that the trainer
 * recovers from WK_ERROR_DEVICE_LOST, and takes WK_ERROR_INTERRUPTED for an interrupt. */
typedef wk_status (*wk_event_function)(void *context, wk_trainer trainer, wk_event event);

/* A callback that calls `function` for each of `events`. `name` is its key in checkpoints.
 *
 * Ask only for what is needed. The events from AFTER_FORWARD to BEFORE_UPDATE keep the step from
 * being captured, and EPOCH_BEGIN and PASS_BEGIN keep an epoch from being resumed half way. */
WK_API wk_callback wk_callback_new(const char *name, wk_event events, wk_event_function function,
                                   void *context, wk_destructor destroy);

/* The value that is being restored, or absent if the checkpoint has none for this callback. */
WK_API wk_value wk_trainer_state(wk_trainer trainer);
WK_API WK_CHECKED wk_status wk_trainer_set_state(wk_trainer trainer, wk_value state);

/* New dicts from each metric's name: to a list with a value for each epoch, and to the latest. */
WK_API wk_value wk_trainer_history(wk_trainer trainer);
WK_API wk_value wk_trainer_metrics(wk_trainer trainer);

/* What is trained */

typedef int64_t wk_loss;
enum {
    WK_LOSS_OTHER,
    WK_LOSS_CROSS_ENTROPY,
    WK_LOSS_NLL,
    WK_LOSS_MSE,
    WK_LOSS_L1,
    WK_LOSS_BCE,
    WK_LOSS_BCE_WITH_LOGITS
};

typedef struct wk_learner {
    int64_t size; /* set this to sizeof(wk_learner), and what is not used to zero */
    wk_module module;
    wk_optimizer optimizer;
    wk_callback host; /* for the events of a host's model */

    /* The loss of the first output against the first target. If the host computes it, these
     * describe it, so that labels are checked and batches weighted rightly. */
    wk_loss loss;
    wk_bool loss_is_sum; /* it adds up its rows, where others take their mean */
    wk_tensor class_weights;
    wk_bool has_ignore_index;
    int64_t ignore_index;
    int64_t first_label; /* 1 where classes count from 1 */

    /* Says that the host's forward, loss and update make the same calls for every batch of one
     * shape, and have no other effect, so that the step may be captured. When a callback changes
     * what they depend on, the host calls wk_trainer_recapture. */
    wk_bool may_capture;

    /* May be NULL. A checkpoint with another text is refused: the kinds of layers, say. */
    const char *description;
} wk_learner;

/* Data is one of three things:
 *
 * - Tensors, whose first dimensions count the same rows.
 * - A dataset: a `source` with `rows`. It fetches those in WK_SLOT_INDICES, which count from 0.
 * - A loader: a `source` without. It makes its own batches, starting afresh whenever the trainer's
 *   "batch" is 1, and ends a pass by setting no tensors.
 *
 * float64 data becomes the dtype of the model's parameters. */
typedef struct wk_data {
    int64_t size; /* set this to sizeof(wk_data), and what is not used to zero */
    const wk_tensor *inputs;
    int64_t input_count;
    const wk_tensor *targets;
    int64_t target_count;
    wk_callback source;
    int64_t rows;
    int64_t batches; /* of a loader, if known; it only serves to show progress */
} wk_data;

/* Running */

typedef struct wk_fit_options {
    int64_t size;
    int64_t batch_size;           /* default 32 */
    const wk_callback *callbacks; /* metrics too; each event reaches them in this order */
    int64_t callback_count;
    wk_device device;       /* where the model is moved to; 0 leaves it where it is */
    wk_device final_device; /* where it is left at the end; 0 is where the run ended */

    /* May be NULL. Receives the text that shows progress: whole lines, and if `columns` is not 0, a
     * bar of less than that width which is redrawn after "\r". Any status but WK_OK ends the run.
     */
    wk_status (*print)(void *context, const char *text);
    void *print_context;
    int64_t columns;

    /* Splits each batch over the ranks of the process group, which is started if need be. Every
     * rank gives the same data. Only rank 0 prints and writes. Not for wk_predict. */
    wk_bool distributed;

    /* The rest is for training. */
    int64_t epochs;     /* default 10 */
    int64_t min_epochs; /* early stopping waits for so many */
    wk_bool shuffle;    /* default true */
    wk_bool drop_last;  /* leave out an epoch's last batch if it is short */
    const wk_data *valid_data;
    double valid_fraction; /* or so much of the training data, drawn at random */

    /* May be NULL. A folder, made if need be, that gets a checkpoint after every epoch and, where
     * an epoch can be resumed half way, every `checkpoint_seconds` (default 300). If it has one
     * already, the run goes on from that. */
    const char *checkpoint;
    double checkpoint_seconds;
} wk_fit_options;

WK_API void wk_fit_options_init(wk_fit_options *options, int64_t size);

/* In all of these `options` may be NULL. If the device is lost, they warn and go on from a copy
 * that they keep on the host; after three losses in a short time, on the CPU. */

/* Trains, and returns a dict:
 *
 *     "metrics"     as from wk_trainer_history: "train_loss", "valid_accuracy" and so on
 *     "epochs"      how many have been finished, those of a checkpoint included
 *     "ending"      a WK_ENDING_ constant; an interrupt is no error, but raises a warning
 *     "best_epoch"  the one whose weights wk_keep_best_model put back, or 0
 *
 * When the interrupt hook asks, it finishes the update or the validation that is under way, and
 * saves. If the hook asks again, it stops at once. A loss that is not finite is WK_ERROR_VALUE. */
WK_API wk_value wk_fit(const wk_learner *learner, const wk_data *data,
                       const wk_fit_options *options);

/* A dict from "loss" and each metric's name to its value over `data`. */
WK_API wk_value wk_evaluate(const wk_learner *learner, const wk_data *data,
                            const wk_fit_options *options);

/* Each of the model's outputs for all of `data`, on the CPU. */
WK_API wk_list wk_predict(const wk_learner *learner, const wk_data *data,
                          const wk_fit_options *options);

/* Trains for `steps` updates, or until the loss explodes, while the learning rate grows from
 * `first_lr` to `last_lr` by a constant factor. Then it puts the model and the optimizer back as
 * they were. Returns a dict: the lists "lr", "loss" and "smoothed_loss", and a "suggestion", which
 * is none if the loss never fell. The built-in schedules, monitors and logs among the callbacks sit
 * out. */
WK_API wk_value wk_find_lr(const wk_learner *learner, const wk_data *data, double first_lr,
                           double last_lr, int64_t steps, const wk_fit_options *options);

/* A table of layers with their output shapes and parameter counts, as text. `layers` is a list with
 * a list for each: its name, its kind, its output's shape as a list of ints or none, and a list of
 * its parameters. */
WK_API wk_value wk_summary(wk_value layers);

/* The same for a module. `input` may be absent; otherwise it is run in evaluation mode. */
WK_API wk_value wk_module_summary(wk_module module, wk_tensor input);

#endif
