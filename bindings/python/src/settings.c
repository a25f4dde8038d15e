/* The library's switches and generators, which the package dresses in PyTorch's names. */
#include "binding.h"

static PyObject *get_mode(PyObject *module UNUSED, PyObject *mode)
{
    int64_t which = PyLong_AsLongLong(mode), value = 0;
    return !PyErr_Occurred() && check(wk_get_mode(which, &value)) ? PyLong_FromLongLong(value)
                                                                  : NULL;
}

static PyObject *set_mode(PyObject *module UNUSED, PyObject *args)
{
    long long mode, value;
    return PyArg_ParseTuple(args, "LL", &mode, &value) ? none_or_raise(wk_set_mode(mode, value))
                                                       : NULL;
}

static PyObject *get_num_threads(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return ask_for_int(wk_get_num_threads, PyLong_FromLong);
}

static PyObject *set_num_threads(PyObject *module UNUSED, PyObject *count)
{
    return call_with_int(wk_set_num_threads, count);
}

static PyObject *set_memory_limit(PyObject *module UNUSED, PyObject *bytes)
{
    return call_with_int(wk_set_memory_limit, bytes);
}

static PyObject *memory_usage(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    wk_memory_usage usage = {.size = sizeof usage};
    if (!check(wk_get_memory_usage(&usage)))
        return NULL;
    return Py_BuildValue("{sLsLsLsLsL}", "limit", (long long)usage.limit, "in_use",
                         (long long)usage.in_use, "peak", (long long)usage.peak, "cached",
                         (long long)usage.cached, "system_allocations",
                         (long long)usage.system_allocations);
}

static PyObject *empty_cache(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    wk_empty_cache();
    Py_RETURN_NONE;
}

static PyObject *get_default_dtype(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    wk_dtype dtype = 0;
    return check(wk_get_default_dtype(&dtype)) ? Py_NewRef(PyTuple_GET_ITEM(classes.dtypes, dtype))
                                               : NULL;
}

static PyObject *set_default_dtype(PyObject *module UNUSED, PyObject *object)
{
    wk_dtype dtype;
    return parse_dtype(object, &dtype) ? none_or_raise(wk_set_default_dtype(dtype)) : NULL;
}

static PyObject *promote_types(PyObject *module UNUSED, PyObject *args)
{
    wk_dtype first, second, result = 0;
    if (!PyArg_ParseTuple(args, "O&O&", parse_dtype, &first, parse_dtype, &second) ||
        !check(wk_promote_types(first, second, &result)))
        return NULL;
    return Py_NewRef(PyTuple_GET_ITEM(classes.dtypes, result));
}

static PyObject *new_generator(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return wrap_handle(wk_generator_new(0).bits);
}

static PyObject *default_generator(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    return wrap_handle(wk_default_generator().bits);
}

static PyObject *get_generator_state(PyObject *module UNUSED, PyObject *handle)
{
    wk_generator generator;
    int64_t seed = 0, position = 0;
    if (!parse_handle(handle, &generator.bits) ||
        !check(wk_generator_get_state(generator, &seed, &position)))
        return NULL;
    return Py_BuildValue("KK", (unsigned long long)seed, (unsigned long long)position);
}

static PyObject *set_generator_state(PyObject *module UNUSED, PyObject *args)
{
    wk_generator generator;
    unsigned long long seed, position;
    if (!PyArg_ParseTuple(args, "O&KK", parse_handle, &generator.bits, &seed, &position))
        return NULL;
    return none_or_raise(wk_generator_set_state(generator, (int64_t)seed, (int64_t)position));
}

PyMethodDef setting_functions[] = {
    {"get_mode", get_mode, METH_O, "One of this thread's switches."},
    {"set_mode", set_mode, METH_VARARGS, "Sets one of this thread's switches."},
    {"get_num_threads", get_num_threads, METH_NOARGS, "How many threads compute."},
    {"set_num_threads", set_num_threads, METH_O, "Sets how many threads compute."},
    {"set_memory_limit", set_memory_limit, METH_O, "Limits host memory; 0 restores the default."},
    {"memory_usage", memory_usage, METH_NOARGS, "Figures about host memory, in bytes."},
    {"empty_cache", empty_cache, METH_NOARGS, "Returns cached host memory to the system."},
    {"get_default_dtype", get_default_dtype, METH_NOARGS, "The dtype of new float tensors."},
    {"set_default_dtype", set_default_dtype, METH_O, "Sets the dtype of new float tensors."},
    {"promote_types", promote_types, METH_VARARGS, "The smallest dtype that holds both."},
    {"new_generator", new_generator, METH_NOARGS, "A new random generator."},
    {"default_generator", default_generator, METH_NOARGS, "The process-wide random generator."},
    {"get_generator_state", get_generator_state, METH_O, "A generator's seed and position."},
    {"set_generator_state", set_generator_state, METH_VARARGS, "Sets the seed and position."},
    {0},
};
