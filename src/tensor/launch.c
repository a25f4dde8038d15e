/* Building launches, and the one function through which all of them pass. */
#include "tensor/launch.h"

#include <string.h>

#include "base/position.h"
#include "tensor/recorder.h"
#include "tensor/transfer.h"

uint64_t recording_era;

void launch_init(Launch *launch, Kernel kernel, int variant, DType dtype)
{
    /* Piece by piece, which compiles to a few stores instead of a slow string instruction. */
    memset(launch->ints, 0, sizeof launch->ints);
    memset(launch->reals, 0, sizeof launch->reals);
    launch->operand_count = 0;
    launch->kernel = kernel;
    launch->variant = variant;
    launch->arithmetic = dtype_for_arithmetic(dtype);
}

static Device *launch_device(const Launch *launch)
{
    return storage_from_id(launch->operands[0].buffer)->device;
}

static inline Operand *next_operand(Launch *launch, Access access)
{
    if (launch->operand_count == MAX_OPERANDS)
        fail(WK_ERROR_UNSUPPORTED, "a kernel takes at most %d tensors; use fewer", MAX_OPERANDS);
    else
        launch->operand_count++;
    Operand *operand = &launch->operands[launch->operand_count - 1];
    memset(operand, 0, offsetof(Operand, shape));
    operand->access = access;
    return operand;
}

static inline Operand *describe(Operand *operand, const Tensor *tensor)
{
    operand->dtype = tensor->dtype;
    operand->ndim = tensor->ndim;
    operand->buffer = tensor->storage->id;
    operand->offset = tensor->offset;
    for (int dim = 0; dim < tensor->ndim; dim++) {
        operand->shape[dim] = tensor->shape[dim];
        operand->strides[dim] = tensor->strides[dim];
    }
    return operand;
}

static inline Operand *add_buffer(Launch *launch, const Tensor *tensor, Access access)
{
    if (!tensor || failed())
        return next_operand(launch, ACCESS_ABSENT);
    if (launch->operand_count > 0 && device_of(tensor) != launch_device(launch))
        fail(WK_ERROR_DEVICE, "the tensors are on two devices, %s and %s; move them to one with to",
             launch_device(launch)->name, device_of(tensor)->name);
    return describe(next_operand(launch, access), tensor);
}

Operand *launch_write(Launch *launch, const Tensor *tensor)
{
    if (tensor && tensor->storage->is_read_only)
        storage_check_writable(tensor->storage);
    return add_buffer(launch, tensor, ACCESS_WRITE);
}

Operand *launch_read(Launch *launch, const Tensor *tensor)
{
    if (!tensor || failed() || !tensor_is_host_scalar(tensor) ||
        (!tensor->is_number && launch_device(launch) == &cpu_device))
        return add_buffer(launch, tensor, ACCESS_READ);
    if (!tensor->is_number && current_recorder()) /* a replay must see its value as it is then */
        return add_buffer(
            launch, tensor_contiguous((Tensor *)tensor, launch->arithmetic, launch_device(launch)),
            ACCESS_READ);
    Operand *operand = next_operand(launch, ACCESS_IMMEDIATE);
    operand->dtype = launch->arithmetic;
    element_convert(&operand->immediate, operand->dtype, tensor_data(tensor), tensor->dtype);
    return operand;
}

Operand *launch_integer(Launch *launch, int64_t value)
{
    Operand *operand = next_operand(launch, ACCESS_IMMEDIATE);
    operand->dtype = WK_INT64;
    operand->immediate.int64 = value;
    return operand;
}

bool launch_is_supported(const Launch *launch)
{
    return !failed() && launch_device(launch)->backend->supports(launch_device(launch), launch);
}

/* Records launches before they run, since those may overwrite what they read. What the back end
 * launches in turn is part of them, so the recorder stays paused until end_running. */
static inline Recorder *begin_running(const Launch *const *launches, int64_t count, Device *device)
{
    Recorder *recorder = current_recorder();
    for (int64_t i = 0; recorder && i < count; i++)
        recorder->step(recorder, (Step){current_call->name, device, (Launch *)launches[i]});
    return recorder_pause();
}

static inline void end_running(Recorder *recorder)
{
    recorder_resume(recorder);
    if (failed())
        recorder_object("goes on after an error");
}

static inline void count_writes(const Launch *launch)
{
    for (int i = 0; i < launch->operand_count; i++) {
        if (launch->operands[i].access == ACCESS_WRITE)
            storage_from_id(launch->operands[i].buffer)->version++;
    }
}

void launch_submit(const Launch *launch)
{
    if (failed() || ints_product(operand_shape(&launch->operands[0])) == 0)
        return;
    Device *device = launch_device(launch);
    Recorder *recorder = begin_running(&launch, 1, device);
    if (!failed())
        device->backend->run(device, launch);
    end_running(recorder);
    if (!failed() || current_call->failure.status == WK_ERROR_INTERRUPTED)
        count_writes(launch);
}

/* After a failure some may have run, so all their writes count. */
void launch_submit_all(const Launch *const *launches, int64_t count)
{
    if (failed() || count == 0)
        return;
    Device *device = launch_device(launches[0]);
    if (device->backend->run_all) {
        Recorder *recorder = begin_running(launches, count, device);
        if (!failed())
            device->backend->run_all(device, launches, count);
        end_running(recorder);
    }
    for (int64_t i = 0; i < count; i++)
        (device->backend->run_all ? count_writes : launch_submit)(launches[i]);
}

void upload_submit(const Launch *launch)
{
    const Operand *out = &launch->operands[0], *in = &launch->operands[1];
    int64_t size = dtype_size(in->dtype);
    Recorder *recorder = begin_running(&launch, 1, NULL);
    if (!failed())
        storage_write(storage_from_id(out->buffer), out->offset * size,
                      storage_from_id(in->buffer)->data + in->offset * size,
                      ints_product(operand_shape(in)) * size);
    end_running(recorder);
}

void run_upload(Tensor *out, const Tensor *in)
{
    Launch launch;
    launch_init(&launch, KERNEL_COPY, 0, out->dtype);
    launch_write(&launch, out);
    describe(next_operand(&launch, ACCESS_READ), in);
    upload_submit(&launch);
}

void operand_broadcast(Operand *operand, Ints shape, int trailing)
{
    if (operand->access == ACCESS_ABSENT || failed())
        return;
    Ints leading = ints_slice(operand_shape(operand), 0, operand->ndim - trailing);
    if (operand->ndim < trailing || shape.count + trailing > MAX_DIMS ||
        !shape_expands_to(leading, shape)) {
        fail(WK_ERROR_SHAPE, "shape %s does not broadcast to %s within %d dimensions",
             INTS_TEXT(leading), INTS_TEXT(shape), MAX_DIMS - trailing);
        return;
    }
    int ndim = (int)shape.count + trailing, added = ndim - operand->ndim;
    for (int dim = ndim - 1; dim >= 0; dim--) {
        int64_t size = dim < shape.count ? shape.at[dim] : operand->shape[dim - added];
        bool repeats = dim < added || operand->shape[dim - added] != size;
        operand->strides[dim] = repeats ? 0 : operand->strides[dim - added];
        operand->shape[dim] = size;
    }
    operand->ndim = ndim;
}

/* Replaces dimensions `begin` to `end` of `operand` by `sizes`, with the strides of `dims`. */
static void replace_dims(Operand *operand, int begin, int end, const Shape *sizes, const int *dims)
{
    int64_t strides[MAX_DIMS];
    for (int i = 0; i < sizes->ndim; i++)
        strides[i] = dims[i] < 0 ? 0 : operand->strides[dims[i]];
    size_t tail = (size_t)(operand->ndim - end) * sizeof(int64_t);
    if (tail > 0) {
        memmove(&operand->shape[begin + sizes->ndim], &operand->shape[end], tail);
        memmove(&operand->strides[begin + sizes->ndim], &operand->strides[end], tail);
    }
    for (int i = 0; i < sizes->ndim; i++) {
        operand->shape[begin + i] = sizes->at[i];
        operand->strides[begin + i] = strides[i];
    }
    operand->ndim += sizes->ndim - (end - begin);
}

static bool can_merge(Operand *const *operands, int count, int outer, int inner)
{
    for (int i = 0; i < count; i++) {
        if (operands[i]->strides[outer] != operands[i]->strides[inner] * operands[i]->shape[inner])
            return false;
    }
    return true;
}

int launch_simplify(Launch *launch, int begin, int end, const Operand *by)
{
    Operand *operands[MAX_OPERANDS];
    int count = 0;
    for (Operand *operand = launch->operands; operand < launch->operands + launch->operand_count;
         operand++) {
        if (operand->access != ACCESS_ABSENT && operand->ndim >= end)
            operands[count++] = operand;
        if (begin == end && operand->ndim == MAX_DIMS)
            fail(WK_ERROR_SHAPE, "this needs more than %d dimensions; merge some with reshape",
                 MAX_DIMS);
    }
    if (failed() || count == 0)
        return end;

    int order[MAX_DIMS], kept = 0;
    for (int dim = begin; dim < end; dim++) {
        if (operands[0]->shape[dim] == 1)
            continue;
        int at = kept++;
        for (; by && at > 0 && by->strides[order[at - 1]] < by->strides[dim]; at--)
            order[at] = order[at - 1];
        order[at] = dim;
    }

    /* A merged dimension has the stride of its innermost part. */
    Shape sizes;
    int dims[MAX_DIMS];
    sizes.ndim = 1;
    sizes.at[0] = 1;
    dims[0] = -1;
    for (int i = 0; i < kept; i++) {
        if (i > 0 && !can_merge(operands, count, order[i - 1], order[i]))
            sizes.at[sizes.ndim++] = 1;
        sizes.at[sizes.ndim - 1] *= operands[0]->shape[order[i]];
        dims[sizes.ndim - 1] = order[i];
    }
    for (int i = 0; i < count; i++)
        replace_dims(operands[i], begin, end, &sizes, dims);
    return begin + sizes.ndim;
}

void fault_raise(Fault fault)
{
    union {
        uint32_t bits;
        float real;
    } value = {(uint32_t)fault.value};
    if (fault.kind == FAULT_ZERO_DIVISOR)
        fail(WK_ERROR_ZERO_DIVISION,
             "integer division by zero; remove the zeros from the divisor, or divide as floats");
    else if (fault.kind == FAULT_LABEL)
        fail(WK_ERROR_INDEX,
             "label %" PRId64 " is out of range for %" PRId64 " classes; labels run from %d to "
             "%" PRId64 ", or equal ignore_index",
             saturating_add(fault.value, first_position), fault.size, first_position,
             fault.size - 1 + first_position);
    else if (fault.kind == FAULT_PROBABILITY)
        fail(WK_ERROR_VALUE,
             "a probability is %.8g, but those of input and target must be between 0 and 1; for "
             "logits, use binary_cross_entropy_with_logits",
             value.real);
    else if (fault.kind == FAULT_VARIANCE)
        fail(WK_ERROR_VALUE, "a variance is %g, but none may be negative; apply softplus or exp",
             value.real);
    else if (fault.kind != FAULT_NONE)
        fail(WK_ERROR_INDEX,
             "index %" PRId64 " is out of range for a dimension of size %" PRId64 "; use one from "
             "%" PRId64 " to %" PRId64,
             shown_index(fault.value), fault.size,
             fault.kind == FAULT_WRAPPING_INDEX ? -fault.size : first_position,
             fault.size - 1 + first_position);
}
