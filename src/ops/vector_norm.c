/* Norms of vectors, and those of matrices that follow from them. */
#include <math.h>

#include "ops/reduce.h"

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

static void magnitudes_backward(const Backward *step)
{
    step->input_grads[0] = mul(op_sign(step->saved[0]), unreduce(step->grad, step->settings));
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
        return root_of_squares(sum_squares(input, &settings.reduced));
    if (order == 1)
        return RECORD(
            "norm", magnitudes_backward,
            TENSORS(reduce(REDUCE_SUM_MAGNITUDES, input, &settings.reduced, input->dtype)),
            TENSORS(input), TENSORS(input), WITH_SETTINGS(settings.reduced));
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

Tensor *op_norm(Tensor *input, MaybeReal p, Ints dim, bool keepdim, DType dtype)
{
    return op_vector_norm(input, p.is_present ? p.value : 2, dim, keepdim, dtype);
}

Tensor *op_norm_named(Tensor *input, int p, Ints dim, bool keepdim, DType dtype)
{
    if (p == WK_NORM_NAME_NUC)
        return fail_tensor(WK_ERROR_UNSUPPORTED,
                           "the nuclear norm needs singular values, which wick does not compute; "
                           "use the Frobenius norm");
    return op_vector_norm(input, 2, dim, keepdim, dtype);
}

/* Whether `dim`, or else the whole of `input`, is a matrix. Fails unless it has at least `lowest`
 * dimensions, and at most 2. */
static bool spans_matrix(const Tensor *input, Ints dim, int lowest)
{
    int64_t count = dim.at ? dim.count : input->ndim;
    if (count < lowest || count > 2)
        return fail(WK_ERROR_SHAPE,
                    "this norm is taken over %s2 dimensions, not %" PRId64 " (input %s); name them "
                    "with dim, or use vector_norm",
                    lowest == 1 ? "1 or " : "", count, SHAPE_TEXT(input));
    return count == 2;
}

/* The extreme sum of magnitudes: of a column for order ±1, and of a row for ±infinity. */
static Tensor *matrix_norm(Tensor *input, double order, Ints dim, bool keepdim, DType dtype)
{
    if (fabs(order) != 1 && !isinf(order))
        return fail_tensor(fabs(order) == 2 ? WK_ERROR_UNSUPPORTED : WK_ERROR_VALUE,
                           "wick has no matrix norm of order %g; use 1, -1, inf, -inf or 'fro', or "
                           "vector_norm to treat the matrix as a vector",
                           order);
    Tensor *sums = op_vector_norm(input, 1, INTS(dim.at[isinf(order) != 0]), true, dtype);
    if (sums->numel == 0 && order > 0)
        return op_sum(sums, dim, keepdim, 0);
    return (order > 0 ? op_amax : op_amin)(sums, dim, keepdim);
}

Tensor *op_linalg_norm(Tensor *A, MaybeReal ord, Ints dim, bool keepdim, DType dtype)
{
    if ((ord.is_present || dim.at) && spans_matrix(A, dim, 1) && ord.is_present)
        return matrix_norm(A, ord.value, dim.at ? dim : INTS(0, 1), keepdim, dtype);
    return op_norm(A, ord, dim, keepdim, dtype);
}

Tensor *op_linalg_norm_named(Tensor *A, int ord, Ints dim, bool keepdim, DType dtype)
{
    spans_matrix(A, dim, 2);
    return op_norm_named(A, ord, dim, keepdim, dtype);
}

Tensor *op_dist(Tensor *input, Tensor *other, double p)
{
    return op_vector_norm(sub(input, other), p, NO_INTS, false, 0);
}
