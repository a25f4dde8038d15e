/* Indexing along one dimension: element by element, or in whole slices. */
#include <math.h>

#include "base/position.h"
#include "ops/selection.h"

/* A selection with its one index tensor. */
typedef struct Places {
    Selection selection;
    Tensor *index;
} Places;

static Tensor *read_places(Tensor *source, const Places *places)
{
    return read_selection(source, &places->selection, TENSORS(places->index));
}

static Tensor *write_places(Tensor *target, const Places *places, Combine combine, Tensor *values)
{
    return write_selection(target, &places->selection, TENSORS(places->index), combine, values);
}

/* A value's gradient must count each place once, however often the index repeats it. */
static Tensor *fill_places(Tensor *target, const Places *places, Tensor *value)
{
    if (!is_tracked(value))
        return write_places(target, places, COMBINE_ASSIGN, value);
    Tensor *mask = tensor_full(shape_of(target), WK_BOOL, device_of(target), boolean(false));
    return op_masked_fill_(target, write_places(mask, places, COMBINE_ASSIGN, boolean(true)),
                           value);
}

/* Fails unless `index` lies within `tensor` in every dimension except `free_dim`. */
static bool check_within(const Tensor *index, const Tensor *tensor, int free_dim, const char *name)
{
    if (max_int(index->ndim, 1) != max_int(tensor->ndim, 1))
        fail(WK_ERROR_SHAPE,
             "index has shape %s but %s has shape %s; they must have as many dimensions",
             SHAPE_TEXT(index), name, SHAPE_TEXT(tensor));
    for (int dim = 0; dim < index->ndim; dim++) {
        if (dim != free_dim && index->shape[dim] > size_of(tensor, dim))
            fail(WK_ERROR_SHAPE,
                 "index has shape %s but %s has shape %s; index must be no larger in dimension %d",
                 SHAPE_TEXT(index), name, SHAPE_TEXT(tensor), shown_dim(dim));
    }
    return !failed();
}

/* An element of `input` for each one of `index`. An empty index may have any shape. */
static Places elements_at(const Tensor *input, int64_t dim, Tensor *index, FaultKind fault)
{
    int at = dim_wrap(dim, input->ndim);
    Selection selection = {shape_from(shape_of(index)), .indexed = {1, {at}}, .fault = fault};
    bool walks = index->numel > 0 && check_within(index, input, at, "input");
    for (int i = 0; i < index->ndim; i++)
        shape_append(&selection.walks, walks && i != at ? i : NO_DIM);
    return (Places){selection, as_positions(index, input, "index")};
}

Tensor *op_gather(Tensor *input, int64_t dim, Tensor *index)
{
    Places places = elements_at(input, dim, index, FAULT_INDEX);
    return read_places(input, &places);
}

Tensor *op_take(Tensor *input, Tensor *index)
{
    Tensor *flat = op_flatten(input, 0, -1);
    Places places = {selection_along(flat, 0, shape_of(index), FAULT_WRAPPING_INDEX),
                     as_positions(index, input, "index")};
    return read_places(flat, &places);
}

Tensor *op_take_along_dim(Tensor *input, Tensor *indices, MaybeInt dim)
{
    if (!dim.is_present)
        return op_take(input, op_flatten(indices, 0, -1));
    int at = dim_wrap(dim.value, input->ndim);
    if (!check_ndim(indices, input->ndim, input->ndim, "indices"))
        return tensor_failed();
    Shape shape = shape_from(shape_of(input));
    shape.at[at] = 1;
    shape_broadcast(&shape, shape_of(indices));
    indices = op_expand(indices, shape_ints(&shape));
    shape.at[at] = input->shape[at];
    input = op_expand(input, shape_ints(&shape));
    Places places = elements_at(input, at, indices, FAULT_WRAPPING_INDEX);
    return read_places(input, &places);
}

/* The corner of `src` that `index` covers. */
static Tensor *scattered_part(Tensor *src, const Tensor *index, const Tensor *input)
{
    check_same_dtype(input, "input", src, "src");
    if (index->numel == 0)
        return op_view(op_narrow(op_flatten(src, 0, -1), 0, 0, 0), shape_of(index));
    check_within(index, src, NO_DIM, "src");
    for (int dim = 0; dim < src->ndim; dim++) {
        if (src->shape[dim] != size_of(index, dim))
            src = op_narrow(src, dim, 0, size_of(index, dim));
    }
    return src->ndim > index->ndim ? op_view(src, shape_of(index)) : src;
}

static Tensor *scatter(Tensor *target, int64_t dim, Tensor *index, Tensor *values, int mode)
{
    static const Combine combines[] = {[WK_SCATTER_MODE_NONE] = COMBINE_ASSIGN,
                                       [WK_SCATTER_MODE_ADD] = COMBINE_ADD,
                                       [WK_SCATTER_MODE_MULTIPLY] = COMBINE_MULTIPLY};
    Places places = elements_at(target, dim, index, FAULT_INDEX);
    return write_places(target, &places, combines[mode], values);
}

Tensor *op_scatter_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index, Tensor *src,
                        int reduce)
{
    Tensor *values = scattered_part(src, index, input);
    return scatter(write_target(into, input), dim, index, values, reduce);
}

Tensor *op_scatter_value_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index,
                              Tensor *value, int reduce)
{
    check_number(value, input->dtype, "value");
    return scatter(write_target(into, input), dim, index, value, reduce);
}

Tensor *op_scatter_add_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index, Tensor *src)
{
    return op_scatter_into(into, input, dim, index, src, WK_SCATTER_MODE_ADD);
}

/* The value that changes nothing that it is combined with. */
static Tensor *neutral_value(Combine combine, DType dtype)
{
    if (combine == COMBINE_ADD || combine == COMBINE_MULTIPLY)
        return integer(combine == COMBINE_MULTIPLY);
    if (dtype_is_float(dtype))
        return real(combine == COMBINE_MAX ? -INFINITY : INFINITY);
    return integer(combine == COMBINE_MAX ? dtype_lowest_integer(dtype)
                                          : dtype_highest_integer(dtype));
}

/* Divides the sums in `target` by how many elements went into each. */
static Tensor *sums_to_means(Tensor *target, const Places *places, bool include_self)
{
    Tensor *counts = tensor_full(shape_of(target), WK_INT64, device_of(target), integer(1));
    if (!include_self)
        write_places(counts, places, COMBINE_ASSIGN, integer(0));
    write_places(counts, places, COMBINE_ADD, integer(1));
    return op_div_(target, counts,
                   dtype_is_float(target->dtype) ? WK_ROUNDING_NONE : WK_ROUNDING_FLOOR);
}

Tensor *op_scatter_reduce_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index, Tensor *src,
                               int reduce, bool include_self)
{
    static const Combine combines[] = {[WK_COMBINATION_SUM] = COMBINE_ADD,
                                       [WK_COMBINATION_PROD] = COMBINE_MULTIPLY,
                                       [WK_COMBINATION_MEAN] = COMBINE_ADD,
                                       [WK_COMBINATION_AMAX] = COMBINE_MAX,
                                       [WK_COMBINATION_AMIN] = COMBINE_MIN};
    if (reduce == WK_COMBINATION_MEAN && input->dtype == WK_BOOL)
        return fail_tensor(WK_ERROR_TYPE, "bool tensors have no mean; convert them first");
    Places places = elements_at(input, dim, index, FAULT_INDEX);
    Tensor *values = scattered_part(src, index, input), *target = write_target(into, input);
    if (tensors_overlap(target, values)) /* there may be several writes */
        values = op_clone(values);
    if (tensors_overlap(target, places.index))
        places.index = op_clone(places.index);
    tape_begin_write(target, TENSORS(values));
    if (!include_self)
        write_places(target, &places, COMBINE_ASSIGN,
                     neutral_value(combines[reduce], input->dtype));
    write_places(target, &places, combines[reduce], values);
    return reduce == WK_COMBINATION_MEAN ? sums_to_means(target, &places, include_self) : target;
}

/* A slice of `input` for each element of `index`. */
static Places slices_at(const Tensor *input, int64_t dim, Tensor *index, FaultKind fault)
{
    int at = dim_wrap(dim, input->ndim);
    if (index->ndim > 1 || (input->ndim == 0 && index->numel != 1))
        fail(WK_ERROR_INDEX, "index has shape %s, but for an input of shape %s it must be %s",
             SHAPE_TEXT(index), SHAPE_TEXT(input), input->ndim > 0 ? "a vector" : "one position");
    index = as_positions(index, input, "index");
    return (Places){selection_along(input, at, INTS(index->numel), fault),
                    input->ndim == 0 ? op_view(index, EMPTY_INTS)
                                     : with_trailing_dims(index, input->ndim - 1 - at)};
}

Tensor *op_index_select(Tensor *input, int64_t dim, Tensor *index)
{
    Places places = slices_at(input, dim, index, FAULT_INDEX);
    return read_places(input, &places);
}

static Tensor *write_slices(Tensor *target, int64_t dim, Tensor *index, Combine combine,
                            Tensor *source)
{
    Places places = slices_at(target, dim, index, FAULT_INDEX);
    Ints shape = shape_ints(&places.selection.shape);
    check_same_dtype(target, "input", source, "source");
    if (!ints_equal(shape_of(source), shape) && (source->ndim > 0 || ints_product(shape) != 1))
        fail(WK_ERROR_SHAPE,
             "source has shape %s, but it must have shape %s: the input's, with one slice for each "
             "index",
             SHAPE_TEXT(source), INTS_TEXT(shape));
    return write_places(target, &places, combine, source);
}

Tensor *op_index_add_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index, Tensor *source,
                          Tensor *alpha)
{
    if (alpha && dtype_is_float(alpha->dtype) && !dtype_is_float(source->dtype))
        return fail_tensor(WK_ERROR_TYPE,
                           "alpha is floating point but source is %s; use an integer",
                           DTYPE_TEXT(source));
    if (alpha && check_number(alpha, source->dtype, "alpha"))
        source = cast(mul(source, alpha), source->dtype);
    return write_slices(write_target(into, input), dim, index, COMBINE_ADD, source);
}

Tensor *op_index_copy_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index, Tensor *source)
{
    return write_slices(write_target(into, input), dim, index, COMBINE_ASSIGN, source);
}

Tensor *op_index_fill_into(Tensor *into, Tensor *input, int64_t dim, Tensor *index, Tensor *value)
{
    check_number(value, input->dtype, "value");
    Places places = slices_at(input, dim, index, FAULT_WRAPPING_INDEX);
    return fill_places(write_target(into, input), &places, value);
}
