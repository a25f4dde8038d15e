/* Gathering and scattering selected elements, each of which is the other's gradient. */
#include "ops/selection.h"

Selection selection_along(const Tensor *tensor, int dim, Ints index_shape, FaultKind fault)
{
    Selection selection = {.indexed = {1, {dim}}, .fault = fault};
    for (int at = 0; at < tensor->ndim; at++) {
        Ints sizes = at == dim ? index_shape : ints_slice(shape_of(tensor), at, at + 1);
        shape_extend(&selection.shape, sizes);
        for (int64_t i = 0; i < sizes.count; i++)
            shape_append(&selection.walks, at == dim ? NO_DIM : at);
    }
    return selection;
}

Tensor *as_positions(Tensor *index, const Tensor *tensor, const char *name)
{
    if (index->dtype != WK_INT64 && index->dtype != WK_INT32 && index->numel > 0)
        return fail_tensor(WK_ERROR_TYPE, "%s is %s, but it must be int64 or int32; convert it",
                           name, DTYPE_TEXT(index));
    return op_to(index, device_of(index) == &cpu_device ? device_of(tensor) : NULL, WK_INT64,
                 false);
}

/* The view of `tensor` that the primitives take: the selection's dimensions, then the indexed. */
static Tensor *arranged(const Tensor *tensor, const Selection *selection)
{
    Shape shape = selection->shape, strides = selection->shape;
    for (int dim = 0; dim < shape.ndim; dim++) {
        int64_t walked = selection->walks.at[dim];
        shape.at[dim] = walked == NO_DIM ? min_int(shape.at[dim], 1) : shape.at[dim];
        strides.at[dim] = walked == NO_DIM ? 0 : tensor->strides[walked];
    }
    for (int i = 0; i < selection->indexed.ndim; i++) {
        shape_append(&shape, tensor->shape[selection->indexed.at[i]]);
        shape_append(&strides, tensor->strides[selection->indexed.at[i]]);
    }
    return tensor_view(tensor, shape_ints(&shape), strides.at, tensor->offset);
}

static void read_backward(const Backward *step)
{
    const Selection *selection = step->settings;
    step->input_grads[0] =
        write_selection(zeros_as(step->grad, input_shape(step, 0)), selection,
                        (Tensors){step->saved, selection->indexed.ndim}, COMBINE_ADD, step->grad);
}

Tensor *read_selection(Tensor *source, const Selection *selection, Tensors indices)
{
    Tensor *out = tensor_new_as(source, shape_ints(&selection->shape));
    run_gather(out, arranged(source, selection), indices, selection->fault);
    return RECORD("index", read_backward, TENSORS(out), TENSORS(source), indices,
                  WITH_SETTINGS(*selection));
}

typedef struct Write {
    Selection selection;
    Combine combine;
} Write;

/* What a write saves. The shares are the derivatives of a product, maximum or minimum by the old
 * elements and by the values. */
enum { OLD_SHARE, VALUES_SHARE, FIRST_INDEX };

static void write_backward(const Backward *step)
{
    const Write *write = step->settings;
    Tensors indices = {step->saved + FIRST_INDEX, write->selection.indexed.ndim};
    if (write->combine == COMBINE_MULTIPLY && grad_is_enabled())
        fail(WK_ERROR_UNSUPPORTED,
             "a scatter that multiplies has no second derivative; add logarithms");
    if (step->needs[0] && write->combine == COMBINE_ASSIGN)
        step->input_grads[0] = write_selection(op_clone(step->grad), &write->selection, indices,
                                               COMBINE_ASSIGN, integer(0));
    else if (step->needs[0])
        step->input_grads[0] =
            step->saved[OLD_SHARE] ? mul(step->grad, step->saved[OLD_SHARE]) : step->grad;
    if (step->needs[1]) {
        Tensor *grad = read_selection(step->grad, &write->selection, indices);
        step->input_grads[1] =
            step->saved[VALUES_SHARE] ? mul(grad, step->saved[VALUES_SHARE]) : grad;
    }
}

/* Those that equal the extreme share its gradient equally. No argument requires a gradient. */
static void share_extremes(Tensor **saved, Tensor *old, Tensor *values, Tensor *result,
                           const Selection *selection, Tensors indices)
{
    Tensor *stayed = cast(op_eq(old, result), result->dtype);
    Tensor *won = cast(op_eq(values, read_selection(result, selection, indices)), result->dtype);
    Tensor *ties = tensor_duplicate(stayed);
    run_scatter(COMBINE_ADD, arranged(ties, selection), won, indices, selection->fault);
    saved[OLD_SHARE] = divide(stayed, ties);
    saved[VALUES_SHARE] = divide(won, read_selection(ties, selection, indices));
}

static Tensor *without_zeros(Tensor *factors)
{
    return op_masked_fill(factors, op_logical_not(factors), integer(1));
}

/* The product of the others, given that of all that are not zero and the count of those that are.
 */
static Tensor *other_factors(Tensor *factors, Tensor *product, Tensor *zeros)
{
    return keep_where(op_eq(zeros, op_logical_not(factors)),
                      divide(product, without_zeros(factors)));
}

static void share_product(Tensor **saved, Tensor *old, Tensor *values, const Selection *selection,
                          Tensors indices)
{
    Tensor *product = without_zeros(old), *zeros = cast(op_logical_not(old), WK_INT64);
    run_scatter(COMBINE_MULTIPLY, arranged(product, selection), without_zeros(values), indices,
                selection->fault);
    run_scatter(COMBINE_ADD, arranged(zeros, selection), cast(op_logical_not(values), WK_INT64),
                indices, selection->fault);
    saved[OLD_SHARE] = other_factors(old, product, zeros);
    saved[VALUES_SHARE] = other_factors(values, read_selection(product, selection, indices),
                                        read_selection(zeros, selection, indices));
}

static Tensor *spread_over(const Selection *selection, Tensor *values, const Tensor *target)
{
    Ints shape = shape_ints(&selection->shape);
    if (values->ndim == 0) {
        check_number(values, target->dtype, "the value");
        values = op_to(values, device_of(target), target->dtype, false);
    }
    check_same_dtype(target, "the tensor being written", values, "the source");
    if (!shape_expands_to(shape_of(values), shape))
        return fail_tensor(WK_ERROR_SHAPE,
                           "values of shape %s cannot be written to selected elements of shape %s; "
                           "they must broadcast to it",
                           SHAPE_TEXT(values), INTS_TEXT(shape));
    return ints_equal(shape_of(values), shape) ? values : op_expand(values, shape);
}

Tensor *write_selection(Tensor *target, const Selection *selection, Tensors indices,
                        Combine combine, Tensor *values)
{
    values = spread_over(selection, values, target);
    bool is_recorded = tape_begin_write(target, TENSORS(values));
    bool has_shares = is_recorded && combine != COMBINE_ASSIGN && combine != COMBINE_ADD;
    Tensor *old = has_shares ? tensor_duplicate(target) : NULL;
    Tensor *offered = has_shares ? tensor_duplicate(values) : NULL;
    run_scatter(combine, arranged(target, selection), values, indices, selection->fault);
    if (!is_recorded || failed())
        return target;

    Tensor *result = tensor_alias(target), *saved[FIRST_INDEX + MAX_DIMS] = {NULL};
    if (combine == COMBINE_MULTIPLY)
        share_product(saved, old, offered, selection, indices);
    else if (has_shares)
        share_extremes(saved, old, offered, result, selection, indices);
    for (int64_t i = 0; i < indices.count; i++)
        saved[FIRST_INDEX + i] = indices.at[i];
    Write write = {*selection, combine};
    return tape_end_write(
        target, RECORD("scatter", write_backward, TENSORS(result), TENSORS(target, values),
                       {saved, FIRST_INDEX + indices.count}, WITH_SETTINGS(write)));
}
