/* Padding and packing sequences. Lengths decide shapes, so they and all that follows from them are
 * worked out on the CPU. */
#include "ops/sequence.h"

#include "base/position.h"

/* Reads a list of integers that is not empty, or fails and gives an empty one. */
static Ints take_list(Tensor *tensor, const char *name)
{
    if (dtype_category(tensor->dtype) != 1)
        fail(WK_ERROR_TYPE, "%s is %s; convert it to int64", name, DTYPE_TEXT(tensor));
    if (tensor->ndim != 1 || tensor->numel == 0)
        fail(WK_ERROR_SHAPE, "%s has shape %s, but it must be a list of one or more values", name,
             SHAPE_TEXT(tensor));
    int64_t *values = temporary_array(tensor->numel, sizeof *values);
    if (values)
        tensor_to_data(tensor, values, WK_INT64);
    return (Ints){values, failed() ? 0 : tensor->numel};
}

/* The same for one of positive integers. */
static Ints take_counts(Tensor *tensor, const char *name)
{
    Ints counts = take_list(tensor, name);
    for (int64_t i = 0; i < counts.count; i++) {
        if (counts.at[i] < 1)
            fail(WK_ERROR_VALUE,
                 "%s has %" PRId64 " at position %" PRId64 ", but each must be at least 1; leave "
                 "out empty sequences",
                 name, counts.at[i], shown_index(i));
    }
    return failed() ? NO_INTS : counts;
}

static bool ever_rises(Ints counts)
{
    for (int64_t i = 1; i < counts.count; i++) {
        if (counts.at[i] > counts.at[i - 1])
            return true;
    }
    return false;
}

Ints take_batch_sizes(Tensor *batch_sizes, const Tensor *data)
{
    Ints sizes = take_counts(batch_sizes, "batch_sizes");
    int64_t total = 0;
    for (int64_t i = 0; i < sizes.count; i++)
        total = saturating_add(total, sizes.at[i]);
    if (data->ndim == 0 || total != data->shape[0] || ever_rises(sizes))
        fail(WK_ERROR_VALUE,
             "batch_sizes is %s, but it must never rise and must add up to the rows of the data, "
             "which has shape %s; make both with pack_padded_sequence",
             INTS_TEXT(sizes), SHAPE_TEXT(data));
    return sizes;
}

Ints take_order(Tensor *order, const char *name, int64_t batch)
{
    if (!check_sizes(order, name, INTS(batch), "one for each sequence"))
        return NO_INTS;
    Ints places = take_list(order, name);
    bool *is_taken = temporary_array(batch, sizeof *is_taken);
    for (int64_t i = 0; i < places.count && !failed(); i++) {
        int64_t place = places.at[i];
        bool is_inside = place >= 0 && place < batch;
        if (is_inside && !is_taken[place])
            is_taken[place] = true;
        else
            fail(WK_ERROR_VALUE,
                 "%s has %" PRId64 "%s, but it must have each of %d to %" PRId64 " once; take it "
                 "from pack_padded_sequence",
                 name, shown_index(place), is_inside ? " twice" : "", first_position,
                 shown_index(batch - 1));
    }
    return failed() ? NO_INTS : places;
}

static Tensor *list_on_cpu(Ints values)
{
    return tensor_from_data(values.at, INTS(values.count), WK_INT64, &cpu_device);
}

/* The times from 0, as a column. */
static Tensor *times_up_to(int64_t count)
{
    return op_unsqueeze(tensor_positions(count, &cpu_device), 1);
}

/* Where each of some consecutive parts starts. */
static Tensor *starts_of(Tensor *sizes)
{
    return sub(op_cumsum(sizes, 0, 0), sizes);
}

static Tensor *rows_at(Tensor *rows, Tensor *positions)
{
    return op_index_select(rows, 0, op_to(op_flatten(positions, 0, -1), device_of(rows), 0, false));
}

/* Lays out `rows` by `positions` [time, batch], with padding wherever not `is_live`. */
static Tensor *spread(Tensor *rows, Tensor *positions, Tensor *is_live, bool batch_first,
                      double padding_value)
{
    Tensor *padding = real(padding_value);
    check_number(padding, rows->dtype, "padding_value");
    Shape shape = shape_from(shape_of(rows));
    shape.at[0] = 1;
    Tensor *blank = tensor_full(shape_ints(&shape), rows->dtype, device_of(rows), padding);
    positions = op_where(is_live, positions, integer(size_of(rows, 0)));
    positions = batch_first ? op_transpose(positions, 0, 1) : positions;
    return op_unflatten(rows_at(op_cat(TENSORS(rows, blank), 0), positions), 0,
                        shape_of(positions));
}

Tensor *op_pad_sequence(Tensors sequences, bool batch_first, double padding_value, int padding_side)
{
    Tensor *rows = op_cat(sequences, 0);
    int64_t *sizes = temporary_array(sequences.count, sizeof *sizes), longest = 0;
    if (!sizes)
        return tensor_failed();
    for (int64_t i = 0; i < sequences.count; i++) {
        sizes[i] = size_of(sequences.at[i], 0);
        longest = max_int(longest, sizes[i]);
    }
    Tensor *lengths = list_on_cpu((Ints){sizes, sequences.count}), *times = times_up_to(longest);
    if (padding_side == WK_PADDING_SIDE_LEFT)
        times = add(times, sub(lengths, integer(longest)));
    Tensor *is_live = op_logical_and(op_ge(times, integer(0)), op_lt(times, lengths));
    return spread(rows, add(times, starts_of(lengths)), is_live, batch_first, padding_value);
}

Results op_pack_padded_sequence(Tensor *input, Tensor *lengths, bool batch_first,
                                bool enforce_sorted)
{
    int64_t steps = size_of(input, batch_first), batch = size_of(input, !batch_first), longest = 0;
    check_ndim(input, 2, MAX_DIMS, "input");
    check_sizes(lengths, "lengths", INTS(batch), "one for each sequence; mind batch_first");
    Ints counts = take_counts(lengths, "lengths");
    for (int64_t i = 0; i < counts.count; i++)
        longest = max_int(longest, counts.at[i]);
    if (longest > steps)
        fail(WK_ERROR_VALUE, "a length is %" PRId64 ", but input %s has only %" PRId64 " steps",
             longest, SHAPE_TEXT(input), steps);
    if (enforce_sorted && ever_rises(counts))
        fail(WK_ERROR_VALUE,
             "lengths is %s, but it must be sorted in decreasing order; or turn enforce_sorted off",
             INTS_TEXT(counts));
    if (failed())
        return results_failed();

    lengths = list_on_cpu(counts);
    Tensor *order = op_argsort(lengths, 0, true), *times = times_up_to(longest);
    Tensor *is_live = op_lt(times, op_index_select(lengths, 0, order));
    Tensor *positions =
        batch_first ? op_add(times, order, integer(steps)) : op_add(order, times, integer(batch));
    Tensor *data = rows_at(op_flatten(input, 0, 1), op_masked_select(positions, is_live));
    Tensor *batch_sizes = op_sum(is_live, INTS(1), false, 0);
    if (enforce_sorted)
        return RESULTS(data, batch_sizes);
    return RESULTS(data, batch_sizes, op_to(order, device_of(input), 0, false),
                   op_to(op_argsort(order, 0, false), device_of(input), 0, false));
}

Results op_pad_packed_sequence(Tensor *data, Tensor *batch_sizes, Tensor *unsorted_indices,
                               bool batch_first, double padding_value, MaybeInt total_length)
{
    Ints counts = take_batch_sizes(batch_sizes, data);
    int64_t steps = total_length.is_present ? total_length.value : counts.count;
    if (steps < counts.count)
        fail(WK_ERROR_VALUE,
             "total_length is %" PRId64 ", but it must be at least the longest length, %" PRId64,
             steps, counts.count);
    if (failed())
        return results_failed();
    Tensor *places =
        unsorted_indices
            ? list_on_cpu(take_order(unsorted_indices, "unsorted_indices", counts.at[0]))
            : tensor_positions(counts.at[0], &cpu_device);
    Tensor *sizes = zeros_as(places, INTS(steps, 1));
    op_copy_(op_narrow(op_squeeze(sizes, INTS(1)), 0, 0, counts.count), list_on_cpu(counts));
    Tensor *is_live = op_lt(places, sizes);
    return RESULTS(spread(data, add(starts_of(sizes), places), is_live, batch_first, padding_value),
                   op_sum(is_live, INTS(0), false, 0));
}
