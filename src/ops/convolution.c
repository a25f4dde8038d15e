/* The checks and the geometry of convolutions. convolve.c computes them. */
#include "ops/convolve.h"

/* A convolution as the user gave it. */
typedef struct Arguments {
    int axes;
    Tensor *input, *weight, *bias;
    Ints stride, padding, dilation;
    int64_t groups;
} Arguments;

static bool check_channels(const Arguments *given, bool is_transposed)
{
    const Tensor *weight = given->weight;
    int64_t groups = given->groups, channels = size_of(given->input, -1 - given->axes);
    if (groups < 1 || size_of(weight, 0) < groups || size_of(weight, 0) % groups != 0)
        return fail(WK_ERROR_VALUE,
                    "groups is %" PRId64 ", but it must be positive and divide the first size of "
                    "weight %s, which cannot be 0",
                    groups, SHAPE_TEXT(weight));
    int64_t first = size_of(weight, 0), second = saturating_mul(size_of(weight, 1), groups);
    if (channels != (is_transposed ? first : second))
        return fail(WK_ERROR_SHAPE,
                    "input has %" PRId64 " channels but weight expects %" PRId64 " (input %s, "
                    "weight %s, groups %" PRId64 "); the channels come before the %s",
                    channels, is_transposed ? first : second, SHAPE_TEXT(given->input),
                    SHAPE_TEXT(weight), groups, given->axes == 1 ? "length" : "height and width");
    return check_sizes(given->bias, "bias", INTS(is_transposed ? second : first),
                       "one value for each channel of the result");
}

/* Checks all but the input's rank and size. */
static Convolution take_convolution(const Arguments *given, bool is_transposed)
{
    const Tensor *input = given->input, *weight = given->weight;
    if (input->dtype == WK_BOOL)
        fail(WK_ERROR_TYPE, "bool tensors cannot be convolved; convert them first");
    check_ndim(weight, given->axes + 2, given->axes + 2, "weight");
    check_same_dtype(input, "input", weight, "weight");
    check_same_dtype(input, "input", given->bias, "bias");
    check_channels(given, is_transposed);
    SlidingArguments window = {ints_slice(shape_of(weight), 2, weight->ndim), given->stride,
                               given->padding, given->dilation};
    return (Convolution){sliding_from(given->axes, window), given->groups};
}

static Tensor *weight_for_images(const Arguments *given)
{
    return given->axes == 1 ? op_unsqueeze(given->weight, 2) : given->weight;
}

/* An odd amount of padding has its extra pixel at the end. */
static void keep_size(Sliding *sliding, const Tensor *images)
{
    if (sliding->window.stride[0] > 1 || sliding->window.stride[1] > 1)
        fail(WK_ERROR_VALUE,
             "padding \"same\" needs a stride of 1, not %s; give the padding as numbers",
             AXES_TEXT(sliding, sliding->window.stride));
    for (int axis = 0; axis < 2; axis++) {
        sliding->image[axis] = sliding->positions[axis] = size_of(images, 2 + axis);
        sliding->window.padding[axis] = (sliding_span(sliding, axis) - 1) / 2;
    }
}

static Tensor *convolution_of(Arguments given, bool keeps_size)
{
    Tensor *images = as_images(given.input, given.axes);
    Convolution convolution = take_convolution(&given, false);
    if (keeps_size)
        keep_size(&convolution.sliding, images);
    else
        sliding_fit(&convolution.sliding, size_of(images, 2), size_of(images, 3), false);
    if (failed())
        return tensor_failed();
    Tensor *out =
        convolve_to_responses(images, weight_for_images(&given), given.bias, &convolution);
    return from_images(out, given.input, given.axes);
}

Tensor *op_conv1d(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, Ints padding,
                  Ints dilation, int64_t groups)
{
    return convolution_of((Arguments){1, input, weight, bias, stride, padding, dilation, groups},
                          false);
}

Tensor *op_conv2d(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, Ints padding,
                  Ints dilation, int64_t groups)
{
    return convolution_of((Arguments){2, input, weight, bias, stride, padding, dilation, groups},
                          false);
}

Tensor *op_conv1d_padded(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, int padding,
                         Ints dilation, int64_t groups)
{
    return convolution_of((Arguments){1, input, weight, bias, stride, INTS(0), dilation, groups},
                          padding == WK_CONV_PADDING_SAME);
}

Tensor *op_conv2d_padded(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, int padding,
                         Ints dilation, int64_t groups)
{
    return convolution_of((Arguments){2, input, weight, bias, stride, INTS(0), dilation, groups},
                          padding == WK_CONV_PADDING_SAME);
}

/* Finds the image in which the window has the positions of `responses`. */
static bool fit_image(Sliding *sliding, const Tensor *responses, Ints output_padding)
{
    const Window *window = &sliding->window;
    int64_t extra[2];
    take_axes(output_padding, "output_padding", sliding->axes, 0, extra);
    for (int axis = 0; axis < 2; axis++) {
        if (extra[axis] >= max_int(window->stride[axis], window->dilation[axis]))
            fail(WK_ERROR_VALUE,
                 "output_padding is %s, but it must be less than the stride %s or the dilation %s",
                 INTS_TEXT(output_padding), AXES_TEXT(sliding, window->stride),
                 AXES_TEXT(sliding, window->dilation));
        int64_t positions = sliding->positions[axis] = size_of(responses, 2 + axis);
        int64_t beyond = sliding_span(sliding, axis) + extra[axis] - 2 * window->padding[axis];
        sliding->image[axis] =
            saturating_add(saturating_mul(positions - 1, window->stride[axis]), beyond);
    }
    if (min_int(sliding->image[0], sliding->image[1]) < 1 ||
        min_int(sliding->positions[0], sliding->positions[1]) < 1)
        fail(WK_ERROR_SHAPE,
             "an input of size %s with padding %s gives a result of size %s, but neither may be "
             "empty; use less padding or a larger input",
             AXES_TEXT(sliding, sliding->positions), AXES_TEXT(sliding, window->padding),
             AXES_TEXT(sliding, sliding->image));
    return !failed();
}

static Tensor *transposed_convolution_of(Arguments given, Ints output_padding)
{
    Tensor *responses = as_images(given.input, given.axes);
    Convolution convolution = take_convolution(&given, true);
    if (!fit_image(&convolution.sliding, responses, output_padding))
        return tensor_failed();
    Tensor *out = convolve_to_images(responses, weight_for_images(&given), &convolution);
    if (given.bias)
        out = op_add_(out, along_channels(given.bias, 4), NULL);
    return from_images(out, given.input, given.axes);
}

Tensor *op_conv_transpose1d(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, Ints padding,
                            Ints output_padding, int64_t groups, Ints dilation)
{
    return transposed_convolution_of(
        (Arguments){1, input, weight, bias, stride, padding, dilation, groups}, output_padding);
}

Tensor *op_conv_transpose2d(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, Ints padding,
                            Ints output_padding, int64_t groups, Ints dilation)
{
    return transposed_convolution_of(
        (Arguments){2, input, weight, bias, stride, padding, dilation, groups}, output_padding);
}
