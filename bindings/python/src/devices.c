/* Finding devices and asking about them. */
#include "binding.h"

static PyObject *device_count(PyObject *module UNUSED, PyObject *kind)
{
    int64_t id = PyLong_AsLongLong(kind), count = 0;
    return !PyErr_Occurred() && check(wk_device_count(id, &count)) ? PyLong_FromLongLong(count)
                                                                   : NULL;
}

static PyObject *device_info(PyObject *module UNUSED, PyObject *device)
{
    wk_device id = PyLong_AsLongLong(device);
    wk_device_info info = {.size = sizeof info};
    if (PyErr_Occurred() || !check(wk_get_device_info(id, &info)))
        return NULL;
    return Py_BuildValue("sssNNLLLLLs", info.name, info.driver, info.self_test,
                         PyBool_FromLong(info.is_usable), PyBool_FromLong(info.has_float64),
                         (long long)info.worker_pid, (long long)info.memory,
                         (long long)info.memory_in_use, (long long)info.memory_peak,
                         (long long)info.memory_cached, info.libraries);
}

static PyObject *device_empty_cache(PyObject *module UNUSED, PyObject *device)
{
    return call_with_int(wk_device_empty_cache, device);
}

static PyObject *synchronize(PyObject *module UNUSED, PyObject *device)
{
    return call_with_int(wk_synchronize, device);
}

static PyObject *get_allow_tf32(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return ask_for_int(wk_get_allow_tf32, PyBool_FromLong);
}

static PyObject *set_allow_tf32(PyObject *module UNUSED, PyObject *allow)
{
    return call_with_int(wk_set_allow_tf32, allow);
}

static PyObject *get_allow_convolution_tf32(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return ask_for_int(wk_get_allow_convolution_tf32, PyBool_FromLong);
}

static PyObject *set_allow_convolution_tf32(PyObject *module UNUSED, PyObject *allow)
{
    return call_with_int(wk_set_allow_convolution_tf32, allow);
}

static PyObject *parse_device(PyObject *module UNUSED, PyObject *args)
{
    const char *name;
    wk_device device = 0;
    return PyArg_ParseTuple(args, "s", &name) && check(wk_device_parse(name, &device))
               ? PyLong_FromLongLong(device)
               : NULL;
}

static PyObject *device_kind_name(PyObject *module UNUSED, PyObject *id)
{
    wk_device device = PyLong_AsLongLong(id);
    return PyErr_Occurred() ? NULL : Py_BuildValue("z", wk_device_kind_name(device));
}

PyMethodDef device_functions[] = {
    {"parse_device", parse_device, METH_VARARGS, "The number of a device with this name."},
    {"device_kind_name", device_kind_name, METH_O, "The kind of the device with this number."},
    {"device_count", device_count, METH_O, "How many devices there are of a kind."},
    {"device_info", device_info, METH_O, "The members of wk_device_info."},
    {"device_empty_cache", device_empty_cache, METH_O, "Returns a device's cached memory."},
    {"synchronize", synchronize, METH_O, "Waits for a device."},
    {"get_allow_tf32", get_allow_tf32, METH_NOARGS, "Whether CUDA products may use TF32."},
    {"set_allow_tf32", set_allow_tf32, METH_O, "Sets whether CUDA products may use TF32."},
    {"get_allow_convolution_tf32", get_allow_convolution_tf32, METH_NOARGS,
     "Whether CUDA convolutions may use TF32."},
    {"set_allow_convolution_tf32", set_allow_convolution_tf32, METH_O,
     "Sets whether CUDA convolutions may use TF32."},
    {0},
};
