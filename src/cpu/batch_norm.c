/* KERNEL_BATCH_NORM. A task sums over a strip of channels and then maps it, while it is cached. */
#include "cpu/simd/batch_norm.h"

#include <math.h>

#include "base/pool.h"
#include "cpu/kernels.h"
#include "tensor/fused_image.h"

/* The mean of one row in so many is within sqrt(that) deviations of the true one, and squares taken
 * about it lose no more than a few bits. */
enum { SAMPLED_ROWS = 8 };

enum { ELEMENTS_PER_NS = 4 };

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    int64_t batch, channels, length;
    int64_t strip_channels;
    int64_t channel_lanes; /* how many lanes of a strip each of its channels has */
    float *statistics;
} Plan;

/* The channels of a task. */
typedef struct Strip {
    NormStrip values;
    int64_t first, count;
} Strip;

static Strip strip_at(const Plan *plan, int64_t task, float *out, const float *grad)
{
    int64_t first = task * plan->strip_channels, at = first * plan->length;
    int64_t count = min_int(plan->strip_channels, plan->channels - first);
    Strip strip = {{plan->batch, count * plan->length, plan->channels * plan->length,
                    (const float *)plan->data[BATCH_NORM_IN] + at, grad ? grad + at : NULL},
                   first,
                   count};
    strip.values.out = out ? out + at : NULL;
    return strip;
}

/* These take the number of a channel within its strip. */
static void set_lanes(const Plan *plan, float *lanes, int64_t member, double value)
{
    for (int64_t i = 0; i < plan->channel_lanes; i++)
        lanes[member * plan->channel_lanes + i] = (float)value;
}

static double add_lanes(const Plan *plan, const double *lanes, int64_t member)
{
    double total = 0;
    for (int64_t i = 0; i < plan->channel_lanes; i++)
        total += lanes[member * plan->channel_lanes + i];
    return total;
}

static float *statistic(const Plan *plan, int row, int64_t channel)
{
    return &plan->statistics[row * plan->channels + channel];
}

static void measure(const Plan *plan, const Strip *strip)
{
    NormStrip values = strip->values;
    values.rows = ceil_div(plan->batch, SAMPLED_ROWS);
    StripSums sums = ISA_TABLE(batch_norm_loops)->sum(&values);
    for (int64_t i = 0; i < strip->count; i++) {
        double guess = add_lanes(plan, sums.plain, i) / (double)(values.rows * plan->length);
        set_lanes(plan, values.center, i, isfinite(guess) ? guess : 0);
    }
    values.rows = plan->batch;
    sums = ISA_TABLE(batch_norm_loops)->sum(&values);
    double count = (double)(plan->batch * plan->length);
    for (int64_t i = 0; i < strip->count; i++) {
        double error = add_lanes(plan, sums.plain, i) / count;
        double variance = add_lanes(plan, sums.weighted, i) / count - error * error;
        *statistic(plan, STATISTIC_MEAN, strip->first + i) =
            (float)(values.center[i * plan->channel_lanes] + error);
        *statistic(plan, STATISTIC_VARIANCE, strip->first + i) = variance < 0 ? 0 : (float)variance;
    }
}

static void forward_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    const float *weight = plan->data[BATCH_NORM_WEIGHT], *bias = plan->data[BATCH_NORM_BIAS];
    const float *means = plan->data[BATCH_NORM_MEAN], *variances = plan->data[BATCH_NORM_VARIANCE];
    Strip strip = strip_at(plan, task, plan->data[0], NULL);
    if (!means)
        measure(plan, &strip);
    for (int64_t i = 0, channel = strip.first; i < strip.count; i++, channel++) {
        float *mean = statistic(plan, STATISTIC_MEAN, channel);
        float *variance = statistic(plan, STATISTIC_VARIANCE, channel);
        if (means) {
            *mean = means[channel];
            *variance = variances[channel];
        }
        double factor = 1 / sqrt(*variance + plan->launch->reals[0]);
        double scale = weight ? factor * weight[channel] : factor;
        *statistic(plan, STATISTIC_FACTOR, channel) = (float)factor;
        *statistic(plan, STATISTIC_SCALE, channel) = (float)scale;
        set_lanes(plan, strip.values.center, i, *mean);
        set_lanes(plan, strip.values.scale, i, scale);
        set_lanes(plan, strip.values.shift, i, bias ? bias[channel] : 0);
    }
    ISA_TABLE(batch_norm_loops)->apply(&strip.values);
}

/* grad_in = scale * (grad - mean(grad) - standard * mean(grad * standard)), where `standard` is
 * the standardized input. The two means come from the statistics, if those depend on the input. */
static void backward_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    float *totals = plan->data[0];
    bool has_own_statistics = plan->launch->ints[0];
    Strip strip = strip_at(plan, task, plan->data[BATCH_NORM_GRAD_IN], plan->data[BATCH_NORM_GRAD]);
    for (int64_t i = 0; i < strip.count; i++)
        set_lanes(plan, strip.values.center, i, *statistic(plan, STATISTIC_MEAN, strip.first + i));
    StripSums sums = ISA_TABLE(batch_norm_loops)->sum(&strip.values);
    double count = (double)(plan->batch * plan->length);
    for (int64_t i = 0, channel = strip.first; i < strip.count; i++, channel++) {
        double factor = *statistic(plan, STATISTIC_FACTOR, channel);
        double scale = *statistic(plan, STATISTIC_SCALE, channel);
        double plain = add_lanes(plan, sums.plain, i);
        double by_standard = add_lanes(plan, sums.weighted, i) * factor;
        totals[SUM_OF_GRAD * plan->channels + channel] = (float)plain;
        totals[SUM_OF_GRAD_BY_STANDARD * plan->channels + channel] = (float)by_standard;
        set_lanes(plan, strip.values.grad_scale, i, scale);
        set_lanes(plan, strip.values.scale, i, -scale * factor * by_standard / count);
        set_lanes(plan, strip.values.shift, i, has_own_statistics ? -scale * plain / count : 0);
    }
    if (!has_own_statistics)
        strip.values.in = NULL;
    if (strip.values.out)
        ISA_TABLE(batch_norm_loops)->apply(&strip.values);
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
    const Operand *in = &launch->operands[BATCH_NORM_IN];
    int64_t lanes = ISA_TABLE(batch_norm_loops)->lanes, length = in->shape[2];
    Plan plan = {launch,
                 data,
                 .batch = in->shape[0],
                 .channels = in->shape[1],
                 .length = length,
                 .strip_channels = max_int(lanes / length, 1),
                 .channel_lanes = min_int(length, lanes),
                 .statistics = data[BATCH_NORM_STATISTICS]};
    pool_run(&(Work){launch->variant == BATCH_NORM_FORWARD ? forward_task : backward_task, &plan,
                     ceil_div(plan.channels, plan.strip_channels),
                     ints_product(operand_shape(in)) / ELEMENTS_PER_NS, .is_interruptible = true});
}
