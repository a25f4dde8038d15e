/* A sheet is a copy of a rectangle of several planes, padding included, with the planes' values of
 * each pixel side by side. So a window's loops have planes across their lanes, and meet no edge,
 * stride or short row. */
#ifndef WICK_CPU_SHEET_H
#define WICK_CPU_SHEET_H

#include "tensor/fused_image.h"

/* Along each axis, cell i has `span` pixels from `origin + i * step` on, of a plane's `size`. */
typedef struct Side {
    int64_t size[2], origin[2], step[2], span[2];
} Side;

/* A window's work is cut into cells, which do not overlap in the target and may in the source.
 * From images to responses a cell is one position. In reverse it is one stride of pixels, each of
 * which is a phase with taps of its own, so nothing is scattered. */
typedef struct Cells {
    Slide slide;
    bool is_reversed;
    Side source, target;
    int64_t taps, phases; /* only the phases that have taps count */
    int64_t period[2];    /* from a tap to the next of its phase */

    /* In images, rows and columns of cells. */
    int64_t count[3], patch[3];
    int64_t patches, patch_cells;
} Cells;

typedef struct Patch {
    int64_t first[3], count[3], cells;
} Patch;

typedef struct Sheet {
    float *values;
    int64_t depth, pitch, image_floats, floats; /* of a pixel, a row, an image and the whole */
    int64_t cells;
    int64_t *corners; /* where each cell begins */

    /* What of an image's rectangle is in the plane: runs of pixels, `width` apart from `first` on,
     * with a place in the sheet for each pixel. */
    int64_t first, runs, run, width;
    int64_t *places;
    bool has_margin;
} Sheet;

/* The taps of a phase are consecutive in the order of cells_list_taps. */
typedef struct Phase {
    int64_t taps;
    int64_t target; /* its place in a cell */
} Phase;

Cells cells_of(const Slide *slide, bool is_reversed);

/* Joins cells of one pixel into cells of two by two. */
void cells_pair(Cells *cells);

/* Cuts the cells of so many images into patches of about `most`. */
void cells_cut(Cells *cells, int64_t images, int64_t most);

Patch patch_at(const Cells *cells, int64_t number);
Phase phase_at(const Cells *cells, int64_t number, const Sheet *target);

/* Gives the taps' places in a cell of the source, phase by phase. */
void cells_list_taps(const Cells *cells, const Sheet *source, int64_t *places);

/* The position in that order of each tap of the weight. The call holds them. */
int64_t *cells_rank_taps(const Cells *cells);

/* Whether some pixels of the target are in no phase, and so are 0. */
bool cells_leave_gaps(const Cells *cells);

/* A lane's scratch memory, from which a task takes its arrays. */
typedef struct Room {
    char *next;
} Room;

/* What an array of so many items takes. */
int64_t room_for(int64_t count, int64_t item_size);
void *room_take(Room *room, int64_t count, int64_t item_size);

/* The most that sheet_take takes. */
int64_t room_for_sheet(const Cells *cells, const Side *side, int64_t depth);

/* `depth` is a multiple of 4. The values are not set. */
Sheet sheet_take(Room *room, const Side *side, const Patch *patch, int64_t depth);

/* The size of the fewest equal blocks of at most `most`. */
static inline int64_t even_share(int64_t size, int64_t most)
{
    return ceil_div(size, ceil_div(size, max_int(most, 1)));
}

/* Takes the last coordinate off a row-major index. */
static inline int64_t peel(int64_t *index, int64_t size)
{
    int64_t coordinate = *index % size;
    *index /= size;
    return coordinate;
}

#endif
