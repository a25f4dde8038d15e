/* What a tensor tells about itself. */
#include "binding.h"

bool describe(PyObject *tensor, wk_tensor_info *info)
{
    info->size = sizeof *info;
    return check(wk_describe(handle_of(tensor), info));
}

static PyObject *tuple_of_ints(const int64_t *values, int64_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int64_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* A getter's closure is the offset of its member in wk_tensor_info. */
#define MEMBER(name) ((void *)offsetof(wk_tensor_info, name))

static bool read_member(PyObject *self, void *member, int64_t *value)
{
    wk_tensor_info info;
    if (!describe(self, &info))
        return false;
    memcpy(value, (char *)&info + (size_t)member, sizeof *value);
    return true;
}

static PyObject *get_int(PyObject *self, void *member)
{
    int64_t value;
    return read_member(self, member, &value) ? PyLong_FromLongLong(value) : NULL;
}

static PyObject *get_bool(PyObject *self, void *member)
{
    int64_t value;
    return read_member(self, member, &value) ? PyBool_FromLong(value != 0) : NULL;
}

static PyObject *get_dtype(PyObject *self, void *member)
{
    int64_t value;
    return read_member(self, member, &value) ? Py_NewRef(PyTuple_GET_ITEM(classes.dtypes, value))
                                             : NULL;
}

static PyObject *get_device(PyObject *self, void *member)
{
    int64_t value;
    return read_member(self, member, &value)
               ? PyObject_CallFunction(classes.device_of, "L", (long long)value)
               : NULL;
}

static PyObject *get_shape(PyObject *self, void *closure UNUSED)
{
    wk_tensor_info info;
    PyObject *args =
        describe(self, &info) ? Py_BuildValue("(N)", tuple_of_ints(info.shape, info.ndim)) : NULL;
    PyObject *size = args ? PyTuple_Type.tp_new(classes.size, args, NULL) : NULL;
    Py_XDECREF(args);
    return size;
}

static PyObject *get_strides(PyObject *self, void *closure UNUSED)
{
    wk_tensor_info info;
    return describe(self, &info) ? tuple_of_ints(info.strides, info.ndim) : NULL;
}

static PyObject *get_grad(PyObject *self, void *closure UNUSED)
{
    return wrap_tensor(wk_get_grad(handle_of(self)));
}

static int set_grad(PyObject *self, PyObject *value, void *closure UNUSED)
{
    wk_tensor grad;
    return parse_optional_tensor(value ? value : Py_None, &grad) &&
                   check(wk_set_grad(handle_of(self), grad))
               ? 0
               : -1;
}

static PyObject *get_data(PyObject *self, void *closure UNUSED)
{
    return wrap_tensor(wk_detach(handle_of(self)));
}

static int set_data(PyObject *self, PyObject *value, void *closure UNUSED)
{
    wk_tensor data;
    return parse_tensor(value ? value : Py_None, &data) && check(wk_set_data(handle_of(self), data))
               ? 0
               : -1;
}

static int set_requires_grad(PyObject *self, PyObject *value, void *closure UNUSED)
{
    int flag = PyObject_IsTrue(value ? value : Py_False);
    return flag >= 0 && check(wk_set_requires_grad(handle_of(self), flag)) ? 0 : -1;
}

static PyObject *get_grad_fn_name(PyObject *self, void *closure UNUSED)
{
    const char *name = NULL;
    return check(wk_grad_fn_name(handle_of(self), &name)) ? Py_BuildValue("z", name) : NULL;
}

PyGetSetDef tensor_attributes[] = {
    {"shape", get_shape},
    {"ndim", get_int, .closure = MEMBER(ndim)},
    {"dtype", get_dtype, .closure = MEMBER(dtype)},
    {"device", get_device, .closure = MEMBER(device)},
    {"requires_grad", get_bool, set_requires_grad, .closure = MEMBER(requires_grad)},
    {"is_leaf", get_bool, .closure = MEMBER(is_leaf)},
    {"grad", get_grad, set_grad},
    {"data", get_data, set_data},
    {"_strides", get_strides},
    {"_offset", get_int, .closure = MEMBER(offset)},
    {"_storage_id", get_int, .closure = MEMBER(storage)},
    {"_storage_bytes", get_int, .closure = MEMBER(storage_bytes)},
    {"_version", get_int, .closure = MEMBER(version)},
    {"_is_contiguous", get_bool, .closure = MEMBER(is_contiguous)},
    {"_grad_fn_name", get_grad_fn_name},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
    {0},
};

static PyObject *tensor_size(PyObject *self, PyObject *args, PyObject *kwargs)
{
    static char *names[] = {"dim", NULL};
    PyObject *dim = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|O:size", names, &dim))
        return NULL;
    if (dim == Py_None)
        return get_shape(self, NULL);
    int64_t at = PyLong_AsLongLong(dim), size = 0;
    return !PyErr_Occurred() && check(wk_size(handle_of(self), at, &size))
               ? PyLong_FromLongLong(size)
               : NULL;
}

static PyObject *tensor_dim(PyObject *self, PyObject *unused UNUSED)
{
    return get_int(self, MEMBER(ndim));
}

static PyObject *tensor_numel(PyObject *self, PyObject *unused UNUSED)
{
    return get_int(self, MEMBER(numel));
}

static PyObject *tensor_retain_grad(PyObject *self, PyObject *unused UNUSED)
{
    return none_or_raise(wk_retain_grad(handle_of(self)));
}

/* Models call this often, and nearly always with no memory format. */
static PyObject *tensor_in_order(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                 PyObject *names)
{
    if (count == 0 && !names) {
        wk_tensor_info info;
        if (!describe(self, &info))
            return NULL;
        return info.is_contiguous ? Py_NewRef(self) : wrap_tensor(wk_contiguous(handle_of(self)));
    }
    PyObject *method = PyObject_GetAttrString(self, "_in_format");
    PyObject *result = method ? PyObject_Vectorcall(method, args, (size_t)count, names) : NULL;
    Py_XDECREF(method);
    return result;
}

PyMethodDef tensor_methods[] = {
    {"size", AS_METHOD(tensor_size), METH_VARARGS | METH_KEYWORDS, "The shape, or one size in it."},
    {"dim", tensor_dim, METH_NOARGS, "The number of dimensions."},
    {"numel", tensor_numel, METH_NOARGS, "The number of elements."},
    {"item", tensor_item, METH_NOARGS, "The only element, as a Python number."},
    {"tolist", tensor_tolist, METH_NOARGS, "The elements as nested lists."},
    {"contiguous", AS_METHOD(tensor_in_order), METH_FASTCALL | METH_KEYWORDS,
     "This tensor, or a copy of it in row-major order or another memory format."},
    {"retain_grad", tensor_retain_grad, METH_NOARGS, "Have backward keep this tensor's gradient."},
    {0},
};

Py_ssize_t tensor_length(PyObject *self)
{
    wk_tensor_info info;
    if (!describe(self, &info))
        return -1;
    if (info.ndim > 0)
        return info.shape[0];
    PyErr_SetString(PyExc_TypeError, "len() of a 0-d tensor");
    return -1;
}
