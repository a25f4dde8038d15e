/* Softmax and its logarithm. */
#include "ops/softmax.h"

#include "base/position.h"
#include "ops/reduce.h"
#include "ops/rows.h"

/* A peak of -inf is raised to a finite one, so that such a row gives zeros and not NaN. */
Exponentials exponentials_of(Tensor *input, int dim)
{
    DType wide = dtype_for_arithmetic(input->dtype);
    Reduced along = reduced_of(input, INTS(dim), true);
    Tensor *peak = reduce(input->numel > 0 ? REDUCE_MAX : REDUCE_SUM, input, &along, wide);
    Tensor *values = tensor_new_like(input, wide, device_of(input));
    run_map(FORMULA_MAXIMUM, wide, peak, TENSORS(peak, real(-dtype_largest(wide))));
    run_map(FORMULA_SUB, wide, values, TENSORS(input, peak));
    run_map(FORMULA_EXP, wide, values, TENSORS(values));
    return (Exponentials){values, peak, reduce(REDUCE_SUM, values, &along, wide)};
}

/* Where a result goes: over the exponentials, unless it is narrower than they are. */
static Tensor *result_for(const Tensor *input, Tensor *values)
{
    return values->dtype == input->dtype ? values
                                         : tensor_new_like(input, input->dtype, device_of(input));
}

typedef struct Softmax {
    int dim;
    SoftmaxMode mode;
} Softmax;

/* KERNEL_SOFTMAX of `values`, backward if there is a `grad`. NULL where it does not apply. */
static Tensor *fused_softmax(Softmax settings, Tensor *values, Tensor *grad)
{
    if (!suits_row_kernels(values) || values->ndim == 0)
        return NULL;
    Device *device = device_of(values);
    Tensor *out = tensor_new(shape_of(values), WK_FLOAT32, device);
    Launch launch;
    start_rows(&launch, KERNEL_SOFTMAX, grad ? ROWS_BACKWARD : ROWS_FORWARD, values, settings.dim,
               settings.dim + 1);
    launch.ints[ROWS_MODE] = settings.mode;
    launch_write(&launch, out);
    if (!launch_is_supported(&launch))
        return NULL;
    launch_read(&launch, tensor_contiguous(values, WK_FLOAT32, device));
    launch_read(&launch, grad ? tensor_contiguous(grad, WK_FLOAT32, device) : NULL);
    launch_submit(&launch);
    return tensor_contiguous(out, values->dtype, device);
}

/* The peak and the logarithm are subtracted in turn, since their sum would lose the latter. */
static Tensor *composed_softmax(Softmax settings, Tensor *input)
{
    Exponentials exp = exponentials_of(input, settings.dim);
    DType wide = exp.values->dtype;
    Tensor *out = result_for(input, exp.values);
    if (settings.mode == SOFTMAX_LOG) {
        run_map(FORMULA_SUB, wide, exp.values, TENSORS(input, exp.peak));
        run_map(FORMULA_SUB, wide, out, TENSORS(exp.values, op_log(exp.total)));
        return out;
    }
    if (settings.mode == SOFTMAX_MASKED) /* any other row has its peak's 1 in the total */
        run_map(FORMULA_MAXIMUM, wide, exp.total, TENSORS(exp.total, real(1)));
    run_map(FORMULA_DIV, wide, out, TENSORS(exp.values, exp.total));
    return out;
}

static Tensor *composed_gradient(Softmax settings, Tensor *result, Tensor *grad)
{
    if (settings.mode == SOFTMAX_LOG)
        return sub(grad, mul(op_exp(widened(result)), op_sum(grad, INTS(settings.dim), true, 0)));
    return op_mul_(sub(grad, op_sum(mul(grad, result), INTS(settings.dim), true, 0)), result);
}

static void softmax_backward(const Backward *step)
{
    const Softmax *settings = step->settings;
    Tensor *result = step->saved[0];
    Tensor *grad = grad_is_enabled() ? NULL : fused_softmax(*settings, result, step->grad);
    step->input_grads[0] = grad ? grad : composed_gradient(*settings, result, widened(step->grad));
}

static Tensor *softmax(Tensor *input, int64_t dim, SoftmaxMode mode)
{
    check_float(input, "input");
    Softmax settings = {dim_wrap(dim, input->ndim), mode};
    Tensor *out = fused_softmax(settings, input, NULL);
    out = out ? out : composed_softmax(settings, input);
    return RECORD(mode == SOFTMAX_LOG ? "log_softmax" : "softmax", softmax_backward, TENSORS(out),
                  TENSORS(input), TENSORS(out), WITH_SETTINGS(settings));
}

Tensor *masked_softmax(Tensor *scores)
{
    return softmax(scores, -1, SOFTMAX_MASKED);
}

Tensor *op_softmax(Tensor *input, int64_t dim, DType dtype)
{
    return softmax(cast(input, dtype), dim, SOFTMAX_PLAIN);
}

Tensor *op_log_softmax(Tensor *input, int64_t dim, DType dtype)
{
    return softmax(cast(input, dtype), dim, SOFTMAX_LOG);
}

static int64_t implicit_dim(const Tensor *input, MaybeInt dim)
{
    if (dim.is_present)
        return dim.value;
    int chosen = input->ndim == 2 || input->ndim > 3;
    host_warn("%s: dim is not given, so it is taken to be %d for an input of shape %s; give it",
              current_call->name, shown_dim(chosen), SHAPE_TEXT(input));
    return chosen;
}

Tensor *op_softmax_implicit(Tensor *input, MaybeInt dim, DType dtype)
{
    return op_softmax(input, implicit_dim(input, dim), dtype);
}

Tensor *op_log_softmax_implicit(Tensor *input, MaybeInt dim, DType dtype)
{
    return op_log_softmax(input, implicit_dim(input, dim), dtype);
}

Tensor *op_softmin(Tensor *input, MaybeInt dim, DType dtype)
{
    return op_softmax_implicit(op_neg(cast(input, dtype)), dim, 0);
}
