/* Making tensors and views, and questions about their layout. */
#include "tensor/tensor.h"

#include <string.h>

#include "base/handle.h"
#include "tensor/keeper.h"

static void tensor_clear(Object *object)
{
    Tensor *tensor = (Tensor *)object;
    object_release(tensor->storage);
    object_release(tensor->history.node);
    Keeper *keeper = (Keeper *)tensor->history.accumulator;
    if (keeper) {
        keeper->is_orphan = true;
        object_assign(&keeper->grad, NULL);
        object_release(keeper);
    }
    object_release(tensor->history.base);
}

const ObjectType tensor_type = {.name = "a tensor", .kind = HANDLE_TENSOR, .clear = tensor_clear};

/* It is set afresh each time, in case the last failed call wrote to it. */
Tensor *tensor_failed(void)
{
    enum { IMMORTAL = INT32_MAX };
    static double value;
    static Storage storage = {.object = {.references = IMMORTAL},
                              .device = &cpu_device,
                              .data = (char *)&value,
                              .bytes = sizeof value};
    static Tensor tensor;
    tensor = (Tensor){.object = {.type = &tensor_type, .references = IMMORTAL},
                      .storage = &storage,
                      .numel = 1,
                      .dtype = WK_FLOAT32,
                      .is_contiguous = true};
    for (int dim = 0; dim < MAX_DIMS; dim++)
        tensor.shape[dim] = 1;
    return &tensor;
}

/* Nothing bounds the stride of a dimension of size 1, which kernels multiply like any other. */
#define LONGEST_IDLE_STRIDE (INT64_C(1) << 40)

static void set_layout(Tensor *tensor, Ints shape, const int64_t *strides, int64_t offset)
{
    int64_t numel = 1;
    bool is_contiguous = true;
    if (shape.count == 0) /* dim_wrap lets a scalar have a dimension 0 */
        tensor->shape[0] = tensor->strides[0] = 1;
    for (int64_t dim = shape.count - 1; dim >= 0; dim--) {
        tensor->shape[dim] = shape.at[dim];
        tensor->strides[dim] =
            shape.at[dim] == 1 ? min_int(strides[dim], LONGEST_IDLE_STRIDE) : strides[dim];
        is_contiguous &= shape.at[dim] == 1 || strides[dim] == numel;
        numel *= shape.at[dim];
    }
    tensor->ndim = (int)shape.count;
    tensor->offset = offset;
    tensor->numel = numel;
    tensor->is_contiguous = is_contiguous || numel == 0;
}

/* Takes over the caller's reference to `storage`, which is NULL if making it failed. */
static Tensor *assemble(Storage *storage, DType dtype, Ints shape, const int64_t *strides,
                        int64_t offset)
{
    Tensor *tensor = storage ? object_allocate(&tensor_type, sizeof *tensor) : NULL;
    if (!tensor) {
        object_release(storage);
        return tensor_failed();
    }
    tensor->storage = storage;
    tensor->dtype = dtype;
    tensor->is_number = false;
    tensor->history = (History){0};
    set_layout(tensor, shape, strides, offset);
    return object_autorelease(tensor) ? tensor : tensor_failed();
}

Tensor *tensor_new(Ints shape, DType dtype, Device *device)
{
    if (failed() || !shape_check(shape, dtype_size(dtype)))
        return tensor_failed();
    int64_t strides[MAX_DIMS];
    shape_strides(shape, strides);
    Storage *storage = storage_new(device, ints_product(shape) * dtype_size(dtype));
    return assemble(storage, dtype, shape, strides, 0);
}

/* Lists the dimensions from the largest stride to the smallest, keeping the order of equals. */
static void order_by_stride(const Tensor *tensor, int *order)
{
    for (int dim = 0; dim < tensor->ndim; dim++) {
        int at = dim;
        for (; at > 0 && tensor->strides[order[at - 1]] < tensor->strides[dim]; at--)
            order[at] = order[at - 1];
        order[at] = dim;
    }
}

void tensor_dense_strides(const Tensor *tensor, int64_t *strides)
{
    if (tensor->is_contiguous || tensor_overlaps_itself(tensor)) {
        shape_strides(shape_of(tensor), strides);
        return;
    }
    int order[MAX_DIMS];
    order_by_stride(tensor, order);
    int64_t stride = 1;
    for (int at = tensor->ndim - 1; at >= 0; at--) {
        strides[order[at]] = stride;
        stride *= tensor->shape[order[at]];
    }
}

Tensor *tensor_new_like(const Tensor *like, DType dtype, Device *device)
{
    Tensor *tensor = tensor_new(shape_of(like), dtype, device);
    if (!failed() && !like->is_contiguous) {
        int64_t strides[MAX_DIMS];
        tensor_dense_strides(like, strides);
        set_layout(tensor, shape_of(like), strides, 0);
    }
    return tensor;
}

int64_t layout_end(Ints shape, const int64_t *strides, int64_t offset)
{
    int64_t end = saturating_add(offset, 1);
    for (int64_t dim = 0; dim < shape.count; dim++) {
        if (shape.at[dim] == 0)
            return offset;
        end = saturating_add(end, saturating_mul(shape.at[dim] - 1, strides[dim]));
    }
    return end;
}

Tensor *tensor_over(Storage *storage, DType dtype, Ints shape, const int64_t *strides,
                    int64_t offset)
{
    if (failed() || !shape_check(shape, dtype_size(dtype)))
        return tensor_failed();
    int64_t available = storage->bytes / dtype_size(dtype), lowest = offset;
    for (int64_t dim = 0; dim < shape.count; dim++)
        lowest = min_int(lowest, strides[dim]);
    if (lowest >= 0 && ints_product(shape) == 0)
        offset = min_int(offset, available);
    else if (lowest < 0 || layout_end(shape, strides, offset) > available)
        return fail_tensor(WK_ERROR_SHAPE,
                           "shape %s with strides %s at offset %" PRId64 " does not fit a storage "
                           "of %" PRId64 " elements; it must lie inside, with nothing negative",
                           INTS_TEXT(shape), INTS_TEXT(((Ints){strides, shape.count})), offset,
                           available);
    return assemble(object_retain(storage), dtype, shape, strides, offset);
}

Tensor *tensor_alias(const Tensor *tensor)
{
    Tensor *alias = assemble(object_retain(tensor->storage), tensor->dtype, shape_of(tensor),
                             tensor->strides, tensor->offset);
    alias->is_number = tensor->is_number;
    return alias;
}

void tensor_set_view(Tensor *tensor, const Tensor *source)
{
    if (failed())
        return;
    storage_restamp(tensor->storage, 1);
    object_assign(&tensor->storage, source->storage);
    tensor->dtype = source->dtype;
    tensor->is_number = false;
    set_layout(tensor, shape_of(source), source->strides, source->offset);
}

static Tensor *number(const void *value, DType dtype)
{
    Tensor *tensor = assemble(storage_new(&cpu_device, dtype_size(dtype)), dtype, NO_INTS, NULL, 0);
    memcpy(tensor->storage->data, value, (size_t)dtype_size(dtype));
    tensor->is_number = true;
    return tensor;
}

Tensor *real(double value)
{
    return number(&value, WK_FLOAT64);
}

Tensor *integer(int64_t value)
{
    return number(&value, WK_INT64);
}

Tensor *boolean(bool value)
{
    return number(&value, WK_BOOL);
}

/* It does not if each dimension steps over everything that those with smaller strides span. */
bool tensor_overlaps_itself(const Tensor *tensor)
{
    if (tensor->is_contiguous)
        return false;
    int order[MAX_DIMS];
    order_by_stride(tensor, order);
    int64_t span = 1;
    for (int at = tensor->ndim - 1; at >= 0; at--) {
        int64_t size = tensor->shape[order[at]], stride = tensor->strides[order[at]];
        if (size > 1 && stride < span)
            return true;
        span += (size - 1) * stride;
    }
    return false;
}

/* Addresses, not storages, are compared on the CPU: two may borrow the same memory. */
static uintptr_t address_of(const Tensor *tensor, int64_t element)
{
    return (uintptr_t)tensor->storage->data + (uintptr_t)(element * dtype_size(tensor->dtype));
}

bool tensors_overlap(const Tensor *a, const Tensor *b)
{
    return may_share_memory(a, b) && a->numel > 0 && b->numel > 0 &&
           address_of(a, a->offset) <
               address_of(b, layout_end(shape_of(b), b->strides, b->offset)) &&
           address_of(b, b->offset) < address_of(a, layout_end(shape_of(a), a->strides, a->offset));
}

bool tensors_coincide(const Tensor *a, const Tensor *b)
{
    bool same = may_share_memory(a, b) && a->dtype == b->dtype &&
                address_of(a, a->offset) == address_of(b, b->offset) &&
                ints_equal(shape_of(a), shape_of(b));
    for (int dim = 0; same && dim < a->ndim; dim++)
        same = a->shape[dim] == 1 || a->strides[dim] == b->strides[dim];
    return same;
}
