/* Converting one Python argument to the words of its parameter. Each converter returns 1 if the
 * object is of its kind, 0 if it is not, and -1 with an exception set. */
#include "arguments.h"

typedef struct Context {
    Arguments *arguments;
    const Parameter *parameter;
    bool is_lenient;
} Context;

typedef int Converter(const Context *context, PyObject *object, Word *word);

static int unless_raised(void)
{
    return PyErr_Occurred() ? -1 : 1;
}

/* Whether `tensor` may stand for a number, as one with a single element in these dtypes may. */
static int is_scalar_tensor(const Context *context, PyObject *tensor, wk_dtype narrowest,
                            wk_dtype widest)
{
    wk_tensor_info info;
    if (!context->is_lenient)
        return 0;
    return describe(tensor, &info)
               ? info.numel == 1 && info.dtype >= narrowest && info.dtype <= widest
               : -1;
}

static int convert_tensor(const Context *context, PyObject *object, Word *word)
{
    if (object == Py_None && context->parameter->flags & IS_NULLABLE)
        word->bits = WK_ABSENT;
    else if (is_tensor(object))
        word->bits = handle_of(object).bits;
    else
        return 0;
    return 1;
}

static int convert_operand(const Context *context, PyObject *object, Word *word)
{
    if (convert_tensor(context, object, word))
        return 1;
    Arguments *arguments = context->arguments;
    int found = number_from(object, &arguments->numbers[arguments->number_count]);
    if (found > 0)
        word->bits = arguments->numbers[arguments->number_count++].bits;
    return found;
}

/* A tensor with dimensions is left to another overload if there is one, and else to C's message. */
static int convert_number(const Context *context, PyObject *object, Word *word)
{
    wk_tensor_info info = {0};
    if (is_tensor(object) && !context->is_lenient && !describe(object, &info))
        return -1;
    return info.ndim > 0 ? 0 : convert_operand(context, object, word);
}

/* The package's classes, such as Generator, keep their handle in `_handle`. */
static int convert_handle(const Context *context UNUSED, PyObject *object, Word *word)
{
    PyObject *handle = Py_IS_TYPE(object, &handle_type) ? Py_NewRef(object)
                                                        : PyObject_GetAttrString(object, "_handle");
    if (!handle && !PyErr_ExceptionMatches(PyExc_AttributeError))
        return -1;
    PyErr_Clear();
    int found = handle && Py_IS_TYPE(handle, &handle_type) && parse_handle(handle, &word->bits);
    Py_XDECREF(handle);
    return found;
}

static int convert_int(const Context *context, PyObject *object, Word *word)
{
    int found = PyLong_CheckExact(object) ? 1
                : is_tensor(object)       ? is_scalar_tensor(context, object, WK_UINT8, WK_INT64)
                : PyBool_Check(object)    ? context->is_lenient
                                          : PyIndex_Check(object) && !PySequence_Check(object);
    if (found <= 0)
        return found;
    word->integer = PyLong_AsLongLong(object);
    return word->integer == -1 ? unless_raised() : 1;
}

static int convert_float(const Context *context, PyObject *object, Word *word)
{
    int found = PyFloat_CheckExact(object) ? 1
                : is_tensor(object)        ? is_scalar_tensor(context, object, WK_BOOL, WK_FLOAT64)
                : PyBool_Check(object)     ? context->is_lenient
                                           : PyNumber_Check(object) && !PySequence_Check(object);
    wk_tensor_info info = {0};
    if (found > 0 && is_tensor(object) && describe(object, &info) && info.requires_grad)
        return 0; /* its gradient would be lost */
    if (found <= 0)
        return found;
    word->real = PyFloat_AsDouble(object);
    return word->real == -1 ? unless_raised() : 1;
}

static int convert_bool(const Context *context, PyObject *object, Word *word)
{
    if (!PyBool_Check(object) &&
        !(context->is_lenient && PyNumber_Check(object) && !PyFloat_Check(object)))
        return 0;
    word->integer = PyObject_IsTrue(object);
    return word->integer < 0 ? -1 : 1;
}

static int convert_dtype(const Context *context UNUSED, PyObject *object, Word *word)
{
    word->integer = dtype_from(object);
    return word->integer != 0;
}

static int convert_device(const Context *context UNUSED, PyObject *object, Word *word)
{
    PyObject *id = PyObject_CallOneArg(classes.device_id, object);
    int found = !id ? -1 : id != Py_None;
    if (found > 0)
        word->integer = PyLong_AsLongLong(id);
    Py_XDECREF(id);
    return found;
}

static int convert_text(const Context *context UNUSED, PyObject *object, Word *word)
{
    if (!PyUnicode_Check(object))
        return 0;
    return PyArg_Parse(object, "s", &word->pointer) ? 1 : -1;
}

static int convert_enum(const Context *context, PyObject *object, Word *word)
{
    Word text = {.pointer = "none"};
    int found = object == Py_None ? 1 : convert_text(context, object, &text);
    word->integer = 0;
    for (const char *member = context->parameter->detail; found > 0 && *member; word->integer++) {
        size_t length = strcspn(member, " ");
        if (strlen(text.pointer) == length && strncmp(member, text.pointer, length) == 0)
            return 1;
        member += length + (member[length] == ' ');
    }
    return found < 0 ? -1 : 0;
}

static int convert_inplace(const Context *context, PyObject *object, Word *word UNUSED)
{
    Word flag = {0};
    int found = convert_bool(context, object, &flag);
    context->arguments->in_place = flag.integer;
    return found;
}

static int convert_legacy(const Context *context, PyObject *object, Word *word UNUSED)
{
    context->arguments->has_legacy = true;
    return convert_bool(context, object, &(Word){0});
}

static int convert_unused(const Context *context UNUSED, PyObject *object UNUSED, Word *word UNUSED)
{
    return 1;
}

static int convert_unsupported(const Context *context, PyObject *object, Word *word UNUSED)
{
    PyObject *text = PyObject_Repr(object);
    int found = text ? PyUnicode_CompareWithASCIIString(text, context->parameter->detail) == 0 : -1;
    Py_XDECREF(text);
    return found;
}

static Word *room_for(Arguments *arguments, Py_ssize_t count)
{
    Py_ssize_t left = (Py_ssize_t)(sizeof arguments->room / sizeof(Word)) - arguments->room_used;
    if (count <= left) {
        arguments->room_used += (int)count;
        return arguments->room + arguments->room_used - count;
    }
    Word *block = arguments->blocks[arguments->block_count++] = PyMem_New(Word, count);
    return block ? block : (Word *)PyErr_NoMemory();
}

/* A sequence of what `convert` takes or, if `allows_one`, a single such thing. */
static int convert_list(const Context *context, PyObject *object, Word *words, Converter *convert,
                        bool allows_one)
{
    Arguments *arguments = context->arguments;
    PyObject *const *items = &object;
    Py_ssize_t count = 1;
    if (!PyUnicode_Check(object) && !is_tensor(object) && PySequence_Check(object)) {
        PyObject *tuple = PyTuple_Check(object) ? object : PySequence_Tuple(object);
        if (!tuple)
            return -1;
        if (tuple != object)
            arguments->kept[arguments->kept_count++] = tuple;
        items = PySequence_Fast_ITEMS(tuple);
        count = PyTuple_GET_SIZE(tuple);
    } else if (!allows_one) {
        return 0;
    }
    Word *list = room_for(arguments, count);
    int found = list ? 1 : -1;
    for (Py_ssize_t i = 0; found > 0 && i < count; i++)
        found = convert(context, items[i], &list[i]);
    words[0].pointer = list;
    words[1].integer = count;
    return found;
}

static int convert_tensors(const Context *context, PyObject *object, Word *words)
{
    return convert_list(context, object, words, convert_tensor, false);
}

static int convert_handles(const Context *context, PyObject *object, Word *words)
{
    return convert_list(context, object, words, convert_handle, false);
}

static int convert_ints(const Context *context, PyObject *object, Word *words)
{
    return convert_list(context, object, words, convert_int, true);
}

static int convert_floats(const Context *context, PyObject *object, Word *words)
{
    return convert_list(context, object, words, convert_float, true);
}

#define MUST_BE(what) "argument '%s' must be " what ", not %s"

static const struct {
    Converter *convert;
    const char *complaint;
} kinds[] = {
    [KIND_TENSOR] = {convert_tensor, MUST_BE("a Tensor")},
    [KIND_OPERAND] = {convert_operand, MUST_BE("a Tensor or a number")},
    [KIND_NUMBER] = {convert_number, MUST_BE("a number")},
    [KIND_TENSORS] = {convert_tensors,
                      "argument '%s' must be a sequence of Tensors; this %s is not"},
    [KIND_HANDLE] = {convert_handle, MUST_BE("an object of wick's")},
    [KIND_HANDLES] = {convert_handles, MUST_BE("a sequence of objects of wick's")},
    [KIND_INT] = {convert_int, MUST_BE("an int")},
    [KIND_INTS] = {convert_ints,
                   "argument '%s' must be an int or a sequence of ints; this %s is not"},
    [KIND_FLOAT] = {convert_float, MUST_BE("a number that requires no gradient")},
    [KIND_FLOATS] = {convert_floats, "argument '%s' must be one or more numbers; this %s is not"},
    [KIND_BOOL] = {convert_bool, MUST_BE("a bool")},
    [KIND_DTYPE] = {convert_dtype, MUST_BE("a dtype")},
    [KIND_DEVICE] = {convert_device, MUST_BE("a device")},
    [KIND_TEXT] = {convert_text, MUST_BE("a str")},
    [KIND_ENUM] = {convert_enum, "argument '%s' is a %s that is not among its choices"},
    [KIND_INPLACE] = {convert_inplace, MUST_BE("a bool")},
    [KIND_LEGACY] = {convert_legacy, MUST_BE("a bool")},
    [KIND_UNUSED] = {convert_unused, ""},
    [KIND_UNSUPPORTED] = {convert_unsupported, "does not support the argument '%s'; leave it out"},
};

int argument_convert(Arguments *arguments, const Parameter *parameter, PyObject *object,
                     bool is_lenient)
{
    int kind = parameter->kind;
    bool is_nullable = parameter->flags & IS_NULLABLE;
    if (object == Py_None && is_nullable && !(parameter->flags & IS_REQUIRED))
        return 1;
    Word *word = &arguments->words[parameter->word];
    int found = kinds[kind].convert(&(Context){arguments, parameter, is_lenient}, object, word);
    if (found > 0 && is_nullable && (kind == KIND_INT || kind == KIND_FLOAT || kind == KIND_BOOL))
        word[-1].integer = true;
    if (found != 0)
        return found;
    wk_status status = kind == KIND_UNSUPPORTED                       ? WK_ERROR_UNSUPPORTED
                       : kind == KIND_ENUM && PyUnicode_Check(object) ? WK_ERROR_VALUE
                                                                      : WK_ERROR_TYPE;
    return arguments_refuse(arguments, status, kinds[kind].complaint, parameter->name, object);
}
