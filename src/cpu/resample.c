/* KERNEL_RESAMPLE. The taps go two at a time, as they do in its twin. */
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"
#include "tensor/fused_image.h"

typedef float Quad __attribute__((vector_size(16), aligned(4)));

typedef struct Plan {
    float *out;
    const float *in, *weights;
    const int64_t *positions;
    int64_t taps, from, to, inner;
    int64_t slices, share; /* new ones: in all, and for each task */
} Plan;

/* Two old slices and their weights. A last tap that is alone has no `second`. */
typedef struct Pair {
    const float *first, *second;
    float first_weight, second_weight;
} Pair;

#define BLEND(Type, out, pair, at, adds)                                         \
    do {                                                                         \
        Type sum = *(const Type *)((pair).first + (at)) * (pair).first_weight;   \
        if ((pair).second)                                                       \
            sum += *(const Type *)((pair).second + (at)) * (pair).second_weight; \
        *(Type *)((out) + (at)) = (adds) ? *(Type *)((out) + (at)) + sum : sum;  \
    } while (0)

/* Sets the new slices from `begin` to `end` of one line from two taps, or adds to them. */
static inline __attribute__((always_inline)) void blend_slices(const Plan *plan, int64_t line,
                                                               int64_t begin, int64_t end,
                                                               int64_t tap, bool has_second,
                                                               int64_t inner)
{
    const float *in = plan->in + line * plan->from * inner,
                *weights = plan->weights + tap * plan->to;
    const int64_t *positions = plan->positions + tap * plan->to, to = plan->to;
    float *out = plan->out + (line * to + begin) * inner;
    for (int64_t i = begin; i < end; i++, out += inner) {
        Pair pair = {in + positions[i] * inner, has_second ? in + positions[to + i] * inner : NULL,
                     weights[i], has_second ? weights[to + i] : 0};
        int64_t at = 0;
        for (; at + 4 <= inner; at += 4)
            BLEND(Quad, out, pair, at, tap > 0);
        for (; at < inner; at++)
            BLEND(float, out, pair, at, tap > 0);
    }
}

static void resample_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    int64_t first = task * plan->share, left = min_int(plan->share, plan->slices - first);
    for (int64_t line = first / plan->to, begin = first % plan->to; left > 0; line++, begin = 0) {
        int64_t end = min_int(begin + left, plan->to);
        for (int64_t tap = 0; tap < plan->taps; tap += 2) {
            if (tap + 1 < plan->taps && plan->inner == 1)
                blend_slices(plan, line, begin, end, tap, true, 1);
            else
                blend_slices(plan, line, begin, end, tap, tap + 1 < plan->taps, plan->inner);
        }
        left -= end - begin;
    }
}

void cpu_resample(const Launch *launch, void *const *data)
{
    const int64_t *taps = launch->operands[RESAMPLE_POSITIONS].shape;
    int64_t count = ints_product(operand_shape(&launch->operands[RESAMPLE_OUT]));
    int64_t inner = launch->ints[1];
    Plan plan = {data[RESAMPLE_OUT],
                 data[RESAMPLE_IN],
                 data[RESAMPLE_WEIGHTS],
                 data[RESAMPLE_POSITIONS],
                 taps[0],
                 launch->ints[0],
                 taps[1],
                 inner,
                 count / inner,
                 ceil_div(TASK_SIZE, inner)};
    pool_run(&(Work){resample_task, &plan, ceil_div(plan.slices, plan.share),
                     saturating_mul(count, plan.taps) / 4, .is_interruptible = true});
}
