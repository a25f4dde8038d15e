/* The functions of <wick/tensor.h> that move data between the host and tensors. */
#include "api/api.h"
#include "autograd/leaf.h"
#include "tensor/transfer.h"

wk_tensor wk_real(double value)
{
    Call call;
    library_enter(&call, "real");
    return (wk_tensor){leave_with(&call, real(value))};
}

wk_tensor wk_integer(int64_t value)
{
    Call call;
    library_enter(&call, "integer");
    return (wk_tensor){leave_with(&call, integer(value))};
}

wk_tensor wk_boolean(wk_bool value)
{
    Call call;
    library_enter(&call, "boolean");
    return (wk_tensor){leave_with(&call, boolean(value))};
}

wk_tensor wk_from_data(const void *data, const int64_t *shape, int64_t ndim, wk_dtype dtype,
                       wk_device device)
{
    Call call;
    library_enter(&call, "from_data");
    Ints sizes = take_ints(shape, ndim, "shape");
    DType type = take_dtype(dtype, "dtype");
    if (shape_check(sizes, dtype_size(type)) && ints_product(sizes) > 0)
        take_pointer(data, "data");
    Device *place = device_open(device ? device : WK_CPU);
    return (wk_tensor){leave_with(&call, tensor_from_data(data, sizes, type, place))};
}

wk_status wk_to_data(wk_tensor tensor, void *data, int64_t bytes, wk_dtype dtype)
{
    Call call;
    library_enter(&call, "to_data");
    Tensor *input = take_tensor(tensor, "tensor");
    DType type = take_dtype(dtype, "dtype");
    int64_t needed = saturating_mul(input->numel, dtype_size(type));
    if (bytes != needed)
        fail(WK_ERROR_SHAPE,
             "a tensor of shape %s takes %" PRId64 " bytes as %s, but the buffer has %" PRId64,
             SHAPE_TEXT(input), needed, dtype_name(type), bytes);
    if (bytes > 0)
        take_pointer(data, "data");
    tensor_to_data(input, data, type);
    return leave(&call);
}

wk_status wk_item(wk_tensor tensor, double *value)
{
    Call call;
    library_enter(&call, "item");
    double item = tensor_item(take_tensor(tensor, "tensor"));
    if (take_pointer(value, "value"))
        *value = item;
    return leave(&call);
}

wk_status wk_item_integer(wk_tensor tensor, int64_t *value)
{
    Call call;
    library_enter(&call, "item");
    int64_t item = tensor_item_integer(take_tensor(tensor, "tensor"));
    if (take_pointer(value, "value"))
        *value = item;
    return leave(&call);
}

wk_tensor wk_from_memory(void *data, const int64_t *shape, const int64_t *strides, int64_t ndim,
                         wk_dtype dtype, wk_bool read_only, void *context, wk_destructor destroy)
{
    Call call;
    library_enter(&call, "from_memory");
    HostRef *owner = host_ref_new(context, destroy);
    Ints sizes = take_ints(shape, ndim, "shape");
    DType type = take_dtype(dtype, "dtype");
    int64_t row_major[MAX_DIMS], bytes = 0;
    if (!failed() && shape_check(sizes, dtype_size(type))) {
        shape_strides(sizes, row_major);
        strides = strides ? strides : row_major;
        bytes = saturating_mul(layout_end(sizes, strides, 0), dtype_size(type));
    }
    if (bytes == INT64_MAX)
        fail(WK_ERROR_SHAPE, "the strides reach further than any memory; check them");
    if (bytes > 0 && take_pointer(data, "data") && (uintptr_t)data % dtype_size(type) != 0)
        fail(WK_ERROR_VALUE, "the memory is not aligned for %s; copy it instead", dtype_name(type));
    Storage *storage = object_autorelease(storage_borrow(data, bytes, read_only, owner));
    return (wk_tensor){leave_with(&call, tensor_over(storage, type, sizes, strides, 0))};
}

typedef struct Loan {
    Object object;
    Storage *storage;
} Loan;

static void loan_clear(Object *object)
{
    Storage *storage = ((Loan *)object)->storage;
    if (storage)
        storage->foreign_writers--;
    object_release(storage);
}

static const ObjectType loan_type = {.name = "a loan", .kind = HANDLE_LOAN, .clear = loan_clear};

wk_loan wk_lend_memory(wk_tensor tensor, void **data, wk_bool *read_only)
{
    Call call;
    library_enter(&call, "lend_memory");
    Tensor *input = take_tensor(tensor, "tensor");
    if (device_of(input) != &cpu_device)
        fail(WK_ERROR_DEVICE,
             "the tensor is on %s, and only the cpu's memory can be shared; move it",
             device_of(input)->name);
    storage_read(input->storage, 0, NULL, 0); /* lending is reading, as far as a recording goes */
    if (take_pointer(data, "data") && take_pointer(read_only, "read_only"))
        tape_protect_saved(input->storage);
    Loan *loan = object_new(&loan_type, sizeof *loan);
    if (loan) {
        loan->storage = object_retain(input->storage);
        loan->storage->foreign_writers++;
        *data = tensor_data(input);
        *read_only = input->storage->is_read_only;
    }
    return (wk_loan){leave_with(&call, loan)};
}

wk_status wk_set_data(wk_tensor tensor, wk_tensor source)
{
    Call call;
    library_enter(&call, "set_data");
    Tensor *target = take_tensor(tensor, "tensor");
    set_data(target, take_tensor(source, "source"));
    return leave(&call);
}
