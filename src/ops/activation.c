/* Elementwise activations. Each gradient is one kernel, unless it is itself to be differentiated.
 */
#include "ops/pointwise.h"

static void relu_backward(const Backward *step)
{
    Tensor *grad = step->grad, *result = saved_result(step);
    step->input_grads[0] = grad_is_enabled() ? op_where(op_le(result, integer(0)), integer(0), grad)
                                             : map(FORMULA_RELU_GRAD, TENSORS(grad, result));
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
    step->input_grads[0] = grad_is_enabled() ? mul(grad, mul(result, sub(integer(1), result)))
                                             : map(FORMULA_SIGMOID_GRAD, TENSORS(grad, result));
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
    step->input_grads[0] = grad_is_enabled() ? mul(grad, sub(integer(1), op_square(result)))
                                             : map(FORMULA_TANH_GRAD, TENSORS(grad, result));
}

Tensor *op_tanh_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {
        "tanh", FORMULA_TANH, AS_FLOAT, tanh_backward, {NEEDS_RESULT}};
    return pointwise(&operation, into, TENSORS(input));
}
