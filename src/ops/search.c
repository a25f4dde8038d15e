/* Finding the places of values in an ordered sequence. */
#include "ops/search.h"

#include "tensor/fused_order.h"

/* In the twin all the searches advance together, a bit at a time. */
Tensor *count_before(Tensor *sequence, Tensor *values, bool counts_equal)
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
