/* Laying out cells, patches and sheets. */
#include "cpu/sheet.h"

#include "base/memory.h"
#include "base/object.h"

enum { SHORTEST_ROW = 16 }; /* of a patch, in cells */

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* The pixel that the first position sees at a tap. */
static int64_t tap_pixel(const Slide *slide, int axis, int64_t tap)
{
    return tap * slide->dilation[axis] - slide->padding[axis];
}

static void set_side(Side *side, int axis, int64_t size, int64_t origin, int64_t step, int64_t span)
{
    side->size[axis] = size;
    side->origin[axis] = origin;
    side->step[axis] = step;
    side->span[axis] = span;
}

static void reverse_axis(Cells *cells, int axis)
{
    const Slide *slide = &cells->slide;
    int64_t stride = slide->stride[axis], kernel = slide->kernel[axis];
    int64_t first = -floor_div(tap_pixel(slide, axis, kernel - 1), stride);
    int64_t last = -floor_div(tap_pixel(slide, axis, 0), stride);
    set_side(&cells->source, axis, slide->positions[axis], first, 1, last - first + 1);
    set_side(&cells->target, axis, slide->image[axis], 0, stride, stride);
    while (cells->period[axis] < kernel && cells->period[axis] * slide->dilation[axis] % stride)
        cells->period[axis]++;
}

Cells cells_of(const Slide *slide, bool is_reversed)
{
    Cells cells = {*slide, is_reversed, .taps = slide->kernel[0] * slide->kernel[1],
                   .period = {1, 1}};
    for (int axis = 0; axis < 2; axis++) {
        set_side(&cells.source, axis, slide->image[axis], -slide->padding[axis],
                 slide->stride[axis], slide_reach(slide, axis, 1));
        set_side(&cells.target, axis, slide->positions[axis], 0, 1, 1);
        if (is_reversed)
            reverse_axis(&cells, axis);
    }
    cells.phases = cells.period[0] * cells.period[1];
    return cells;
}

void cells_pair(Cells *cells)
{
    for (int axis = 0; axis < 2; axis++) {
        cells->source.step[axis] = cells->target.step[axis] = cells->target.span[axis] = 2;
        cells->source.span[axis]++;
    }
}

/* Patches overlap in the source. At this many cells, that adds at most half to their size. */
static int64_t fewest_cells(const Cells *cells, int axis)
{
    return 2 * ceil_div(cells->source.span[axis], cells->source.step[axis]) - 1;
}

void cells_cut(Cells *cells, int64_t images, int64_t most)
{
    int64_t *count = cells->count, *patch = cells->patch;
    count[0] = images;
    for (int axis = 0; axis < 2; axis++)
        count[1 + axis] = ceil_div(cells->target.size[axis], cells->target.step[axis]);
    int64_t rows = min_int(fewest_cells(cells, 0), count[1]);
    patch[2] = even_share(count[2], max_int(most / rows, fewest_cells(cells, 1) + SHORTEST_ROW));
    patch[1] = even_share(count[1], max_int(most / patch[2], rows));
    patch[0] = even_share(count[0], most / (count[1] * count[2]));
    cells->patches = cells->patch_cells = 1;
    for (int dim = 0; dim < 3; dim++) {
        cells->patches *= ceil_div(count[dim], patch[dim]);
        cells->patch_cells *= patch[dim];
    }
}

Patch patch_at(const Cells *cells, int64_t number)
{
    Patch patch = {.cells = 1};
    for (int dim = 2; dim >= 0; dim--) {
        int64_t size = cells->patch[dim];
        patch.first[dim] = peel(&number, ceil_div(cells->count[dim], size)) * size;
        patch.count[dim] = min_int(size, cells->count[dim] - patch.first[dim]);
        patch.cells *= patch.count[dim];
    }
    return patch;
}

/* The taps of a phase along one axis, in the order of their pixels in the source. */
typedef struct Comb {
    int64_t count, tap, tap_step, source, source_step, target;
} Comb;

static Comb comb_of(const Cells *cells, int64_t phase, int axis)
{
    const Slide *slide = &cells->slide;
    int64_t kernel = slide->kernel[axis], stride = slide->stride[axis];
    if (!cells->is_reversed)
        return (Comb){kernel, 0, 1, 0, slide->dilation[axis], 0};
    int64_t period = cells->period[axis];
    int64_t tap = kernel - 1 - (axis ? phase % period : phase / cells->period[1]);
    int64_t pixel = tap_pixel(slide, axis, tap), strides = floor_div(pixel, stride);
    return (Comb){tap / period + 1,
                  tap,
                  -period,
                  -strides - cells->source.origin[axis],
                  period * slide->dilation[axis] / stride,
                  pixel - strides * stride};
}

Phase phase_at(const Cells *cells, int64_t number, const Sheet *target)
{
    Comb down = comb_of(cells, number, 0), across = comb_of(cells, number, 1);
    return (Phase){down.count * across.count,
                   down.target * target->pitch + across.target * target->depth};
}

void cells_list_taps(const Cells *cells, const Sheet *source, int64_t *places)
{
    for (int64_t phase = 0; phase < cells->phases; phase++) {
        Comb down = comb_of(cells, phase, 0), across = comb_of(cells, phase, 1);
        for (int64_t y = 0; y < down.count; y++) {
            for (int64_t x = 0; x < across.count; x++)
                *places++ = (down.source + y * down.source_step) * source->pitch +
                            (across.source + x * across.source_step) * source->depth;
        }
    }
}

int64_t *cells_rank_taps(const Cells *cells)
{
    int64_t *ranks = temporary_array(cells->taps, sizeof *ranks), rank = 0;
    for (int64_t phase = 0; ranks && phase < cells->phases; phase++) {
        Comb down = comb_of(cells, phase, 0), across = comb_of(cells, phase, 1);
        for (int64_t y = 0; y < down.count; y++) {
            int64_t row = (down.tap + y * down.tap_step) * cells->slide.kernel[1];
            for (int64_t x = 0; x < across.count; x++)
                ranks[row + across.tap + x * across.tap_step] = rank++;
        }
    }
    return ranks;
}

bool cells_leave_gaps(const Cells *cells)
{
    return cells->is_reversed && cells->phases < cells->slide.stride[0] * cells->slide.stride[1];
}

int64_t room_for(int64_t count, int64_t item_size)
{
    return round_up(count * item_size, MEMORY_ALIGNMENT);
}

void *room_take(Room *room, int64_t count, int64_t item_size)
{
    void *array = room->next;
    room->next += room_for(count, item_size);
    return array;
}

static int64_t side_reach(const Side *side, int axis, int64_t cells)
{
    return (cells - 1) * side->step[axis] + side->span[axis];
}

int64_t room_for_sheet(const Cells *cells, const Side *side, int64_t depth)
{
    int64_t pixels = side_reach(side, 0, cells->patch[1]) * side_reach(side, 1, cells->patch[2]);
    return room_for(cells->patch[0] * pixels * depth, sizeof(float)) +
           room_for(cells->patch_cells, sizeof(int64_t)) + room_for(pixels, sizeof(int64_t));
}

static void list_corners(const Sheet *sheet, const Side *side, const Patch *patch)
{
    int64_t *corner = sheet->corners, step = side->step[1] * sheet->depth;
    for (int64_t image = 0; image < patch->count[0]; image++) {
        for (int64_t y = 0; y < patch->count[1]; y++) {
            int64_t row = image * sheet->image_floats + y * side->step[0] * sheet->pitch;
            for (int64_t x = 0, count = patch->count[2]; x < count; x++)
                *corner++ = row + x * step;
        }
    }
}

Sheet sheet_take(Room *room, const Side *side, const Patch *patch, int64_t depth)
{
    int64_t reach[2], origin[2], begin[2], inside[2];
    for (int axis = 0; axis < 2; axis++) {
        reach[axis] = side_reach(side, axis, patch->count[1 + axis]);
        origin[axis] = side->origin[axis] + patch->first[1 + axis] * side->step[axis];
        begin[axis] = max_int(origin[axis], 0);
        inside[axis] =
            max_int(min_int(origin[axis] + reach[axis], side->size[axis]) - begin[axis], 0);
    }
    int64_t pixels = inside[0] * inside[1];
    Sheet sheet = {.depth = depth,
                   .pitch = reach[1] * depth,
                   .image_floats = reach[0] * reach[1] * depth,
                   .floats = patch->count[0] * reach[0] * reach[1] * depth,
                   .cells = patch->cells,
                   .first = begin[0] * side->size[1] + begin[1],
                   .run = inside[1] == side->size[1] ? pixels : inside[1],
                   .width = side->size[1],
                   .has_margin = pixels < reach[0] * reach[1]};
    sheet.runs = pixels > 0 ? pixels / sheet.run : 0;
    sheet.values = room_take(room, sheet.floats, sizeof(float));
    sheet.corners = room_take(room, sheet.cells, sizeof(int64_t));
    int64_t *place = sheet.places = room_take(room, pixels, sizeof(int64_t));
    for (int64_t y = 0; y < inside[0]; y++) {
        int64_t row = (begin[0] - origin[0] + y) * sheet.pitch + (begin[1] - origin[1]) * depth;
        for (int64_t x = 0; x < inside[1]; x++)
            *place++ = row + x * depth;
    }
    list_corners(&sheet, side, patch);
    return sheet;
}
