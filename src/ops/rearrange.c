/* Copies in which elements are repeated or change places. */
#include "ops/selection.h"
#include "tensor/fused_order.h"

/* The elements of `view` in new, contiguous memory, with another shape. */
static Tensor *copy_as(Tensor *view, Ints shape)
{
    return tape_unview(op_view(contiguous_clone(view), shape));
}

static bool check_repeats(Ints repeats)
{
    for (int64_t i = 0; i < repeats.count; i++) {
        if (repeats.at[i] < 0)
            fail(WK_ERROR_VALUE, "a count of repeats is %" PRId64 ", but none can be negative",
                 repeats.at[i]);
    }
    return !failed();
}

/* A dimension of size 1 goes before each one that is repeated, and is expanded. */
Tensor *op_tile(Tensor *input, Ints dims)
{
    check_repeats(dims);
    Shape spaced = {0}, expanded = {0}, shape = {0};
    for (int64_t back = max_int(dims.count, input->ndim); back > 0 && !failed(); back--) {
        int64_t size = back <= input->ndim ? input->shape[input->ndim - back] : 1;
        int64_t count = back <= dims.count ? dims.at[dims.count - back] : 1;
        if (count != 1) {
            shape_append(&spaced, 1);
            shape_append(&expanded, count);
        }
        if (size != 1) {
            shape_append(&spaced, size);
            shape_append(&expanded, size);
        }
        shape_append(&shape, saturating_mul(count, size));
    }
    return copy_as(op_expand(op_view(input, shape_ints(&spaced)), shape_ints(&expanded)),
                   shape_ints(&shape));
}

Tensor *op_repeat(Tensor *input, Ints repeats)
{
    if (repeats.count < input->ndim)
        return fail_tensor(WK_ERROR_SHAPE,
                           "repeats is %s, but an input of shape %s needs a count for each "
                           "dimension; use 1 to keep one, or use tile",
                           INTS_TEXT(repeats), SHAPE_TEXT(input));
    return op_tile(input, repeats);
}

static bool check_output_size(MaybeInt output_size, int64_t size)
{
    if (output_size.is_present && output_size.value != size)
        fail(WK_ERROR_VALUE,
             "output_size is %" PRId64 " but the repeats add up to %" PRId64 "; leave it out",
             output_size.value, size);
    return !failed();
}

Tensor *op_repeat_interleave(Tensor *input, int64_t repeats, MaybeInt dim, MaybeInt output_size)
{
    input = dim.is_present ? input : op_flatten(input, 0, -1);
    int at = existing_dim(input, dim.is_present ? dim.value : 0);
    Shape shape = shape_from(shape_of(input)), expanded = shape;
    shape.at[at] = saturating_mul(shape.at[at], repeats);
    if (!check_repeats(INTS(repeats)) || !check_output_size(output_size, shape.at[at]))
        return tensor_failed();
    shape_insert(&expanded, at + 1, repeats);
    return copy_as(op_expand(op_unsqueeze(input, at + 1), shape_ints(&expanded)),
                   shape_ints(&shape));
}

/* A result's slice comes from the position that is the number of runs that have ended before it. */
Tensor *op_repeat_interleave_each(Tensor *input, Tensor *repeats, MaybeInt dim,
                                  MaybeInt output_size)
{
    repeats = as_positions(repeats, input, "repeats");
    if (!check_ndim(repeats, 0, 1, "repeats") || repeats->numel == 1)
        return op_repeat_interleave(input, tensor_item_integer(repeats), dim, output_size);
    input = dim.is_present ? input : op_flatten(input, 0, -1);
    int at = existing_dim(input, dim.is_present ? dim.value : 0);
    if (repeats->numel != input->shape[at])
        return fail_tensor(WK_ERROR_SHAPE,
                           "repeats has %" PRId64 " counts but there are %" PRId64 " slices to "
                           "repeat; give one count for each, or one for all",
                           repeats->numel, input->shape[at]);
    if (repeats->numel > 0)
        check_repeats(INTS(tensor_item_integer(op_amin(repeats, NO_INTS, false))));
    int64_t total = tensor_item_integer(op_sum(repeats, NO_INTS, false, 0));
    check_output_size(output_size, total);
    return op_index_select(input, at, counts_up_to(op_cumsum(repeats, 0, 0), total));
}

static BackwardFunction flip_backward;

static Tensor *flip(Tensor *input, DimSet flipped)
{
    Tensor *out = op_detach(input);
    for (int dim = 0; dim < input->ndim; dim++) {
        if (dims_contain(flipped, dim)) {
            Tensor *positions = tensor_new(INTS(input->shape[dim]), WK_INT64, device_of(input));
            run_range(WK_INT64, positions, 0, integer(input->shape[dim] - 1), integer(-1));
            out = op_index_select(out, dim, positions);
        }
    }
    return RECORD("flip", flip_backward, TENSORS(out), TENSORS(input), WITH_SETTINGS(flipped));
}

static void flip_backward(const Backward *step)
{
    step->input_grads[0] = flip(step->grad, *(const DimSet *)step->settings);
}

Tensor *op_flip(Tensor *input, Ints dims)
{
    DimSet flipped = dims_wrap(dims, input->ndim) & dims_all(input->ndim);
    return flipped ? flip(input, flipped) : op_clone(input);
}

static Tensor *roll_along(Tensor *input, int64_t shift, int64_t dim)
{
    int at = existing_dim(input, dim);
    int64_t size = input->shape[at], rest = size > 0 ? shift % size : 0;
    int64_t wrapped = rest < 0 ? rest + size : rest;
    List *parts = op_split_with_sizes(input, INTS(size - wrapped, wrapped), at);
    return op_cat(TENSORS(list_at(parts, 1), list_at(parts, 0)), at);
}

Tensor *op_roll(Tensor *input, Ints shifts, Ints dims)
{
    if (shifts.count != max_int(dims.count, 1))
        return fail_tensor(WK_ERROR_VALUE,
                           "shifts is %s and dims is %s; give one shift for each dimension, or one "
                           "alone",
                           INTS_TEXT(shifts), INTS_TEXT(dims));
    if (input->numel == 0)
        return op_clone(input);
    if (dims.count == 0)
        return tape_unview(
            op_view(roll_along(op_flatten(input, 0, -1), shifts.at[0], 0), shape_of(input)));
    for (int64_t i = 0; i < dims.count; i++)
        input = roll_along(input, shifts.at[i], dims.at[i]);
    return input;
}

Tensor *op_rot90(Tensor *input, int64_t k, Ints dims)
{
    if (dims.count != 2)
        return fail_tensor(WK_ERROR_VALUE, "dims is %s, but it must name two dimensions",
                           INTS_TEXT(dims));
    check_ndim(input, 2, MAX_DIMS, "input");
    dims_wrap(dims, input->ndim);
    int64_t turns = k & 3;
    if (turns % 2 == 0)
        return op_flip(input, turns == 2 ? dims : EMPTY_INTS);
    return op_flip(op_transpose(input, dims.at[0], dims.at[1]), INTS(dims.at[turns / 2]));
}

/* Divides the last three dimensions into five `parts`, and merges those in another `order`. */
static Tensor *shuffle(Tensor *input, Ints parts, Ints order, Ints merged)
{
    Ints batch = ints_slice(shape_of(input), 0, input->ndim - 3);
    Shape divided = shape_from(batch), shape = shape_from(batch);
    shape_extend(&divided, parts);
    shape_extend(&shape, merged);
    Tensor *moved =
        op_movedim(op_view(input, shape_ints(&divided)), order, INTS(-5, -4, -3, -2, -1));
    return copy_as(moved, shape_ints(&shape));
}

Tensor *op_pixel_shuffle(Tensor *input, int64_t upscale_factor)
{
    int64_t factor = upscale_factor, area = saturating_mul(factor, factor);
    int64_t channels = size_of(input, -3), height = size_of(input, -2), width = size_of(input, -1);
    if (!check_ndim(input, 3, MAX_DIMS, "input") || factor < 1 || channels % area != 0)
        return fail_tensor(WK_ERROR_SHAPE,
                           "upscale_factor is %" PRId64 ", but it must be positive, and its square "
                           "must divide the channels of an input of shape %s",
                           factor, SHAPE_TEXT(input));
    return shuffle(
        input, INTS(channels / area, factor, factor, height, width), INTS(-5, -2, -4, -1, -3),
        INTS(channels / area, saturating_mul(height, factor), saturating_mul(width, factor)));
}

Tensor *op_pixel_unshuffle(Tensor *input, int64_t downscale_factor)
{
    int64_t factor = downscale_factor, area = saturating_mul(factor, factor);
    int64_t channels = size_of(input, -3), height = size_of(input, -2), width = size_of(input, -1);
    if (!check_ndim(input, 3, MAX_DIMS, "input") || factor < 1 || height % factor != 0 ||
        width % factor != 0)
        return fail_tensor(WK_ERROR_SHAPE,
                           "downscale_factor is %" PRId64 ", but it must be positive, and divide "
                           "the height and width of an input of shape %s",
                           factor, SHAPE_TEXT(input));
    return shuffle(input, INTS(channels, height / factor, factor, width / factor, factor),
                   INTS(-5, -3, -1, -4, -2),
                   INTS(saturating_mul(channels, area), height / factor, width / factor));
}
