/* im2col and col2im against their definition, element by element. */
#include <math.h>

#include "base/pool.h"
#include "support/kernels.h"

typedef struct Geometry {
    Window window;
    int64_t image[4], columns[6];
} Geometry;

static Geometry random_geometry(void)
{
    Geometry geometry = {0};
    for (int dim = 0; dim < 2; dim++)
        geometry.image[dim] = geometry.columns[dim] = random_int(1, 2);
    for (int axis = 0; axis < 2; axis++) {
        bool keeps_size = random_int(0, 1);
        int64_t pixels = random_int(1, axis ? 11 : 5), taps = keeps_size ? 3 : random_int(1, 5);
        int64_t stride = keeps_size ? 1 : random_int(1, 3), dilation = random_int(1, 2);
        int64_t padding = keeps_size ? dilation : random_int(0, 4);
        int64_t room = pixels + 2 * padding - dilation * (taps - 1);
        geometry.window.stride[axis] = stride;
        geometry.window.padding[axis] = padding;
        geometry.window.dilation[axis] = dilation;
        geometry.image[2 + axis] = pixels;
        geometry.columns[2 + axis] = taps;
        /* One more than fits, as pooling's ceil_mode asks for. */
        geometry.columns[4 + axis] =
            ceil_div(max_int(room, 1), stride) + (keeps_size ? 0 : random_int(0, 1));
    }
    return geometry;
}

/* Small whole numbers, whose sums are exact in float32. */
static Tensor *random_operand(Ints shape, DType dtype, bool is_contiguous)
{
    Tensor *tensor =
        is_contiguous ? tensor_new(shape, dtype, &cpu_device) : random_layout(shape, dtype);
    for (int64_t i = 0; i < tensor->numel; i++)
        set_value_at(tensor, i, (double)random_int(-1, 120));
    return tensor;
}

/* The position in the image that a position in the columns stands for, or -1. */
static int64_t pixel_of(const Geometry *geometry, int64_t position)
{
    int64_t index[6];
    for (int dim = 5; dim >= 0; position /= geometry->columns[dim--])
        index[dim] = position % geometry->columns[dim];
    int64_t pixel = index[0] * geometry->image[1] + index[1];
    for (int axis = 0; axis < 2; axis++) {
        const Window *window = &geometry->window;
        int64_t at = index[4 + axis] * window->stride[axis] - window->padding[axis] +
                     index[2 + axis] * window->dilation[axis];
        if (at < 0 || at >= geometry->image[2 + axis])
            return -1;
        pixel = pixel * geometry->image[2 + axis] + at;
    }
    return pixel;
}

static void check_both_directions(const Geometry *geometry, DType dtype, bool is_contiguous)
{
    int64_t mark = temporaries_mark(), expected;
    size_t size = (size_t)dtype_size(dtype);
    Tensor *image = random_operand((Ints){geometry->image, 4}, dtype, is_contiguous);
    Tensor *columns = random_operand((Ints){geometry->columns, 6}, dtype, is_contiguous);

    int64_t *sums = temporary_array(image->numel, sizeof *sums);
    for (int64_t i = 0; i < columns->numel; i++) {
        int64_t pixel = pixel_of(geometry, i);
        if (pixel >= 0)
            sums[pixel] += element_as_integer(address_at(columns, i), dtype);
    }
    run_fold(image, columns, &geometry->window);
    for (int64_t i = 0; i < image->numel; i++) {
        element_convert(&expected, dtype, &sums[i], WK_INT64);
        assert_memory_equal(address_at(image, i), &expected, size);
    }

    double outside = dtype_is_float(dtype) ? -INFINITY : 7;
    element_convert(&expected, dtype, &outside, WK_FLOAT64);
    run_unfold(columns, image, &geometry->window, real(outside));
    for (int64_t i = 0; i < columns->numel; i++) {
        int64_t pixel = pixel_of(geometry, i);
        assert_memory_equal(address_at(columns, i),
                            pixel < 0 ? (char *)&expected : address_at(image, pixel), size);
    }
    temporaries_release(mark);
}

INTERNAL_TEST(window_matches_its_definition_for_every_dtype_and_layout)
{
    for (int turn = 0; turn < 120; turn++) {
        Geometry geometry = random_geometry();
        DType dtype = turn % 3 ? random_dtype() : WK_FLOAT32;
        check_both_directions(&geometry, dtype, turn % 2);
    }
}

INTERNAL_TEST(window_shares_images_and_channels_among_threads)
{
    const Geometry geometry = {{{1, 1}, {0, 1}, {1, 1}}, {2, 5, 17, 70}, {2, 5, 1, 3, 17, 70}};
    int threads = pool_thread_count();
    pool_set_thread_count(3);
    check_both_directions(&geometry, WK_FLOAT32, true);
    check_both_directions(&geometry, WK_BFLOAT16, false);
    pool_set_thread_count(threads);
}

INTERNAL_TEST(window_takes_a_huge_stride_that_is_never_stepped)
{
    const Geometry geometry = {
        {{INT64_MAX, INT64_MAX}, {1, 0}, {1, 1}}, {1, 2, 3, 4}, {1, 2, 1, 1, 1, 1}};
    check_both_directions(&geometry, WK_FLOAT64, true);
}
