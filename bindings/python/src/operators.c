/* Python's operators on tensors. */
#include "binding.h"

/* One side of an operator. */
typedef struct Side {
    wk_tensor handle;
    bool is_owned;
    PyObject *converted;
} Side;

/* Returns 1, or 0 if `object` is no tensor, number or array, or -1. */
static int side_from(PyObject *object, Side *side)
{
    if (!is_tensor(object)) {
        int found = number_from(object, &side->handle);
        side->is_owned = found > 0;
        if (found || !PyNumber_Check(object) || !PyObject_CheckBuffer(object))
            return found;
        object = side->converted = PyObject_CallOneArg(classes.as_tensor, object);
    }
    return object && parse_tensor(object, &side->handle) ? 1 : -1;
}

static void side_free(Side *side)
{
    if (side->is_owned)
        wk_release(side->handle);
    Py_XDECREF(side->converted);
}

/* Applies `make`, or else `update`, which writes into the left side. */
static PyObject *apply(PyObject *left, PyObject *right, wk_tensor (*make)(wk_tensor, wk_tensor),
                       wk_status (*update)(wk_tensor, wk_tensor))
{
    if (make && is_tensor(left) && is_tensor(right))
        return wrap_tensor(make(handle_of(left), handle_of(right)));
    Side a = {0}, b = {0};
    int found = side_from(left, &a);
    found = found > 0 ? side_from(right, &b) : found;
    PyObject *result = NULL;
    if (found == 0)
        result = Py_NewRef(Py_NotImplemented);
    else if (found > 0 && make)
        result = wrap_tensor(make(a.handle, b.handle));
    else if (found > 0 && check(update(a.handle, b.handle)))
        result = Py_NewRef(left);
    side_free(&a);
    side_free(&b);
    return result;
}

/* Defines the slots `name` and `name`_in_place from wk_`name`, given its remaining arguments. */
#define OPERATOR(name, arguments)                                            \
    static wk_tensor make_##name(wk_tensor a, wk_tensor b)                   \
    {                                                                        \
        return wk_##name arguments;                                          \
    }                                                                        \
    static wk_status update_##name(wk_tensor a, wk_tensor b)                 \
    {                                                                        \
        return wk_##name##_ arguments;                                       \
    }                                                                        \
    static PyObject *slot_##name(PyObject *left, PyObject *right)            \
    {                                                                        \
        return apply(left, right, make_##name, NULL);                        \
    }                                                                        \
    static PyObject *slot_##name##_in_place(PyObject *left, PyObject *right) \
    {                                                                        \
        return apply(left, right, NULL, update_##name);                      \
    }

OPERATOR(add, (a, b, NULL))
OPERATOR(sub, (a, b, NULL))
OPERATOR(mul, (a, b))
OPERATOR(div, (a, b, NULL))
OPERATOR(floor_divide, (a, b))
OPERATOR(remainder, (a, b))
OPERATOR(pow, (a, b))
OPERATOR(bitwise_and, (a, b))
OPERATOR(bitwise_or, (a, b))
OPERATOR(bitwise_xor, (a, b))
OPERATOR(bitwise_left_shift, (a, b))
OPERATOR(bitwise_right_shift, (a, b))

static PyObject *power(PyObject *left, PyObject *right, PyObject *modulus)
{
    return modulus == Py_None ? slot_pow(left, right) : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place(PyObject *left, PyObject *right, PyObject *modulus UNUSED)
{
    return slot_pow_in_place(left, right);
}

static PyObject *matrix_multiply(PyObject *left, PyObject *right)
{
    return apply(left, right, wk_matmul, NULL);
}

PyObject *tensor_compare(PyObject *self, PyObject *other, int operation)
{
    static wk_tensor (*const comparisons[])(wk_tensor, wk_tensor) = {
        [Py_LT] = wk_lt, [Py_LE] = wk_le, [Py_EQ] = wk_eq,
        [Py_NE] = wk_ne, [Py_GT] = wk_gt, [Py_GE] = wk_ge};
    return apply(self, other, comparisons[operation], NULL);
}

static PyObject *negative(PyObject *self)
{
    return wrap_tensor(wk_neg(handle_of(self)));
}

static PyObject *positive(PyObject *self)
{
    return Py_NewRef(self);
}

static PyObject *absolute(PyObject *self)
{
    return wrap_tensor(wk_abs(handle_of(self)));
}

static PyObject *invert(PyObject *self)
{
    return wrap_tensor(wk_bitwise_not(handle_of(self)));
}

static int to_bool(PyObject *self)
{
    double value = 0;
    return check(wk_item(handle_of(self), &value)) ? value != 0 : -1;
}

static PyObject *to_float(PyObject *self)
{
    double value = 0;
    return check(wk_item(handle_of(self), &value)) ? PyFloat_FromDouble(value) : NULL;
}

static PyObject *to_int(PyObject *self)
{
    PyObject *item = tensor_item(self, NULL), *result = item ? PyNumber_Long(item) : NULL;
    Py_XDECREF(item);
    return result;
}

static PyObject *to_index(PyObject *self)
{
    wk_tensor_info info;
    if (!describe(self, &info))
        return NULL;
    if (info.numel == 1 && info.dtype <= WK_INT64)
        return to_int(self);
    PyErr_SetString(PyExc_TypeError, "only an integer tensor with one element can be an index");
    return NULL;
}

PyNumberMethods tensor_number_methods = {
    .nb_add = slot_add,
    .nb_inplace_add = slot_add_in_place,
    .nb_subtract = slot_sub,
    .nb_inplace_subtract = slot_sub_in_place,
    .nb_multiply = slot_mul,
    .nb_inplace_multiply = slot_mul_in_place,
    .nb_true_divide = slot_div,
    .nb_inplace_true_divide = slot_div_in_place,
    .nb_floor_divide = slot_floor_divide,
    .nb_inplace_floor_divide = slot_floor_divide_in_place,
    .nb_remainder = slot_remainder,
    .nb_inplace_remainder = slot_remainder_in_place,
    .nb_power = power,
    .nb_inplace_power = power_in_place,
    .nb_and = slot_bitwise_and,
    .nb_inplace_and = slot_bitwise_and_in_place,
    .nb_or = slot_bitwise_or,
    .nb_inplace_or = slot_bitwise_or_in_place,
    .nb_xor = slot_bitwise_xor,
    .nb_inplace_xor = slot_bitwise_xor_in_place,
    .nb_lshift = slot_bitwise_left_shift,
    .nb_inplace_lshift = slot_bitwise_left_shift_in_place,
    .nb_rshift = slot_bitwise_right_shift,
    .nb_inplace_rshift = slot_bitwise_right_shift_in_place,
    .nb_matrix_multiply = matrix_multiply,
    .nb_negative = negative,
    .nb_positive = positive,
    .nb_absolute = absolute,
    .nb_invert = invert,
    .nb_bool = to_bool,
    .nb_float = to_float,
    .nb_int = to_int,
    .nb_index = to_index,
};
