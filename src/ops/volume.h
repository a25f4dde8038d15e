/* What convolution and pooling in three dimensions share. Both treat the depth apart from the plane
 * of height and width. */
#ifndef WICK_OPS_VOLUME_H
#define WICK_OPS_VOLUME_H

#include "ops/window.h"

/* One of the user's lists, as its part for the depth and its part for the plane. */
typedef struct Parts {
    Ints depth, plane;
} Parts;

/* Fails unless `given` has one value or three. */
Parts parts_of(Ints given, const char *name);

/* The same for all the lists of a window. */
typedef struct Box {
    SlidingArguments depth, plane;
} Box;

Box box_of(SlidingArguments given);

/* `input`, whose rank this checks, as [batch, channels, depth, height, width]. */
Tensor *as_volumes(Tensor *input);

/* A contiguous copy of `volumes`, without the dimension that as_volumes added to `input`. */
Tensor *from_volumes(Tensor *volumes, const Tensor *input);

#endif
