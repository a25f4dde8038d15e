/* A program is its settings, the contract's constants, the dialect, and one kernel's files. */
#include "gpu/programs.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/object.h"
#include "gpu/protocol.h"
#include "tensor/fused.h"
#include "tensor/fused_image.h"
#include "tensor/fused_recurrent.h"
#include "tensor/fused_rows.h"

/* The files in kernels/, which the build embeds. */
extern const char embedded_dialect[], embedded_arguments[], embedded_elements[], embedded_map[],
    embedded_reduce[], embedded_scan[], embedded_sort[], embedded_gather[], embedded_scatter[],
    embedded_matmul[], embedded_window[], embedded_random[];
extern const char embedded_dot[], embedded_optimizer[];
extern const char embedded_convolve[], embedded_planes[], embedded_batch_norm[];
extern const char embedded_cells[], embedded_recur[], embedded_resident_recur[], embedded_stack[],
    embedded_stack_forward[], embedded_stack_backward[], embedded_stack_table[];
extern const char embedded_teams[], embedded_softmax[], embedded_cross_entropy[],
    embedded_layer_norm[], embedded_heads[], embedded_attention[], embedded_tensor_attention[],
    embedded_rank[];
extern const char embedded_nvidia[];

static const char *const sources[SOURCE_COUNT] = {
    [SOURCE_MAP] = embedded_map,
    [SOURCE_REDUCE] = embedded_reduce,
    [SOURCE_SCAN] = embedded_scan,
    [SOURCE_SORT] = embedded_sort,
    [SOURCE_GATHER] = embedded_gather,
    [SOURCE_SCATTER] = embedded_scatter,
    [SOURCE_MATMUL] = embedded_matmul,
    [SOURCE_WINDOW] = embedded_window,
    [SOURCE_RANDOM] = embedded_random,
    [SOURCE_DOT] = embedded_dot,
    [SOURCE_OPTIMIZER] = embedded_optimizer,
    [SOURCE_CONVOLVE] = embedded_convolve,
    [SOURCE_PLANES] = embedded_planes,
    [SOURCE_BATCH_NORM] = embedded_batch_norm,
    [SOURCE_RECUR] = embedded_recur,
    [SOURCE_SOFTMAX] = embedded_softmax,
    [SOURCE_CROSS_ENTROPY] = embedded_cross_entropy,
    [SOURCE_LAYER_NORM] = embedded_layer_norm,
    [SOURCE_ATTENTION] = embedded_attention,
    [SOURCE_STACK_FORWARD] = embedded_stack_forward,
    [SOURCE_STACK_BACKWARD] = embedded_stack_backward,
    [SOURCE_STACK_TABLE] = embedded_stack_table,
    [SOURCE_RANK] = embedded_rank,
    [SOURCE_RESIDENT_RECUR] = embedded_resident_recur,
    [SOURCE_TENSOR_ATTENTION] = embedded_tensor_attention,
};

/* The files that a source builds on, besides those that all do. */
static const char *const includes[SOURCE_COUNT][3] = {
    [SOURCE_RECUR] = {embedded_cells},
    [SOURCE_SOFTMAX] = {embedded_teams},
    [SOURCE_CROSS_ENTROPY] = {embedded_teams},
    [SOURCE_LAYER_NORM] = {embedded_teams},
    [SOURCE_ATTENTION] = {embedded_teams, embedded_heads},
    [SOURCE_STACK_FORWARD] = {embedded_cells, embedded_stack},
    [SOURCE_STACK_BACKWARD] = {embedded_cells, embedded_stack},
    [SOURCE_RANK] = {embedded_teams},
    [SOURCE_RESIDENT_RECUR] = {embedded_nvidia, embedded_cells},
    [SOURCE_TENSOR_ATTENTION] = {embedded_nvidia, embedded_teams, embedded_heads},
};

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
    NAMED(FAULT_WRAPPING_INDEX), NAMED(FAULT_ZERO_DIVISOR),
    NAMED(UPDATE_SGD), NAMED(UPDATE_ADAM), NAMED(UPDATE_SIGN), NAMED(UPDATE_COUPLED_DECAY),
    NAMED(UPDATE_DECOUPLED_DECAY), NAMED(UPDATE_DAMPENING), NAMED(UPDATE_SMOOTHING),
    NAMED(UPDATE_EPS),
    NAMED(SLIDE_TO_RESPONSES), NAMED(SLIDE_TO_WEIGHT), NAMED(SLIDE_STRIDE), NAMED(SLIDE_PADDING),
    NAMED(SLIDE_DILATION), NAMED(SLIDE_KERNEL), NAMED(STATISTIC_MEAN), NAMED(STATISTIC_VARIANCE),
    NAMED(STATISTIC_FACTOR), NAMED(STATISTIC_SCALE), NAMED(SUM_OF_GRAD),
    NAMED(SUM_OF_GRAD_BY_STANDARD), NAMED(BATCH_NORM_FORWARD), NAMED(BATCH_NORM_TRACK),
    NAMED(BATCH_NORM_IN), NAMED(BATCH_NORM_STATISTICS), NAMED(BATCH_NORM_WEIGHT),
    NAMED(BATCH_NORM_BIAS), NAMED(BATCH_NORM_MEAN), NAMED(BATCH_NORM_VARIANCE),
    NAMED(BATCH_NORM_GRAD), NAMED(BATCH_NORM_GRAD_IN),
    NAMED(CELL_TANH), NAMED(CELL_GRU), NAMED(CELL_LSTM), NAMED(MOST_STACK_UNITS), NAMED(TABLE_FILL),
    NAMED(ROWS_FORWARD), NAMED(ROWS_BACKWARD), NAMED(ROWS_LENGTH), NAMED(ROWS_INNER),
    NAMED(ROWS_MODE), NAMED(ROWS_IGNORED_LABEL), NAMED(SOFTMAX_MASKED), NAMED(SOFTMAX_LOG),
    NAMED(ENTROPY_EACH), NAMED(ENTROPY_MEAN), NAMED(FAULT_LABEL),
    NAMED(ATTENTION_IS_CAUSAL), NAMED(ATTENTION_WAS_HALF),
};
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

static void add_formulas(Text *text, const Program *program)
{
    add(text, "#define FORMULA_CASES");
    for (int i = 0; i < FORMULA_COUNT; i++) {
        bool fits = program->arithmetic == WK_INT64 ? formulas[i].is_for_integers
                                                    : formulas[i].is_for_reals;
        if (program->is_special ? i == program->form.variant : fits)
            add(text, " \\\n    case %d: { %s }", i, formulas[i].body);
    }
    add(text, "\n");
}

/* A macro that gives each of `values` as a constant expression. */
static void add_table(Text *text, const char *name, const int32_t *values, int count)
{
    add(text, "#define %s(index) (", name);
    for (int i = 0; i < count; i++)
        add(text, "(index) == %d ? %d : ", i, values[i]);
    add(text, "0)\n");
}

static void add_fixed(Text *text, const struct Fixed *fixed)
{
    add(text, "#define FIXED_VARIANT %d\n#define IS_NARROW %d\n", fixed->variant, fixed->is_narrow);
    add_table(text, "FIXED_DTYPE", fixed->dtypes, FUSED_VIEW_COUNT);
    add_table(text, "FIXED_SIZE", fixed->shape, SETTING_COUNT);
    add_table(text, "FIXED_SETTING", fixed->settings, SETTING_COUNT);
}

static void add_form(Text *text, const struct Form *form)
{
    add(text, "#define VARIANT %d\n#define OUTER_DIMS %d\n#define NDIM %d\n#define IS_NARROW %d\n",
        form->variant, form->outer_dims, form->ndim, form->is_narrow);
    add_table(text, "DTYPE", form->dtypes, VIEW_COUNT);
}

static void add_program(Text *text, const Program *program)
{
    add(text, "#define ARITHMETIC %d\n#define HAS_FLOAT64 %d\n#define IS_SPECIAL %d\n",
        program->arithmetic, program_needs_float64(program), program->is_special);
    add(text, "#define IS_TAILORED %d\n", program->is_tailored);
    if (program->is_special)
        add_form(text, &program->form);
    else if (program->is_tailored)
        add_fixed(text, &program->fixed);
    else
        add(text, "#define IS_NARROW %d\n",
            program->source >= SOURCE_CONVOLVE && program->source <= SOURCE_BATCH_NORM);
    for (int i = 0; i < COUNT_OF(constants); i++)
        add(text, "#define %s %d\n", constants[i].name, constants[i].value);
    if (program->source == SOURCE_MAP)
        add_formulas(text, program);
    add(text, "%s%s%s", embedded_dialect, embedded_arguments, embedded_elements);
    for (int i = 0; i < COUNT_OF(*includes) && includes[program->source][i]; i++)
        add(text, "%s", includes[program->source][i]);
    add(text, "%s", sources[program->source]);
}

const char *program_source(const Program *program)
{
    Text measured = {0};
    add_program(&measured, program);
    Text text = {temporary_array((int64_t)measured.length + 1, 1), 0, measured.length + 1};
    if (text.at)
        add_program(&text, program);
    return text.at;
}

uint64_t programs_fingerprint(void)
{
    uint64_t hash = 0;
    for (int i = 0; i < 2 * SOURCE_COUNT; i++) {
        const char *source =
            program_source(&(Program){(Source)(i / 2), i % 2 ? WK_FLOAT32 : WK_INT64});
        hash = source ? hash_bytes(hash, source, strlen(source)) : 0;
    }
    return hash;
}
