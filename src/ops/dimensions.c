/* Merging, moving and adding dimensions, by way of the views in view.c. */
#include "autograd/leaf.h"
#include "base/position.h"
#include "ops/view.h"

Tensor *op_view_as(Tensor *input, Tensor *other)
{
    return op_view(input, shape_of(other));
}

Tensor *op_reshape_as(Tensor *input, Tensor *other)
{
    return op_reshape(input, shape_of(other));
}

/* Reshapes the dimensions from `first` to `last` to `sizes`. */
static Tensor *replace_dims(Tensor *input, int first, int last, Ints sizes)
{
    Shape shape = shape_from(ints_slice(shape_of(input), 0, first));
    shape_extend(&shape, sizes);
    shape_extend(&shape, ints_slice(shape_of(input), last + 1, input->ndim));
    return op_reshape(input, shape_ints(&shape));
}

Tensor *op_flatten(Tensor *input, int64_t start_dim, int64_t end_dim)
{
    int first = dim_wrap(start_dim, input->ndim), last = dim_wrap(end_dim, input->ndim);
    if (first > last)
        return fail_tensor(WK_ERROR_VALUE, "start_dim, %d, comes after end_dim, %d; swap them",
                           shown_dim(first), shown_dim(last));
    if (first == last && input->ndim > 0)
        return input;
    int64_t size = ints_product(ints_slice(shape_of(input), first, last + 1));
    return replace_dims(input, first, last, INTS(size));
}

Tensor *op_ravel(Tensor *input)
{
    return op_contiguous(op_reshape(input, INTS(input->numel)));
}

Tensor *op_unflatten(Tensor *input, int64_t dim, Ints sizes)
{
    int at = existing_dim(input, dim);
    if (sizes.count == 0)
        return fail_tensor(WK_ERROR_SHAPE, "sizes is empty; use squeeze to remove a dimension");
    Shape resolved = resolve_size(sizes, INTS(input->shape[at]));
    return replace_dims(input, at, at, shape_ints(&resolved));
}

Tensor *with_trailing_dims(Tensor *input, int64_t count)
{
    Shape shape = shape_from(shape_of(input));
    for (int64_t i = 0; i < count; i++)
        shape_append(&shape, 1);
    return count > 0 ? op_view(input, shape_ints(&shape)) : input;
}

Tensor *op_atleast_1d(Tensor *input)
{
    return input->ndim >= 1 ? input : op_unsqueeze(input, 0);
}

Tensor *op_atleast_2d(Tensor *input)
{
    return input->ndim >= 2 ? input : op_view(input, INTS(1, input->numel));
}

Tensor *op_reverse_dims(Tensor *input)
{
    Shape order = {0};
    for (int dim = input->ndim - 1; dim >= 0; dim--)
        shape_append(&order, dim);
    return op_permute(input, shape_ints(&order));
}

Tensor *op_t(Tensor *input)
{
    if (input->ndim > 2)
        return fail_tensor(WK_ERROR_SHAPE,
                           "input has shape %s, but it must have at most 2 dimensions; use "
                           "transpose to name the two to swap",
                           SHAPE_TEXT(input));
    return op_reverse_dims(input);
}

Tensor *op_matrix_transpose(Tensor *input)
{
    if (input->ndim == 1)
        return fail_tensor(WK_ERROR_SHAPE,
                           "input has shape %s, which is no matrix; unsqueeze it first",
                           SHAPE_TEXT(input));
    return op_transpose(input, -1, input->ndim > 0 ? -2 : -1);
}

Tensor *op_movedim(Tensor *input, Ints source, Ints destination)
{
    if (source.count != destination.count)
        return fail_tensor(WK_ERROR_VALUE, "source %s and destination %s must be equally long",
                           INTS_TEXT(source), INTS_TEXT(destination));
    DimSet moved = dims_wrap(source, input->ndim), taken = dims_wrap(destination, input->ndim);
    if (failed())
        return tensor_failed();
    Shape order = {.ndim = input->ndim};
    for (int64_t i = 0; i < source.count; i++)
        order.at[dim_wrap(destination.at[i], input->ndim)] = dim_wrap(source.at[i], input->ndim);
    for (int to = 0, from = 0; to < input->ndim; to++) {
        while (dims_contain(moved, from))
            from++;
        if (!dims_contain(taken, to))
            order.at[to] = from++;
    }
    return op_permute(input, shape_ints(&order));
}

Tensor *op_expand_as(Tensor *input, Tensor *other)
{
    return op_expand(input, shape_of(other));
}

Tensor *op_broadcast_to(Tensor *input, Ints size)
{
    return op_expand(input, size);
}

List *op_broadcast_tensors(Tensors tensors)
{
    Shape shape = {0};
    for (int64_t i = 0; i < tensors.count; i++)
        shape_broadcast(&shape, shape_of(tensors.at[i]));
    List *views = list_new();
    for (int64_t i = 0; i < tensors.count; i++) {
        bool has_shape = ints_equal(shape_of(tensors.at[i]), shape_ints(&shape));
        list_append(views,
                    has_shape ? tensors.at[i] : op_expand(tensors.at[i], shape_ints(&shape)));
    }
    return views;
}

List *op_meshgrid(Tensors tensors, int indexing)
{
    if (tensors.count == 0)
        fail(WK_ERROR_VALUE, "the list of tensors is empty; give one for each dimension");
    List *lines = list_new();
    for (int64_t i = 0; i < tensors.count && !failed(); i++) {
        check_ndim(tensors.at[i], 0, 1, "a tensor");
        check_same_dtype(tensors.at[0], "the first tensor", tensors.at[i], "another");
        bool is_swapped = indexing == WK_GRID_INDEXING_XY && tensors.count > 1 && i < 2;
        int64_t dim = is_swapped ? 1 - i : i;
        list_append(lines,
                    with_trailing_dims(op_atleast_1d(tensors.at[i]), tensors.count - 1 - dim));
    }
    return op_broadcast_tensors(list_tensors(lines));
}

Tensor *op_unsqueeze_(Tensor *input, int64_t dim)
{
    return become_view(input, op_unsqueeze(input, dim));
}

Tensor *op_squeeze_(Tensor *input, Ints dim)
{
    return become_view(input, op_squeeze(input, dim));
}

Tensor *op_transpose_(Tensor *input, int64_t dim0, int64_t dim1)
{
    return become_view(input, op_transpose(input, dim0, dim1));
}

Tensor *op_t_(Tensor *input)
{
    return become_view(input, op_t(input));
}

Tensor *op_resize_(Tensor *input, Ints size)
{
    if (ints_equal(size, shape_of(input)) || !shape_check(size, dtype_size(input->dtype)))
        return input;
    if (requires_grad(input))
        return fail_tensor(WK_ERROR_STATE,
                           "a tensor that requires grad cannot be resized from %s to %s; use "
                           "reshape, or detach it",
                           SHAPE_TEXT(input), INTS_TEXT(size));
    int64_t available = input->storage->bytes / dtype_size(input->dtype) - input->offset;
    int64_t strides[MAX_DIMS];
    shape_strides(size, strides);
    if (ints_product(size) <= available)
        return become_view(input, tensor_view(input, size, strides, input->offset));
    Tensor *grown = tensor_new_as(input, size);
    run_copy(tensor_view(grown, INTS(available), INTS(1).at, 0),
             tensor_view(input, INTS(available), INTS(1).at, input->offset));
    set_data(input, grown);
    return input;
}

Tensor *op_resize_as_(Tensor *input, Tensor *other)
{
    return op_resize_(input, shape_of(other));
}
