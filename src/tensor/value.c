/* Making values, filling containers, and finding a dict's entries. */
#include "tensor/value.h"

#include <string.h>

#include "base/handle.h"
#include "base/memory.h"

void value_empty(Value *value)
{
    object_assign(&value->attributes, NULL);
    if (!kind_is_container(value->kind))
        return;
    for (int64_t i = 0; i < value_slot_count(value); i++)
        object_release(value->items[i]);
    memory_free(value->items);
    memory_free(value->index);
    value->items = NULL;
    value->index = NULL;
    value->length = value->capacity = value->index_size = 0;
}

static void value_clear(Object *object)
{
    Value *value = (Value *)object;
    value_empty(value);
    if (value_is_tensor(value))
        object_release(value->tensor);
    if (kind_is_string(value->kind))
        memory_free(value->text);
    if (value->reference)
        value->reference->target = NULL;
    object_release(value->reference);
}

const ObjectType value_type = {.name = "a value", .kind = HANDLE_VALUE, .clear = value_clear};

const char *value_kind_name(const Value *value)
{
    static const char *const names[VALUE_KIND_COUNT] = {
        "none",      "a bool",      "an int",      "a real",         "a dtype",
        "a tensor",  "a parameter", "a reference", "text",           "bytes",
        "a big int", "a device",    "a global",    "a list",         "a tuple",
        "a size",    "an object",   "a dict",      "an ordered dict"};
    return value ? names[value->kind] : "nothing";
}

Value *value_new(ValueKind kind)
{
    Value *value = object_new(&value_type, sizeof *value);
    if (value)
        value->kind = kind;
    return value;
}

Value *value_integer(ValueKind kind, int64_t number)
{
    Value *value = value_new(kind);
    if (value)
        value->integer = number;
    return value;
}

Value *value_real(double number)
{
    Value *value = value_new(WK_VALUE_REAL);
    if (value)
        value->real = number;
    return value;
}

Value *value_tensor(ValueKind kind, Tensor *tensor)
{
    Value *value = value_new(kind);
    if (value)
        value->tensor = object_retain(tensor);
    return value;
}

Value *value_string(ValueKind kind, const void *data, int64_t length)
{
    Value *value = value_new(kind);
    char *text = value ? memory_allocate(saturating_add(length, 1)) : NULL;
    if (!text)
        return NULL;
    if (data)
        memcpy(text, data, (size_t)length);
    text[length] = '\0';
    value->text = text;
    value->length = length;
    return value;
}

Value *value_text(const char *text)
{
    return value_string(WK_VALUE_TEXT, text, (int64_t)strlen(text));
}

Value *value_reference(Value *target)
{
    if (value_is(target, WK_VALUE_REFERENCE))
        return target;
    if (target && !target->reference)
        target->reference = object_retain(value_new(WK_VALUE_REFERENCE));
    if (!target || !target->reference)
        return NULL;
    target->reference->target = target;
    return object_hold(target->reference);
}

Value *value_target(const Value *reference)
{
    if (reference && !reference->target)
        fail(WK_ERROR_STATE, "the value that a reference stood for has been released; keep the "
                             "whole tree for as long as you use its references");
    return reference ? reference->target : NULL;
}

static bool has_bytes(const Value *string, const char *text, int64_t length)
{
    return string->length == length && memcmp(string->text, text, (size_t)length) == 0;
}

bool value_equals(const Value *value, ValueKind kind, const char *text)
{
    return value_is(value, kind) && has_bytes(value, text, (int64_t)strlen(text));
}

static void place(Value **slot, Value *item)
{
    item->is_placed = true;
    object_assign(slot, item);
}

static bool reserve_slots(Value *container, int64_t more)
{
    return !failed() && memory_grow(&container->items, &container->capacity,
                                    value_slot_count(container) + more, sizeof(Value *));
}

void value_append(Value *container, Value *item)
{
    if (reserve_slots(container, 1))
        place(&container->items[container->length++], item);
}

void value_replace(Value *sequence, int64_t index, Value *item)
{
    if (!failed())
        place(&sequence->items[index], item);
}

void value_set_attributes(Value *value, Value *attributes)
{
    if (!failed())
        place(&value->attributes, attributes);
}

/* Where the index has this text, or would have it. The hash is FNV-1a, started from the table's
 * address so that a file cannot be made to collide. */
static int64_t *index_slot(const Value *dict, const char *text, int64_t length)
{
    uint64_t hash = (uintptr_t)dict->index;
    for (int64_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * UINT64_C(0x100000001B3);
    for (hash ^= hash >> 32;; hash++) {
        int64_t *slot = &dict->index[hash & (uint64_t)(dict->index_size - 1)];
        if (*slot == 0 || has_bytes(value_key_at(dict, *slot - 1), text, length))
            return slot;
    }
}

/* Keeps the index at most half full, counting one more entry. */
static bool reserve_index(Value *dict)
{
    if (2 * (dict->length + 1) <= dict->index_size)
        return true;
    int64_t size = max_int(8, 2 * dict->index_size);
    int64_t *index = memory_allocate_zeroed(size, sizeof *index);
    if (!index)
        return false;
    memory_free(dict->index);
    dict->index = index;
    dict->index_size = size;
    for (int64_t i = 0; i < dict->length; i++) {
        const Value *key = value_key_at(dict, i);
        if (key->kind == WK_VALUE_TEXT)
            *index_slot(dict, key->text, key->length) = i + 1;
    }
    return true;
}

void value_put(Value *dict, Value *key, Value *item)
{
    if (!reserve_slots(dict, 2) || !reserve_index(dict))
        return;
    int64_t unindexed = 0;
    int64_t *slot =
        key->kind == WK_VALUE_TEXT ? index_slot(dict, key->text, key->length) : &unindexed;
    if (*slot == 0)
        *slot = ++dict->length;
    place(&dict->items[2 * *slot - 2], key);
    place(&dict->items[2 * *slot - 1], item);
}

void value_set(Value *dict, const char *name, Value *item)
{
    value_put(dict, value_text(name), item);
}

static Value *look_up(const Value *dict, const char *text, int64_t length)
{
    int64_t slot = dict && dict->index ? *index_slot(dict, text, length) : 0;
    return slot ? value_at(dict, slot - 1) : NULL;
}

Value *value_find(const Value *dict, const Value *key)
{
    return value_is(key, WK_VALUE_TEXT) ? look_up(dict, key->text, key->length) : NULL;
}

Value *value_get(const Value *dict, const char *name)
{
    return look_up(dict, name, (int64_t)strlen(name));
}
