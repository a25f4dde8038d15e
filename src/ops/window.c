/* The geometry of a sliding window, and the operations that lay out what it sees. */
#include "ops/window.h"

/* With the bound, no product of two settings can overflow. */
void take_axes(Ints given, const char *name, int axes, int64_t lowest, int64_t values[2])
{
    if (given.count != 1 && given.count != axes)
        fail(WK_ERROR_VALUE, "%s is %s, but it must have one value%s", name, INTS_TEXT(given),
             axes == 2 ? ", or one each for height and width" : "");
    for (int64_t i = 0; i < given.count; i++) {
        if (given.at[i] < lowest || given.at[i] > INT32_MAX)
            fail(WK_ERROR_VALUE, "%s is %s, but it must be at least %" PRId64 " and below 2^31",
                 name, INTS_TEXT(given), lowest);
    }
    values[0] = failed() || axes == 1 ? lowest : given.at[0];
    values[1] = failed() ? lowest : given.at[given.count - 1];
}

Sliding sliding_from(int axes, SlidingArguments arguments)
{
    Sliding sliding = {.axes = axes};
    take_axes(arguments.kernel_size, "kernel_size", axes, 1, sliding.kernel);
    take_axes(arguments.stride, "stride", axes, 1, sliding.window.stride);
    take_axes(arguments.padding, "padding", axes, 0, sliding.window.padding);
    take_axes(arguments.dilation, "dilation", axes, 1, sliding.window.dilation);
    return sliding;
}

static int64_t count_positions(const Sliding *sliding, int axis, bool rounds_up)
{
    int64_t stride = sliding->window.stride[axis], padding = sliding->window.padding[axis];
    int64_t end = saturating_add(sliding->image[axis], padding);
    int64_t room = saturating_add(end, padding + (rounds_up ? stride - 1 : 0));
    if (room < sliding_span(sliding, axis))
        return 0;
    int64_t last = (room - sliding_span(sliding, axis)) / stride;
    return rounds_up && last * stride >= end ? last : last + 1;
}

bool sliding_fit(Sliding *sliding, int64_t height, int64_t width, bool rounds_up)
{
    sliding->image[0] = height;
    sliding->image[1] = width;
    for (int axis = 0; axis < 2; axis++)
        sliding->positions[axis] = count_positions(sliding, axis, rounds_up);
    if (sliding->positions[0] == 0 || sliding->positions[1] == 0)
        fail(WK_ERROR_SHAPE,
             "a kernel of size %s with dilation %s does not fit in a size of %s with padding %s; "
             "use a smaller kernel, more padding or a larger input",
             AXES_TEXT(sliding, sliding->kernel), AXES_TEXT(sliding, sliding->window.dilation),
             AXES_TEXT(sliding, sliding->image), AXES_TEXT(sliding, sliding->window.padding));
    return !failed();
}

Tensor *as_images(Tensor *input, int axes)
{
    if (input->ndim != axes + 1 && input->ndim != axes + 2)
        return fail_tensor(WK_ERROR_SHAPE,
                           "input has shape %s, but it must be [batch, channels, %s], or that "
                           "without the batch",
                           SHAPE_TEXT(input), axes == 1 ? "length" : "height, width");
    Tensor *batch = input->ndim == axes + 1 ? op_unsqueeze(input, 0) : input;
    return axes == 1 ? op_unsqueeze(batch, 2) : batch;
}

Tensor *from_images(Tensor *images, const Tensor *input, int axes)
{
    Tensor *batch = axes == 1 ? op_squeeze(images, INTS(2)) : images;
    return input->ndim == axes + 1 ? op_squeeze(batch, INTS(0)) : batch;
}

Shape columns_shape(const Sliding *sliding, int64_t batch, int64_t channels)
{
    return shape_from(INTS(batch, channels, sliding->kernel[0], sliding->kernel[1],
                           sliding->positions[0], sliding->positions[1]));
}

bool sliding_launch(Launch *launch, Kernel kernel, SlideTo target, const Sliding *sliding,
                    Tensor *out, Tensor *in)
{
    Slide slide = {0};
    launch_init(launch, kernel, target, WK_FLOAT32);
    for (int axis = 0; axis < 2; axis++) {
        launch->ints[SLIDE_STRIDE + axis] = slide.stride[axis] = sliding->window.stride[axis];
        launch->ints[SLIDE_PADDING + axis] = slide.padding[axis] = sliding->window.padding[axis];
        launch->ints[SLIDE_DILATION + axis] = slide.dilation[axis] = sliding->window.dilation[axis];
        launch->ints[SLIDE_KERNEL + axis] = slide.kernel[axis] = sliding->kernel[axis];
        slide.image[axis] = sliding->image[axis];
        slide.positions[axis] = sliding->positions[axis];
    }
    if (dtype_for_arithmetic(in->dtype) != WK_FLOAT32 || !has_image_size(out) ||
        !has_image_size(in) || !slide_is_compact(&slide))
        return false;
    launch_write(launch, out);
    launch_read(launch, dense(in));
    return launch_is_supported(launch);
}

static BackwardFunction unfold_backward, fold_backward;

Tensor *columns_of(Tensor *images, const Sliding *sliding, Tensor *outside)
{
    Shape shape = columns_shape(sliding, size_of(images, 0), size_of(images, 1));
    Tensor *columns = tensor_new_as(images, shape_ints(&shape));
    run_unfold(columns, images, &sliding->window, outside);
    return RECORD("im2col", unfold_backward, TENSORS(columns), TENSORS(images),
                  WITH_SETTINGS(*sliding));
}

static Tensor *images_of(Tensor *columns, const Sliding *sliding)
{
    Tensor *images = tensor_new_as(columns, INTS(size_of(columns, 0), size_of(columns, 1),
                                                 sliding->image[0], sliding->image[1]));
    run_fold(images, columns, &sliding->window);
    return RECORD("col2im", fold_backward, TENSORS(images), TENSORS(columns),
                  WITH_SETTINGS(*sliding));
}

static void unfold_backward(const Backward *step)
{
    step->input_grads[0] = images_of(step->grad, step->settings);
}

static void fold_backward(const Backward *step)
{
    step->input_grads[0] = columns_of(step->grad, step->settings, integer(0));
}

Tensor *op_im2col(Tensor *input, Ints kernel_size, Ints dilation, Ints padding, Ints stride)
{
    Tensor *images = as_images(input, 2);
    Sliding sliding = sliding_from(2, (SlidingArguments){kernel_size, stride, padding, dilation});
    if (!sliding_fit(&sliding, size_of(images, 2), size_of(images, 3), false))
        return tensor_failed();
    Tensor *columns = columns_of(images, &sliding, integer(0));
    Shape shape = shape_from(ints_slice(shape_of(input), 0, input->ndim - 3));
    shape_append(&shape, ints_product(ints_slice(shape_of(columns), 1, 4)));
    shape_append(&shape, ints_product(ints_slice(shape_of(columns), 4, 6)));
    return op_view(columns, shape_ints(&shape));
}

Tensor *op_col2im(Tensor *input, Ints output_size, Ints kernel_size, Ints dilation, Ints padding,
                  Ints stride)
{
    int64_t size[2];
    take_axes(output_size, "output_size", 2, 1, size);
    Sliding sliding = sliding_from(2, (SlidingArguments){kernel_size, stride, padding, dilation});
    if (!check_ndim(input, 2, 3, "input") || !sliding_fit(&sliding, size[0], size[1], false))
        return tensor_failed();
    int64_t taps = sliding.kernel[0] * sliding.kernel[1];
    int64_t positions = saturating_mul(sliding.positions[0], sliding.positions[1]);
    if (size_of(input, -2) % taps != 0 || size_of(input, -1) != positions)
        return fail_tensor(WK_ERROR_SHAPE,
                           "input has shape %s, but with these settings it must end in a multiple "
                           "of the kernel's %" PRId64 " elements and the %" PRId64 " positions",
                           SHAPE_TEXT(input), taps, positions);
    Shape shape = columns_shape(&sliding, size_of(input, -3), size_of(input, -2) / taps);
    Tensor *images = images_of(op_reshape(input, shape_ints(&shape)), &sliding);
    return input->ndim == 2 ? op_squeeze(images, INTS(0)) : images;
}
