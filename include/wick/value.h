/* Values: trees of numbers, text and tensors, as in a model's state or a checkpoint.
 *
 *     wk_value state = wk_value_container(WK_VALUE_DICT);
 *     status = wk_value_set(state, "weight", wk_value_tensor(weight));
 *     weight = wk_value_to_tensor(wk_value_get(state, "weight"));
 *
 * A container shares its items with the caller: nothing is copied, and an item that appears twice
 * has the same handle both times. No value contains itself, so a walk over one always ends. */
#ifndef WICK_VALUE_H
#define WICK_VALUE_H

#include <wick/tensor.h>

typedef struct wk_value {
    uint64_t bits;
} wk_value;

/* No value, where one is optional. */
#ifdef __cplusplus
#define WK_NO_VALUE (wk_value{WK_ABSENT})
#else
#define WK_NO_VALUE ((wk_value){WK_ABSENT})
#endif

typedef int64_t wk_value_kind;
enum {
    WK_VALUE_NONE,
    WK_VALUE_BOOL,
    WK_VALUE_INT,
    WK_VALUE_REAL,
    WK_VALUE_DTYPE,
    WK_VALUE_TENSOR,
    WK_VALUE_PARAMETER, /* a tensor that Python knows as an nn.Parameter */
    WK_VALUE_REFERENCE, /* stands for a value around it, which it does not keep alive */

    /* Strings of bytes */
    WK_VALUE_TEXT, /* UTF-8 */
    WK_VALUE_BYTES,
    WK_VALUE_BIG_INT, /* two's complement, lowest byte first */
    WK_VALUE_DEVICE,  /* a name such as "cuda:1", which need not exist here */
    WK_VALUE_GLOBAL,  /* a Python class or function, as "module:name" */

    /* Containers */
    WK_VALUE_LIST,
    WK_VALUE_TUPLE,
    WK_VALUE_SIZE,        /* a tuple of ints that Python knows as a Size */
    WK_VALUE_OBJECT,      /* how Python would make an object, as `__reduce__` says it: a callable, a
                             tuple of arguments, and optionally a state, a list of items to append and a
                             dict of entries to set, each of which may be none. wick never calls it */
    WK_VALUE_DICT,        /* keeps its order, and has keys of any kind */
    WK_VALUE_ORDERED_DICT /* a dict that Python knows as an OrderedDict */
};

/* Making values */

WK_API wk_value wk_value_none(void);
WK_API wk_value wk_value_bool(wk_bool truth);
WK_API wk_value wk_value_int(int64_t number);
WK_API wk_value wk_value_real(double number);
WK_API wk_value wk_value_dtype(wk_dtype dtype);
WK_API wk_value wk_value_tensor(wk_tensor tensor);
WK_API wk_value wk_value_parameter(wk_tensor tensor);
WK_API wk_value wk_value_reference(wk_value target);
WK_API wk_value wk_value_text(const char *text);

/* A copy of `length` bytes, as one of the kinds that are strings of bytes. */
WK_API wk_value wk_value_string(wk_value_kind kind, const void *data, int64_t length);

/* An empty container of this kind. */
WK_API wk_value wk_value_container(wk_value_kind kind);

/* Changing them. Each refuses an item that contains the container: give it a reference instead. */

/* Adds to the end of a container that is not a dict. */
WK_API WK_CHECKED wk_status wk_value_append(wk_value container, wk_value item);

/* Adds an entry to a dict. It replaces one with the same key if that key is text. */
WK_API WK_CHECKED wk_status wk_value_put(wk_value dict, wk_value key, wk_value item);
WK_API WK_CHECKED wk_status wk_value_set(wk_value dict, const char *name, wk_value item);

/* Gives an ordered dict, tensor or parameter a dict of Python attributes, such as `_metadata`. */
WK_API WK_CHECKED wk_status wk_value_set_attributes(wk_value value, wk_value attributes);

/* Reading them */

typedef struct wk_value_info {
    int64_t size; /* set this to sizeof(wk_value_info) */
    wk_value_kind kind;
    int64_t integer;  /* of a bool, int or dtype */
    double real;      /* of a real */
    int64_t length;   /* the bytes of a string, the items of a container, the entries of a dict */
    const char *data; /* a string's bytes and then a 0, valid for as long as the value lives */
} wk_value_info;

WK_API WK_CHECKED wk_status wk_value_describe(wk_value value, wk_value_info *info);

/* These fail with WK_ERROR_TYPE for a value of another kind. A bool is an int, and an int a real.
 */
WK_API WK_CHECKED wk_status wk_value_to_int(wk_value value, int64_t *number);
WK_API WK_CHECKED wk_status wk_value_to_real(wk_value value, double *number);
WK_API wk_tensor wk_value_to_tensor(wk_value value);

/* An item of any container, and the key that a dict has for it. */
WK_API wk_value wk_value_at(wk_value container, int64_t index);
WK_API wk_value wk_value_key_at(wk_value dict, int64_t index);

/* The item that a dict has for `name`. If it has none, WK_ERROR_INDEX. */
WK_API wk_value wk_value_get(wk_value dict, const char *name);

/* The dict of attributes, or absent. */
WK_API wk_value wk_value_attributes(wk_value value);

/* What a reference stands for. If that has been released, WK_ERROR_STATE. */
WK_API wk_value wk_value_target(wk_value reference);

#endif
