/* Assigning a call's positional and keyword arguments to a declaration's parameters. */
#include "arguments.h"

int arguments_refuse(Arguments *arguments, wk_status status, const char *format, const char *name,
                     PyObject *object)
{
    arguments->mismatch.status = status;
    arguments->mismatch.format = format;
    arguments->mismatch.name = name;
    arguments->mismatch.object = object;
    return 0;
}

static bool is_positional(const Declaration *declaration, int index)
{
    return index < declaration->parameter_count &&
           !(declaration->parameters[index].flags & IS_KEYWORD_ONLY);
}

/* Whether the rest of the positional arguments may be the items of this parameter, as in
 * `x.view(2, 3)`: it is a list, and the only positional parameter that is not the receiver. */
static bool may_be_spread(const Declaration *declaration, int index, const PythonCall *call)
{
    int kind = declaration->parameters[index].kind;
    if (is_positional(declaration, index + 1))
        return false;
    return kind == KIND_TENSORS ? index <= 1 : kind == KIND_INTS && index == call->is_method;
}

static PyObject *keep_as_tuple(Arguments *arguments, PyObject *const *items, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(items[i]));
    return arguments->kept[arguments->kept_count++] = tuple;
}

static int assign_positional(Arguments *arguments, const Declaration *declaration,
                             const PythonCall *call)
{
    Py_ssize_t next = call->is_method;
    if (call->is_method)
        arguments->objects[declaration->receiver] = call->args[0];
    for (int index = 0; next < call->count && is_positional(declaration, index); index++) {
        if (arguments->objects[index])
            continue;
        PyObject *object = call->args[next];
        bool is_one_item = declaration->parameters[index].kind == KIND_TENSORS && is_tensor(object);
        if (may_be_spread(declaration, index, call) && (call->count - next > 1 || is_one_item)) {
            arguments->objects[index] =
                keep_as_tuple(arguments, call->args + next, call->count - next);
            return arguments->objects[index] ? 1 : -1;
        }
        arguments->objects[index] = call->args[next++];
    }
    return next == call->count || arguments_refuse(arguments, WK_ERROR_TYPE,
                                                   "got too many positional arguments", "", NULL);
}

static int find_parameter(const Declaration *declaration, const char *name)
{
    for (int index = 0; index < declaration->parameter_count; index++) {
        if (strcmp(declaration->parameters[index].name, name) == 0)
            return index;
    }
    return -1;
}

/* The parameter that a keyword names, or else stands for as it does in PyTorch. */
static int find_keyword(const Declaration *declaration, const char *name)
{
    static const char *const synonyms[][2] = {{"axis", "dim"},
                                              {"axis", "dims"},
                                              {"keepdims", "keepdim"},
                                              {"x", "input"},
                                              {"a", "input"},
                                              {"axis0", "dim0"},
                                              {"axis1", "dim1"},
                                              {"from", "from_"},
                                              {"train", "training"},
                                              {"split_size_or_sections", "split_size"},
                                              {"split_size_or_sections", "split_sizes"},
                                              {"split_size", "split_sizes"}};
    int index = find_parameter(declaration, name);
    for (size_t i = 0; index < 0 && i < sizeof synonyms / sizeof *synonyms; i++) {
        if (strcmp(synonyms[i][0], name) == 0)
            index = find_parameter(declaration, synonyms[i][1]);
    }
    return index;
}

/* The keywords that many operations share. Pinning and memory formats do not change values, and the
 * package has no layout but the strided one. */
static int assign_common(Arguments *arguments, const Declaration *declaration, const char *name,
                         PyObject *value)
{
    bool gives_tensors = declaration->result == KIND_TENSOR || declaration->result == KIND_TUPLE;
    if (gives_tensors && strcmp(name, "out") == 0) {
        arguments->out = value == Py_None ? NULL : value;
        return 1;
    }
    if (declaration->is_factory && strcmp(name, "requires_grad") == 0) {
        int flag = PyObject_IsTrue(value);
        arguments->requires_grad = flag > 0;
        return flag < 0 ? -1 : 1;
    }
    if (declaration->is_factory &&
        (strcmp(name, "layout") == 0 || strcmp(name, "pin_memory") == 0 ||
         strcmp(name, "memory_format") == 0))
        return 1;
    return arguments_refuse(arguments, WK_ERROR_TYPE, "got an unexpected keyword argument '%s'",
                            name, NULL);
}

static int assign_keyword(Arguments *arguments, const Declaration *declaration, PyObject *keyword,
                          PyObject *value)
{
    const char *name = PyUnicode_AsUTF8(keyword);
    if (!name)
        return -1;
    int index = find_keyword(declaration, name);
    if (index < 0)
        return assign_common(arguments, declaration, name, value);
    if (arguments->objects[index])
        return arguments_refuse(arguments, WK_ERROR_TYPE, "got multiple values for argument '%s'",
                                name, NULL);
    arguments->objects[index] = value;
    return 1;
}

static PyObject *given_for(const Arguments *arguments, const Declaration *declaration,
                           const char *name)
{
    PyObject *object = arguments->objects[find_parameter(declaration, name)];
    return object ? object : Py_None;
}

static int override_reduction(Arguments *arguments, const Declaration *declaration)
{
    const Parameter *parameter = &declaration->parameters[find_parameter(declaration, "reduction")];
    PyObject *rule = PyImport_ImportModule("wick.nn._reduction");
    PyObject *name = rule ? PyObject_CallMethod(rule, "legacy_get_string", "OO",
                                                given_for(arguments, declaration, "size_average"),
                                                given_for(arguments, declaration, "reduce"))
                          : NULL;
    Py_XDECREF(rule);
    arguments->kept[arguments->kept_count++] = name;
    return name ? argument_convert(arguments, parameter, name, false) : -1;
}

int arguments_parse(Arguments *arguments, const Declaration *declaration, const PythonCall *call)
{
    memset(arguments->objects, 0, declaration->parameter_count * sizeof(PyObject *));
    arguments->out = NULL;
    arguments->requires_grad = arguments->in_place = arguments->has_legacy = false;
    arguments->number_count = arguments->block_count = arguments->kept_count =
        arguments->room_used = 0;

    int outcome = assign_positional(arguments, declaration, call);
    Py_ssize_t keyword_count = call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0;
    for (Py_ssize_t i = 0; outcome > 0 && i < keyword_count; i++)
        outcome = assign_keyword(arguments, declaration, PyTuple_GET_ITEM(call->keywords, i),
                                 call->args[call->count + i]);
    if (outcome > 0 && declaration->set_defaults)
        declaration->set_defaults(arguments->words);
    for (int index = 0; outcome > 0 && index < declaration->parameter_count; index++) {
        const Parameter *parameter = &declaration->parameters[index];
        if (arguments->objects[index])
            outcome =
                argument_convert(arguments, parameter, arguments->objects[index], call->is_lenient);
        else if (parameter->flags & IS_REQUIRED)
            outcome = arguments_refuse(arguments, WK_ERROR_TYPE, "is missing its argument '%s'",
                                       parameter->name, NULL);
    }
    return outcome > 0 && arguments->has_legacy ? override_reduction(arguments, declaration)
                                                : outcome;
}

void arguments_free(Arguments *arguments)
{
    for (int i = 0; i < arguments->number_count; i++)
        wk_release(arguments->numbers[i]);
    for (int i = 0; i < arguments->block_count; i++)
        PyMem_Free(arguments->blocks[i]);
    for (int i = 0; i < arguments->kept_count; i++)
        Py_XDECREF(arguments->kept[i]);
}
