/* The declared operations as data, from which one matcher serves them all. */
#ifndef WICK_R_DECLARATION_H
#define WICK_R_DECLARATION_H

#include <stddef.h>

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
#define OPTION(name, member) (FIRST_OPTION + offsetof(wk_##name##_options, member) / sizeof(Word))
#define OPTIONS ((void *)&words[FIRST_OPTION])

/* The two functions that know the C types of an operation. */
#define DEFAULTS(name)                                                                            \
    static void name##_defaults(Word *words)                                                      \
    {                                                                                             \
        _Static_assert(sizeof(wk_##name##_options) <= (WORD_COUNT - FIRST_OPTION) * sizeof(Word), \
                       "WORD_COUNT is too small");                                                \
        wk_##name##_options_init(OPTIONS, sizeof(wk_##name##_options));                           \
    }
#define CALL(name, status)                                   \
    static wk_status name##_call(Word *words, Word *results) \
    {                                                        \
        (void)words, (void)results;                          \
        return status;                                       \
    }
#define HANDLE(result) wk_handle_status(results->bits = (result).bits)

typedef enum Kind {
    KIND_TENSOR,
    KIND_OPERAND,
    KIND_NUMBER,
    KIND_INDICES,
    KIND_LABELS, /* all less 1, as is KIND_LABEL, so that any value can be the ignored one */
    KIND_TENSORS,
    KIND_INDEX_LIST,
    KIND_HANDLE,
    KIND_HANDLES,
    KIND_INT,
    KIND_POSITION,
    KIND_LABEL,
    KIND_INTS,
    KIND_DIMS,
    KIND_FLOAT,
    KIND_FLOATS,
    KIND_BOOL,
    KIND_DTYPE,
    KIND_DEVICE,
    KIND_TEXT,
    KIND_PATH,
    KIND_ENUM,
    KIND_INPLACE,
    KIND_REQUIRES_GRAD,
    KIND_UNUSED,
    KIND_UNSUPPORTED,

    /* Only for results. */
    KIND_TUPLE,
    KIND_COMPACT,
    KIND_SELF,
    KIND_NONE
} Kind;

enum {
    REQUIRED = 1,
    NULLABLE = 2,
    FLAGGED = 4, /* its `has_` flag is the word before it */
    SPREAD = 8,  /* it takes all the arguments without names: torch_zeros(2, 3) */
    RECEIVER = 16
};

typedef struct Parameter {
    const char *name;
    uint8_t kind, flags, word;
    const char *choices; /* an enum's members, with spaces between */
} Parameter;

typedef struct Declaration {
    const char *name;
    wk_status (*call)(Word *words, Word *results);
    void (*set_defaults)(Word *words); /* NULL if it has no options */
    uint8_t result;
    const char *fields[MAX_RESULTS];
    const Parameter *parameters; /* end with a NULL name */
} Declaration;

/* Sorted by name. */
extern const Declaration declarations[];
extern const size_t declaration_count;

/* One call's arguments, as they are converted. */
typedef struct Arguments {
    const char *name;
    Word words[WORD_COUNT];
    SEXP kept;  /* a list with what was made for each parameter */
    SEXP model; /* the first tensor, whose device and precision arrays take, or NULL */
    bool is_in_place, requires_grad;
} Arguments;

/* Whether `value` has a type that `parameter` takes. If `is_lenient`, an array is a tensor too. */
bool argument_fits(const Parameter *parameter, SEXP value, bool is_lenient);

/* What does fit, in words. */
const char *argument_expectation(const Parameter *parameter);

/* Converts a value that fits, and returns what must be kept alive for it. */
SEXP argument_take(Arguments *arguments, const Parameter *parameter, SEXP value);

#endif
