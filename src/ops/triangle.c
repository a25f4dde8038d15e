/* The triangles and diagonals of matrices. */
#include <float.h>
#include <math.h>

#include "ops/pointwise.h"
#include "ops/selection.h"

/* op_le for a lower triangle, and op_ge for an upper. */
typedef Tensor *Side(Tensor *diagonals, Tensor *limit);

static bool counts_exactly(int64_t rows, int64_t columns)
{
    return saturating_add(rows, columns) < 1 << FLT_MANT_DIG;
}

/* float32 is compared several times faster than int64, and is used while it counts exactly. */
static Tensor *triangle_mask(Side *side, int64_t rows, int64_t columns, int64_t diagonal,
                             Device *device)
{
    DType dtype = counts_exactly(rows, columns) ? WK_FLOAT32 : WK_INT64;
    int64_t clamped = min_int(max_int(diagonal, -rows), columns);
    Tensor *limits = add(op_unsqueeze(tensor_positions(rows, device), 1), integer(clamped));
    return side(cast(tensor_positions(columns, device), dtype), cast(limits, dtype));
}

/* The same choice in one pass with no mask, for float32 that counts exactly and needs no gradient.
 */
static Tensor *keep_side(Side *side, Tensor *input, int64_t diagonal)
{
    Device *device = device_of(input);
    int64_t rows = size_of(input, -2), columns = size_of(input, -1);
    Tensor *positions = cast(tensor_positions(max_int(rows, columns), device), WK_FLOAT32);
    Tensor *limits = add(tensor_view(positions, INTS(rows, 1), (int64_t[]){1, 0}, 0),
                         real((double)diagonal + (side == op_le ? 1 : -1)));
    return map(FORMULA_CLAMP_GRAD,
               TENSORS(input, tensor_view(positions, INTS(columns), (int64_t[]){1}, 0),
                       side == op_le ? real(-1) : limits, side == op_le ? limits : real(INFINITY)));
}

static Tensor *triangle(Side *side, Tensor *input, int64_t diagonal)
{
    check_ndim(input, 2, MAX_DIMS, "input");
    int64_t rows = size_of(input, -2), columns = size_of(input, -1);
    if (input->dtype == WK_FLOAT32 && !is_tracked(input) && counts_exactly(rows, columns))
        return keep_side(side, input, min_int(max_int(diagonal, -rows), columns));
    return keep_where(triangle_mask(side, rows, columns, diagonal, device_of(input)), input);
}

Tensor *op_tril(Tensor *input, int64_t diagonal)
{
    return triangle(op_le, input, diagonal);
}

Tensor *op_triu(Tensor *input, int64_t diagonal)
{
    return triangle(op_ge, input, diagonal);
}

static Tensor *triangle_indices(Side *side, int64_t row, int64_t col, int64_t offset, DType dtype,
                                Device *device)
{
    if (!shape_check(INTS(row, col), 1))
        return tensor_failed();
    Tensor *mask = triangle_mask(side, row, col, offset, device ? device : &cpu_device);
    return cast(nonzero_coordinates(mask), dtype);
}

Tensor *op_tril_indices(int64_t row, int64_t col, int64_t offset, DType dtype, Device *device)
{
    return triangle_indices(op_le, row, col, offset, dtype, device);
}

Tensor *op_triu_indices(int64_t row, int64_t col, int64_t offset, DType dtype, Device *device)
{
    return triangle_indices(op_ge, row, col, offset, dtype, device);
}

Tensor *op_diag_embed(Tensor *input, int64_t offset, int64_t dim1, int64_t dim2)
{
    check_ndim(input, 1, MAX_DIMS - 1, "input");
    DimSet square = dims_wrap(INTS(dim1, dim2), input->ndim + 1);
    if (failed())
        return tensor_failed();
    int64_t side =
        saturating_add(size_of(input, -1), offset < 0 ? saturating_mul(offset, -1) : offset);
    Shape shape = {0};
    for (int dim = 0, from = 0; dim <= input->ndim; dim++)
        shape_append(&shape, dims_contain(square, dim) ? side : input->shape[from++]);
    Tensor *out = zeros_as(input, shape_ints(&shape));
    op_copy_(op_diagonal(out, offset, dim1, dim2), input);
    return out;
}

Tensor *op_diag(Tensor *input, int64_t diagonal)
{
    check_ndim(input, 1, 2, "input");
    return input->ndim == 1 ? op_diag_embed(input, diagonal, 0, 1)
                            : op_clone(op_diagonal(input, diagonal, 0, 1));
}

Tensor *op_trace(Tensor *input)
{
    check_ndim(input, 2, 2, "input");
    return op_sum(op_diagonal(input, 0, 0, 1), NO_INTS, false, 0);
}

Tensor *op_fill_diagonal_(Tensor *input, Tensor *fill_value)
{
    check_ndim(input, 2, 2, "input");
    op_fill_(op_diagonal(input, 0, 0, 1), fill_value);
    return input;
}
