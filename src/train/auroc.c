/* AUROC by ranks. A batch is kept as [rows, 2, columns]: each score, and 1 where the truth is yes,
 * 0 where it is no, and -1 where it is ignored. */
#include "train/auroc.h"

#include <math.h>

#include "ops/op.h"
#include "train/labels.h"
#include "train/ranks.h"
#include "train/trainer.h"

static Tensor *truths_of_labels(const Learner *learner, Tensor *labels, const Tensor *scores)
{
    Tensor *classes = op_unsqueeze(classes_of(learner, cast(labels, WK_INT64)), 1);
    Tensor *is_class = op_eq(classes, tensor_positions(size_of(scores, 1), device_of(scores)));
    return op_where(op_eq(classes, integer(ignored_class(learner))), integer(-1), is_class);
}

static Tensor *scores_and_truths(const Callback *metric, Trainer *trainer)
{
    Tensor *output, *target;
    if (!take_output_and_target(trainer, metric->name->text, &output, &target))
        return tensor_failed();
    Tensor *scores = widened_to_float(op_detach(output)), *truths = shaped_as(target, scores);
    bool are_rivals = takes_classes(&trainer->learner) && scores->ndim > 1;
    if (ints_equal(shape_of(truths), shape_of(scores))) {
        truths = op_gt(truths, real(0.5));
    } else if (scores->ndim == 2 && target->numel == size_of(scores, 0)) {
        truths = truths_of_labels(&trainer->learner, op_ravel(target), scores);
        are_rivals = true;
    } else {
        return fail_tensor(WK_ERROR_SHAPE,
                           "%s needs a target for each output or a label for each row, but the "
                           "model's output has shape %s and the target %s",
                           metric->name->text, SHAPE_TEXT(output), SHAPE_TEXT(target));
    }
    if (are_rivals)
        scores = op_log_softmax(scores, 1, 0);
    Tensor *both = op_stack(TENSORS(scores, cast(truths, scores->dtype)), 1);
    return scores->ndim == 2 ? both
                             : op_reshape(op_movedim(both, INTS(1), INTS(-1)), INTS(-1, 2, 1));
}

/* All that has been kept, on the CPU, or NULL. It is kept as that from now on. */
static Tensor *fetch_kept(Callback *metric)
{
    Tensors kept = list_tensors(object_hold(metric->held));
    if (kept.count == 0)
        return NULL;
    List *fetched = list_new(), *whole = list_new();
    int64_t on_host = 0;
    for (; on_host < kept.count && device_of(kept.at[on_host]) == &cpu_device; on_host++)
        list_append(fetched, kept.at[on_host]);
    if (on_host < kept.count)
        list_append(fetched, op_to(op_cat((Tensors){kept.at + on_host, kept.count - on_host}, 0),
                                   &cpu_device, 0, false));
    Tensor *all = op_cat(list_tensors(fetched), 0);
    list_append(whole, all);
    object_assign(&metric->held, whole);
    return all;
}

static void keep(Callback *metric, Tensor *batch)
{
    if (!metric->held)
        object_assign(&metric->held, list_new());
    list_append((List *)metric->held, batch);
}

static void restore(Callback *metric, Tensor *kept)
{
    if (kept->ndim != 3 || size_of(kept, 1) != 2 || tensor_overlaps_itself(kept))
        fail(WK_ERROR_FORMAT,
             "the checkpoint's state for %s, of shape %s, is not what such a metric keeps; give "
             "this run another folder",
             metric->name->text, SHAPE_TEXT(kept));
    else if (kept->numel > 0)
        keep(metric, kept);
}

static void handle(Callback *metric, Trainer *trainer, wk_event event)
{
    if (event == WK_EVENT_BATCH_END && trainer->phase != WK_PHASE_PREDICT) {
        bool was_enabled = grad_set_enabled(false);
        keep(metric, scores_and_truths(metric, trainer));
        grad_set_enabled(was_enabled);
    } else if (event == WK_EVENT_SAVE) {
        Tensor *kept = fetch_kept(metric);
        object_assign(&trainer->state, kept ? value_tensor(WK_VALUE_TENSOR, kept) : NULL);
    } else if (event == WK_EVENT_BEGIN || event == WK_EVENT_RESTORE) {
        object_assign(&metric->held, NULL);
        if (value_is_tensor(trainer->state))
            restore(metric, trainer->state->tensor);
    }
}

Callback *auroc_new(const char *name)
{
    wk_event events =
        WK_EVENT_MEASURE | WK_EVENT_BATCH_END | WK_EVENT_BEGIN | WK_EVENT_SAVE | WK_EVENT_RESTORE;
    return callback_new(name, events, handle, NULL, NULL, 0);
}

/* The share of pairs of a yes and a no that are in the right order, where a tie counts half. */
static double area(const double *scores, const double *truths, int64_t count)
{
    double yeses = 0, noes = 0, right_pairs = 0;
    for (int64_t begin = 0, end; begin < count; begin = end) {
        double tied_yeses = 0, tied_noes = 0;
        for (end = begin; end < count && (end == begin || scores[end] == scores[begin]); end++) {
            tied_yeses += truths[end] > 0;
            tied_noes += truths[end] == 0;
        }
        right_pairs += tied_yeses * (noes + tied_noes / 2);
        yeses += tied_yeses;
        noes += tied_noes;
    }
    return yeses > 0 && noes > 0 ? right_pairs / (yeses * noes) : NAN;
}

double auroc_finish(Callback *metric, Trainer *trainer)
{
    Tensor *kept = fetch_kept(metric);
    object_assign(&metric->held, NULL);
    kept = ranks_gather(trainer, kept ? cast(kept, WK_FLOAT64) : NULL);
    if (!kept || !holds_everywhere(op_logical_not(op_isnan(kept))))
        return NAN;
    double total = 0, columns = 0;
    for (int64_t column = 0; column < size_of(kept, 2); column++) {
        int64_t mark = temporaries_mark();
        Tensor *pairs = op_select(kept, 2, column);
        Results sorted = op_sort(op_select(pairs, 1, 0), 0, false);
        Tensor *scores = op_contiguous(sorted.at[0]);
        Tensor *truths = op_index_select(op_select(pairs, 1, 1), 0, sorted.at[1]);
        double value =
            failed() ? NAN : area(tensor_data(scores), tensor_data(truths), scores->numel);
        total += isnan(value) ? 0 : value;
        columns += !isnan(value);
        temporaries_release(mark);
    }
    return columns > 0 ? total / columns : NAN;
}
