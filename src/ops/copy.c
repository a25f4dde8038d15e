/* Copies: to new memory, to another dtype or device, and into an existing tensor. */
#include "autograd/leaf.h"
#include "ops/view.h"

static Tensor *copy_into_new(const char *name, Tensor *out, Tensor *input)
{
    tensor_copy(out, input);
    if (!dtype_is_float(out->dtype))
        return out;
    return RECORD(name, identity_backward, TENSORS(out), TENSORS(input));
}

Tensor *op_to(Tensor *input, Device *device, DType dtype, bool copy)
{
    device = device ? device : device_of(input);
    dtype = dtype ? dtype : input->dtype;
    if (!copy && device == device_of(input) && dtype == input->dtype)
        return input;
    return copy_into_new("to_copy", tensor_new_like(input, dtype, device), input);
}

Tensor *op_clone(Tensor *input)
{
    return copy_into_new("clone", tensor_new_like(input, input->dtype, device_of(input)), input);
}

Tensor *contiguous_clone(Tensor *input)
{
    return copy_into_new("clone", tensor_new_as(input, shape_of(input)), input);
}

Tensor *op_contiguous(Tensor *input)
{
    return input->is_contiguous ? input : contiguous_clone(input);
}

Tensor *op_detach(Tensor *input)
{
    return tensor_alias(input);
}

Tensor *op_detach_(Tensor *input)
{
    forget_history(input);
    return input;
}

static void copy_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = zeros_as(step->grad, shape_of(step->grad));
    step->input_grads[1] = step->grad;
}

Tensor *op_copy_(Tensor *input, Tensor *other)
{
    if (!shape_expands_to(shape_of(other), shape_of(input)))
        return fail_tensor(WK_ERROR_SHAPE,
                           "values of shape %s cannot be written into a tensor of shape %s; they "
                           "must broadcast to it",
                           SHAPE_TEXT(other), SHAPE_TEXT(input));
    bool is_recorded = tape_begin_write(input, TENSORS(other));
    tensor_copy(input, other);
    if (!is_recorded)
        return input;
    return tape_end_write(
        input, RECORD("copy", copy_backward, TENSORS(tensor_alias(input)), TENSORS(input, other)));
}

/* Every element gets the same value, so those that are one place in memory need only one write. */
static Tensor *without_repeats(Tensor *input)
{
    for (int dim = 0; dim < input->ndim; dim++) {
        if (input->strides[dim] == 0 && input->shape[dim] > 1)
            input = op_narrow(input, dim, 0, 1);
    }
    return input;
}

Tensor *op_fill_(Tensor *input, Tensor *value)
{
    check_number(value, input->dtype, "value");
    op_copy_(without_repeats(input), value);
    return input;
}

Tensor *op_zero_(Tensor *input)
{
    return op_fill_(input, integer(0));
}
