/* Keeping values within bounds. */
#include "ops/pointwise.h"

typedef Tensor *Comparison(Tensor *input, Tensor *other);

static void share_on_ties(const Backward *step, Comparison *loses)
{
    Tensor *const *saved = step->saved;
    Tensor *share = op_where(op_eq(saved[0], saved[1]), scale(step->grad, 0.5), step->grad);
    for (int i = 0; i < 2; i++) {
        if (step->needs[i])
            step->input_grads[i] = op_where(loses(saved[i], saved[1 - i]), integer(0), share);
    }
}

static void maximum_backward(const Backward *step)
{
    share_on_ties(step, op_lt);
}

Tensor *op_maximum(Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"maximum",
                                        FORMULA_MAXIMUM,
                                        ANY_DTYPE,
                                        maximum_backward,
                                        {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    return pointwise(&operation, NULL, TENSORS(input, other));
}

static void minimum_backward(const Backward *step)
{
    share_on_ties(step, op_gt);
}

Tensor *op_minimum(Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"minimum",
                                        FORMULA_MINIMUM,
                                        ANY_DTYPE,
                                        minimum_backward,
                                        {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    return pointwise(&operation, NULL, TENSORS(input, other));
}

/* `inputs` are a tensor and its bounds, of which a number must fit the result. */
static Tensor *bounded(const Pointwise *operation, Tensor *into, Tensors inputs)
{
    for (int64_t i = 1; i < inputs.count; i++) {
        if (inputs.at[i]->is_number)
            check_number(inputs.at[i], result_type(inputs), "a bound");
    }
    return pointwise(operation, into, inputs);
}

/* Elsewhere a negative number stands for the uint8 that it wraps to, but here that would be no
 * bound at all. */
static void check_upper_bound(const Tensor *input, Tensor *max)
{
    if (input->dtype == WK_UINT8 && max->is_number && !dtype_is_float(max->dtype) &&
        tensor_item(max) < 0)
        fail(WK_ERROR_VALUE, "max is %g, but no uint8 is that small; convert the input first",
             tensor_item(max));
}

static void one_bound_backward(const Backward *step, Comparison *wins, Comparison *loses)
{
    Tensor *input = step->saved[0], *bound = step->saved[1];
    if (bound->is_number)
        step->input_grads[0] = keep_where(wins(input, bound), step->grad);
    else
        share_on_ties(step, loses);
}

static void clamp_min_backward(const Backward *step)
{
    one_bound_backward(step, op_gt, op_lt);
}

Tensor *op_clamp_min_into(Tensor *into, Tensor *input, Tensor *min)
{
    static const Pointwise operation = {"clamp_min",
                                        FORMULA_MAXIMUM,
                                        ANY_DTYPE,
                                        clamp_min_backward,
                                        {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    return bounded(&operation, into, TENSORS(input, min));
}

static void clamp_max_backward(const Backward *step)
{
    one_bound_backward(step, op_lt, op_gt);
}

Tensor *op_clamp_max_into(Tensor *into, Tensor *input, Tensor *max)
{
    static const Pointwise operation = {"clamp_max",
                                        FORMULA_MINIMUM,
                                        ANY_DTYPE,
                                        clamp_max_backward,
                                        {NEEDS_A | NEEDS_B, NEEDS_A | NEEDS_B}};
    check_upper_bound(input, max);
    return bounded(&operation, into, TENSORS(input, max));
}

Tensor *keep_between(Tensor *grad, Tensor *input, Tensor *low, Tensor *high)
{
    if (grad_is_enabled())
        return keep_where(op_logical_and(op_gt(input, low), op_lt(input, high)), grad);
    return map(FORMULA_CLAMP_GRAD, TENSORS(grad, input, low, high));
}

static void clamp_backward(const Backward *step)
{
    Tensor *grad = step->grad, *input = step->saved[0];
    Tensor *min = step->saved[1], *max = step->saved[2];
    if (min->is_number && max->is_number) {
        step->input_grads[0] = keep_between(grad, input, min, max);
        return;
    }
    Tensor *has_room = op_lt(min, max), *below = op_lt(input, min), *above = op_gt(input, max);
    Tensor *on_min = op_logical_and(has_room, op_eq(input, min));
    Tensor *on_max = op_logical_and(has_room, op_eq(input, max));
    Tensor *share = op_where(op_logical_or(on_min, on_max), scale(grad, 0.5), grad);
    if (step->needs[0])
        step->input_grads[0] = op_where(op_logical_or(below, above), integer(0), share);
    if (step->needs[1])
        step->input_grads[1] =
            keep_where(op_logical_or(on_min, op_logical_and(below, op_le(min, max))), share);
    if (step->needs[2])
        step->input_grads[2] =
            keep_where(op_logical_or(on_max, op_logical_or(above, op_lt(max, min))), share);
}

Tensor *op_clamp_into(Tensor *into, Tensor *input, Tensor *min, Tensor *max)
{
    enum { ALL = NEEDS_A | NEEDS_B | NEEDS_C };
    static const Pointwise operation = {
        "clamp", FORMULA_CLAMP, ANY_DTYPE, clamp_backward, {ALL, ALL, ALL}};
    if (min && max) {
        check_upper_bound(input, max);
        return bounded(&operation, into, TENSORS(input, min, max));
    }
    if (!min && !max)
        return fail_tensor(WK_ERROR_VALUE, "there is no bound; give min, max or both");
    return min ? op_clamp_min_into(into, input, min) : op_clamp_max_into(into, input, max);
}

static void nan_to_num_backward(const Backward *step)
{
    step->input_grads[0] = keep_where(op_isfinite(step->saved[0]), step->grad);
}

Tensor *op_nan_to_num_into(Tensor *into, Tensor *input, MaybeReal nan, MaybeReal posinf,
                           MaybeReal neginf)
{
    static const Pointwise operation = {
        "nan_to_num", FORMULA_NAN_TO_NUM, ONLY_FLOAT, nan_to_num_backward, {NEEDS_A}};
    if (!dtype_is_float(input->dtype))
        return into ? into : op_clone(input);
    double largest = dtype_largest(input->dtype);
    return pointwise(&operation, into,
                     TENSORS(input, real(nan.is_present ? nan.value : 0),
                             real(posinf.is_present ? posinf.value : largest),
                             real(neginf.is_present ? neginf.value : -largest)));
}
