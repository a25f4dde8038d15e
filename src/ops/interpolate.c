/* Resizing signals, images and volumes, one dimension after another. Each new slice is one old
 * slice, or a weighted sum of a few. Coordinates are rounded as PyTorch rounds them. */
#include <math.h>

#include "ops/layer.h"
#include "ops/view.h"
#include "tensor/fused_image.h"
#include "tensor/fused_order.h"

/* How one dimension is resized. */
typedef struct Resizing {
    int mode;
    bool align_corners, antialias;
    int dim;
    int64_t from, to;
    double ratio; /* the distance between new samples, in old ones */
} Resizing;

/* The old slices that go into each new one, and their weights: both are [taps, to]. */
typedef struct Taps {
    Tensor *positions, *weights;
} Taps;

/* `count` whole numbers from `first`, in the dtype of the coordinates in `input`. */
static Tensor *steps_from(int64_t first, int64_t count, const Tensor *input)
{
    Tensor *steps = tensor_new(INTS(count), input->dtype == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32,
                               device_of(input));
    run_range(WK_INT64, steps, first, integer(0), integer(1));
    return steps;
}

/* `(i + shift) * ratio` for each new position i. */
static Tensor *coordinates(const Resizing *resizing, const Tensor *input, double shift)
{
    return op_mul_(op_add_(steps_from(0, resizing->to, input), real(shift), NULL),
                   real(resizing->ratio));
}

static Tensor *kept_inside(Tensor *positions, const Resizing *resizing)
{
    return op_clamp(positions, integer(0), integer(resizing->from - 1));
}

/* Keys's cubic convolution, whose slope at a distance of 1 is `slope`. */
static Tensor *cubic_weights(Tensor *distance, double slope)
{
    Tensor *squared = op_square(distance), *beyond = op_clamp_max(sub(distance, real(2)), real(0));
    Tensor *near = add(mul(sub(scale(distance, slope + 2), real(slope + 3)), squared), real(1));
    Tensor *far = mul(scale(sub(distance, real(1)), slope), op_square(beyond));
    return op_where(op_lt(distance, real(1)), near, far);
}

/* To antialias, the filter is stretched over the gap between new samples, and is cut off at the
 * edges where otherwise they are repeated. */
static Taps filter_taps(const Resizing *resizing, const Tensor *input)
{
    bool is_cubic = resizing->mode == WK_INTERPOLATION_BICUBIC;
    double stretch = resizing->antialias ? fmax(resizing->ratio, 1) : 1;
    double reach = (is_cubic ? 2 : 1) * stretch;
    double half = resizing->align_corners && !resizing->antialias ? 0 : 0.5;
    Tensor *centres = op_sub_(coordinates(resizing, input, half), real(half), NULL);
    Tensor *offsets = steps_from(1, real_to_integer(ceil(2 * reach)), input);
    Tensor *places = add(op_floor_(sub(centres, real(reach))), op_unsqueeze(offsets, 1));
    Tensor *distance = op_abs_(sub(places, centres));
    distance = stretch == 1 ? distance : divide(distance, real(stretch));
    Tensor *weights = is_cubic ? cubic_weights(distance, resizing->antialias ? -0.5 : -0.75)
                               : op_relu_(sub(real(1), distance));
    Tensor *positions = cast(places, WK_INT64), *inside = kept_inside(positions, resizing);
    if (!resizing->antialias)
        return (Taps){inside, weights};
    weights = keep_where(op_eq(positions, inside), weights);
    return (Taps){inside, divide(weights, op_sum(weights, INTS(0), true, 0))};
}

static Tensor *pooled(Tensor *input, const Resizing *resizing)
{
    Tensor *lines = op_movedim(input, INTS(resizing->dim), INTS(-1));
    Tensor *means = op_adaptive_avg_pool1d(op_flatten(lines, 1, -2), INTS(resizing->to));
    means = op_unflatten(means, 1, ints_slice(shape_of(lines), 1, lines->ndim - 1));
    return contiguous_clone(op_movedim(means, INTS(-1), INTS(resizing->dim)));
}

static bool is_nearest(int mode)
{
    return mode == WK_INTERPOLATION_NEAREST || mode == WK_INTERPOLATION_NEAREST_EXACT;
}

/* The weights of one tap, as a view that broadcasts along `dim` of `values`. */
static Tensor *weights_of(Taps taps, int64_t tap, const Tensor *values, int dim)
{
    return op_select(with_trailing_dims(taps.weights, values->ndim - 1 - dim), 0, tap);
}

/* Each of the new slices, as far as taps `tap` and `tap` + 1 or a last one alone make them. */
static Tensor *two_taps(Tensor *input, int dim, Taps taps, int64_t tap)
{
    Tensor *first = op_index_select(input, dim, op_select(taps.positions, 0, tap));
    if (tap + 1 == size_of(taps.weights, 0))
        return op_mul_(first, weights_of(taps, tap, input, dim));
    Tensor *second = op_index_select(input, dim, op_select(taps.positions, 0, tap + 1));
    run_map(FORMULA_WEIGHTED_SUM, first->dtype, first,
            TENSORS(first, weights_of(taps, tap, input, dim), second,
                    weights_of(taps, tap + 1, input, dim)));
    return first;
}

static Tensor *plain_resample(Tensor *input, int dim, Taps taps)
{
    Tensor *sum = two_taps(input, dim, taps, 0);
    int64_t mark = temporaries_mark();
    for (int64_t tap = 2; tap < size_of(taps.weights, 0) && !failed(); tap += 2) {
        op_add_(sum, two_taps(input, dim, taps, tap), NULL);
        temporaries_release(mark);
    }
    return sum;
}

/* NULL where KERNEL_RESAMPLE does not apply. */
static Tensor *fused_resample(Tensor *input, int dim, Taps taps)
{
    if (input->dtype != WK_FLOAT32 || device_of(input) != &cpu_device || failed())
        return NULL;
    Shape shape = shape_from(shape_of(input));
    shape.at[dim] = size_of(taps.positions, 1);
    Tensor *out = tensor_new_as(input, shape_ints(&shape));
    Launch launch;
    launch_init(&launch, KERNEL_RESAMPLE, 0, WK_FLOAT32);
    launch.ints[0] = input->shape[dim];
    launch.ints[1] = ints_product(ints_slice(shape_of(input), dim + 1, input->ndim));
    launch_write(&launch, out);
    launch_read(&launch, dense(input));
    launch_read(&launch, dense(taps.positions));
    launch_read(&launch, dense(taps.weights));
    launch_submit(&launch);
    return out;
}

static void resample_backward(const Backward *step)
{
    int dim = *(const int *)step->settings;
    Taps taps = {step->saved[0], step->saved[1]};
    step->input_grads[0] = zeros_as(step->grad, input_shape(step, 0));
    int64_t mark = temporaries_mark();
    for (int64_t tap = 0; tap < size_of(taps.weights, 0) && !failed(); tap++) {
        op_index_add_(step->input_grads[0], dim, op_select(taps.positions, 0, tap),
                      mul(step->grad, weights_of(taps, tap, step->grad, dim)), NULL);
        temporaries_release(mark);
    }
}

static Tensor *resample(Tensor *input, int dim, Taps taps)
{
    Tensor *out = fused_resample(input, dim, taps);
    return RECORD("interpolate", resample_backward,
                  TENSORS(out ? out : plain_resample(op_detach(input), dim, taps)), TENSORS(input),
                  TENSORS(taps.positions, taps.weights), WITH_SETTINGS(dim));
}

static Tensor *resize(Tensor *input, const Resizing *resizing)
{
    if (is_nearest(resizing->mode)) {
        double shift = resizing->mode == WK_INTERPOLATION_NEAREST_EXACT ? 0.5 : 0;
        Tensor *positions = cast(coordinates(resizing, input, shift), WK_INT64);
        return op_index_select(input, resizing->dim, kept_inside(positions, resizing));
    }
    if (resizing->mode == WK_INTERPOLATION_AREA)
        return pooled(input, resizing);
    return resample(input, resizing->dim, filter_taps(resizing, input));
}

/* At the same size a scale factor still moves the samples, except in a linear or antialiased mode.
 */
static bool changes_nothing(const Resizing *resizing)
{
    bool follows_ratio = is_nearest(resizing->mode) ||
                         (resizing->mode == WK_INTERPOLATION_BICUBIC && !resizing->antialias);
    return resizing->from == resizing->to && (resizing->ratio == 1 || !follows_ratio);
}

/* Checks the settings that all dimensions share. */
static Resizing resizing_of(const Tensor *input, int mode, MaybeInt align_corners, bool antialias)
{
    static const int dims_for_mode[WK_INTERPOLATION_AREA + 1] = {[WK_INTERPOLATION_LINEAR] = 3,
                                                                 [WK_INTERPOLATION_BILINEAR] = 4,
                                                                 [WK_INTERPOLATION_BICUBIC] = 4,
                                                                 [WK_INTERPOLATION_TRILINEAR] = 5};
    int ndim = dims_for_mode[mode];
    if (input->ndim < 3 || (ndim && input->ndim != ndim))
        fail(WK_ERROR_UNSUPPORTED,
             "input has shape %s, but it needs batch, channels and then one dimension for the mode "
             "linear, two for bilinear or bicubic, three for trilinear, or any for the rest",
             SHAPE_TEXT(input));
    if (!ndim && (align_corners.is_present || antialias))
        fail(WK_ERROR_VALUE, "%s is only for the linear and cubic modes; leave it out",
             antialias ? "antialias" : "align_corners");
    if (!is_nearest(mode))
        check_float(input, "input");
    return (Resizing){mode, align_corners.is_present && align_corners.value, antialias};
}

static bool check_count(const Tensor *input, int64_t count, const char *name)
{
    if (count != 1 && count != input->ndim - 2)
        fail(WK_ERROR_VALUE,
             "%s has %" PRId64 " values, but an input of shape %s needs one for each dimension "
             "after batch and channels, or one for all",
             name, count, SHAPE_TEXT(input));
    return !failed();
}

/* `factors` space the samples if there are any. Either list may have one value for all. */
static Tensor *resize_all(Tensor *input, Ints size, Reals factors, Resizing resizing)
{
    Tensor *out = is_nearest(resizing.mode) ? input : widened(input);
    for (int dim = input->ndim - 1; dim >= 2; dim--) {
        int64_t from = input->shape[dim], to = size.at[min_int(dim - 2, size.count - 1)];
        if (from < 1 || to < 1)
            return fail_tensor(WK_ERROR_SHAPE,
                               "an input of shape %s cannot be resized to %s; old and new sizes "
                               "must be at least 1",
                               SHAPE_TEXT(input), INTS_TEXT(size));
        resizing.dim = dim;
        resizing.from = from;
        resizing.to = to;
        if (resizing.align_corners)
            resizing.ratio = to > 1 ? (double)(from - 1) / (double)(to - 1) : 0;
        else if (factors.count > 0)
            resizing.ratio = 1 / factors.at[min_int(dim - 2, factors.count - 1)];
        else
            resizing.ratio = (double)from / (double)to;
        out = changes_nothing(&resizing) ? out : resize(out, &resizing);
    }
    return op_to(out, NULL, input->dtype, out == input);
}

Tensor *op_interpolate(Tensor *input, Ints size, int mode, MaybeInt align_corners, bool antialias)
{
    Resizing resizing = resizing_of(input, mode, align_corners, antialias);
    if (!check_count(input, size.count, "size"))
        return tensor_failed();
    return resize_all(input, size, (Reals){NULL, 0}, resizing);
}

Tensor *op_interpolate_by(Tensor *input, Reals scale_factor, int mode, MaybeInt align_corners,
                          MaybeInt recompute_scale_factor, bool antialias)
{
    if (!scale_factor.at)
        return fail_tensor(WK_ERROR_VALUE, "there is no size or scale_factor; give one of them");
    Resizing resizing = resizing_of(input, mode, align_corners, antialias);
    if (!check_count(input, scale_factor.count, "scale_factor"))
        return tensor_failed();
    Shape size = {0};
    for (int dim = 2; dim < input->ndim; dim++) {
        double factor = scale_factor.at[min_int(dim - 2, scale_factor.count - 1)];
        if (!(factor > 0 && isfinite(factor)))
            return fail_tensor(WK_ERROR_VALUE,
                               "scale_factor is %g, but it must be positive and finite", factor);
        shape_append(&size, real_to_integer((double)input->shape[dim] * factor));
    }
    if (recompute_scale_factor.is_present && recompute_scale_factor.value)
        scale_factor.count = 0;
    return resize_all(input, shape_ints(&size), scale_factor, resizing);
}
