/* Launching the steps of KERNEL_BATCH_NORM, and recording them. */
#include "ops/batch_norm.h"

#include "tensor/fused_image.h"

/* The node's inputs, all of which it saves. */
enum { INPUT, WEIGHT, BIAS, STATISTICS };

/* The elements of `tensor`, or NULL, as a contiguous [batch, channels, the rest]. */
static Tensor *by_channel(Tensor *tensor)
{
    if (!tensor)
        return NULL;
    int64_t channels = size_of(tensor, 1);
    int64_t length = ints_product(ints_slice(shape_of(tensor), 2, tensor->ndim));
    tensor = dense(tensor);
    return tensor_view(tensor, INTS(size_of(tensor, 0), channels, length),
                       (int64_t[]){channels * length, length, 1}, tensor->offset);
}

static void batch_norm_backward(const Backward *step)
{
    const BatchNorm *settings = step->settings;
    Tensor *input = step->saved[INPUT];
    Tensor *sums = tensor_new_as(input, INTS(SUM_COUNT, size_of(input, 1)));
    step->input_grads[INPUT] = step->needs[INPUT] ? tensor_new_as(input, shape_of(input)) : NULL;
    Launch launch;
    launch_init(&launch, KERNEL_BATCH_NORM, BATCH_NORM_BACKWARD, WK_FLOAT32);
    launch.ints[0] = settings->is_training;
    launch_write(&launch, sums);
    launch_read(&launch, by_channel(input));
    launch_read(&launch, dense(step->saved[STATISTICS]));
    launch_read(&launch, by_channel(step->grad));
    launch_write(&launch, by_channel(step->input_grads[INPUT]));
    launch_submit(&launch);
    if (step->needs[WEIGHT])
        step->input_grads[WEIGHT] = op_select(sums, 0, SUM_OF_GRAD_BY_STANDARD);
    if (step->needs[BIAS])
        step->input_grads[BIAS] = op_select(sums, 0, SUM_OF_GRAD);
}

/* The running statistics may have moved on, so it takes the saved copies. */
static void batch_norm_twin(Tensor *const *inputs, const void *context, Tensor **outputs)
{
    const BatchNorm *settings = context;
    Running running = {0};
    if (!settings->is_training)
        running = (Running){op_select(inputs[STATISTICS], 0, STATISTIC_MEAN),
                            op_select(inputs[STATISTICS], 0, STATISTIC_VARIANCE)};
    outputs[0] = composed_batch_norm(inputs[INPUT], running, (Affine){inputs[WEIGHT], inputs[BIAS]},
                                     *settings);
}

static void track(Running running, const Tensor *statistics, int64_t count)
{
    Launch launch;
    launch_init(&launch, KERNEL_BATCH_NORM, BATCH_NORM_TRACK, WK_FLOAT32);
    launch.reals[0] = running.momentum;
    launch.reals[1] = (double)count / (double)(count - 1);
    launch_write(&launch, running.mean);
    launch_write(&launch, running.variance);
    launch_read(&launch, statistics);
    launch_submit(&launch);
}

static bool suits_kernel(const Tensor *running)
{
    return !running ||
           (running->dtype == WK_FLOAT32 && running->is_contiguous && !is_tracked(running));
}

Tensor *fused_batch_norm(Tensor *input, Running running, Affine affine, BatchNorm settings)
{
    if (!has_image_size(input) || dtype_for_arithmetic(input->dtype) != WK_FLOAT32 ||
        !suits_kernel(running.mean) || !suits_kernel(running.variance))
        return NULL;
    Tensor *wide = widened(input), *weight = widened(affine.weight), *bias = widened(affine.bias);
    Tensor *out = tensor_new_as(wide, shape_of(input));
    Tensor *statistics = tensor_new_as(wide, INTS(STATISTIC_COUNT, size_of(input, 1)));
    Launch launch;
    launch_init(&launch, KERNEL_BATCH_NORM, BATCH_NORM_FORWARD, WK_FLOAT32);
    launch.reals[0] = settings.eps;
    launch_write(&launch, by_channel(out));
    launch_read(&launch, by_channel(wide));
    launch_write(&launch, statistics);
    launch_read(&launch, dense(weight));
    launch_read(&launch, dense(bias));
    launch_read(&launch, settings.is_training ? NULL : running.mean);
    launch_read(&launch, settings.is_training ? NULL : running.variance);
    if (!launch_is_supported(&launch))
        return NULL;
    launch_submit(&launch);
    Tensors inputs = TENSORS(wide, weight, bias, statistics);
    out = cast(RECORD("batch_norm", batch_norm_backward, TENSORS(out), inputs, inputs,
                      WITH_SETTINGS(settings), .twin = batch_norm_twin),
               input->dtype);
    /* Last, since nothing may be refused after it. */
    if (settings.is_training && running.mean)
        track(running, statistics, input->numel / size_of(input, 1));
    return out;
}
