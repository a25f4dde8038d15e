/* From what stands between square brackets to index items. */
#include "binding.h"

enum { MAX_ITEMS = 2 * WK_MAX_DIMS };

typedef struct Key {
    wk_index_item items[MAX_ITEMS];
    PyObject *converted[MAX_ITEMS]; /* the tensors made from lists, arrays and bools */
    int count;
} Key;

static void key_free(Key *key)
{
    for (int i = 0; i < key->count; i++)
        Py_XDECREF(key->converted[i]);
}

/* A list with nothing in it has no dtype of its own, and is a list of positions. */
static PyObject *tensor_from_index(PyObject *index)
{
    wk_tensor_info info;
    PyObject *tensor = PyObject_CallOneArg(classes.as_tensor, index);
    if (tensor && describe(tensor, &info) && info.numel == 0 && info.dtype > WK_INT64)
        Py_SETREF(tensor, PyObject_CallMethod(tensor, "long", NULL));
    return tensor;
}

static bool key_append(Key *key, PyObject *index)
{
    wk_index_item *item = &key->items[key->count];
    PyObject **converted = &key->converted[key->count++];
    *item = (wk_index_item){WK_INDEX_TENSOR, .tensor = WK_NONE};
    *converted = NULL;
    if (is_tensor(index)) {
        item->tensor = handle_of(index);
    } else if (PySlice_Check(index)) {
        Py_ssize_t start = 0, stop = 0, step = 1;
        PySlice_Unpack(index, &start, &stop, &step);
        *item = (wk_index_item){WK_INDEX_SLICE, start, stop, step, WK_NONE};
    } else if (index == Py_None || index == Py_Ellipsis) {
        item->kind = index == Py_None ? WK_INDEX_NEW_AXIS : WK_INDEX_ELLIPSIS;
    } else if (PyIndex_Check(index) && !PyBool_Check(index) && !PySequence_Check(index)) {
        item->kind = WK_INDEX_INTEGER;
        item->start = PyNumber_AsSsize_t(index, PyExc_IndexError);
    } else if (PyFloat_Check(index) || PyUnicode_Check(index)) {
        PyErr_Format(PyExc_IndexError,
                     "only integers, slices, None, ..., and integer or bool tensors or lists are "
                     "valid indices, not %s",
                     Py_TYPE(index)->tp_name);
    } else if ((*converted = tensor_from_index(index))) {
        parse_tensor(*converted, &item->tensor);
    }
    return !PyErr_Occurred();
}

/* As in PyTorch, a short list that holds more than numbers stands for a tuple. */
static bool is_tuple_like(PyObject *index)
{
    if (!PyList_Check(index) || PyList_GET_SIZE(index) >= MAX_ITEMS)
        return PyTuple_Check(index);
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(index); i++) {
        PyObject *item = PyList_GET_ITEM(index, i);
        if (is_tensor(item) || PySequence_Check(item) || PySlice_Check(item) || item == Py_None ||
            item == Py_Ellipsis)
            return true;
    }
    return false;
}

/* Returns what keeps the key's tensors alive. */
static PyObject *key_from(PyObject *index, Key *key)
{
    key->count = 0;
    if (!is_tuple_like(index))
        return key_append(key, index) ? Py_NewRef(index) : NULL;
    PyObject *tuple = PySequence_Tuple(index);
    if (tuple && PyTuple_GET_SIZE(tuple) > MAX_ITEMS) {
        PyErr_Format(PyExc_IndexError, "too many indices: %zd", PyTuple_GET_SIZE(tuple));
        Py_CLEAR(tuple);
    }
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(tuple); i++) {
        if (!key_append(key, PyTuple_GET_ITEM(tuple, i)))
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *tensor_get_item(PyObject *self, PyObject *index)
{
    Key key;
    PyObject *owner = key_from(index, &key);
    PyObject *result = owner ? wrap_tensor(wk_index(handle_of(self), key.items, key.count)) : NULL;
    key_free(&key);
    Py_XDECREF(owner);
    return result;
}

static bool assign(PyObject *self, const Key *key, PyObject *value)
{
    wk_tensor source;
    int is_number = number_from(value, &source);
    if (is_number < 0 || (!is_number && !parse_tensor(value, &source)))
        return false;
    bool is_done = check(wk_index_assign(handle_of(self), key->items, key->count, source));
    if (is_number)
        wk_release(source);
    return is_done;
}

int tensor_set_item(PyObject *self, PyObject *index, PyObject *value)
{
    if (!value) {
        PyErr_SetString(PyExc_TypeError, "a tensor's elements cannot be deleted");
        return -1;
    }
    Key key;
    PyObject *owner = key_from(index, &key);
    bool is_done = owner && assign(self, &key, value);
    key_free(&key);
    Py_XDECREF(owner);
    return is_done ? 0 : -1;
}
