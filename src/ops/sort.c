/* Sorting, and the values that stand at given places in the order. */
#include <float.h>
#include <math.h>

#include "base/position.h"
#include "ops/reduce.h"
#include "tensor/fused_order.h"

static Results sorted(Tensor *input, int64_t dim, bool descending)
{
    Tensor *values = tensor_new_as(input, shape_of(input));
    Tensor *indices = tensor_new(shape_of(input), WK_INT64, device_of(input));
    run_sort(descending ? SORT_DESCENDING : SORT_ASCENDING, values, indices, input,
             dim_wrap(dim, input->ndim));
    return RESULTS(values, indices);
}

Results op_sort(Tensor *input, int64_t dim, bool descending)
{
    Results results = sorted(input, dim, descending);
    if (is_tracked(input)) /* taking the values again records their gradient */
        results.at[0] = op_gather(input, dim, results.at[1]);
    return results;
}

Tensor *op_argsort(Tensor *input, int64_t dim, bool descending)
{
    return sorted(input, dim, descending).at[1];
}

static bool check_rank(const Tensor *input, int dim, int64_t k, int64_t lowest)
{
    if (k < lowest || k > size_of(input, dim))
        fail(WK_ERROR_INDEX,
             "k is %" PRId64 ", but dimension %d of shape %s has %" PRId64 " elements; use a k "
             "from %" PRId64 " up to that",
             k, shown_dim(dim), SHAPE_TEXT(input), size_of(input, dim), lowest);
    return !failed();
}

/* The element that sorting would put first in each block of [rows, blocks, width]. */
static Tensor *block_leaders(Tensor *blocks, bool descending)
{
    if (descending || !dtype_is_float(blocks->dtype))
        return (descending ? op_amax : op_amin)(blocks, INTS(2), false);
    Tensor *is_nan = op_isnan(blocks);
    Tensor *least = op_amin(op_where(is_nan, real(INFINITY), blocks), INTS(2), false);
    return op_where(op_all(is_nan, INTS(2), false), real(NAN), least);
}

/* For each row, rising positions among which its first `count` elements must be: those of the
 * `count` blocks of `width` with the best leaders, and those after the last whole block. */
static Tensor *candidates(Tensor *rows, bool descending, int64_t count, int64_t width)
{
    int64_t height = size_of(rows, 0), size = size_of(rows, 1), whole = size - size % width;
    Tensor *blocks = op_reshape(op_narrow(rows, 1, 0, whole), INTS(height, size / width, width));
    Tensor *best =
        op_narrow(op_argsort(block_leaders(blocks, descending), 1, descending), 1, 0, count);
    Tensor *within = op_add(tensor_positions(width, device_of(rows)),
                            op_unsqueeze(op_sort(best, 1, false).at[0], 2), integer(width));
    Tensor *rest = op_arange(integer(whole), integer(size), NULL, 0, device_of(rows));
    return op_cat(TENSORS(op_reshape(within, INTS(height, count * width)),
                          op_expand(rest, INTS(height, size - whole))),
                  1);
}

/* The positions of the first `count` elements of the order along `dim`. When they are few, two
 * sorts of about sqrt(size * count) elements find them. */
static Tensor *first_places(Tensor *input, int dim, bool descending, int64_t count)
{
    if (descending && count == 1)
        return op_argmax(input, SOME_INT(dim), true);
    Tensor *found = count > MOST_FIRST
                        ? NULL
                        : run_order(ORDER_FIRST, descending ? SORT_DESCENDING : SORT_ASCENDING,
                                    count, dim, input, NULL);
    if (found)
        return found;
    int64_t size = size_of(input, dim),
            width = (int64_t)sqrt((double)size / (double)max_int(count, 1));
    if (width < 4) {
        Tensor *order = op_argsort(input, dim, descending);
        return input->ndim == 0 ? order : op_narrow(order, dim, 0, count);
    }
    Tensor *lines = op_transpose(op_detach(input), dim, -1);
    Tensor *rows = op_reshape(lines, INTS(input->numel / size, size));
    Tensor *positions = candidates(rows, descending, count, width);
    Tensor *order = op_argsort(op_gather(rows, 1, positions), 1, descending);
    Shape shape = shape_from(ints_slice(shape_of(lines), 0, lines->ndim - 1));
    shape_append(&shape, count);
    Tensor *places = op_gather(positions, 1, op_narrow(order, 1, 0, count));
    return op_transpose(op_reshape(places, shape_ints(&shape)), dim, -1);
}

/* The position of the `k`th smallest element along `dim`, counting from 1. */
static Tensor *kth_place(Tensor *input, int dim, int64_t k)
{
    Tensor *places = k > MOST_FIRST / 4 ? run_order(ORDER_RANK, k - 1, 1, dim, input, NULL) : NULL;
    if (places)
        return places;
    places = first_places(input, dim, false, k);
    return input->ndim == 0 ? places : tensor_duplicate(op_narrow(places, dim, k - 1, 1));
}

Results op_topk(Tensor *input, int64_t k, int64_t dim, bool largest)
{
    int along = dim_wrap(dim, input->ndim);
    if (!check_rank(input, along, k, 0))
        return results_failed();
    return chosen_along(input, along, tensor_duplicate(first_places(input, along, largest, k)),
                        true);
}

Results op_kthvalue(Tensor *input, int64_t k, int64_t dim, bool keepdim)
{
    int along = dim_wrap(dim, input->ndim);
    if (!check_rank(input, along, k, 1))
        return results_failed();
    return chosen_along(input, along, kth_place(input, along, k), keepdim);
}

Results op_median_along(Tensor *input, int64_t dim, bool keepdim)
{
    int along = dim_wrap(dim, input->ndim);
    Tensor *places = run_order(ORDER_MEDIAN, 0, 1, along, input, NULL);
    if (places)
        return chosen_along(input, along, places, keepdim);
    Tensor *is_nan = op_isnan(input), *first_nan = op_argmax(is_nan, SOME_INT(along), true);
    Tensor *middle = kth_place(input, along, (size_of(input, along) + 1) / 2);
    return chosen_along(input, along,
                        op_where(op_any(is_nan, INTS(along), true), first_nan, middle), keepdim);
}

Tensor *op_median(Tensor *input)
{
    Tensor *out = input->numel == 0
                      ? tensor_full(NO_INTS, input->dtype, device_of(input), real(NAN))
                      : op_median_along(op_reshape(op_detach(input), INTS(-1)), 0, true).at[0];
    return record_chosen_value("median", tensor_view(out, NO_INTS, NULL, out->offset), input);
}

static void check_fractions(Tensor *q, const Tensor *input)
{
    check_float(input, "input");
    check_ndim(q, 0, 1, "q");
    if (!q->is_number)
        check_same_dtype(q, "q", input, "input");
    check_probabilities(q, "q");
}

/* The values that sorting the last dimension of `lines` would put at `ranks`, which are whole. */
static Tensor *ranked(Tensor *lines, Tensor *ranks)
{
    enum { MOST_SELECTED = 4 };                     /* for more, sorting is faster */
    Tensor *last = integer(size_of(lines, -1) - 1); /* a rank may have been rounded past it */
    ranks = op_clamp(cast(ranks, WK_INT64), integer(0), last);
    int64_t count = size_of(ranks, -1);
    Tensor *places = count > MOST_SELECTED
                         ? NULL
                         : run_order(ORDER_RANK, 0, count, lines->ndim - 1, lines, ranks);
    return places ? op_gather(lines, -1, places)
                  : op_gather(op_sort(lines, -1, false).at[0], -1, ranks);
}

/* The same for ranks that may lie between two. */
static Tensor *at_ranks(Tensor *lines, Tensor *ranks, int rule)
{
    if (rule == WK_QUANTILE_RULE_HIGHER || rule == WK_QUANTILE_RULE_NEAREST)
        ranks = rule == WK_QUANTILE_RULE_HIGHER ? op_ceil(ranks) : op_round(ranks, 0);
    if (rule != WK_QUANTILE_RULE_LINEAR && rule != WK_QUANTILE_RULE_MIDPOINT)
        return ranked(lines, ranks);
    Tensor *both = ranked(lines, op_cat(TENSORS(ranks, op_ceil(ranks)), -1));
    int64_t count = size_of(ranks, -1);
    return op_lerp(op_narrow(both, -1, 0, count), op_narrow(both, -1, count, count),
                   rule == WK_QUANTILE_RULE_LINEAR ? cast(op_frac(ranks), both->dtype) : real(0.5));
}

Tensor *op_quantile(Tensor *input, Tensor *q, MaybeInt dim, bool keepdim, int interpolation)
{
    check_fractions(q, input);
    if (input->numel == 0)
        return fail_tensor(WK_ERROR_SHAPE, "input has shape %s, but it must have some elements",
                           SHAPE_TEXT(input));
    Reduced reduced = reduced_of(input, optional_dim(&dim), keepdim);
    Tensor *lines = dim.is_present && input->ndim > 0 ? op_movedim(input, INTS(dim.value), INTS(-1))
                                                      : op_reshape(input, INTS(-1));
    bool outgrows_float32 = size_of(lines, -1) > INT64_C(1) << FLT_MANT_DIG;
    DType rank_dtype = outgrows_float32 ? WK_FLOAT64 : dtype_for_arithmetic(input->dtype);
    Tensor *fractions = op_to(op_reshape(q, INTS(q->numel)), device_of(input), rank_dtype, false);
    Tensor *has_nan = op_any(op_isnan(lines), INTS(-1), true); /* which is then sorted last */
    Tensor *ranks = mul(op_where(has_nan, integer(1), fractions), integer(size_of(lines, -1) - 1));
    Tensor *values = at_ranks(lines, ranks, interpolation);
    Shape shape = reduced_shape(&reduced, keepdim);
    if (q->ndim > 0)
        shape_insert(&shape, 0, q->numel);
    return op_reshape(op_movedim(values, INTS(-1), INTS(0)), shape_ints(&shape));
}
