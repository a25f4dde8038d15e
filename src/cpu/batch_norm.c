/* KERNEL_BATCH_NORM and KERNEL_NORM_RELU, in three stages: summing, settling each channel's values,
 * and mapping. A large batch is cut into parts, so that a thread streams through the same images as
 * in the kernels around. Otherwise a task takes its channels through all three while they are
 * cached. */
#include "cpu/simd/batch_norm.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/planes.h"
#include "tensor/fused_image.h"

enum {
    MOST_PARTS = 16,
    FEWEST_ALONE = 1024,   /* values of a channel in a part, that repay sums of their own */
    FEWEST_TOGETHER = 128, /* the same, where a strip has several channels */
    TASK_FLOATS = 16 << 10,
    ELEMENTS_PER_NS = 4
};

typedef enum Stages { SUMMING = 1, SETTLING = 2, MAPPING = 4 } Stages;

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    bool is_forward;
    int64_t batch, channels, length;
    int64_t parts, strip_channels, task_channels;
    double shares[MOST_PARTS]; /* of the batch */
    Stages stages;             /* that the tasks are to do */

    float *statistics;
    ChannelSums *sums; /* [parts, channels] */
    const float *bias;
    float *offsets, *slopes; /* of apply_grads */

    /* If the gradient is a pooling's, each lane routes a strip of it into its scratch memory. */
    Routes routes;
    float *scratch;
    int64_t lane_floats;
} Plan;

static float *statistic(const Plan *plan, int row, int64_t channel)
{
    return &plan->statistics[row * plan->channels + channel];
}

static int64_t first_row(const Plan *plan, int64_t part)
{
    return part * plan->batch / plan->parts;
}

static ChannelMap map_from(const Plan *plan, int64_t channel)
{
    return (ChannelMap){statistic(plan, STATISTIC_MEAN, channel),
                        statistic(plan, STATISTIC_SCALE, channel), plan->bias + channel};
}

static void route_grad(const Plan *plan, NormStrip *strip, int64_t plane, int lane)
{
    float *routed = plan->scratch + lane * plan->lane_floats;
    strip->grad = routed;
    strip->grad_stride = strip->channels * plan->length;
    for (int64_t row = 0; row < strip->rows; row++, plane += plan->channels)
        route_to_winners(&plan->routes, routed + row * strip->grad_stride, plane, strip->channels);
}

static NormStrip strip_at(const Plan *plan, int64_t part, int64_t channel, int lane)
{
    int64_t row = first_row(plan, part), plane = row * plan->channels + channel;
    int64_t stride = plan->channels * plan->length, at = plane * plan->length;
    NormStrip strip = {first_row(plan, part + 1) - row,
                       min_int(plan->strip_channels, plan->channels - channel),
                       plan->length,
                       stride,
                       stride,
                       (const float *)plan->data[BATCH_NORM_IN] + at,
                       .map = map_from(plan, channel),
                       .is_rectified = plan->launch->kernel == KERNEL_NORM_RELU};
    if (plan->stages & MAPPING)
        strip.out = (float *)plan->data[plan->is_forward ? 0 : BATCH_NORM_GRAD_IN] + at;
    if (plan->routes.indices)
        route_grad(plan, &strip, plane, lane);
    else if (!plan->is_forward)
        strip.grad = (const float *)plan->data[BATCH_NORM_GRAD] + at;
    return strip;
}

/* The parts' squares are about their own means. */
static void join_moments(const Plan *plan, int64_t channel)
{
    const ChannelSums *sums = plan->sums + channel;
    double mean = 0, squares = 0, spread = 0;
    for (int64_t part = 0; part < plan->parts; part++)
        mean += plan->shares[part] * sums[part * plan->channels].plain;
    for (int64_t part = 0; part < plan->parts; part++) {
        ChannelSums sum = sums[part * plan->channels];
        squares += sum.weighted;
        spread += plan->shares[part] * (sum.plain - mean) * (sum.plain - mean);
    }
    double variance = squares / (double)(plan->batch * plan->length) + spread;
    *statistic(plan, STATISTIC_MEAN, channel) = (float)mean;
    *statistic(plan, STATISTIC_VARIANCE, channel) = variance < 0 ? 0 : (float)variance;
}

static void settle_forward(const Plan *plan, int64_t channel)
{
    const float *means = plan->data[BATCH_NORM_MEAN], *variances = plan->data[BATCH_NORM_VARIANCE];
    const float *weight = plan->data[BATCH_NORM_WEIGHT];
    float *variance = statistic(plan, STATISTIC_VARIANCE, channel);
    if (means) {
        *statistic(plan, STATISTIC_MEAN, channel) = means[channel];
        *variance = variances[channel];
    } else {
        join_moments(plan, channel);
    }
    double factor = 1 / sqrt(*variance + plan->launch->reals[0]);
    *statistic(plan, STATISTIC_FACTOR, channel) = (float)factor;
    *statistic(plan, STATISTIC_SCALE, channel) =
        (float)(weight ? factor * weight[channel] : factor);
}

/* grad_in = scale * (grad - mean(grad) - standard * mean(grad * standard)), where `standard` is
 * the standardized input. The two means come from the statistics, if those depend on the input. */
static void settle_backward(const Plan *plan, int64_t channel)
{
    double factor = *statistic(plan, STATISTIC_FACTOR, channel);
    double scale = *statistic(plan, STATISTIC_SCALE, channel);
    double count = (double)(plan->batch * plan->length), plain = 0, by_standard = 0;
    for (int64_t part = 0; part < plan->parts; part++) {
        plain += plan->sums[part * plan->channels + channel].plain;
        by_standard += plan->sums[part * plan->channels + channel].weighted * factor;
    }
    float *totals = plan->data[0];
    totals[SUM_OF_GRAD * plan->channels + channel] = (float)plain;
    totals[SUM_OF_GRAD_BY_STANDARD * plan->channels + channel] = (float)by_standard;
    plan->offsets[channel] = (float)(-scale * plain / count);
    plan->slopes[channel] = (float)(-scale * factor * by_standard / count);
}

static void settle(const Plan *plan, int64_t first, int64_t count)
{
    for (int64_t channel = first; channel < first + count; channel++)
        (plan->is_forward ? settle_forward : settle_backward)(plan, channel);
}

/* A task is a part and a run of strips. */
static void norm_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    const NormLoops *loops = ISA_TABLE(batch_norm_loops);
    int64_t runs = ceil_div(plan->channels, plan->task_channels), part = task / runs;
    int64_t channel = task % runs * plan->task_channels;
    int64_t end = min_int(channel + plan->task_channels, plan->channels);
    for (; channel < end; channel += plan->strip_channels) {
        NormStrip strip = strip_at(plan, part, channel, lane);
        if (plan->stages & SUMMING)
            (plan->is_forward ? loops->measure : loops->sum_grads)(
                &strip, plan->sums + part * plan->channels + channel);
        if (plan->stages & SETTLING)
            settle(plan, channel, strip.channels);
        if (!(plan->stages & MAPPING))
            continue;
        if (plan->is_forward)
            loops->apply(&strip);
        else if (plan->launch->ints[0])
            loops->apply_grads(&strip, plan->offsets + channel, plan->slopes + channel);
        else
            loops->apply_grads(&strip, NULL, NULL);
    }
}

/* Returns the tasks. */
static Work cut_work(Plan *plan)
{
    bool is_short = plan->length < ISA_TABLE(batch_norm_loops)->lanes && plan->channels > 1;
    int64_t fewest = is_short ? FEWEST_TOGETHER : FEWEST_ALONE;
    plan->parts = 1;
    while (2 * plan->parts <= min_int(plan->batch, MOST_PARTS) &&
           2 * plan->parts * fewest <= plan->batch * plan->length)
        plan->parts *= 2;
    for (int64_t part = 0; part < plan->parts; part++)
        plan->shares[part] =
            (double)(first_row(plan, part + 1) - first_row(plan, part)) / (double)plan->batch;
    /* With few parts, it takes narrower strips to make several tasks. */
    int64_t widest = min_int(plan->parts * WIDEST_STRIP / 4, WIDEST_STRIP);
    plan->strip_channels = is_short ? min_int(plan->channels, widest / plan->length) : 1;
    int64_t width = plan->strip_channels * plan->length;
    int64_t strip_floats = ceil_div(plan->batch, plan->parts) * width;
    plan->task_channels = plan->strip_channels * ceil_div(TASK_FLOATS, strip_floats);
    plan->lane_floats = plan->routes.indices ? round_up(strip_floats, MOST_LANES) : 0;
    Work work = {norm_task, plan, plan->parts * ceil_div(plan->channels, plan->task_channels),
                 plan->batch * plan->channels * plan->length / ELEMENTS_PER_NS,
                 .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    return work;
}

/* Returns the block that holds them all, or NULL. */
static void *take_arrays(Plan *plan, int lanes)
{
    int64_t routed = lanes * plan->lane_floats, sums = plan->parts * plan->channels;
    plan->scratch = memory_allocate((routed + 3 * plan->channels) * (int64_t)sizeof(float) +
                                    sums * (int64_t)sizeof(ChannelSums));
    if (!plan->scratch)
        return NULL;
    plan->sums = (ChannelSums *)(plan->scratch + routed);
    plan->offsets = (float *)(plan->sums + sums);
    plan->slopes = plan->offsets + plan->channels;
    if (!plan->bias)
        plan->bias = memset(plan->slopes + plan->channels, 0, plan->channels * sizeof(float));
    return plan->scratch;
}

static void run_stages(Plan *plan, const Work *work, Stages stages)
{
    plan->stages = plan->parts == 1 ? stages : stages & SUMMING;
    if (plan->stages)
        pool_run(work);
    if (plan->parts == 1 || failed())
        return;
    settle(plan, 0, plan->channels);
    plan->stages = stages & MAPPING;
    if (plan->stages)
        pool_run(work);
}

static void track(const Launch *launch, void *const *data)
{
    int64_t channels = launch->operands[0].shape[0];
    float *mean = data[0], *variance = data[1];
    const float *statistics = data[BATCH_NORM_STATISTICS];
    double momentum = launch->reals[0], correction = launch->reals[1];
    for (int64_t i = 0; i < channels; i++) {
        double unbiased = correction * statistics[STATISTIC_VARIANCE * channels + i];
        mean[i] = (float)((1 - momentum) * mean[i] +
                          momentum * statistics[STATISTIC_MEAN * channels + i]);
        variance[i] = (float)((1 - momentum) * variance[i] + momentum * unbiased);
    }
}

void cpu_batch_norm(const Launch *launch, void *const *data)
{
    if (launch->variant == BATCH_NORM_TRACK) {
        track(launch, data);
        return;
    }
    Ints shape = operand_shape(&launch->operands[BATCH_NORM_IN]);
    Plan plan = {launch,
                 data,
                 launch->variant == BATCH_NORM_FORWARD,
                 shape.at[0],
                 shape.at[1],
                 ints_product(ints_slice(shape, 2, shape.count)),
                 .statistics = data[BATCH_NORM_STATISTICS]};
    bool pools = shape.count == 4;
    Stages stages = SETTLING;
    if (plan.is_forward) {
        plan.bias = data[BATCH_NORM_BIAS];
        stages |= (data[BATCH_NORM_MEAN] ? 0 : SUMMING) | (pools ? 0 : MAPPING);
    } else {
        stages |= SUMMING | (data[BATCH_NORM_GRAD_IN] ? MAPPING : 0);
    }
    if (!plan.is_forward && launch->kernel == KERNEL_NORM_RELU) {
        Ints pooled = operand_shape(&launch->operands[BATCH_NORM_GRAD]);
        plan.bias = data[NORM_RELU_BACKWARD_BIAS];
        plan.routes = (Routes){data[BATCH_NORM_GRAD],
                               data[NORM_RELU_BACKWARD_INDICES],
                               plan.batch * plan.channels,
                               plan.length,
                               ints_product(ints_slice(pooled, 2, pooled.count)),
                               launch->ints[1],
                               launch->ints[2],
                               pooled.at[pooled.count - 1]};
    }
    Work work = cut_work(&plan);
    void *arrays = take_arrays(&plan, work.lanes);
    if (!arrays)
        return;
    run_stages(&plan, &work, stages);
    ChannelMap map = map_from(&plan, 0);
    if (pools)
        run_max_pool(launch, data, data[NORM_RELU_INDICES], &map);
    memory_free(arrays);
}
