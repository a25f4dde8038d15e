/* The losses over classes. Past their checks, the classes are the last dimension. */
#include "ops/cross_entropy_fused.h"
#include "ops/loss.h"
#include "ops/softmax.h"

/* Taking each sample's value at its label, and putting it back: each is the other's gradient. */
static BackwardFunction pick_backward, place_backward;

static Tensor *pick(Tensor *values, Tensor *labels)
{
    Tensor *out = tensor_new_as(values, shape_of(labels));
    run_gather(out, values, TENSORS(labels), FAULT_LABEL);
    return RECORD("nll_loss", pick_backward, TENSORS(out), TENSORS(values), TENSORS(labels));
}

static void pick_backward(const Backward *step)
{
    Tensor *out = zeros_as(step->grad, input_shape(step, 0)), *labels = step->saved[0];
    run_scatter(COMBINE_ADD, out, step->grad, TENSORS(labels), FAULT_LABEL);
    step->input_grads[0] =
        RECORD("nll_loss", place_backward, TENSORS(out), TENSORS(step->grad), TENSORS(labels));
}

static void place_backward(const Backward *step)
{
    step->input_grads[0] = pick(step->grad, step->saved[0]);
}

static void surprise_twin(Tensor *const *inputs, UNUSED const void *settings, Tensor **outputs)
{
    outputs[0] = op_neg(pick(op_log_softmax(widened(inputs[0]), -1, 0), inputs[1]));
}

/* The softmax, less 1 at the label, built in one buffer. */
static void surprise_backward(const Backward *step)
{
    Tensor *logits = step->saved[0], *labels = step->saved[1];
    Tensor *peak = step->saved[2], *total = step->saved[3];
    Tensor *grad = op_mul_(op_exp_(sub(logits, peak)), divide(op_unsqueeze(step->grad, -1), total));
    run_scatter(COMBINE_ADD, grad, op_neg(step->grad), TENSORS(labels), FAULT_LABEL);
    step->input_grads[0] = grad;
}

/* Minus the log-softmax at each label, in at least float32. Nothing as large as `logits` is kept.
 */
static Tensor *surprise(Tensor *logits, Tensor *labels)
{
    Exponentials exp = exponentials_of(logits, dim_wrap(-1, logits->ndim));
    Tensor *gap = sub(op_squeeze(exp.peak, INTS(-1)), pick(op_detach(logits), labels));
    Tensor *out = add(gap, op_squeeze(op_log(exp.total), INTS(-1)));
    return RECORD("cross_entropy", surprise_backward, TENSORS(out), TENSORS(logits, labels),
                  TENSORS(logits, labels, exp.peak, exp.total), .twin = surprise_twin);
}

static Tensor *classes_last(Tensor *input)
{
    Shape order = {.ndim = 1};
    for (int dim = 2; dim < input->ndim; dim++)
        shape_append(&order, dim);
    shape_append(&order, 1);
    return input->ndim > 2 ? op_permute(input, shape_ints(&order)) : input;
}

/* Checks `input` and `weight`, and gives the scores. */
static Tensor *take_scores(Tensor *input, const Tensor *weight)
{
    check_float(input, "input");
    check_ndim(input, 1, MAX_DIMS, "input");
    Tensor *scores = classes_last(input);
    check_sizes(weight, "weight", INTS(size_of(scores, -1)), "one value for each class");
    check_float(weight, "weight");
    return scores;
}

typedef struct Labels {
    Tensor *classes; /* with 0 in place of an ignored label */
    Tensor *is_counted;
    Tensor *weight; /* of each class, or NULL */
} Labels;

/* Checks `target`, and gives it as int64. */
static Tensor *take_labels(Tensor *target, const Tensor *scores)
{
    if (dtype_category(target->dtype) != 1)
        fail(WK_ERROR_TYPE, "target is %s, but class labels must be integers; convert it to int64",
             DTYPE_TEXT(target));
    if (scores->ndim == 1 && target->ndim == 1 && target->numel == 1)
        target = op_select(target, 0, 0);
    check_sizes(target, "target", ints_slice(shape_of(scores), 0, scores->ndim - 1),
                "one label for each sample: the shape of input without its classes, which are "
                "dimension 1 of a batch");
    return cast(target, WK_INT64);
}

static Labels labels_of(Tensor *target, Tensor *weight, int64_t ignore_index)
{
    Tensor *is_counted = op_ne(target, integer(ignore_index));
    return (Labels){keep_where(is_counted, target), is_counted, weight};
}

/* Weighs and reduces `losses`, to which `extra` is added unweighted unless it is NULL. */
static Tensor *reduce_over_labels(Tensor *losses, Tensor *extra, const Labels *labels,
                                  int reduction)
{
    Tensor *weights = labels->is_counted;
    if (labels->weight) {
        weights = keep_where(labels->is_counted, pick(widened(labels->weight), labels->classes));
        losses = mul(losses, weights);
    }
    losses = keep_where(labels->is_counted, extra ? add(losses, extra) : losses);
    return reduce_weighted_loss(losses, weights, reduction);
}

static Tensor *plain_nll_loss(Tensor *scores, Tensor *target, Tensor *weight,
                              const Entropy *settings)
{
    Labels labels = labels_of(target, weight, settings->ignore_index);
    Tensor *losses = op_neg(widened(pick(scores, labels.classes)));
    return reduce_over_labels(losses, NULL, &labels, settings->reduction);
}

static void nll_loss_twin(Tensor *const *inputs, const void *settings, Tensor **outputs)
{
    outputs[0] = plain_nll_loss(inputs[0], inputs[1], inputs[2], settings);
}

Tensor *op_nll_loss(Tensor *input, Tensor *target, Tensor *weight, int64_t ignore_index,
                    int reduction)
{
    Tensor *scores = take_scores(input, weight);
    check_same_dtype(weight, "weight", input, "input");
    target = take_labels(target, scores);
    Entropy settings = {KERNEL_NLL_LOSS, ignore_index, 1, reduction};
    Tensor *fused = scores->ndim == 2 && scores->dtype == WK_FLOAT32
                        ? fused_entropy(scores, target, weight, settings, nll_loss_twin)
                        : NULL;
    return cast(fused ? fused : plain_nll_loss(scores, target, weight, &settings), input->dtype);
}

/* Each sample's loss against `shares` of the classes, each of which has a `weight` unless NULL. */
static Tensor *against_shares(Tensor *log_probabilities, Tensor *shares, Tensor *weight)
{
    Tensor *terms = mul(log_probabilities, shares);
    return op_neg(op_sum(weight ? mul(terms, weight) : terms, INTS(-1), false, 0));
}

static Tensor *with_labels(Tensor *logits, const Labels *labels, int reduction, double smoothing)
{
    if (smoothing == 0)
        return reduce_over_labels(surprise(logits, labels->classes), NULL, labels, reduction);
    Tensor *log_probabilities = op_log_softmax(widened(logits), -1, 0);
    Tensor *share = real(smoothing / (double)size_of(logits, -1));
    return reduce_over_labels(scale(pick(log_probabilities, labels->classes), smoothing - 1),
                              against_shares(log_probabilities, share, labels->weight), labels,
                              reduction);
}

static void entropy_twin(Tensor *const *inputs, const void *context, Tensor **outputs)
{
    const Entropy *settings = context;
    Labels labels = labels_of(inputs[1], inputs[2], settings->ignore_index);
    Tensor *logits = settings->dim == 1 ? classes_last(inputs[0]) : inputs[0];
    outputs[0] = with_labels(logits, &labels, settings->reduction, 0);
}

static Tensor *with_probabilities(Tensor *logits, Tensor *shares, Tensor *weight, int reduction,
                                  double smoothing)
{
    if (smoothing > 0)
        shares = add(scale(shares, 1 - smoothing), real(smoothing / (double)size_of(logits, -1)));
    Tensor *log_probabilities = op_log_softmax(widened(logits), -1, 0);
    return reduce_loss(against_shares(log_probabilities, shares, weight), reduction);
}

Tensor *op_cross_entropy(Tensor *input, Tensor *target, Tensor *weight, int64_t ignore_index,
                         int reduction, double label_smoothing)
{
    Tensor *logits = take_scores(input, weight);
    check_probability(label_smoothing, "label_smoothing");
    if (!dtype_is_float(target->dtype)) {
        target = take_labels(target, logits);
        bool are_last = logits->is_contiguous; /* whichever way round needs no copy */
        Entropy settings = {KERNEL_CROSS_ENTROPY, ignore_index, are_last ? logits->ndim - 1 : 1,
                            reduction};
        Tensor *fused = label_smoothing == 0 ? fused_entropy(are_last ? logits : input, target,
                                                             weight, settings, entropy_twin)
                                             : NULL;
        if (fused)
            return cast(fused, input->dtype);
        Labels labels = labels_of(target, weight, ignore_index);
        return cast(with_labels(logits, &labels, reduction, label_smoothing), input->dtype);
    }
    check_sizes(target, "target", shape_of(input),
                "that of input, since floating-point targets are probabilities; convert class "
                "labels to int64");
    if (ignore_index >= 0)
        return fail_tensor(WK_ERROR_VALUE,
                           "ignore_index is %" PRId64 ", but target holds probabilities; leave it "
                           "out, or give class labels",
                           ignore_index);
    Tensor *shares = widened(classes_last(target));
    return cast(with_probabilities(logits, shares, weight, reduction, label_smoothing),
                dtype_promote(input->dtype, target->dtype));
}
