/* Padding with a constant, or with elements from near the edge. */
#include "base/position.h"
#include "ops/view.h"

/* What is added before and after each dimension, or removed if negative. */
typedef struct Margins {
    int64_t before[MAX_DIMS], after[MAX_DIMS];
} Margins;

/* What is left of a dimension once the negative margins are removed. */
static Range kept_range(const Tensor *input, const Margins *margins, int dim)
{
    int64_t start = max_int(-margins->before[dim], 0);
    return (Range){dim, start, input->shape[dim] - start + min_int(margins->after[dim], 0), 1};
}

static int64_t padded_size(const Tensor *input, const Margins *margins, int dim)
{
    return saturating_add(saturating_add(input->shape[dim], margins->before[dim]),
                          margins->after[dim]);
}

static BackwardFunction pad_backward;

static Tensor *pad_constant(Tensor *input, const Margins *margins, Tensor *value)
{
    Shape shape = shape_from(shape_of(input));
    for (int dim = 0; dim < input->ndim; dim++)
        shape.at[dim] = padded_size(input, margins, dim);
    Tensor *out = tensor_full(shape_ints(&shape), input->dtype, device_of(input), value);
    Tensor *kept = input, *place = out;
    for (int dim = 0; dim < input->ndim; dim++) {
        if (margins->before[dim] == 0 && margins->after[dim] == 0)
            continue;
        Range range = kept_range(input, margins, dim);
        kept = range_of(kept, range);
        range.start = max_int(margins->before[dim], 0);
        place = range_of(place, range);
    }
    run_copy(place, kept);
    return RECORD("pad", pad_backward, TENSORS(out), TENSORS(input), WITH_SETTINGS(*margins));
}

static void pad_backward(const Backward *step)
{
    Margins opposite = *(const Margins *)step->settings;
    for (int dim = 0; dim < MAX_DIMS; dim++) {
        opposite.before[dim] *= -1;
        opposite.after[dim] *= -1;
    }
    step->input_grads[0] = pad_constant(step->grad, &opposite, integer(0));
}

/* For each position of a padded dimension, the position of `input` that it shows. */
static Tensor *source_positions(const Tensor *input, const Margins *margins, int dim, int mode)
{
    Range kept = kept_range(input, margins, dim);
    int64_t size = mode == WK_PAD_MODE_CIRCULAR ? kept.length : input->shape[dim];
    int64_t widest = max_int(margins->before[dim], margins->after[dim]);
    int64_t limit = mode == WK_PAD_MODE_REFLECT ? size - 1 : size;
    if (widest > max_int(limit, 0) && (mode != WK_PAD_MODE_REPLICATE || size == 0))
        return fail_tensor(WK_ERROR_SHAPE,
                           "a padding of %" PRId64 " is too wide for dimension %d of an input of "
                           "shape %s; in this mode it can be at most %" PRId64,
                           widest, shown_dim(dim), SHAPE_TEXT(input), max_int(limit, 0));
    Tensor *last = integer(size - 1);
    Tensor *wanted = sub(tensor_positions(padded_size(input, margins, dim), device_of(input)),
                         integer(margins->before[dim]));
    if (mode == WK_PAD_MODE_REPLICATE)
        return op_clamp(wanted, integer(0), last);
    if (mode == WK_PAD_MODE_REFLECT)
        return sub(last, op_abs(sub(op_abs(wanted), last)));
    Tensor *start = integer(kept.start);
    return add(op_remainder(sub(wanted, start), integer(size)), start);
}

static Margins margins_of(const Tensor *input, Ints pad, int mode)
{
    Margins margins = {0};
    if (pad.count % 2 != 0 || pad.count / 2 > input->ndim)
        fail(WK_ERROR_VALUE,
             "pad is %s, but it must hold pairs, at most one for each dimension of an input of "
             "shape %s",
             INTS_TEXT(pad), SHAPE_TEXT(input));
    bool crops_first = mode == WK_PAD_MODE_CONSTANT || mode == WK_PAD_MODE_CIRCULAR;
    for (int64_t i = 0; i < pad.count && !failed(); i += 2) {
        int dim = input->ndim - 1 - (int)(i / 2);
        margins.before[dim] = pad.at[i];
        margins.after[dim] = pad.at[i + 1];
        if (min_int(pad.at[i], pad.at[i + 1]) < -input->shape[dim] ||
            padded_size(input, &margins, dim) < 0 ||
            (crops_first && kept_range(input, &margins, dim).length < 0))
            fail(WK_ERROR_SHAPE,
                 "pad is %s, which removes more than all of dimension %d of an input of shape %s",
                 INTS_TEXT(pad), shown_dim(dim), SHAPE_TEXT(input));
    }
    return margins;
}

Tensor *op_pad(Tensor *input, Ints pad, int mode, Tensor *value)
{
    Margins margins = margins_of(input, pad, mode);
    if (is_tracked(value))
        fail(WK_ERROR_VALUE, "value cannot require a gradient; join it on with cat instead");
    if (value && mode != WK_PAD_MODE_CONSTANT && tensor_item(value) != 0)
        fail(WK_ERROR_VALUE, "value is %g, but only the mode constant takes one; leave it out",
             tensor_item(value));
    if (!check_number(value, input->dtype, "value"))
        return tensor_failed();
    if (mode == WK_PAD_MODE_CONSTANT || pad.count == 0)
        return pad_constant(input, &margins, value ? value : integer(0));
    Tensor *out = input;
    for (int dim = input->ndim - 1; dim >= input->ndim - pad.count / 2; dim--)
        out = op_index_select(out, dim, source_positions(input, &margins, dim, mode));
    return out;
}
