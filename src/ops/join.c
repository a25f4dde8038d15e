/* Joining tensors and splitting them. Each is the other's gradient, and records one node. */
#include "base/position.h"
#include "ops/selection.h"

static bool check_not_empty(Tensors tensors)
{
    if (tensors.count == 0)
        fail(WK_ERROR_VALUE, "the list of tensors is empty; give at least one");
    return !failed();
}

/* Room for `tensors` joined, in a dtype that holds them all. */
static Tensor *new_whole(Tensors tensors, const Shape *shape)
{
    DType dtype = 0;
    Device *device = &cpu_device;
    for (int64_t i = 0; i < tensors.count; i++) {
        dtype = dtype_promote(dtype, tensors.at[i]->dtype);
        device = device == &cpu_device ? device_of(tensors.at[i]) : device;
    }
    return tensor_new(shape_ints(shape), dtype, device);
}

static void hand_out(const Backward *step, const List *parts)
{
    for (int64_t i = 0; i < step->input_count; i++)
        step->input_grads[i] = list_at(parts, i);
}

/* The settings of cat. */
typedef struct Joint {
    int64_t dim;
    int64_t sizes[];
} Joint;

static void cat_backward(const Backward *step)
{
    const Joint *joint = step->settings;
    hand_out(step,
             op_split_with_sizes(step->grad, (Ints){joint->sizes, step->input_count}, joint->dim));
}

static bool is_placeholder(const Tensor *tensor)
{
    return tensor->ndim == 1 && tensor->numel == 0;
}

/* The tensor at `position`, checked to have the shape of `model` except along `dim`. */
static Tensor *fitted(Tensors tensors, int64_t position, const Tensor *model, int dim)
{
    Tensor *part = tensors.at[position];
    Shape shape = shape_from(shape_of(model));
    shape.at[dim] = is_placeholder(part) ? 0 : size_of(part, dim);
    if (ints_equal(shape_of(part), shape_ints(&shape)))
        return part;
    if (is_placeholder(part))
        return op_view(op_to(part, device_of(model), 0, false), shape_ints(&shape));
    return fail_tensor(WK_ERROR_SHAPE,
                       "tensor %" PRId64 " has shape %s but an earlier one has shape %s; sizes "
                       "must match except in dimension %d",
                       shown_index(position), SHAPE_TEXT(part), SHAPE_TEXT(model), shown_dim(dim));
}

Tensor *op_cat(Tensors tensors, int64_t dim)
{
    int64_t count = tensors.count, first = 0;
    Tensor **parts = check_not_empty(tensors) ? temporary_array(count, sizeof(Tensor *)) : NULL;
    Joint *joint = temporary_array(count + 1, sizeof(int64_t));
    if (failed() || !parts)
        return tensor_failed();
    while (first < count - 1 && is_placeholder(tensors.at[first]))
        first++;
    const Tensor *model = tensors.at[first];
    if (model->ndim == 0)
        return fail_tensor(WK_ERROR_SHAPE,
                           "tensor %" PRId64 " has no dimensions to join along; use stack",
                           shown_index(first));
    int at = is_placeholder(model) ? 0 : dim_wrap(dim, model->ndim);
    Shape shape = shape_from(shape_of(model));
    shape.at[at] = 0;
    joint->dim = at;
    for (int64_t i = 0; i < count; i++) {
        parts[i] = fitted(tensors, i, model, at);
        joint->sizes[i] = parts[i]->shape[at];
        shape.at[at] = saturating_add(shape.at[at], joint->sizes[i]);
    }
    Tensors inputs = {parts, count};
    Tensor *out = new_whole(inputs, &shape);
    for (int64_t i = 0, start = 0; i < count && !failed(); start += joint->sizes[i++])
        run_copy(range_of(out, (Range){at, start, joint->sizes[i], 1}), parts[i]);
    return RECORD("cat", cat_backward, TENSORS(out), inputs, .settings = joint,
                  .settings_size = (count + 1) * (int64_t)sizeof(int64_t));
}

static void stack_backward(const Backward *step)
{
    hand_out(step, op_unbind(step->grad, *(const int *)step->settings));
}

Tensor *op_stack(Tensors tensors, int64_t dim)
{
    if (!check_not_empty(tensors))
        return tensor_failed();
    const Tensor *model = tensors.at[0];
    for (int64_t i = 1; i < tensors.count; i++) {
        if (!ints_equal(shape_of(tensors.at[i]), shape_of(model)))
            return fail_tensor(WK_ERROR_SHAPE,
                               "tensor %" PRId64 " has shape %s but the first has shape %s; pad "
                               "them to one shape, or use cat",
                               shown_index(i), SHAPE_TEXT(tensors.at[i]), SHAPE_TEXT(model));
    }
    int at = dim_wrap(dim, model->ndim + 1);
    Shape shape = shape_from(shape_of(model));
    shape_insert(&shape, at, tensors.count);
    Tensor *out = new_whole(tensors, &shape);
    for (int64_t i = 0; i < tensors.count && !failed(); i++)
        run_copy(range_of(out, (Range){at, i, 1, 1, true}), tensors.at[i]);
    return RECORD("stack", stack_backward, TENSORS(out), tensors, WITH_SETTINGS(at));
}

static Tensors each(Tensor *(*function)(Tensor *), Tensors tensors)
{
    List *results = list_new();
    for (int64_t i = 0; i < tensors.count; i++)
        list_append(results, function(tensors.at[i]));
    return list_tensors(results);
}

Tensor *op_hstack(Tensors tensors)
{
    return op_cat(each(op_atleast_1d, tensors), tensors.count > 0 && tensors.at[0]->ndim > 1);
}

Tensor *op_vstack(Tensors tensors)
{
    return op_cat(each(op_atleast_2d, tensors), 0);
}

/* The settings of a split. */
typedef struct Division {
    int dim;
    int64_t count;
    bool drops_dim;
} Division;

/* One view of all the parts if they follow one another in memory along `dim`, or else NULL. */
static Tensor *joined_in_place(Tensors parts, int dim)
{
    Tensor *first = parts.at[0];
    Shape shape = shape_from(shape_of(first));
    shape.at[dim] = 0;
    for (int64_t i = 0; i < parts.count; shape.at[dim] += parts.at[i++]->shape[dim]) {
        const Tensor *part = parts.at[i];
        if (part->numel == 0 || part->storage != first->storage || part->dtype != first->dtype ||
            !ints_equal(strides_of(part), strides_of(first)) ||
            part->offset != first->offset + shape.at[dim] * first->strides[dim])
            return NULL;
    }
    return tensor_view(first, shape_ints(&shape), first->strides, first->offset);
}

static void divide_backward(const Backward *step)
{
    const Division *division = step->settings;
    List *grads = list_new();
    for (int64_t i = 0; i < division->count; i++)
        list_append(grads, grad_or_zeros(step, i));
    Tensors parts = list_tensors(grads);
    Tensor *whole = division->drops_dim || grad_is_enabled() || failed()
                        ? NULL
                        : joined_in_place(parts, division->dim);
    step->input_grads[0] =
        whole ? whole : (division->drops_dim ? op_stack : op_cat)(parts, division->dim);
}

/* Views of consecutive parts, of the `sizes` given unless each is one position. */
static List *divide_into(Tensor *input, Division division, const int64_t *sizes)
{
    List *parts = list_new();
    Range range = {division.dim, 0, 0, 1, division.drops_dim};
    for (int64_t i = 0; i < division.count && !call_interrupted(); i++) {
        range.start += range.length;
        range.length = sizes ? sizes[i] : 1;
        list_append(parts, tape_view(range_of(input, range), input));
    }
    if (division.count > 0 && !failed())
        RECORD(division.drops_dim ? "unbind" : "split", divide_backward, list_tensors(parts),
               TENSORS(input), WITH_SETTINGS(division));
    return parts;
}

List *op_unbind(Tensor *input, int64_t dim)
{
    int at = existing_dim(input, dim);
    return divide_into(input, (Division){at, input->shape[at], true}, NULL);
}

List *op_split_with_sizes(Tensor *input, Ints split_sizes, int64_t dim)
{
    int at = existing_dim(input, dim);
    int64_t total = 0;
    for (int64_t i = 0; i < split_sizes.count; i++)
        total = split_sizes.at[i] < 0 ? INT64_MAX : saturating_add(total, split_sizes.at[i]);
    if (total != input->shape[at])
        fail(WK_ERROR_SHAPE,
             "the sizes %s must not be negative, and must add up to dimension %d of the input's "
             "shape, %s",
             INTS_TEXT(split_sizes), shown_dim(at), SHAPE_TEXT(input));
    return divide_into(input, (Division){at, split_sizes.count}, split_sizes.at);
}

/* `count` parts of `size`, or of what is left, of which the first `longer` have one more. */
static List *split_evenly(Tensor *input, int dim, int64_t count, int64_t size, int64_t longer)
{
    int64_t *sizes = temporary_array(count, sizeof *sizes), left = input->shape[dim];
    for (int64_t i = 0; sizes && i < count; left -= sizes[i++])
        sizes[i] = min_int(size + (i < longer), left);
    return divide_into(input, (Division){dim, count}, sizes);
}

static bool check_positive(int64_t value, const char *name)
{
    if (value < 1)
        fail(WK_ERROR_VALUE, "%s is %" PRId64 ", but it must be at least 1", name, value);
    return !failed();
}

List *op_split(Tensor *input, int64_t split_size, int64_t dim)
{
    int at = existing_dim(input, dim);
    if (input->shape[at] == 0 && split_size >= 0)
        return split_evenly(input, at, 1, 0, 0);
    if (!check_positive(split_size, "split_size"))
        return NULL;
    return split_evenly(input, at, ceil_div(input->shape[at], split_size), split_size, 0);
}

List *op_chunk(Tensor *input, int64_t chunks, int64_t dim)
{
    int at = existing_dim(input, dim);
    if (!check_positive(chunks, "chunks"))
        return NULL;
    int64_t size = ceil_div(input->shape[at], chunks);
    return size > 0 ? op_split(input, size, at) : split_evenly(input, at, chunks, 0, 0);
}

List *op_tensor_split(Tensor *input, int64_t sections, int64_t dim)
{
    int at = existing_dim(input, dim);
    if (!check_positive(sections, "sections"))
        return NULL;
    int64_t size = input->shape[at];
    return split_evenly(input, at, sections, size / sections, size % sections);
}

/* The offsets need not be in order, so the parts may overlap. */
List *op_tensor_split_at(Tensor *input, Ints indices, int64_t dim)
{
    List *parts = list_new();
    for (int64_t i = 0; i <= indices.count; i++)
        list_append(parts, op_slice(input, dim, i > 0 ? SOME_INT(indices.at[i - 1]) : NO_INT,
                                    i < indices.count ? SOME_INT(indices.at[i]) : NO_INT, 1));
    return parts;
}

List *op_tensor_split_by(Tensor *input, Tensor *tensor_indices_or_sections, int64_t dim)
{
    Tensor *given = as_positions(tensor_indices_or_sections, tensor_indices_or_sections, "indices");
    int64_t *values = temporary_array(given->numel + 1, sizeof *values);
    if (!check_ndim(given, 0, 1, "indices") || !values)
        return NULL;
    tensor_to_data(given, values, WK_INT64);
    return given->ndim == 0 ? op_tensor_split(input, values[0], dim)
                            : op_tensor_split_at(input, (Ints){values, given->numel}, dim);
}
