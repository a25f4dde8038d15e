/* Comparing, and choosing by the outcome. */
#include <string.h>

#include "ops/pointwise.h"
#include "ops/reduce.h"

/* Kernels compute half precision as float32, in which a half is never equal to the number 0.1. */
static Tensor *rounded_to(DType dtype, Tensor *input)
{
    bool is_half = dtype == WK_FLOAT16 || dtype == WK_BFLOAT16;
    return is_half ? cast(input, dtype) : input;
}

static Tensor *compare(Formula formula, Tensor *into, Tensor *a, Tensor *b)
{
    DType dtype = result_type(TENSORS(a, b));
    return pointwise(&(Pointwise){"compare", formula, PREDICATE}, into,
                     TENSORS(rounded_to(dtype, a), rounded_to(dtype, b)));
}

Tensor *op_eq_into(Tensor *into, Tensor *input, Tensor *other)
{
    return compare(FORMULA_EQ, into, input, other);
}

Tensor *op_ne_into(Tensor *into, Tensor *input, Tensor *other)
{
    return compare(FORMULA_NE, into, input, other);
}

Tensor *op_lt_into(Tensor *into, Tensor *input, Tensor *other)
{
    return compare(FORMULA_LT, into, input, other);
}

Tensor *op_le_into(Tensor *into, Tensor *input, Tensor *other)
{
    return compare(FORMULA_LE, into, input, other);
}

Tensor *op_gt_into(Tensor *into, Tensor *input, Tensor *other)
{
    return compare(FORMULA_GT, into, input, other);
}

Tensor *op_ge_into(Tensor *into, Tensor *input, Tensor *other)
{
    return compare(FORMULA_GE, into, input, other);
}

static void where_backward(const Backward *step)
{
    Tensor *condition = step->saved[0];
    if (step->needs[1])
        step->input_grads[1] = keep_where(condition, step->grad);
    if (step->needs[2])
        step->input_grads[2] = op_where(condition, boolean(false), step->grad);
}

Tensor *op_where(Tensor *condition, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {
        "where", FORMULA_WHERE, CHOICE, where_backward, {0, NEEDS_A, NEEDS_A}};
    if (condition->dtype != WK_BOOL && condition->dtype != WK_UINT8)
        return fail_tensor(WK_ERROR_TYPE, "condition is %s, but it must be bool; compare it with 0",
                           DTYPE_TEXT(condition));
    return pointwise(&operation, NULL, TENSORS(condition, input, other));
}

Tensor *op_isnan(Tensor *input)
{
    return op_ne(input, input);
}

/* These formulas exist for floating point only, in which every integer is finite. */
static Tensor *classify(Formula formula, Tensor *input)
{
    Tensor *out = tensor_new_like(input, WK_BOOL, device_of(input));
    run_map(formula, dtype_is_float(input->dtype) ? input->dtype : WK_FLOAT32, out, TENSORS(input));
    return out;
}

Tensor *op_isinf(Tensor *input)
{
    return classify(FORMULA_IS_INF, input);
}

Tensor *op_isfinite(Tensor *input)
{
    return classify(FORMULA_IS_FINITE, input);
}

Tensor *op_isclose(Tensor *input, Tensor *other, double rtol, double atol, bool equal_nan)
{
    check_same_dtype(input, "input", other, "other");
    if (!(rtol >= 0 && atol >= 0))
        fail(WK_ERROR_VALUE, "rtol is %g and atol is %g, but both must be 0 or more", rtol, atol);
    Tensor *close = op_eq(input, other);
    if (equal_nan)
        close = op_logical_or(close, op_logical_and(op_isnan(input), op_isnan(other)));
    if (rtol == 0 && atol == 0)
        return close;
    Tensor *expected = widened_to_float(op_detach(other));
    Tensor *error = op_abs(sub(widened_to_float(op_detach(input)), expected));
    Tensor *allowed = op_add(real(atol), op_abs(expected), real(rtol));
    return op_logical_or(close, op_logical_and(op_isfinite(error), op_le(error, allowed)));
}

bool holds_everywhere(Tensor *condition)
{
    char few[1024]; /* which are quicker to read than to reduce */
    if (condition->ndim > 0 && condition->numel <= COUNT_OF(few)) {
        tensor_to_data(condition, few, WK_BOOL);
        return !failed() && !memchr(few, 0, (size_t)condition->numel);
    }
    Reduced all = reduced_of(condition, NO_INTS, false);
    return tensor_item(reduce(REDUCE_PRODUCT, cast(condition, WK_BOOL), &all, WK_FLOAT32)) != 0;
}

bool op_allclose(Tensor *input, Tensor *other, double rtol, double atol, bool equal_nan)
{
    return holds_everywhere(op_isclose(input, other, rtol, atol, equal_nan));
}

bool op_equal(Tensor *input, Tensor *other)
{
    return ints_equal(shape_of(input), shape_of(other)) && holds_everywhere(op_eq(input, other));
}
