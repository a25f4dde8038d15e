/* Maxima and means of windows: by the fused kernels, or else from the window's columns. */
#include "ops/pool.h"

#include <math.h>

Tensor *reduce_taps(Reduction reduction, Tensor *columns, DType dtype)
{
    Reduced taps = reduced_of(columns, TAP_DIMS, false);
    return reduce(reduction, columns, &taps, dtype);
}

Tensor *pixels_at(Tensor *images, Tensor *indices)
{
    Tensor *values = op_gather(op_flatten(images, 2, -1), 2, op_flatten(indices, 2, -1));
    return op_view(values, shape_of(indices));
}

Results pick_maxima(Tensor *images, Tensor *columns, Tensor *pixels)
{
    Tensor *taps = reduce_taps(REDUCE_ARGMAX, columns, WK_INT64);
    Tensor *indices = tensor_new_as(taps, shape_of(taps));
    Tensor *by_tap = op_permute(op_flatten(pixels, 2, 3), INTS(0, 1, 3, 4, 2));
    run_gather(indices, by_tap, TENSORS(taps), FAULT_INDEX);
    return RESULTS(pixels_at(images, indices), indices);
}

/* The padding wins only a tie among the lowest values, so it stands for its window's first pixel.
 */
static Tensor *window_pixels(const Sliding *sliding, Device *device)
{
    int64_t count = saturating_mul(sliding->image[0], sliding->image[1]);
    Tensor *image =
        op_view(tensor_positions(count, device), INTS(1, 1, sliding->image[0], sliding->image[1]));
    Tensor *pixels = columns_of(image, sliding, integer(count));
    return op_where(op_lt(pixels, integer(count)), pixels, op_amin(pixels, TAP_DIMS, true));
}

static Results composed_maxima(Tensor *images, const Sliding *sliding, bool return_indices)
{
    Tensor *lowest = dtype_is_float(images->dtype) ? real(-INFINITY)
                                                   : integer(dtype_lowest_integer(images->dtype));
    Tensor *columns = columns_of(op_detach(images), sliding, lowest);
    if (!return_indices && !is_tracked(images))
        return RESULTS(reduce_taps(REDUCE_MAX, columns, images->dtype));
    return pick_maxima(images, columns, window_pixels(sliding, device_of(images)));
}

/* Adds each of the `responses` to the pixel at its index, by recorded operations. */
static Tensor *scatter_to_pixels(Tensor *responses, Tensor *indices, Ints shape)
{
    Tensor *zeros = op_flatten(zeros_as(responses, shape), 2, -1);
    Tensor *places = cast(op_flatten(indices, 2, -1), WK_INT64);
    return op_view(op_scatter_add(zeros, 2, places, op_flatten(responses, 2, -1)), shape);
}

static void maxima_backward(const Backward *step)
{
    Tensor *indices = step->saved[0], *out = tensor_new_as(step->grad, input_shape(step, 0));
    Launch launch;
    if (!is_tracked(step->grad) && sliding_launch(&launch, KERNEL_MAX_POOL, SLIDE_TO_IMAGES,
                                                  step->settings, out, step->grad)) {
        launch_read(&launch, dense(indices));
        launch_submit(&launch);
        step->input_grads[0] = out;
    } else {
        step->input_grads[0] = scatter_to_pixels(step->grad, indices, shape_of(out));
    }
}

/* Uninitialised planes of this size, one for each of `planes`. */
static Tensor *new_planes(const Tensor *planes, const int64_t size[2])
{
    return tensor_new_as(planes, INTS(size_of(planes, 0), size_of(planes, 1), size[0], size[1]));
}

Results sliding_maxima(Tensor *images, const Sliding *sliding, bool return_indices)
{
    Tensor *wide = widened(images), *out = new_planes(wide, sliding->positions);
    Launch launch;
    if (!sliding_launch(&launch, KERNEL_MAX_POOL, SLIDE_TO_RESPONSES, sliding, out, wide))
        return composed_maxima(images, sliding, return_indices);
    Tensor *indices = return_indices || is_tracked(images)
                          ? tensor_new(shape_of(out), WK_INT32, device_of(out))
                          : NULL;
    launch_write(&launch, indices);
    launch_submit(&launch);
    out = RECORD("max_pool", maxima_backward, TENSORS(out), TENSORS(wide), TENSORS(indices),
                 WITH_SETTINGS(*sliding));
    return RESULTS(cast(out, images->dtype), return_indices ? cast(indices, WK_INT64) : NULL);
}

Tensor *window_sizes(Sliding sliding, bool counts_padding, Device *device)
{
    bool are_whole = true;
    for (int axis = 0; axis < 2; axis++) {
        int64_t *padding = &sliding.window.padding[axis];
        if (counts_padding) {
            sliding.image[axis] = saturating_add(sliding.image[axis], 2 * *padding);
            *padding = 0;
        }
        int64_t last = (sliding.positions[axis] - 1) * sliding.window.stride[axis];
        are_whole &= *padding == 0 && sliding.kernel[axis] <= sliding.image[axis] - last;
    }
    if (are_whole)
        return integer(sliding.kernel[0] * sliding.kernel[1]);
    Tensor *ones =
        tensor_full(INTS(1, 1, sliding.image[0], sliding.image[1]), WK_UINT8, device, integer(1));
    return reduce_taps(REDUCE_SUM, columns_of(ones, &sliding, integer(0)), WK_INT64);
}

/* One of the two linear maps of KERNEL_AVG_POOL, which are each other's gradients. */
typedef struct Averaging {
    Sliding sliding;
    double divisor;
    SlideTo target;
} Averaging;

static BackwardFunction average_backward;

/* NULL if there is no kernel for it. */
static Tensor *fused_average(Tensor *input, const Averaging *averaging)
{
    const Sliding *sliding = &averaging->sliding;
    Tensor *out = new_planes(input, averaging->target == SLIDE_TO_IMAGES ? sliding->image
                                                                         : sliding->positions);
    Launch launch;
    if (!sliding_launch(&launch, KERNEL_AVG_POOL, averaging->target, sliding, out, input))
        return NULL;
    launch.reals[0] = averaging->divisor;
    launch_submit(&launch);
    return RECORD("avg_pool", average_backward, TENSORS(out), TENSORS(input),
                  WITH_SETTINGS(*averaging));
}

/* Where there is a kernel for one map, there is one for the other. */
static void average_backward(const Backward *step)
{
    Averaging back = *(const Averaging *)step->settings;
    back.target = back.target == SLIDE_TO_IMAGES ? SLIDE_TO_RESPONSES : SLIDE_TO_IMAGES;
    step->input_grads[0] = fused_average(step->grad, &back);
}

Tensor *sliding_means(Tensor *images, const Sliding *sliding, Tensor *divisor)
{
    Tensor *wide = cast(images, dtype_for_arithmetic(images->dtype));
    Averaging averaging = {
        *sliding, divisor->is_number ? element_as_real(tensor_data(divisor), divisor->dtype) : 1,
        SLIDE_TO_RESPONSES};
    Tensor *fused = fused_average(wide, &averaging);
    if (fused && divisor->is_number)
        return cast(fused, images->dtype);
    Tensor *sums =
        fused ? fused : op_sum(columns_of(wide, sliding, integer(0)), TAP_DIMS, false, 0);
    int rounding = dtype_is_float(images->dtype) ? WK_ROUNDING_NONE : WK_ROUNDING_TRUNC;
    return cast(op_div(sums, divisor, rounding), images->dtype);
}

/* Returns whether there is a kernel for these. */
static bool run_adaptive(Kernel kernel, SlideTo target, Tensor *out, Tensor *input)
{
    if (input->dtype != WK_FLOAT32 || !has_image_size(input) || !has_image_size(out))
        return false;
    Launch launch;
    launch_init(&launch, kernel, target, WK_FLOAT32);
    launch_write(&launch, out);
    if (!launch_is_supported(&launch))
        return false;
    launch_read(&launch, dense(input));
    launch_submit(&launch);
    return true;
}

static BackwardFunction adaptive_backward;

/* Its two maps are each other's gradients too. */
static Tensor *fused_adaptive(Tensor *input, const int64_t size[2], SlideTo target)
{
    Tensor *out = new_planes(input, size);
    if (!run_adaptive(KERNEL_ADAPTIVE_POOL, target, out, input))
        return NULL;
    return RECORD("adaptive_avg_pool", adaptive_backward, TENSORS(out), TENSORS(input),
                  WITH_SETTINGS(target));
}

static void adaptive_backward(const Backward *step)
{
    bool was_forward = *(const SlideTo *)step->settings == SLIDE_TO_RESPONSES;
    step->input_grads[0] = fused_adaptive(step->grad, input_shape(step, 0).at + 2,
                                          was_forward ? SLIDE_TO_IMAGES : SLIDE_TO_RESPONSES);
}

Tensor *fused_adaptive_means(Tensor *images, const int64_t size[2])
{
    Tensor *means = fused_adaptive(widened(images), size, SLIDE_TO_RESPONSES);
    return means ? cast(means, images->dtype) : NULL;
}

Tensor *fused_adaptive_winners(Tensor *images, const int64_t size[2])
{
    Tensor *indices = tensor_new(INTS(size_of(images, 0), size_of(images, 1), size[0], size[1]),
                                 WK_INT64, device_of(images));
    return run_adaptive(KERNEL_ADAPTIVE_WINNERS, SLIDE_TO_RESPONSES, indices,
                        widened(op_detach(images)))
               ? indices
               : NULL;
}
