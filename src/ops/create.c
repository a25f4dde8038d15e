/* New tensors with given values. */
#include "ops/op.h"

Tensor *op_empty(Ints size, DType dtype, Device *device)
{
    return tensor_new(size, dtype ? dtype : default_dtype, device ? device : &cpu_device);
}

Tensor *op_full(Ints size, Tensor *fill_value, DType dtype, Device *device)
{
    dtype = dtype ? dtype : result_type(TENSORS(fill_value));
    check_number(fill_value, dtype, "fill_value");
    Tensor *out = op_empty(size, dtype, device);
    tensor_copy(out, fill_value);
    return out;
}

Tensor *op_zeros(Ints size, DType dtype, Device *device)
{
    return op_full(size, real(0), dtype, device);
}

Tensor *op_ones(Ints size, DType dtype, Device *device)
{
    return op_full(size, real(1), dtype, device);
}
