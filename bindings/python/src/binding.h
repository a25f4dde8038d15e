/* What the files of the extension share. It uses only wick's public API.
 *
 * A function that returns a Python object returns a new reference, or NULL with an exception set;
 * one that returns bool sets an exception when it is false. */
#ifndef WICK_PYTHON_BINDING_H
#define WICK_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stddef.h>

#include <wick/wick.h>

#define UNUSED __attribute__((unused))

/* For tables of methods, whatever their calling convention. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

enum { DTYPE_END = WK_FLOAT64 + 1, STATUS_END = WK_ERROR_INTERRUPTED + 1 };

/* The package's own classes, which it hands over as it is imported. */
typedef struct Classes {
    PyTypeObject *tensor, *size;
    PyObject *dtypes;    /* a tuple, by wk_dtype */
    PyObject *errors;    /* a tuple, by wk_status */
    PyObject *device_of; /* from a wk_device to its object */
    PyObject *device_id; /* from a device, its name or an index to its wk_device */
    PyObject *as_tensor; /* for lists and arrays among operands and indices */
    PyObject *write_out; /* applies `out=` */
} Classes;

extern Classes classes;

/* errors.c */

/* Raises the exception for a failed call, unless one of its callbacks has raised. Returns NULL. */
PyObject *raise_status(wk_status status);

/* Whether a call went well. It has not if a warning was turned into an exception. */
static inline bool check(wk_status status)
{
    if (status != WK_OK)
        raise_status(status);
    return !PyErr_Occurred();
}

static inline PyObject *none_or_raise(wk_status status)
{
    return check(status) ? Py_NewRef(Py_None) : NULL;
}

/* The same for a handle that a call returned, which is released if the answer is no. */
bool check_handle(uint64_t bits);

/* host.c */

bool host_connect(void);

/* Takes the GIL for a callback, until PyGILState_Release. Once the interpreter has begun to shut
 * down it returns false, with no exception, and the callback must leave Python alone. */
bool enter_python(PyGILState_STATE *state);

/* A wk_destructor for a context that is a reference to a Python object. */
void release_object(void *object);

/* tensor.c */

typedef struct TensorObject {
    PyObject_HEAD wk_tensor handle;
    PyObject *dict, *weak_references;
} TensorObject;

extern PyTypeObject tensor_base_type;

/* Spares the package's Tensor, which adds no members or finaliser, Python's general clean-up. */
void tensor_class_adopt(PyTypeObject *type);

static inline bool is_tensor(PyObject *object)
{
    return Py_IS_TYPE(object, classes.tensor) || PyObject_TypeCheck(object, &tensor_base_type);
}

static inline wk_tensor handle_of(PyObject *tensor)
{
    return ((TensorObject *)tensor)->handle;
}

/* These take over a call's result. An absent tensor is None, and a list is a tuple. A tensor that
 * already has an object gives that object. */
PyObject *wrap_tensor(wk_tensor handle);
PyObject *wrap_list(wk_list list);

/* The same for handles that are only borrowed. */
PyObject *wrap_borrowed(wk_tensor handle);
PyObject *tuple_of_borrowed(const wk_tensor *tensors, int64_t count);

/* attributes.c */

bool describe(PyObject *tensor, wk_tensor_info *info);

/* buffers.c */

/* A CPU tensor's memory, and its layout when it was lent. */
typedef struct Lent {
    wk_loan loan;
    void *data;
    wk_bool read_only;
    wk_tensor_info info;
} Lent;

/* If this works, the loan must be released. */
bool lend_memory(wk_tensor tensor, Lent *lent);

/* handle.c: any other handle, as an object that releases it */

typedef struct HandleObject {
    PyObject_HEAD uint64_t bits;
} HandleObject;

extern PyTypeObject handle_type;

PyObject *wrap_handle(uint64_t bits);

/* values.c */

/* Converters for PyArg_ParseTuple's "O&". They borrow. */
int parse_tensor(PyObject *object, void *tensor);
int parse_optional_tensor(PyObject *object, void *tensor);
int parse_handle(PyObject *object, void *bits);
int parse_dtype(PyObject *object, void *dtype);

/* The dtype that `object` names, or 0. Sets no exception. */
wk_dtype dtype_from(PyObject *object);

/* Makes a number from a Python or NumPy scalar. Returns 1, or 0 if `object` is none, or -1. */
int number_from(PyObject *object, wk_tensor *number);

/* Calls a function of one integer, and gives None. */
PyObject *call_with_int(wk_status (*function)(int64_t), PyObject *argument);

/* Calls a function that answers with one integer, and gives `convert` of that. */
PyObject *ask_for_int(wk_status (*question)(int64_t *), PyObject *(*convert)(long));

/* The handles of a sequence of tensors, which stay valid until tensor_array_free. */
typedef struct TensorArray {
    PyObject *items;
    wk_tensor *at;
    int64_t count;
} TensorArray;

/* `array` starts zeroed, and must be freed whether or not this works. */
bool tensor_array_from(PyObject *sequence, bool allows_none, TensorArray *array);
void tensor_array_free(TensorArray *array);

/* The parts of the tensor type and of the module that other files define. */

extern PyGetSetDef tensor_attributes[]; /* attributes.c */
extern PyMethodDef tensor_methods[];
Py_ssize_t tensor_length(PyObject *self);

extern PyNumberMethods tensor_number_methods; /* operators.c */
PyObject *tensor_compare(PyObject *self, PyObject *other, int operation);

PyObject *tensor_get_item(PyObject *self, PyObject *index); /* indexing.c */
int tensor_set_item(PyObject *self, PyObject *index, PyObject *value);

PyObject *tensor_item(PyObject *self, PyObject *unused); /* sequences.c */
PyObject *tensor_tolist(PyObject *self, PyObject *unused);

int tensor_visit_callbacks(PyObject *self, visitproc visit, void *argument); /* autograd.c */

bool operations_add_to(PyObject *module); /* operation.c */
bool forwarder_add_to(PyObject *module);  /* forwarder.c */

bool capture_watch_module(PyObject *module); /* capture.c */

extern PyTypeObject loan_type; /* buffers.c */

extern PyMethodDef autograd_functions[], buffer_functions[], capture_functions[],
    device_functions[], distributed_functions[], dlpack_functions[], file_functions[],
    optimizer_functions[], printing_functions[], sequence_functions[], setting_functions[],
    train_functions[];

#endif
