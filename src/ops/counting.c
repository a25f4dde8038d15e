/* Finding and counting values: the distinct ones, their frequencies, their places in an order. */
#include "base/position.h"
#include "ops/selection.h"
#include "tensor/fused_order.h"

/* The order of a matrix's rows as in a dictionary, by stable sorts from the last column back. */
static Tensor *dictionary_order(Tensor *rows)
{
    Tensor *order = tensor_positions(size_of(rows, 0), device_of(rows));
    int64_t mark = temporaries_mark();
    for (int64_t column = size_of(rows, 1) - 1; column >= 0 && !failed(); column--) {
        Tensor *keys = op_index_select(op_select(rows, 1, column), 0, order);
        order =
            temporaries_release_except(mark, op_index_select(order, 0, op_argsort(keys, 0, false)));
    }
    return order;
}

/* Whether each row or element differs from the one before it, as the first does. */
static Tensor *run_starts(Tensor *rows)
{
    Tensor *starts = tensor_full(INTS(size_of(rows, 0)), WK_BOOL, device_of(rows), boolean(true));
    Tensor *changes = op_ne(op_slice(rows, 0, SOME_INT(1), NO_INT, 1),
                            op_slice(rows, 0, NO_INT, SOME_INT(-1), 1));
    run_copy(op_slice(starts, 0, SOME_INT(1), NO_INT, 1),
             rows->ndim > 1 ? op_any(changes, INTS(1), false) : changes);
    return starts;
}

typedef struct Wanted {
    bool inverse, counts;
} Wanted;

/* The distinct slices of `input` along `dim`. `order` brings equal ones together, as they are in
 * the rows or elements of `ordered`. */
static Results runs_of(Tensor *input, int dim, Tensor *order, Tensor *ordered, Wanted wanted)
{
    Tensor *is_start = run_starts(ordered);
    Tensor *starts = op_select(nonzero_coordinates(is_start), 0, 0);
    Results results = RESULTS(op_index_select(input, dim, op_index_select(order, 0, starts)));
    if (wanted.inverse)
        results.at[1] = op_scatter_add(zeros_as(order, shape_of(order)), 0, order,
                                       sub(op_cumsum(is_start, 0, 0), integer(1)));
    if (wanted.counts)
        results.at[2] = op_diff(starts, 1, 0, NULL,
                                op_new_full(starts, INTS(1), integer(order->numel), 0, NULL));
    return results;
}

static Results distinct_slices(Tensor *input, int64_t dim, bool is_sorted, Wanted wanted)
{
    check_ndim(input, 1, MAX_DIMS, "input");
    int along = dim_wrap(dim, input->ndim);
    int64_t count = size_of(input, along);
    Tensor *rows = op_reshape(op_movedim(op_detach(input), INTS(along), INTS(0)),
                              INTS(count, count > 0 ? input->numel / count : 0));
    Tensor *order = is_sorted ? dictionary_order(rows) : tensor_positions(count, device_of(input));
    return runs_of(input, along, order, is_sorted ? op_index_select(rows, 0, order) : rows, wanted);
}

/* How often each of 0 to `size` - 1 is among `values`. A long list is counted in slabs, side by
 * side. */
static Tensor *tally(Tensor *values, int64_t size)
{
    enum { MOST_SLABS = 16, SHORTEST_SLAB = 8192 };
    int64_t slabs = min_int(values->numel / max_int(size, SHORTEST_SLAB), MOST_SLABS);
    if (slabs < 2)
        return op_scatter_value_(zeros_as(values, INTS(size)), 0, values, integer(1),
                                 WK_SCATTER_MODE_ADD);
    int64_t whole = values->numel - values->numel % slabs;
    Tensor *counts = op_scatter_value_(zeros_as(values, INTS(slabs, size)), 1,
                                       op_view(op_narrow(values, 0, 0, whole), INTS(slabs, -1)),
                                       integer(1), WK_SCATTER_MODE_ADD);
    return op_scatter_value_(op_sum(counts, INTS(0), false, 0), 0,
                             op_narrow(values, 0, whole, values->numel - whole), integer(1),
                             WK_SCATTER_MODE_ADD);
}

/* The distinct ones of a list of integers, by counting. There are no results if they are too spread
 * out for that. */
static Results distinct_integers(Tensor *values, Wanted wanted)
{
    int64_t lowest = tensor_item_integer(op_min(values));
    uint64_t width = (uint64_t)tensor_item_integer(op_max(values)) - (uint64_t)lowest;
    if (width >= (uint64_t)values->numel)
        return RESULTS(NULL);
    Tensor *bins = cast(values, WK_INT64);
    bins = lowest == 0 ? bins : sub(bins, integer(lowest));
    Tensor *counts = tally(bins, (int64_t)width + 1);
    Tensor *used = op_select(nonzero_coordinates(counts), 0, 0);
    Results results = RESULTS(cast(add(used, integer(lowest)), values->dtype));
    if (wanted.inverse)
        results.at[1] = op_take(sub(op_cumsum(cast(counts, WK_BOOL), 0, 0), integer(1)), bins);
    if (wanted.counts)
        results.at[2] = op_take(counts, used);
    return results;
}

static Results distinct_values(Tensor *values, bool is_sorted, Wanted wanted)
{
    if (!is_sorted)
        return runs_of(values, 0, tensor_positions(values->numel, device_of(values)), values,
                       wanted);
    if (!dtype_is_float(values->dtype) && values->numel > 0) {
        Results counted = distinct_integers(values, wanted);
        if (counted.at[0])
            return counted;
    }
    Results sorted = op_sort(op_detach(values), 0, false);
    return runs_of(values, 0, sorted.at[1], sorted.at[0], wanted);
}

static Results distinct(Tensor *input, MaybeInt dim, bool is_sorted, Wanted wanted)
{
    if (dim.is_present)
        return distinct_slices(input, dim.value, is_sorted, wanted);
    Results results = distinct_values(op_reshape(input, INTS(input->numel)), is_sorted, wanted);
    if (wanted.inverse)
        results.at[1] = op_reshape(results.at[1], shape_of(input));
    return results;
}

Results op_unique(Tensor *input, bool return_inverse, bool return_counts, MaybeInt dim)
{
    return distinct(input, dim, true, (Wanted){return_inverse, return_counts});
}

Results op_unique_consecutive(Tensor *input, bool return_inverse, bool return_counts, MaybeInt dim)
{
    return distinct(input, dim, false, (Wanted){return_inverse, return_counts});
}

static int64_t bin_count(Tensor *input, int64_t minlength)
{
    if (minlength < 0)
        fail(WK_ERROR_VALUE, "minlength is %" PRId64 ", but it must be 0 or more", minlength);
    if (input->numel == 0)
        return minlength;
    int64_t lowest = tensor_item_integer(op_min(input));
    if (lowest < 0)
        fail(WK_ERROR_VALUE, "input holds %" PRId64 ", but it must hold only integers from %d",
             lowest, first_position);
    return max_int(minlength, saturating_add(tensor_item_integer(op_max(input)), 1));
}

Tensor *op_bincount(Tensor *input, Tensor *weights, int64_t minlength)
{
    check_ndim(input, 1, 1, "input");
    if (input->dtype == WK_BOOL || dtype_is_float(input->dtype))
        fail(WK_ERROR_TYPE, "input is %s, but it must be integers; convert it first",
             DTYPE_TEXT(input));
    if (weights && !ints_equal(shape_of(weights), shape_of(input)))
        fail(WK_ERROR_SHAPE, "weights has shape %s, but it must have the input's, %s",
             SHAPE_TEXT(weights), SHAPE_TEXT(input));
    int64_t size = bin_count(input, minlength);
    if (!weights)
        return tally(cast(input, WK_INT64), size);
    weights = cast(weights, weights->dtype == WK_FLOAT32 ? WK_FLOAT32 : WK_FLOAT64);
    return op_scatter_add_(zeros_as(weights, INTS(size)), 0, cast(input, WK_INT64), weights);
}

/* How many elements along the last dimension of `sequence` come before each of `values`, which has
 * the same leading dimensions. All the binary searches advance together, a bit at a time. */
static Tensor *count_before(Tensor *sequence, Tensor *values, bool counts_equal)
{
    Tensor *counts = run_order(ORDER_SEARCH, counts_equal, size_of(values, -1), values->ndim - 1,
                               values, sequence);
    if (counts)
        return counts;
    int64_t size = size_of(sequence, -1);
    counts = op_new_zeros(sequence, shape_of(values), WK_INT64, NULL);
    int64_t bit = size > 0 ? INT64_C(1) << (63 - __builtin_clzll((uint64_t)size)) : 0;
    for (int64_t mark = temporaries_mark(); bit > 0; bit /= 2) {
        Tensor *probe = op_clamp_max_(add(counts, integer(bit - 1)), integer(size - 1));
        Tensor *is_before = (counts_equal ? op_le : op_lt)(op_gather(sequence, -1, probe), values);
        counts = temporaries_release_except(
            mark, op_where(is_before, op_add_(probe, integer(1), NULL), counts));
    }
    return op_where(op_isnan(values), integer(size), counts);
}

static void check_search(const Tensor *sequence, const Tensor *input, const Tensor *sorter)
{
    check_ndim(sequence, 1, MAX_DIMS, "sorted_sequence");
    if (sequence->ndim > 1 && !ints_equal(ints_slice(shape_of(sequence), 0, sequence->ndim - 1),
                                          ints_slice(shape_of(input), 0, input->ndim - 1)))
        fail(WK_ERROR_SHAPE,
             "sorted_sequence has shape %s and input has shape %s; they may differ only in their "
             "last size, unless the sequence has one dimension",
             SHAPE_TEXT(sequence), SHAPE_TEXT(input));
    if (sorter && !ints_equal(shape_of(sorter), shape_of(sequence)))
        fail(WK_ERROR_SHAPE, "sorter has shape %s, but it must have that of sorted_sequence, %s",
             SHAPE_TEXT(sorter), SHAPE_TEXT(sequence));
}

/* The values to look for as one list on the device of `sequence`, in the dtype in which the two are
 * compared. A lone integer is not narrowed to that of `sequence`, in which it could wrap. */
static Tensor *as_list(Tensor *input, Tensor *sequence)
{
    DType dtype = result_type(TENSORS(sequence, input));
    if (!dtype_is_float(dtype))
        dtype = dtype_promote(dtype, input->dtype);
    Device *device = tensor_is_host_scalar(input) ? device_of(sequence) : NULL;
    return op_reshape(op_to(op_detach(input), device, dtype, false), INTS(input->numel));
}

Tensor *op_searchsorted(Tensor *sorted_sequence, Tensor *input, bool out_int32, bool right,
                        int side, Tensor *sorter)
{
    check_search(sorted_sequence, input, sorter);
    if (right && side == WK_SIDE_LEFT)
        fail(WK_ERROR_VALUE, "side is left but right is true; give only one of them");
    if (out_int32 && size_of(sorted_sequence, -1) > INT32_MAX)
        fail(WK_ERROR_VALUE, "positions in shape %s do not fit int32; leave out out_int32",
             SHAPE_TEXT(sorted_sequence));
    Tensor *sequence = op_detach(sorted_sequence);
    if (sorter)
        sequence = op_gather(sequence, -1, sorter);
    Tensor *values = sequence->ndim == 1 ? as_list(input, sequence) : input;
    Tensor *counts = count_before(sequence, values, right || side == WK_SIDE_RIGHT);
    return cast(op_reshape(counts, shape_of(input)), out_int32 ? WK_INT32 : WK_INT64);
}

Tensor *op_bucketize(Tensor *input, Tensor *boundaries, bool out_int32, bool right)
{
    check_ndim(boundaries, 1, 1, "boundaries");
    return op_searchsorted(boundaries, input, out_int32, right, WK_SIDE_NONE, NULL);
}

Tensor *op_isin(Tensor *elements, Tensor *test_elements, bool invert)
{
    if (test_elements->ndim == 0)
        return (invert ? op_ne : op_eq)(elements, test_elements);
    Tensor *sequence =
        op_sort(op_reshape(op_detach(test_elements), INTS(test_elements->numel)), 0, false).at[0];
    Tensor *values = as_list(elements, sequence);
    if (sequence->numel == 0)
        return op_new_full(values, shape_of(elements), boolean(invert), WK_BOOL, NULL);
    Tensor *places =
        op_clamp_max(count_before(sequence, values, false), integer(sequence->numel - 1));
    return op_reshape((invert ? op_ne : op_eq)(op_gather(sequence, 0, places), values),
                      shape_of(elements));
}
