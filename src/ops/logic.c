/* Logic on truth values and on the bits of integers. */
#include "ops/pointwise.h"

Tensor *op_logical_not_into(Tensor *into, Tensor *input)
{
    return op_eq_into(into, input, boolean(false));
}

Tensor *op_logical_and_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"logical_and", FORMULA_LOGICAL_AND, PREDICATE};
    return pointwise(&operation, into, TENSORS(input, other));
}

Tensor *op_logical_or_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"logical_or", FORMULA_LOGICAL_OR, PREDICATE};
    return pointwise(&operation, into, TENSORS(input, other));
}

Tensor *op_logical_xor_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"logical_xor", FORMULA_LOGICAL_XOR, PREDICATE};
    return pointwise(&operation, into, TENSORS(input, other));
}

/* Whether the logical operation, which is quicker, gives the same result. */
static bool are_masks(const Tensor *input, const Tensor *other)
{
    return input->dtype == WK_BOOL && other->dtype == WK_BOOL && !input->is_number;
}

static Tensor *on_bits(Formula formula, Tensor *into, Tensor *input, Tensor *other)
{
    check_either_is_tensor(input, other);
    return pointwise(&(Pointwise){"a bitwise operation", formula, NOT_FLOAT}, into,
                     TENSORS(input, other));
}

Tensor *op_bitwise_not_into(Tensor *into, Tensor *input)
{
    return op_bitwise_xor_into(into, input, input->dtype == WK_BOOL ? boolean(true) : integer(-1));
}

Tensor *op_bitwise_and_into(Tensor *into, Tensor *input, Tensor *other)
{
    if (are_masks(input, other))
        return op_logical_and_into(into, input, other);
    return on_bits(FORMULA_BITWISE_AND, into, input, other);
}

Tensor *op_bitwise_or_into(Tensor *into, Tensor *input, Tensor *other)
{
    if (are_masks(input, other))
        return op_logical_or_into(into, input, other);
    return on_bits(FORMULA_BITWISE_OR, into, input, other);
}

Tensor *op_bitwise_xor_into(Tensor *into, Tensor *input, Tensor *other)
{
    if (are_masks(input, other))
        return op_logical_xor_into(into, input, other);
    return on_bits(FORMULA_BITWISE_XOR, into, input, other);
}

Tensor *op_bitwise_left_shift_into(Tensor *into, Tensor *input, Tensor *other)
{
    return on_bits(FORMULA_SHIFT_LEFT, into, input, other);
}

Tensor *op_bitwise_right_shift_into(Tensor *into, Tensor *input, Tensor *other)
{
    return on_bits(FORMULA_SHIFT_RIGHT, into, input, other);
}
