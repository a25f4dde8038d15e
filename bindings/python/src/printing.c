/* Tensors as text. */
#include "binding.h"

static PyObject *format_tensor(PyObject *module UNUSED, PyObject *args)
{
    wk_tensor tensor;
    long long precision, threshold, edge_items, line_width, notation;
    WK_OPTIONS(wk_format, options);
    if (!PyArg_ParseTuple(args, "O&sLLLLL", parse_tensor, &tensor, &options.name, &precision,
                          &threshold, &edge_items, &line_width, &notation))
        return NULL;
    options.precision = precision;
    options.threshold = threshold;
    options.edge_items = edge_items;
    options.line_width = line_width;
    options.notation = notation;
    options.dtype_prefix = "torch.";

    /* Another thread may change the tensor between two calls, so this goes on until the text fits.
     */
    for (int64_t capacity = 4096, length = 0;; capacity = length + 1) {
        char *text = PyMem_Malloc((size_t)capacity);
        if (!text)
            return PyErr_NoMemory();
        bool is_sound = check(wk_format(tensor, text, capacity, &length, &options));
        PyObject *result = is_sound && length < capacity ? PyUnicode_FromString(text) : NULL;
        PyMem_Free(text);
        if (result || PyErr_Occurred())
            return result;
    }
}

PyMethodDef printing_functions[] = {
    {"format_tensor", format_tensor, METH_VARARGS, "A tensor's text, given its name and options."},
    {0},
};
