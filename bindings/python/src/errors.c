/* From statuses to exceptions. */
#include "binding.h"

PyObject *raise_status(wk_status status)
{
    if (PyErr_Occurred())
        return NULL;
    const char *text = wk_error_message();
    int number = (int)wk_error_number();
    PyObject *message = PyUnicode_DecodeFSDefault(text); /* it may quote a path */
    if (!message)
        return NULL;
    /* Given an errno, OSError turns itself into FileNotFoundError and the like. */
    PyObject *error = status == WK_ERROR_FILE && number
                          ? PyObject_CallFunction(PyExc_OSError, "iO", number, message)
                          : PyObject_CallOneArg(PyTuple_GET_ITEM(classes.errors, status), message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_DECREF(message);
    return NULL;
}

bool check_handle(uint64_t bits)
{
    if (wk_failed((wk_tensor){bits}))
        return check(wk_handle_status(bits));
    if (!PyErr_Occurred())
        return true;
    wk_handle_release(bits);
    return false;
}
