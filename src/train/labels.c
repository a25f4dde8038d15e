/* Checking, shaping and weighing targets. */
#include "train/labels.h"

#include "ops/op.h"
#include "train/trainer.h"

bool take_output_and_target(const Trainer *trainer, const char *user, Tensor **output,
                            Tensor **target)
{
    *output = slot_tensor(trainer, WK_SLOT_OUTPUTS);
    *target = slot_tensor(trainer, WK_SLOT_TARGETS);
    if (!*target)
        fail(WK_ERROR_VALUE, "%s needs targets, but the data has only inputs", user);
    if (!*output)
        fail(WK_ERROR_VALUE, "%s needs the model's output, but it gave no tensor", user);
    return !failed();
}

bool takes_classes(const Learner *learner)
{
    return learner->given.loss == WK_LOSS_CROSS_ENTROPY || learner->given.loss == WK_LOSS_NLL;
}

static bool are_labels(const Learner *learner, const Tensor *target)
{
    return takes_classes(learner) && target && dtype_category(target->dtype) == 1;
}

Tensor *classes_of(const Learner *learner, Tensor *target)
{
    int64_t first = learner->given.first_label;
    return first == 0 || dtype_is_float(target->dtype)
               ? target
               : sub(cast(target, WK_INT64), integer(first));
}

int64_t ignored_class(const Learner *learner)
{
    const wk_learner *given = &learner->given;
    return given->has_ignore_index && given->ignore_index > INT64_MIN
               ? given->ignore_index - given->first_label
               : INT64_MIN;
}

bool weighs_labels(const Learner *learner)
{
    return takes_classes(learner) && !learner->given.loss_is_sum &&
           (learner->given.has_ignore_index || learner->class_weights);
}

static bool may_hold(const Feed *feed, int64_t label)
{
    Tensor *labels = feed_first_target(feed);
    return labels ? !holds_everywhere(op_ne(cast(labels, WK_INT64), integer(label)))
                  : feed->source != NULL;
}

void forget_unused_ignore_index(Trainer *trainer)
{
    wk_learner *given = &trainer->learner.given;
    given->has_ignore_index =
        given->has_ignore_index && (trainer_has_host_listener(trainer, WK_EVENT_BATCH_BEGIN) ||
                                    may_hold(&trainer->training, given->ignore_index) ||
                                    may_hold(&trainer->validation, given->ignore_index));
}

Tensor *batch_weight(const Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    Tensor *target = slot_tensor(trainer, WK_SLOT_TARGETS);
    if (!weighs_labels(learner) || !are_labels(learner, target))
        return real((double)trainer->rows);
    Tensor *classes = cast(classes_of(learner, target), WK_INT64);
    Tensor *weights = op_ne(classes, integer(ignored_class(learner)));
    if (learner->placed_weights) {
        Tensor *chosen = op_ravel(keep_where(weights, classes));
        weights =
            keep_where(op_ravel(weights), op_index_select(learner->placed_weights, 0, chosen));
    }
    return op_sum(weights, NO_INTS, false, dtype_for_arithmetic(dtype_as_float(weights->dtype)));
}

Tensor *shaped_as(Tensor *target, const Tensor *output)
{
    const Tensor *longer = target->ndim > output->ndim ? target : output;
    const Tensor *shorter = longer == target ? output : target;
    bool differs_by_one =
        longer->ndim == shorter->ndim + 1 && size_of(longer, -1) == 1 &&
        ints_equal(ints_slice(shape_of(longer), 0, shorter->ndim), shape_of(shorter));
    return differs_by_one ? op_reshape(target, shape_of(output)) : target;
}

static void check_labels(const Learner *learner, const Feed *feed, int64_t class_count)
{
    Tensor *labels = feed_first_target(feed);
    if (!are_labels(learner, labels))
        return;
    Tensor *classes = op_ravel(cast(classes_of(learner, labels), WK_INT64));
    Tensor *is_outside =
        op_logical_or(op_lt(classes, integer(0)), op_ge(classes, integer(class_count)));
    Tensor *is_bad = op_logical_and(is_outside, op_ne(classes, integer(ignored_class(learner))));
    if (holds_everywhere(op_logical_not(is_bad)))
        return;
    int64_t at = tensor_item_integer(op_argmax(cast(is_bad, WK_UINT8), NO_INT, false));
    int64_t first = learner->given.first_label;
    fail(WK_ERROR_INDEX,
         "label %" PRId64 " in row %" PRId64 " of %s is out of range: the model scores %" PRId64
         " classes, so labels run from %" PRId64 " to %" PRId64,
         tensor_item_integer(op_select(op_ravel(labels), 0, at)),
         at / max_int(labels->numel / size_of(labels, 0), 1) + first, feed->name, class_count,
         first, class_count - 1 + first);
}

void prepare_targets(Trainer *trainer)
{
    const Learner *learner = &trainer->learner;
    Tensor *output = slot_tensor(trainer, WK_SLOT_OUTPUTS);
    Tensors targets = slot_tensors(trainer, WK_SLOT_TARGETS);
    if (!output || targets.count != 1 || learner->given.loss == WK_LOSS_OTHER ||
        trainer->phase == WK_PHASE_PREDICT)
        return;
    if (!takes_classes(learner)) {
        Tensor *target = shaped_as(targets.at[0], output);
        if (dtype_is_float(output->dtype) && !dtype_is_float(target->dtype))
            target = cast(target, dtype_for_arithmetic(output->dtype));
        slot_set(trainer, WK_SLOT_TARGETS, TENSORS(target));
    } else if (!trainer->has_stepped && output->ndim > 1 &&
               !trainer_has_host_listener(trainer, WK_EVENT_BATCH_BEGIN)) {
        check_labels(learner, &trainer->training, size_of(output, 1));
        check_labels(learner, &trainer->validation, size_of(output, 1));
    }
}
