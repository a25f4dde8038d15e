/* The triangles and diagonals of matrices. */
#include <float.h>

#include "ops/selection.h"
#include "tensor/fused_order.h"
#include "tensor/launch.h"

/* Diagonals beyond a matrix are all alike. */
static int64_t within(int64_t diagonal, int64_t rows, int64_t columns)
{
    return min_int(max_int(diagonal, -rows), columns);
}

/* float32 is compared several times faster than int64, and is used while it counts exactly. */
static Tensor *triangle_mask(Triangle side, int64_t rows, int64_t columns, int64_t diagonal,
                             Device *device)
{
    DType dtype = saturating_add(rows, columns) < 1 << FLT_MANT_DIG ? WK_FLOAT32 : WK_INT64;
    Tensor *limits = add(op_unsqueeze(tensor_positions(rows, device), 1),
                         integer(within(diagonal, rows, columns)));
    return (side == TRIANGLE_LOWER ? op_le : op_ge)(cast(tensor_positions(columns, device), dtype),
                                                    cast(limits, dtype));
}

typedef struct Cut {
    Triangle side;
    int64_t diagonal;
} Cut;

static BackwardFunction triangle_backward;

static Tensor *triangle(Tensor *input, Cut cut)
{
    check_ndim(input, 2, MAX_DIMS, "input");
    int64_t rows = size_of(input, -2), columns = size_of(input, -1);
    Tensor *out = tensor_new_as(input, shape_of(input));
    Launch launch;
    launch_init(&launch, KERNEL_TRIANGLE, (int)cut.side, input->dtype);
    launch.ints[0] = within(cut.diagonal, rows, columns);
    launch_write(&launch, out);
    launch_read(&launch, input);
    if (launch_is_supported(&launch))
        launch_submit(&launch);
    else
        run_map(FORMULA_WHERE, input->dtype, out,
                TENSORS(triangle_mask(cut.side, rows, columns, cut.diagonal, device_of(input)),
                        input, integer(0)));
    return RECORD(cut.side == TRIANGLE_LOWER ? "tril" : "triu", triangle_backward, TENSORS(out),
                  TENSORS(input), WITH_SETTINGS(cut));
}

static void triangle_backward(const Backward *step)
{
    step->input_grads[0] = triangle(step->grad, *(const Cut *)step->settings);
}

Tensor *op_tril(Tensor *input, int64_t diagonal)
{
    return triangle(input, (Cut){TRIANGLE_LOWER, diagonal});
}

Tensor *op_triu(Tensor *input, int64_t diagonal)
{
    return triangle(input, (Cut){TRIANGLE_UPPER, diagonal});
}

static Tensor *triangle_indices(Triangle side, int64_t row, int64_t col, int64_t offset,
                                DType dtype, Device *device)
{
    if (!shape_check(INTS(row, col), 1))
        return tensor_failed();
    Tensor *mask = triangle_mask(side, row, col, offset, device ? device : &cpu_device);
    return cast(nonzero_coordinates(mask), dtype);
}

Tensor *op_tril_indices(int64_t row, int64_t col, int64_t offset, DType dtype, Device *device)
{
    return triangle_indices(TRIANGLE_LOWER, row, col, offset, dtype, device);
}

Tensor *op_triu_indices(int64_t row, int64_t col, int64_t offset, DType dtype, Device *device)
{
    return triangle_indices(TRIANGLE_UPPER, row, col, offset, dtype, device);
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
