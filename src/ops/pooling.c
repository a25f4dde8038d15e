/* The checks and the windows of pooling, whether they slide or are adaptive. pool.c reduces them.
 */
#include "ops/pool.h"

static Tensor *take_images(Tensor *input, int axes)
{
    Tensor *images = as_images(input, axes);
    if (input->dtype == WK_BOOL)
        fail(WK_ERROR_TYPE, "bool tensors cannot be pooled; convert them first");
    if (ints_product(ints_slice(shape_of(images), 1, 4)) == 0)
        fail(WK_ERROR_SHAPE, "input has shape %s, but only its batch may be empty",
             SHAPE_TEXT(input));
    return images;
}

static Results results_like(Results pooled, const Tensor *input, int axes, bool return_indices)
{
    return RESULTS(from_images(pooled.at[0], input, axes),
                   return_indices ? from_images(pooled.at[1], input, axes) : NULL);
}

/* Sliding windows */

/* Whether some window has taps on both sides of the image but none in it. */
static bool steps_over_image(const Sliding *sliding, int axis)
{
    const Window *window = &sliding->window;
    int64_t dilation = window->dilation[axis], size = sliding->image[axis];
    for (int64_t position = 0; position < sliding->positions[axis] && dilation > size; position++) {
        int64_t before = window->padding[axis] - position * window->stride[axis];
        if (before <= 0)
            break;
        if (round_up(before, dilation) - before >= size)
            return true;
    }
    return false;
}

static Sliding take_sliding(const Tensor *images, int axes, SlidingArguments given, bool ceil_mode)
{
    if (given.stride.count == 0)
        given.stride = given.kernel_size;
    Sliding sliding = sliding_from(axes, given);
    sliding_fit(&sliding, size_of(images, 2), size_of(images, 3), ceil_mode);
    for (int axis = 0; axis < 2 && !failed(); axis++) {
        if (sliding.window.padding[axis] > sliding_span(&sliding, axis) / 2 ||
            steps_over_image(&sliding, axis))
            fail(WK_ERROR_VALUE,
                 "padding is %s, but it must be at most half of the kernel, %s with dilation %s, "
                 "and leave some of the input in every window",
                 INTS_TEXT(given.padding), INTS_TEXT(given.kernel_size), INTS_TEXT(given.dilation));
    }
    return sliding;
}

static Results max_pool(Tensor *input, int axes, SlidingArguments given, bool ceil_mode,
                        bool return_indices)
{
    Tensor *images = take_images(input, axes);
    Sliding sliding = take_sliding(images, axes, given, ceil_mode);
    if (failed())
        return results_failed();
    return results_like(sliding_maxima(images, &sliding, return_indices), input, axes,
                        return_indices);
}

Results op_max_pool1d(Tensor *input, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
                      bool ceil_mode, bool return_indices)
{
    return max_pool(input, 1, (SlidingArguments){kernel_size, stride, padding, dilation}, ceil_mode,
                    return_indices);
}

Results op_max_pool2d(Tensor *input, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
                      bool ceil_mode, bool return_indices)
{
    return max_pool(input, 2, (SlidingArguments){kernel_size, stride, padding, dilation}, ceil_mode,
                    return_indices);
}

static Tensor *avg_pool(Tensor *input, int axes, SlidingArguments given, bool ceil_mode,
                        bool count_include_pad, MaybeInt divisor_override)
{
    Tensor *images = take_images(input, axes);
    Sliding sliding = take_sliding(images, axes, given, ceil_mode);
    if (divisor_override.is_present && divisor_override.value == 0)
        fail(WK_ERROR_VALUE, "divisor_override is 0; give another, or none to divide by the size");
    if (failed())
        return tensor_failed();
    Tensor *divisor = divisor_override.is_present
                          ? integer(divisor_override.value)
                          : window_sizes(sliding, count_include_pad, device_of(images));
    return from_images(sliding_means(images, &sliding, divisor), input, axes);
}

Tensor *op_avg_pool1d(Tensor *input, Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                      bool count_include_pad)
{
    return avg_pool(input, 1, (SlidingArguments){kernel_size, stride, padding, INTS(1)}, ceil_mode,
                    count_include_pad, NO_INT);
}

Tensor *op_avg_pool2d(Tensor *input, Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                      bool count_include_pad, MaybeInt divisor_override)
{
    return avg_pool(input, 2, (SlidingArguments){kernel_size, stride, padding, INTS(1)}, ceil_mode,
                    count_include_pad, divisor_override);
}

/* Adaptive windows */

/* Windows of unequal sizes, in which the shorter ones repeat their last pixel. Both broadcast to
 * [1, 1, kernel..., positions...]. */
typedef struct Windows {
    Tensor *pixels, *is_first_sight;
} Windows;

/* Window i of `count` reaches from i / count to (i + 1) / count of the axis, rounded outwards. */
static Windows windows_along(const Tensor *images, int axis, int64_t count)
{
    int64_t size = size_of(images, 2 + axis);
    int64_t longest = min_int(size / max_int(count, 1), size - 2) + 2;
    Shape by_tap = shape_from(INTS(1, 1, 1, 1, 1, 1)), by_window = by_tap;
    by_tap.at[2 + axis] = longest;
    by_window.at[4 + axis] = count;
    Tensor *taps = op_view(tensor_positions(longest, device_of(images)), shape_ints(&by_tap));
    Tensor *window = op_view(tensor_positions(count, device_of(images)), shape_ints(&by_window));
    Tensor *start = mul(window, integer(size)), *parts = integer(max_int(count, 1));
    Tensor *pixels = add(op_div(start, parts, WK_ROUNDING_FLOOR), taps);
    Tensor *last = op_div(add(start, integer(size - 1)), parts, WK_ROUNDING_FLOOR);
    return (Windows){op_minimum(pixels, last), op_le(pixels, last)};
}

static Windows adaptive_windows(const Tensor *images, const int64_t size[2])
{
    Windows rows = windows_along(images, 0, size[0]), columns = windows_along(images, 1, size[1]);
    return (Windows){op_add(columns.pixels, rows.pixels, integer(size_of(images, 3))),
                     op_logical_and(rows.is_first_sight, columns.is_first_sight)};
}

static Tensor *adaptive_columns(Tensor *images, Tensor *pixels)
{
    Shape shape = shape_from(ints_slice(shape_of(images), 0, 2));
    shape_extend(&shape, ints_slice(shape_of(pixels), 2, 6));
    return pixels_at(images, op_expand(pixels, shape_ints(&shape)));
}

/* If windows of one size tile `images`, describes them as a sliding one. */
static bool find_tiling(const Tensor *images, const int64_t size[2], Sliding *sliding)
{
    *sliding = (Sliding){.window.dilation = {1, 1}, .axes = 2};
    for (int axis = 0; axis < 2; axis++) {
        int64_t pixels = size_of(images, 2 + axis);
        if (pixels == 0 || size[axis] == 0 || pixels % size[axis] != 0)
            return false;
        sliding->kernel[axis] = sliding->window.stride[axis] = pixels / size[axis];
    }
    return sliding_fit(sliding, size_of(images, 2), size_of(images, 3), false);
}

static Tensor *take_adaptive(Tensor *input, int axes, Ints output_size, int64_t size[2])
{
    take_axes(output_size, "output_size", axes, 0, size);
    size[0] = axes == 1 ? 1 : size[0];
    check_float(input, "input");
    return take_images(input, axes);
}

static Results adaptive_max_pool(Tensor *input, int axes, Ints output_size, bool return_indices)
{
    int64_t size[2];
    Tensor *images = take_adaptive(input, axes, output_size, size);
    Sliding tiling;
    if (find_tiling(images, size, &tiling))
        return results_like(sliding_maxima(images, &tiling, return_indices), input, axes,
                            return_indices);
    Tensor *winners = fused_adaptive_winners(images, size);
    if (winners)
        return results_like(RESULTS(pixels_at(images, winners), winners), input, axes,
                            return_indices);
    Tensor *pixels = adaptive_windows(images, size).pixels;
    return results_like(pick_maxima(images, adaptive_columns(op_detach(images), pixels), pixels),
                        input, axes, return_indices);
}

Results op_adaptive_max_pool1d(Tensor *input, Ints output_size, bool return_indices)
{
    return adaptive_max_pool(input, 1, output_size, return_indices);
}

Results op_adaptive_max_pool2d(Tensor *input, Ints output_size, bool return_indices)
{
    return adaptive_max_pool(input, 2, output_size, return_indices);
}

static Tensor *adaptive_means(Tensor *images, const int64_t size[2])
{
    if (size[0] == 1 && size[1] == 1)
        return op_mean(images, INTS(2, 3), true, 0);
    Sliding tiling;
    if (find_tiling(images, size, &tiling))
        return sliding_means(images, &tiling, window_sizes(tiling, true, device_of(images)));
    Tensor *fused = fused_adaptive_means(images, size);
    if (fused)
        return fused;
    Windows windows = adaptive_windows(images, size);
    Tensor *columns =
        keep_where(windows.is_first_sight, adaptive_columns(widened(images), windows.pixels));
    Tensor *sizes = reduce_taps(REDUCE_SUM, windows.is_first_sight, WK_INT64);
    return cast(divide(op_sum(columns, TAP_DIMS, false, 0), sizes), images->dtype);
}

static Tensor *adaptive_avg_pool(Tensor *input, int axes, Ints output_size)
{
    int64_t size[2];
    Tensor *images = take_adaptive(input, axes, output_size, size);
    return from_images(adaptive_means(images, size), input, axes);
}

Tensor *op_adaptive_avg_pool1d(Tensor *input, Ints output_size)
{
    return adaptive_avg_pool(input, 1, output_size);
}

Tensor *op_adaptive_avg_pool2d(Tensor *input, Ints output_size)
{
    return adaptive_avg_pool(input, 2, output_size);
}
