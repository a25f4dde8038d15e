/* From tensors to launches of the ten primitives. */
#include "tensor/primitives.h"

#include <math.h>

#include "tensor/fused_order.h"
#include "tensor/recorder.h"
#include "tensor/transfer.h"

bool tensor_check_writable(const Tensor *out)
{
    if (out->storage->is_read_only)
        return storage_check_writable(out->storage);
    if (!out->is_contiguous && tensor_overlaps_itself(out))
        fail(WK_ERROR_STATE,
             "several elements of the tensor being written (shape %s, strides %s) are one place "
             "in memory, as after expand; write to a clone of it",
             SHAPE_TEXT(out), INTS_TEXT(strides_of(out)));
    return !failed();
}

/* `in`, or a copy of it if writing `out` could change it. */
static Tensor *apart_from(const Tensor *out, Tensor *in)
{
    return tensors_overlap(out, in) ? tensor_duplicate(in) : in;
}

/* The same for a kernel that reads each position before it writes it. */
static Tensor *apart_unless_same(const Tensor *out, Tensor *in)
{
    return may_share_memory(out, in) && !tensors_coincide(out, in) ? apart_from(out, in) : in;
}

static bool is_flat_beside(const Tensor *out, const Tensor *in)
{
    return in->ndim == 0 || (in->is_contiguous && ints_equal(shape_of(in), shape_of(out)));
}

static void run_elementwise(Kernel kernel, int variant, DType dtype, Tensor *out, Tensors inputs)
{
    if (!tensor_check_writable(out))
        return;
    Launch launch;
    launch_init(&launch, kernel, variant, dtype);
    launch_write(&launch, out);
    bool is_flat = out->is_contiguous;
    for (int64_t i = 0; i < inputs.count; i++) {
        Tensor *in = apart_unless_same(out, inputs.at[i]);
        launch_read(&launch, in);
        is_flat = is_flat && is_flat_beside(out, in);
    }
    for (int i = 0; i < launch.operand_count; i++) {
        Operand *operand = &launch.operands[i];
        if (is_flat) { /* the usual case, and what simplifying would arrive at */
            operand->strides[0] = i == 0 || operand->ndim > 0;
            operand->shape[0] = out->numel;
            operand->ndim = 1;
        } else {
            operand_broadcast(operand, shape_of(out), 0);
        }
    }
    if (!is_flat)
        launch_simplify(&launch, 0, out->ndim, &launch.operands[0]);
    launch_submit(&launch);
}

void run_copy(Tensor *out, Tensor *in)
{
    /* An immediate for a bool tensor would be an integer, and 0.5 must become true. */
    if (out->dtype == WK_BOOL && in->is_number)
        in = boolean(element_as_real(tensor_data(in), in->dtype) != 0);
    else if (out->dtype == WK_BOOL && tensor_is_host_scalar(in) && device_of(out) != &cpu_device)
        in = tensor_contiguous(in, WK_BOOL, &cpu_device);
    run_elementwise(KERNEL_COPY, 0, out->dtype, out, TENSORS(in));
}

void run_map(Formula formula, DType dtype, Tensor *out, Tensors inputs)
{
    run_elementwise(KERNEL_MAP, (int)formula, dtype, out, inputs);
}

/* Reorders an operand's dimensions so that `dims` come last. */
static void move_to_back(Operand *operand, DimSet dims)
{
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    int kept = 0, moved = 0;
    for (int dim = 0; dim < operand->ndim; dim++) {
        bool is_moved = dims_contain(dims, dim);
        int at = is_moved ? moved++ : kept++;
        (is_moved ? sizes : operand->shape)[at] = operand->shape[dim];
        (is_moved ? strides : operand->strides)[at] = operand->strides[dim];
    }
    for (int i = 0; i < moved; i++) {
        operand->shape[kept + i] = sizes[i];
        operand->strides[kept + i] = strides[i];
    }
}

static void reduce_nothing(Reduction reduction, Tensor *out, const Tensor *in)
{
    if (reduction >= REDUCE_MAX)
        fail(WK_ERROR_INDEX,
             "an input of shape %s has no elements along the reduced dimensions, so there is no "
             "extreme; reduce over dimensions that are not empty",
             SHAPE_TEXT(in));
    run_copy(out, real(reduction == REDUCE_MEAN ? NAN : reduction == REDUCE_PRODUCT ? 1.0 : 0.0));
}

static void reduce_each_alone(Reduction reduction, Tensor *out, Tensor *in)
{
    if (reduction == REDUCE_SUM_SQUARES)
        run_map(FORMULA_SQUARE, out->dtype, out, TENSORS(in));
    else if (reduction == REDUCE_SUM_MAGNITUDES)
        run_map(FORMULA_ABS, out->dtype, out, TENSORS(in));
    else if (reduction == REDUCE_SUM_NUMBERS)
        run_map(FORMULA_NAN_TO_NUM, out->dtype, out,
                TENSORS(in, real(0), real(INFINITY), real(-INFINITY)));
    else
        run_copy(out, reduction >= REDUCE_ARGMAX ? integer(0) : in);
}

void run_reduce(Reduction reduction, Tensor *out, Tensor *in, DimSet dims)
{
    dims &= dims_all(in->ndim); /* dim_wrap lets a tensor with no dimensions have a first */
    if (dims == 0) {
        reduce_each_alone(reduction, out, in);
        return;
    }
    int kept = in->ndim - __builtin_popcount(dims);
    for (int dim = 0; dim < in->ndim; dim++) {
        if (dims_contain(dims, dim) && in->shape[dim] == 0) {
            reduce_nothing(reduction, out, in);
            return;
        }
    }
    bool is_position = reduction >= REDUCE_ARGMAX;
    Launch launch;
    launch_init(&launch, KERNEL_REDUCE, (int)reduction, is_position ? in->dtype : out->dtype);
    Operand *result = launch_write(&launch, out);
    Operand *source = launch_read(&launch, apart_from(out, in));
    if (failed())
        return;
    move_to_back(source, dims);
    if (result->ndim > kept)
        move_to_back(result, dims);
    result->ndim = 0; /* so that only the source takes part */
                      /* R comes first, since it may free the dimension that an empty P needs. */
    launch_simplify(&launch, kept, source->ndim, is_position ? NULL : source);
    result->ndim = kept;
    launch_simplify(&launch, 0, kept, source);
    launch_submit(&launch);
}

/* Submits a kernel that works along `dim` of operands that all have one shape. */
static void submit_along(Launch *launch, int dim)
{
    if (failed())
        return;
    for (int i = 0; i < launch->operand_count; i++) {
        if (launch->operands[i].ndim == 0)
            operand_broadcast(&launch->operands[i], INTS(1), 0);
        move_to_back(&launch->operands[i], 1U << dim);
    }
    launch_simplify(launch, 0, launch->operands[0].ndim - 1, &launch->operands[0]);
    launch_submit(launch);
}

void run_scan(Reduction reduction, Tensor *out, Tensor *in, int dim)
{
    Launch launch;
    launch_init(&launch, KERNEL_SCAN, (int)reduction, out->dtype);
    launch_write(&launch, out);
    launch_read(&launch, apart_from(out, in));
    submit_along(&launch, dim);
}

/* `tensor` as `dtype`, in memory on the device of `out` but apart from it, for kernels that neither
 * convert nor take immediates. */
static Tensor *as_buffer(const Tensor *out, Tensor *tensor, DType dtype)
{
    if (tensor_is_host_scalar(tensor) && (tensor->is_number || device_of(out) != &cpu_device))
        return tensor_full(NO_INTS, dtype, device_of(out), tensor);
    return tensor->dtype == dtype ? apart_from(out, tensor)
                                  : tensor_contiguous(tensor, dtype, device_of(tensor));
}

void run_sort(SortOrder order, Tensor *values, Tensor *indices, Tensor *in, int dim)
{
    Launch launch;
    launch_init(&launch, KERNEL_SORT, (int)order, in->dtype);
    launch_write(&launch, values);
    launch_write(&launch, indices);
    launch_read(&launch, apart_from(indices, as_buffer(values, in, in->dtype)));
    submit_along(&launch, dim);
}

static bool has_order_dtypes(OrderQuestion question, const Tensor *in, const Tensor *other)
{
    if (question == ORDER_SEARCH)
        return (in->dtype == WK_FLOAT32 || in->dtype == WK_INT64) && other->dtype == in->dtype;
    return in->dtype == (question == ORDER_TRUE ? WK_BOOL : WK_FLOAT32);
}

Tensor *run_order(OrderQuestion question, int64_t setting, int64_t count, int dim, Tensor *in,
                  Tensor *other)
{
    if (!has_order_dtypes(question, in, other) || in->ndim == 0 || in->numel == 0 ||
        size_of(in, dim) > LONGEST_ORDERED || (other && other->numel == 0))
        return NULL;
    Shape shape = shape_from(shape_of(in));
    shape.at[dim] = count;
    Tensor *places = tensor_new(shape_ints(&shape), WK_INT64, device_of(in));
    Launch launch;
    launch_init(&launch, KERNEL_ORDER, (int)question, in->dtype);
    launch.ints[0] = setting;
    launch_write(&launch, places);
    launch_read(&launch, in);
    if (other)
        launch_read(&launch, other);
    if (!launch_is_supported(&launch))
        return NULL;
    submit_along(&launch, dim);
    return places;
}

void run_range(DType arithmetic, Tensor *out, int64_t first, Tensor *start, Tensor *step)
{
    Launch launch;
    launch_init(&launch, KERNEL_RANGE, 0, arithmetic);
    launch.ints[0] = first;
    launch_write(&launch, out);
    launch_read(&launch, start);
    launch_read(&launch, step);
    if (launch_is_supported(&launch)) {
        launch_submit(&launch);
        return;
    }
    Tensor *one = tensor_full(NO_INTS, WK_INT64, device_of(out), integer(1));
    Tensor *counts = tensor_new(shape_of(out), WK_INT64, device_of(out));
    run_scan(REDUCE_SUM, counts, tensor_view(one, shape_of(out), (int64_t[]){0}, 0), 0);
    run_map(FORMULA_ADD, WK_INT64, counts, TENSORS(counts, integer(first - 1)));
    run_map(FORMULA_ADD_SCALED, arithmetic, out, TENSORS(start, counts, step));
}

void run_bounds(Tensor *least, Tensor *greatest, Tensor *in)
{
    Launch launch;
    launch_init(&launch, KERNEL_BOUNDS, 0, in->dtype);
    launch_write(&launch, least)->ndim = 0;
    launch_write(&launch, greatest)->ndim = 0;
    Operand *source = launch_read(&launch, in);
    if (in->numel > 1 && launch.arithmetic != WK_FLOAT64 && launch_is_supported(&launch) &&
        launch_simplify(&launch, 0, in->ndim, source) == 1) {
        launch_submit(&launch);
        return;
    }
    run_reduce(REDUCE_MIN, least, in, dims_all(in->ndim));
    run_reduce(REDUCE_MAX, greatest, in, dims_all(in->ndim));
}

void run_shuffle(Tensor *places, Tensor *keys)
{
    Launch launch;
    launch_init(&launch, KERNEL_SHUFFLE, 0, WK_INT64);
    launch_write(&launch, places);
    launch_read(&launch, keys);
    if (keys->numel <= LONGEST_ORDERED && launch_is_supported(&launch))
        launch_submit(&launch);
    else
        run_sort(SORT_ASCENDING, tensor_new_as(keys, shape_of(keys)), places, keys, 0);
}

static void add_indices(Launch *launch, const Tensor *out, Tensors indices, Ints shape)
{
    for (int64_t i = 0; i < indices.count; i++)
        operand_broadcast(launch_read(launch, as_buffer(out, indices.at[i], WK_INT64)), shape, 0);
}

void run_gather(Tensor *out, Tensor *source, Tensors indices, FaultKind fault)
{
    Launch launch;
    launch_init(&launch, KERNEL_GATHER, 0, out->dtype);
    launch.ints[0] = fault;
    launch_write(&launch, out);
    operand_broadcast(launch_read(&launch, as_buffer(out, source, out->dtype)), shape_of(out),
                      (int)indices.count);
    add_indices(&launch, out, indices, shape_of(out));
    launch_simplify(&launch, 0, out->ndim, &launch.operands[0]);
    launch_submit(&launch);
}

static void submit_scatter(Combine combine, Tensor *target, Tensor *values, Tensors indices,
                           FaultKind fault)
{
    Launch launch;
    launch_init(&launch, KERNEL_SCATTER, (int)combine, target->dtype);
    launch.ints[0] = fault;
    operand_broadcast(launch_write(&launch, target), shape_of(values), (int)indices.count);
    launch_read(&launch, as_buffer(target, values, target->dtype));
    add_indices(&launch, target, indices, shape_of(values));
    launch_simplify(&launch, 0, values->ndim, NULL);
    launch_submit(&launch);
}

void run_scatter(Combine combine, Tensor *target, Tensor *values, Tensors indices, FaultKind fault)
{
    if (!tensor_check_writable(target) || values->numel == 0)
        return;
    if (target->numel == 0) {
        fail(WK_ERROR_INDEX, "every index is out of range for a tensor of shape %s, which is empty",
             SHAPE_TEXT(target));
        return;
    }
    /* Rounded after each term, a sum of ones would stop at 256 or 2048. */
    bool accumulates = combine == COMBINE_ADD || combine == COMBINE_MULTIPLY;
    bool widens = accumulates && dtype_is_float(target->dtype) && dtype_size(target->dtype) == 2;
    Tensor *totals = widens ? tensor_new_like(target, WK_FLOAT32, device_of(target)) : target;
    if (widens)
        run_copy(totals, target);
    submit_scatter(combine, totals, values, indices, fault);
    if (widens)
        run_copy(target, totals);
}

void run_matmul(Tensor *out, Tensor *a, Tensor *b, Tensor *addend)
{
    if (size_of(a, -1) == 0) {
        run_copy(out, addend ? addend : integer(0));
        return;
    }
    Ints batch = ints_slice(shape_of(out), 0, out->ndim - 2);
    if (addend && !tensors_coincide(out, addend))
        addend = as_buffer(out, addend, out->dtype);
    Launch launch;
    launch_init(&launch, KERNEL_MATMUL, 0, out->dtype);
    launch_write(&launch, out);
    operand_broadcast(launch_read(&launch, a), batch, 2);
    operand_broadcast(launch_read(&launch, b), batch, 2);
    operand_broadcast(launch_read(&launch, addend), shape_of(out), 0);
    launch_simplify(&launch, 0, (int)batch.count, NULL);
    launch_submit(&launch);
}

static void run_window(WindowDirection direction, Tensor *out, Tensor *in, const Window *window,
                       Tensor *outside)
{
    if (in->numel == 0) {
        run_copy(out, outside ? outside : integer(0));
        return;
    }
    Launch launch;
    launch_init(&launch, KERNEL_WINDOW, (int)direction, out->dtype);
    for (int axis = 0; axis < 2; axis++) {
        launch.ints[axis] = window->stride[axis];
        launch.ints[2 + axis] = window->padding[axis];
        launch.ints[4 + axis] = window->dilation[axis];
    }
    launch_write(&launch, out);
    launch_read(&launch, in);
    launch_read(&launch, outside);
    launch_submit(&launch);
}

void run_unfold(Tensor *columns, Tensor *image, const Window *window, Tensor *outside)
{
    run_window(WINDOW_UNFOLD, columns, image, window, outside);
}

void run_fold(Tensor *image, Tensor *columns, const Window *window)
{
    run_window(WINDOW_FOLD, image, columns, window, NULL);
}

void run_random(Distribution distribution, Tensor *out, Generator *generator, Tensor *a, Tensor *b)
{
    if (!tensor_check_writable(out))
        return;
    Tensor *flat = out->is_contiguous ? out : tensor_new_as(out, shape_of(out));
    DType dtype = distribution == DRAW_INTEGER ? WK_INT64
                  : out->dtype == WK_FLOAT64   ? WK_FLOAT64
                                               : WK_FLOAT32;
    generator = generator_or_default(generator);
    Launch launch;
    launch_init(&launch, KERNEL_RANDOM, (int)distribution, dtype);
    Operand *result = launch_write(&launch, flat);
    result->ndim = 1;
    result->shape[0] = flat->numel;
    result->strides[0] = 1;
    launch_integer(&launch, (int64_t)generator->seed);
    launch_integer(&launch, (int64_t)generator->position);
    launch_read(&launch, a);
    launch_read(&launch, b);
    if (failed())
        return;
    uint64_t counters =
        (uint64_t)(dtype == WK_FLOAT32 ? ceil_div(out->numel, 64) * 16 : out->numel);
    generator->position += counters;
    Recorder *recorder = current_recorder();
    if (recorder && counters > 0)
        recorder->draw(recorder, generator, counters, device_of(out));
    launch_submit(&launch);
    if (flat != out)
        run_copy(out, flat);
}
