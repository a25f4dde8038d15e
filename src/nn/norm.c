/* Normalization layers. */
#include "nn/module.h"

enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VAR, BATCHES };

typedef struct Norm {
    Shape shape; /* of the weight */
    MaybeReal eps;
    double momentum;
    int64_t groups;
} Norm;

void op_reset_norm(Tensor *weight, Tensor *bias, Tensor *running_mean, Tensor *running_var,
                   Tensor *num_batches_tracked)
{
    Tensor *tensors[] = {weight, bias, running_mean, running_var, num_batches_tracked};
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        if (tensors[i])
            tensor_check_writable(tensors[i]);
    }
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        if (tensors[i])
            op_init_constant_(tensors[i], integer(i == WEIGHT || i == RUNNING_VAR));
    }
}

static Module *norm_new(const Layer *layer, const Norm *settings, bool has_weight, bool has_bias,
                        Placement placement)
{
    Ints shape = shape_ints(&settings->shape);
    for (int dim = 0; dim < shape.count; dim++)
        check_at_least(shape.at[dim], 0, "the number of features");
    Module *module = module_new(layer, settings, sizeof *settings);
    Tensor *weight = module_add_parameter(module, "weight", placed(placement, shape, has_weight));
    Tensor *bias =
        module_add_parameter(module, "bias", placed(placement, shape, has_weight && has_bias));
    op_reset_norm(weight, bias, NULL, NULL, NULL);
    return module;
}

static Module *with_statistics(Module *module, Ints shape, bool is_tracking, Placement placement)
{
    Tensor *mean = module_add_buffer(module, "running_mean", placed(placement, shape, is_tracking));
    Tensor *var = module_add_buffer(module, "running_var", placed(placement, shape, is_tracking));
    Tensor *batches = is_tracking ? op_empty(EMPTY_INTS, WK_INT64, placement.device) : NULL;
    op_reset_norm(NULL, NULL, mean, var, module_add_buffer(module, "num_batches_tracked", batches));
    return module;
}

static Tensor *batch_norm_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Norm *settings = SETTINGS(Norm, module);
    Tensor *output = op_batch_norm(
        input, tensors[RUNNING_MEAN], tensors[RUNNING_VAR], tensors[WEIGHT], tensors[BIAS],
        module->is_training || !tensors[RUNNING_MEAN], settings->momentum, settings->eps.value);
    if (module->is_training && tensors[BATCHES])
        op_add_(tensors[BATCHES], integer(1), NULL);
    return output;
}

Module *op_nn_batch_norm(int64_t num_features, double eps, double momentum, bool affine,
                         bool track_running_stats, Device *device, DType dtype, bool bias)
{
    static const Layer layer = {"batch_norm", CAST_NOTHING, batch_norm_forward};
    Norm settings = {shape_from(INTS(num_features)), SOME_REAL(eps), momentum};
    Placement placement = {device, dtype};
    return with_statistics(norm_new(&layer, &settings, affine, bias, placement), INTS(num_features),
                           track_running_stats, placement);
}

static Tensor *instance_norm_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Norm *settings = SETTINGS(Norm, module);
    return op_instance_norm(input, tensors[RUNNING_MEAN], tensors[RUNNING_VAR], tensors[WEIGHT],
                            tensors[BIAS], module->is_training || !tensors[RUNNING_MEAN],
                            settings->momentum, settings->eps.value);
}

Module *op_nn_instance_norm(int64_t num_features, double eps, double momentum, bool affine,
                            bool track_running_stats, Device *device, DType dtype, bool bias)
{
    static const Layer layer = {"instance_norm", CAST_NOTHING, instance_norm_forward};
    Norm settings = {shape_from(INTS(num_features)), SOME_REAL(eps), momentum};
    Placement placement = {device, dtype};
    return with_statistics(norm_new(&layer, &settings, affine, bias, placement), INTS(num_features),
                           track_running_stats, placement);
}

static Tensor *group_norm_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Norm *settings = SETTINGS(Norm, module);
    return op_group_norm(input, settings->groups, tensors[WEIGHT], tensors[BIAS],
                         settings->eps.value);
}

Module *op_nn_group_norm(int64_t num_groups, int64_t num_channels, double eps, bool affine,
                         Device *device, DType dtype, bool bias)
{
    static const Layer layer = {"group_norm", CAST_FLOAT32, group_norm_forward};
    if (check_at_least(num_groups, 1, "num_groups") && num_channels % num_groups != 0)
        fail(WK_ERROR_VALUE,
             "num_channels (%" PRId64 ") must be divisible by num_groups (%" PRId64 ")",
             num_channels, num_groups);
    Norm settings = {shape_from(INTS(num_channels)), SOME_REAL(eps), .groups = num_groups};
    return norm_new(&layer, &settings, affine, bias, (Placement){device, dtype});
}

static Tensor *layer_norm_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Norm *settings = SETTINGS(Norm, module);
    return op_layer_norm(input, shape_ints(&settings->shape), tensors[WEIGHT], tensors[BIAS],
                         settings->eps.value);
}

Module *op_nn_layer_norm(Ints normalized_shape, double eps, bool elementwise_affine, bool bias,
                         Device *device, DType dtype)
{
    static const Layer layer = {"layer_norm", CAST_FLOAT32, layer_norm_forward};
    Norm settings = {shape_from(normalized_shape), SOME_REAL(eps)};
    return norm_new(&layer, &settings, elementwise_affine, bias, (Placement){device, dtype});
}

static Tensor *rms_norm_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Norm *settings = SETTINGS(Norm, module);
    return op_rms_norm(input, shape_ints(&settings->shape), tensors[WEIGHT], settings->eps);
}

Module *op_nn_rms_norm(Ints normalized_shape, MaybeReal eps, bool elementwise_affine,
                       Device *device, DType dtype)
{
    static const Layer layer = {"rms_norm", CAST_FLOAT32, rms_norm_forward};
    Norm settings = {shape_from(normalized_shape), eps};
    return norm_new(&layer, &settings, elementwise_affine, false, (Placement){device, dtype});
}
