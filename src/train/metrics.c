/* The formulas of the built-in metrics. */
#include "train/metrics.h"

#include <math.h>
#include <string.h>

#include "ops/op.h"
#include "train/auroc.h"
#include "train/labels.h"
#include "train/trainer.h"

typedef enum Kind { ACCURACY, BINARY_ACCURACY, AUROC, MAE, MSE, RMSE, KIND_COUNT } Kind;

static const char *const kind_names[] = {"accuracy", "binary_accuracy", "auroc", "mae", "mse",
                                         "rmse"};

typedef struct Metric {
    Kind kind;
    MaybeReal threshold;
} Metric;

static Tensor *like_output(const Callback *metric, Tensor *target, const Tensor *output)
{
    target = shaped_as(target, output);
    if (!ints_equal(shape_of(target), shape_of(output)))
        return fail_tensor(WK_ERROR_SHAPE,
                           "%s needs a target for each output, but the model's output has shape %s "
                           "and the target %s",
                           metric->name->text, SHAPE_TEXT(output), SHAPE_TEXT(target));
    return target;
}

static void put_all(Tally *tally, Tensor *values)
{
    tally_put(tally, op_sum(values, NO_INTS, false, 0), integer(values->numel));
}

static void measure_answers(const Callback *metric, Trainer *trainer, Tensor *output,
                            Tensor *target)
{
    MaybeReal given = SETTINGS_OF(const Metric, metric)->threshold;
    wk_loss loss = trainer->learner.given.loss;
    bool has_logits = loss == WK_LOSS_BCE_WITH_LOGITS;
    if (loss == WK_LOSS_OTHER && !given.is_present && !trainer->has_stepped &&
        !holds_everywhere(
            op_logical_not(op_logical_or(op_lt(output, integer(0)), op_gt(output, integer(1))))))
        fail(WK_ERROR_VALUE,
             "%s takes the model's outputs for probabilities, but some are not from 0 to 1; for "
             "logits, use binary_accuracy_with_logits",
             metric->name->text);
    Tensor *answers = op_gt(output, real(given.is_present ? given.value : has_logits ? 0 : 0.5));
    put_all(&trainer->tally, op_eq(answers, op_gt(like_output(metric, target, output), real(0.5))));
}

static void measure_classes(const Callback *metric, Trainer *trainer, Tensor *output,
                            Tensor *target)
{
    const Learner *learner = &trainer->learner;
    bool are_shares = ints_equal(shape_of(target), shape_of(output));
    Tensor *guesses = op_argmax(output, SOME_INT(1), false);
    Tensor *classes =
        are_shares ? op_argmax(widened_to_float(target), SOME_INT(1), false)
                   : like_output(metric, classes_of(learner, cast(target, WK_INT64)), guesses);
    if (are_shares || !learner->given.has_ignore_index) {
        put_all(&trainer->tally, op_eq(guesses, classes));
        return;
    }
    Tensor *is_counted = op_ne(classes, integer(ignored_class(learner)));
    Tensor *is_right = op_eq(guesses, classes);
    if (ignored_class(learner) >= 0)
        is_right = op_logical_and(is_right, is_counted);
    tally_put(&trainer->tally, op_sum(is_right, NO_INTS, false, 0),
              op_sum(is_counted, NO_INTS, false, 0));
}

/* Whether each output answers a question of its own, where otherwise they score rival classes. */
static bool gives_answers(const Learner *learner, const Tensor *output)
{
    return output->ndim < 2 || size_of(output, 1) == 1 || learner->given.loss == WK_LOSS_BCE ||
           learner->given.loss == WK_LOSS_BCE_WITH_LOGITS;
}

static void measure(Callback *metric, Trainer *trainer, UNUSED wk_event event)
{
    Kind kind = SETTINGS_OF(Metric, metric)->kind;
    Tensor *output, *target;
    if (!take_output_and_target(trainer, metric->name->text, &output, &target))
        return;
    if (kind == ACCURACY && !gives_answers(&trainer->learner, output)) {
        measure_classes(metric, trainer, output, target);
    } else if (kind <= BINARY_ACCURACY) {
        measure_answers(metric, trainer, output, target);
    } else {
        Tensor *error =
            sub(widened_to_float(output), widened_to_float(like_output(metric, target, output)));
        put_all(&trainer->tally, kind == MAE ? op_abs(error) : op_square(error));
    }
}

Callback *op_metric(const char *kind, const char *name, MaybeReal threshold)
{
    name = name ? name : kind;
    if (strcmp(kind, "binary_accuracy_with_logits") == 0) {
        kind = kind_names[BINARY_ACCURACY];
        threshold = threshold.is_present ? threshold : SOME_REAL(0);
    }
    Metric metric = {0, threshold};
    while (metric.kind < KIND_COUNT && strcmp(kind, kind_names[metric.kind]) != 0)
        metric.kind++;
    if (metric.kind == KIND_COUNT)
        fail(WK_ERROR_VALUE,
             "there is no metric \"%s\"; use accuracy, binary_accuracy, "
             "binary_accuracy_with_logits, auroc, mae, mse or rmse",
             kind);
    else if (threshold.is_present && (metric.kind > BINARY_ACCURACY || isnan(threshold.value)))
        fail(WK_ERROR_VALUE, "%s cannot have the threshold %g", kind, threshold.value);
    return metric.kind == AUROC
               ? auroc_new(name)
               : callback_new(name, WK_EVENT_MEASURE, measure, NULL, &metric, sizeof metric);
}

/* KIND_COUNT for a metric of the host's. */
static Kind kind_of(const Callback *metric)
{
    return metric->function            ? KIND_COUNT
           : metric->handle == measure ? SETTINGS_OF(const Metric, metric)->kind
                                       : AUROC;
}

double metric_finish(Callback *metric, Trainer *trainer, double mean)
{
    Kind kind = kind_of(metric);
    return kind == AUROC ? auroc_finish(metric, trainer) : kind == RMSE ? sqrt(mean) : mean;
}

int metric_direction(const Trainer *trainer, const char *name)
{
    size_t prefix = strlen("train_");
    if (strncmp(name, "train_", prefix) != 0 && strncmp(name, "valid_", prefix) != 0)
        return WK_MONITOR_MODE_AUTO;
    for (int64_t i = 0; i < trainer->callback_count; i++) {
        const Callback *metric = trainer->callbacks[i];
        if (callback_wants(metric, WK_EVENT_MEASURE) && !metric->function &&
            strcmp(metric->name->text, name + prefix) == 0)
            return kind_of(metric) <= AUROC ? WK_MONITOR_MODE_MAX : WK_MONITOR_MODE_MIN;
    }
    return strcmp(name + prefix, "loss") == 0 ? WK_MONITOR_MODE_MIN : WK_MONITOR_MODE_AUTO;
}
