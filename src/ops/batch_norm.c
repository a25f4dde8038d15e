/* Launching the steps of KERNEL_BATCH_NORM and KERNEL_GROUP_NORM, and recording them. */
#include "ops/batch_norm.h"

#include "tensor/fused_image.h"

/* The node's inputs. It saves all but the bias. */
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

/* These two add the operands that both kernels have. This one returns the result. */
static Tensor *start_forward(Launch *launch, Kernel kernel, Tensors inputs, double eps)
{
    Tensor *out = tensor_new_as(inputs.at[INPUT], shape_of(inputs.at[INPUT]));
    launch_init(launch, kernel, BATCH_NORM_FORWARD, WK_FLOAT32);
    launch->reals[0] = eps;
    launch_write(launch, by_channel(out));
    launch_read(launch, by_channel(inputs.at[INPUT]));
    launch_write(launch, inputs.at[STATISTICS]);
    launch_read(launch, dense(inputs.at[WEIGHT]));
    launch_read(launch, dense(inputs.at[BIAS]));
    return out;
}

static void start_backward(Launch *launch, Kernel kernel, const Backward *step, Tensor *sums)
{
    Tensor *input = step->saved[INPUT];
    step->input_grads[INPUT] = step->needs[INPUT] ? tensor_new_as(input, shape_of(input)) : NULL;
    launch_init(launch, kernel, BATCH_NORM_BACKWARD, WK_FLOAT32);
    launch_write(launch, sums);
    launch_read(launch, by_channel(input));
    launch_read(launch, dense(step->saved[STATISTICS]));
    launch_read(launch, by_channel(step->grad));
    launch_write(launch, by_channel(step->input_grads[INPUT]));
}

static void give_affine_grads(const Backward *step, Tensor *sums)
{
    if (step->needs[WEIGHT])
        step->input_grads[WEIGHT] = op_select(sums, 0, SUM_OF_GRAD_BY_STANDARD);
    if (step->needs[BIAS])
        step->input_grads[BIAS] = op_select(sums, 0, SUM_OF_GRAD);
}

static void batch_norm_backward(const Backward *step)
{
    const BatchNorm *settings = step->settings;
    Tensor *input = step->saved[INPUT];
    Tensor *sums = tensor_new_as(input, INTS(SUM_COUNT, size_of(input, 1)));
    Launch launch;
    start_backward(&launch, KERNEL_BATCH_NORM, step, sums);
    launch.ints[0] = settings->is_training;
    launch_submit(&launch);
    give_affine_grads(step, sums);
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

static bool suits_kernels(const Tensor *input)
{
    return has_image_size(input) && dtype_for_arithmetic(input->dtype) == WK_FLOAT32;
}

static bool can_be_tracked(const Tensor *running)
{
    return !running ||
           (running->dtype == WK_FLOAT32 && running->is_contiguous && !is_tracked(running));
}

Tensor *fused_batch_norm(Tensor *input, Running running, Affine affine, BatchNorm settings)
{
    if (!suits_kernels(input) || !can_be_tracked(running.mean) || !can_be_tracked(running.variance))
        return NULL;
    Tensor *wide = widened(input);
    Tensor *statistics = tensor_new_as(wide, INTS(STATISTIC_COUNT, size_of(input, 1)));
    Tensors inputs = TENSORS(wide, widened(affine.weight), widened(affine.bias), statistics);
    Launch launch;
    Tensor *out = start_forward(&launch, KERNEL_BATCH_NORM, inputs, settings.eps);
    launch_read(&launch, settings.is_training ? NULL : running.mean);
    launch_read(&launch, settings.is_training ? NULL : running.variance);
    if (!launch_is_supported(&launch))
        return NULL;
    launch_submit(&launch);
    out = cast(RECORD("batch_norm", batch_norm_backward, TENSORS(out), inputs,
                      TENSORS(wide, inputs.at[WEIGHT], NULL, statistics), WITH_SETTINGS(settings),
                      .twin = batch_norm_twin),
               input->dtype);
    /* Last, since nothing may be refused after it. */
    if (settings.is_training && running.mean)
        track(running, statistics, input->numel / size_of(input, 1));
    return out;
}

static void group_norm_backward(const Backward *step)
{
    Tensor *input = step->saved[INPUT];
    Tensor *sums = tensor_new_as(input, INTS(SUM_COUNT, size_of(input, 0), size_of(input, 1)));
    Launch launch;
    start_backward(&launch, KERNEL_GROUP_NORM, step, sums);
    launch_read(&launch, dense(step->saved[WEIGHT]));
    launch_submit(&launch);
    if (step->needs[WEIGHT] || step->needs[BIAS])
        give_affine_grads(step, op_sum(sums, INTS(1), false, 0));
}

static void group_norm_twin(Tensor *const *inputs, const void *settings, Tensor **outputs)
{
    outputs[0] = composed_group_norm(inputs[INPUT], (Affine){inputs[WEIGHT], inputs[BIAS]},
                                     *(const GroupNorm *)settings);
}

Tensor *fused_group_norm(Tensor *input, Affine affine, GroupNorm settings)
{
    if (!suits_kernels(input))
        return NULL;
    Tensor *wide = widened(input);
    Tensors inputs = TENSORS(wide, widened(affine.weight), widened(affine.bias),
                             tensor_new_as(wide, INTS(size_of(input, 0), settings.groups, 2)));
    Launch launch;
    Tensor *out = start_forward(&launch, KERNEL_GROUP_NORM, inputs, settings.eps);
    if (!launch_is_supported(&launch))
        return NULL;
    launch_submit(&launch);
    return cast(RECORD("group_norm", group_norm_backward, TENSORS(out), inputs,
                       TENSORS(wide, inputs.at[WEIGHT], NULL, inputs.at[STATISTICS]),
                       WITH_SETTINGS(settings), .twin = group_norm_twin),
                input->dtype);
}
