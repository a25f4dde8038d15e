/* Laying out stages. */
#include "cpu/stage.h"

#include "base/object.h"

/* Rows are padded to whole vectors, which spares additions into them a stall, unless there are more
 * phases than this to pad. */
enum { MOST_PADDED_PHASES = 4 };

static void choose_patches(StagePlan *plan, int64_t most)
{
    const int64_t *positions = plan->slide.positions;
    plan->patch[0] = even_share(positions[0], most / positions[1]);
    plan->patch[1] = min_int(round_up(even_share(positions[1], most), STAGE_SLACK), positions[1]);
    plan->patches_across = ceil_div(positions[1], plan->patch[1]);
    plan->patches = ceil_div(positions[0], plan->patch[0]) * plan->patches_across;
}

bool stage_plan(StagePlan *plan, const Slide *slide, int64_t most)
{
    *plan =
        (StagePlan){*slide, slide->kernel[0] * slide->kernel[1], slide->image[0] * slide->image[1],
                    slide->positions[0] * slide->positions[1]};
    choose_patches(plan, most);
    int64_t stride = slide->stride[1];
    plan->phases = min_int(stride, max_int(slide_reach(slide, 1, 1), 2));
    plan->pitch = round_up(ceil_div(slide_reach(slide, 1, plan->patch[1]), stride),
                           plan->phases <= MOST_PADDED_PHASES ? STAGE_SLACK : 1);
    plan->phase_floats = slide_reach(slide, 0, plan->patch[0]) * plan->pitch;
    plan->floats = round_up(plan->phases * plan->phase_floats, STAGE_SLACK) + STAGE_SLACK;
    plan->offsets = temporary_array(plan->taps, sizeof *plan->offsets);
    for (int64_t tap = 0; plan->offsets && tap < plan->taps; tap++) {
        int64_t y = tap / slide->kernel[1] * slide->dilation[0];
        int64_t x = tap % slide->kernel[1] * slide->dilation[1];
        plan->offsets[tap] = x % stride * plan->phase_floats + y * plan->pitch + x / stride;
    }
    return plan->offsets != NULL;
}

Stage stage_at(const StagePlan *plan, int64_t patch, float *values)
{
    const Slide *slide = &plan->slide;
    const int64_t first[] = {patch / plan->patches_across * plan->patch[0],
                             patch % plan->patches_across * plan->patch[1]};
    const int64_t size[] = {min_int(plan->patch[0], slide->positions[0] - first[0]),
                            min_int(plan->patch[1], slide->positions[1] - first[1])};
    Stage stage = {plan, .rows = size[0], .columns = size[1],
                   .first = first[0] * slide->positions[1] + first[1]};
    stage.values = values;
    for (int axis = 0; axis < 2; axis++) {
        int64_t origin = first[axis] * slide->stride[axis] - slide->padding[axis];
        stage.origin[axis] = origin;
        stage.begin[axis] = max_int(-origin, 0);
        stage.end[axis] =
            min_int(slide->image[axis] - origin, slide_reach(slide, axis, size[axis]));
    }
    if (stage.begin[1] >= stage.end[1])
        stage.end[0] = 0;
    return stage;
}
