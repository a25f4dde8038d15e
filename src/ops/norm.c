/* The normalization layers. Half precision is computed in float32, and may have float32 parameters
 * and statistics. */
#include "ops/batch_norm.h"
#include "ops/layer_norm.h"

/* Statistics that broadcast against the input, and the input less the mean. */
typedef struct Moments {
    Tensor *mean, *variance, *centered;
} Moments;

static Moments moments_of(Tensor *input, Ints dims)
{
    input = widened(input);
    Tensor *mean = op_mean(input, dims, true, 0), *centered = sub(input, mean);
    return (Moments){mean, op_mean(op_square(centered), dims, true, 0), centered};
}

static Tensor *inverse_deviation(Tensor *variance, double eps)
{
    return op_rsqrt(add(variance, real(eps)));
}

static Tensor *standardized(Moments moments, double eps)
{
    return mul(moments.centered, inverse_deviation(moments.variance, eps));
}

static Tensor *apply_affine(Tensor *values, Affine affine, DType dtype)
{
    values = affine.weight ? mul(values, affine.weight) : values;
    return cast(affine.bias ? add(values, affine.bias) : values, dtype);
}

static Affine affine_by_channel(Affine affine, int ndim)
{
    return (Affine){along_channels(affine.weight, ndim), along_channels(affine.bias, ndim)};
}

/* The dimensions from `first` to the last of `ndim`. */
static Shape dims_from(int first, int ndim)
{
    Shape dims = {0};
    for (int dim = first; dim < ndim; dim++)
        shape_append(&dims, dim);
    return dims;
}

static void check_parameter(const Tensor *parameter, const char *name, const Tensor *input,
                            Ints shape, const char *meaning)
{
    check_sizes(parameter, name, shape, meaning);
    if (parameter && parameter->dtype != dtype_for_arithmetic(input->dtype))
        check_same_dtype(input, "input", parameter, name);
}

static void check_by_channel(const Tensor *parameter, const char *name, const Tensor *input)
{
    check_parameter(parameter, name, input, INTS(size_of(input, 1)),
                    "one value for each channel, which is dimension 1 of input");
}

static bool check_channels(const Tensor *input, int least_ndim, Affine affine)
{
    check_float(input, "input");
    check_ndim(input, least_ndim, MAX_DIMS, "input");
    check_by_channel(affine.weight, "weight", input);
    check_by_channel(affine.bias, "bias", input);
    return !failed();
}

/* Batch and instance normalization */

static bool check_running(const Tensor *input, Running running, bool is_updated)
{
    if (!running.mean != !running.variance || (!running.mean && !is_updated))
        return fail(WK_ERROR_VALUE, "running_mean and running_var must both be given%s",
                    is_updated ? ", or neither" : " unless the input's own statistics are used");
    check_by_channel(running.mean, "running_mean", input);
    check_by_channel(running.variance, "running_var", input);
    if (is_updated && running.mean && storage_check_writable(running.mean->storage) &&
        storage_check_writable(running.variance->storage) &&
        (tensor_overlaps_itself(running.mean) || tensor_overlaps_itself(running.variance) ||
         device_of(running.mean) != device_of(running.variance)))
        fail(WK_ERROR_STATE, "running_mean and running_var are updated, so they must be on one "
                             "device and cannot be expanded views; clone them");
    return !failed();
}

/* Both writes come after everything that can be refused. */
static void update_running(Running running, Moments moments)
{
    int64_t count = moments.centered->numel / moments.mean->numel;
    bool was_enabled = grad_set_enabled(false);
    Tensor *mean = op_view(op_mean(moments.mean, INTS(0), false, 0), INTS(-1));
    Tensor *variance = op_view(op_mean(moments.variance, INTS(0), false, 0), INTS(-1));
    Tensor *unbiased = scale(variance, (double)count / (double)(count - 1));
    Tensor *momentum = real(running.momentum);
    grad_set_enabled(was_enabled);
    call_pin();
    run_map(FORMULA_LERP, mean->dtype, running.mean, TENSORS(running.mean, mean, momentum));
    run_map(FORMULA_LERP, mean->dtype, running.variance,
            TENSORS(running.variance, unbiased, momentum));
    call_unpin();
}

static Moments running_moments(Tensor *input, Running running)
{
    Tensor *mean = along_channels(widened(running.mean), input->ndim);
    return (Moments){mean, along_channels(widened(running.variance), input->ndim),
                     sub(input, mean)};
}

/* Takes statistics over `dims`, or the running ones if that is absent. */
static Tensor *channel_norm(Tensor *input, Ints dims, Running running, Affine affine, double eps)
{
    affine = affine_by_channel(affine, input->ndim);
    if (input->numel == 0)
        return apply_affine(op_clone(input), affine, input->dtype);
    Moments moments = dims.at ? moments_of(input, dims) : running_moments(input, running);
    Tensor *factor = inverse_deviation(moments.variance, eps);
    affine.weight = affine.weight ? mul(factor, affine.weight) : factor;
    Tensor *out = apply_affine(moments.centered, affine, input->dtype);
    if (dims.at && running.mean)
        update_running(running, moments);
    return out;
}

Tensor *composed_batch_norm(Tensor *input, Running running, Affine affine, BatchNorm settings)
{
    Shape dims = dims_from(1, input->ndim);
    dims.at[0] = 0;
    return channel_norm(input, settings.is_training ? shape_ints(&dims) : NO_INTS, running, affine,
                        settings.eps);
}

static Tensor *batch_norm(Tensor *input, Running running, Affine affine, BatchNorm settings)
{
    Tensor *out = fused_batch_norm(input, running, affine, settings);
    return out ? out : composed_batch_norm(input, running, affine, settings);
}

/* Standardizes each of `count` runs of consecutive elements, as the channels of one sample. */
static Tensor *norm_by_runs(Tensor *input, int64_t count, Affine affine, double eps)
{
    Tensor *runs = op_reshape(input, INTS(1, count, input->numel / max_int(count, 1)));
    Tensor *out = batch_norm(runs, (Running){0}, affine, (BatchNorm){eps, true});
    return tape_unview(op_reshape(out, shape_of(input)));
}

Tensor *op_batch_norm(Tensor *input, Tensor *running_mean, Tensor *running_var, Tensor *weight,
                      Tensor *bias, bool training, double momentum, double eps)
{
    Running running = {running_mean, running_var, momentum};
    Affine affine = {weight, bias};
    if (!(eps > 0 || (eps == 0 && !training)))
        return fail_tensor(WK_ERROR_VALUE, "eps is %g, but it must be positive", eps);
    if (input->ndim == 1 && input->numel == 0) /* a batch made from an empty list has no channels */
        return op_clone(input);
    if (!check_channels(input, 2, affine) || !check_running(input, running, training))
        return tensor_failed();
    if (training && input->numel > 0 && input->numel == input->shape[1])
        return fail_tensor(WK_ERROR_VALUE,
                           "training needs more than 1 value per channel, but input has shape %s; "
                           "use a larger batch, or drop the last one if it has one sample",
                           SHAPE_TEXT(input));
    return batch_norm(input, running, affine, (BatchNorm){eps, training});
}

Tensor *op_instance_norm(Tensor *input, Tensor *running_mean, Tensor *running_var, Tensor *weight,
                         Tensor *bias, bool use_input_stats, double momentum, double eps)
{
    Running running = {running_mean, running_var, momentum};
    Affine affine = {weight, bias};
    if (!check_channels(input, 3, affine) || !check_running(input, running, use_input_stats))
        return tensor_failed();
    if (use_input_stats && ints_product(ints_slice(shape_of(input), 2, input->ndim)) == 1)
        return fail_tensor(WK_ERROR_VALUE,
                           "each channel of a sample needs more than 1 spatial element, but input "
                           "has shape %s; use a larger input, or group_norm",
                           SHAPE_TEXT(input));
    if (!running.mean && input->numel > 0) {
        Ints batch = INTS(input->shape[0]);
        Affine repeated = {weight ? op_repeat(weight, batch) : NULL,
                           bias ? op_repeat(bias, batch) : NULL};
        return norm_by_runs(input, input->shape[0] * input->shape[1], repeated, eps);
    }
    Shape dims = dims_from(2, input->ndim);
    return channel_norm(input, use_input_stats ? shape_ints(&dims) : NO_INTS, running, affine, eps);
}

/* Group, layer and root-mean-square normalization */

Tensor *composed_group_norm(Tensor *input, Affine affine, GroupNorm settings)
{
    int64_t runs = size_of(input, 0) * settings.groups;
    Tensor *values = norm_by_runs(widened(input), runs, (Affine){0}, settings.eps);
    return apply_affine(values, affine_by_channel(affine, input->ndim), input->dtype);
}

Tensor *op_group_norm(Tensor *input, int64_t num_groups, Tensor *weight, Tensor *bias, double eps)
{
    Affine affine = {weight, bias};
    if (!check_channels(input, 2, affine))
        return tensor_failed();
    if (num_groups < 1 || input->shape[1] % num_groups != 0)
        return fail_tensor(WK_ERROR_VALUE,
                           "num_groups is %" PRId64 ", but it must be positive and divide the "
                           "%" PRId64 " channels of input %s",
                           num_groups, input->shape[1], SHAPE_TEXT(input));
    if (ints_product(ints_slice(shape_of(input), 1, input->ndim)) == 0)
        return fail_tensor(WK_ERROR_SHAPE, "input has shape %s, but only its batch may be empty",
                           SHAPE_TEXT(input));
    GroupNorm settings = {eps, num_groups};
    Tensor *out = fused_group_norm(input, affine, settings);
    return out ? out : composed_group_norm(input, affine, settings);
}

/* Checks the arguments of a norm over the last dimensions, and gives the first of those. */
static int take_last_dims(const Tensor *input, Ints normalized_shape, Affine affine)
{
    int64_t first = input->ndim - normalized_shape.count;
    Ints last = ints_slice(shape_of(input), first, input->ndim);
    if (normalized_shape.count == 0 || !ints_equal(last, normalized_shape))
        fail(WK_ERROR_SHAPE,
             "normalized_shape is %s, but it must be one or more of the last sizes of input %s",
             INTS_TEXT(normalized_shape), SHAPE_TEXT(input));
    check_float(input, "input");
    check_parameter(affine.weight, "weight", input, normalized_shape, "normalized_shape");
    check_parameter(affine.bias, "bias", input, normalized_shape, "normalized_shape");
    return input->ndim - (int)last.count;
}

Tensor *composed_layer_norm(Tensor *input, Affine affine, LayerNorm settings)
{
    Shape dims = dims_from(settings.first_dim, input->ndim);
    Tensor *wide = widened(input);
    Moments moments =
        settings.is_centered
            ? moments_of(wide, shape_ints(&dims))
            : (Moments){NULL, op_mean(op_square(wide), shape_ints(&dims), true, 0), wide};
    return apply_affine(standardized(moments, settings.eps), affine, input->dtype);
}

Tensor *op_layer_norm(Tensor *input, Ints normalized_shape, Tensor *weight, Tensor *bias,
                      double eps)
{
    Affine affine = {weight, bias};
    return layer_norm(input, affine,
                      (LayerNorm){eps, take_last_dims(input, normalized_shape, affine), true});
}

Tensor *op_rms_norm(Tensor *input, Ints normalized_shape, Tensor *weight, MaybeReal eps)
{
    Affine affine = {weight};
    int first_dim = take_last_dims(input, normalized_shape, affine);
    if (failed())
        return tensor_failed();
    double least = eps.is_present ? eps.value : dtype_epsilon(dtype_for_arithmetic(input->dtype));
    return layer_norm(input, affine, (LayerNorm){least, first_dim, false});
}
