/* From labels to vectors: looked up in a table, or one-hot. */
#include "base/position.h"
#include "ops/selection.h"

typedef struct Lookup {
    MaybeInt padding_idx;
    bool scale_grad_by_freq;
} Lookup;

static void embedding_backward(const Backward *step)
{
    const Lookup *lookup = step->settings;
    Tensor *index = step->saved[0], *grad = zeros_as(step->grad, input_shape(step, 0));
    Selection rows = selection_along(grad, 0, shape_of(index), FAULT_INDEX);
    write_selection(grad, &rows, TENSORS(with_trailing_dims(index, 1)), COMBINE_ADD, step->grad);
    if (lookup->padding_idx.is_present)
        op_zero_(op_select(grad, 0, lookup->padding_idx.value));
    if (lookup->scale_grad_by_freq) {
        Tensor *counts = op_scatter_value_(zeros_as(index, INTS(grad->shape[0])), 0,
                                           op_ravel(index), integer(1), WK_SCATTER_MODE_ADD);
        op_div_(grad, op_unsqueeze(op_clamp_min(counts, integer(1)), 1), WK_ROUNDING_NONE);
    }
    step->input_grads[0] = grad;
}

/* Scales down those of `rows` whose norm is above `max_norm`. */
static Tensor *shortened(Tensor *rows, double max_norm, double norm_type)
{
    Tensor *norms = op_vector_norm(rows, norm_type, INTS(-1), true, 0);
    Tensor *scaled = mul(rows, divide(real(max_norm), add(norms, real(1e-7))));
    return op_where(op_gt(norms, real(max_norm)), scaled, rows);
}

Tensor *op_embedding(Tensor *input, Tensor *weight, MaybeInt padding_idx, MaybeReal max_norm,
                     double norm_type, bool scale_grad_by_freq)
{
    if (!check_ndim(weight, 2, 2, "weight") ||
        (max_norm.is_present && !check_float(weight, "weight")))
        return tensor_failed();
    int64_t count = weight->shape[0];
    if (padding_idx.is_present && (padding_idx.value < -count || padding_idx.value >= count))
        return fail_tensor(WK_ERROR_INDEX,
                           "padding_idx is %" PRId64 ", but it must be one of the %" PRId64
                           " rows of weight",
                           shown_index(padding_idx.value), count);
    Tensor *index = as_positions(input, weight, "input"), *table = tensor_alias(weight);
    Selection rows = selection_along(weight, 0, shape_of(index), FAULT_INDEX);
    Tensors indices = TENSORS(with_trailing_dims(index, 1));
    Tensor *out = read_selection(table, &rows, indices);
    if (max_norm.is_present) {
        out = shortened(out, max_norm.value, norm_type);
        write_selection(table, &rows, indices, COMBINE_ASSIGN, out);
    }
    Lookup lookup = {padding_idx, scale_grad_by_freq};
    return RECORD("embedding", embedding_backward, TENSORS(out), TENSORS(weight), TENSORS(index),
                  WITH_SETTINGS(lookup));
}

Tensor *op_one_hot(Tensor *input, int64_t num_classes)
{
    Tensor *labels = as_positions(input, input, "input");
    if (num_classes == -1 && labels->numel > 0)
        num_classes = saturating_add(tensor_item_integer(op_amax(labels, NO_INTS, false)), 1);
    else if (num_classes < 1)
        return fail_tensor(WK_ERROR_VALUE,
                           "num_classes is %" PRId64 ", but it must be positive, or -1 with an "
                           "input that is not empty",
                           num_classes);
    Shape shape = shape_from(shape_of(labels));
    shape_append(&shape, max_int(num_classes, 1));
    Tensor *out = zeros_as(labels, shape_ints(&shape));
    Tensor *one = tensor_full(NO_INTS, WK_INT64, device_of(labels), integer(1));
    run_scatter(COMBINE_ASSIGN, out, op_expand(one, shape_of(labels)), TENSORS(labels),
                FAULT_LABEL);
    return out;
}
