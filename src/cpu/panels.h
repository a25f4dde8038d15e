/* Convolution as products of a source sheet, which is read in place at each tap, and panels of the
 * target's planes. With Winograd's transforms there is one such product for each point. */
#ifndef WICK_CPU_PANELS_H
#define WICK_CPU_PANELS_H

#include <stdatomic.h>

#include "base/pool.h"
#include "cpu/convolve.h"
#include "cpu/simd/panel.h"
#include "cpu/simd/sheets.h"
#include "cpu/simd/winograd.h"

enum { ENOUGH_TASKS = 16 };

typedef struct Panels {
    const Convolving *job;
    Cells cells;
    bool is_winograd;
    float *source, *target;
    int64_t source_planes, target_planes; /* in a group */
    int64_t block, blocks;                /* of source planes; there is one unless to the weight */
    int64_t depth, width, panels;         /* of a source sheet, of a panel, and their number */
    int64_t slices, parts; /* into which tasks cut the panels and, to the weight, the patches */

    /* A brick is [taps or points, block, width] of the weight or of its gradient. */
    float *bricks;
    int64_t brick_floats;
    int64_t *brick_places; /* of a filter's elements in the weight, for the planes of a block */

    int64_t *by_one, *by_depth, *by_width; /* multiples of these */
    char *scratch;
    int64_t lane_bytes;
    _Atomic bool is_spoiled; /* something written is not finite */
} Panels;

/* What a task has of one patch, group and block. */
typedef struct Desk {
    Patch patch;
    int64_t group, planes; /* the latter of the block */
    Sheet source, target;
    Points source_points, target_points; /* with Winograd's transforms */
    int64_t *terms; /* without: the places in a source cell of each tap's planes */
} Desk;

/* Takes the desk's arrays, and loads the source. */
Desk desk_take(const Panels *plan, Room room, int64_t patch, int64_t group, int64_t block);

PlaneRun desk_target_planes(const Panels *plan, const Desk *desk, int64_t image, int64_t panel);

static inline int64_t panel_columns(const Panels *plan, int64_t panel)
{
    return min_int(plan->width, plan->target_planes - panel * plan->width);
}

/* A brick as a sheet of one run, whose planes are filters. */
static inline Sheet brick_sheet(const Panels *plan, float *brick, int64_t planes)
{
    return (Sheet){brick, plan->width, .runs = 1, .run = planes * plan->cells.taps,
                   .places = plan->brick_places};
}

/* Each cuts the work, and says how many bricks it needs and how many bytes before each desk. */
typedef struct Steps {
    Work first, second;
    int64_t bricks, own_bytes;
} Steps;

Steps steps_to_planes(Panels *plan);
Steps steps_to_weight(Panels *plan);

#endif
