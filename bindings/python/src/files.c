/* Trees of values, one value at a time, and the files that hold them. */
#include "binding.h"

static bool is_string(wk_value_kind kind)
{
    return kind >= WK_VALUE_TEXT && kind <= WK_VALUE_GLOBAL;
}

/* A failed conversion leaves its exception set, which wrap_handle notices. */
static wk_value value_from(wk_value_kind kind, PyObject *payload)
{
    wk_tensor tensor = WK_NONE;
    wk_value target = WK_NO_VALUE;
    char *data = NULL;
    Py_ssize_t length = 0;
    switch (kind) {
    case WK_VALUE_NONE:
        return wk_value_none();
    case WK_VALUE_BOOL:
        return wk_value_bool(payload == Py_True);
    case WK_VALUE_INT:
        return wk_value_int(PyLong_AsLongLong(payload));
    case WK_VALUE_REAL:
        return wk_value_real(PyFloat_AsDouble(payload));
    case WK_VALUE_DTYPE:
        return wk_value_dtype(dtype_from(payload));
    case WK_VALUE_TENSOR:
    case WK_VALUE_PARAMETER:
        parse_tensor(payload, &tensor);
        return kind == WK_VALUE_TENSOR ? wk_value_tensor(tensor) : wk_value_parameter(tensor);
    case WK_VALUE_REFERENCE:
        parse_handle(payload, &target.bits);
        return wk_value_reference(target);
    default:
        if (!is_string(kind))
            return wk_value_container(kind);
        PyBytes_AsStringAndSize(payload, &data, &length);
        return wk_value_string(kind, data, length);
    }
}

static PyObject *new_value(PyObject *module UNUSED, PyObject *args)
{
    int kind;
    PyObject *payload = Py_None;
    if (!PyArg_ParseTuple(args, "i|O", &kind, &payload))
        return NULL;
    return wrap_handle(value_from(kind, payload).bits);
}

static PyObject *add_value(PyObject *module UNUSED, PyObject *args)
{
    wk_value container, item, key = WK_NO_VALUE;
    if (!PyArg_ParseTuple(args, "O&O&|O&", parse_handle, &container.bits, parse_handle, &item.bits,
                          parse_handle, &key.bits))
        return NULL;
    return none_or_raise(key.bits == WK_ABSENT ? wk_value_append(container, item)
                                               : wk_value_put(container, key, item));
}

static PyObject *set_value_attributes(PyObject *module UNUSED, PyObject *args)
{
    wk_value value, attributes;
    if (!PyArg_ParseTuple(args, "O&O&", parse_handle, &value.bits, parse_handle, &attributes.bits))
        return NULL;
    return none_or_raise(wk_value_set_attributes(value, attributes));
}

static PyObject *entry_at(wk_value dict, int64_t index)
{
    PyObject *key = wrap_handle(wk_value_key_at(dict, index).bits);
    return key ? Py_BuildValue("NN", key, wrap_handle(wk_value_at(dict, index).bits)) : NULL;
}

/* A tuple of handles, or for a dict, of pairs of them. */
static PyObject *items_of(wk_value container, const wk_value_info *info)
{
    PyObject *items = PyTuple_New(info->length);
    for (int64_t i = 0; items && i < info->length; i++) {
        PyObject *item = info->kind >= WK_VALUE_DICT ? entry_at(container, i)
                                                     : wrap_handle(wk_value_at(container, i).bits);
        if (item)
            PyTuple_SET_ITEM(items, i, item);
        else
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *payload_of(wk_value value, const wk_value_info *info)
{
    switch (info->kind) {
    case WK_VALUE_NONE:
        Py_RETURN_NONE;
    case WK_VALUE_BOOL:
        return PyBool_FromLong(info->integer);
    case WK_VALUE_INT:
        return PyLong_FromLongLong(info->integer);
    case WK_VALUE_REAL:
        return PyFloat_FromDouble(info->real);
    case WK_VALUE_DTYPE:
        return Py_NewRef(PyTuple_GET_ITEM(classes.dtypes, info->integer));
    case WK_VALUE_TENSOR:
    case WK_VALUE_PARAMETER:
        return wrap_tensor(wk_value_to_tensor(value));
    case WK_VALUE_REFERENCE:
        return wrap_handle(wk_value_target(value).bits);
    default:
        return is_string(info->kind) ? PyBytes_FromStringAndSize(info->data, info->length)
                                     : items_of(value, info);
    }
}

static PyObject *read_value(PyObject *module UNUSED, PyObject *handle)
{
    wk_value value;
    wk_value_info info = {.size = sizeof info};
    if (!parse_handle(handle, &value.bits) || !check(wk_value_describe(value, &info)))
        return NULL;
    PyObject *payload = payload_of(value, &info);
    return payload ? Py_BuildValue("KLNN", (unsigned long long)value.bits, (long long)info.kind,
                                   payload, wrap_handle(wk_value_attributes(value).bits))
                   : NULL;
}

/* Files. A path comes as bytes, from os.fsencode. */

static PyObject *save(PyObject *module UNUSED, PyObject *args)
{
    wk_value value;
    const char *path = NULL;
    if (!PyArg_ParseTuple(args, "O&|y", parse_handle, &value.bits, &path))
        return NULL;
    return path ? none_or_raise(wk_save(value, path)) : wrap_handle(wk_save_to_memory(value).bits);
}

static wk_device call_map_location(void *callable, const char *location)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return -1;
    PyObject *result = PyObject_CallFunction(callable, "s", location);
    wk_device device = result ? PyLong_AsLongLong(result) : -1;
    Py_XDECREF(result);
    PyGILState_Release(state);
    return device;
}

static PyObject *load(PyObject *module UNUSED, PyObject *args)
{
    const char *path;
    WK_OPTIONS(wk_load, options);
    options.map_location = call_map_location;
    if (!PyArg_ParseTuple(args, "yO", &path, &options.context))
        return NULL;
    return wrap_handle(wk_load(path, &options).bits);
}

static PyObject *load_from_memory(PyObject *module UNUSED, PyObject *args)
{
    Py_buffer contents;
    WK_OPTIONS(wk_load, options);
    options.map_location = call_map_location;
    if (!PyArg_ParseTuple(args, "y*O", &contents, &options.context))
        return NULL;
    wk_value value = wk_load_from_memory(contents.buf, contents.len, &options);
    PyBuffer_Release(&contents);
    return wrap_handle(value.bits);
}

static PyObject *save_safetensors(PyObject *module UNUSED, PyObject *args)
{
    const char *path;
    wk_value tensors, metadata = WK_NO_VALUE;
    if (!PyArg_ParseTuple(args, "yO&|O&", &path, parse_handle, &tensors.bits, parse_handle,
                          &metadata.bits))
        return NULL;
    return none_or_raise(wk_save_safetensors(tensors, metadata, path));
}

static PyObject *load_safetensors(PyObject *module UNUSED, PyObject *args)
{
    const char *path;
    long long device;
    if (!PyArg_ParseTuple(args, "yL", &path, &device))
        return NULL;
    return wrap_handle(wk_load_safetensors(path, device).bits);
}

static PyObject *load_safetensors_metadata(PyObject *module UNUSED, PyObject *args)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    return wrap_handle(wk_load_safetensors_metadata(path).bits);
}

PyMethodDef file_functions[] = {
    {"new_value", new_value, METH_VARARGS, "A value of a kind, from its payload."},
    {"add_value", add_value, METH_VARARGS, "Adds an item to a container, under a key in a dict."},
    {"set_value_attributes", set_value_attributes, METH_VARARGS, "Gives a value its attributes."},
    {"read_value", read_value, METH_O, "A value's identity, kind, payload and attributes."},
    {"save", save, METH_VARARGS,
     "Writes a checkpoint, or with no path gives a value of its bytes."},
    {"load", load, METH_VARARGS, "Reads a checkpoint from a path."},
    {"load_from_memory", load_from_memory, METH_VARARGS, "Reads a checkpoint from its bytes."},
    {"save_safetensors", save_safetensors, METH_VARARGS, "Writes a dict of tensors."},
    {"load_safetensors", load_safetensors, METH_VARARGS, "Reads a dict of tensors."},
    {"load_safetensors_metadata", load_safetensors_metadata, METH_VARARGS, "Reads a dict of text."},
    {0},
};
