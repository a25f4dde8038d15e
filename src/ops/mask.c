/* Filling and selecting by a mask, and finding where one is true. */
#include "ops/pointwise.h"
#include "ops/selection.h"
#include "tensor/fused_order.h"

static bool check_mask(const Tensor *mask)
{
    if (mask->dtype != WK_BOOL)
        fail(WK_ERROR_TYPE, "mask is %s, but it must be bool; compare it with 0", DTYPE_TEXT(mask));
    return !failed();
}

static void masked_fill_backward(const Backward *step)
{
    if (step->needs[1])
        step->input_grads[1] = keep_where(step->saved[0], step->grad);
    if (step->needs[2])
        step->input_grads[2] = op_masked_fill(step->grad, step->saved[0], integer(0));
}

Tensor *op_masked_fill_into(Tensor *into, Tensor *input, Tensor *mask, Tensor *value)
{
    static const Pointwise operation = {
        "masked_fill", FORMULA_WHERE, CHOICE, masked_fill_backward, {0, NEEDS_A, NEEDS_A}};
    check_mask(mask);
    check_number(value, input->dtype, "value");
    return pointwise(&operation, into, TENSORS(mask, cast(value, input->dtype), input));
}

Tensor *counts_up_to(Tensor *values, int64_t limit)
{
    Tensor *counts = zeros_as(values, INTS(saturating_add(limit, 1)));
    op_scatter_value_(counts, 0, values, integer(1), WK_SCATTER_MODE_ADD);
    return op_cumsum(op_narrow(counts, 0, 0, limit), 0, 0);
}

/* The row-major positions of the elements that are not zero. An element's rank is how many of those
 * have come so far, so the one of rank k + 1 follows all elements of rank k or less. */
static Tensor *nonzero_positions(Tensor *input)
{
    Tensor *mask = op_flatten(cast(input, WK_BOOL), 0, -1);
    int64_t count = tensor_item_integer(op_count_nonzero(mask, NO_INTS));
    Tensor *places = run_order(ORDER_TRUE, 0, count, 0, mask, NULL);
    return places ? places : counts_up_to(op_cumsum(mask, 0, 0), count);
}

/* Sets the rows of `coordinates` from row-major `positions` in `input`. */
static void unravel(Tensor *coordinates, Tensor *positions, const Tensor *input)
{
    for (int dim = input->ndim - 1; dim > 0; dim--) {
        Tensor *size = integer(input->shape[dim]);
        Tensor *outer = op_div(positions, size, WK_ROUNDING_TRUNC);
        run_map(FORMULA_SUB_SCALED, WK_INT64, op_select(coordinates, 0, dim),
                TENSORS(positions, outer, size));
        positions = outer;
    }
    if (input->ndim > 0)
        run_copy(op_select(coordinates, 0, 0), positions);
}

Tensor *nonzero_coordinates(Tensor *input)
{
    Tensor *positions = nonzero_positions(input);
    Tensor *coordinates = tensor_new_as(positions, INTS(input->ndim, positions->numel));
    unravel(coordinates, positions, input);
    return coordinates;
}

Tensor *op_nonzero(Tensor *input)
{
    Tensor *positions = nonzero_positions(input);
    Tensor *out = tensor_new_as(positions, INTS(positions->numel, input->ndim));
    unravel(op_t(out), positions, input);
    return out;
}

List *op_nonzero_by_dim(Tensor *input)
{
    return op_unbind(nonzero_coordinates(op_atleast_1d(input)), 0);
}

Tensor *op_masked_select(Tensor *input, Tensor *mask)
{
    check_mask(mask);
    List *both = op_broadcast_tensors(TENSORS(input, mask));
    return op_take(list_at(both, 0), nonzero_positions(list_at(both, 1)));
}

Tensor *op_masked_scatter(Tensor *input, Tensor *mask, Tensor *source)
{
    check_mask(mask);
    List *both = op_broadcast_tensors(TENSORS(input, mask));
    Tensor *whole = list_at(both, 0), *positions = nonzero_positions(list_at(both, 1));
    if (source->numel < positions->numel)
        return fail_tensor(WK_ERROR_SHAPE,
                           "mask is true in %" PRId64 " places but source has shape %s; it needs "
                           "an element for each",
                           positions->numel, SHAPE_TEXT(source));
    Tensor *values = op_narrow(op_flatten(source, 0, -1), 0, 0, positions->numel);
    Tensor *flat = op_index_copy(op_flatten(whole, 0, -1), 0, positions, values);
    return tape_unview(op_view(flat, shape_of(whole)));
}
