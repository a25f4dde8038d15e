/* Calling a captured step, and checking quickly that Python's objects are as a recording saw them.
 */
#include "binding.h"

/* The Python function of the call that this thread is making. */
static _Thread_local PyObject *step_function;

/* Who is told of each module that this thread calls, while it records a step. */
static _Thread_local PyObject *watcher;

bool capture_watch_module(PyObject *module)
{
    if (!watcher)
        return true;
    PyObject *result = PyObject_CallMethod(watcher, "module", "(O)", module);
    Py_XDECREF(result);
    return result;
}

static PyObject *get_watcher(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return Py_NewRef(watcher ? watcher : Py_None);
}

static PyObject *set_watcher(PyObject *module UNUSED, PyObject *replacement)
{
    PyObject *previous = watcher ? watcher : Py_NewRef(Py_None);
    watcher = replacement == Py_None ? NULL : Py_NewRef(replacement);
    return previous;
}

static bool append_all(wk_list outputs, PyObject *tensors)
{
    TensorArray array = {0};
    bool is_sound = tensor_array_from(tensors, true, &array);
    for (int64_t i = 0; is_sound && i < array.count; i++)
        is_sound = check(wk_list_append(outputs, array.at[i]));
    tensor_array_free(&array);
    return is_sound;
}

static wk_status run_step(void *context UNUSED, const wk_tensor *inputs, int64_t count,
                          wk_list outputs)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return WK_ERROR_CALLBACK;
    PyObject *function = step_function, *arguments = tuple_of_borrowed(inputs, count);
    PyObject *result = arguments ? PyObject_CallOneArg(function, arguments) : NULL;
    bool is_sound = result && append_all(outputs, result);
    Py_XDECREF(result);
    Py_XDECREF(arguments);
    PyGILState_Release(state);
    return is_sound ? WK_OK : WK_ERROR_CALLBACK;
}

static PyObject *capture_new(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return wrap_handle(wk_capture_new(run_step, NULL, NULL).bits);
}

static PyObject *capture_call(PyObject *module UNUSED, PyObject *args)
{
    wk_capture capture;
    PyObject *function, *inputs, *outputs = NULL;
    long long variant;
    TensorArray array = {0};
    if (PyArg_ParseTuple(args, "O&OOL", parse_handle, &capture.bits, &function, &inputs,
                         &variant) &&
        tensor_array_from(inputs, false, &array)) {
        PyObject *outer = step_function;
        step_function = function;
        outputs = wrap_list(wk_capture_call(capture, array.at, array.count, variant));
        step_function = outer;
    }
    tensor_array_free(&array);
    return outputs;
}

static PyObject *capture_replays(PyObject *module UNUSED, PyObject *handle)
{
    wk_capture capture;
    int64_t count;
    return parse_handle(handle, &capture.bits) && check(wk_capture_replays(capture, &count))
               ? PyLong_FromLongLong(count)
               : NULL;
}

/* Runs no Python code, so the containers cannot change under the checks below. */
static bool is_same(PyObject *now, PyObject *then)
{
    if (now == then)
        return true;
    if (!now || Py_TYPE(now) != Py_TYPE(then))
        return false;
    if (PyFloat_CheckExact(now)) {
        double a = PyFloat_AS_DOUBLE(now), b = PyFloat_AS_DOUBLE(then);
        return a == b && !signbit(a) == !signbit(b);
    }
    return (PyLong_CheckExact(now) || PyUnicode_CheckExact(now)) &&
           PyObject_RichCompareBool(now, then, Py_EQ) == 1;
}

static bool has_items(PyObject *container, PyObject *items)
{
    PyObject **then = PySequence_Fast_ITEMS(items);
    Py_ssize_t count = PyTuple_GET_SIZE(items), at = 0;
    if (PyCell_Check(container))
        return count == 1 && is_same(PyCell_GET(container), then[0]);
    if (PyList_Check(container)) {
        while (at < count && at < PyList_GET_SIZE(container) &&
               is_same(PyList_GET_ITEM(container, at), then[at]))
            at++;
        return at == count && at == PyList_GET_SIZE(container);
    }
    if (!PyDict_Check(container) || 2 * PyDict_GET_SIZE(container) != count)
        return false;
    PyObject *key, *value;
    for (; count > 0 && PyDict_Next(container, &at, &key, &value); then += 2) {
        if (!is_same(key, then[0]) || !is_same(value, then[1]))
            return false;
    }
    return true;
}

static bool holds(PyObject *fact)
{
    if (PyWeakref_CheckRefExact(fact)) {
        PyObject *referent = PyObject_CallNoArgs(fact);
        Py_XDECREF(referent);
        return referent && referent != Py_None;
    }
    Py_ssize_t size = PyTuple_Check(fact) ? PyTuple_GET_SIZE(fact) : 0;
    PyObject **parts = size > 0 ? PySequence_Fast_ITEMS(fact) : NULL;
    if (size == 2)
        return PyTuple_Check(parts[1]) && has_items(parts[0], parts[1]);
    return size == 3 && PyDict_Check(parts[0]) && PyUnicode_CheckExact(parts[1]) &&
           is_same(PyDict_GetItem(parts[0], parts[1]), parts[2]);
}

static PyObject *facts_hold(PyObject *module UNUSED, PyObject *facts)
{
    if (!PyList_Check(facts))
        return PyErr_Format(PyExc_TypeError, "expected a list of facts");
    Py_ssize_t at = 0;
    while (at < PyList_GET_SIZE(facts) && holds(PyList_GET_ITEM(facts, at)))
        at++;
    return PyBool_FromLong(at == PyList_GET_SIZE(facts));
}

PyMethodDef capture_functions[] = {
    {"capture_new", capture_new, METH_NOARGS, "A cache of one step's recordings."},
    {"capture_call", capture_call, METH_VARARGS, "Calls a function of tensors, or replays it."},
    {"capture_replays", capture_replays, METH_O, "How many calls have been replays."},
    {"get_watcher", get_watcher, METH_NOARGS, "The watcher of the step being recorded, or None."},
    {"set_watcher", set_watcher, METH_O, "Replaces it, and returns the previous one."},
    {"facts_hold", facts_hold, METH_O,
     "Whether each (container, its items), (dict, key, value) and weak reference still holds."},
    {0},
};
