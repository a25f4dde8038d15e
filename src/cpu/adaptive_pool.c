/* KERNEL_ADAPTIVE_POOL and KERNEL_ADAPTIVE_WINNERS. Each row of windows goes through one line as
 * wide as the image, so the work down its columns is in vectors. */
#include <string.h>

#include "base/memory.h"
#include "base/object.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/simd/fold.h"
#include "cpu/simd/sheets.h"

enum { TASK_FLOATS = 16 << 10 };

typedef struct Extent {
    int64_t first, count;
} Extent;

typedef struct Plan {
    bool is_forward;
    float *responses, *images;
    int64_t *winners; /* in place of the responses, or NULL */
    const int64_t *image, *positions;
    Extent *extents[2]; /* of the windows along each axis */
    int64_t planes, per_task;
    float *lines;
    int64_t lane_floats;
} Plan;

static void average_row(const Plan *plan, float *responses, const float *pixels, int64_t rows,
                        float *line)
{
    ISA_TABLE(sheet_moves)->add_rows(line, pixels, plan->image[1], rows, plan->image[1]);
    for (int64_t i = 0; i < plan->positions[1]; i++) {
        Extent across = plan->extents[1][i];
        double sum = 0;
        for (int64_t x = across.first; x < across.first + across.count; x++)
            sum += line[x];
        responses[i] = (float)(sum / (double)(rows * across.count));
    }
}

static void spread_row(const Plan *plan, const float *responses, float *pixels, int64_t rows,
                       float *line)
{
    for (int64_t i = 0; i < plan->positions[1]; i++) {
        Extent across = plan->extents[1][i];
        float share = responses[i] / (float)(rows * across.count);
        for (int64_t x = across.first; x < across.first + across.count; x++)
            line[x] += share;
    }
    for (int64_t y = 0; y < rows; y++)
        ISA_TABLE(sheet_moves)->add_rows(pixels + y * plan->image[1], line, plan->image[1], 1, 0);
}

/* Only the columns that have a window's maximum, or a NaN if it has one, are searched for it. */
static void find_winners(const Plan *plan, int64_t *winners, const float *image, Extent down,
                         float *line)
{
    const Folds *folds = ISA_TABLE(folds);
    int64_t width = plan->image[1];
    const float *pixels = image + down.first * width;
    folds->across(REDUCE_MAX, line, pixels, down.count, width, width);
    for (int64_t i = 0; i < plan->positions[1]; i++) {
        Extent across = plan->extents[1][i];
        float best[LINE_FLOATS];
        folds->along(REDUCE_MAX, best, line + across.first, 1, across.count, 0);
        int64_t winner = down.count * width;
        for (int64_t x = across.first; x < across.first + across.count; x++) {
            if (line[x] == *best || line[x] != line[x])
                winner =
                    min_int(winner, folds->find(pixels + x, down.count, width, *best) * width + x);
        }
        winners[i] = down.first * width + winner;
    }
}

static void planes_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    float *line = plan->lines + lane * plan->lane_floats;
    int64_t width = plan->image[1], end = min_int((task + 1) * plan->per_task, plan->planes);
    for (int64_t plane = task * plan->per_task; plane < end; plane++) {
        float *image = plan->images + plane * plan->image[0] * width;
        if (!plan->is_forward)
            memset(image, 0, plan->image[0] * width * sizeof(float));
        for (int64_t i = 0; i < plan->positions[0]; i++) {
            Extent down = plan->extents[0][i];
            int64_t first = (plane * plan->positions[0] + i) * plan->positions[1];
            if (plan->winners) {
                find_winners(plan, plan->winners + first, image, down, line);
                continue;
            }
            float *row = plan->responses + first;
            memset(line, 0, width * sizeof(float));
            if (plan->is_forward)
                average_row(plan, row, image + down.first * width, down.count, line);
            else
                spread_row(plan, row, image + down.first * width, down.count, line);
        }
    }
}

static Extent *list_extents(int64_t size, int64_t windows)
{
    Extent *extents = temporary_array(windows, sizeof *extents);
    for (int64_t i = 0; extents && i < windows; i++) {
        int64_t first = i * size / windows;
        extents[i] = (Extent){first, ceil_div((i + 1) * size, windows) - first};
    }
    return extents;
}

void cpu_adaptive_pool(const Launch *launch, void *const *data)
{
    SlideRoles roles = slide_roles(launch);
    const int64_t *images = launch->operands[roles.images].shape, *image = images + 2;
    const int64_t *positions = launch->operands[roles.responses].shape + 2;
    int64_t each = image[0] * image[1] + positions[0] * positions[1];
    Plan plan = {launch->variant == SLIDE_TO_RESPONSES,
                 data[roles.responses],
                 data[roles.images],
                 launch->kernel == KERNEL_ADAPTIVE_WINNERS ? data[0] : NULL,
                 image,
                 positions,
                 {list_extents(image[0], positions[0]), list_extents(image[1], positions[1])},
                 .planes = images[0] * images[1],
                 .per_task = ceil_div(TASK_FLOATS, each),
                 .lane_floats = round_up(image[1], LINE_FLOATS)};
    Work work = {planes_task, &plan, ceil_div(plan.planes, plan.per_task), plan.planes * each / 2,
                 .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    plan.lines = memory_allocate(work.lanes * plan.lane_floats * (int64_t)sizeof(float));
    pool_run(&work);
    memory_free(plan.lines);
}
