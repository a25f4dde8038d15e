/* Activations. Each gradient is one kernel, unless it is itself to be differentiated. */
#include <math.h>

#include "base/position.h"
#include "ops/layer.h"
#include "ops/pointwise.h"

static void relu_backward(const Backward *step)
{
    Tensor *grad = step->grad, *result = saved_result(step);
    step->input_grads[0] = grad_is_enabled()
                               ? op_where(op_le(result, integer(0)), integer(0), grad)
                               : map_grad(step, FORMULA_RELU_GRAD, TENSORS(grad, result));
}

Tensor *op_relu_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "relu", FORMULA_RELU, NOT_BOOL, relu_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void sigmoid_backward(const Backward *step)
{
    Tensor *grad = step->grad, *result = saved_result(step);
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, mul(result, sub(integer(1), result)))
                               : map_grad(step, FORMULA_SIGMOID_GRAD, TENSORS(grad, result));
}

Tensor *op_sigmoid_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "sigmoid", FORMULA_SIGMOID, AS_FLOAT, sigmoid_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

static void tanh_backward(const Backward *step)
{
    Tensor *grad = step->grad, *result = saved_result(step);
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, sub(integer(1), op_square(result)))
                               : map_grad(step, FORMULA_TANH_GRAD, TENSORS(grad, result));
}

Tensor *op_tanh_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "tanh", FORMULA_TANH, AS_FLOAT, tanh_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}

/* An activation that is not defined for integers, whatever numbers follow its input. */
static Tensor *activate(const Pointwise *operation, Tensor *into, Tensors inputs)
{
    check_float(inputs.at[0], "input");
    return pointwise(operation, into, inputs);
}

static Tensor *is_positive(Tensor *input)
{
    return op_gt(input, integer(0));
}

/* It passes no gradient at 0, where PyTorch's second derivatives are those of the straight side. */
static Tensor *negative_part(Tensor *input)
{
    return op_where(op_ge(input, integer(0)), integer(0), input);
}

static void leaky_relu_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0], *slope = step->saved[1];
    if (step->needs[1])
        step->input_grads[1] = op_where(is_positive(input), integer(0), mul(grad, input));
    if (step->needs[0])
        step->input_grads[0] =
            grad_is_enabled()
                ? op_where(is_positive(input), grad, mul(grad, slope))
                : map_grad(step, FORMULA_LEAKY_RELU_GRAD, TENSORS(grad, input, slope));
}

Tensor *op_leaky_relu_into(Tensor *into, Tensor *input, double negative_slope)
{
    static const Pointwise operation = {
        "leaky_relu", FORMULA_LEAKY_RELU, ONLY_FLOAT, leaky_relu_backward, {NEEDS_A | NEEDS_B}};
    return activate(&operation, into, TENSORS(input, real(negative_slope)));
}

Tensor *op_prelu(Tensor *input, Tensor *weight)
{
    static const Pointwise operation = {
        "prelu", FORMULA_LEAKY_RELU, ONLY_FLOAT, leaky_relu_backward, {NEEDS_A | NEEDS_B, NEEDS_A}};
    check_same_dtype(weight, "weight", input, "input");
    check_ndim(weight, 0, 1, "weight");
    if (weight->numel != 1 && weight->numel != size_of(input, 1))
        fail(WK_ERROR_SHAPE,
             "weight has %" PRId64 " slopes but input %s has %" PRId64 " channels; give one slope, "
             "or one for each channel",
             weight->numel, SHAPE_TEXT(input), size_of(input, 1));
    weight =
        weight->numel == 1 ? op_reshape(weight, EMPTY_INTS) : along_channels(weight, input->ndim);
    return pointwise(&operation, NULL, TENSORS(input, weight));
}

static void elu_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    Tensor *depth = step->saved[1], *slope = step->saved[2];
    if (!grad_is_enabled()) {
        step->input_grads[0] = map_grad(step, FORMULA_ELU_GRAD, TENSORS(grad, input, depth, slope));
        return;
    }
    Tensor *curve = mul(op_exp(negative_part(input)), depth);
    step->input_grads[0] = mul(grad, op_where(is_positive(input), slope, curve));
}

static Tensor *scaled_elu(Tensor *into, Tensor *input, double alpha, double slope)
{
    static const Pointwise operation = {
        "elu", FORMULA_ELU, ONLY_FLOAT, elu_backward, {NEEDS_A | NEEDS_B | NEEDS_C}};
    return activate(&operation, into, TENSORS(input, real(alpha * slope), real(slope)));
}

Tensor *op_elu_into(Tensor *into, Tensor *input, double alpha)
{
    return scaled_elu(into, input, alpha, 1);
}

Tensor *op_selu_into(Tensor *into, Tensor *input)
{
    return scaled_elu(into, input, 1.6732632423543772848, 1.0507009873554804934);
}

static void celu_backward(const Backward *step)
{
    Tensor *below = divide(negative_part(widened(step->saved[0])), step->saved[1]);
    step->input_grads[0] = mul(step->grad, op_exp(below));
}

Tensor *op_celu(Tensor *input, double alpha)
{
    static const Pointwise operation = {
        "celu", FORMULA_CELU, ONLY_FLOAT, celu_backward, {NEEDS_A | NEEDS_B}};
    if (alpha == 0)
        fail(WK_ERROR_VALUE, "alpha is 0, but input is divided by it; use another value, or relu");
    return activate(&operation, NULL, TENSORS(input, real(alpha)));
}

static Tensor *gelu_slope(Tensor *input)
{
    Tensor *density = scale(op_exp(scale(op_square(input), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
    return op_addcmul(scale(op_erfc(scale(input, -M_SQRT1_2)), 0.5), input, density, NULL);
}

static void gelu_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, gelu_slope(input))
                               : map_grad(step, FORMULA_GELU_GRAD, TENSORS(grad, input));
}

/* The slope of x * sigmoid(f(x)), given f(x) and x * f'(x). */
static Tensor *gated_slope(Tensor *argument, Tensor *stretch)
{
    Tensor *gate = op_sigmoid(argument);
    return op_addcmul(gate, mul(gate, sub(integer(1), gate)), stretch, NULL);
}

static Tensor *gelu_tanh_slope(Tensor *input)
{
    Tensor *linear = scale(input, M_2_SQRTPI * M_SQRT2);
    Tensor *cubic = scale(mul(linear, op_square(input)), 0.044715);
    return gated_slope(add(linear, cubic), op_add(linear, cubic, integer(3)));
}

static void gelu_tanh_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, gelu_tanh_slope(input))
                               : map_grad(step, FORMULA_GELU_TANH_GRAD, TENSORS(grad, input));
}

Tensor *op_gelu(Tensor *input, int approximate)
{
    static const Pointwise forms[] = {
        [WK_APPROXIMATION_NONE] = {"gelu", FORMULA_GELU, ONLY_FLOAT, gelu_backward, {NEEDS_A}},
        [WK_APPROXIMATION_TANH] = {
            "gelu", FORMULA_GELU_TANH, ONLY_FLOAT, gelu_tanh_backward, {NEEDS_A}}};
    return pointwise(&forms[approximate], NULL, TENSORS(input));
}

static void silu_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, gated_slope(input, input))
                               : map_grad(step, FORMULA_SILU_GRAD, TENSORS(grad, input));
}

Tensor *op_silu_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"silu", FORMULA_SILU, ONLY_FLOAT, silu_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static Tensor *mish_slope(Tensor *input)
{
    Tensor *gate = op_tanh(op_softplus(input, 1, 20));
    return op_addcmul(gate, mul(input, op_sigmoid(input)), sub(integer(1), op_square(gate)), NULL);
}

static void mish_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, mish_slope(input))
                               : map_grad(step, FORMULA_MISH_GRAD, TENSORS(grad, input));
}

Tensor *op_mish_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"mish", FORMULA_MISH, ONLY_FLOAT, mish_backward, {NEEDS_A}};
    return pointwise(&operation, into, TENSORS(input));
}

static void softplus_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    Tensor *beta = step->saved[1], *threshold = step->saved[2];
    if (!grad_is_enabled()) {
        step->input_grads[0] =
            map_grad(step, FORMULA_SOFTPLUS_GRAD, TENSORS(grad, input, beta, threshold));
        return;
    }
    Tensor *scaled = mul(input, beta);
    step->input_grads[0] = op_where(op_gt(scaled, threshold), grad, mul(grad, op_sigmoid(scaled)));
}

Tensor *op_softplus(Tensor *input, double beta, double threshold)
{
    static const Pointwise operation = {
        "softplus", FORMULA_SOFTPLUS, ONLY_FLOAT, softplus_backward, {NEEDS_A | NEEDS_B | NEEDS_C}};
    return activate(&operation, NULL, TENSORS(input, real(beta), real(threshold)));
}

static void logsigmoid_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    step->input_grads[0] = grad_is_enabled()
                               ? mul(grad, op_sigmoid(op_neg(input)))
                               : map_grad(step, FORMULA_LOGSIGMOID_GRAD, TENSORS(grad, input));
}

Tensor *op_logsigmoid(Tensor *input)
{
    static const Pointwise operation = {
        "logsigmoid", FORMULA_LOGSIGMOID, ONLY_FLOAT, logsigmoid_backward, {NEEDS_A}};
    return pointwise(&operation, NULL, TENSORS(input));
}

static void softsign_backward(const Backward *step)
{
    Tensor *divisor = add(op_abs(step->saved[0]), integer(1));
    step->input_grads[0] = divide(divide(step->grad, divisor), divisor);
}

Tensor *op_softsign(Tensor *input)
{
    static const Pointwise operation = {
        "softsign", FORMULA_SOFTSIGN, AS_FLOAT, softsign_backward, {NEEDS_A}};
    return pointwise(&operation, NULL, TENSORS(input));
}

Tensor *op_tanhshrink(Tensor *input)
{
    return sub(input, op_tanh(input));
}

static void glu_backward(const Backward *step)
{
    Tensor *gate = op_sigmoid(step->saved[1]), *passed = mul(step->grad, gate);
    step->input_grads[0] = passed;
    step->input_grads[1] = mul(mul(passed, step->saved[0]), sub(integer(1), gate));
}

Tensor *op_glu(Tensor *input, int64_t dim)
{
    static const Pointwise operation = {
        "glu", FORMULA_GLU, ONLY_FLOAT, glu_backward, {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    int at = dim_wrap(dim, input->ndim);
    if (input->shape[at] % 2 != 0)
        return fail_tensor(
            WK_ERROR_SHAPE,
            "input has shape %s, but dimension %d is halved, so its size must be even",
            SHAPE_TEXT(input), shown_dim(at));
    check_float(input, "input");
    List *halves = op_chunk(input, 2, at);
    return pointwise(&operation, NULL, TENSORS(list_at(halves, 0), list_at(halves, 1)));
}
