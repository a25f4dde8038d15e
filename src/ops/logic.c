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

Tensor *op_bitwise_not_into(Tensor *into, Tensor *input)
{
    static const Pointwise operation = {"bitwise_not", FORMULA_BITWISE_XOR, NOT_FLOAT};
    Tensor *every_bit = input->dtype == WK_BOOL ? boolean(true) : integer(-1);
    return pointwise(&operation, into, TENSORS(input, every_bit));
}

Tensor *op_bitwise_and_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"bitwise_and", FORMULA_BITWISE_AND, NOT_FLOAT};
    return pointwise(&operation, into, TENSORS(input, other));
}

Tensor *op_bitwise_or_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"bitwise_or", FORMULA_BITWISE_OR, NOT_FLOAT};
    return pointwise(&operation, into, TENSORS(input, other));
}

Tensor *op_bitwise_xor_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"bitwise_xor", FORMULA_BITWISE_XOR, NOT_FLOAT};
    return pointwise(&operation, into, TENSORS(input, other));
}

Tensor *op_bitwise_left_shift_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"bitwise_left_shift", FORMULA_SHIFT_LEFT, NOT_FLOAT};
    return pointwise(&operation, into, TENSORS(input, other));
}

Tensor *op_bitwise_right_shift_into(Tensor *into, Tensor *input, Tensor *other)
{
    static const Pointwise operation = {"bitwise_right_shift", FORMULA_SHIFT_RIGHT, NOT_FLOAT};
    return pointwise(&operation, into, TENSORS(input, other));
}
