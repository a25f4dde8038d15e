/* Layers that shrink or merge dimensions: pooling and flattening. */
#include "nn/module.h"

typedef struct Pool {
    Shape kernel_size, stride, padding, dilation;
    bool ceil_mode, count_include_pad;
} Pool;

static Module *pool_new(const Layer *layer, int dims, Ints kernel_size, Ints stride, Ints padding,
                        Ints dilation, bool ceil_mode, bool count_include_pad)
{
    Pool settings = {take_per_dimension(kernel_size, dims, 1, "kernel_size"),
                     take_per_dimension(stride.count ? stride : kernel_size, dims, 1, "stride"),
                     take_per_dimension(padding, dims, 0, "padding"),
                     take_per_dimension(dilation, dims, 1, "dilation"),
                     ceil_mode,
                     count_include_pad};
    return module_new(layer, &settings, sizeof settings);
}

static Tensor *max_forward(const Module *module, Tensor *input, Tensor *const *tensors UNUSED)
{
    const Pool *pool = SETTINGS(Pool, module);
    Results results = (pool->stride.ndim == 1 ? op_max_pool1d : op_max_pool2d)(
        input, shape_ints(&pool->kernel_size), shape_ints(&pool->stride),
        shape_ints(&pool->padding), shape_ints(&pool->dilation), pool->ceil_mode, false);
    return results.at[0];
}

Module *op_nn_max_pool1d(Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool ceil_mode)
{
    static const Layer layer = {"max_pool1d", CAST_NOTHING, max_forward};
    return pool_new(&layer, 1, kernel_size, stride, padding, dilation, ceil_mode, false);
}

Module *op_nn_max_pool2d(Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool ceil_mode)
{
    static const Layer layer = {"max_pool2d", CAST_NOTHING, max_forward};
    return pool_new(&layer, 2, kernel_size, stride, padding, dilation, ceil_mode, false);
}

static Tensor *average_forward(const Module *module, Tensor *input, Tensor *const *tensors UNUSED)
{
    const Pool *pool = SETTINGS(Pool, module);
    Ints size = shape_ints(&pool->kernel_size), stride = shape_ints(&pool->stride);
    Ints padding = shape_ints(&pool->padding);
    return size.count == 1 ? op_avg_pool1d(input, size, stride, padding, pool->ceil_mode,
                                           pool->count_include_pad)
                           : op_avg_pool2d(input, size, stride, padding, pool->ceil_mode,
                                           pool->count_include_pad, NO_INT);
}

Module *op_nn_avg_pool1d(Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                         bool count_include_pad)
{
    static const Layer layer = {"avg_pool1d", CAST_NOTHING, average_forward};
    return pool_new(&layer, 1, kernel_size, stride, padding, INTS(1), ceil_mode, count_include_pad);
}

Module *op_nn_avg_pool2d(Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                         bool count_include_pad)
{
    static const Layer layer = {"avg_pool2d", CAST_NOTHING, average_forward};
    return pool_new(&layer, 2, kernel_size, stride, padding, INTS(1), ceil_mode, count_include_pad);
}

static Module *adaptive_new(const Layer *layer, int dims, Ints output_size)
{
    Shape size = take_per_dimension(output_size, dims, 0, "output_size");
    return module_new(layer, &size, sizeof size);
}

static Tensor *adaptive_max_forward(const Module *module, Tensor *input,
                                    Tensor *const *tensors UNUSED)
{
    Ints size = shape_ints(SETTINGS(Shape, module));
    return (size.count == 1 ? op_adaptive_max_pool1d : op_adaptive_max_pool2d)(input, size, false)
        .at[0];
}

Module *op_nn_adaptive_max_pool1d(Ints output_size)
{
    static const Layer layer = {"adaptive_max_pool1d", CAST_NOTHING, adaptive_max_forward};
    return adaptive_new(&layer, 1, output_size);
}

Module *op_nn_adaptive_max_pool2d(Ints output_size)
{
    static const Layer layer = {"adaptive_max_pool2d", CAST_NOTHING, adaptive_max_forward};
    return adaptive_new(&layer, 2, output_size);
}

static Tensor *adaptive_average_forward(const Module *module, Tensor *input,
                                        Tensor *const *tensors UNUSED)
{
    Ints size = shape_ints(SETTINGS(Shape, module));
    return (size.count == 1 ? op_adaptive_avg_pool1d : op_adaptive_avg_pool2d)(input, size);
}

Module *op_nn_adaptive_avg_pool1d(Ints output_size)
{
    static const Layer layer = {"adaptive_avg_pool1d", CAST_NOTHING, adaptive_average_forward};
    return adaptive_new(&layer, 1, output_size);
}

Module *op_nn_adaptive_avg_pool2d(Ints output_size)
{
    static const Layer layer = {"adaptive_avg_pool2d", CAST_NOTHING, adaptive_average_forward};
    return adaptive_new(&layer, 2, output_size);
}

static Tensor *flatten_forward(const Module *module, Tensor *input, Tensor *const *tensors UNUSED)
{
    const int64_t *dims = SETTINGS(int64_t, module);
    return op_flatten(input, dims[0], dims[1]);
}

Module *op_nn_flatten(int64_t start_dim, int64_t end_dim)
{
    static const Layer layer = {"flatten", CAST_NOTHING, flatten_forward};
    const int64_t dims[] = {start_dim, end_dim};
    return module_new(&layer, dims, sizeof dims);
}
