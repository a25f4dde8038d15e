/* The largest and smallest values, and where they are. */
#include "ops/reduce.h"
#include "tensor/fused_order.h"

static void extreme_backward(const Backward *step)
{
    Reduced kept = *(const Reduced *)step->settings;
    Tensor *grad = unreduce(step->grad, &kept);
    Tensor *is_extreme = op_eq(step->saved[0], unreduce(step->saved[1], &kept));
    kept.keepdim = true;
    step->input_grads[0] =
        mul(divide(grad, reduce(REDUCE_SUM, is_extreme, &kept, WK_INT64)), is_extreme);
}

static Tensor *record_extreme(const char *name, Tensor *out, Tensor *input, const Reduced *reduced)
{
    return RECORD(name, extreme_backward, TENSORS(out), TENSORS(input), TENSORS(input, out),
                  WITH_SETTINGS(*reduced));
}

static Tensor *extreme(const char *name, Reduction reduction, Tensor *input, Ints dim, bool keepdim)
{
    Reduced reduced = reduced_of(input, dim, keepdim);
    return record_extreme(name, reduce(reduction, input, &reduced, input->dtype), input, &reduced);
}

Tensor *op_amax(Tensor *input, Ints dim, bool keepdim)
{
    return extreme("amax", REDUCE_MAX, input, dim, keepdim);
}

Tensor *op_amin(Tensor *input, Ints dim, bool keepdim)
{
    return extreme("amin", REDUCE_MIN, input, dim, keepdim);
}

Results op_aminmax(Tensor *input, MaybeInt dim, bool keepdim)
{
    Ints dims = optional_dim(&dim);
    Reduced reduced = reduced_of(input, dims, keepdim);
    if (reduced.dims != dims_all(input->ndim))
        return RESULTS(op_amin(input, dims, keepdim), op_amax(input, dims, keepdim));
    Shape shape = reduced_shape(&reduced, keepdim);
    Tensor *least = tensor_new_as(input, shape_ints(&shape));
    Tensor *greatest = tensor_new_as(input, shape_ints(&shape));
    run_bounds(least, greatest, input);
    return RESULTS(record_extreme("amin", least, input, &reduced),
                   record_extreme("amax", greatest, input, &reduced));
}

Tensor *op_argmax(Tensor *input, MaybeInt dim, bool keepdim)
{
    Reduced reduced = reduced_of(input, optional_dim(&dim), keepdim);
    return reduce(REDUCE_ARGMAX, input, &reduced, WK_INT64);
}

Tensor *op_argmin(Tensor *input, MaybeInt dim, bool keepdim)
{
    Reduced reduced = reduced_of(input, optional_dim(&dim), keepdim);
    return reduce(REDUCE_ARGMIN, input, &reduced, WK_INT64);
}

static void chosen_value_backward(const Backward *step)
{
    Tensor *input = step->saved[0], *value = step->saved[1];
    Tensor *is_chosen = op_where(op_isnan(value), op_isnan(input), op_eq(input, value));
    step->input_grads[0] =
        keep_where(is_chosen, divide(step->grad, op_count_nonzero(is_chosen, NO_INTS)));
}

Tensor *record_chosen_value(const char *name, Tensor *out, Tensor *input)
{
    return RECORD(name, chosen_value_backward, TENSORS(out), TENSORS(input), TENSORS(input, out));
}

Tensor *op_max(Tensor *input)
{
    return record_chosen_value("max", op_amax(op_detach(input), NO_INTS, false), input);
}

Tensor *op_min(Tensor *input)
{
    return record_chosen_value("min", op_amin(op_detach(input), NO_INTS, false), input);
}

Results chosen_along(Tensor *input, int64_t dim, Tensor *indices, bool keepdim)
{
    Tensor *values = op_gather(input, dim, indices);
    if (keepdim)
        return RESULTS(values, indices);
    return RESULTS(op_squeeze(values, INTS(dim)), op_squeeze(indices, INTS(dim)));
}

Results op_max_along(Tensor *input, int64_t dim, bool keepdim)
{
    return chosen_along(input, dim, op_argmax(input, SOME_INT(dim), true), keepdim);
}

Results op_min_along(Tensor *input, int64_t dim, bool keepdim)
{
    return chosen_along(input, dim, op_argmin(input, SOME_INT(dim), true), keepdim);
}
