/* Convolution in three dimensions, composed of that over planes. */
#include "ops/view.h"
#include "ops/volume.h"

static Box take_weight(const Tensor *input, const Tensor *weight, int64_t channels,
                       SlidingArguments given)
{
    check_ndim(weight, 5, 5, "weight");
    if (size_of(input, -4) != channels)
        fail(WK_ERROR_SHAPE,
             "input has %" PRId64 " channels but weight expects %" PRId64 " (input %s, weight %s); "
             "the channels come before the depth",
             size_of(input, -4), channels, SHAPE_TEXT(input), SHAPE_TEXT(weight));
    given.kernel_size = ints_slice(shape_of(weight), 2, 5);
    return box_of(given);
}

/* The planes under each position of the kernel become the channels of one image. */
Tensor *op_conv3d(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, Ints padding,
                  Ints dilation, int64_t groups)
{
    Tensor *volumes = as_volumes(input);
    Box box = take_weight(input, weight, saturating_mul(size_of(weight, 1), max_int(groups, 1)),
                          (SlidingArguments){NO_INTS, stride, padding, dilation});
    Sliding depth = sliding_from(1, box.depth);
    if (!sliding_fit(&depth, 1, size_of(volumes, 2), false))
        return tensor_failed();
    int64_t margin = depth.window.padding[1];
    if (margin > 0)
        volumes = op_pad(volumes, INTS(0, 0, 0, 0, margin, margin), WK_PAD_MODE_CONSTANT, NULL);
    Tensor *spans = op_unfold(volumes, 2, sliding_span(&depth, 1), depth.window.stride[1]);
    Tensor *taps = op_slice(spans, -1, NO_INT, NO_INT, depth.window.dilation[1]);
    Tensor *images = op_flatten(op_permute(taps, INTS(0, 2, 1, 5, 3, 4)), 2, 3);
    Tensor *out = op_conv2d(op_flatten(images, 0, 1), op_flatten(weight, 1, 2), bias,
                            box.plane.stride, box.plane.padding, box.plane.dilation, groups);
    out = op_unflatten(out, 0, ints_slice(shape_of(images), 0, 2));
    return from_volumes(op_transpose(out, 1, 2), input);
}

/* An odd amount of padding has its extra element at the end. */
Tensor *op_conv3d_padded(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, int padding,
                         Ints dilation, int64_t groups)
{
    if (padding == WK_CONV_PADDING_VALID || weight->ndim != 5 || input->ndim < 4 || input->ndim > 5)
        return op_conv3d(input, weight, bias, stride, INTS(0), dilation, groups);
    if (ints_product(stride) != 1)
        fail(WK_ERROR_VALUE,
             "padding \"same\" needs a stride of 1, not %s; give the padding as numbers",
             INTS_TEXT(stride));
    Box box =
        box_of((SlidingArguments){ints_slice(shape_of(weight), 2, 5), stride, INTS(0), dilation});
    Sliding depth = sliding_from(1, box.depth), plane = sliding_from(2, box.plane);
    int64_t spans[] = {sliding_span(&plane, 1), sliding_span(&plane, 0), sliding_span(&depth, 1)};
    Shape margins = {0};
    for (int axis = 0; axis < 3; axis++)
        shape_extend(&margins, INTS((spans[axis] - 1) / 2, spans[axis] / 2));
    return op_conv3d(op_pad(input, shape_ints(&margins), WK_PAD_MODE_CONSTANT, NULL), weight, bias,
                     stride, INTS(0), dilation, groups);
}

/* Adds `planes` [batch, channels, positions, kernel, height, width] up where each lands in depth.
 */
static Tensor *stacked_in_depth(Tensor *planes, const Sliding *depth, int64_t extra)
{
    int64_t count = size_of(planes, 2), stride = depth->window.stride[1];
    int64_t margin = depth->window.padding[1];
    int64_t full =
        saturating_add(saturating_mul(count - 1, stride), sliding_span(depth, 1) + extra);
    if (extra >= max_int(stride, depth->window.dilation[1]) || count < 1 || full <= 2 * margin)
        return fail_tensor(WK_ERROR_VALUE,
                           "a depth of %" PRId64 " with padding %" PRId64
                           " must give a result that "
                           "is not empty, and its output_padding, %" PRId64 ", must be less than "
                           "the stride or the dilation",
                           count, margin, extra);
    Tensor *starts = mul(tensor_positions(count, device_of(planes)), integer(stride));
    Tensor *places =
        op_add(op_unsqueeze(starts, 1), tensor_positions(depth->kernel[1], device_of(planes)),
               integer(depth->window.dilation[1]));
    Tensor *sums = zeros_as(planes, INTS(size_of(planes, 0), size_of(planes, 1), full,
                                         size_of(planes, 4), size_of(planes, 5)));
    op_index_add_(sums, 2, op_ravel(places), op_flatten(planes, 2, 3), NULL);
    return op_narrow(sums, 2, margin, full - 2 * margin);
}

Tensor *op_conv_transpose3d(Tensor *input, Tensor *weight, Tensor *bias, Ints stride, Ints padding,
                            Ints output_padding, int64_t groups, Ints dilation)
{
    Tensor *volumes = as_volumes(input);
    Box box = take_weight(input, weight, size_of(weight, 0),
                          (SlidingArguments){NO_INTS, stride, padding, dilation});
    Sliding depth = sliding_from(1, box.depth);
    Parts extra = parts_of(output_padding, "output_padding");
    int64_t extra_depth[2];
    take_axes(extra.depth, "output_padding", 1, 0, extra_depth);
    Tensor *images = op_transpose(volumes, 1, 2);
    Tensor *planes = op_conv_transpose2d(op_flatten(images, 0, 1), op_flatten(weight, 1, 2), NULL,
                                         box.plane.stride, box.plane.padding, extra.plane, groups,
                                         box.plane.dilation);
    planes = op_unflatten(planes, 1, INTS(size_of(planes, 1) / depth.kernel[1], depth.kernel[1]));
    planes = op_unflatten(planes, 0, ints_slice(shape_of(images), 0, 2));
    Tensor *out = stacked_in_depth(op_transpose(planes, 1, 2), &depth, extra_depth[1]);
    check_same_dtype(input, "input", bias, "bias");
    check_sizes(bias, "bias", INTS(size_of(out, 1)), "one value for each channel of the result");
    return from_volumes(bias ? add(out, along_channels(bias, 5)) : out, input);
}
