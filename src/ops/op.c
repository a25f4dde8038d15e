/* Rules that many operations share: promotion, common checks, in-place forms and autocast. */
#include "ops/op.h"

#include <math.h>

static Tensor *convert(Tensor *input, DType dtype, Device *device)
{
    return op_to(input, device, dtype, false);
}

const EngineOps engine_ops = {add, op_sum_to_size, convert, op_clone};

Results results_failed(void)
{
    Tensor *failure = tensor_failed();
    return RESULTS(failure, failure, failure, failure);
}

DType result_type(Tensors tensors)
{
    const Tensor *first = tensors.count == 2 ? tensors.at[0] : NULL;
    if (first && tensors.at[1] && first->dtype == tensors.at[1]->dtype && !first->is_number)
        return first->dtype; /* the usual case */
    enum { WITH_DIMS, WITHOUT_DIMS, NUMBER, RANKS };
    DType by_rank[RANKS] = {0};
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.at[i];
        if (!tensor)
            continue;
        int rank = tensor->is_number ? NUMBER : tensor->ndim == 0 ? WITHOUT_DIMS : WITH_DIMS;
        DType dtype =
            rank == NUMBER && dtype_is_float(tensor->dtype) ? default_dtype : tensor->dtype;
        by_rank[rank] = by_rank[rank] == dtype ? dtype : dtype_promote(by_rank[rank], dtype);
    }
    DType result = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        if (by_rank[rank] && (!result || dtype_category(by_rank[rank]) > dtype_category(result)))
            result = by_rank[rank];
    }
    return result ? result : default_dtype;
}

Tensor *cast(Tensor *input, DType dtype)
{
    return op_to(input, NULL, dtype, false);
}

bool check_float(const Tensor *tensor, const char *name)
{
    if (tensor && !dtype_is_float(tensor->dtype))
        fail(WK_ERROR_TYPE, "%s is %s, but it must be floating point; convert it first", name,
             DTYPE_TEXT(tensor));
    return !failed();
}

bool check_ndim(const Tensor *tensor, int lowest, int highest, const char *name)
{
    if (!tensor || (tensor->ndim >= lowest && tensor->ndim <= highest))
        return !failed();
    if (lowest == highest || highest >= MAX_DIMS)
        return fail(WK_ERROR_SHAPE, "%s has shape %s, but it must have %s%d dimension%s", name,
                    SHAPE_TEXT(tensor), lowest == highest ? "" : "at least ", lowest,
                    lowest == 1 ? "" : "s");
    return fail(WK_ERROR_SHAPE, "%s has shape %s, but it must have from %d to %d dimensions", name,
                SHAPE_TEXT(tensor), lowest, highest);
}

bool check_same_dtype(const Tensor *tensor, const char *name, const Tensor *other,
                      const char *other_name)
{
    if (tensor && other && tensor->dtype != other->dtype)
        fail(WK_ERROR_TYPE, "%s is %s but %s is %s; convert them to one dtype", name,
             DTYPE_TEXT(tensor), other_name, DTYPE_TEXT(other));
    return !failed();
}

bool check_fits_in_place(const Tensor *target, Ints shape, DType dtype)
{
    if (!ints_equal(shape, shape_of(target)))
        fail(WK_ERROR_SHAPE,
             "the result has shape %s, so it cannot be written into a tensor of shape %s; use the "
             "form that returns a new tensor",
             INTS_TEXT(shape), SHAPE_TEXT(target));
    if (dtype_category(dtype) > dtype_category(target->dtype))
        fail(WK_ERROR_TYPE,
             "the result is %s, so it cannot be written into a tensor of %s; convert that first, "
             "or use the form that returns a new tensor",
             dtype_name(dtype), DTYPE_TEXT(target));
    return !failed();
}

/* As in PyTorch, uint8 takes small negative integers, which wrap. */
static bool dtype_holds(DType dtype, Tensor *number)
{
    double value = tensor_item(number);
    if (dtype == WK_BOOL || dtype == number->dtype)
        return true;
    if (dtype_is_float(dtype))
        return !isfinite(value) || fabs(value) <= dtype_largest(dtype);
    double highest = (double)dtype_highest_integer(dtype);
    double lowest = dtype == WK_UINT8 && number->dtype == WK_INT64
                        ? -highest
                        : (double)dtype_lowest_integer(dtype);
    return value >= lowest && trunc(value) < highest + 1;
}

bool check_number(Tensor *value, DType dtype, const char *name)
{
    if (value && value->ndim > 0)
        fail(WK_ERROR_SHAPE, "%s has shape %s, but it must be one value with no dimensions", name,
             SHAPE_TEXT(value));
    else if (value && value->is_number && !dtype_holds(dtype, value))
        fail(WK_ERROR_VALUE, "%s is %g, which cannot be converted to %s without overflow", name,
             tensor_item(value), dtype_name(dtype));
    return !failed();
}

bool check_probabilities(Tensor *values, const char *name)
{
    if (values->numel == 0)
        return !failed();
    double lowest = tensor_item(values->ndim == 0 ? values : op_min(op_detach(values)));
    double highest = values->ndim == 0 ? lowest : tensor_item(op_max(op_detach(values)));
    if (!(lowest >= 0 && highest <= 1))
        fail(WK_ERROR_VALUE, "%s is %g, but it must be from 0 to 1", name,
             lowest >= 0 ? highest : lowest);
    return !failed();
}

Tensor *in_place_input(Tensor *target, Tensors inputs)
{
    return tape_begin_write(target, inputs) ? op_clone(target) : target;
}

Tensor *in_place_result(Tensor *target, Tensor *result)
{
    check_fits_in_place(target, shape_of(result), result->dtype);
    return op_copy_(target, result);
}

Tensor *autocast(Tensor *tensor, bool to_float32)
{
    DType reduced = (DType)thread_modes()->autocast;
    if (!reduced || !tensor || !dtype_is_float(tensor->dtype) || tensor->dtype == WK_FLOAT64)
        return tensor;
    return cast(tensor, to_float32 ? WK_FLOAT32 : reduced);
}

Tensors autocast_all(Tensors tensors, bool to_float32)
{
    Tensor **converted =
        thread_modes()->autocast ? temporary_array(tensors.count, sizeof(Tensor *)) : NULL;
    if (!converted)
        return tensors;
    for (int64_t i = 0; i < tensors.count; i++)
        converted[i] = autocast(tensors.at[i], to_float32);
    return (Tensors){converted, tensors.count};
}

void zero_backward(const Backward *step)
{
    for (int64_t i = 0; i < step->input_count; i++) {
        if (step->needs[i])
            step->input_grads[i] = zeros_as(step->grad, input_shape(step, i));
    }
}

void identity_backward(const Backward *step)
{
    step->input_grads[0] = step->grad;
}
