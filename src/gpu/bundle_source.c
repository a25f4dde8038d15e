/* The text of a bundle's kernel: its stages' files, and a function `run` that calls them. */
#include <stdlib.h>

#include "gpu/bundle.h"

/* Each of these files has a STAGE of that name. */
static const char *const stage_names[SOURCE_COUNT] = {
    [SOURCE_MAP] = "map", [SOURCE_REDUCE] = "reduce",   [SOURCE_RANDOM] = "random",
    [SOURCE_DOT] = "dot", [SOURCE_SOFTMAX] = "softmax", [SOURCE_CROSS_ENTROPY] = "cross_entropy"};

bool task_can_be_stage(const Task *task)
{
    const Program *program = &task->program;
    return task->is_narrow && stage_names[program->source] && program->arithmetic == WK_FLOAT32 &&
           !program->has_float64_views && (!program->is_special || program->form.is_narrow);
}

int task_span(const Task *task)
{
    if (task->program.source == SOURCE_DOT)
        return GROUP_SIZE / (int)((const Arguments *)task->payload)->settings[DOT_LANES];
    if (task->program.source == SOURCE_MAP && task->program.is_special)
        return SPECIAL_BATCH * GROUP_SIZE;
    return task_is_elementwise(task) ? GROUP_SIZE : 0;
}

/* The lowest int64 has no decimal literal. */
static void add_integers(Listing *text, const int64_t *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (values[i] > INT32_MIN && values[i] <= INT32_MAX)
            listing_add(text, "%" PRId64 ", ", values[i]);
        else
            listing_add(text, "(int64_t)0x%" PRIX64 "UL, ", (uint64_t)values[i]);
    }
}

static void add_list(Listing *text, const int64_t *values, int count)
{
    listing_add(text, "{");
    add_integers(text, values, count);
    listing_add(text, "}, ");
}

static void add_view(Listing *text, int64_t dtype, int64_t offset, const int64_t *strides, int ndim)
{
    listing_add(text, "{");
    add_integers(text, (int64_t[]){dtype, offset}, 2);
    add_list(text, strides, ndim);
    listing_add(text, "}, ");
}

static void add_arguments(Listing *text, const Arguments *arguments, int view_count)
{
    listing_add(text, "CONSTANT Arguments arguments = {%d, 0, %d, %d, ", arguments->variant,
                arguments->outer_dims, arguments->ndim);
    add_integers(text, (int64_t[]){arguments->rows, arguments->length}, 2);
    add_list(text, arguments->shape, arguments->ndim);
    add_list(text, arguments->settings, SETTING_COUNT);
    listing_add(text, "{");
    for (const View *view = arguments->views; view < arguments->views + view_count; view++)
        add_view(text, view->dtype, view->offset, view->strides, arguments->ndim);
    listing_add(text, "}};\n");
}

/* No stage has real settings. */
static void add_fused_arguments(Listing *text, const FusedArguments *arguments, int view_count)
{
    listing_add(text, "CONSTANT FusedArguments arguments = {%d, 0, ", arguments->variant);
    add_list(text, arguments->shape, SETTING_COUNT);
    add_list(text, arguments->settings, SETTING_COUNT);
    listing_add(text, "{0}, {");
    for (const FusedView *view = arguments->views; view < arguments->views + view_count; view++)
        add_view(text, view->dtype, view->offset, view->strides, FUSED_DIMS);
    listing_add(text, "}};\n");
}

static int parameter_of(const Bundle *bundle, int32_t buffer)
{
    int at = 0;
    while (bundle->buffers[at] != buffer)
        at++;
    return at;
}

/* The strand's stages all have this span if it is a chain, and otherwise each has its own. */
static int chain_span(const Bundle *bundle, int strand)
{
    int64_t span = INT32_MAX;
    for (int i = strand; i < bundle->stage_count; i++) {
        if (bundle->stages[i].strand == strand)
            span = min_int(span, task_span(bundle->stages[i].task));
    }
    return (int)span;
}

static int64_t strand_groups(const Bundle *bundle, int strand)
{
    const Stage *first = &bundle->stages[strand];
    int span = chain_span(bundle, strand);
    if (first->is_serial || span == 0)
        return first->is_serial ? 1 : first->task->command.count;
    const Arguments *arguments = first->task->payload;
    return ceil_div(arguments->rows * arguments->length, span);
}

static void add_stage(Listing *text, const Bundle *bundle, int index)
{
    const Stage *stage = &bundle->stages[index];
    const Command *command = &stage->task->command;
    int view_count = command->buffer_count - 1;
    if (stage->is_serial && command->count > 1)
        listing_add(text, "for (Count group = 0; group < %" PRId64 "; group++) ", command->count);
    listing_add(text, "{\n");
    if (command->payload_bytes == sizeof(Arguments))
        add_arguments(text, stage->task->payload, view_count);
    else
        add_fused_arguments(text, stage->task->payload, view_count);
    listing_add(text, "const Stage stage = {group, %d, given.operations[%d]};\n",
                stage->is_serial ? task_span(stage->task) : chain_span(bundle, stage->strand),
                index);
    listing_add(text, "%s_stage(", stage_names[stage->task->program.source]);
    for (int i = 0; i < view_count; i++)
        listing_add(text, "buffer%d, ", parameter_of(bundle, command->buffers[i]));
    listing_add(text, "(GLOBAL FaultWord *)buffer%d, arguments, stage, board);\n%s}\n",
                parameter_of(bundle, FAULT_BUFFER),
                stage->is_serial ? "synchronize_memory();\n" : "");
}

static bool is_written(const Bundle *bundle, int32_t buffer)
{
    for (int i = 0; i < bundle->stage_count; i++) {
        const Task *task = bundle->stages[i].task;
        for (int at = 0; at < task->command.buffer_count; at++) {
            if (task->command.buffers[at] == buffer && task->writes >> at & 1)
                return true;
        }
    }
    return false;
}

/* Returns how many groups it takes. What no stage writes may be loaded ahead of any store. */
static int64_t add_run(Listing *text, const Bundle *bundle)
{
    listing_add(text, "\nKERNEL run(");
    for (int i = 0; i < bundle->buffer_count; i++)
        listing_add(text, "Memory %sbuffer%d, ",
                    is_written(bundle, bundle->buffers[i]) ? "" : "UNALIASED ", i);
    listing_add(text, "BY_VALUE BundleArguments given)\n{\nLOCAL int64_t board[GROUP_SIZE];\n");
    int64_t groups = 0;
    for (int strand = 0; strand < bundle->stage_count; strand++) {
        if (bundle->stages[strand].strand != strand)
            continue;
        int64_t first = groups;
        groups += strand_groups(bundle, strand);
        bool is_last = true;
        for (int i = strand + 1; i < bundle->stage_count; i++)
            is_last = is_last && bundle->stages[i].strand != i;
        if (!is_last)
            listing_add(text, "if (bundle_group() < %" PRId64 ") ", groups);
        listing_add(text, "{\nconst Count group = bundle_group() - %" PRId64 ";\n", first);
        for (int i = strand; i < bundle->stage_count; i++) {
            if (bundle->stages[i].strand == strand)
                add_stage(text, bundle, i);
        }
        listing_add(text, is_last ? "}\n}\n" : "} else ");
    }
    return groups;
}

const char *bundle_source(const Bundle *bundle, int64_t *groups)
{
    Ingredients needed = {0};
    for (int i = 0; i < bundle->stage_count; i++) {
        const Task *task = bundle->stages[i].task;
        needed.sources[task->program.source] = true;
        if (task->program.source == SOURCE_MAP)
            needed.formulas[((const Arguments *)task->payload)->variant] = true;
    }
    Listing text = {0};
    do {
        listing_add_stages(&text, &needed);
        *groups = add_run(&text, bundle);
    } while (listing_needs_another_pass(&text));
    return text.at;
}
