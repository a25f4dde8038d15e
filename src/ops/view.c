/* The views that all others are made of. */
#include "ops/view.h"

#include "base/position.h"

/* A view while it is being put together. */
typedef struct Layout {
    Shape shape, strides;
    int64_t offset;
} Layout;

static Layout layout_of(const Tensor *tensor)
{
    return (Layout){shape_from(shape_of(tensor)), shape_from(strides_of(tensor)), tensor->offset};
}

static Tensor *view_with(Tensor *input, const Layout *layout)
{
    return tape_view(
        tensor_view(input, shape_ints(&layout->shape), layout->strides.at, layout->offset), input);
}

static void reshape_backward(const Backward *step)
{
    step->input_grads[0] = op_reshape(step->grad, input_shape(step, 0));
}

Shape resolve_size(Ints size, Ints old)
{
    Shape shape = shape_from(size);
    int open = -1;
    for (int dim = 0; dim < shape.ndim && open < 0; dim++) {
        if (shape.at[dim] == -1)
            shape.at[open = dim] = 1;
    }
    if (!shape_check(shape_ints(&shape), 1))
        return shape;
    int64_t known = ints_product(shape_ints(&shape)), count = ints_product(old);
    if (open >= 0 && known > 0 && count % known == 0)
        shape.at[open] = count / known;
    else if (open >= 0 || known != count)
        fail(WK_ERROR_SHAPE,
             "shape %s is invalid for an input of shape %s; it must have exactly its %" PRId64
             " elements, and a -1 must have only one possible value",
             INTS_TEXT(size), INTS_TEXT(old), count);
    return shape;
}

/* Finds strides with which `layout->shape` walks the elements of `input` in order. Going from the
 * back, each run of input dimensions that is contiguous must be covered by whole new dimensions. */
static bool find_strides(const Tensor *input, Layout *layout)
{
    layout->strides.ndim = layout->shape.ndim;
    shape_strides(shape_ints(&layout->shape), layout->strides.at);
    if (input->is_contiguous)
        return true;
    int from = input->ndim - 1;
    int64_t stride = 1, left = 1; /* the next stride in the current run, and its uncovered size */
    for (int dim = layout->shape.ndim - 1; dim >= 0; dim--) {
        int64_t size = layout->shape.at[dim];
        for (; left % size != 0; from--) {
            if (left == 1)
                stride = input->strides[from];
            else if (input->shape[from] > 1 && input->strides[from] != stride * left)
                return false;
            left *= input->shape[from];
        }
        layout->strides.at[dim] = stride;
        stride *= size;
        left /= size;
    }
    return true;
}

static Tensor *reshaped(Tensor *input, Ints size, bool may_copy)
{
    Layout layout = {resolve_size(size, shape_of(input)), .offset = input->offset};
    if (failed())
        return tensor_failed();
    Tensor *out;
    if (find_strides(input, &layout)) {
        out = view_with(input, &layout);
    } else if (may_copy) {
        shape_strides(shape_ints(&layout.shape), layout.strides.at);
        out = tensor_view(tensor_duplicate(input), shape_ints(&layout.shape), layout.strides.at, 0);
    } else {
        return fail_tensor(WK_ERROR_SHAPE,
                           "a tensor of shape %s with strides %s cannot be viewed as %s without a "
                           "copy; use reshape",
                           SHAPE_TEXT(input), INTS_TEXT(strides_of(input)), INTS_TEXT(size));
    }
    return RECORD("view", reshape_backward, TENSORS(out), TENSORS(input));
}

Tensor *op_view(Tensor *input, Ints size)
{
    return reshaped(input, size, false);
}

/* Counts a layout in elements of `to` bytes instead of `from`, if it falls on their boundaries. */
static bool rescale(Layout *layout, int64_t from, int64_t to)
{
    int last = layout->shape.ndim - 1;
    if (last < 0 || (layout->strides.at[last] != 1 && layout->shape.at[last] > 1))
        return false;
    layout->strides.at[last] = 1;
    int64_t *counts[MAX_DIMS + 1] = {&layout->offset, &layout->shape.at[last]};
    int count = 2;
    for (int dim = 0; dim < last; dim++) {
        if (layout->shape.at[dim] > 1)
            counts[count++] = &layout->strides.at[dim];
    }
    bool is_whole = true;
    for (int i = 0; i < count; i++) {
        int64_t bytes = saturating_mul(*counts[i], from);
        is_whole = is_whole && bytes % to == 0;
        *counts[i] = bytes / to;
    }
    return is_whole;
}

Tensor *op_view_dtype(Tensor *input, DType dtype)
{
    Layout layout = layout_of(input);
    int64_t from = dtype_size(input->dtype), to = dtype_size(dtype);
    if (from != to && (!rescale(&layout, from, to) || (uintptr_t)input->storage->data % to != 0))
        return fail_tensor(WK_ERROR_SHAPE,
                           "%s elements of shape %s with strides %s cannot be viewed as %s; each "
                           "row must be an aligned run of whole ones, with no gaps",
                           DTYPE_TEXT(input), SHAPE_TEXT(input), INTS_TEXT(strides_of(input)),
                           dtype_name(dtype));
    return tensor_over(input->storage, dtype, shape_ints(&layout.shape), layout.strides.at,
                       layout.offset);
}

Tensor *op_reshape(Tensor *input, Ints shape)
{
    return reshaped(input, shape, true);
}

Tensor *op_unsqueeze(Tensor *input, int64_t dim)
{
    int at = dim_wrap(dim, input->ndim + 1);
    Layout layout = layout_of(input);
    shape_insert(&layout.strides, at,
                 at < input->ndim ? saturating_mul(input->shape[at], input->strides[at]) : 1);
    shape_insert(&layout.shape, at, 1);
    return RECORD("unsqueeze", reshape_backward, TENSORS(view_with(input, &layout)),
                  TENSORS(input));
}

Tensor *op_squeeze(Tensor *input, Ints dim)
{
    DimSet dims = dim.at ? dims_wrap(dim, input->ndim) : dims_all(input->ndim);
    Layout layout = layout_of(input);
    for (int at = input->ndim - 1; at >= 0; at--) {
        if (dims_contain(dims, at) && input->shape[at] == 1) {
            shape_remove(&layout.shape, at);
            shape_remove(&layout.strides, at);
        }
    }
    return RECORD("squeeze", reshape_backward, TENSORS(view_with(input, &layout)), TENSORS(input));
}

static void permute_backward(const Backward *step)
{
    step->input_grads[0] = op_permute(step->grad, shape_ints(step->settings));
}

Tensor *op_permute(Tensor *input, Ints dims)
{
    if (dims.count != input->ndim)
        return fail_tensor(WK_ERROR_SHAPE,
                           "the order %s must name each dimension of an input of shape %s once",
                           INTS_TEXT(dims), SHAPE_TEXT(input));
    dims_wrap(dims, input->ndim);
    Layout layout = layout_of(input);
    Shape inverse = {.ndim = input->ndim};
    for (int dim = 0; dim < input->ndim; dim++) {
        int from = dim_wrap(dims.at[dim], input->ndim);
        layout.shape.at[dim] = input->shape[from];
        layout.strides.at[dim] = input->strides[from];
        inverse.at[from] = dim;
    }
    return RECORD("permute", permute_backward, TENSORS(view_with(input, &layout)), TENSORS(input),
                  WITH_SETTINGS(inverse));
}

Tensor *op_transpose(Tensor *input, int64_t dim0, int64_t dim1)
{
    int first = dim_wrap(dim0, input->ndim), second = dim_wrap(dim1, input->ndim);
    int64_t order[MAX_DIMS];
    for (int dim = 0; dim < MAX_DIMS; dim++)
        order[dim] = dim == first ? second : dim == second ? first : dim;
    return op_permute(input, (Ints){order, input->ndim});
}

Tensor *op_expand(Tensor *input, Ints size)
{
    Layout layout = {shape_from(size), shape_from(size), input->offset};
    int added = layout.shape.ndim - input->ndim;
    for (int dim = 0; dim < layout.shape.ndim; dim++) {
        if (dim >= added && added >= 0 && size.at[dim] == -1)
            layout.shape.at[dim] = input->shape[dim - added];
        bool is_kept = dim >= added && layout.shape.at[dim] == input->shape[dim - added];
        layout.strides.at[dim] = is_kept ? input->strides[dim - added] : 0;
    }
    if (!shape_expands_to(shape_of(input), shape_ints(&layout.shape)))
        return fail_tensor(WK_ERROR_SHAPE,
                           "a tensor of shape %s cannot be expanded to %s; only sizes of 1 can "
                           "change, and new dimensions go in front",
                           SHAPE_TEXT(input), INTS_TEXT(size));
    return RECORD("expand", identity_backward, TENSORS(view_with(input, &layout)), TENSORS(input));
}

Tensor *range_of(const Tensor *tensor, Range range)
{
    Layout layout = layout_of(tensor);
    int64_t stride = tensor->strides[range.dim];
    layout.offset = saturating_add(layout.offset, saturating_mul(range.start, stride));
    layout.shape.at[range.dim] = range.length;
    layout.strides.at[range.dim] = range.length > 1 ? saturating_mul(stride, range.step) : stride;
    if (range.drops_dim) {
        shape_remove(&layout.shape, range.dim);
        shape_remove(&layout.strides, range.dim);
    }
    return tensor_view(tensor, shape_ints(&layout.shape), layout.strides.at, layout.offset);
}

int existing_dim(const Tensor *tensor, int64_t dim)
{
    if (tensor->ndim == 0)
        fail(WK_ERROR_INDEX,
             "dimension %" PRId64 " is out of range, as the tensor has none; use item for its "
             "value, or unsqueeze it",
             shown_index(dim));
    return dim_wrap(dim, tensor->ndim);
}

static BackwardFunction range_backward;

static Tensor *view_range(Tensor *input, Range range)
{
    return RECORD(range.drops_dim ? "select" : "slice", range_backward,
                  TENSORS(tape_view(range_of(input, range), input)), TENSORS(input),
                  WITH_SETTINGS(range));
}

static void range_backward(const Backward *step)
{
    Tensor *grad = zeros_as(step->grad, input_shape(step, 0));
    op_copy_(view_range(grad, *(const Range *)step->settings), step->grad);
    step->input_grads[0] = grad;
}

/* A slice's bound, counted from the front and clamped. */
static int64_t bound(MaybeInt given, int64_t otherwise, int64_t size)
{
    if (!given.is_present)
        return otherwise;
    return given.value < 0 ? max_int(given.value + size, 0) : min_int(given.value, size);
}

Tensor *op_slice(Tensor *input, int64_t dim, MaybeInt start, MaybeInt end, int64_t step)
{
    if (step < 1)
        return fail_tensor(WK_ERROR_VALUE,
                           "the step is %" PRId64 ", but it must be positive; use flip to reverse",
                           step);
    int at = existing_dim(input, dim);
    int64_t size = input->shape[at], first = bound(start, 0, size);
    int64_t length = ceil_div(max_int(bound(end, size, size) - first, 0), step);
    return view_range(input, (Range){at, first, length, step});
}

Tensor *op_narrow(Tensor *input, int64_t dim, int64_t start, int64_t length)
{
    int at = existing_dim(input, dim);
    int64_t size = input->shape[at], first = start < 0 ? start + size : start;
    if (first < 0 || first > size || length < 0 || length > size - first)
        return fail_tensor(WK_ERROR_INDEX,
                           "%" PRId64 " positions from %" PRId64 " do not lie within dimension %d "
                           "of a tensor of shape %s",
                           length, shown_index(start), shown_dim(at), SHAPE_TEXT(input));
    return view_range(input, (Range){at, first, length, 1});
}

Tensor *op_select(Tensor *input, int64_t dim, int64_t index)
{
    int at = existing_dim(input, dim);
    int64_t size = input->shape[at];
    if (index < -size || index >= size)
        return fail_tensor(WK_ERROR_INDEX,
                           "index %" PRId64 " is out of bounds for dimension %d with size %" PRId64,
                           shown_index(index), shown_dim(at), size);
    return view_range(input, (Range){at, index < 0 ? index + size : index, 1, 1, true});
}

typedef struct Diagonal {
    int64_t offset, dim1, dim2;
} Diagonal;

static void diagonal_backward(const Backward *step)
{
    const Diagonal *diagonal = step->settings;
    Tensor *grad = zeros_as(step->grad, input_shape(step, 0));
    op_copy_(op_diagonal(grad, diagonal->offset, diagonal->dim1, diagonal->dim2), step->grad);
    step->input_grads[0] = grad;
}

Tensor *op_diagonal(Tensor *input, int64_t offset, int64_t dim1, int64_t dim2)
{
    int row = existing_dim(input, dim1), column = existing_dim(input, dim2);
    dims_wrap(INTS(dim1, dim2), input->ndim);
    if (failed())
        return tensor_failed();
    int64_t top = -max_int(min_int(offset, 0), -input->shape[row]);
    int64_t left = min_int(max_int(offset, 0), input->shape[column]);
    int64_t length = min_int(input->shape[row] - top, input->shape[column] - left);
    Layout layout = layout_of(input);
    if (length > 0 && input->numel > 0)
        layout.offset += top * input->strides[row] + left * input->strides[column];
    for (int dim = input->ndim - 1; dim >= 0; dim--) {
        if (dim == row || dim == column) {
            shape_remove(&layout.shape, dim);
            shape_remove(&layout.strides, dim);
        }
    }
    shape_append(&layout.shape, length);
    shape_append(&layout.strides, saturating_add(input->strides[row], input->strides[column]));
    Diagonal diagonal = {offset, row, column};
    return RECORD("diagonal", diagonal_backward, TENSORS(view_with(input, &layout)), TENSORS(input),
                  WITH_SETTINGS(diagonal));
}

/* The settings are the first window. Windows may overlap, so their gradients are added up. */
static void windows_backward(const Backward *step)
{
    const Range *window = step->settings;
    Tensor *grad = zeros_as(step->grad, input_shape(step, 0));
    Tensor *positions = tensor_positions(grad->shape[window->dim], device_of(grad));
    Tensor *covered = op_ravel(op_unfold(positions, 0, window->length, window->step));
    Tensor *paired = op_movedim(step->grad, INTS(-1), INTS(window->dim + 1));
    step->input_grads[0] = op_index_add_(grad, window->dim, covered,
                                         op_flatten(paired, window->dim, window->dim + 1), NULL);
}

Tensor *op_unfold(Tensor *input, int64_t dimension, int64_t size, int64_t step)
{
    Range window = {dim_wrap(dimension, input->ndim), 0, size, step};
    int64_t available = input->shape[window.dim], stride = input->strides[window.dim];
    if (size < 0 || size > available || step < 1)
        return fail_tensor(WK_ERROR_VALUE,
                           "size is %" PRId64 " and step is %" PRId64 ", but size must be from 0 "
                           "to the dimension's %" PRId64 " and step must be positive",
                           size, step, available);
    if (input->ndim == 0)
        return op_narrow(op_unsqueeze(input, 0), 0, 0, size);
    Layout layout = layout_of(input);
    layout.shape.at[window.dim] = (available - size) / step + 1;
    layout.strides.at[window.dim] = saturating_mul(stride, min_int(step, available));
    shape_append(&layout.shape, size);
    shape_append(&layout.strides, stride);
    return RECORD("unfold", windows_backward, TENSORS(view_with(input, &layout)), TENSORS(input),
                  WITH_SETTINGS(window));
}

/* The view may reach beyond `input`, so its gradient goes to the base. */
Tensor *op_as_strided(Tensor *input, Ints size, Ints stride, MaybeInt storage_offset)
{
    if (size.count != stride.count)
        return fail_tensor(WK_ERROR_SHAPE, "size %s and stride %s must be equally long",
                           INTS_TEXT(size), INTS_TEXT(stride));
    Layout layout = {shape_from(size), shape_from(stride),
                     storage_offset.is_present ? storage_offset.value : input->offset};
    Tensor *out = view_with(input, &layout);
    return tape_strided_view(out, out->history.base);
}
