/* Limiting the size of gradients. */
#include <math.h>

#include "autograd/leaf.h"
#include "nn/nn_gen.h"
#include "ops/op.h"

/* The gradients that have elements, without their history. Fails unless all can be written. */
static Tensors gradients_of(Tensors parameters)
{
    List *grads = list_new();
    for (int64_t i = 0; i < parameters.count; i++) {
        Tensor *grad = grad_of(parameters.at[i]);
        if (grad && grad->numel > 0 && tensor_check_writable(grad))
            list_append(grads, requires_grad(grad) ? tensor_alias(grad) : grad);
    }
    return list_tensors(grads);
}

/* The sum of |grad|^order, or for an infinite order the largest |grad|. */
static Tensor *share_of_norm(Tensor *grad, double order)
{
    DType dtype = dtype_for_arithmetic(grad->dtype);
    Tensor *share = tensor_new(NO_INTS, dtype, device_of(grad));
    if (order == 2) {
        run_reduce(REDUCE_SUM_SQUARES, share, grad, dims_all(grad->ndim));
        return share;
    }
    Tensor *terms = tensor_new_like(grad, dtype, device_of(grad));
    run_map(FORMULA_ABS, dtype, terms, TENSORS(grad));
    if (order != 1 && isfinite(order))
        run_map(FORMULA_POW, dtype, terms, TENSORS(terms, real(order)));
    run_reduce(isinf(order) ? REDUCE_MAX : REDUCE_SUM, share, terms, dims_all(grad->ndim));
    return share;
}

static Tensor *total_norm(Tensors grads, double order)
{
    DType dtype = dtype_for_arithmetic(dtype_as_float(result_type(grads)));
    Device *device = grads.count > 0 ? device_of(grads.at[0]) : &cpu_device;
    Tensor *total = tensor_full(NO_INTS, dtype, device, integer(0));
    int64_t mark = temporaries_mark();
    for (int64_t i = 0; i < grads.count; i++) {
        Tensor *share = op_to(share_of_norm(grads.at[i], order), device, 0, false);
        run_map(isinf(order) ? FORMULA_MAXIMUM : FORMULA_ADD, dtype, total, TENSORS(total, share));
        temporaries_release(mark);
    }
    if (isfinite(order))
        run_map(FORMULA_POW, dtype, total, TENSORS(total, real(1 / order)));
    return total;
}

/* Each device has the factor before the first write, so a lack of memory changes no gradient. */
static void scale_all(Tensors grads, Tensor *factor)
{
    List *factors = list_new();
    for (int64_t i = 0; i < grads.count; i++)
        list_append(factors, op_to(factor, device_of(grads.at[i]), 0, false));
    for (int64_t i = 0; i < grads.count; i++) {
        Tensor *grad = grads.at[i];
        run_map(FORMULA_MUL, grad->dtype, grad, TENSORS(grad, list_at(factors, i)));
    }
}

static void check_limit(double limit, const char *name)
{
    if (!(limit >= 0))
        fail(WK_ERROR_VALUE, "%s is %g, but it must be at least 0", name, limit);
}

Tensor *op_clip_grad_norm_(Tensors parameters, double max_norm, double norm_type,
                           bool error_if_nonfinite)
{
    check_limit(max_norm, "max_norm");
    if (!(norm_type > 0))
        fail(WK_ERROR_VALUE, "norm_type is %g, but it must be above 0, or infinity", norm_type);
    Tensors grads = gradients_of(parameters);
    Tensor *norm = total_norm(grads, norm_type), *result = cast(norm, result_type(grads));
    if (error_if_nonfinite && !isfinite(tensor_item(norm)))
        fail(WK_ERROR_STATE,
             "the total norm of order %g of the gradients is non-finite, so they cannot be "
             "clipped; turn error_if_nonfinite off to scale them by it anyway",
             norm_type);
    Tensor *factor = divide(real(max_norm), add(norm, real(1e-6)));
    run_map(FORMULA_MINIMUM, factor->dtype, factor, TENSORS(factor, integer(1)));
    scale_all(grads, factor);
    return result;
}

void op_clip_grad_value_(Tensors parameters, double clip_value)
{
    check_limit(clip_value, "clip_value");
    Tensors grads = gradients_of(parameters);
    Tensor *lowest = real(-clip_value), *highest = real(clip_value);
    for (int64_t i = 0; i < grads.count; i++) {
        Tensor *grad = grads.at[i];
        run_map(FORMULA_CLAMP, grad->dtype, grad, TENSORS(grad, lowest, highest));
    }
}
