/* Between tensors and nested lists of Python numbers. */
#include "binding.h"

typedef union Element {
    int64_t integer;
    double real;
} Element;

static PyObject *element_to_object(Element element, wk_dtype dtype)
{
    if (dtype > WK_INT64)
        return PyFloat_FromDouble(element.real);
    return dtype == WK_BOOL ? PyBool_FromLong(element.integer != 0)
                            : PyLong_FromLongLong(element.integer);
}

PyObject *tensor_item(PyObject *self, PyObject *unused UNUSED)
{
    wk_tensor_info info;
    Element element = {0};
    if (!describe(self, &info) ||
        !check(info.dtype > WK_INT64 ? wk_item(handle_of(self), &element.real)
                                     : wk_item_integer(handle_of(self), &element.integer)))
        return NULL;
    return element_to_object(element, info.dtype);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most WK_MAX_DIMS deep */
static PyObject *nest(const wk_tensor_info *info, int dim, const Element **next)
{
    if (dim == info->ndim)
        return element_to_object(*(*next)++, info->dtype);
    PyObject *list = PyList_New(info->shape[dim]);
    for (int64_t i = 0; list && i < info->shape[dim]; i++) {
        PyObject *item = nest(info, dim + 1, next);
        if (item)
            PyList_SET_ITEM(list, i, item);
        else
            Py_CLEAR(list);
    }
    return list;
}

PyObject *tensor_tolist(PyObject *self, PyObject *unused UNUSED)
{
    wk_tensor_info info;
    if (!describe(self, &info))
        return NULL;
    Element *elements = PyMem_New(Element, info.numel);
    if (!elements)
        return PyErr_NoMemory();
    const Element *next = elements;
    wk_status status = wk_to_data(handle_of(self), elements, info.numel * (int64_t)sizeof *elements,
                                  info.dtype > WK_INT64 ? WK_FLOAT64 : WK_INT64);
    PyObject *list = check(status) ? nest(&info, 0, &next) : NULL;
    PyMem_Free(elements);
    return list;
}

/* Nested lists on their way to a tensor. No Python code runs meanwhile, so they cannot change. */
typedef struct Reader {
    int64_t shape[WK_MAX_DIMS];
    int ndim;
    wk_dtype widest; /* bool, int64 or float64; 0 before the first number */
    bool is_foreign; /* something in it is neither a list nor a plain number */
    Element *next;   /* NULL during the first pass, which only looks */
} Reader;

static bool is_nested(PyObject *object)
{
    return PyList_Check(object) || PyTuple_Check(object);
}

static bool read_number(Reader *reader, PyObject *object)
{
    wk_dtype dtype = PyFloat_CheckExact(object) ? WK_FLOAT64
                     : PyBool_Check(object)     ? WK_BOOL
                                                : WK_INT64;
    reader->widest = dtype > reader->widest ? dtype : reader->widest;
    if (!reader->next)
        return true;
    if (dtype == WK_FLOAT64)
        reader->next->real = PyFloat_AS_DOUBLE(object);
    else if (reader->widest == WK_FLOAT64)
        reader->next->real = PyLong_AsDouble(object);
    else
        reader->next->integer = PyLong_AsLongLong(object);
    reader->next++;
    return !PyErr_Occurred();
}

/* NOLINTNEXTLINE(misc-no-recursion): at most WK_MAX_DIMS deep */
static bool read_items(Reader *reader, PyObject *object, int dim)
{
    bool is_number = PyFloat_CheckExact(object) || PyLong_Check(object);
    reader->is_foreign = !is_number && !is_nested(object);
    if (reader->is_foreign)
        return false;
    if (is_number && dim == reader->ndim)
        return read_number(reader, object);
    if (is_number || dim == reader->ndim ||
        PySequence_Fast_GET_SIZE(object) != reader->shape[dim]) {
        PyErr_Format(PyExc_ValueError,
                     "the lists are ragged at depth %d; give each the same length and depth", dim);
        return false;
    }
    for (int64_t i = 0; i < reader->shape[dim]; i++) {
        if (!read_items(reader, PySequence_Fast_GET_ITEM(object, i), dim + 1))
            return false;
    }
    return true;
}

/* The shape is that of the first list at each depth. Returns the number of elements, or -1. */
static int64_t read_shape(Reader *reader, PyObject *object)
{
    int64_t count = 1;
    while (object && is_nested(object)) {
        int64_t size = PySequence_Fast_GET_SIZE(object);
        if (reader->ndim == WK_MAX_DIMS || __builtin_mul_overflow(count, size, &count)) {
            PyErr_SetString(PyExc_ValueError, "the lists are too deep or too large for a tensor");
            return -1;
        }
        reader->shape[reader->ndim++] = size;
        object = size > 0 ? PySequence_Fast_GET_ITEM(object, 0) : NULL;
    }
    return count;
}

/* Unlike a tensor's elements, numbers that the user wrote must fit. wk_full knows which do. */
static bool check_range(const Element *elements, int64_t count, bool is_real, wk_dtype dtype)
{
    double lowest = 0, highest = 0;
    for (int64_t i = 0; i < count && !isnan(lowest); i++) {
        double value = is_real ? elements[i].real : (double)elements[i].integer;
        lowest = value >= lowest ? lowest : value;
        highest = value <= highest ? highest : value;
    }
    WK_OPTIONS(wk_full, options);
    options.dtype = dtype;
    wk_scope scope = wk_scope_begin();
    wk_full(NULL, 0, is_real ? wk_real(lowest) : wk_integer((int64_t)lowest), &options);
    wk_full(NULL, 0, wk_real(highest), &options);
    return check(wk_scope_end(scope));
}

static PyObject *tensor_from_elements(const Reader *reader, const Element *elements, wk_dtype dtype)
{
    bool is_real = reader->widest == WK_FLOAT64 || reader->widest == 0;
    WK_OPTIONS(wk_to, options);
    options.dtype = dtype ? dtype : reader->widest;
    if (!dtype && is_real && !check(wk_get_default_dtype(&options.dtype)))
        return NULL;
    bool may_overflow = dtype > WK_BOOL && dtype <= (is_real ? WK_INT64 : WK_INT32);
    if (may_overflow && !check_range(elements, reader->next - elements, is_real, dtype))
        return NULL;
    wk_tensor wide = wk_from_data(elements, reader->shape, reader->ndim,
                                  is_real ? WK_FLOAT64 : WK_INT64, WK_CPU);
    wk_tensor tensor = wk_to(wide, &options);
    wk_release(wide);
    return wrap_tensor(tensor);
}

static PyObject *from_lists(PyObject *module UNUSED, PyObject *args)
{
    PyObject *data;
    wk_dtype dtype;
    if (!PyArg_ParseTuple(args, "OO&", &data, parse_dtype, &dtype))
        return NULL;
    Reader reader = {.widest = dtype > WK_INT64 ? WK_FLOAT64 : 0};
    int64_t count = read_shape(&reader, data);
    Element *elements = count < 0 ? NULL : PyMem_New(Element, count);
    if (!elements)
        return count < 0 ? NULL : PyErr_NoMemory();
    PyObject *result = NULL;
    if (read_items(&reader, data, 0)) {
        reader.next = elements;
        result =
            read_items(&reader, data, 0) ? tensor_from_elements(&reader, elements, dtype) : NULL;
    }
    PyMem_Free(elements);
    return reader.is_foreign ? Py_NewRef(Py_None) : result;
}

PyMethodDef sequence_functions[] = {
    {"from_lists", from_lists, METH_VARARGS,
     "A tensor from a number or nested lists of them, or None if they hold anything else."},
    {0},
};
