/* Activations and dropout: layers that only remember an operation and its settings. */
#include "nn/module.h"

/* One of the functions is set, and is called with the members below it. */
typedef struct Activation {
    Tensor *(*plain)(Tensor *input);
    Tensor *(*with_real)(Tensor *input, double first);
    Tensor *(*with_reals)(Tensor *input, double first, double second);
    Tensor *(*while_training)(Tensor *input, double first, bool training);
    double first, second;
} Activation;

static Tensor *activation_forward(const Module *module, Tensor *input,
                                  Tensor *const *tensors UNUSED)
{
    const Activation *activation = SETTINGS(Activation, module);
    if (activation->plain)
        return activation->plain(input);
    if (activation->with_real)
        return activation->with_real(input, activation->first);
    if (activation->with_reals)
        return activation->with_reals(input, activation->first, activation->second);
    return activation->while_training(input, activation->first, module->is_training);
}

static Module *activation_new(const Layer *layer, Activation activation)
{
    return module_new(layer, &activation, sizeof activation);
}

Module *op_nn_relu(void)
{
    static const Layer layer = {"relu", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.plain = op_relu});
}

Module *op_nn_sigmoid(void)
{
    static const Layer layer = {"sigmoid", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.plain = op_sigmoid});
}

Module *op_nn_tanh(void)
{
    static const Layer layer = {"tanh", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.plain = op_tanh});
}

Module *op_nn_silu(void)
{
    static const Layer layer = {"silu", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.plain = op_silu});
}

Module *op_nn_selu(void)
{
    static const Layer layer = {"selu", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.plain = op_selu});
}

Module *op_nn_mish(void)
{
    static const Layer layer = {"mish", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.plain = op_mish});
}

Module *op_nn_leaky_relu(double negative_slope)
{
    static const Layer layer = {"leaky_relu", CAST_NOTHING, activation_forward};
    return activation_new(&layer,
                          (Activation){.with_real = op_leaky_relu, .first = negative_slope});
}

Module *op_nn_elu(double alpha)
{
    static const Layer layer = {"elu", CAST_NOTHING, activation_forward};
    return activation_new(&layer, (Activation){.with_real = op_elu, .first = alpha});
}

Module *op_nn_softplus(double beta, double threshold)
{
    static const Layer layer = {"softplus", CAST_NOTHING, activation_forward};
    return activation_new(&layer,
                          (Activation){.with_reals = op_softplus, .first = beta, threshold});
}

Module *op_nn_dropout(double p)
{
    static const Layer layer = {"dropout", CAST_NOTHING, activation_forward};
    check_probability(p, "p");
    return activation_new(&layer, (Activation){.while_training = op_dropout, .first = p});
}

Module *op_nn_dropout2d(double p)
{
    static const Layer layer = {"dropout2d", CAST_NOTHING, activation_forward};
    check_probability(p, "p");
    return activation_new(&layer, (Activation){.while_training = op_dropout2d, .first = p});
}

static Tensor *gelu_forward(const Module *module, Tensor *input, Tensor *const *tensors UNUSED)
{
    return op_gelu(input, *SETTINGS(int, module));
}

Module *op_nn_gelu(int approximate)
{
    static const Layer layer = {"gelu", CAST_NOTHING, gelu_forward};
    return module_new(&layer, &approximate, sizeof approximate);
}

static Tensor *prelu_forward(const Module *module UNUSED, Tensor *input, Tensor *const *tensors)
{
    return op_prelu(input, tensors[0]);
}

Module *op_nn_prelu(int64_t num_parameters, double init, Device *device, DType dtype)
{
    static const Layer layer = {"prelu", CAST_REDUCED, prelu_forward};
    check_at_least(num_parameters, 1, "num_parameters");
    Module *module = module_new(&layer, NULL, 0);
    Tensor *weight = placed((Placement){device, dtype}, INTS(num_parameters), true);
    op_init_constant_(module_add_parameter(module, "weight", weight), real(init));
    return module;
}

static Tensor *softmax_forward(const Module *module, Tensor *input, Tensor *const *tensors UNUSED)
{
    return op_softmax(input, *SETTINGS(int64_t, module), 0);
}

Module *op_nn_softmax(int64_t dim)
{
    static const Layer layer = {"softmax", CAST_FLOAT32, softmax_forward};
    return module_new(&layer, &dim, sizeof dim);
}

static Tensor *log_softmax_forward(const Module *module, Tensor *input,
                                   Tensor *const *tensors UNUSED)
{
    return op_log_softmax(input, *SETTINGS(int64_t, module), 0);
}

Module *op_nn_log_softmax(int64_t dim)
{
    static const Layer layer = {"log_softmax", CAST_FLOAT32, log_softmax_forward};
    return module_new(&layer, &dim, sizeof dim);
}
