/* Planning a convolution by panels, and what its tasks have in common. */
#include "cpu/panels.h"

#include "base/memory.h"
#include "base/object.h"

enum {
    PATCH_FLOATS = 48 << 10,
    FEWEST_CELLS = 64, /* that repay fetching a brick */
    MOST_CELLS = 384,
    WIDEST_BLOCK = 80,

    /* What repays Winograd's transforms. */
    FEWEST_WINOGRAD_PLANES = 8,
    FEWEST_WINOGRAD_CELLS = 48
};

static bool suits_winograd(const Cells *cells, int64_t planes)
{
    const Slide *slide = &cells->slide;
    const int64_t *size = cells->target.size;
    for (int axis = 0; axis < 2; axis++) {
        if (slide->kernel[axis] != 3 || slide->stride[axis] != 1 || slide->dilation[axis] != 1 ||
            size[axis] < 2)
            return false;
    }
    return planes >= FEWEST_WINOGRAD_PLANES &&
           slide->batch * ceil_div(size[0], 2) * ceil_div(size[1], 2) >= FEWEST_WINOGRAD_CELLS;
}

/* An odd number of lines apart, the points do not compete for the same sets of the cache. */
static int64_t points_stride(int64_t cells, int64_t depth)
{
    return round_up(cells * depth, LINE_FLOATS) | LINE_FLOATS;
}

static Points take_points(Room *room, const Sheet *sheet)
{
    int64_t stride = points_stride(sheet->cells, sheet->depth);
    return (Points){room_take(room, WINOGRAD_POINTS * stride, sizeof(float)), stride};
}

static int64_t room_for_desk(const Panels *plan)
{
    const Cells *cells = &plan->cells;
    int64_t points = points_stride(cells->patch_cells, plan->depth) +
                     points_stride(cells->patch_cells, plan->width);
    return room_for_sheet(cells, &cells->source, plan->depth) +
           room_for_sheet(cells, &cells->target, plan->width) +
           (plan->is_winograd ? room_for(WINOGRAD_POINTS * points, sizeof(float))
                              : room_for(cells->taps * plan->block, sizeof(int64_t)));
}

static PlaneRun planes_at(float *planes, const Side *side, int64_t first, int64_t count)
{
    int64_t pixels = side->size[0] * side->size[1];
    return (PlaneRun){planes + first * pixels, count, pixels};
}

/* Counts the groups of all images. */
static int64_t group_number(const Panels *plan, const Desk *desk, int64_t image)
{
    return (desk->patch.first[0] + image) * plan->cells.slide.groups + desk->group;
}

PlaneRun desk_target_planes(const Panels *plan, const Desk *desk, int64_t image, int64_t panel)
{
    return planes_at(plan->target, &plan->cells.target,
                     group_number(plan, desk, image) * plan->target_planes + panel * plan->width,
                     panel_columns(plan, panel));
}

/* From the last, since the taps' places are spread out where they stand. */
static void list_terms(const Panels *plan, const Desk *desk)
{
    cells_list_taps(&plan->cells, &desk->source, desk->terms);
    for (int64_t tap = plan->cells.taps - 1, planes = desk->planes; tap >= 0; tap--) {
        int64_t place = desk->terms[tap], *terms = desk->terms + tap * planes;
        for (int64_t plane = 0; plane < planes; plane++)
            terms[plane] = place + plane;
    }
}

Desk desk_take(const Panels *plan, Room room, int64_t patch, int64_t group, int64_t block)
{
    const Cells *cells = &plan->cells;
    const SheetMoves *moves = ISA_TABLE(sheet_moves);
    Desk desk = {patch_at(cells, patch), group,
                 min_int(plan->block, plan->source_planes - block * plan->block)};
    desk.source = sheet_take(&room, &cells->source, &desk.patch, plan->depth);
    desk.target = sheet_take(&room, &cells->target, &desk.patch, plan->width);
    if (desk.source.has_margin)
        moves->fill(&desk.source, 0);
    for (int64_t image = 0; image < desk.patch.count[0]; image++) {
        int64_t first = group_number(plan, &desk, image) * plan->source_planes;
        moves->load(
            &desk.source, image,
            planes_at(plan->source, &cells->source, first + block * plan->block, desk.planes));
    }
    if (plan->is_winograd) {
        desk.source_points = take_points(&room, &desk.source);
        desk.target_points = take_points(&room, &desk.target);
        ISA_TABLE(winograd)->from_source(desk.source_points, &desk.source);
    } else {
        desk.terms = room_take(&room, cells->taps * plan->block, sizeof(int64_t));
        list_terms(plan, &desk);
    }
    return desk;
}

static void cut_planes(Panels *plan)
{
    bool is_to_weight = plan->job->target == SLIDE_TO_WEIGHT;
    plan->block = even_share(plan->source_planes, is_to_weight ? WIDEST_BLOCK : INT32_MAX);
    plan->blocks = ceil_div(plan->source_planes, plan->block);
    plan->depth = round_up(plan->block, plan->is_winograd ? ISA_TABLE(sheet_moves)->lanes : 4);
    if (!plan->is_winograd && plan->depth % (4 * LINE_FLOATS) == 0)
        plan->depth += 4; /* which spreads one plane's pixels over the sets of the cache */
    plan->width = ISA_TABLE(panel_loops)->width_for(plan->target_planes);
    plan->panels = ceil_div(plan->target_planes, plan->width);
}

static void cut_patches(Panels *plan)
{
    Cells *cells = &plan->cells;
    const int64_t *source = cells->source.step, *target = cells->target.step;
    int64_t points = plan->is_winograd ? WINOGRAD_POINTS : 0;
    int64_t cell_floats = (source[0] * source[1] + points) * plan->depth +
                          (target[0] * target[1] + points) * plan->width;
    int64_t batch = cells->slide.batch;
    int64_t all = batch * ceil_div(cells->target.size[0], target[0]) *
                  ceil_div(cells->target.size[1], target[1]);
    int64_t most = min_int(min_int(PATCH_FLOATS / cell_floats, MOST_CELLS), all / ENOUGH_TASKS);
    cells_cut(cells, batch, max_int(most, FEWEST_CELLS));
}

static int64_t *list_multiples(int64_t count, int64_t step)
{
    int64_t *multiples = temporary_array(count, sizeof *multiples);
    for (int64_t i = 0; multiples && i < count; i++)
        multiples[i] = i * step;
    return multiples;
}

static bool make_lists(Panels *plan)
{
    int64_t taps = plan->cells.taps, *ranks = cells_rank_taps(&plan->cells);
    int64_t longest = max_int(plan->cells.patch_cells, plan->block);
    plan->by_one = list_multiples(longest, 1);
    plan->by_depth = list_multiples(longest, plan->depth);
    plan->by_width = list_multiples(max_int(longest, taps * plan->block), plan->width);
    plan->brick_places = temporary_array(plan->block * taps, sizeof(int64_t));
    if (failed())
        return false;
    for (int64_t plane = 0; plane < plan->block; plane++) {
        for (int64_t tap = 0; tap < taps; tap++)
            plan->brick_places[plane * taps + tap] =
                (ranks[tap] * plan->block + plane) * plan->width;
    }
    return true;
}

bool convolve_by_panels(const Convolving *job)
{
    const Slide *slide = &job->slide;
    bool is_reversed = job->target == SLIDE_TO_IMAGES;
    Panels plan = {job,
                   cells_of(slide, is_reversed),
                   .source = is_reversed ? job->responses : job->images,
                   .target = is_reversed ? job->images : job->responses,
                   .source_planes = is_reversed ? slide->filters : slide->channels,
                   .target_planes = is_reversed ? slide->channels : slide->filters};
    plan.is_winograd = suits_winograd(&plan.cells, plan.source_planes);
    if (plan.is_winograd)
        cells_pair(&plan.cells);
    cut_planes(&plan);
    cut_patches(&plan);
    if (!make_lists(&plan))
        return false;
    Steps steps = job->target == SLIDE_TO_WEIGHT ? steps_to_weight(&plan) : steps_to_planes(&plan);
    int64_t brick_bytes = room_for(steps.bricks * plan.brick_floats, sizeof(float));
    plan.lane_bytes = steps.own_bytes + room_for_desk(&plan);
    int lanes = steps.first.lanes + steps.second.lanes; /* only one of them has any */
    plan.bricks = memory_allocate(saturating_add(brick_bytes, lanes * plan.lane_bytes));
    if (!plan.bricks)
        return false;
    plan.scratch = (char *)plan.bricks + brick_bytes;
    pool_run(&steps.first);
    pool_run(&steps.second);
    memory_free(plan.bricks);
    return !plan.is_spoiled;
}
