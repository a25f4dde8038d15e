/* Sums, means and extremes. */
#include "ops/reduce.h"

Reduced reduced_of(const Tensor *input, Ints dim, bool keepdim)
{
    DimSet dims = dim.count > 0 ? dims_wrap(dim, input->ndim) : dims_all(input->ndim);
    return (Reduced){shape_from(shape_of(input)), dims, keepdim};
}

int64_t reduced_count(const Reduced *reduced)
{
    int64_t count = 1;
    for (int dim = 0; dim < reduced->shape.ndim; dim++)
        count *= dims_contain(reduced->dims, dim) ? reduced->shape.at[dim] : 1;
    return count;
}

static Shape result_shape(const Reduced *reduced, bool keepdim)
{
    Shape shape = {0};
    for (int dim = 0; dim < reduced->shape.ndim; dim++) {
        if (!dims_contain(reduced->dims, dim))
            shape_append(&shape, reduced->shape.at[dim]);
        else if (keepdim)
            shape_append(&shape, 1);
    }
    return shape;
}

Tensor *reduce(Reduction reduction, Tensor *input, const Reduced *reduced, DType dtype)
{
    Shape shape = result_shape(reduced, reduced->keepdim);
    Tensor *out = tensor_new(shape_ints(&shape), dtype, device_of(input));
    run_reduce(reduction, out, input, reduced->dims);
    return out;
}

Tensor *unreduce(Tensor *result, const Reduced *reduced)
{
    if (reduced->keepdim || result->ndim == 0)
        return result;
    Shape shape = result_shape(reduced, true);
    return op_reshape(result, shape_ints(&shape));
}

static void sum_backward(const Backward *step)
{
    step->input_grads[0] = op_expand(unreduce(step->grad, step->settings), input_shape(step, 0));
}

Tensor *op_sum(Tensor *input, Ints dim, bool keepdim, DType dtype)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    if (dtype)
        input = cast(input, dtype);
    else
        dtype = dtype_is_float(input->dtype) ? input->dtype : WK_INT64;
    return RECORD("sum", sum_backward, TENSORS(reduce(REDUCE_SUM, input, &reduced, dtype)),
                  TENSORS(input), WITH_SETTINGS(reduced));
}

static void mean_backward(const Backward *step)
{
    Tensor *share = divide(step->grad, integer(reduced_count(step->settings)));
    step->input_grads[0] = op_expand(unreduce(share, step->settings), input_shape(step, 0));
}

Tensor *op_mean(Tensor *input, Ints dim, bool keepdim, DType dtype)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    input = cast(input, dtype);
    check_float(input, "input");
    return RECORD("mean", mean_backward,
                  TENSORS(reduce(REDUCE_MEAN, input, &reduced, input->dtype)), TENSORS(input),
                  WITH_SETTINGS(reduced));
}

static void extreme_backward(const Backward *step)
{
    Reduced kept = *(const Reduced *)step->settings;
    Tensor *grad = unreduce(step->grad, &kept);
    Tensor *is_extreme = op_eq(step->saved[0], unreduce(step->saved[1], &kept));
    kept.keepdim = true;
    step->input_grads[0] =
        mul(divide(grad, reduce(REDUCE_SUM, is_extreme, &kept, WK_INT64)), is_extreme);
}

static Tensor *extreme(const char *name, Reduction reduction, Tensor *input, Ints dim, bool keepdim)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    Tensor *out = reduce(reduction, input, &reduced, input->dtype);
    return RECORD(name, extreme_backward, TENSORS(out), TENSORS(input), TENSORS(input, out),
                  WITH_SETTINGS(reduced));
}

Tensor *op_amax(Tensor *input, Ints dim, bool keepdim)
{
    return extreme("amax", REDUCE_MAX, input, dim, keepdim);
}

Tensor *op_amin(Tensor *input, Ints dim, bool keepdim)
{
    return extreme("amin", REDUCE_MIN, input, dim, keepdim);
}

static void sum_to_size_backward(const Backward *step)
{
    step->input_grads[0] = op_expand(step->grad, input_shape(step, 0));
}

Tensor *op_sum_to_size(Tensor *input, Ints size)
{
    if (ints_equal(size, shape_of(input)))
        return input;
    if (!shape_expands_to(size, shape_of(input)))
        return fail_tensor(WK_ERROR_SHAPE, "size %s does not broadcast to the input's shape %s",
                           INTS_TEXT(size), SHAPE_TEXT(input));
    int added = input->ndim - (int)size.count;
    DimSet dims = dims_all(added);
    Shape kept = {.ndim = input->ndim};
    for (int dim = 0; dim < input->ndim; dim++) {
        kept.at[dim] = dim < added ? 1 : size.at[dim - added];
        dims |= (DimSet)(kept.at[dim] != input->shape[dim]) << dim;
    }
    Tensor *out =
        tensor_new(size, dtype_is_float(input->dtype) ? input->dtype : WK_INT64, device_of(input));
    int64_t strides[MAX_DIMS];
    shape_strides(shape_ints(&kept), strides);
    run_reduce(REDUCE_SUM, tensor_view(out, shape_ints(&kept), strides, 0), input, dims);
    return RECORD("sum", sum_to_size_backward, TENSORS(out), TENSORS(input));
}
