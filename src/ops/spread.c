/* Variances and norms. Half precision is computed as float32, in which its squares fit. */
#include <math.h>

#include "ops/reduce.h"

static void sum_squares_backward(const Backward *step)
{
    step->input_grads[0] = mul(step->saved[0], scale(unreduce(step->grad, step->settings), 2));
}

static Tensor *sum_squares(Tensor *input, const Reduced *reduced)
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

/* The square root of a sum of squares, whose gradient at 0 is 0. */
static Tensor *root(Tensor *squares)
{
    Tensor *out = op_sqrt(op_detach(squares));
    return RECORD("sqrt", root_backward, TENSORS(out), TENSORS(squares), TENSORS(out));
}

static double degrees_of_freedom(const Reduced *reduced, MaybeInt unbiased, MaybeReal correction)
{
    if (unbiased.is_present && correction.is_present)
        fail(WK_ERROR_TYPE, "unbiased and correction say the same thing; give only one");
    double lost = correction.is_present ? correction.value : !unbiased.is_present || unbiased.value;
    double count = (double)reduced_count(reduced);
    if (count <= lost && !failed())
        host_warn("%s: %g elements with a correction of %g leave no degrees of freedom, so the "
                  "result is not finite; reduce over more elements, or lower the correction",
                  current_call->name, count, lost);
    return fmax(count - lost, 0);
}

/* The variance or its root, and the mean. The mean is taken off first, so nothing cancels. */
static Results moments(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim,
                       MaybeReal correction, bool is_root)
{
    check_float(input, "input");
    Reduced reduced = reduced_of(input, dim, keepdim);
    Tensor *wide = widened(input), *mean = op_mean(wide, dim, keepdim, 0);
    Tensor *variance = divide(sum_squares(sub(wide, unreduce(mean, &reduced)), &reduced),
                              real(degrees_of_freedom(&reduced, unbiased, correction)));
    return RESULTS(cast(is_root ? root(variance) : variance, input->dtype),
                   cast(mean, input->dtype));
}

Results op_var_mean(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return moments(input, dim, unbiased, keepdim, correction, false);
}

Results op_std_mean(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return moments(input, dim, unbiased, keepdim, correction, true);
}

Tensor *op_var(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return op_var_mean(input, dim, unbiased, keepdim, correction).at[0];
}

Tensor *op_std(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return op_std_mean(input, dim, unbiased, keepdim, correction).at[0];
}

Results op_var_mean_of_all(Tensor *input, bool unbiased)
{
    return op_var_mean(input, NO_INTS, SOME_INT(unbiased), false, NO_REAL);
}

Results op_std_mean_of_all(Tensor *input, bool unbiased)
{
    return op_std_mean(input, NO_INTS, SOME_INT(unbiased), false, NO_REAL);
}

Tensor *op_var_of_all(Tensor *input, bool unbiased)
{
    return op_var_mean_of_all(input, unbiased).at[0];
}

Tensor *op_std_of_all(Tensor *input, bool unbiased)
{
    return op_std_mean_of_all(input, unbiased).at[0];
}

typedef struct NormSettings {
    Reduced reduced;
    double order;
} NormSettings;

/* An element that is zero, or whose norm is, gets no gradient. */
static void power_norm_backward(const Backward *step)
{
    const NormSettings *settings = step->settings;
    Tensor *input = step->saved[0], *norm = unreduce(step->saved[1], &settings->reduced);
    Tensor *counts = op_logical_and(input, norm);
    Tensor *ratio =
        divide(op_where(counts, op_abs(input), integer(1)), op_where(counts, norm, integer(1)));
    Tensor *slope = mul(op_sign(input), op_pow(ratio, real(settings->order - 1)));
    step->input_grads[0] = keep_where(counts, mul(unreduce(step->grad, &settings->reduced), slope));
}

static Tensor *norm_of_order(Tensor *input, double order, Ints dim, bool keepdim)
{
    NormSettings settings = {reduced_of(input, dim, keepdim), order};
    if (reduced_count(&settings.reduced) == 0 && (order < 0 || isinf(order)))
        return fail_tensor(WK_ERROR_SHAPE,
                           "an input of shape %s has no elements along the reduced dimensions, so "
                           "it has no norm of order %g; reduce over dimensions that are not empty",
                           SHAPE_TEXT(input), order);
    if (order == 2)
        return root(sum_squares(input, &settings.reduced));
    if (order == 1)
        return op_sum(op_abs(input), dim, keepdim, 0);
    if (isinf(order))
        return (order > 0 ? op_amax : op_amin)(op_abs(input), dim, keepdim);
    if (order == 0) {
        Tensor *count = reduce(REDUCE_SUM, cast(input, WK_BOOL), &settings.reduced, input->dtype);
        return RECORD("norm", zero_backward, TENSORS(count), TENSORS(input));
    }
    Tensor *powers = op_pow(op_abs(op_detach(input)), real(order));
    Tensor *out = op_pow(op_sum(powers, dim, keepdim, 0), real(1 / order));
    return RECORD("norm", power_norm_backward, TENSORS(out), TENSORS(input), TENSORS(input, out),
                  WITH_SETTINGS(settings));
}

Tensor *op_vector_norm(Tensor *x, double ord, Ints dim, bool keepdim, DType dtype)
{
    check_float(x, "input");
    if (dtype && dtype_promote(x->dtype, dtype) != dtype)
        fail(WK_ERROR_TYPE, "dtype is %s, which cannot hold the input's %s; use a wider one",
             dtype_name(dtype), DTYPE_TEXT(x));
    x = cast(x, dtype);
    return cast(norm_of_order(widened(x), ord, dim, keepdim), x->dtype);
}
