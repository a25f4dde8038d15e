/* Convolution by panels to the responses or to the images, with the weight packed into bricks. */
#include "cpu/panels.h"

enum {
    FEWEST_PANELS = 3, /* that repay a task's own source sheet */
    PACKED_PER_NS = 2
};

/* A task is a group and a panel. */
static void pack_task(void *context, int64_t task, int lane UNUSED)
{
    const Panels *plan = context;
    const Slide *slide = &plan->cells.slide;
    float *brick = plan->bricks + task * plan->brick_floats;
    int64_t panel = peel(&task, plan->panels), taps = plan->cells.taps;
    int64_t terms = slide->channels * taps, columns = panel_columns(plan, panel);
    float *weight = plan->job->weight + task * slide->filters * terms;
    if (plan->cells.is_reversed) { /* each filter is an image, whose planes are the channels */
        Sheet sheet = brick_sheet(plan, brick, 1);
        sheet.image_floats = plan->width;
        weight += panel * plan->width * taps;
        for (int64_t filter = 0; filter < slide->filters; filter++)
            ISA_TABLE(sheet_moves)
                ->load(&sheet, filter, (PlaneRun){weight + filter * terms, columns, taps});
    } else {
        Sheet sheet = brick_sheet(plan, brick, slide->channels);
        ISA_TABLE(sheet_moves)
            ->load(&sheet, 0, (PlaneRun){weight + panel * plan->width * terms, columns, terms});
    }
    if (plan->is_winograd)
        ISA_TABLE(winograd)->from_taps((Points){brick, plan->block * plan->width}, brick);
}

static void multiply_phases(const Panels *plan, const Desk *desk, PanelProduct product)
{
    product.a = desk->source.values;
    product.a_rows = desk->source.corners;
    product.a_terms = desk->terms;
    product.out_rows = desk->target.corners;
    for (int64_t number = 0; number < plan->cells.phases; number++) {
        Phase phase = phase_at(&plan->cells, number, &desk->target);
        product.terms = phase.taps * plan->block;
        product.out = desk->target.values + phase.target;
        ISA_TABLE(panel_loops)->multiply(&product);
        product.a_terms += product.terms;
        product.b += product.terms * plan->width;
    }
}

static void multiply_points(const Panels *plan, const Desk *desk, PanelProduct product)
{
    product.terms = plan->block;
    product.a_rows = plan->by_depth;
    product.a_terms = plan->by_one;
    product.out_rows = plan->by_width;
    for (int point = 0; point < WINOGRAD_POINTS; point++) {
        product.a = desk->source_points.values + point * desk->source_points.stride;
        product.out = desk->target_points.values + point * desk->target_points.stride;
        ISA_TABLE(panel_loops)->multiply(&product);
        product.b += product.terms * plan->width;
    }
    ISA_TABLE(winograd)->to_target(desk->target_points, &desk->target);
}

/* A task is a patch, a group and a slice. */
static void planes_task(void *context, int64_t task, int lane)
{
    Panels *plan = context;
    int64_t slice = peel(&task, plan->slices), group = peel(&task, plan->cells.slide.groups);
    Desk desk = desk_take(plan, (Room){plan->scratch + lane * plan->lane_bytes}, task, group, 0);
    if (cells_leave_gaps(&plan->cells))
        ISA_TABLE(sheet_moves)->fill(&desk.target, 0);
    int64_t end = (slice + 1) * plan->panels / plan->slices;
    for (int64_t panel = slice * plan->panels / plan->slices; panel < end; panel++) {
        PanelProduct product = {desk.patch.cells, panel_columns(plan, panel),
                                .b = plan->bricks +
                                     (group * plan->panels + panel) * plan->brick_floats,
                                .b_step = plan->width};
        (plan->is_winograd ? multiply_points : multiply_phases)(plan, &desk, product);
        const float *bias = plan->job->bias;
        bias = bias ? bias + group * plan->target_planes + panel * plan->width : NULL;
        for (int64_t image = 0; image < desk.patch.count[0]; image++) {
            PlaneRun planes = desk_target_planes(plan, &desk, image, panel);
            if (!ISA_TABLE(sheet_moves)->store(&desk.target, image, planes, bias))
                plan->is_spoiled = true;
        }
    }
}

Steps steps_to_planes(Panels *plan)
{
    int64_t groups = plan->cells.slide.groups, desks = plan->cells.patches * groups;
    int64_t bricks = groups * plan->panels, nanoseconds = plan->job->nanoseconds;
    plan->slices = max_int(min_int(ENOUGH_TASKS / desks, plan->panels / FEWEST_PANELS), 1);
    plan->brick_floats =
        (plan->is_winograd ? WINOGRAD_POINTS : plan->cells.taps) * plan->block * plan->width;
    int64_t tasks = desks * plan->slices;
    return (Steps){{pack_task, plan, bricks, bricks * plan->brick_floats / PACKED_PER_NS},
                   {planes_task, plan, tasks, nanoseconds, pool_lanes(tasks, nanoseconds), true},
                   bricks};
}
