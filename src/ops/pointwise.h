/* Elementwise operations: one formula, with broadcasting, promotion and the in-place form for free.
 *
 *     Tensor *op_exp_into(Tensor *into, Tensor *input)
 *     {
 *         static const Pointwise operation = {
 *             "exp", FORMULA_EXP, AS_FLOAT, exp_backward, {NEEDS_RESULT}};
 *         return pointwise(&operation, into, TENSORS(input));
 *     }
 */
#ifndef WICK_OPS_POINTWISE_H
#define WICK_OPS_POINTWISE_H

#include "ops/op.h"

/* Which dtypes an operation takes, and what it gives. */
typedef enum Domain {
    ANY_DTYPE,
    NOT_BOOL,
    ONLY_FLOAT,
    NOT_FLOAT,
    AS_FLOAT,  /* integers are promoted to the default dtype */
    PREDICATE, /* any dtype, with a bool result */
    CHOICE     /* as ANY_DTYPE, but the first input is a condition and takes no part in promotion */
} Domain;

enum { NEEDS_A = 1, NEEDS_B = 2, NEEDS_C = 4, NEEDS_D = 8, NEEDS_RESULT = 16 };

typedef struct Pointwise {
    const char *name;
    Formula formula;
    Domain domain;
    BackwardFunction *backward; /* NULL if the result is never floating point */

    /* What the gradient of each input reads. `saved` holds the inputs in order, then the result,
     * and is NULL for those that no wanted gradient reads. */
    uint8_t needs[MAX_FORMULA_INPUTS];
} Pointwise;

/* Applies `operation` and returns a new tensor, or writes the result into `into` if that is not
 * NULL and returns it. Numbers alone give the default dtype, so a formula should combine a number
 * with a tensor before it combines it with another number. */
Tensor *pointwise(const Pointwise *operation, Tensor *into, Tensors inputs);

static inline Tensor *saved_result(const Backward *step)
{
    return step->saved[step->input_count];
}

/* A saved input with the gradient's dtype, fit to go through a function on its own: a number would
 * otherwise be computed in the default dtype, and a narrower tensor in its own. */
static inline Tensor *saved_promoted(const Backward *step, int input)
{
    Tensor *saved = step->saved[input];
    DType dtype = step->grad->dtype;
    return op_to(saved, NULL, saved->is_number ? dtype_for_arithmetic(dtype) : dtype,
                 saved->is_number);
}

/* `grad` where `input` lies strictly between two numbers, and 0 elsewhere. */
Tensor *keep_between(Tensor *grad, Tensor *input, Tensor *low, Tensor *high);

/* Fails if both are numbers, for the operations that PyTorch does not define on those alone. */
void check_either_is_tensor(const Tensor *input, const Tensor *other);

/* One formula over tensors that broadcast to the first, with its dtype. It is not recorded: this is
 * for a fused gradient while gradients are off. */
Tensor *map(Formula formula, Tensors inputs);

/* The same for inputs that begin with the step's gradient, which the result may overwrite: call
 * it last. */
Tensor *map_grad(const Backward *step, Formula formula, Tensors inputs);

#endif
