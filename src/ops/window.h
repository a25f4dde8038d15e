/* A window that slides over images, for convolution and pooling. A signal is an image of one row,
 * so everything here has two axes, of which `axes`, 1 or 2, counts those that the user sees. */
#ifndef WICK_OPS_WINDOW_H
#define WICK_OPS_WINDOW_H

#include "ops/layer.h"
#include "tensor/fused_image.h"

/* Plain data, fit to be a node's settings. The padding is what comes before the image; the number
 * of positions decides how far the window goes beyond its end. */
typedef struct Sliding {
    Window window;
    int64_t kernel[2], image[2], positions[2];
    int axes;
} Sliding;

/* The user's lists, each with one value or one for each axis. */
typedef struct SlidingArguments {
    Ints kernel_size, stride, padding, dilation;
} SlidingArguments;

/* Checks such a list against `lowest` and spreads it over `values`, where an axis that the user
 * does not see gets `lowest`. So does every axis after a failure. */
void take_axes(Ints given, const char *name, int axes, int64_t lowest, int64_t values[2]);

/* Checks the arguments. The image and the positions are left to fill in. */
Sliding sliding_from(int axes, SlidingArguments arguments);

/* Sets the image's size and counts the positions in it, or fails if there is none. `rounds_up` also
 * counts one that hangs over the end of the padding, provided that it starts before that padding.
 */
bool sliding_fit(Sliding *sliding, int64_t height, int64_t width, bool rounds_up);

/* How many pixels the window reaches over along `axis`. */
static inline int64_t sliding_span(const Sliding *sliding, int axis)
{
    return (sliding->kernel[axis] - 1) * sliding->window.dilation[axis] + 1;
}

/* The part of a value for each axis that the user sees, for messages. */
#define AXES_TEXT(sliding, values) INTS_TEXT(ints_slice((Ints){values, 2}, 2 - (sliding)->axes, 2))

/* `input`, whose rank this checks, as [batch, channels, height, width]. */
Tensor *as_images(Tensor *input, int axes);

/* `images` without the dimensions that as_images added to `input`. */
Tensor *from_images(Tensor *images, const Tensor *input, int axes);

/* The shape [batch, channels, kernel..., positions...] of what the window sees of some images. */
Shape columns_shape(const Sliding *sliding, int64_t batch, int64_t channels);

/* What the window sees, with the number `outside` for the padding. It is recorded. */
Tensor *columns_of(Tensor *images, const Sliding *sliding, Tensor *outside);

/* Starts a launch of a fused kernel that slides, with `out` and `in` as its first two operands.
 * Returns false if there is no such kernel for them. */
bool sliding_launch(Launch *launch, Kernel kernel, SlideTo target, const Sliding *sliding,
                    Tensor *out, Tensor *in);

#endif
