/* The callable objects behind wick.add and Tensor.add: choosing an overload, and its results. */
#include "arguments.h"

typedef struct OperationObject {
    PyObject_HEAD vectorcallfunc vectorcall;
    const Export *export;
} OperationObject;

static PyObject *new_named_tuple(const Declaration *declaration, const char *name, int count)
{
    PyObject **type = &result_types[declaration - declarations];
    if (!*type) {
        PyStructSequence_Field fields[MAX_RESULTS + 1] = {0};
        for (int i = 0; i < count; i++)
            fields[i].name = declaration->fields[i];
        PyObject *full_name =
            PyBytes_FromFormat("wick.return_types.%s", name); /* the type's, for good */
        if (!full_name)
            return NULL;
        PyStructSequence_Desc description = {PyBytes_AS_STRING(full_name), NULL, fields, count};
        *type = (PyObject *)PyStructSequence_NewType(&description);
    }
    return *type ? PyStructSequence_New((PyTypeObject *)*type) : NULL;
}

static PyObject *wrap_tuple(const Declaration *declaration, const char *name, const Word *results)
{
    wk_tensor tensors[MAX_RESULTS];
    int count = 0;
    for (int i = 0; i < MAX_RESULTS && declaration->fields[i]; i++) {
        if (!declaration->is_compact || results[i].bits != WK_ABSENT)
            tensors[count++].bits = results[i].bits;
    }
    if (count == 1)
        return wrap_tensor(tensors[0]);
    PyObject *tuple = PyErr_Occurred()          ? NULL
                      : declaration->is_compact ? PyTuple_New(count)
                                                : new_named_tuple(declaration, name, count);
    for (int i = 0; i < count; i++) { /* with an exception set, wrapping only releases */
        PyObject *item = wrap_tensor(tensors[i]);
        if (tuple && item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *run(const Declaration *declaration, const char *name, Arguments *arguments)
{
    if (arguments->in_place && declaration->has_in_place_form)
        declaration++;
    Word results[MAX_RESULTS] = {0};
    wk_status status = declaration->call(arguments->words, results);
    if (status != WK_OK)
        return raise_status(status);
    switch (declaration->result) {
    case KIND_TENSOR:
        return wrap_tensor((wk_tensor){results[0].bits});
    case KIND_TENSORS:
        return wrap_list((wk_list){results[0].bits});
    case KIND_HANDLE:
        return wrap_handle(results[0].bits);
    case KIND_TUPLE:
        return wrap_tuple(declaration, name, results);
    default:
        if (PyErr_Occurred())
            return NULL;
    }
    switch (declaration->result) {
    case KIND_SELF:
        return Py_NewRef(arguments->objects[0]);
    case KIND_BOOL:
        return PyBool_FromLong(results[0].integer != 0);
    case KIND_INT:
        return PyLong_FromLongLong(results[0].integer);
    case KIND_FLOAT:
        return PyFloat_FromDouble(results[0].real);
    case KIND_DTYPE:
        return Py_NewRef(PyTuple_GET_ITEM(classes.dtypes, results[0].integer));
    default:
        Py_RETURN_NONE;
    }
}

/* A list of the arguments if the operation only moves their elements, and else an empty one. */
static PyObject *moved_from(const Declaration *declaration, const Arguments *arguments)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && declaration->only_moves && i < declaration->parameter_count; i++) {
        if (arguments->objects[i] && PyList_Append(list, arguments->objects[i]) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* Applies `out=` and `requires_grad=` to a result, which it takes over. */
static PyObject *finish(PyObject *result, const Declaration *declaration,
                        const Arguments *arguments)
{
    if (result && arguments->out)
        Py_SETREF(result, PyObject_CallFunction(classes.write_out, "OON", result, arguments->out,
                                                moved_from(declaration, arguments)));
    if (result && arguments->requires_grad &&
        PyObject_SetAttrString(result, "requires_grad", Py_True) < 0)
        Py_CLEAR(result);
    return result;
}

static PyObject *get_doc(PyObject *self, void *closure UNUSED)
{
    const Export *export = ((OperationObject *)self)->export;
    PyObject *text = PyUnicode_FromString("");
    for (int i = 0; text && i < export->count; i++)
        Py_SETREF(text, PyUnicode_FromFormat("%U%s%s%s", text, i ? "\n" : "", export->name,
                                             declarations[export->overloads[i]].doc));
    return text;
}

/* Why a call does not match, followed by what would. */
static PyObject *describe_mismatch(PyObject *self, const Arguments *arguments)
{
    PyObject *object = arguments->mismatch.object;
    PyObject *reason = PyUnicode_FromFormat(arguments->mismatch.format, arguments->mismatch.name,
                                            object ? Py_TYPE(object)->tp_name : "");
    PyObject *doc = reason ? get_doc(self, NULL) : NULL;
    PyObject *message =
        doc ? PyUnicode_FromFormat("%s() %U. It takes:\n%U",
                                   ((OperationObject *)self)->export->name, reason, doc)
            : NULL;
    Py_XDECREF(reason);
    Py_XDECREF(doc);
    return message;
}

/* Each overload is tried strictly, and then each leniently. The complaint is that of the first one
 * that had a place for every argument, or else of the last. */
static PyObject *operation_call(PyObject *self, PyObject *const *args, size_t flags,
                                PyObject *keywords)
{
    const Export *export = ((OperationObject *)self)->export;
    PythonCall call = {args, PyVectorcall_NARGS(flags), keywords,
                       export->space == NAMESPACE_method};
    if (call.is_method && call.count == 0)
        return PyErr_Format(PyExc_TypeError, "%s() needs a tensor to work on", export->name);
    Arguments arguments;
    PyObject *result = NULL, *complaint = NULL;
    wk_status status = WK_OK;
    bool is_settled = false;
    int outcome = 0;
    for (int attempt = 0; outcome == 0 && attempt < 2 * export->count; attempt++) {
        call.is_lenient = attempt >= export->count;
        const Declaration *declaration =
            &declarations[export->overloads[call.is_lenient ? attempt - export->count : attempt]];
        outcome = arguments_parse(&arguments, declaration, &call);
        if (outcome > 0) {
            result = finish(run(declaration, export->name, &arguments), declaration, &arguments);
        } else if (outcome == 0 && call.is_lenient && !is_settled) {
            Py_XSETREF(complaint, describe_mismatch(self, &arguments));
            status = arguments.mismatch.status;
            is_settled = arguments.mismatch.object != NULL;
            outcome = complaint ? 0 : -1;
        }
        arguments_free(&arguments);
    }
    if (outcome == 0)
        PyErr_SetObject(PyTuple_GET_ITEM(classes.errors, status), complaint);
    Py_XDECREF(complaint);
    return result;
}

static const char *const module_names[NAMESPACE_COUNT] = {
#define AS_NAME(name) "wick._C." #name,
    NAMESPACES(AS_NAME)
#undef AS_NAME
};

static PyObject *get_name(PyObject *self, void *closure UNUSED)
{
    return PyUnicode_FromString(((OperationObject *)self)->export->name);
}

static PyObject *get_module(PyObject *self, void *closure UNUSED)
{
    return PyUnicode_FromString(module_names[((OperationObject *)self)->export->space]);
}

static PyObject *operation_repr(PyObject *self)
{
    return PyUnicode_FromFormat("<built-in function %s>", ((OperationObject *)self)->export->name);
}

/* A name tells pickle and copy that this is a global of its module. */
static PyObject *operation_reduce(PyObject *self, PyObject *unused UNUSED)
{
    return get_name(self, NULL);
}

static PyTypeObject function_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "wick._C.Function",
    .tp_basicsize = sizeof(OperationObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(OperationObject, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_repr = operation_repr,
    .tp_methods = (PyMethodDef[]){{"__reduce__", operation_reduce, METH_NOARGS}, {0}},
    .tp_getset = (PyGetSetDef[]){{"__name__", get_name},
                                 {"__qualname__", get_name},
                                 {"__module__", get_module},
                                 {"__doc__", get_doc},
                                 {0}},
};

static PyObject *method_bind(PyObject *self, PyObject *instance, PyObject *type UNUSED)
{
    return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

static PyTypeObject method_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "wick._C.Method",     .tp_base = &function_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_METHOD_DESCRIPTOR, .tp_descr_get = method_bind,
    .tp_getset = (PyGetSetDef[]){{"__doc__", get_doc}, {0}},
};

static bool add_export(PyObject *const *modules, const Export *export)
{
    bool is_method = export->space == NAMESPACE_method;
    OperationObject *self =
        PyObject_New(OperationObject, is_method ? &method_type : &function_type);
    if (!self)
        return false;
    self->vectorcall = operation_call;
    self->export = export;
    bool is_added =
        PyModule_AddObjectRef(modules[export->space], export->name, (PyObject *)self) == 0 &&
        (!is_method ||
         PyDict_SetItemString(tensor_base_type.tp_dict, export->name, (PyObject *)self) == 0);
    Py_DECREF(self);
    return is_added;
}

bool operations_add_to(PyObject *module)
{
    if (PyType_Ready(&method_type) < 0)
        return false;
    PyObject *modules[NAMESPACE_COUNT]; /* borrowed from sys.modules */
    for (int space = 0; space < NAMESPACE_COUNT; space++) {
        modules[space] = PyImport_AddModule(module_names[space]);
        if (!modules[space] || PyModule_AddObjectRef(module, strrchr(module_names[space], '.') + 1,
                                                     modules[space]) < 0)
            return false;
    }
    for (const Export *export = exports; export->name; export ++) {
        if (!add_export(modules, export))
            return false;
    }
    PyType_Modified(&tensor_base_type);
    return true;
}
