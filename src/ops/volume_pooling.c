/* Pooling in three dimensions: first each plane, then each line of the results along the depth. */
#include "ops/volume.h"

/* [batch * channels, depth, height, width], in which the planes stand for channels. */
static Tensor *as_planes(Tensor *input)
{
    return op_flatten(as_volumes(input), 0, 1);
}

/* [batch * channels, height * width, depth] */
static Tensor *as_lines(Tensor *planes)
{
    return op_transpose(op_flatten(planes, 2, 3), 1, 2);
}

static Tensor *from_lines(Tensor *lines, const Tensor *planes, const Tensor *input)
{
    Tensor *volumes =
        op_unflatten(op_transpose(lines, 1, 2), 2, ints_slice(shape_of(planes), 2, 4));
    return from_volumes(op_unflatten(volumes, 0, INTS(size_of(input, -5), size_of(input, -4))),
                        input);
}

static Results from_maxima(Results lines, Results planes, const Tensor *input)
{
    Tensor *maxima = from_lines(lines.at[0], planes.at[0], input), *depths = lines.at[1];
    if (!depths || failed())
        return RESULTS(maxima, NULL);
    Tensor *indices = op_add(op_gather(as_lines(planes.at[1]), 2, depths), depths,
                             integer(size_of(input, -2) * size_of(input, -1)));
    return RESULTS(maxima, from_lines(indices, planes.at[0], input));
}

Results op_max_pool3d(Tensor *input, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
                      bool ceil_mode, bool return_indices)
{
    Box box = box_of(
        (SlidingArguments){kernel_size, stride.count ? stride : kernel_size, padding, dilation});
    Results planes =
        op_max_pool2d(as_planes(input), box.plane.kernel_size, box.plane.stride, box.plane.padding,
                      box.plane.dilation, ceil_mode, return_indices);
    Results lines = op_max_pool1d(as_lines(planes.at[0]), box.depth.kernel_size, box.depth.stride,
                                  box.depth.padding, box.depth.dilation, ceil_mode, return_indices);
    return from_maxima(lines, planes, input);
}

Tensor *op_avg_pool3d(Tensor *input, Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                      bool count_include_pad, MaybeInt divisor_override)
{
    check_float(input, "input");
    Box box = box_of(
        (SlidingArguments){kernel_size, stride.count ? stride : kernel_size, padding, INTS(1)});
    Tensor *planes =
        op_avg_pool2d(as_planes(widened(input)), box.plane.kernel_size, box.plane.stride,
                      box.plane.padding, ceil_mode, count_include_pad, divisor_override);
    if (failed())
        return tensor_failed();
    Tensor *lines =
        op_avg_pool2d(op_unsqueeze(as_lines(planes), 2), INTS(1, box.depth.kernel_size.at[0]),
                      INTS(1, box.depth.stride.at[0]), INTS(0, box.depth.padding.at[0]), ceil_mode,
                      count_include_pad, (MaybeInt){divisor_override.is_present, 1});
    return cast(from_lines(op_squeeze(lines, INTS(2)), planes, input), input->dtype);
}

Results op_adaptive_max_pool3d(Tensor *input, Ints output_size, bool return_indices)
{
    Parts size = parts_of(output_size, "output_size");
    Results planes = op_adaptive_max_pool2d(as_planes(input), size.plane, return_indices);
    return from_maxima(op_adaptive_max_pool1d(as_lines(planes.at[0]), size.depth, return_indices),
                       planes, input);
}

Tensor *op_adaptive_avg_pool3d(Tensor *input, Ints output_size)
{
    Parts size = parts_of(output_size, "output_size");
    Tensor *planes = op_adaptive_avg_pool2d(as_planes(widened(input)), size.plane);
    Tensor *lines = op_adaptive_avg_pool1d(as_lines(planes), size.depth);
    return cast(from_lines(lines, planes, input), input->dtype);
}
