/* A stage is a copy of what a patch of window positions sees of one plane of an image. It includes
 * the padding, and its columns are dealt into a phase for each remainder of the stride. So at any
 * one tap a row of positions sees consecutive values, and no loop over them has an edge to mind. */
#ifndef WICK_CPU_STAGE_H
#define WICK_CPU_STAGE_H

#include "cpu/sheet.h"

/* Loops may run this many floats past the last position of a row. */
enum { STAGE_SLACK = 16 };

typedef struct StagePlan {
    Slide slide;
    int64_t taps, pixels, positions; /* of a window, and of a plane of images and of responses */

    /* A patch is whole rows or part of one, so its positions are consecutive. */
    int64_t patch[2]; /* the size of the largest */
    int64_t patches_across, patches;

    int64_t phases, pitch, phase_floats;
    int64_t floats;   /* a whole number of cache lines */
    int64_t *offsets; /* for each tap, of what the patch's first position sees */
} StagePlan;

typedef struct Stage {
    const StagePlan *plan;
    float *values;
    int64_t rows, columns;
    int64_t first;     /* position of the patch, counted through its plane */
    int64_t origin[2]; /* the pixel in its corner, which may be outside the image */

    /* What of it is in the image, counted from the origin. */
    int64_t begin[2], end[2];
} Stage;

/* Cuts the positions into patches of about `most`. The call holds the offsets. */
bool stage_plan(StagePlan *plan, const Slide *slide, int64_t most);

/* `values` has room for the plan's floats. */
Stage stage_at(const StagePlan *plan, int64_t patch, float *values);

#endif
