/* The arguments and the inputs of operations in three dimensions. */
#include "ops/volume.h"

#include "ops/view.h"

Parts parts_of(Ints given, const char *name)
{
    if (given.count == 3)
        return (Parts){ints_slice(given, 0, 1), ints_slice(given, 1, 3)};
    if (given.count != 1)
        fail(WK_ERROR_VALUE,
             "%s is %s, but it must have one value, or one each for depth, height and width", name,
             INTS_TEXT(given));
    return (Parts){given, given};
}

Box box_of(SlidingArguments given)
{
    Parts kernel = parts_of(given.kernel_size, "kernel_size");
    Parts stride = parts_of(given.stride, "stride"), padding = parts_of(given.padding, "padding");
    Parts dilation = parts_of(given.dilation, "dilation");
    return (Box){{kernel.depth, stride.depth, padding.depth, dilation.depth},
                 {kernel.plane, stride.plane, padding.plane, dilation.plane}};
}

Tensor *as_volumes(Tensor *input)
{
    if (input->ndim != 4 && input->ndim != 5)
        return fail_tensor(WK_ERROR_SHAPE,
                           "input has shape %s, but it must be [batch, channels, depth, height, "
                           "width], or that without the batch",
                           SHAPE_TEXT(input));
    return input->ndim == 4 ? op_unsqueeze(input, 0) : input;
}

Tensor *from_volumes(Tensor *volumes, const Tensor *input)
{
    Tensor *out = contiguous_clone(volumes);
    return input->ndim == 4 ? tape_unview(op_squeeze(out, INTS(0))) : out;
}
