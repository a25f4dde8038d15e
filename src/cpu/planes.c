/* The windows that see one plane at a time: pooling, and convolution with one channel and one
 * filter in each group. A bundle is a vector of planes, counted through the whole batch. */
#include "cpu/planes.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/object.h"
#include "base/pool.h"
#include "cpu/convolve.h"
#include "cpu/simd/planes.h"
#include "cpu/simd/sheets.h"

enum { PATCH_FLOATS = 10 << 10, TASK_PIXELS = 32 << 10, PIXELS_PER_NS = 3, TAPS_PER_NS = 24 };
enum { MOST_PREFETCHED = 512 };

typedef struct Planes {
    Cells cells;
    float *source, *target;
    int32_t *indices;
    const ChannelMap *map; /* to rectify by before taking maxima, or NULL */

    /* A row for each tap, `step` apart: of factors, for each channel and then a vector more that
     * wraps around; or of sums, for each plane. The bias is like a row of factors. */
    float *by_tap, *bias;
    int64_t step, channels;
    float divisor;

    int64_t lanes, count, bundles, per_task;
    char *scratch;
    int64_t lane_bytes;
    _Atomic bool is_spoiled; /* something written is not finite */
} Planes;

/* What a task has of one patch. */
typedef struct Desk {
    Room room;
    Patch patch;
    Sheet source, target;
    Taps taps;
    int64_t begin, end; /* its planes */
} Desk;

static Desk desk_take(const Planes *planes, int64_t patch, int64_t share, int lane, float padding)
{
    const Cells *cells = &planes->cells;
    Desk desk = {{planes->scratch + lane * planes->lane_bytes}, patch_at(cells, patch)};
    desk.source = sheet_take(&desk.room, &cells->source, &desk.patch, planes->lanes);
    desk.target = sheet_take(&desk.room, &cells->target, &desk.patch, planes->lanes);
    if (desk.source.has_margin)
        ISA_TABLE(sheet_moves)->fill(&desk.source, padding);
    int64_t *places = room_take(&desk.room, cells->taps, sizeof *places);
    cells_list_taps(cells, &desk.source, places);
    desk.taps = (Taps){cells->taps, places, .step = planes->step};
    desk.begin = share * planes->per_task * planes->lanes;
    desk.end = min_int(desk.begin + planes->per_task * planes->lanes, planes->count);
    return desk;
}

static PlaneRun bundle_at(const Planes *planes, float *all, const Side *side, int64_t plane)
{
    int64_t pixels = side->size[0] * side->size[1];
    return (PlaneRun){all + plane * pixels, min_int(planes->lanes, planes->count - plane), pixels};
}

static void load_source(const Planes *planes, const Desk *desk, int64_t plane)
{
    ISA_TABLE(sheet_moves)
        ->load(&desk->source, 0, bundle_at(planes, planes->source, &planes->cells.source, plane));
}

/* A task is a share of the bundles and a patch. */
static void weigh_task(void *context, int64_t task, int lane)
{
    Planes *planes = context;
    const Cells *cells = &planes->cells;
    int64_t patch = peel(&task, cells->patches);
    Desk desk = desk_take(planes, patch, task, lane, 0);
    if (cells_leave_gaps(cells))
        ISA_TABLE(sheet_moves)->fill(&desk.target, 0);
    for (int64_t plane = desk.begin; plane < desk.end; plane += planes->lanes) {
        int64_t channel = plane % planes->channels;
        load_source(planes, &desk, plane);
        for (int64_t number = 0, tap = 0; number < cells->phases; number++) {
            Phase phase = phase_at(cells, number, &desk.target);
            Taps taps = {phase.taps, desk.taps.places + tap,
                         planes->by_tap + tap * planes->step + channel, planes->step};
            ISA_TABLE(plane_loops)
                ->weigh(&desk.target, phase.target, &desk.source, taps, planes->divisor);
            tap += phase.taps;
        }
        if (!ISA_TABLE(sheet_moves)
                 ->store(&desk.target, 0, bundle_at(planes, planes->target, &cells->target, plane),
                         planes->bias ? planes->bias + channel : NULL))
            planes->is_spoiled = true;
    }
}

/* Here a task has all the patches of its share. */
static void correlate_task(void *context, int64_t task, int lane)
{
    const Planes *planes = context;
    for (int64_t patch = 0; patch < planes->cells.patches; patch++) {
        Desk desk = desk_take(planes, patch, task, lane, 0);
        for (int64_t plane = desk.begin; plane < desk.end; plane += planes->lanes) {
            load_source(planes, &desk, plane);
            ISA_TABLE(sheet_moves)
                ->load(&desk.target, 0,
                       bundle_at(planes, planes->target, &planes->cells.target, plane));
            desk.taps.values = planes->by_tap + plane;
            ISA_TABLE(plane_loops)->correlate(&desk.target, &desk.source, desk.taps);
        }
    }
}

/* How far the first tap in the image lies from the start of a window. */
static int64_t skip_padding(const Slide *slide, int axis, int64_t start)
{
    return start < 0 ? round_up(-start, slide->dilation[axis]) : 0;
}

static PixelIndices take_indices(Desk *desk, const Slide *slide)
{
    const Patch *patch = &desk->patch;
    PixelIndices indices;
    uint32_t *corner = indices.corners = room_take(&desk->room, patch->cells, sizeof *corner);
    uint32_t *first = indices.firsts = room_take(&desk->room, patch->cells, sizeof *first);
    uint32_t *tap = indices.distances = room_take(&desk->room, desk->taps.count, sizeof *tap);
    int64_t width = slide->image[1];
    for (int64_t row = patch->first[1]; row < patch->first[1] + patch->count[1]; row++) {
        int64_t y = row * slide->stride[0] - slide->padding[0];
        for (int64_t column = 0; column < patch->count[2]; column++) {
            int64_t x = (patch->first[2] + column) * slide->stride[1] - slide->padding[1];
            *corner++ = (uint32_t)(y * width + x);
            *first++ = (uint32_t)(skip_padding(slide, 0, y) * width + skip_padding(slide, 1, x));
        }
    }
    for (int64_t y = 0; y < slide->kernel[0]; y++) {
        for (int64_t x = 0; x < slide->kernel[1]; x++)
            *tap++ = (uint32_t)(y * slide->dilation[0] * width + x * slide->dilation[1]);
    }
    return indices;
}

static void rectify_source(const Planes *planes, const Desk *desk, int64_t plane)
{
    float center[MOST_LANES], scale[MOST_LANES], shift[MOST_LANES];
    for (int64_t lane = 0, channel = plane % planes->channels; lane < planes->lanes; lane++) {
        center[lane] = planes->map->center[channel];
        scale[lane] = planes->map->scale[channel];
        shift[lane] = planes->map->shift[channel];
        channel = channel + 1 < planes->channels ? channel + 1 : 0;
    }
    ISA_TABLE(plane_loops)->rectify(&desk->source, (ChannelMap){center, scale, shift});
}

static void maximize_task(void *context, int64_t task, int lane)
{
    const Planes *planes = context;
    const SheetMoves *moves = ISA_TABLE(sheet_moves);
    const Side *side = &planes->cells.target;
    int64_t patch = peel(&task, planes->cells.patches);
    Desk desk = desk_take(planes, patch, task, lane, -INFINITY);
    PixelIndices indices = take_indices(&desk, &planes->cells.slide);
    Sheet winners = desk.target;
    winners.values = room_take(&desk.room, winners.floats, sizeof(float));
    for (int64_t plane = desk.begin; plane < desk.end; plane += planes->lanes) {
        load_source(planes, &desk, plane);
        if (planes->map)
            rectify_source(planes, &desk, plane);
        ISA_TABLE(plane_loops)
            ->maximize(&desk.target, winners.values, &desk.source, desk.taps, indices);
        moves->store(&desk.target, 0, bundle_at(planes, planes->target, side, plane), NULL);
        if (planes->indices)
            moves->store(&winners, 0, bundle_at(planes, (float *)planes->indices, side, plane),
                         NULL);
    }
}

static int64_t area(const int64_t size[2])
{
    return size[0] * size[1];
}

void route_to_winners(const Routes *routes, float *images, int64_t plane, int64_t count)
{
    int64_t pixels = routes->pixels, positions = routes->positions;
    for (int64_t end = plane + count; plane < end; plane++, images += pixels) {
        const float *responses = routes->responses + plane * positions;
        const int32_t *indices = routes->indices + plane * positions;
        int64_t ahead = plane + 1 < routes->planes ? min_int(positions, MOST_PREFETCHED) : 0;
        for (int64_t i = positions; i < positions + ahead; i += LINE_FLOATS) {
            __builtin_prefetch(responses + i);
            __builtin_prefetch(indices + i);
        }
        if (routes->paired_rows) {
            ISA_TABLE(plane_loops)
                ->route_pairs(images, responses, indices, pixels, routes->paired_rows,
                              2 * routes->row_positions);
            continue;
        }
        memset(images, 0, pixels * sizeof(float));
        if (routes->may_meet) {
            for (int64_t i = 0; i < positions; i++)
                images[indices[i]] += responses[i];
        } else {
#pragma GCC unroll 4
            for (int64_t i = 0; i < positions; i++)
                memcpy(&images[indices[i]], &responses[i], sizeof(float));
        }
    }
}

/* A task is a share of the bundles. */
static void route_task(void *context, int64_t task, int lane UNUSED)
{
    const Planes *planes = context;
    const Slide *slide = &planes->cells.slide;
    Routes routes = {planes->source,           planes->indices,        planes->count,
                     area(slide->image),       area(slide->positions), slide_overlaps(slide),
                     slide_paired_rows(slide), slide->positions[1]};
    int64_t each = planes->per_task * planes->lanes, first = task * each;
    route_to_winners(&routes, planes->target + first * routes.pixels, first,
                     min_int(each, planes->count - first));
}

static void plan_planes(Planes *planes, const Slide *slide, bool is_reversed)
{
    Cells *cells = &planes->cells;
    *cells = cells_of(slide, is_reversed);
    planes->lanes = ISA_TABLE(sheet_moves)->lanes;
    planes->channels = slide->groups;
    planes->count = slide->batch * slide->groups;
    planes->bundles = ceil_div(planes->count, planes->lanes);
    int64_t cell_floats = (area(cells->source.step) + area(cells->target.step)) * planes->lanes;
    cells_cut(cells, 1, PATCH_FLOATS / cell_floats);
    planes->per_task =
        even_share(planes->bundles, TASK_PIXELS / (cells->patch_cells * cell_floats));
}

static void run_planes(Planes *planes, void (*run)(void *context, int64_t task, int lane))
{
    const Cells *cells = &planes->cells;
    bool has_patch = run == weigh_task || run == maximize_task;
    int64_t each = area(cells->slide.image) / PIXELS_PER_NS +
                   area(cells->slide.positions) * cells->taps / TAPS_PER_NS + 4;
    Work work = {run, planes,
                 ceil_div(planes->bundles, planes->per_task) * (has_patch ? cells->patches : 1),
                 saturating_mul(planes->count, each), .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    planes->lane_bytes = room_for_sheet(cells, &cells->source, planes->lanes) +
                         room_for_sheet(cells, &cells->target, planes->lanes) +
                         room_for(cells->taps, sizeof(int64_t));
    if (run == maximize_task)
        planes->lane_bytes += 2 * room_for(cells->patch_cells, sizeof(uint32_t)) +
                              room_for(cells->taps, sizeof(uint32_t)) +
                              room_for(cells->patch_cells * planes->lanes, sizeof(float));
    planes->scratch = memory_allocate(work.lanes * planes->lane_bytes);
    pool_run(&work);
    memory_free(planes->scratch);
}

static void sum_to_weight(Planes *planes, float *weight)
{
    int64_t taps = planes->cells.taps, channels = planes->channels;
    planes->step = planes->bundles * planes->lanes;
    planes->by_tap = memory_allocate_zeroed(taps * planes->step, sizeof(float));
    run_planes(planes, correlate_task);
    for (int64_t tap = 0; tap < taps && !failed(); tap++) {
        float *sums = planes->by_tap + tap * planes->step;
        ISA_TABLE(sheet_moves)
            ->add_rows(sums, sums + channels, channels, planes->cells.slide.batch - 1, channels);
        for (int64_t channel = 0; channel < channels; channel++)
            weight[channel * taps + tap] = sums[channel];
    }
    memory_free(planes->by_tap);
}

static void weigh_by_channel(Planes *planes, const float *weight, const float *bias)
{
    int64_t taps = planes->cells.taps, *ranks = cells_rank_taps(&planes->cells);
    planes->step = planes->channels + planes->lanes;
    planes->by_tap = temporary_array((taps + 1) * planes->step, sizeof(float));
    if (failed())
        return;
    planes->bias = bias ? planes->by_tap + taps * planes->step : NULL;
    for (int64_t i = 0; i < planes->step; i++) {
        int64_t channel = i % planes->channels;
        for (int64_t tap = 0; tap < taps; tap++)
            planes->by_tap[ranks[tap] * planes->step + i] = weight[channel * taps + tap];
        if (bias)
            planes->bias[i] = bias[channel];
    }
    run_planes(planes, weigh_task);
}

bool convolve_depthwise(const Convolving *job)
{
    bool is_reversed = job->target == SLIDE_TO_IMAGES;
    Planes planes = {.source = is_reversed ? job->responses : job->images,
                     .target = is_reversed ? job->images : job->responses,
                     .divisor = 1};
    plan_planes(&planes, &job->slide, is_reversed);
    if (job->target == SLIDE_TO_WEIGHT)
        sum_to_weight(&planes, job->weight);
    else
        weigh_by_channel(&planes, job->weight, job->bias);
    return !planes.is_spoiled;
}

void cpu_avg_pool(const Launch *launch, void *const *data)
{
    bool is_reversed = launch->variant == SLIDE_TO_IMAGES;
    float factors[MOST_LANES], divisor = (float)launch->reals[0];
    for (int lane = 0; lane < MOST_LANES; lane++)
        factors[lane] = is_reversed ? 1 / divisor : 1;
    Planes planes = {.source = data[1],
                     .target = data[0],
                     .by_tap = factors,
                     .divisor = is_reversed ? 1 : divisor};
    Slide slide = slide_of(launch);
    plan_planes(&planes, &slide, is_reversed);
    planes.channels = 1; /* all have the same factors */
    run_planes(&planes, weigh_task);
}

void run_max_pool(const Launch *launch, void *const *data, int32_t *indices, const ChannelMap *map)
{
    Planes planes = {.source = data[1], .target = data[0], .map = map};
    planes.indices = indices;
    Slide slide = slide_of(launch);
    plan_planes(&planes, &slide, false);
    run_planes(&planes, launch->variant == SLIDE_TO_RESPONSES ? maximize_task : route_task);
}

void cpu_max_pool(const Launch *launch, void *const *data)
{
    run_max_pool(launch, data, data[slide_roles(launch).weight], NULL);
}
