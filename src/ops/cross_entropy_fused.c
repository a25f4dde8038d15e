/* Launching KERNEL_CROSS_ENTROPY and KERNEL_NLL_LOSS. */
#include "ops/cross_entropy_fused.h"

#include "ops/rows.h"

/* A node saves its inputs, and then the statistics. */
enum { SCORES, LABELS, WEIGHT, STATISTICS };

static bool takes_logits(const Entropy *settings)
{
    return settings->kernel == KERNEL_CROSS_ENTROPY;
}

/* Adds the operands that both directions have. */
static void start_entropy(Launch *launch, RowsDirection direction, const Entropy *settings,
                          Tensor *out, Tensor *const *saved)
{
    start_rows(launch, settings->kernel, direction, saved[SCORES], settings->dim,
               settings->dim + 1);
    launch->ints[ROWS_MODE] = settings->reduction == WK_REDUCTION_MEAN  ? ENTROPY_MEAN
                              : settings->reduction == WK_REDUCTION_SUM ? ENTROPY_SUM
                                                                        : ENTROPY_EACH;
    launch->ints[ROWS_IGNORED_LABEL] = settings->ignore_index;
    launch_write(launch, out);
    launch_read(launch, takes_logits(settings) ? dense(saved[SCORES]) : saved[SCORES]);
    launch_read(launch, dense(saved[LABELS]));
    launch_read(launch, dense(saved[WEIGHT]));
    (direction == ROWS_FORWARD ? launch_write : launch_read)(launch, dense(saved[STATISTICS]));
}

static void entropy_backward(const Backward *step)
{
    const Tensor *scores = step->saved[SCORES];
    step->input_grads[SCORES] =
        (takes_logits(step->settings) ? tensor_new_as : zeros_as)(scores, shape_of(scores));
    Launch launch;
    start_entropy(&launch, ROWS_BACKWARD, step->settings, step->input_grads[SCORES], step->saved);
    launch_read(&launch, dense(step->grad));
    launch_submit(&launch);
}

Tensor *fused_entropy(Tensor *scores, Tensor *labels, Tensor *weight, Entropy settings,
                      TwinFunction *twin)
{
    if (!suits_row_kernels(scores) || scores->ndim < 2 || is_tracked(weight) ||
        (weight && !suits_row_kernels(weight)))
        return NULL;
    scores = widened(scores);
    Tensor *out = tensor_new_as(scores, settings.reduction == WK_REDUCTION_NONE ? shape_of(labels)
                                                                                : EMPTY_INTS);
    int64_t statistics = takes_logits(&settings) ? 2 * labels->numel + 1 : 1;
    Tensors saved =
        TENSORS(scores, labels, widened(weight), tensor_new_as(scores, INTS(statistics)));
    Launch launch;
    start_entropy(&launch, ROWS_FORWARD, &settings, out, saved.at);
    if (!launch_is_supported(&launch))
        return NULL;
    launch_submit(&launch);
    return RECORD(takes_logits(&settings) ? "cross_entropy" : "nll_loss", entropy_backward,
                  TENSORS(out), {saved.at, STATISTICS}, saved, WITH_SETTINGS(settings),
                  .twin = twin);
}
