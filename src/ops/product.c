/* Matrix products, and the linear layer's. */
#include "ops/op.h"

static Tensor *transposed(Tensor *matrix)
{
    return op_transpose(matrix, -1, -2);
}

static BackwardFunction product_backward;

/* `a` [..., m, k] times `b` [..., k, n], plus `addend` unless it is NULL. They have been checked,
 * except for their batch dimensions. */
static Tensor *product(Tensor *a, Tensor *b, Tensor *addend)
{
    Shape shape = shape_from(ints_slice(shape_of(a), 0, a->ndim - 2));
    shape_broadcast(&shape, ints_slice(shape_of(b), 0, b->ndim - 2));
    shape_extend(&shape, INTS(size_of(a, -2), size_of(b, -1)));
    Tensor *out = tensor_new_as(a, shape_ints(&shape));
    run_matmul(out, a, b, addend);
    return RECORD("matmul", product_backward, TENSORS(out), TENSORS(a, b, addend),
                  TENSORS(needed_for(b, a), needed_for(a, b)));
}

static void product_backward(const Backward *step)
{
    Tensor *grad = step->grad, *a = step->saved[0], *b = step->saved[1];
    if (step->needs[0])
        step->input_grads[0] = product(grad, transposed(b), NULL);
    if (step->needs[1])
        step->input_grads[1] = product(transposed(a), grad, NULL);
    step->input_grads[2] = grad;
}

/* `input` [..., k] as one matrix [rows, k]. */
static Tensor *as_rows(Tensor *input)
{
    int64_t rows = ints_product(ints_slice(shape_of(input), 0, input->ndim - 1));
    return input->ndim == 2 ? input : op_reshape(input, INTS(rows, size_of(input, -1)));
}

/* The shape of `input` with another last size. */
static Shape with_last(Ints shape, int64_t size)
{
    Shape result = shape_from(ints_slice(shape, 0, shape.count - 1));
    shape_append(&result, size);
    return result;
}

static bool check_factors(const Tensor *a, const char *a_name, const Tensor *b, const char *b_name)
{
    if (a->dtype == WK_BOOL)
        fail(WK_ERROR_UNSUPPORTED,
             "bool tensors cannot be multiplied as matrices; convert them first");
    return check_ndim(a, 1, MAX_DIMS, a_name) && check_ndim(b, 1, MAX_DIMS, b_name) &&
           check_same_dtype(a, a_name, b, b_name);
}

static bool check_product(const Tensor *a, const Tensor *b)
{
    int64_t inner = size_of(b, b->ndim == 1 ? -1 : -2);
    if (check_factors(a, "the first factor", b, "the second") && size_of(a, -1) != inner)
        fail(WK_ERROR_SHAPE,
             "shapes %s and %s cannot be multiplied: the first has %" PRId64
             " columns but the second %" PRId64 " rows; transpose or reshape one",
             SHAPE_TEXT(a), SHAPE_TEXT(b), size_of(a, -1), inner);
    return !failed();
}

Tensor *op_matmul(Tensor *input, Tensor *other)
{
    if (!check_product(input, other))
        return tensor_failed();
    Tensor *b = other->ndim == 1 ? op_unsqueeze(other, 1) : other, *out;
    if (input->ndim != 2 && b->ndim == 2) { /* one tall product is faster than a batch */
        Shape shape = with_last(shape_of(input), size_of(b, -1));
        out = op_view(product(as_rows(input), b, NULL), shape_ints(&shape));
    } else if (input->ndim == 1) {
        out = op_squeeze(product(op_unsqueeze(input, 0), b, NULL), INTS(-2));
    } else {
        out = product(input, b, NULL);
    }
    return tape_unview(other->ndim == 1 ? op_squeeze(out, INTS(-1)) : out);
}

/* For the products that take only one kind of factors, and do not broadcast. */
static bool check_exact_product(const Tensor *a, int a_ndim, const Tensor *b, int b_ndim)
{
    if (a->ndim != a_ndim || b->ndim != b_ndim || (a_ndim == 3 && a->shape[0] != b->shape[0]))
        fail(WK_ERROR_SHAPE,
             "the factors have shapes %s and %s, but they must have %d and %d dimensions%s; use "
             "matmul for others",
             SHAPE_TEXT(a), SHAPE_TEXT(b), a_ndim, b_ndim,
             a_ndim == 3 ? " and one batch size" : "");
    return check_product(a, b);
}

static Tensor *exact_product(Tensor *a, int a_ndim, Tensor *b, int b_ndim)
{
    check_exact_product(a, a_ndim, b, b_ndim);
    return op_matmul(a, b);
}

Tensor *op_mm(Tensor *input, Tensor *mat2)
{
    return exact_product(input, 2, mat2, 2);
}

Tensor *op_bmm(Tensor *input, Tensor *mat2)
{
    return exact_product(input, 3, mat2, 3);
}

Tensor *op_mv(Tensor *input, Tensor *vec)
{
    return exact_product(input, 2, vec, 1);
}

Tensor *op_dot(Tensor *input, Tensor *tensor)
{
    return exact_product(input, 1, tensor, 1);
}

/* `input` times `factor` in its own dtype, where NULL is 1. A factor of 0 cancels even NaN. */
static Tensor *times(Tensor *input, Tensor *factor, const char *name)
{
    if (!factor || !check_number(factor, input->dtype, name))
        return input;
    if (factor->is_number && tensor_item(factor) == 0)
        return keep_where(boolean(false), input);
    return cast(mul(input, dtype_is_float(input->dtype) ? factor : cast(factor, input->dtype)),
                input->dtype);
}

/* The factors have been checked. */
static Tensor *add_product(Tensor *input, Tensor *a, Tensor *b, Tensor *beta, Tensor *alpha)
{
    Shape shape = with_last(shape_of(a), size_of(b, -1));
    check_same_dtype(input, "input", a, "the product");
    if (!shape_expands_to(shape_of(input), shape_ints(&shape)))
        fail(WK_ERROR_SHAPE, "input has shape %s, but it must broadcast to the product's, %s",
             SHAPE_TEXT(input), INTS_TEXT(shape_ints(&shape)));
    return product(times(a, alpha, "alpha"), b, times(input, beta, "beta"));
}

Tensor *op_addmm(Tensor *input, Tensor *mat1, Tensor *mat2, Tensor *beta, Tensor *alpha)
{
    check_exact_product(mat1, 2, mat2, 2);
    return add_product(input, mat1, mat2, beta, alpha);
}

Tensor *op_baddbmm(Tensor *input, Tensor *batch1, Tensor *batch2, Tensor *beta, Tensor *alpha)
{
    check_exact_product(batch1, 3, batch2, 3);
    return add_product(input, batch1, batch2, beta, alpha);
}

Tensor *op_addmv(Tensor *input, Tensor *mat, Tensor *vec, Tensor *beta, Tensor *alpha)
{
    check_exact_product(mat, 2, vec, 1);
    check_ndim(input, 0, 1, "input");
    Tensor *row = add_product(input, op_unsqueeze(vec, 0), transposed(mat), beta, alpha);
    return tape_unview(op_squeeze(row, INTS(0)));
}

/* The weight's gradient comes out in the weight's own layout, so nothing has to copy it. */
static void linear_backward(const Backward *step)
{
    Tensor *grad = as_rows(step->grad), *input = step->saved[0], *weight = step->saved[1];
    if (step->needs[0]) {
        Tensor *rows = product(grad, weight, NULL);
        step->input_grads[0] = step->grad->ndim == 2 ? rows : op_view(rows, input_shape(step, 0));
    }
    if (step->needs[1])
        step->input_grads[1] = product(transposed(grad), as_rows(input), NULL);
    step->input_grads[2] = grad;
}

Tensor *op_linear(Tensor *input, Tensor *weight, Tensor *bias)
{
    if (!check_factors(input, "input", weight, "weight") || !check_ndim(weight, 1, 2, "weight") ||
        !check_same_dtype(input, "input", bias, "bias"))
        return tensor_failed();
    if (size_of(input, -1) != size_of(weight, -1))
        return fail_tensor(
            WK_ERROR_SHAPE,
            "input has %" PRId64 " features but weight expects %" PRId64 " (input %s, weight %s)",
            size_of(input, -1), size_of(weight, -1), SHAPE_TEXT(input), SHAPE_TEXT(weight));
    if (weight->ndim == 1 || (bias && bias->ndim > 1)) {
        Tensor *out = op_matmul(input, weight->ndim == 1 ? weight : transposed(weight));
        return bias ? op_add_(out, bias, NULL) : out;
    }
    int64_t features = weight->shape[0];
    if (bias && bias->numel != features && bias->numel != 1)
        return fail_tensor(WK_ERROR_SHAPE,
                           "bias has shape %s but weight gives %" PRId64 " features (weight %s)",
                           SHAPE_TEXT(bias), features, SHAPE_TEXT(weight));

    Shape shape = with_last(shape_of(input), features);
    Tensor *out = tensor_new_as(input, shape_ints(&shape));
    bool was_enabled = grad_set_enabled(false);
    run_matmul(as_rows(out), as_rows(input), transposed(weight), bias);
    grad_set_enabled(was_enabled);
    return RECORD("linear", linear_backward, TENSORS(out), TENSORS(input, weight, bias),
                  TENSORS(needed_for(weight, input), needed_for(input, weight)));
}
