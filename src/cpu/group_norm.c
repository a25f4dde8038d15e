/* KERNEL_GROUP_NORM. A task sums over a group of one sample and then maps it, while it is cached.
 */
#include <math.h>

#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/simd/batch_norm.h"
#include "tensor/fused_image.h"

enum { TASK_FLOATS = 16 << 10, ELEMENTS_PER_NS = 4 };

/* The last dimension of the statistics. */
enum { MEAN, FACTOR, STATISTICS };

typedef struct Plan {
    void *const *data;
    bool is_forward;
    double eps;
    int64_t groups, channels, length; /* of a sample, a group and a channel */
    int64_t count, per_task;          /* of the groups of all samples */
    int64_t strip_channels;
    const float *weight, *bias;
    float *statistics;
} Plan;

/* Some channels of a group, with room for their map. */
typedef struct Piece {
    NormStrip strip;
    int64_t plane, channel; /* of the first */
    float center[MOST_LANES], scale[MOST_LANES];
} Piece;

/* Moves on to the next channels of `group`, if it has any. A zeroed piece is before the first. */
static bool next_piece(const Plan *plan, int64_t group, Piece *piece)
{
    NormStrip *strip = &piece->strip;
    if (strip->channels == 0) {
        piece->plane = group * plan->channels;
        piece->channel = group % plan->groups * plan->channels;
    }
    piece->plane += strip->channels;
    piece->channel += strip->channels;
    int64_t left = (group + 1) * plan->channels - piece->plane, at = piece->plane * plan->length;
    if (left == 0)
        return false;
    float *out = plan->data[plan->is_forward ? 0 : BATCH_NORM_GRAD_IN];
    *strip = (NormStrip){
        1,
        min_int(left, plan->strip_channels),
        plan->length,
        .in = (const float *)plan->data[BATCH_NORM_IN] + at,
        .grad = plan->is_forward ? NULL : (const float *)plan->data[BATCH_NORM_GRAD] + at,
        .map = {piece->center, piece->scale, plan->bias ? plan->bias + piece->channel : NULL}};
    strip->out = out ? out + at : NULL;
    const float *statistics = plan->statistics + group * STATISTICS;
    for (int64_t i = 0; i < strip->channels; i++) {
        piece->center[i] = statistics[MEAN];
        piece->scale[i] =
            statistics[FACTOR] * (plan->weight ? plan->weight[piece->channel + i] : 1);
    }
    return true;
}

static void forward(const Plan *plan, int64_t group)
{
    const NormLoops *loops = ISA_TABLE(batch_norm_loops);
    int64_t count = plan->channels * plan->length;
    ChannelSums moments;
    loops->measure(
        &(NormStrip){1, 1, count, .in = (const float *)plan->data[BATCH_NORM_IN] + group * count},
        &moments);
    double variance = moments.weighted < 0 ? 0 : moments.weighted / (double)count;
    plan->statistics[group * STATISTICS + MEAN] = (float)moments.plain;
    plan->statistics[group * STATISTICS + FACTOR] = (float)(1 / sqrt(variance + plan->eps));
    for (Piece piece = {0}; next_piece(plan, group, &piece);)
        loops->apply(&piece.strip);
}

/* As for batch normalization, with each channel's gradient times its scale. */
static void backward(const Plan *plan, int64_t group)
{
    const NormLoops *loops = ISA_TABLE(batch_norm_loops);
    double factor = plan->statistics[group * STATISTICS + FACTOR], plain = 0, by_standard = 0;
    float *totals = plan->data[0];
    int64_t planes = plan->count * plan->channels;
    for (Piece piece = {0}; next_piece(plan, group, &piece);) {
        ChannelSums sums[MOST_LANES];
        loops->sum_grads(&piece.strip, sums);
        for (int64_t i = 0, plane = piece.plane; i < piece.strip.channels; i++, plane++) {
            totals[SUM_OF_GRAD * planes + plane] = (float)sums[i].plain;
            totals[SUM_OF_GRAD_BY_STANDARD * planes + plane] = (float)(sums[i].weighted * factor);
            plain += piece.scale[i] * sums[i].plain;
            by_standard += piece.scale[i] * sums[i].weighted * factor;
        }
    }
    double count = (double)(plan->channels * plan->length);
    float offsets[MOST_LANES], slopes[MOST_LANES];
    for (int lane = 0; lane < MOST_LANES; lane++) {
        offsets[lane] = (float)(-plain / count);
        slopes[lane] = (float)(-factor * by_standard / count);
    }
    for (Piece piece = {0}; next_piece(plan, group, &piece) && piece.strip.out;)
        loops->apply_grads(&piece.strip, offsets, slopes);
}

static void groups_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    int64_t end = min_int((task + 1) * plan->per_task, plan->count);
    for (int64_t group = task * plan->per_task; group < end; group++)
        (plan->is_forward ? forward : backward)(plan, group);
}

void cpu_group_norm(const Launch *launch, void *const *data)
{
    const int64_t *shape = launch->operands[BATCH_NORM_IN].shape;
    int64_t groups = launch->operands[BATCH_NORM_STATISTICS].shape[1];
    bool is_forward = launch->variant == BATCH_NORM_FORWARD;
    Plan plan = {data,
                 is_forward,
                 launch->reals[0],
                 groups,
                 .channels = shape[1] / groups,
                 .length = shape[2],
                 .count = shape[0] * groups,
                 .per_task = ceil_div(TASK_FLOATS, shape[1] / groups * shape[2]),
                 .strip_channels = max_int(ISA_TABLE(batch_norm_loops)->lanes / shape[2], 1),
                 .weight = data[is_forward ? BATCH_NORM_WEIGHT : GROUP_NORM_BACKWARD_WEIGHT],
                 .bias = is_forward ? data[BATCH_NORM_BIAS] : NULL,
                 .statistics = data[BATCH_NORM_STATISTICS]};
    pool_run(&(Work){groups_task, &plan, ceil_div(plan.count, plan.per_task),
                     shape[0] * shape[1] * shape[2] / ELEMENTS_PER_NS, .is_interruptible = true});
}
