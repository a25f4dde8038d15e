/* Softmax and its logarithm. */
#include "ops/softmax.h"

#include "ops/reduce.h"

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

static void softmax_backward(const Backward *step)
{
    const int *dim = step->settings;
    Tensor *grad = widened(step->grad), *result = step->saved[0];
    Tensor *expected = op_sum(mul(grad, result), INTS(*dim), true, 0);
    step->input_grads[0] = op_mul_(sub(grad, expected), result);
}

static Tensor *softmax(Tensor *input, int dim, bool allows_masked_rows)
{
    Exponentials exp = exponentials_of(input, dim);
    DType wide = exp.values->dtype;
    if (allows_masked_rows) /* any other row has its peak's 1 in the total */
        run_map(FORMULA_MAXIMUM, wide, exp.total, TENSORS(exp.total, real(1)));
    Tensor *out = result_for(input, exp.values);
    run_map(FORMULA_DIV, wide, out, TENSORS(exp.values, exp.total));
    return RECORD("softmax", softmax_backward, TENSORS(out), TENSORS(input), TENSORS(out),
                  WITH_SETTINGS(dim));
}

Tensor *masked_softmax(Tensor *scores)
{
    return softmax(scores, dim_wrap(-1, scores->ndim), true);
}

Tensor *op_softmax(Tensor *input, int64_t dim, DType dtype)
{
    input = cast(input, dtype);
    check_float(input, "input");
    return softmax(input, dim_wrap(dim, input->ndim), false);
}

static void log_softmax_backward(const Backward *step)
{
    const int *dim = step->settings;
    Tensor *total = op_sum(widened(step->grad), INTS(*dim), true, 0);
    step->input_grads[0] = sub(step->grad, mul(op_exp(widened(step->saved[0])), total));
}

/* The peak and the logarithm are subtracted in turn, since their sum would lose the latter. */
Tensor *op_log_softmax(Tensor *input, int64_t dim, DType dtype)
{
    input = cast(input, dtype);
    check_float(input, "input");
    int at = dim_wrap(dim, input->ndim);
    Exponentials exp = exponentials_of(input, at);
    DType wide = exp.values->dtype;
    Tensor *out = result_for(input, exp.values);
    run_map(FORMULA_SUB, wide, exp.values, TENSORS(input, exp.peak));
    run_map(FORMULA_SUB, wide, out, TENSORS(exp.values, op_log(exp.total)));
    return RECORD("log_softmax", log_softmax_backward, TENSORS(out), TENSORS(input), TENSORS(out),
                  WITH_SETTINGS(at));
}

static int64_t implicit_dim(const Tensor *input, MaybeInt dim)
{
    if (dim.is_present)
        return dim.value;
    int chosen = input->ndim == 2 || input->ndim > 3;
    host_warn("%s: dim is not given, so it is taken to be %d for an input of shape %s; give it",
              current_call->name, chosen, SHAPE_TEXT(input));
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
