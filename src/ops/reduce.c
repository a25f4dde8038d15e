/* Sums, means, products and counts. */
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

Shape reduced_shape(const Reduced *reduced, bool keepdim)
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
    Shape shape = reduced_shape(reduced, reduced->keepdim);
    Tensor *out = tensor_new(shape_ints(&shape), dtype, device_of(input));
    run_reduce(reduction, out, input, reduced->dims);
    return out;
}

Tensor *unreduce(Tensor *result, const Reduced *reduced)
{
    if (reduced->keepdim || result->ndim == 0)
        return result;
    Shape shape = reduced_shape(reduced, true);
    return op_reshape(result, shape_ints(&shape));
}

static void sum_backward(const Backward *step)
{
    step->input_grads[0] = op_expand(unreduce(step->grad, step->settings), input_shape(step, 0));
}

Tensor *op_sum(Tensor *input, Ints dim, bool keepdim, DType dtype)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    input = cast(input, dtype);
    Tensor *out = reduce(REDUCE_SUM, input, &reduced, total_dtype(input, dtype));
    return RECORD("sum", sum_backward, TENSORS(out), TENSORS(input), WITH_SETTINGS(reduced));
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

/* The product of all the other elements is found without dividing, so zeros need no care. */
static void prod_backward(const Backward *step)
{
    const Reduced *reduced = step->settings;
    Tensor *input = step->saved[0], *others = input;
    if (input->numel > 0) {
        bool is_flat = reduced->dims == dims_all(input->ndim);
        int dim = is_flat ? 0 : __builtin_ctz(reduced->dims);
        Tensor *lines = widened(is_flat ? op_reshape(input, INTS(-1)) : input);
        Tensor *after = op_flip(products_before(op_flip(lines, INTS(dim)), dim), INTS(dim));
        others = op_reshape(mul(products_before(lines, dim), after), shape_of(input));
    }
    step->input_grads[0] = mul(unreduce(step->grad, reduced), others);
}

Tensor *op_prod(Tensor *input, MaybeInt dim, bool keepdim, DType dtype)
{
    Reduced reduced = reduced_of(input, optional_dim(&dim), keepdim);
    input = cast(input, dtype);
    Tensor *out = reduce(REDUCE_PRODUCT, input, &reduced, total_dtype(input, dtype));
    return RECORD("prod", prod_backward, TENSORS(out), TENSORS(input), TENSORS(input),
                  WITH_SETTINGS(reduced));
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
    Tensor *out = tensor_new(size, total_dtype(input, 0), device_of(input));
    int64_t strides[MAX_DIMS];
    shape_strides(shape_ints(&kept), strides);
    run_reduce(REDUCE_SUM, tensor_view(out, shape_ints(&kept), strides, 0), input, dims);
    return RECORD("sum", sum_to_size_backward, TENSORS(out), TENSORS(input));
}

static void nansum_backward(const Backward *step)
{
    Tensor *input = step->saved[0];
    step->input_grads[0] = keep_where(op_eq(input, input), unreduce(step->grad, step->settings));
}

Tensor *op_nansum(Tensor *input, Ints dim, bool keepdim, DType dtype)
{
    if (!dtype_is_float(total_dtype(input, dtype)))
        return op_sum(keep_where(op_eq(input, input), input), dim, keepdim, dtype);
    Reduced reduced = reduced_of(input, dim, keepdim);
    input = cast(input, dtype);
    return RECORD("nansum", nansum_backward,
                  TENSORS(reduce(REDUCE_SUM_NUMBERS, input, &reduced, input->dtype)),
                  TENSORS(input), TENSORS(input), WITH_SETTINGS(reduced));
}

Tensor *op_nanmean(Tensor *input, Ints dim, bool keepdim, DType dtype)
{
    input = cast(input, dtype);
    check_float(input, "input");
    Tensor *count = op_sum(op_eq(input, input), dim, keepdim, 0);
    return cast(divide(op_nansum(widened(input), dim, keepdim, 0), count), input->dtype);
}

static void logsumexp_backward(const Backward *step)
{
    Tensor *shares = op_exp(sub(step->saved[0], unreduce(step->saved[1], step->settings)));
    step->input_grads[0] = mul(unreduce(step->grad, step->settings), shares);
}

Tensor *op_logsumexp(Tensor *input, Ints dim, bool keepdim)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    Tensor *wide = widened_to_float(input), *values = op_detach(wide);
    Tensor *peak =
        reduce(input->numel > 0 ? REDUCE_MAX : REDUCE_SUM, values, &reduced, wide->dtype);
    peak = keep_where(op_isfinite(peak), peak);
    Tensor *terms = op_exp_(sub(values, unreduce(peak, &reduced)));
    Tensor *out = add(op_log(reduce(REDUCE_SUM, terms, &reduced, wide->dtype)), peak);
    RECORD("logsumexp", logsumexp_backward, TENSORS(out), TENSORS(wide), TENSORS(wide, out),
           WITH_SETTINGS(reduced));
    return cast(out, dtype_as_float(input->dtype));
}

/* Ones and zeros are quickest to combine as float32. As in PyTorch, uint8 stays uint8. */
static Tensor *reduce_truth(Reduction reduction, Tensor *input, Ints dim, bool keepdim)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    if (dim.at && dim.count == 0)
        reduced.dims = 0;
    Tensor *out = cast(reduce(reduction, cast(input, WK_BOOL), &reduced, WK_FLOAT32), WK_BOOL);
    return input->dtype == WK_UINT8 ? cast(out, WK_UINT8) : out;
}

Tensor *op_all(Tensor *input, Ints dim, bool keepdim)
{
    return reduce_truth(REDUCE_PRODUCT, input, dim, keepdim);
}

Tensor *op_any(Tensor *input, Ints dim, bool keepdim)
{
    return reduce_truth(REDUCE_SUM, input, dim, keepdim);
}

Tensor *op_count_nonzero(Tensor *input, Ints dim)
{
    return op_sum(cast(input, WK_BOOL), dim, false, 0);
}

static void sum_squares_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->saved[0], scale(unreduce(step->grad, step->settings), 2));
}

Tensor *sum_squares(Tensor *input, const Reduced *reduced)
{
    return RECORD("sum_squares", sum_squares_backward,
                  TENSORS(reduce(REDUCE_SUM_SQUARES, input, reduced, input->dtype)), TENSORS(input),
                  TENSORS(input), WITH_SETTINGS(*reduced));
}

static void root_backward(const Backward *step)
{
    Tensor *result = step->saved[0], *is_zero = op_eq(result, integer(0));
    Tensor *divisor = op_where(is_zero, integer(1), scale(result, 2));
    step->input_grads[0] = op_where(is_zero, integer(0), divide(step->grad, divisor));
}

Tensor *root_of_squares(Tensor *squares)
{
    Tensor *out = op_sqrt(op_detach(squares));
    return RECORD("sqrt", root_backward, TENSORS(out), TENSORS(squares), TENSORS(out));
}
