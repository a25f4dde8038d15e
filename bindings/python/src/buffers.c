/* Sharing memory through the buffer protocol, which is how NumPy comes in without being needed. */
#include "binding.h"

static const char *const formats[DTYPE_END] = {
    [WK_BOOL] = "?",  [WK_UINT8] = "B",   [WK_INT8] = "b",    [WK_INT16] = "h",  [WK_INT32] = "i",
    [WK_INT64] = "l", [WK_FLOAT16] = "e", [WK_FLOAT32] = "f", [WK_FLOAT64] = "d"};

static wk_dtype dtype_of(const Py_buffer *buffer)
{
    const char *format = buffer->format + strspn(buffer->format, "@=<");
    format = strcmp(format, "q") == 0 ? "l" : format;
    for (wk_dtype dtype = WK_BOOL; dtype < DTYPE_END; dtype++) {
        if (formats[dtype] && strcmp(format, formats[dtype]) == 0 &&
            buffer->itemsize == wk_dtype_size(dtype))
            return dtype;
    }
    PyErr_Format(
        PyExc_TypeError,
        "an array with elements of format '%s' cannot be a tensor; convert it to bool, uint8, "
        "or a signed integer or float of up to 64 bits, in this machine's byte order",
        buffer->format);
    return 0;
}

static bool read_layout(const Py_buffer *buffer, int64_t *shape, int64_t *strides)
{
    if (buffer->ndim > WK_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "the array has %d dimensions, and a tensor at most %d",
                     buffer->ndim, WK_MAX_DIMS);
        return false;
    }
    if (buffer->suboffsets) {
        PyErr_SetString(PyExc_BufferError, "the array is made of pointers to rows; copy it first");
        return false;
    }
    for (int dim = 0; dim < buffer->ndim; dim++) {
        Py_ssize_t stride = buffer->strides[dim];
        if (buffer->shape[dim] > 1 && (stride < 0 || stride % buffer->itemsize != 0)) {
            PyErr_Format(PyExc_ValueError,
                         "the array has a stride of %zd bytes, which is negative or not a whole "
                         "number of elements; use array.copy()",
                         stride);
            return false;
        }
        shape[dim] = buffer->shape[dim];
        strides[dim] = Py_ABS(stride) / buffer->itemsize;
    }
    return true;
}

/* The memoryview keeps the exporter from resizing or freeing its memory. */
static PyObject *from_buffer(PyObject *module UNUSED, PyObject *exporter)
{
    PyObject *view = PyMemoryView_FromObject(exporter);
    if (!view)
        return NULL;
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(view);
    int64_t shape[WK_MAX_DIMS], strides[WK_MAX_DIMS];
    wk_dtype dtype = dtype_of(buffer);
    if (dtype && read_layout(buffer, shape, strides))
        return wrap_tensor(wk_from_memory(buffer->buf, shape, strides, buffer->ndim, dtype,
                                          buffer->readonly, view, release_object));
    Py_DECREF(view);
    return NULL;
}

/* Lending may release the GIL, and no other thread can give the alias other data meanwhile. */
bool lend_memory(wk_tensor tensor, Lent *lent)
{
    wk_tensor alias = wk_detach(tensor);
    *lent = (Lent){.info.size = sizeof lent->info};
    lent->loan = wk_lend_memory(alias, &lent->data, &lent->read_only);
    bool is_lent = check(wk_status_of(lent->loan)) && check(wk_describe(alias, &lent->info));
    wk_release(alias);
    if (!is_lent)
        wk_release(lent->loan);
    return is_lent;
}

typedef struct LoanObject {
    PyObject_HEAD wk_loan loan;
    Py_buffer buffer;
    Py_ssize_t shape[WK_MAX_DIMS], strides[WK_MAX_DIMS];
} LoanObject;

static void loan_dealloc(PyObject *self)
{
    wk_release(((LoanObject *)self)->loan);
    PyObject_Free(self);
}

/* Answers only a request that takes any layout, as a memoryview's does. */
static int loan_get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    const Py_buffer *buffer = &((LoanObject *)self)->buffer;
    if (flags != PyBUF_FULL_RO) {
        view->obj = NULL;
        PyErr_SetString(PyExc_BufferError, "take a memoryview of the loan first");
        return -1;
    }
    *view = *buffer;
    view->obj = Py_NewRef(self);
    return 0;
}

static PyObject *loan_address(PyObject *self, void *closure UNUSED)
{
    return PyLong_FromVoidPtr(((LoanObject *)self)->buffer.buf);
}

PyTypeObject loan_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "wick._C.Loan",
    .tp_basicsize = sizeof(LoanObject),
    .tp_dealloc = loan_dealloc,
    .tp_as_buffer = &(PyBufferProcs){loan_get_buffer},
    .tp_getset = (PyGetSetDef[]){{"address", loan_address}, {0}},
    .tp_flags = Py_TPFLAGS_DEFAULT,
};

/* bfloat16 has no format, and goes out as its bits. */
static PyObject *lend(PyObject *module UNUSED, PyObject *tensor)
{
    wk_tensor handle;
    Lent lent;
    if (!parse_tensor(tensor, &handle) || !lend_memory(handle, &lent))
        return NULL;
    LoanObject *self = PyObject_New(LoanObject, &loan_type);
    if (!self) {
        wk_release(lent.loan);
        return NULL;
    }
    self->loan = lent.loan;
    const wk_tensor_info info = lent.info;
    int64_t size = wk_dtype_size(info.dtype);
    for (int dim = 0; dim < info.ndim; dim++) {
        self->shape[dim] = info.shape[dim];
        self->strides[dim] =
            info.shape[dim] > 1 && info.numel > 0 ? info.strides[dim] * size : size;
    }
    self->buffer = (Py_buffer){.buf = lent.data,
                               .len = info.numel * size,
                               .itemsize = size,
                               .readonly = lent.read_only != 0,
                               .ndim = (int)info.ndim,
                               .format = (char *)(formats[info.dtype] ? formats[info.dtype] : "h"),
                               .shape = info.ndim > 0 ? self->shape : NULL,
                               .strides = info.ndim > 0 ? self->strides : NULL};
    return (PyObject *)self;
}

static PyObject *from_bytes(PyObject *module UNUSED, PyObject *args)
{
    Py_buffer bytes;
    wk_dtype dtype;
    if (!PyArg_ParseTuple(args, "y*O&", &bytes, parse_dtype, &dtype))
        return NULL;
    int64_t count = bytes.len / Py_MAX(wk_dtype_size(dtype), 1);
    PyObject *result = wrap_tensor(wk_from_data(bytes.buf, &count, 1, dtype, WK_CPU));
    PyBuffer_Release(&bytes);
    return result;
}

PyMethodDef buffer_functions[] = {
    {"from_buffer", from_buffer, METH_O, "A tensor that shares an array's memory."},
    {"from_bytes", from_bytes, METH_VARARGS, "A flat tensor with a copy of these bytes."},
    {"lend", lend, METH_O, "An object that exports a tensor's memory as a buffer."},
    {0},
};
