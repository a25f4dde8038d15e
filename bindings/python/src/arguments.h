/* Matching a Python call against one declaration. */
#ifndef WICK_PYTHON_ARGUMENTS_H
#define WICK_PYTHON_ARGUMENTS_H

#include "declaration.h"

typedef struct PythonCall {
    PyObject *const *args;
    Py_ssize_t count;
    PyObject *keywords; /* names of the values that follow `args`, or NULL */
    bool is_method;
    bool is_lenient; /* a tensor or a bool may stand for a number, and a number for a bool */
} PythonCall;

typedef struct Arguments {
    Word words[WORD_COUNT];
    PyObject *objects[MAX_PARAMETERS]; /* by parameter; NULL if not given */
    PyObject *out;
    bool requires_grad, in_place;
    bool has_legacy; /* `size_average` or `reduce` was given */

    /* Why the call does not match: a format for the name and the object's type. */
    struct {
        wk_status status;
        const char *format, *name;
        PyObject *object;
    } mismatch;

    /* What was made for the call, and must outlast it. */
    wk_tensor numbers[MAX_PARAMETERS];
    void *blocks[MAX_PARAMETERS];
    PyObject *kept[MAX_PARAMETERS];
    int number_count, block_count, kept_count;
    Word room[4 * WK_MAX_DIMS]; /* for short lists */
    int room_used;
} Arguments;

/* Returns 1 if they match, 0 with `mismatch` set if not, or -1 with an exception set. Whichever it
 * is, `arguments` must be freed. */
int arguments_parse(Arguments *arguments, const Declaration *declaration, const PythonCall *call);

void arguments_free(Arguments *arguments);

/* Converts `object` for `parameter`, with the same results. */
int argument_convert(Arguments *arguments, const Parameter *parameter, PyObject *object,
                     bool is_lenient);

/* Sets `mismatch` and returns 0. */
int arguments_refuse(Arguments *arguments, wk_status status, const char *format, const char *name,
                     PyObject *object);

#endif
