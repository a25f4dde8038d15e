/* From an elementwise operation's inputs to its launch and its record. */
#include "ops/pointwise.h"

/* The dtype that the inputs are promoted to. */
static DType common_type(const Pointwise *operation, Tensors inputs)
{
    int skipped = operation->domain == CHOICE;
    DType dtype = result_type((Tensors){inputs.at + skipped, inputs.count - skipped});
    if (operation->domain == NOT_BOOL && dtype == WK_BOOL)
        fail(WK_ERROR_TYPE,
             "%s is not defined for bool tensors; use a logical operation, or "
             "convert them to a number type",
             operation->name);
    if (operation->domain == ONLY_FLOAT && !dtype_is_float(dtype))
        fail(WK_ERROR_TYPE, "%s needs floating-point tensors, not %s; convert them first",
             operation->name, dtype_name(dtype));
    if (operation->domain == NOT_FLOAT && dtype_is_float(dtype))
        fail(WK_ERROR_TYPE, "%s needs integer or bool tensors, not %s; convert them first",
             operation->name, dtype_name(dtype));
    return operation->domain == AS_FLOAT ? dtype_as_float(dtype) : dtype;
}

/* The first of the inputs that has the result's shape, or else NULL with that shape in `shape`. */
static const Tensor *broadcast(Tensors inputs, Shape *shape)
{
    const Tensor *widest = inputs.at[0];
    bool is_widest = true;
    for (int64_t i = 1; i < inputs.count && is_widest; i++) {
        if (shape_expands_to(shape_of(inputs.at[i]), shape_of(widest)))
            continue;
        is_widest = shape_expands_to(shape_of(widest), shape_of(inputs.at[i]));
        widest = inputs.at[i];
    }
    if (is_widest)
        return widest;
    shape->ndim = 0;
    for (int64_t i = 0; i < inputs.count; i++)
        shape_broadcast(shape, shape_of(inputs.at[i]));
    return NULL;
}

static Device *common_device(Tensors inputs)
{
    for (int64_t i = 0; i < inputs.count; i++) {
        if (!tensor_is_host_scalar(inputs.at[i]))
            return device_of(inputs.at[i]);
    }
    return &cpu_device;
}

/* Fills `saved` with what the wanted gradients read, except for the result, and returns whether
 * they read that. An input that `into` is about to overwrite is cloned. */
static bool choose_saved(const Pointwise *operation, const Tensor *into, Tensors inputs,
                         Tensor **saved)
{
    int needs = 0;
    for (int64_t i = 0; i < inputs.count; i++)
        needs |= is_tracked(inputs.at[i]) ? operation->needs[i] : 0;
    for (int64_t i = 0; i < inputs.count; i++) {
        saved[i] = needs >> i & 1 ? inputs.at[i] : NULL;
        if (saved[i] && into &&
            (saved[i]->storage == into->storage || tensors_overlap(saved[i], into)))
            saved[i] = op_clone(saved[i]);
    }
    return needs & NEEDS_RESULT;
}

/* Integer division can fault half way through, which would spoil a tensor being written in place.
 */
static bool may_fault(Formula formula)
{
    return formula >= FORMULA_INTEGER_DIV_TRUNC && formula <= FORMULA_INTEGER_REMAINDER;
}

static Tensor *apply(const Pointwise *operation, Tensor *into, Tensors inputs)
{
    DType common = common_type(operation, inputs);
    DType dtype = operation->domain == PREDICATE ? WK_BOOL : common;
    Shape shape;
    const Tensor *like = broadcast(inputs, &shape);
    bool is_recorded = dtype_is_float(dtype) && any_is_tracked(inputs);
    Tensor *out, *saved[MAX_FORMULA_INPUTS + 1];
    if (into) {
        check_fits_in_place(into, like ? shape_of(like) : shape_ints(&shape), dtype);
        is_recorded = tape_begin_write(into, inputs);
        out = is_recorded ? tensor_alias(into) : into;
    } else {
        out = like ? tensor_new_like(like, dtype, common_device(inputs))
                   : tensor_new(shape_ints(&shape), dtype, common_device(inputs));
    }
    if (is_recorded)
        saved[inputs.count] = choose_saved(operation, into, inputs, saved) ? out : NULL;
    bool is_logic = operation->domain == PREDICATE && common == WK_BOOL; /* float32 is quicker */
    run_map(operation->formula, is_logic ? WK_FLOAT32 : common, out, inputs);
    if (!is_recorded)
        return out;
    RECORD(operation->name, operation->backward, TENSORS(out), inputs, {saved, inputs.count + 1});
    return into ? tape_end_write(into, out) : out;
}

Tensor *pointwise(const Pointwise *operation, Tensor *into, Tensors inputs)
{
    if (into && (may_fault(operation->formula) || operation->domain == PREDICATE))
        return in_place_result(into, apply(operation, NULL, inputs));
    return apply(operation, into, inputs);
}

void check_either_is_tensor(const Tensor *input, const Tensor *other)
{
    if (input->is_number && other->is_number)
        fail(WK_ERROR_TYPE, "both operands are plain numbers; make one of them a tensor");
}

Tensor *map(Formula formula, Tensors inputs)
{
    Tensor *out = tensor_new_like(inputs.at[0], inputs.at[0]->dtype, device_of(inputs.at[0]));
    run_map(formula, out->dtype, out, inputs);
    return out;
}

Tensor *map_grad(const Backward *step, Formula formula, Tensors inputs)
{
    if (!step->may_overwrite_grad)
        return map(formula, inputs);
    run_map(formula, step->grad->dtype, step->grad, inputs);
    return step->grad;
}
