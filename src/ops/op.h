/* What the file of every family of operations includes: the other operations, the tape, the
 * primitives, and short names for what formulas use most. */
#ifndef WICK_OPS_OP_H
#define WICK_OPS_OP_H

#include "autograd/engine.h"
#include "autograd/tape.h"
#include "ops/ops_gen.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

extern const EngineOps engine_ops;

/* The dtype of an elementwise operation on these, ignoring NULL. Tensors with dimensions outrank
 * those without, which outrank numbers, except in category: an int64 tensor times 0.5 is float. */
DType result_type(Tensors tensors);

/* `input` itself if it has this dtype, else a recorded copy that has. */
Tensor *cast(Tensor *input, DType dtype);

/* `input`, or NULL, with half precision raised to float32, for a formula that should round once. */
static inline Tensor *widened(Tensor *input)
{
    return input && dtype_is_float(input->dtype) ? cast(input, dtype_for_arithmetic(input->dtype))
                                                 : input;
}

/* The same, except that integers become floating point too. */
static inline Tensor *widened_to_float(Tensor *input)
{
    return cast(input, dtype_for_arithmetic(dtype_as_float(input->dtype)));
}

/* These fail with a message about the argument `name`, and return whether the call is sound. They
 * pass a NULL tensor. */
bool check_float(const Tensor *tensor, const char *name);
bool check_ndim(const Tensor *tensor, int lowest, int highest, const char *name);
bool check_same_dtype(const Tensor *tensor, const char *name, const Tensor *other,
                      const char *other_name);

/* Fails unless a result of this shape and dtype can be written into `target`. */
bool check_fits_in_place(const Tensor *target, Ints shape, DType dtype);

/* Fails unless `value` is one value and, if it is a number, `dtype` can hold it. */
bool check_number(Tensor *value, DType dtype, const char *name);

/* Fails unless every value is from 0 to 1. It waits for the device, unless they are a number. */
bool check_probabilities(Tensor *values, const char *name);

/* Whether no element of `condition` is false. It waits for the device, so it is for checks. */
bool holds_everywhere(Tensor *condition);

static inline Tensor *add(Tensor *a, Tensor *b)
{
    return op_add(a, b, NULL);
}

static inline Tensor *sub(Tensor *a, Tensor *b)
{
    return op_sub(a, b, NULL);
}

static inline Tensor *mul(Tensor *a, Tensor *b)
{
    return op_mul(a, b);
}

static inline Tensor *divide(Tensor *a, Tensor *b)
{
    return op_div(a, b, WK_ROUNDING_NONE);
}

static inline Tensor *scale(Tensor *input, double factor)
{
    return op_mul(input, real(factor));
}

/* `input` where `condition` holds, and 0 elsewhere even if `input` is NaN there. */
static inline Tensor *keep_where(Tensor *condition, Tensor *input)
{
    return op_where(condition, input, boolean(false));
}

/* New zeros with the dtype and device of `like`. */
static inline Tensor *zeros_as(const Tensor *like, Ints shape)
{
    return tensor_full(shape, like->dtype, device_of(like), integer(0));
}

/* The gradient of an operation that is constant wherever it is differentiable. */
BackwardFunction zero_backward;

/* The gradient of an operation that only broadcasts or converts its one input. */
BackwardFunction identity_backward;

#endif
