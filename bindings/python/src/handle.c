/* An opaque owner of a handle: a generator, a hook, a layer, an optimizer. */
#include "binding.h"

static void handle_dealloc(PyObject *self)
{
    wk_handle_release(((HandleObject *)self)->bits);
    PyObject_Free(self);
}

PyTypeObject handle_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "wick._C.Handle",
    .tp_basicsize = sizeof(HandleObject),
    .tp_dealloc = handle_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
};

PyObject *wrap_handle(uint64_t bits)
{
    if (!check_handle(bits))
        return NULL;
    if (bits == WK_ABSENT)
        Py_RETURN_NONE;
    HandleObject *self = PyObject_New(HandleObject, &handle_type);
    if (self)
        self->bits = bits;
    else
        wk_handle_release(bits);
    return (PyObject *)self;
}
