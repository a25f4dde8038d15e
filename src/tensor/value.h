/* The inside of <wick/value.h>: a tree of numbers, text and tensors.
 *
 * A new value belongs to the call. After a failure the functions that make one give NULL, and all
 * functions accept that NULL. */
#ifndef WICK_TENSOR_VALUE_H
#define WICK_TENSOR_VALUE_H

#include <wick/value.h>

#include "tensor/tensor.h"

/* One of WK_VALUE_NONE to WK_VALUE_ORDERED_DICT. */
typedef int ValueKind;

enum { VALUE_KIND_COUNT = WK_VALUE_ORDERED_DICT + 1 };

/* The items of a WK_VALUE_OBJECT. */
enum { PART_CALLABLE, PART_ARGUMENTS, PART_STATE, PART_ITEMS, PART_ENTRIES, PART_COUNT };

typedef struct Value Value;
struct Value {
    Object object;
    ValueKind kind;
    bool is_placed; /* it has been put inside another value */
    int64_t length; /* bytes of a string, items of a container, entries of a dict */
    union {
        int64_t integer;
        double real;
        Tensor *tensor;
        Value *target; /* not owned; NULL once it is gone */
        char *text;    /* ends with a 0, and may contain others */
        Value **items; /* in a dict, keys and items take turns */
    };
    int64_t capacity;
    Value *attributes;
    Value *reference; /* the one WK_VALUE_REFERENCE to it, if any was asked for */
    int64_t *index;   /* a dict's hash table of text keys: an entry's position plus 1, or 0 */
    int64_t index_size;
    int64_t walk, note; /* scratch for a walk, which must keep the lock: see value_begin_walk */
};

extern const ObjectType value_type;

static inline bool value_is(const Value *value, ValueKind kind)
{
    return value && value->kind == kind;
}

static inline bool value_is_tensor(const Value *value)
{
    return value_is(value, WK_VALUE_TENSOR) || value_is(value, WK_VALUE_PARAMETER);
}

static inline bool value_is_dict(const Value *value)
{
    return value && value->kind >= WK_VALUE_DICT;
}

static inline bool kind_is_string(ValueKind kind)
{
    return kind >= WK_VALUE_TEXT && kind <= WK_VALUE_GLOBAL;
}

static inline bool kind_is_container(ValueKind kind)
{
    return kind >= WK_VALUE_LIST;
}

/* "a list" and so on, for messages. */
const char *value_kind_name(const Value *value);

/* A none, or an empty container. */
Value *value_new(ValueKind kind);

/* A bool, int or dtype. */
Value *value_integer(ValueKind kind, int64_t number);
Value *value_real(double number);

/* A tensor or parameter. */
Value *value_tensor(ValueKind kind, Tensor *tensor);

/* A string of `length` bytes, which are left for the caller to fill if `data` is NULL. */
Value *value_string(ValueKind kind, const void *data, int64_t length);
Value *value_text(const char *text);

Value *value_reference(Value *target);

/* Whether it is a string of this kind with exactly this text. */
bool value_equals(const Value *value, ValueKind kind, const char *text);

/* These check neither kinds nor cycles. An entry replaces one with the same text as its key. */
void value_append(Value *container, Value *item);
void value_replace(Value *sequence, int64_t index, Value *item);
void value_put(Value *dict, Value *key, Value *item);
void value_set(Value *dict, const char *name, Value *item);
void value_set_attributes(Value *value, Value *attributes);

/* Releases everything inside it. */
void value_empty(Value *value);

/* The functions below give values that the container holds, not the call. */

/* For an index within a dict's length. */
static inline Value *value_key_at(const Value *dict, int64_t index)
{
    return dict->items[2 * index];
}

/* For an index within any container's length. */
static inline Value *value_at(const Value *container, int64_t index)
{
    return container->items[value_is_dict(container) ? 2 * index + 1 : index];
}

/* The item that a dict has for this text, or NULL. */
Value *value_find(const Value *dict, const Value *key);
Value *value_get(const Value *dict, const char *name);

/* What a reference stands for, or NULL after failing. */
Value *value_target(const Value *reference);

/* How many of `items` are in use. */
static inline int64_t value_slot_count(const Value *value)
{
    return kind_is_container(value->kind) ? value->length * (1 + value_is_dict(value)) : 0;
}

#endif
