/* What PyTorch's rebuilding functions, and a few of Python's, would have returned. */
#include "io/pickle_globals.h"

#include <stdio.h>
#include <string.h>

#include "autograd/leaf.h"
#include "io/pickle.h"

const char *const storage_classes[DTYPE_END] = {
    [WK_BOOL] = "torch:BoolStorage",     [WK_UINT8] = "torch:ByteStorage",
    [WK_INT8] = "torch:CharStorage",     [WK_INT16] = "torch:ShortStorage",
    [WK_INT32] = "torch:IntStorage",     [WK_INT64] = "torch:LongStorage",
    [WK_FLOAT16] = "torch:HalfStorage",  [WK_BFLOAT16] = "torch:BFloat16Storage",
    [WK_FLOAT32] = "torch:FloatStorage", [WK_FLOAT64] = "torch:DoubleStorage"};

Value *pickle_global(const char *name)
{
    static const char module[] = "torch:";
    bool is_torch = strncmp(name, module, strlen(module)) == 0;
    for (DType dtype = WK_BOOL; is_torch && dtype < DTYPE_END; dtype++) {
        if (strcmp(name + strlen(module), dtype_name(dtype)) == 0)
            return value_integer(WK_VALUE_DTYPE, dtype);
    }
    return value_string(WK_VALUE_GLOBAL, name, (int64_t)strlen(name));
}

/* Each of the rebuilders below gives NULL, without failing, if the arguments are not what it takes.
 */
typedef Value *Rebuilder(const Input *input, const Value *arguments);

/* The item at `index` if there is one and it is of this kind, or NULL. */
static Value *argument(const Value *arguments, int64_t index, ValueKind kind)
{
    Value *item = index < arguments->length ? value_at(arguments, index) : NULL;
    return value_is(item, kind) ? item : NULL;
}

/* Reads a tuple or size of at most MAX_DIMS ints. */
static bool read_sizes(const Value *sequence, Shape *sizes)
{
    if (!value_is(sequence, WK_VALUE_TUPLE) && !value_is(sequence, WK_VALUE_SIZE))
        return false;
    for (int i = 0; i < MAX_DIMS && argument(sequence, i, WK_VALUE_INT); i++)
        shape_append(sizes, value_at(sequence, i)->integer);
    return sizes->ndim == sequence->length;
}

static Value *with_requires_grad(ValueKind kind, Tensor *tensor, const Value *flag)
{
    if (!flag || (flag->integer && !dtype_is_float(tensor->dtype)))
        return NULL;
    set_requires_grad(tensor, flag->integer);
    return value_tensor(kind, tensor);
}

/* From (storage, offset, shape, strides, ...), where a storage is a tensor over all of it. A dtype
 * of 0 is the storage's. */
static Tensor *view_of_storage(const Input *input, const Value *arguments, DType dtype)
{
    const Value *storage = argument(arguments, 0, WK_VALUE_TENSOR);
    const Value *offset = argument(arguments, 1, WK_VALUE_INT);
    Shape shape = {0}, strides = {0};
    if (!storage || !offset || arguments->length < 4 ||
        !read_sizes(value_at(arguments, 2), &shape) ||
        !read_sizes(value_at(arguments, 3), &strides) || shape.ndim != strides.ndim)
        return NULL;
    Tensor *view = tensor_over(storage->tensor->storage, dtype ? dtype : storage->tensor->dtype,
                               shape_ints(&shape), strides.at, offset->integer);
    input_take_blame(input);
    if (!pickle_may_repeat(view))
        fail_input(
            input,
            "expands to far more than its size: it has a view of shape %s on a storage of %" PRId64
            " bytes",
            SHAPE_TEXT(view), view->storage->bytes);
    return view;
}

static Value *rebuild_tensor(const Input *input, const Value *arguments)
{
    Tensor *view = view_of_storage(input, arguments, 0);
    return view ? value_tensor(WK_VALUE_TENSOR, view) : NULL;
}

/* Later versions go on with requires_grad and hooks, and may end with flags that negate or
 * conjugate the values. */
static Value *rebuild_flagged_tensor(const Input *input, const Value *arguments, DType dtype,
                                     int64_t flags_at)
{
    const Value *flags = argument(arguments, flags_at, WK_VALUE_DICT);
    if (flags && flags->length > 0)
        fail_unsupported(input, "has a tensor that is lazily negated or conjugated; save a clone");
    Tensor *view = view_of_storage(input, arguments, dtype);
    return view ? with_requires_grad(WK_VALUE_TENSOR, view, argument(arguments, 4, WK_VALUE_BOOL))
                : NULL;
}

static Value *rebuild_tensor_v2(const Input *input, const Value *arguments)
{
    return rebuild_flagged_tensor(input, arguments, 0, 6);
}

static Value *rebuild_tensor_v3(const Input *input, const Value *arguments)
{
    const Value *dtype = argument(arguments, 6, WK_VALUE_DTYPE);
    const Value *foreign = argument(arguments, 6, WK_VALUE_GLOBAL);
    if (foreign)
        fail_unsupported(input, "has a tensor of the dtype %.40s, which wick lacks; convert it",
                         foreign->text);
    return dtype ? rebuild_flagged_tensor(input, arguments, (DType)dtype->integer, 7) : NULL;
}

/* Gives `tensor` the attributes in the fourth argument, if there is one. */
static Value *with_attributes(Value *tensor, const Value *arguments)
{
    Value *attributes = argument(arguments, 3, WK_VALUE_DICT);
    if (tensor && attributes)
        value_set_attributes(tensor, attributes);
    return attributes || arguments->length == 3 ? tensor : NULL;
}

/* From (tensor, requires_grad, hooks) and perhaps attributes. */
static Value *rebuild_parameter(const Input *input UNUSED, const Value *arguments)
{
    const Value *data = argument(arguments, 0, WK_VALUE_TENSOR);
    const Value *flag = argument(arguments, 1, WK_VALUE_BOOL);
    Value *parameter =
        data ? with_requires_grad(WK_VALUE_PARAMETER, tensor_alias(data->tensor), flag) : NULL;
    return with_attributes(parameter, arguments);
}

/* From (rebuilder, class, its arguments, attributes). */
static Value *rebuild_tensor_with_attributes(const Input *input, const Value *arguments)
{
    const Value *rebuilder = argument(arguments, 0, WK_VALUE_GLOBAL);
    const Value *class = argument(arguments, 1, WK_VALUE_GLOBAL);
    const Value *inner = argument(arguments, 2, WK_VALUE_TUPLE);
    if (!rebuilder || !class || !inner)
        return NULL;
    bool is_v3 = value_equals(rebuilder, WK_VALUE_GLOBAL, "torch._utils:_rebuild_tensor_v3");
    if (!value_equals(class, WK_VALUE_GLOBAL, "torch:Tensor") ||
        !(is_v3 || value_equals(rebuilder, WK_VALUE_GLOBAL, "torch._utils:_rebuild_tensor_v2")))
        fail_unsupported(input, "has a %.60s made by %.60s; save a plain, dense tensor instead",
                         class->text, rebuilder->text);
    return with_attributes((is_v3 ? rebuild_tensor_v3 : rebuild_tensor_v2)(input, inner),
                           arguments);
}

static Value *rebuild_size(const Input *input UNUSED, const Value *arguments)
{
    const Value *sizes = argument(arguments, 0, WK_VALUE_TUPLE);
    Value *size = sizes ? value_new(WK_VALUE_SIZE) : NULL;
    for (int64_t i = 0; size && i < sizes->length; i++) {
        if (!argument(sizes, i, WK_VALUE_INT))
            return NULL;
        value_append(size, value_at(sizes, i));
    }
    return size;
}

/* From (name) or (kind, index). */
static Value *rebuild_device(const Input *input UNUSED, const Value *arguments)
{
    const Value *kind = argument(arguments, 0, WK_VALUE_TEXT);
    const Value *index = argument(arguments, 1, WK_VALUE_INT);
    if (!kind || arguments->length != (index ? 2 : 1))
        return NULL;
    if (!index)
        return value_string(WK_VALUE_DEVICE, kind->text, kind->length);
    char name[64];
    int length = snprintf(name, sizeof name, "%.40s:%" PRId64, kind->text, index->integer);
    return value_string(WK_VALUE_DEVICE, name, length);
}

/* Python 2 passed a list of pairs. Python 3 passes nothing, and sets the entries afterwards. */
static Value *rebuild_ordered_dict(const Input *input UNUSED, const Value *arguments)
{
    const Value *pairs = argument(arguments, 0, WK_VALUE_LIST);
    Value *dict = arguments->length == (pairs ? 1 : 0) ? value_new(WK_VALUE_ORDERED_DICT) : NULL;
    for (int64_t i = 0; dict && pairs && i < pairs->length; i++) {
        const Value *pair = argument(pairs, i, WK_VALUE_LIST);
        if (!pair || pair->length != 2 || value_find(dict, value_at(pair, 0)))
            return NULL;
        value_put(dict, value_at(pair, 0), value_at(pair, 1));
    }
    return dict;
}

static Value *rebuild_empty_bytes(const Input *input UNUSED, const Value *arguments)
{
    return arguments->length == 0 ? value_string(WK_VALUE_BYTES, NULL, 0) : NULL;
}

/* Protocol 2 has no bytes, so it has each as the character of that number. */
static Value *rebuild_bytes(const Input *input UNUSED, const Value *arguments)
{
    const Value *text = argument(arguments, 0, WK_VALUE_TEXT);
    if (!text || !value_equals(argument(arguments, 1, WK_VALUE_TEXT), WK_VALUE_TEXT, "latin1"))
        return NULL;
    Value *bytes = value_string(WK_VALUE_BYTES, NULL, text->length);
    if (!bytes)
        return NULL;
    const uint8_t *from = (const uint8_t *)text->text, *end = from + text->length;
    for (bytes->length = 0; from < end; from += 1 + (*from >= 0x80)) {
        if (*from >= 0x80 && ((from[0] & 0xFE) != 0xC2 || (from[1] & 0xC0) != 0x80))
            return NULL;
        bytes->text[bytes->length++] =
            (char)(*from < 0x80 ? *from : from[0] << 6 | (from[1] & 0x3F));
    }
    bytes->text[bytes->length] = '\0';
    return bytes;
}

static Value *refuse_tensor(const Input *input, const Value *arguments UNUSED)
{
    fail_unsupported(input, "has a sparse, nested or meta tensor; save a dense one with data");
    return NULL;
}

static const struct {
    const char *name;
    Rebuilder *rebuild;
} rebuilders[] = {
    {"torch._utils:_rebuild_tensor", rebuild_tensor},
    {"torch._utils:_rebuild_tensor_v2", rebuild_tensor_v2},
    {"torch._utils:_rebuild_tensor_v3", rebuild_tensor_v3},
    {"torch._utils:_rebuild_parameter", rebuild_parameter},
    {"torch._utils:_rebuild_parameter_with_state", rebuild_parameter},
    {"torch._tensor:_rebuild_from_type_v2", rebuild_tensor_with_attributes},
    {"torch._utils:_rebuild_sparse_tensor", refuse_tensor},
    {"torch._utils:_rebuild_nested_tensor", refuse_tensor},
    {"torch._utils:_rebuild_meta_tensor_no_storage", refuse_tensor},
    {"torch:Size", rebuild_size},
    {"torch:device", rebuild_device},
    {"collections:OrderedDict", rebuild_ordered_dict},
    {"__builtin__:bytes", rebuild_empty_bytes},
    {"_codecs:encode", rebuild_bytes},
};

Value *pickle_call(const Input *input, Value *callable, Value *arguments)
{
    for (int i = 0; i < COUNT_OF(rebuilders) && !failed(); i++) {
        if (!value_equals(callable, WK_VALUE_GLOBAL, rebuilders[i].name))
            continue;
        Value *result = rebuilders[i].rebuild(input, arguments);
        if (!result)
            fail_input(input, "has arguments for %s that wick cannot use", rebuilders[i].name);
        return result;
    }
    Value *object = value_new(WK_VALUE_OBJECT), *none = value_new(WK_VALUE_NONE);
    value_append(object, callable);
    value_append(object, arguments);
    for (int part = PART_STATE; part < PART_COUNT; part++)
        value_append(object, none);
    return object;
}
