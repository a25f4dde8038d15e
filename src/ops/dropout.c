/* Dropout of elements and of channels. The mask that is kept for backward takes a byte each. */
#include "ops/dropout.h"

#include "ops/layer.h"
#include "ops/pointwise.h"

static BackwardFunction masked_backward;

/* `input * is_kept * factor` in one pass. */
static Tensor *masked(Tensor *into, Tensor *input, Tensor *is_kept, Tensor *factor)
{
    static const Pointwise operation = {
        "dropout", FORMULA_ADDCMUL, ONLY_FLOAT, masked_backward, {0, NEEDS_C | NEEDS_D}};
    return pointwise(&operation, into, TENSORS(integer(0), input, is_kept, factor));
}

static void masked_backward(const Backward *step)
{
    step->input_grads[1] = masked(NULL, step->grad, step->saved[2], step->saved[3]);
}

Tensor *dropout_mask(Ints shape, double p, Device *device)
{
    Tensor *is_kept = tensor_new(shape, WK_BOOL, device);
    run_random(DRAW_BERNOULLI, is_kept, NULL, real(1 - p), real(1));
    return is_kept;
}

Tensor *dropout_apply(Tensor *into, Tensor *input, Tensor *is_kept, double p)
{
    return masked(into, input, is_kept, real(dropout_scale(p)));
}

/* Draws once for each position in the first `drawn_dims` dimensions. */
static Tensor *drop(Tensor *into, Tensor *input, double p, bool training, int drawn_dims)
{
    if (!check_probability(p, "the dropout probability p"))
        return tensor_failed();
    if (!training || p == 0)
        return input;
    check_float(input, "input");
    if (into) /* a refusal must come before the generator moves on */
        tape_begin_write(into, TENSORS(input));
    Shape shape = shape_from(shape_of(input));
    for (int dim = drawn_dims; dim < shape.ndim; dim++)
        shape.at[dim] = 1;
    return dropout_apply(into, input, dropout_mask(shape_ints(&shape), p, device_of(input)), p);
}

Tensor *op_dropout_into(Tensor *into, Tensor *input, double p, bool training)
{
    return drop(into, input, p, training, input->ndim);
}

Tensor *op_dropout1d_into(Tensor *into, Tensor *input, double p, bool training)
{
    if (!check_ndim(input, 2, 3, "input"))
        return tensor_failed();
    return drop(into, input, p, training, input->ndim - 1);
}

Tensor *op_dropout2d_into(Tensor *into, Tensor *input, double p, bool training)
{
    check_ndim(input, 2, MAX_DIMS, "input");
    return drop(into, input, p, training, 2);
}

Tensor *op_dropout3d_into(Tensor *into, Tensor *input, double p, bool training)
{
    if (!check_ndim(input, 4, 5, "input"))
        return tensor_failed();
    return drop(into, input, p, training, input->ndim - 3);
}
