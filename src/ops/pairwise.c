/* Products and distances that pair the elements or rows of two tensors. */
#include "ops/reduce.h"

Tensor *op_outer(Tensor *input, Tensor *vec2)
{
    check_ndim(input, 1, 1, "input");
    check_ndim(vec2, 1, 1, "vec2");
    return mul(op_unsqueeze(input, 1), vec2);
}

Tensor *op_kron(Tensor *input, Tensor *other)
{
    Shape coarse = {0}, fine = {0}, shape = {0};
    for (int dim = -(int)max_int(input->ndim, other->ndim); dim < 0; dim++) {
        shape_extend(&coarse, INTS(size_of(input, dim), 1));
        shape_extend(&fine, INTS(1, size_of(other, dim)));
        shape_append(&shape, saturating_mul(size_of(input, dim), size_of(other, dim)));
    }
    Tensor *blocks = mul(op_view(input, shape_ints(&coarse)), op_view(other, shape_ints(&fine)));
    return tape_unview(op_reshape(blocks, shape_ints(&shape)));
}

Tensor *op_cross(Tensor *input, Tensor *other, MaybeInt dim)
{
    int at = dim.is_present ? dim_wrap(dim.value, input->ndim) : 0;
    while (!dim.is_present && at < input->ndim - 1 && input->shape[at] != 3)
        at++;
    if (input->ndim != other->ndim || size_of(input, at) != 3 || size_of(other, at) != 3)
        return fail_tensor(WK_ERROR_SHAPE,
                           "shapes %s and %s must have as many dimensions, and size 3 in the one "
                           "that holds the vectors",
                           SHAPE_TEXT(input), SHAPE_TEXT(other));
    check_same_dtype(input, "input", other, "other");
    Ints back = INTS(-1), along = INTS(at);
    return op_roll(
        sub(mul(input, op_roll(other, back, along)), mul(op_roll(input, back, along), other)), back,
        along);
}

/* |x - y|^2 = |x|^2 - 2 x.y + |y|^2, which rounding can leave below 0. */
static Tensor *euclidean_by_product(Tensor *x1, Tensor *x2)
{
    Tensor *columns = op_matrix_transpose(x2);
    Reduced along = reduced_of(x1, INTS(-1), true), down = reduced_of(columns, INTS(-2), true);
    Tensor *squares = op_add(sum_squares(x1, &along), op_matmul(x1, columns), real(-2));
    return root_of_squares(op_relu_(op_add_(squares, sum_squares(columns, &down), NULL)));
}

Tensor *op_cdist(Tensor *x1, Tensor *x2, double p, int compute_mode)
{
    enum { FEW_ROWS = 25 };
    check_ndim(x1, 2, MAX_DIMS, "x1");
    check_ndim(x2, 2, MAX_DIMS, "x2");
    check_float(x1, "x1");
    check_same_dtype(x1, "x1", x2, "x2");
    if (size_of(x1, -1) != size_of(x2, -1))
        fail(WK_ERROR_SHAPE, "x1 has shape %s and x2 has shape %s; their rows must be equally long",
             SHAPE_TEXT(x1), SHAPE_TEXT(x2));
    if (!(p >= 0))
        fail(WK_ERROR_VALUE, "p is %g, but it must be at least 0", p);
    bool uses_product = compute_mode == WK_DISTANCE_METHOD_USE_MM_FOR_EUCLID_DIST_IF_NECESSARY
                            ? max_int(size_of(x1, -2), size_of(x2, -2)) > FEW_ROWS
                            : compute_mode == WK_DISTANCE_METHOD_USE_MM_FOR_EUCLID_DIST;
    if (p == 2 && uses_product)
        return cast(euclidean_by_product(widened(x1), widened(x2)), x1->dtype);
    Tensor *differences = sub(op_unsqueeze(x1, -2), op_unsqueeze(x2, -3));
    return op_vector_norm(differences, size_of(x1, -1) > 0 ? p : 1, INTS(-1), false, 0);
}
