/* The base of nn.Module. It makes a call in C, which spares each layer a Python frame. */
#include "binding.h"

static PyObject *has_hooks_name, *forward_name, *hooked_name;

static PyObject *forwarder_call(PyObject *self, PyObject *args, PyObject *kwargs)
{
    PyObject *has_hooks =
        capture_watch_module(self) ? PyObject_GetAttr(self, has_hooks_name) : NULL;
    if (!has_hooks)
        return NULL;
    PyObject *method = PyObject_GetAttr(self, has_hooks == Py_False ? forward_name : hooked_name);
    Py_DECREF(has_hooks);
    PyObject *result = method ? PyObject_Call(method, args, kwargs) : NULL;
    Py_XDECREF(method);
    return result;
}

/* A heap type with no members of its own, so that subclasses pickle, and mix with other bases, as
 * if it were written in Python. */
bool forwarder_add_to(PyObject *module)
{
    union {
        ternaryfunc function;
        void *pointer;
    } call = {forwarder_call};
    PyType_Spec spec = {"wick._C.Forwarder", .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                        .slots = (PyType_Slot[]){{Py_tp_call, call.pointer}, {0}}};
    has_hooks_name = PyUnicode_InternFromString("_has_hooks");
    forward_name = PyUnicode_InternFromString("forward");
    hooked_name = PyUnicode_InternFromString("_call_with_hooks");
    PyObject *type = has_hooks_name && forward_name && hooked_name ? PyType_FromSpec(&spec) : NULL;
    bool is_added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return is_added;
}
