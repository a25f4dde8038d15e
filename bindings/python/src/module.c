/* The module wick._C. */
#include "binding.h"
#include "command.h"

Classes classes;

/* The package calls this before anything else. The classes then live as long as the process. */
static PyObject *connect(PyObject *module UNUSED, PyObject *args)
{
    Classes given;
    if (!PyArg_ParseTuple(args, "O!O!O!O!OOOO", &PyType_Type, &given.tensor, &PyType_Type,
                          &given.size, &PyTuple_Type, &given.dtypes, &PyTuple_Type, &given.errors,
                          &given.device_of, &given.device_id, &given.as_tensor, &given.write_out))
        return NULL;
    if (!PyType_IsSubtype(given.tensor, &tensor_base_type) ||
        !PyType_IsSubtype(given.size, &PyTuple_Type) ||
        PyTuple_GET_SIZE(given.dtypes) != DTYPE_END || PyTuple_GET_SIZE(given.errors) != STATUS_END)
        return PyErr_Format(PyExc_ImportError,
                            "wick's package and extension do not match; reinstall it");
    Py_INCREF(args);
    classes = given;
    tensor_class_adopt(given.tensor);
    return host_connect() ? Py_NewRef(Py_None) : NULL;
}

/* The words are the items of a tuple of bytes. */
static PyObject *run_command(PyObject *module UNUSED, PyObject *words)
{
    Py_ssize_t count = PyTuple_GET_SIZE(words);
    char **texts = PyMem_New(char *, count);
    if (!texts)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        texts[i] = PyBytes_AsString(PyTuple_GET_ITEM(words, i));
    PyObject *status = PyErr_Occurred() ? NULL : PyLong_FromLong(command_run((int)count, texts));
    PyMem_Free(texts);
    return status;
}

static PyMethodDef module_functions[] = {
    {"run_command", run_command, METH_VARARGS, "Runs the wick command, and gives its status."},
    {"connect", connect, METH_VARARGS, "Tells the extension about the package's classes."},
    {0},
};

static PyMethodDef *const function_tables[] = {
    autograd_functions,
    buffer_functions,
    capture_functions,
    device_functions,
    distributed_functions,
    dlpack_functions,
    file_functions,
    optimizer_functions,
    printing_functions,
    sequence_functions,
    setting_functions,
    train_functions,
    NULL,
};

static PyTypeObject *const types[] = {&tensor_base_type, &handle_type, &loan_type, NULL};

/* The extension keeps objects in static tables, which one GIL must guard. A free-threaded Python
 * switches its GIL on for such a module, unless the user has forbidden that. */
static bool check_interpreter(void)
{
    if (PyInterpreterState_Get() != PyInterpreterState_Main()) {
        PyErr_SetString(PyExc_ImportError,
                        "wick works only in the main interpreter, not in a subinterpreter; under "
                        "mod_wsgi, set WSGIApplicationGroup %{GLOBAL}");
        return false;
    }
    PyObject *question = PySys_GetObject("_is_gil_enabled");
    PyObject *has_gil = question ? PyObject_CallNoArgs(question) : NULL;
    if (has_gil == Py_False)
        PyErr_SetString(PyExc_ImportError,
                        "wick needs the GIL; leave out PYTHON_GIL=0 or -X gil=0");
    Py_XDECREF(has_gil);
    return !PyErr_Occurred();
}

PyMODINIT_FUNC PyInit__C(void);

PyMODINIT_FUNC PyInit__C(void)
{
    /* With a size of 0, Python calls this for each interpreter instead of copying the module. */
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "wick._C", "wick's C library.", 0,
                                     module_functions};
    PyObject *module = check_interpreter() ? PyModule_Create(&definition) : NULL;
    bool is_sound = module && PyModule_AddStringConstant(module, "version", wk_version()) == 0;
    for (PyTypeObject *const *type = types; is_sound && *type; type++)
        is_sound = PyModule_AddType(module, *type) == 0;
    for (PyMethodDef *const *table = function_tables; is_sound && *table; table++)
        is_sound = PyModule_AddFunctions(module, *table) == 0;
    if (!is_sound || !operations_add_to(module) || !forwarder_add_to(module))
        Py_CLEAR(module);
    return module;
}
