/* Copies within a device are launches; between devices they go through contiguous host memory. */
#include "tensor/transfer.h"

#include "tensor/fused_order.h"
#include "tensor/launch.h"
#include "tensor/primitives.h"

static int64_t bytes_of(const Tensor *tensor, int64_t elements)
{
    return elements * dtype_size(tensor->dtype);
}

/* Copies between contiguous tensors of one size and dtype, of which just one is on the CPU. */
static void copy_bytes(Tensor *out, const Tensor *in)
{
    if (failed())
        return;
    if (device_of(in) == &cpu_device)
        run_upload(out, in);
    else
        storage_read(in->storage, bytes_of(in, in->offset), tensor_data(out),
                     bytes_of(in, in->numel));
}

static Tensor *packed_copy(Tensor *tensor, DType dtype)
{
    Tensor *copy = tensor_new(shape_of(tensor), dtype, device_of(tensor));
    run_copy(copy, tensor);
    return copy;
}

static Tensor *packed(Tensor *tensor, DType dtype)
{
    return tensor->is_contiguous && tensor->dtype == dtype ? tensor : packed_copy(tensor, dtype);
}

/* The host converts dtypes, since it has them all. */
Tensor *tensor_contiguous(Tensor *tensor, DType dtype, Device *device)
{
    if (device_of(tensor) == device)
        return packed(tensor, dtype);
    if (device_of(tensor) != &cpu_device) {
        Tensor *fetched = tensor_new(shape_of(tensor), tensor->dtype, &cpu_device);
        copy_bytes(fetched, packed(tensor, tensor->dtype));
        tensor = fetched;
    }
    tensor = packed(tensor, dtype);
    if (device == &cpu_device)
        return tensor;
    Tensor *sent = tensor_new(shape_of(tensor), dtype, device);
    copy_bytes(sent, tensor);
    return sent;
}

void tensor_copy(Tensor *out, Tensor *in)
{
    if (device_of(in) != device_of(out) && !tensor_is_host_scalar(in))
        in = tensor_contiguous(in, out->dtype, device_of(out));
    run_copy(out, in);
}

Tensor *tensor_duplicate(Tensor *tensor)
{
    return packed_copy(tensor, tensor->dtype);
}

Tensor *tensor_full(Ints shape, DType dtype, Device *device, Tensor *value)
{
    Tensor *tensor = tensor_new(shape, dtype, device);
    run_copy(tensor, value);
    return tensor;
}

Tensor *tensor_positions(int64_t count, Device *device)
{
    Tensor *positions = tensor_new(INTS(count), WK_INT64, device);
    run_range(WK_INT64, positions, 0, integer(0), integer(1));
    return positions;
}

Tensor *tensor_from_data(const void *data, Ints shape, DType dtype, Device *device)
{
    Tensor *tensor = tensor_new(shape, dtype, device);
    storage_write(tensor->storage, 0, data, bytes_of(tensor, tensor->numel));
    return tensor;
}

void tensor_to_data(Tensor *tensor, void *data, DType dtype)
{
    Tensor *source =
        tensor_contiguous(tensor, dtype, tensor->dtype == dtype ? device_of(tensor) : &cpu_device);
    storage_read(source->storage, bytes_of(source, source->offset), data,
                 bytes_of(source, source->numel));
}

/* Reads the only element into `element`, which has room for any dtype. */
static void read_item(Tensor *tensor, void *element)
{
    if (tensor->numel != 1)
        fail(WK_ERROR_SHAPE,
             "a tensor of shape %s has %" PRId64 " elements, so it is not one value; index it or "
             "reduce it first",
             SHAPE_TEXT(tensor), tensor->numel);
    else if (tensor->is_number)
        element_convert(element, tensor->dtype, tensor_data(tensor), tensor->dtype);
    else
        storage_read(tensor->storage, bytes_of(tensor, tensor->offset), element,
                     bytes_of(tensor, 1));
}

double tensor_item(Tensor *tensor)
{
    int64_t element = 0;
    read_item(tensor, &element);
    return element_as_real(&element, tensor->dtype);
}

int64_t tensor_item_integer(Tensor *tensor)
{
    int64_t element = 0;
    read_item(tensor, &element);
    return element_as_integer(&element, tensor->dtype);
}
