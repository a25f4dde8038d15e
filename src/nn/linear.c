/* Layers that multiply by a weight: linear, convolution and embedding. */
#include <math.h>

#include "nn/module.h"

static void reset_uniform(Tensor *weight, Tensor *bias, int64_t fan_in)
{
    check_resettable(TENSORS(bias), 0, "bias");
    double bound = fan_in > 0 ? 1 / sqrt((double)fan_in) : 0;
    op_init_uniform_(weight, -bound, bound, NULL);
    if (bias)
        op_init_uniform_(bias, -bound, bound, NULL);
}

void op_reset_linear(Tensor *weight, Tensor *bias)
{
    check_ndim(weight, 2, MAX_DIMS, "weight");
    reset_uniform(weight, bias, ints_product(ints_slice(shape_of(weight), 1, MAX_DIMS)));
}

void op_reset_bilinear(Tensor *weight, Tensor *bias)
{
    if (check_ndim(weight, 3, 3, "weight"))
        reset_uniform(weight, bias, size_of(weight, 1));
}

static Module *with_weight_and_bias(Module *module, Tensor *weight, Tensor *bias)
{
    module_add_parameter(module, "weight", weight);
    module_add_parameter(module, "bias", bias);
    op_reset_linear(weight, bias);
    return module;
}

static Tensor *linear_forward(const Module *module UNUSED, Tensor *input, Tensor *const *tensors)
{
    return op_linear(input, tensors[0], tensors[1]);
}

Module *op_nn_linear(int64_t in_features, int64_t out_features, bool bias, Device *device,
                     DType dtype)
{
    static const Layer layer = {"linear", CAST_REDUCED, linear_forward};
    Placement placement = {device, dtype};
    check_at_least(in_features, 0, "in_features");
    check_at_least(out_features, 0, "out_features");
    return with_weight_and_bias(module_new(&layer, NULL, 0),
                                placed(placement, INTS(out_features, in_features), true),
                                placed(placement, INTS(out_features), bias));
}

static Results bilinear_forward(const Module *module UNUSED, Tensor *const *inputs,
                                Tensor *const *tensors)
{
    return RESULTS(
        op_bilinear(inputs[0], inputs[1] ? inputs[1] : inputs[0], tensors[0], tensors[1]));
}

Module *op_nn_bilinear(int64_t in1_features, int64_t in2_features, int64_t out_features, bool bias,
                       Device *device, DType dtype)
{
    static const Layer layer = {"bilinear", CAST_REDUCED, NULL, 2, bilinear_forward};
    Placement placement = {device, dtype};
    check_at_least(in1_features, 0, "in1_features");
    check_at_least(in2_features, 0, "in2_features");
    check_at_least(out_features, 0, "out_features");
    Module *module = module_new(&layer, NULL, 0);
    Tensor *weight = placed(placement, INTS(out_features, in1_features, in2_features), true);
    module_add_parameter(module, "weight", weight);
    op_reset_bilinear(
        weight, module_add_parameter(module, "bias", placed(placement, INTS(out_features), bias)));
    return module;
}

/* A constructor's arguments, and the same once they are checked. */
typedef struct ConvolutionOptions {
    int dims;
    int64_t in_channels, out_channels, groups;
    Ints kernel_size, stride, padding, dilation;
    Ints output_padding; /* absent unless it is transposed */
    int padding_mode;
    bool bias;
    Placement placement;
} ConvolutionOptions;

typedef struct Convolution {
    Shape stride, padding, dilation, output_padding;
    int64_t groups;
    int padding_mode;
} Convolution;

static Tensor *convolution_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Convolution *settings = SETTINGS(Convolution, module);
    int axes = settings->stride.ndim;
    Ints padding = shape_ints(&settings->padding), none = INTS(0);
    if (settings->padding_mode != WK_PADDING_MODE_ZEROS) {
        static const int pad_modes[] = {[WK_PADDING_MODE_REFLECT] = WK_PAD_MODE_REFLECT,
                                        [WK_PADDING_MODE_REPLICATE] = WK_PAD_MODE_REPLICATE,
                                        [WK_PADDING_MODE_CIRCULAR] = WK_PAD_MODE_CIRCULAR};
        Shape margins = {0};
        for (int64_t axis = padding.count - 1; axis >= 0; axis--)
            shape_extend(&margins, INTS(padding.at[axis], padding.at[axis]));
        input = op_pad(input, shape_ints(&margins), pad_modes[settings->padding_mode], NULL);
        padding = none;
    }
    return (axes == 1   ? op_conv1d
            : axes == 2 ? op_conv2d
                        : op_conv3d)(input, tensors[0], tensors[1], shape_ints(&settings->stride),
                                     padding, shape_ints(&settings->dilation), settings->groups);
}

static Tensor *transposed_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Convolution *settings = SETTINGS(Convolution, module);
    int axes = settings->stride.ndim;
    return (axes == 1   ? op_conv_transpose1d
            : axes == 2 ? op_conv_transpose2d
                        : op_conv_transpose3d)(
        input, tensors[0], tensors[1], shape_ints(&settings->stride),
        shape_ints(&settings->padding), shape_ints(&settings->output_padding), settings->groups,
        shape_ints(&settings->dilation));
}

static Module *convolution_new(const ConvolutionOptions *options)
{
    static const Layer layers[2][3] = {{{"conv1d", CAST_REDUCED, convolution_forward},
                                        {"conv2d", CAST_REDUCED, convolution_forward},
                                        {"conv3d", CAST_REDUCED, convolution_forward}},
                                       {{"conv_transpose1d", CAST_REDUCED, transposed_forward},
                                        {"conv_transpose2d", CAST_REDUCED, transposed_forward},
                                        {"conv_transpose3d", CAST_REDUCED, transposed_forward}}};
    int dims = options->dims;
    bool is_transposed = options->output_padding.at != NULL;
    int64_t in = options->in_channels, out = options->out_channels, groups = options->groups;
    Convolution settings = {take_per_dimension(options->stride, dims, 1, "stride"),
                            take_per_dimension(options->padding, dims, 0, "padding"),
                            take_per_dimension(options->dilation, dims, 1, "dilation"),
                            take_per_dimension(is_transposed ? options->output_padding : INTS(0),
                                               dims, 0, "output_padding"),
                            groups,
                            options->padding_mode};
    Shape shape = take_per_dimension(options->kernel_size, dims, 1, "kernel_size");
    check_at_least(in, 0, "in_channels");
    check_at_least(out, 0, "out_channels");
    if (check_at_least(groups, 1, "groups") && (in % groups != 0 || out % groups != 0))
        fail(WK_ERROR_VALUE,
             "in_channels (%" PRId64 ") and out_channels (%" PRId64 ") must be divisible by groups "
             "(%" PRId64 ")",
             in, out, groups);
    if (failed())
        return NULL;
    shape_insert(&shape, 0, is_transposed ? in : out);
    shape_insert(&shape, 1, (is_transposed ? out : in) / groups);
    return with_weight_and_bias(
        module_new(&layers[is_transposed][dims - 1], &settings, sizeof settings),
        placed(options->placement, shape_ints(&shape), true),
        placed(options->placement, INTS(out), options->bias));
}

Module *op_nn_conv1d(int64_t in_channels, int64_t out_channels, Ints kernel_size, Ints stride,
                     Ints padding, Ints dilation, int64_t groups, bool bias, int padding_mode,
                     Device *device, DType dtype)
{
    return convolution_new(&(ConvolutionOptions){1, in_channels, out_channels, groups, kernel_size,
                                                 stride, padding, dilation, NO_INTS, padding_mode,
                                                 bias, (Placement){device, dtype}});
}

Module *op_nn_conv2d(int64_t in_channels, int64_t out_channels, Ints kernel_size, Ints stride,
                     Ints padding, Ints dilation, int64_t groups, bool bias, int padding_mode,
                     Device *device, DType dtype)
{
    return convolution_new(&(ConvolutionOptions){2, in_channels, out_channels, groups, kernel_size,
                                                 stride, padding, dilation, NO_INTS, padding_mode,
                                                 bias, (Placement){device, dtype}});
}

Module *op_nn_conv3d(int64_t in_channels, int64_t out_channels, Ints kernel_size, Ints stride,
                     Ints padding, Ints dilation, int64_t groups, bool bias, int padding_mode,
                     Device *device, DType dtype)
{
    return convolution_new(&(ConvolutionOptions){3, in_channels, out_channels, groups, kernel_size,
                                                 stride, padding, dilation, NO_INTS, padding_mode,
                                                 bias, (Placement){device, dtype}});
}

Module *op_nn_conv_transpose1d(int64_t in_channels, int64_t out_channels, Ints kernel_size,
                               Ints stride, Ints padding, Ints output_padding, int64_t groups,
                               bool bias, Ints dilation, Device *device, DType dtype)
{
    return convolution_new(&(ConvolutionOptions){
        1, in_channels, out_channels, groups, kernel_size, stride, padding, dilation,
        output_padding, WK_PADDING_MODE_ZEROS, bias, (Placement){device, dtype}});
}

Module *op_nn_conv_transpose2d(int64_t in_channels, int64_t out_channels, Ints kernel_size,
                               Ints stride, Ints padding, Ints output_padding, int64_t groups,
                               bool bias, Ints dilation, Device *device, DType dtype)
{
    return convolution_new(&(ConvolutionOptions){
        2, in_channels, out_channels, groups, kernel_size, stride, padding, dilation,
        output_padding, WK_PADDING_MODE_ZEROS, bias, (Placement){device, dtype}});
}

Module *op_nn_conv_transpose3d(int64_t in_channels, int64_t out_channels, Ints kernel_size,
                               Ints stride, Ints padding, Ints output_padding, int64_t groups,
                               bool bias, Ints dilation, Device *device, DType dtype)
{
    return convolution_new(&(ConvolutionOptions){
        3, in_channels, out_channels, groups, kernel_size, stride, padding, dilation,
        output_padding, WK_PADDING_MODE_ZEROS, bias, (Placement){device, dtype}});
}

typedef struct Embedding {
    MaybeInt padding_idx;
    MaybeReal max_norm;
    double norm_type;
    bool scale_grad_by_freq;
} Embedding;

void op_reset_embedding(Tensor *weight, MaybeInt padding_idx)
{
    check_ndim(weight, 2, 2, "weight");
    Tensor *padding =
        padding_idx.is_present ? op_select(tensor_alias(weight), 0, padding_idx.value) : NULL;
    op_init_normal_(weight, 0, 1, NULL);
    if (padding)
        op_init_zeros_(padding);
}

static Tensor *embedding_forward(const Module *module, Tensor *input, Tensor *const *tensors)
{
    const Embedding *settings = SETTINGS(Embedding, module);
    return op_embedding(input, tensors[0], settings->padding_idx, settings->max_norm,
                        settings->norm_type, settings->scale_grad_by_freq);
}

Module *op_nn_embedding(int64_t num_embeddings, int64_t embedding_dim, MaybeInt padding_idx,
                        MaybeReal max_norm, double norm_type, bool scale_grad_by_freq,
                        Device *device, DType dtype)
{
    static const Layer layer = {"embedding", CAST_NOTHING, embedding_forward};
    Embedding settings = {padding_idx, max_norm, norm_type, scale_grad_by_freq};
    check_at_least(num_embeddings, 0, "num_embeddings");
    check_at_least(embedding_dim, 0, "embedding_dim");
    Module *module = module_new(&layer, &settings, sizeof settings);
    Tensor *weight = placed((Placement){device, dtype}, INTS(num_embeddings, embedding_dim), true);
    op_reset_embedding(module_add_parameter(module, "weight", weight), padding_idx);
    return module;
}
