/* Subscripts: integers, slices and new axes make a view, in which tensors then select. */
#include "ops/subscript.h"

#include "base/position.h"
#include "ops/selection.h"

static bool is_mask(const Tensor *index)
{
    return index->dtype == WK_BOOL || index->dtype == WK_UINT8;
}

/* How many dimensions an index tensor stands for; NULL takes one whole. */
static int dims_covered(const Tensor *index)
{
    return index && is_mask(index) ? index->ndim : 1;
}

static bool check_enough_dims(const Tensor *input, int64_t covered)
{
    if (covered > input->ndim)
        fail(WK_ERROR_INDEX,
             "too many indices for a tensor of shape %s: they cover %" PRId64 " dimensions; %s",
             SHAPE_TEXT(input), covered, input->ndim > 0 ? "leave some out" : "use item");
    return !failed();
}

static bool check_indices(const Tensor *input, Tensors indices)
{
    int64_t dim = 0;
    for (int64_t i = 0; i < indices.count; dim += dims_covered(indices.at[i++])) {
        const Tensor *index = indices.at[i];
        if (!check_enough_dims(input, dim + dims_covered(index)) || !index)
            continue;
        if (is_mask(index) &&
            (index->ndim == 0 ||
             !ints_equal(shape_of(index), ints_slice(shape_of(input), dim, dim + index->ndim))))
            fail(WK_ERROR_INDEX,
                 "a mask of shape %s must match the tensor's shape, %s, from dimension %" PRId64,
                 SHAPE_TEXT(index), SHAPE_TEXT(input), shown_index(dim));
        if (!is_mask(index) && index->dtype != WK_INT64 && index->dtype != WK_INT32 &&
            index->numel > 0)
            fail(WK_ERROR_INDEX,
                 "a tensor of %s cannot be an index; convert it to int64, or to bool for a mask",
                 DTYPE_TEXT(index));
    }
    return !failed();
}

/* The elements that index tensors select, in the form that selection.h takes. */
typedef struct Chosen {
    Selection selection;
    Tensor *positions[MAX_DIMS];
} Chosen;

static Tensors positions_of(const Chosen *chosen)
{
    return (Tensors){chosen->positions, chosen->selection.indexed.ndim};
}

/* Lists positions for each indexed dimension, and returns the shape that they broadcast to. */
static Shape list_positions(Chosen *chosen, const Tensor *input, Tensors indices)
{
    Shape *indexed = &chosen->selection.indexed, common = {0};
    for (int64_t i = 0, dim = 0; i < indices.count; dim += dims_covered(indices.at[i++])) {
        Tensor *index = indices.at[i];
        Tensor *coordinates = index && is_mask(index) ? nonzero_coordinates(index) : NULL;
        for (int row = 0; index && row < dims_covered(index); row++) {
            Tensor *positions =
                as_positions(coordinates ? op_select(coordinates, 0, row) : index, input, "index");
            if (!failed() && !shape_broadcast(&common, shape_of(positions))) {
                error_take();
                fail(WK_ERROR_INDEX,
                     "indices of shapes %s and %s cannot be paired; they must broadcast together",
                     INTS_TEXT(shape_ints(&common)), SHAPE_TEXT(positions));
            }
            chosen->positions[indexed->ndim] = positions;
            shape_append(indexed, dim + row);
        }
    }
    return common;
}

/* The dimensions of the indices take the place of those that they index if these are neighbours,
 * and otherwise come first. `indices` have been checked, and at least one is present. */
static Chosen choose(const Tensor *input, Tensors indices)
{
    Chosen chosen = {.selection.fault = FAULT_WRAPPING_INDEX};
    Selection *selection = &chosen.selection;
    Shape common = list_positions(&chosen, input, indices);
    int count = selection->indexed.ndim, first = (int)selection->indexed.at[0];
    int place = selection->indexed.at[count - 1] == first + count - 1 ? first : 0;
    DimSet indexed = dims_wrap(shape_ints(&selection->indexed), input->ndim);
    for (int dim = 0; dim < input->ndim; dim++) {
        for (int i = 0; dim == place && i < common.ndim; i++) {
            shape_append(&selection->shape, common.at[i]);
            shape_append(&selection->walks, NO_DIM);
        }
        if (!dims_contain(indexed, dim)) {
            shape_append(&selection->shape, input->shape[dim]);
            shape_append(&selection->walks, dim);
        }
    }
    for (int i = 0; i < count; i++)
        chosen.positions[i] = with_trailing_dims(chosen.positions[i], input->ndim - count - place);
    return chosen;
}

/* `indices` without the absent ones at the end. */
static Tensors trimmed(Tensors indices)
{
    while (indices.count > 0 && !indices.at[indices.count - 1])
        indices.count--;
    return indices;
}

/* If the only index is a mask, a view of it that broadcasts against `input`. Otherwise NULL. */
static Tensor *lone_mask(const Tensor *input, Tensors indices)
{
    Tensor *mask = indices.at[indices.count - 1];
    int64_t before = indices.count - 1;
    if (!is_mask(mask) || trimmed((Tensors){indices.at, before}).count > 0)
        return NULL;
    return with_trailing_dims(op_to(mask, device_of(input), WK_BOOL, false),
                              input->ndim - before - mask->ndim);
}

/* Values to be assigned may have more than `ndim` dimensions if the leading ones have size 1. */
static Tensor *without_spare_dims(Tensor *values, int ndim)
{
    while (values->ndim > ndim && values->shape[0] == 1)
        values = op_squeeze(values, INTS(0));
    return values;
}

Tensor *op_index_put_into(Tensor *into, Tensor *input, Tensors indices, Tensor *values,
                          bool accumulate)
{
    indices = trimmed(indices);
    if (indices.count == 0)
        return fail_tensor(WK_ERROR_INDEX, "there is no index; use copy_ to write every element");
    if (!check_indices(input, indices))
        return tensor_failed();
    /* A fill need not wait for the device to count the mask. */
    Tensor *mask = values->ndim == 0 && !accumulate ? lone_mask(input, indices) : NULL;
    if (mask)
        return op_masked_fill_into(into, input, mask, values);
    Chosen chosen = choose(input, indices);
    values = without_spare_dims(values, chosen.selection.shape.ndim);
    if (values->ndim > 0)
        values = op_to(values, device_of(input), 0, false);
    return write_selection(write_target(into, input), &chosen.selection, positions_of(&chosen),
                           accumulate ? COMBINE_ADD : COMBINE_ASSIGN, values);
}

/* A subscript part of the way through: a view, and the indices for its first `dim` dimensions. */
typedef struct Walk {
    Tensor *view;
    int dim, count;
    int dropped; /* the input's dimensions that the view lacks so far, less its new ones */
    Tensor *indices[MAX_DIMS];
} Walk;

static void take_index(Walk *walk, Tensor *index)
{
    if (failed())
        return;
    walk->indices[walk->count++] = index;
    walk->dim += dims_covered(index);
}

static void take_position(Walk *walk, int64_t position)
{
    int64_t size = size_of(walk->view, walk->dim);
    if (position < -size || position >= size)
        fail(WK_ERROR_INDEX,
             "index %" PRId64 " is out of bounds for dimension %d with size %" PRId64,
             shown_index(position), shown_dim(walk->dim + walk->dropped), size);
    walk->view = op_select(walk->view, walk->dim, position);
    walk->dropped++;
}

static void take_new_axis(Walk *walk, Tensor *index)
{
    walk->view = op_unsqueeze(walk->view, walk->dim);
    walk->dropped--;
    take_index(walk, index);
}

static void take_tensor_item(Walk *walk, Tensor *index)
{
    if (index->ndim > 0 || dtype_is_float(index->dtype)) {
        take_index(walk, index);
    } else if (is_mask(index)) {
        take_new_axis(walk, op_unsqueeze(index, 0));
    } else {
        take_position(walk, tensor_item_integer(index));
    }
}

static void take_item(Walk *walk, const IndexItem *item, int64_t ellipsis_dims)
{
    switch (item->kind) {
    case WK_INDEX_INTEGER:
        take_position(walk, item->start);
        break;
    case WK_INDEX_SLICE:
        if (item->start != 0 || item->stop < size_of(walk->view, walk->dim) || item->step != 1)
            walk->view = op_slice(walk->view, walk->dim, SOME_INT(item->start),
                                  SOME_INT(item->stop), item->step);
        take_index(walk, NULL);
        break;
    case WK_INDEX_NEW_AXIS:
        take_new_axis(walk, NULL);
        break;
    case WK_INDEX_ELLIPSIS:
        for (int64_t i = 0; i < ellipsis_dims; i++)
            take_index(walk, NULL);
        break;
    default:
        take_tensor_item(walk, item->tensor);
    }
}

/* Applies the items that make a view, and returns the indices that are left, which `walk` holds. */
static Tensors walk_through(Walk *walk, Tensor *input, Subscript subscript)
{
    int64_t covered = 0, ellipses = 0;
    for (int64_t i = 0; i < subscript.count; i++) {
        int kind = subscript.at[i].kind;
        ellipses += kind == WK_INDEX_ELLIPSIS;
        if (kind != WK_INDEX_ELLIPSIS && kind != WK_INDEX_NEW_AXIS)
            covered += dims_covered(subscript.at[i].tensor);
    }
    if (ellipses > 1)
        fail(WK_ERROR_INDEX, "the index has %" PRId64 " ellipses; use at most one", ellipses);
    check_enough_dims(input, covered);
    *walk = (Walk){input};
    for (int64_t i = 0; i < subscript.count && !failed(); i++)
        take_item(walk, &subscript.at[i], input->ndim - covered);
    return trimmed((Tensors){walk->indices, walk->count});
}

Tensor *subscript_read(Tensor *input, Subscript subscript)
{
    Walk walk;
    Tensors indices = walk_through(&walk, input, subscript);
    if (indices.count == 0)
        return walk.view == input ? op_expand(input, shape_of(input)) : walk.view;
    if (!check_indices(walk.view, indices))
        return tensor_failed();
    Chosen chosen = choose(walk.view, indices);
    return read_selection(walk.view, &chosen.selection, positions_of(&chosen));
}

void subscript_write(Tensor *input, Subscript subscript, Tensor *value)
{
    Walk walk;
    Tensors indices = walk_through(&walk, input, subscript);
    if (indices.count > 0)
        op_index_put_(walk.view, indices, value, false);
    else if (value->ndim == 0)
        op_fill_(walk.view, value);
    else
        op_copy_(walk.view, without_spare_dims(value, walk.view->ndim));
}
