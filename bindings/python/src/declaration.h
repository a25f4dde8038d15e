/* The declared operations as data, from which one parser serves them all. */
#ifndef WICK_PYTHON_DECLARATION_H
#define WICK_PYTHON_DECLARATION_H

#include "binding.h"

/* Every argument of the C API, and every member of an options struct, is one of these. A list is
 * two, its pointer and its count. */
typedef union Word {
    int64_t integer;
    double real;
    uint64_t bits;
    const void *pointer;
} Word;

/* A call's required arguments start at word 0, and its options struct at FIRST_OPTION. */
enum { FIRST_OPTION = 32, WORD_COUNT = 72, MAX_PARAMETERS = 32, MAX_RESULTS = 4 };
#define OPTION(type, member) (FIRST_OPTION + offsetof(type, member) / sizeof(Word))

typedef enum Kind {
    KIND_TENSOR,
    KIND_OPERAND,
    KIND_NUMBER,
    KIND_TENSORS,
    KIND_HANDLE,
    KIND_HANDLES,
    KIND_INT,
    KIND_INTS,
    KIND_FLOAT,
    KIND_FLOATS,
    KIND_BOOL,
    KIND_DTYPE,
    KIND_DEVICE,
    KIND_TEXT,
    KIND_ENUM,
    KIND_INPLACE,
    KIND_LEGACY,
    KIND_UNUSED,
    KIND_UNSUPPORTED,

    /* Only for results. */
    KIND_TUPLE,
    KIND_SELF,
    KIND_NONE
} Kind;

enum {
    IS_REQUIRED = 1,
    IS_KEYWORD_ONLY = 2,
    IS_NULLABLE = 4 /* a nullable int, float or bool has its `has_` flag in the word before it */
};

typedef struct Parameter {
    const char *name;
    uint8_t kind, flags, word;
    const char *detail; /* an enum's members with spaces between, or an unsupported one's default */
} Parameter;

/* Where Python has an operation. `ops` has every one, under its C name. */
#define NAMESPACES(X) X(function) X(functional) X(linalg) X(init) X(utils) X(rnn) X(ops) X(method)
typedef enum Namespace {
#define AS_CONSTANT(name) NAMESPACE_##name,
    NAMESPACES(AS_CONSTANT)
#undef AS_CONSTANT
        NAMESPACE_COUNT
} Namespace;

typedef struct Declaration {
    const char *name, *doc;
    const Parameter *parameters;
    uint8_t parameter_count;
    uint8_t receiver; /* the parameter that a method's `self` is */
    uint8_t result;
    bool is_factory, is_compact, only_moves;
    bool has_in_place_form; /* if so, it is the next declaration */
    const char *fields[MAX_RESULTS];

    /* Fills in the default options. NULL if there are none. */
    void (*set_defaults)(Word *words);

    /* Calls the C function. A handle that it returns is results[0], and the status WK_OK. */
    wk_status (*call)(Word *words, Word *results);
} Declaration;

enum { MAX_OVERLOADS = 6 };

/* One name in one namespace, and the declarations to try for it. */
typedef struct Export {
    const char *name;
    uint8_t space, count;
    uint16_t overloads[MAX_OVERLOADS];
} Export;

extern const Declaration declarations[];
extern const Export exports[];   /* ends with a NULL name */
extern PyObject *result_types[]; /* by declaration: the class of its named tuple, once made */

#endif
