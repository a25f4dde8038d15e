/* A program is its settings, the contract's constants, the dialect, and one kernel file. */
#include "gpu/programs.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/object.h"
#include "gpu/protocol.h"

/* The files in kernels/, which the build embeds. */
extern const char embedded_dialect[], embedded_arguments[], embedded_elements[], embedded_map[],
    embedded_reduce[], embedded_scan[], embedded_sort[], embedded_gather[], embedded_scatter[],
    embedded_matmul[], embedded_window[], embedded_random[];

static const char *const sources[SOURCE_COUNT] = {
    [SOURCE_MAP] = embedded_map,       [SOURCE_REDUCE] = embedded_reduce,
    [SOURCE_SCAN] = embedded_scan,     [SOURCE_SORT] = embedded_sort,
    [SOURCE_GATHER] = embedded_gather, [SOURCE_SCATTER] = embedded_scatter,
    [SOURCE_MATMUL] = embedded_matmul, [SOURCE_WINDOW] = embedded_window,
    [SOURCE_RANDOM] = embedded_random};

static const struct {
    const char *body;
    bool is_for_reals, is_for_integers;
} formulas[FORMULA_COUNT] = {
#define REAL(name, inputs, ...) {#__VA_ARGS__, true, false},
#define INTEGER(name, inputs, ...) {#__VA_ARGS__, false, true},
#define ANY(name, inputs, ...) {#__VA_ARGS__, true, true},
#include "tensor/formulas.def"
};

/* clang-format off */
#define NAMED(constant) {#constant, constant}
static const struct {
    const char *name;
    int value;
} constants[] = {
    NAMED(WK_BOOL), NAMED(WK_UINT8), NAMED(WK_INT8), NAMED(WK_INT16), NAMED(WK_INT32),
    NAMED(WK_INT64), NAMED(WK_FLOAT16), NAMED(WK_BFLOAT16), NAMED(WK_FLOAT32), NAMED(WK_FLOAT64),
    NAMED(REDUCE_SUM_SQUARES), NAMED(REDUCE_PRODUCT), NAMED(REDUCE_MAX), NAMED(REDUCE_ARGMAX),
    NAMED(SORT_ASCENDING), NAMED(WINDOW_UNFOLD), NAMED(DRAW_UNIFORM), NAMED(DRAW_NORMAL),
    NAMED(COMBINE_ADD), NAMED(COMBINE_MULTIPLY), NAMED(COMBINE_MAX), NAMED(COMBINE_MIN),
    NAMED(FAULT_WRAPPING_INDEX), NAMED(FAULT_ZERO_DIVISOR)};
/* clang-format on */

/* With no room, it only measures. */
typedef struct Text {
    char *at;
    size_t length, room;
} Text;

PRINTF_LIKE(2, 3) static void add(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text->length +=
        (size_t)vsnprintf(text->room ? text->at + text->length : NULL,
                          text->room ? text->room - text->length : 0, format, arguments);
    va_end(arguments);
}

static void add_formulas(Text *text, DType arithmetic)
{
    add(text, "#define FORMULA_CASES");
    for (int i = 0; i < FORMULA_COUNT; i++) {
        if (arithmetic == WK_INT64 ? formulas[i].is_for_integers : formulas[i].is_for_reals)
            add(text, " \\\n    case %d: { %s }", i, formulas[i].body);
    }
    add(text, "\n");
}

static void add_program(Text *text, Program program, bool has_float64)
{
    add(text, "#define ARITHMETIC %d\n#define HAS_FLOAT64 %d\n", program.arithmetic, has_float64);
    if (program.is_special)
        add(text, "#define FIXED_VARIANT %d\n", program.variant);
    if (program.dtype)
        add(text, "#define FIXED_DTYPE %d\n", program.dtype);
    for (int i = 0; i < COUNT_OF(constants); i++)
        add(text, "#define %s %d\n", constants[i].name, constants[i].value);
    if (program.source == SOURCE_MAP)
        add_formulas(text, program.arithmetic);
    add(text, "%s%s%s%s", embedded_dialect, embedded_arguments, embedded_elements,
        sources[program.source]);
}

int program_number(Program program)
{
    int type = program.arithmetic == WK_INT64 ? 0 : program.arithmetic == WK_FLOAT32 ? 1 : 2;
    int form = program.is_special ? 1 + program.variant * DTYPE_END + program.dtype : 0;
    return (form * 3 + type) * SOURCE_COUNT + (int)program.source;
}

const char *program_source(Program program, bool has_float64)
{
    Text measured = {0};
    add_program(&measured, program, has_float64);
    Text text = {temporary_array((int64_t)measured.length + 1, 1), 0, measured.length + 1};
    if (text.at)
        add_program(&text, program, has_float64);
    return text.at;
}

uint64_t programs_fingerprint(bool has_float64)
{
    uint64_t hash = 0;
    for (int i = 0; i < 2 * SOURCE_COUNT; i++) {
        Program program = {(Source)(i / 2), i % 2 ? WK_FLOAT32 : WK_INT64};
        const char *source = program_source(program, has_float64);
        hash = source ? hash_bytes(hash, source, strlen(source)) : 0;
    }
    return hash;
}
