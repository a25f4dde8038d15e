/* im2col and col2im. A tap is one position in the window. It pairs a box of the columns with a box
 * of the image, which is clipped once, so that no loop over elements looks at a border. */
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "tensor/half.h"

/* The planes of a task have about so many pixels, which stay in the cache from tap to tap. */
enum { TASK_PIXELS = 4096 };

/* Along one axis, position p of tap t stands for pixel t * tap_step + p * position_step - padding.
 * Strides are in bytes. */
typedef struct Axis {
    int64_t pixels, padding;
    int64_t taps, tap_step, tap_stride;
    int64_t positions, position_step, position_stride;
} Axis;

/* Where the elements of a box lie. Strides are in bytes. */
typedef struct Box {
    char *data;
    int64_t plane_stride, row_stride, stride;
} Box;

typedef struct Extent {
    int64_t planes, rows, width;
} Extent;

typedef void Transfer(Box to, Box from, Extent extent);

typedef struct WindowJob {
    Box image, columns;
    int64_t image_stride, columns_stride; /* from one image to the next */
    Axis vertical, horizontal;
    int64_t images, channels, task_channels, tasks_per_image;
    DType dtype;
    Transfer *copy, *add;
    int64_t outside; /* its first bytes are an element */
    float *sums;     /* each lane's planes, where the dtype is too narrow to add in */
} WindowJob;

typedef float Quad __attribute__((vector_size(16), aligned(4)));

/* Defines a Transfer that calls `row(to, to_stride, from, from_stride, width)` for each row. */
#define DEFINE_TRANSFER(name, row)                                                            \
    static void name(Box to, Box from, Extent extent)                                         \
    {                                                                                         \
        for (int64_t plane = 0; plane < extent.planes; plane++) {                             \
            for (int64_t y = 0; y < extent.rows; y++)                                         \
                row(to.data + plane * to.plane_stride + y * to.row_stride, to.stride,         \
                    from.data + plane * from.plane_stride + y * from.row_stride, from.stride, \
                    extent.width);                                                            \
        }                                                                                     \
    }

/* Defines one that makes each element `sum` of `to` the `formula` of it and `value` of `from`. */
#define DEFINE_ELEMENTWISE(name, To, From, formula)                              \
    static inline void name##_row(char *to, int64_t to_stride, const char *from, \
                                  int64_t from_stride, int64_t width)            \
    {                                                                            \
        _Pragma("GCC unroll 4") for (int64_t x = 0; x < width; x++)              \
        {                                                                        \
            UNUSED To sum = *(To *)(to + x * to_stride);                         \
            From value = *(const From *)(from + x * from_stride);                \
            *(To *)(to + x * to_stride) = (To)(formula);                         \
        }                                                                        \
    }                                                                            \
    DEFINE_TRANSFER(name, name##_row)

DEFINE_ELEMENTWISE(copy_1, uint8_t, uint8_t, value)
DEFINE_ELEMENTWISE(copy_2, uint16_t, uint16_t, value)
DEFINE_ELEMENTWISE(copy_4, uint32_t, uint32_t, value)
DEFINE_ELEMENTWISE(copy_8, uint64_t, uint64_t, value)
DEFINE_ELEMENTWISE(add_bool, uint8_t, uint8_t, sum || value)
DEFINE_ELEMENTWISE(add_1, uint8_t, uint8_t, sum + value)
DEFINE_ELEMENTWISE(add_2, uint16_t, uint16_t, sum + value)
DEFINE_ELEMENTWISE(add_4, uint32_t, uint32_t, sum + value)
DEFINE_ELEMENTWISE(add_8, uint64_t, uint64_t, sum + value)
DEFINE_ELEMENTWISE(add_float16, float, uint16_t, sum + float_from_float16(value))
DEFINE_ELEMENTWISE(add_bfloat16, float, uint16_t, sum + float_from_bfloat16(value))
DEFINE_ELEMENTWISE(add_float32, float, float, sum + value)
DEFINE_ELEMENTWISE(add_float64, double, double, sum + value)
DEFINE_ELEMENTWISE(round_float16, uint16_t, float, float_to_float16(value))
DEFINE_ELEMENTWISE(round_bfloat16, uint16_t, float, float_to_bfloat16(value))

/* For rows with no gaps and at least 16 bytes. Most are too short to be worth a call of memcpy. */
static inline void copy_dense_row(char *to, int64_t stride, const char *from,
                                  int64_t from_stride UNUSED, int64_t width)
{
    int64_t bytes = width * stride;
    if (bytes > 256) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    for (int64_t at = 0; at < bytes - 16; at += 16)
        memcpy(to + at, from + at, 16);
    memcpy(to + bytes - 16, from + bytes - 16, 16);
}

/* The same for float32. The last four sums come first, since the others may overlap them. */
static inline void add_dense_row(char *to, int64_t stride, const char *from,
                                 int64_t from_stride UNUSED, int64_t width)
{
    int64_t last = width * stride - 16;
    Quad last_sums = *(Quad *)(to + last) + *(const Quad *)(from + last);
    for (int64_t at = 0; at < last; at += 16)
        *(Quad *)(to + at) += *(const Quad *)(from + at);
    *(Quad *)(to + last) = last_sums;
}

DEFINE_TRANSFER(copy_dense, copy_dense_row)
DEFINE_TRANSFER(add_dense, add_dense_row)

static bool is_dense(const WindowJob *job, Box to, Box from, Extent extent)
{
    int64_t size = dtype_size(job->dtype);
    return to.stride == size && from.stride == size && extent.width * size >= 16;
}

static Box turned(Box box)
{
    return (Box){box.data, box.plane_stride, box.stride, box.row_stride};
}

/* Uses `dense`, which may be NULL, where the rows allow it. A narrow box is walked downward. */
static void transfer(const WindowJob *job, Transfer *any, Transfer *dense, Box to, Box from,
                     Extent extent)
{
    if (extent.rows == 0 || extent.width == 0)
        return;
    if (extent.width < 4 && extent.width < extent.rows) {
        to = turned(to);
        from = turned(from);
        extent = (Extent){extent.planes, extent.width, extent.rows};
    }
    (dense && is_dense(job, to, from, extent) ? dense : any)(to, from, extent);
}

static Box box_at(Box box, int64_t row, int64_t column)
{
    box.data += row * box.row_stride + column * box.stride;
    return box;
}

/* The positions of a tap that are inside the image, and the pixel of the first. */
typedef struct Span {
    int64_t begin, count, pixel;
} Span;

static Span clip(const Axis *axis, int64_t tap)
{
    int64_t origin = tap * axis->tap_step - axis->padding;
    int64_t begin = ceil_div(max_int(-origin, 0), axis->position_step);
    int64_t end = ceil_div(max_int(axis->pixels - origin, 0), axis->position_step);
    end = min_int(end, axis->positions);
    return begin < end ? (Span){begin, end - begin, origin + begin * axis->position_step}
                       : (Span){0};
}

/* The pixels that the two spans of a tap stand for. */
static Box pixels_of(const WindowJob *job, Box image, Span rows, Span width)
{
    Box box = box_at(image, rows.pixel, width.pixel);
    box.row_stride *= rows.count > 1 ? job->vertical.position_step : 1;
    box.stride *= width.count > 1 ? job->horizontal.position_step : 1;
    return box;
}

static Box tap_of(const WindowJob *job, Box columns, int64_t row, int64_t column)
{
    columns.data += row * job->vertical.tap_stride + column * job->horizontal.tap_stride;
    return columns;
}

/* Sets a box to what stands for the pixels outside the image. */
static void fill(const WindowJob *job, Box box, Extent extent)
{
    transfer(job, job->copy, NULL, box, (Box){(char *)&job->outside}, extent);
}

static void unfold_tap(const WindowJob *job, Box tap, Box image, int64_t planes, Span rows,
                       Span width)
{
    int64_t all_rows = job->vertical.positions, all_width = job->horizontal.positions;
    Box to = box_at(tap, rows.begin, width.begin), from = pixels_of(job, image, rows, width);
    Extent inside = {planes, rows.count, width.count};
    /* One run may cover the rows and the borders between them, which are filled afterwards. */
    if (rows.count > 1 && width.count > 0 && is_dense(job, to, from, (Extent){1, 1, all_width}) &&
        to.row_stride == all_width * to.stride && from.row_stride == to.row_stride)
        inside = (Extent){planes, 1, (rows.count - 1) * all_width + width.count};
    transfer(job, job->copy, copy_dense, to, from, inside);

    int64_t bottom = rows.begin + rows.count, right = width.begin + width.count;
    fill(job, tap, (Extent){planes, rows.begin, all_width});
    fill(job, box_at(tap, rows.begin, 0), (Extent){planes, rows.count, width.begin});
    fill(job, box_at(tap, rows.begin, right), (Extent){planes, rows.count, all_width - right});
    fill(job, box_at(tap, bottom, 0), (Extent){planes, all_rows - bottom, all_width});
}

static void fold_tap(const WindowJob *job, Box tap, Box image, int64_t planes, Span rows,
                     Span width)
{
    transfer(job, job->add, job->dtype == WK_FLOAT32 ? add_dense : NULL,
             pixels_of(job, image, rows, width), box_at(tap, rows.begin, width.begin),
             (Extent){planes, rows.count, width.count});
}

/* The planes of one task. */
typedef struct Planes {
    Box image, columns;
    int64_t count;
} Planes;

static Planes planes_of(const WindowJob *job, int64_t task)
{
    int64_t index = task / job->tasks_per_image;
    int64_t channel = task % job->tasks_per_image * job->task_channels;
    Planes planes = {job->image, job->columns,
                     min_int(job->task_channels, job->channels - channel)};
    planes.image.data += index * job->image_stride + channel * job->image.plane_stride;
    planes.columns.data += index * job->columns_stride + channel * job->columns.plane_stride;
    return planes;
}

static void visit_taps(const WindowJob *job, Planes planes,
                       void (*visit)(const WindowJob *, Box, Box, int64_t, Span, Span))
{
    for (int64_t row = 0; row < job->vertical.taps; row++) {
        Span rows = clip(&job->vertical, row);
        for (int64_t column = 0; column < job->horizontal.taps; column++)
            visit(job, tap_of(job, planes.columns, row, column), planes.image, planes.count, rows,
                  clip(&job->horizontal, column));
    }
}

static void unfold_task(void *context, int64_t task, int lane UNUSED)
{
    visit_taps(context, planes_of(context, task), unfold_tap);
}

static void fold_task(void *context, int64_t task, int lane)
{
    const WindowJob *job = context;
    Planes planes = planes_of(job, task);
    Box image = planes.image;
    Extent whole = {planes.count, job->vertical.pixels, job->horizontal.pixels};
    int64_t pixels = whole.rows * whole.width;
    if (job->sums) {
        float *sums = job->sums + lane * job->task_channels * pixels;
        planes.image = (Box){(char *)sums, pixels * 4, whole.width * 4, 4};
    }

    Box sums = planes.image;
    int64_t size = job->sums ? 4 : dtype_size(job->dtype);
    if (sums.stride == size && sums.row_stride == whole.width * size &&
        sums.plane_stride == pixels * size)
        memset(sums.data, 0, (size_t)(planes.count * pixels * size));
    else
        fill(job, sums, whole);
    visit_taps(job, planes, fold_tap);
    if (job->sums)
        (job->dtype == WK_FLOAT16 ? round_float16 : round_bfloat16)(image, sums, whole);
}

/* The kernel's and the output's dimensions play the same part, so the shorter gives the taps. */
static Axis axis_of(const Launch *launch, const Operand *image, const Operand *columns, int axis)
{
    int64_t steps[2] = {launch->ints[4 + axis], launch->ints[axis]};
    int dims[2] = {2 + axis, 4 + axis};
    int tap = columns->shape[dims[1]] < columns->shape[dims[0]], position = !tap;
    int64_t size = dtype_size(columns->dtype);
    return (Axis){.pixels = image->shape[2 + axis],
                  .padding = launch->ints[2 + axis],
                  .taps = columns->shape[dims[tap]],
                  .tap_step = steps[tap],
                  .tap_stride = columns->strides[dims[tap]] * size,
                  .positions = columns->shape[dims[position]],
                  .position_step = steps[position],
                  .position_stride = columns->strides[dims[position]] * size};
}

static WindowJob describe(const Launch *launch, void *const *data, int image_at, int columns_at)
{
    static Transfer *const copies[] = {[1] = copy_1, [2] = copy_2, [4] = copy_4, [8] = copy_8};
    static Transfer *const adds[DTYPE_END] = {
        [WK_BOOL] = add_bool,       [WK_UINT8] = add_1,           [WK_INT8] = add_1,
        [WK_INT16] = add_2,         [WK_INT32] = add_4,           [WK_INT64] = add_8,
        [WK_FLOAT16] = add_float16, [WK_BFLOAT16] = add_bfloat16, [WK_FLOAT32] = add_float32,
        [WK_FLOAT64] = add_float64};
    const Operand *image = &launch->operands[image_at], *columns = &launch->operands[columns_at];
    int64_t size = dtype_size(image->dtype);
    WindowJob job = {.image = {data[image_at], image->strides[1] * size, image->strides[2] * size,
                               image->strides[3] * size},
                     .image_stride = image->strides[0] * size,
                     .columns_stride = columns->strides[0] * size,
                     .vertical = axis_of(launch, image, columns, 0),
                     .horizontal = axis_of(launch, image, columns, 1),
                     .images = image->shape[0],
                     .channels = image->shape[1],
                     .dtype = image->dtype,
                     .copy = copies[size],
                     .add = adds[image->dtype]};
    job.columns = (Box){data[columns_at], columns->strides[1] * size, job.vertical.position_stride,
                        job.horizontal.position_stride};
    return job;
}

static void cut_into_tasks(WindowJob *job)
{
    if (job->channels == 1) {
        job->image.plane_stride = job->image_stride;
        job->columns.plane_stride = job->columns_stride;
    }
    if (job->image_stride == job->channels * job->image.plane_stride &&
        job->columns_stride == job->channels * job->columns.plane_stride) {
        job->channels *= job->images; /* so that small images share a task */
        job->images = 1;
    }
    int64_t most = ceil_div(TASK_PIXELS, job->vertical.pixels * job->horizontal.pixels);
    job->task_channels = ceil_div(job->channels, ceil_div(job->channels, most));
    job->tasks_per_image = ceil_div(job->channels, job->task_channels);
}

void cpu_window(const Launch *launch, void *const *data)
{
    bool folds = launch->variant == WINDOW_FOLD;
    WindowJob job = describe(launch, data, !folds, folds);
    cut_into_tasks(&job);
    Work work = {.run = folds ? fold_task : unfold_task,
                 .context = &job,
                 .tasks = job.images * job.tasks_per_image,
                 .nanoseconds = ints_product(operand_shape(&launch->operands[folds])) / 3};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    if (!folds) {
        element_convert(&job.outside, job.dtype, data[2], launch->operands[2].dtype);
    } else if (job.dtype == WK_FLOAT16 || job.dtype == WK_BFLOAT16) {
        int64_t task_pixels = job.task_channels * job.vertical.pixels * job.horizontal.pixels;
        job.sums =
            memory_allocate(saturating_mul(task_pixels, work.lanes * (int64_t)sizeof(float)));
    }
    pool_run(&work);
    memory_free(job.sums);
}
