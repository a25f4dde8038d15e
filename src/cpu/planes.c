/* The windows that see one plane at a time: pooling, and convolution with one channel and one
 * filter in each group. */
#include "cpu/simd/planes.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/object.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/simd/staging.h"

enum { PATCH_POSITIONS = 2048, TASK_PIXELS = 16384, PIXELS_PER_NS = 2, TAPS_PER_NS = 16 };

typedef struct Planes {
    StagePlan stages;
    float *responses, *images, *weight;
    const float *bias;
    int32_t *indices;
    int64_t weight_stride; /* from channel to channel */
    float divisor;

    int64_t count, per_task;
    float *scratch;
    int64_t lane_floats;
} Planes;

/* The planes of a task, and its scratch memory. */
typedef struct Share {
    int64_t begin, end;
    float *scratch;
} Share;

static Share share_of(const Planes *planes, int64_t task, int lane)
{
    int64_t begin = task * planes->per_task;
    return (Share){begin, min_int(begin + planes->per_task, planes->count),
                   planes->scratch + lane * planes->lane_floats};
}

static void weigh_task(void *context, int64_t task, int lane)
{
    const Planes *planes = context;
    const StagePlan *plan = &planes->stages;
    Share share = share_of(planes, task, lane);
    for (int64_t patch = 0; patch < plan->patches; patch++) {
        Stage stage = stage_at(plan, patch, share.scratch);
        ISA_TABLE(staging)->fill(&stage, 0);
        for (int64_t plane = share.begin; plane < share.end; plane++) {
            int64_t channel = plane % plan->slide.groups;
            ISA_TABLE(staging)->load(&stage, planes->images + plane * plan->pixels);
            ISA_TABLE(plane_loops)
                ->weigh(&stage, planes->responses + plane * plan->positions + stage.first,
                        planes->weight + channel * planes->weight_stride,
                        planes->bias ? planes->bias[channel] : 0, planes->divisor);
        }
    }
}

static void spread_task(void *context, int64_t task, int lane)
{
    const Planes *planes = context;
    const StagePlan *plan = &planes->stages;
    Share share = share_of(planes, task, lane);
    memset(planes->images + share.begin * plan->pixels, 0,
           (share.end - share.begin) * plan->pixels * sizeof(float));
    for (int64_t patch = 0; patch < plan->patches; patch++) {
        Stage stage = stage_at(plan, patch, share.scratch);
        for (int64_t plane = share.begin; plane < share.end; plane++)
            ISA_TABLE(staging)->fold(&stage, planes->images + plane * plan->pixels,
                                     planes->responses + plane * plan->positions + stage.first, 0,
                                     planes->weight +
                                         plane % plan->slide.groups * planes->weight_stride);
    }
}

/* Asks for the start of a plane that no processor would foresee. */
static void prefetch_plane(const float *plane, int64_t floats)
{
    enum { LINE_FLOATS = 16, MOST_FLOATS = 256 };
    for (int64_t at = 0; at < min_int(floats, MOST_FLOATS); at += LINE_FLOATS)
        __builtin_prefetch(plane + at);
}

/* Here a task is a channel of the whole batch. */
static void correlate_task(void *context, int64_t channel, int lane)
{
    const Planes *planes = context;
    const StagePlan *plan = &planes->stages;
    float *scratch = planes->scratch + lane * planes->lane_floats, *sums = scratch + plan->floats;
    memset(sums, 0, plan->taps * STAGE_SLACK * sizeof(float));
    for (int64_t patch = 0; patch < plan->patches; patch++) {
        Stage stage = stage_at(plan, patch, scratch);
        ISA_TABLE(staging)->fill(&stage, 0);
        for (int64_t plane = channel; plane < planes->count; plane += plan->slide.groups) {
            int64_t next = min_int(plane + plan->slide.groups, planes->count - 1);
            prefetch_plane(planes->images + next * plan->pixels, plan->pixels);
            prefetch_plane(planes->responses + next * plan->positions, plan->positions);
            ISA_TABLE(staging)->load(&stage, planes->images + plane * plan->pixels);
            ISA_TABLE(plane_loops)
                ->correlate(&stage, sums,
                            planes->responses + plane * plan->positions + stage.first);
        }
    }
    for (int64_t tap = 0; tap < plan->taps; tap++) {
        float total = 0;
        for (int i = 0; i < STAGE_SLACK; i++)
            total += sums[tap * STAGE_SLACK + i];
        planes->weight[channel * plan->taps + tap] = total;
    }
}

static void maximize_task(void *context, int64_t task, int lane)
{
    const Planes *planes = context;
    const StagePlan *plan = &planes->stages;
    Share share = share_of(planes, task, lane);
    for (int64_t patch = 0; patch < plan->patches; patch++) {
        Stage stage = stage_at(plan, patch, share.scratch);
        ISA_TABLE(staging)->fill(&stage, -INFINITY);
        for (int64_t plane = share.begin; plane < share.end; plane++) {
            int64_t first = plane * plan->positions + stage.first;
            ISA_TABLE(staging)->load(&stage, planes->images + plane * plan->pixels);
            ISA_TABLE(plane_loops)
                ->maximize(&stage, planes->responses + first,
                           planes->indices ? planes->indices + first : NULL);
        }
    }
}

static void route_task(void *context, int64_t task, int lane)
{
    const Planes *planes = context;
    int64_t pixels = planes->stages.pixels, positions = planes->stages.positions;
    Share share = share_of(planes, task, lane);
    for (int64_t plane = share.begin; plane < share.end; plane++) {
        float *image = planes->images + plane * pixels;
        const float *responses = planes->responses + plane * positions;
        const int32_t *indices = planes->indices + plane * positions;
        memset(image, 0, pixels * sizeof(float));
        for (int64_t i = 0; i < positions; i++)
            image[indices[i]] += responses[i];
    }
}

static void run_planes(Planes *planes, const Launch *launch, void *const *data,
                       void (*run)(void *context, int64_t task, int lane))
{
    Slide slide = slide_of(launch);
    const StagePlan *plan = &planes->stages;
    if (!stage_plan(&planes->stages, &slide, PATCH_POSITIONS))
        return;
    bool sums_batch = launch->variant == SLIDE_TO_WEIGHT;
    planes->responses = data[slide_roles(launch).responses];
    planes->images = data[slide_roles(launch).images];
    planes->count = slide.batch * slide.groups;
    planes->per_task = ceil_div(TASK_PIXELS, plan->pixels);
    planes->lane_floats = plan->floats + (sums_batch ? plan->taps * STAGE_SLACK : 0);
    int64_t each = plan->pixels / PIXELS_PER_NS + plan->positions * plan->taps / TAPS_PER_NS + 20;
    Work work = {run, planes, sums_batch ? slide.groups : ceil_div(planes->count, planes->per_task),
                 saturating_mul(planes->count, each), .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    planes->scratch = memory_allocate(work.lanes * planes->lane_floats * (int64_t)sizeof(float));
    pool_run(&work);
    memory_free(planes->scratch);
}

static int64_t count_taps(const Launch *launch)
{
    return launch->ints[SLIDE_KERNEL] * launch->ints[SLIDE_KERNEL + 1];
}

/* With no stride, the images are themselves responses, to the reversed window. Those sums stay in
 * registers. */
static void weigh_in_reverse(const Launch *launch, void *const *data)
{
    int64_t taps = count_taps(launch), count = launch->operands[0].shape[1] * taps;
    const float *weight = data[slide_roles(launch).weight];
    Planes planes = {
        .weight = temporary_array(count, sizeof(float)), .weight_stride = taps, .divisor = 1};
    for (int64_t first = 0; planes.weight && first < count; first += taps) {
        for (int64_t tap = 0; tap < taps; tap++)
            planes.weight[first + tap] = weight[first + taps - 1 - tap];
    }
    Launch reversed = *launch;
    reversed.variant = SLIDE_TO_RESPONSES;
    for (int axis = 0; axis < 2; axis++) {
        int64_t *window = reversed.ints + axis;
        window[SLIDE_PADDING] =
            (window[SLIDE_KERNEL] - 1) * window[SLIDE_DILATION] - window[SLIDE_PADDING];
    }
    run_planes(&planes, &reversed, data, weigh_task);
}

void cpu_convolve_depthwise(const Launch *launch, void *const *data)
{
    if (launch->variant == SLIDE_TO_IMAGES && launch->ints[SLIDE_STRIDE] == 1 &&
        launch->ints[SLIDE_STRIDE + 1] == 1) {
        weigh_in_reverse(launch, data);
        return;
    }
    Planes planes = {.weight = data[slide_roles(launch).weight],
                     .bias = launch->variant == SLIDE_TO_RESPONSES ? data[SLIDE_BIAS] : NULL,
                     .weight_stride = count_taps(launch),
                     .divisor = 1};
    run_planes(&planes, launch, data,
               launch->variant == SLIDE_TO_RESPONSES ? weigh_task
               : launch->variant == SLIDE_TO_IMAGES  ? spread_task
                                                     : correlate_task);
}

void cpu_avg_pool(const Launch *launch, void *const *data)
{
    bool is_forward = launch->variant == SLIDE_TO_RESPONSES;
    Planes planes = {.weight = temporary_array(count_taps(launch), sizeof(float)),
                     .divisor = (float)launch->reals[0]};
    for (int64_t tap = 0; planes.weight && tap < count_taps(launch); tap++)
        planes.weight[tap] = is_forward ? 1 : 1 / planes.divisor;
    run_planes(&planes, launch, data, is_forward ? weigh_task : spread_task);
}

void cpu_max_pool(const Launch *launch, void *const *data)
{
    Planes planes = {.indices = data[slide_roles(launch).weight]};
    run_planes(&planes, launch, data,
               launch->variant == SLIDE_TO_RESPONSES ? maximize_task : route_task);
}
