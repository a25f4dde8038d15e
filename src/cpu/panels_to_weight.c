/* Convolution by panels to the weight. Each part of the patches sums into bricks of its own, which
 * are then added in order. */
#include "cpu/panels.h"

enum {
    WIDEST_SLICE = 96,
    FEWEST_PART_CELLS = 192, /* that repay a part's bricks */
    ADDED_PER_NS = 4
};

static int64_t slice_panels(const Panels *plan)
{
    return ceil_div(plan->panels, plan->slices);
}

/* Of the sums for one panel at each of Winograd's points, which a task keeps before its desk. */
static int64_t point_floats(const Panels *plan)
{
    return plan->is_winograd ? WINOGRAD_POINTS * plan->block * plan->width : 0;
}

static void add_taps(const Panels *plan, const Desk *desk, PanelProduct product)
{
    product.a = desk->source.values;
    product.a_terms = desk->source.corners;
    product.b = desk->target.values;

    /* A block that is not full leaves a gap after each tap. */
    int64_t turns = desk->planes == plan->block ? 1 : plan->cells.taps;
    product.rows = plan->cells.taps / turns * desk->planes;
    for (int64_t turn = 0; turn < turns; turn++) {
        product.a_rows = desk->terms + turn * desk->planes;
        ISA_TABLE(panel_loops)->multiply(&product);
        product.out += plan->block * plan->width;
    }
}

static void add_points(const Panels *plan, const Desk *desk, PanelProduct product)
{
    ISA_TABLE(winograd)->from_target(desk->target_points, &desk->target);
    product.rows = desk->planes;
    product.a_rows = plan->by_one;
    product.a_terms = plan->by_depth;
    for (int point = 0; point < WINOGRAD_POINTS; point++) {
        product.a = desk->source_points.values + point * desk->source_points.stride;
        product.b = desk->target_points.values + point * desk->target_points.stride;
        ISA_TABLE(panel_loops)->multiply(&product);
        product.out += plan->block * plan->width;
    }
}

/* A task is a part, a group, a block and a slice. */
static void sum_task(void *context, int64_t task, int lane)
{
    const Panels *plan = context;
    int64_t slice = peel(&task, plan->slices), first = slice * plan->panels / plan->slices;
    int64_t panels = (slice + 1) * plan->panels / plan->slices - first;
    float *bricks = plan->bricks + (task * plan->panels + first) * plan->brick_floats;
    int64_t block = peel(&task, plan->blocks), group = peel(&task, plan->cells.slide.groups);
    Room room = {plan->scratch + lane * plan->lane_bytes};
    float *points = room_take(&room, panels * point_floats(plan), sizeof(float));
    int64_t begin = task * plan->cells.patches / plan->parts;
    for (int64_t patch = begin; patch < (task + 1) * plan->cells.patches / plan->parts; patch++) {
        Desk desk = desk_take(plan, room, patch, group, block);
        if (desk.target.has_margin)
            ISA_TABLE(sheet_moves)->fill(&desk.target, 0);
        for (int64_t i = 0; i < panels; i++) {
            for (int64_t image = 0; image < desk.patch.count[0]; image++)
                ISA_TABLE(sheet_moves)
                    ->load(&desk.target, image, desk_target_planes(plan, &desk, image, first + i));
            PanelProduct product = {.columns = panel_columns(plan, first + i),
                                    .terms = desk.patch.cells,
                                    .out = plan->is_winograd ? points + i * point_floats(plan)
                                                             : bricks + i * plan->brick_floats,
                                    .out_rows = plan->by_width,
                                    .b_step = plan->width,
                                    .adds = patch > begin};
            (plan->is_winograd ? add_points : add_taps)(plan, &desk, product);
        }
    }
    for (int64_t i = 0; plan->is_winograd && i < panels; i++)
        ISA_TABLE(winograd)->to_taps(
            (Points){points + i * point_floats(plan), plan->block * plan->width},
            bricks + i * plan->brick_floats);
}

/* A task is a group, a block and a panel. */
static void total_task(void *context, int64_t task, int lane UNUSED)
{
    Panels *plan = context;
    const Slide *slide = &plan->cells.slide;
    float *brick = plan->bricks + task * plan->brick_floats;
    int64_t part_floats = slide->groups * plan->blocks * plan->panels * plan->brick_floats;
    if (plan->parts > 1)
        ISA_TABLE(sheet_moves)
            ->add_rows(brick, brick + part_floats, plan->brick_floats, plan->parts - 1,
                       part_floats);
    int64_t panel = peel(&task, plan->panels), channel = peel(&task, plan->blocks) * plan->block;
    int64_t filter = task * slide->filters + panel * plan->width, taps = plan->cells.taps;
    Sheet sheet = brick_sheet(plan, brick, min_int(plan->block, slide->channels - channel));
    PlaneRun filters = {plan->job->weight + (filter * slide->channels + channel) * taps,
                        panel_columns(plan, panel), slide->channels * taps};
    if (!ISA_TABLE(sheet_moves)->store(&sheet, 0, filters, NULL))
        plan->is_spoiled = true;
}

Steps steps_to_weight(Panels *plan)
{
    const Cells *cells = &plan->cells;
    int64_t blocks = cells->slide.groups * plan->blocks, nanoseconds = plan->job->nanoseconds;
    int64_t all = cells->count[0] * cells->count[1] * cells->count[2];
    plan->slices = ceil_div(plan->panels, max_int(WIDEST_SLICE / plan->width, 1));
    plan->parts = 1;
    while (plan->parts * blocks * plan->slices < ENOUGH_TASKS &&
           2 * plan->parts <= min_int(cells->patches, ceil_div(all, FEWEST_PART_CELLS)))
        plan->parts *= 2;
    plan->brick_floats = cells->taps * plan->block * plan->width;
    int64_t tasks = plan->parts * blocks * plan->slices;
    int64_t bricks = plan->parts * blocks * plan->panels;
    return (Steps){
        {sum_task, plan, tasks, nanoseconds, pool_lanes(tasks, nanoseconds), true},
        {total_task, plan, blocks * plan->panels, bricks * plan->brick_floats / ADDED_PER_NS},
        bricks,
        room_for(slice_panels(plan) * point_floats(plan), sizeof(float))};
}
