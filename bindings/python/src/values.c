/* From Python objects to the values that wick takes. */
#include "binding.h"

static int refuse(PyObject *object, const char *expected)
{
    PyErr_Format(PyExc_TypeError, "expected %s, not %s", expected, Py_TYPE(object)->tp_name);
    return 0;
}

int parse_tensor(PyObject *object, void *tensor)
{
    if (!is_tensor(object))
        return refuse(object, "a Tensor");
    *(wk_tensor *)tensor = handle_of(object);
    return 1;
}

int parse_optional_tensor(PyObject *object, void *tensor)
{
    *(wk_tensor *)tensor = WK_NONE;
    return object == Py_None || parse_tensor(object, tensor);
}

int parse_handle(PyObject *object, void *bits)
{
    if (!Py_IS_TYPE(object, &handle_type))
        return refuse(object, "a handle");
    *(uint64_t *)bits = ((HandleObject *)object)->bits;
    return 1;
}

wk_dtype dtype_from(PyObject *object)
{
    for (wk_dtype dtype = DTYPE_END - 1; dtype >= WK_BOOL; dtype--) {
        if (object == PyTuple_GET_ITEM(classes.dtypes, dtype))
            return dtype;
    }
    if (object == (PyObject *)&PyFloat_Type)
        return WK_FLOAT64;
    if (object == (PyObject *)&PyLong_Type)
        return WK_INT64;
    return object == (PyObject *)&PyBool_Type ? WK_BOOL : 0;
}

int parse_dtype(PyObject *object, void *dtype)
{
    *(wk_dtype *)dtype = dtype_from(object);
    return *(wk_dtype *)dtype || object == Py_None || refuse(object, "a dtype");
}

static int builtin_number(PyObject *object, wk_tensor *number)
{
    if (PyFloat_Check(object)) {
        *number = wk_real(PyFloat_AS_DOUBLE(object));
    } else if (PyBool_Check(object)) {
        *number = wk_boolean(object == Py_True);
    } else if (PyLong_Check(object)) {
        int64_t value = PyLong_AsLongLong(object);
        if (value == -1 && PyErr_Occurred())
            return -1;
        *number = wk_integer(value);
    } else {
        return 0;
    }
    return check_handle(number->bits) ? 1 : -1;
}

int number_from(PyObject *object, wk_tensor *number)
{
    int found = builtin_number(object, number);
    bool is_numpy_scalar = !found && PyNumber_Check(object) && PyObject_CheckBuffer(object) &&
                           !PySequence_Check(object);
    if (!is_numpy_scalar)
        return found;
    PyObject *item = PyObject_CallMethod(object, "item", NULL);
    found = item ? builtin_number(item, number) : -1;
    Py_XDECREF(item);
    return found;
}

PyObject *call_with_int(wk_status (*function)(int64_t), PyObject *argument)
{
    int64_t value = PyLong_AsLongLong(argument);
    return PyErr_Occurred() ? NULL : none_or_raise(function(value));
}

PyObject *ask_for_int(wk_status (*question)(int64_t *), PyObject *(*convert)(long))
{
    int64_t answer = 0;
    return check(question(&answer)) ? convert(answer) : NULL;
}

/* A tuple keeps the tensors alive even if another thread changes the caller's list. */
bool tensor_array_from(PyObject *sequence, bool allows_none, TensorArray *array)
{
    array->items = PySequence_Tuple(sequence);
    if (!array->items)
        return false;
    array->count = PyTuple_GET_SIZE(array->items);
    array->at = PyMem_New(wk_tensor, array->count);
    if (!array->at)
        return PyErr_NoMemory();
    for (int64_t i = 0; i < array->count; i++) {
        PyObject *item = PyTuple_GET_ITEM(array->items, i);
        if (!(allows_none ? parse_optional_tensor : parse_tensor)(item, &array->at[i]))
            return false;
    }
    return true;
}

void tensor_array_free(TensorArray *array)
{
    Py_XDECREF(array->items);
    PyMem_Free(array->at);
}
