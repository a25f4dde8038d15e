/* The functions of <wick/value.h>. */
#include "api/value.h"

#include "tensor/value_walk.h"

Value *take_value(wk_value handle, const char *name)
{
    return handle_resolve(handle.bits, &value_type, name);
}

/* `value` if it `fits`. Otherwise fails, saying what was `wanted`, and gives NULL. */
static Value *require(Value *value, bool fits, const char *name, const char *wanted)
{
    if (!fits)
        fail(WK_ERROR_TYPE, "%s is %s, but it must be %s", name, value_kind_name(value), wanted);
    return failed() ? NULL : value;
}

Value *take_dict(wk_value handle, const char *name)
{
    Value *value = take_value(handle, name);
    return require(value, value_is_dict(value), name, "a dict");
}

/* A value that is to go inside `container`. */
static Value *take_item(wk_value handle, const Value *container, const char *name)
{
    Value *item = take_value(handle, name);
    if (!failed() && value_would_enclose(item, container))
        fail(WK_ERROR_VALUE,
             "%s contains the value that it is being put in; use wk_value_reference for a cycle",
             name);
    return item;
}

static wk_value leave_with_value(Call *call, Value *value)
{
    return (wk_value){leave_with(call, value)};
}

wk_value wk_value_none(void)
{
    Call call;
    library_enter(&call, "value_none");
    return leave_with_value(&call, value_new(WK_VALUE_NONE));
}

wk_value wk_value_bool(wk_bool truth)
{
    Call call;
    library_enter(&call, "value_bool");
    return leave_with_value(&call, value_integer(WK_VALUE_BOOL, truth != 0));
}

wk_value wk_value_int(int64_t number)
{
    Call call;
    library_enter(&call, "value_int");
    return leave_with_value(&call, value_integer(WK_VALUE_INT, number));
}

wk_value wk_value_real(double number)
{
    Call call;
    library_enter(&call, "value_real");
    return leave_with_value(&call, value_real(number));
}

wk_value wk_value_dtype(wk_dtype dtype)
{
    Call call;
    library_enter(&call, "value_dtype");
    return leave_with_value(&call, value_integer(WK_VALUE_DTYPE, take_dtype(dtype, "dtype")));
}

wk_value wk_value_tensor(wk_tensor tensor)
{
    Call call;
    library_enter(&call, "value_tensor");
    return leave_with_value(&call, value_tensor(WK_VALUE_TENSOR, take_tensor(tensor, "tensor")));
}

wk_value wk_value_parameter(wk_tensor tensor)
{
    Call call;
    library_enter(&call, "value_parameter");
    return leave_with_value(&call, value_tensor(WK_VALUE_PARAMETER, take_tensor(tensor, "tensor")));
}

wk_value wk_value_reference(wk_value target)
{
    Call call;
    library_enter(&call, "value_reference");
    return leave_with_value(&call, value_reference(take_value(target, "target")));
}

wk_value wk_value_text(const char *text)
{
    Call call;
    library_enter(&call, "value_text");
    return leave_with_value(&call, take_pointer(text, "text") ? value_text(text) : NULL);
}

wk_value wk_value_string(wk_value_kind kind, const void *data, int64_t length)
{
    Call call;
    library_enter(&call, "value_string");
    if (!kind_is_string(take_choice(kind, VALUE_KIND_COUNT, "kind")))
        fail(WK_ERROR_VALUE, "kind %" PRId64 " is no string; use one such as WK_VALUE_BYTES", kind);
    take_array(data, length, "data");
    return leave_with_value(&call, value_string((ValueKind)kind, data, length));
}

wk_value wk_value_container(wk_value_kind kind)
{
    Call call;
    library_enter(&call, "value_container");
    if (!kind_is_container(take_choice(kind, VALUE_KIND_COUNT, "kind")))
        fail(WK_ERROR_VALUE, "kind %" PRId64 " is no container; use one such as WK_VALUE_LIST",
             kind);
    return leave_with_value(&call, value_new((ValueKind)kind));
}

wk_status wk_value_append(wk_value container, wk_value item)
{
    Call call;
    library_enter(&call, "value_append");
    Value *sequence = take_value(container, "container");
    require(sequence, sequence && kind_is_container(sequence->kind) && !value_is_dict(sequence),
            "container", "a list, tuple, size or object");
    Value *added = take_item(item, sequence, "item");
    if (value_is(sequence, WK_VALUE_SIZE))
        require(added, value_is(added, WK_VALUE_INT), "the item of a size", "an int");
    value_append(sequence, added);
    return leave(&call);
}

wk_status wk_value_put(wk_value dict, wk_value key, wk_value item)
{
    Call call;
    library_enter(&call, "value_put");
    Value *container = take_dict(dict, "dict");
    Value *added_key = take_item(key, container, "key");
    value_put(container, added_key, take_item(item, container, "item"));
    return leave(&call);
}

wk_status wk_value_set(wk_value dict, const char *name, wk_value item)
{
    Call call;
    library_enter(&call, "value_set");
    Value *container = take_dict(dict, "dict");
    if (take_pointer(name, "name"))
        value_set(container, name, take_item(item, container, "item"));
    return leave(&call);
}

wk_status wk_value_set_attributes(wk_value value, wk_value attributes)
{
    Call call;
    library_enter(&call, "value_set_attributes");
    Value *owner = take_value(value, "value");
    require(owner, value_is_tensor(owner) || value_is(owner, WK_VALUE_ORDERED_DICT), "value",
            "an ordered dict, tensor or parameter");
    take_dict(attributes, "attributes");
    value_set_attributes(owner, take_item(attributes, owner, "attributes"));
    return leave(&call);
}

wk_status wk_value_describe(wk_value value, wk_value_info *info)
{
    Call call;
    library_enter(&call, "value_describe");
    const Value *described = take_value(value, "value");
    wk_value_info facts = {0};
    if (described) {
        ValueKind kind = described->kind;
        bool is_integer = kind == WK_VALUE_BOOL || kind == WK_VALUE_INT || kind == WK_VALUE_DTYPE;
        facts = (wk_value_info){.kind = kind,
                                .integer = is_integer ? described->integer : 0,
                                .real = kind == WK_VALUE_REAL ? described->real : 0,
                                .length = described->length,
                                .data = kind_is_string(kind) ? described->text : NULL};
    }
    give_struct(info, &facts, sizeof facts, "info");
    return leave(&call);
}

static bool is_whole_number(const Value *value)
{
    return value_is(value, WK_VALUE_INT) || value_is(value, WK_VALUE_BOOL);
}

wk_status wk_value_to_int(wk_value value, int64_t *number)
{
    Call call;
    library_enter(&call, "value_to_int");
    Value *found = take_value(value, "value");
    if (require(found, is_whole_number(found), "value", "an int") && take_pointer(number, "number"))
        *number = found->integer;
    return leave(&call);
}

wk_status wk_value_to_real(wk_value value, double *number)
{
    Call call;
    library_enter(&call, "value_to_real");
    Value *found = take_value(value, "value");
    bool is_real = value_is(found, WK_VALUE_REAL);
    if (require(found, is_real || is_whole_number(found), "value", "a number") &&
        take_pointer(number, "number"))
        *number = is_real ? found->real : (double)found->integer;
    return leave(&call);
}

wk_tensor wk_value_to_tensor(wk_value value)
{
    Call call;
    library_enter(&call, "value_to_tensor");
    Value *found = take_value(value, "value");
    found = require(found, value_is_tensor(found), "value", "a tensor");
    return (wk_tensor){leave_with(&call, found ? found->tensor : NULL)};
}

static bool check_index(const Value *container, int64_t index)
{
    return container &&
           ((index >= 0 && index < container->length) ||
            fail(WK_ERROR_INDEX, "index %" PRId64 " is out of range for %s of %" PRId64, index,
                 value_kind_name(container), container->length));
}

wk_value wk_value_at(wk_value container, int64_t index)
{
    Call call;
    library_enter(&call, "value_at");
    Value *found = take_value(container, "container");
    found = require(found, found && kind_is_container(found->kind), "container", "a container");
    return leave_with_value(&call, check_index(found, index) ? value_at(found, index) : NULL);
}

wk_value wk_value_key_at(wk_value dict, int64_t index)
{
    Call call;
    library_enter(&call, "value_key_at");
    const Value *found = take_dict(dict, "dict");
    return leave_with_value(&call, check_index(found, index) ? value_key_at(found, index) : NULL);
}

wk_value wk_value_get(wk_value dict, const char *name)
{
    Call call;
    library_enter(&call, "value_get");
    const Value *container = take_dict(dict, "dict");
    Value *item = take_pointer(name, "name") ? value_get(container, name) : NULL;
    if (!item && !failed())
        fail(WK_ERROR_INDEX, "the dict has no entry \"%s\"", name);
    return leave_with_value(&call, item);
}

wk_value wk_value_attributes(wk_value value)
{
    Call call;
    library_enter(&call, "value_attributes");
    const Value *owner = take_value(value, "value");
    return leave_with_value(&call, owner ? owner->attributes : NULL);
}

wk_value wk_value_target(wk_value reference)
{
    Call call;
    library_enter(&call, "value_target");
    Value *found = take_value(reference, "reference");
    found = require(found, value_is(found, WK_VALUE_REFERENCE), "reference", "a reference");
    return leave_with_value(&call, value_target(found));
}
