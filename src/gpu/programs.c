/* A program is its settings, the contract's constants, the dialect, and one kernel's files. */
#include "gpu/programs.h"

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
extern const char embedded_copies[], embedded_dot[], embedded_optimizer[], embedded_bundle[];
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
    [SOURCE_COPIES] = embedded_copies,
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
    NAMED(REDUCE_SUM_SQUARES), NAMED(REDUCE_SUM_MAGNITUDES), NAMED(REDUCE_SUM_NUMBERS),
    NAMED(REDUCE_PRODUCT), NAMED(REDUCE_MAX), NAMED(REDUCE_ARGMAX),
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

/* `chosen` has a flag for each. */
static void add_formulas(Listing *text, const bool *chosen)
{
    listing_add(text, "#define FORMULA_CASES");
    for (int i = 0; i < FORMULA_COUNT; i++) {
        if (chosen[i])
            listing_add(text, " \\\n    case %d: { %s }", i, formulas[i].body);
    }
    listing_add(text, "\n");
}

static void choose_formulas(const Program *program, bool *chosen)
{
    for (int i = 0; i < FORMULA_COUNT; i++) {
        bool fits = program->arithmetic == WK_INT64 ? formulas[i].is_for_integers
                                                    : formulas[i].is_for_reals;
        chosen[i] = program->is_special ? i == program->form.variant : fits;
    }
}

/* A macro that gives each of `values` as a constant expression. */
static void add_table(Listing *text, const char *name, const int32_t *values, int count)
{
    listing_add(text, "#define %s(index) (", name);
    for (int i = 0; i < count; i++)
        listing_add(text, "(index) == %d ? %d : ", i, values[i]);
    listing_add(text, "0)\n");
}

static void add_fixed(Listing *text, const struct Fixed *fixed)
{
    listing_add(text, "#define FIXED_VARIANT %d\n#define IS_NARROW %d\n", fixed->variant,
                fixed->is_narrow);
    add_table(text, "FIXED_DTYPE", fixed->dtypes, FUSED_VIEW_COUNT);
    add_table(text, "FIXED_SIZE", fixed->shape, SETTING_COUNT);
    add_table(text, "FIXED_SETTING", fixed->settings, SETTING_COUNT);
}

static void add_form(Listing *text, const struct Form *form)
{
    listing_add(
        text, "#define VARIANT %d\n#define OUTER_DIMS %d\n#define NDIM %d\n#define IS_NARROW %d\n",
        form->variant, form->outer_dims, form->ndim, form->is_narrow);
    add_table(text, "DTYPE", form->dtypes, VIEW_COUNT);
}

/* What every kernel's own file builds on. */
static void add_common(Listing *text, const Program *program)
{
    listing_add(text, "#define ARITHMETIC %d\n#define HAS_FLOAT64 %d\n#define IS_SPECIAL %d\n",
                program->arithmetic, program_needs_float64(program), program->is_special);
    listing_add(text, "#define IS_TAILORED %d\n", program->is_tailored);
    for (int i = 0; i < COUNT_OF(constants); i++)
        listing_add(text, "#define %s %d\n", constants[i].name, constants[i].value);
    listing_add(text, "%s%s%s", embedded_dialect, embedded_arguments, embedded_elements);
}

static void add_program(Listing *text, const Program *program)
{
    if (program->is_special)
        add_form(text, &program->form);
    else if (program->is_tailored)
        add_fixed(text, &program->fixed);
    else
        listing_add(text, "#define IS_NARROW %d\n",
                    program->source >= SOURCE_CONVOLVE && program->source <= SOURCE_BATCH_NORM);
    if (program->source == SOURCE_MAP) {
        bool chosen[FORMULA_COUNT];
        choose_formulas(program, chosen);
        add_formulas(text, chosen);
    }
    add_common(text, program);
    for (int i = 0; i < COUNT_OF(*includes) && includes[program->source][i]; i++)
        listing_add(text, "%s", includes[program->source][i]);
    listing_add(text, "%s", sources[program->source]);
}

const char *program_source(const Program *program)
{
    Listing text = {0};
    do
        add_program(&text, program);
    while (listing_needs_another_pass(&text));
    return text.at;
}

void listing_add_stages(Listing *text, const Ingredients *needed)
{
    listing_add(text, "#define IS_NARROW 1\n");
    add_formulas(text, needed->formulas);
    add_common(text, &(Program){.arithmetic = WK_FLOAT32});
    listing_add(text, "%s%s", embedded_bundle, embedded_teams);
    for (Source source = 0; source < SOURCE_COUNT; source++)
        listing_add(text, "%s", needed->sources[source] ? sources[source] : "");
}

uint64_t programs_fingerprint(void)
{
    uint64_t hash = hash_bytes(0, embedded_bundle, strlen(embedded_bundle));
    for (int i = 0; i < 2 * SOURCE_COUNT; i++) {
        const char *source =
            program_source(&(Program){(Source)(i / 2), i % 2 ? WK_FLOAT32 : WK_INT64});
        hash = source ? hash_bytes(hash, source, strlen(source)) : 0;
    }
    return hash;
}
