/* The distinct values of a tensor, and how often each occurs. */
#include "base/position.h"
#include "ops/selection.h"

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
    Results bounds = op_aminmax(values, NO_INT, false);
    int64_t lowest = tensor_item_integer(bounds.at[0]);
    uint64_t width = (uint64_t)tensor_item_integer(bounds.at[1]) - (uint64_t)lowest;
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
    Results bounds = op_aminmax(input, NO_INT, false);
    int64_t lowest = tensor_item_integer(bounds.at[0]);
    if (lowest < 0)
        fail(WK_ERROR_VALUE, "input holds %" PRId64 ", but it must hold only integers from %d",
             lowest, first_position);
    return max_int(minlength, saturating_add(tensor_item_integer(bounds.at[1]), 1));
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
