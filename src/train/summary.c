/* Counting parameters, and laying the table out. */
#include "train/summary.h"

#include <string.h>

#include "nn/module.h"
#include "train/text.h"

/* The items of a layer's list, which are the table's columns too. */
enum { NAME, KIND, OUTPUT, PARAMETERS, COLUMN_COUNT };

typedef struct Row {
    const char *cells[COLUMN_COUNT];
} Row;

typedef struct Totals {
    List *seen; /* a parameter that layers share counts once */
    int64_t count, trainable, bytes;
} Totals;

static bool check_layout(bool is_sound)
{
    if (!is_sound)
        fail(WK_ERROR_VALUE, "each layer must be a list of its name, its kind, a list of ints or "
                             "none, and a list of tensors");
    return !failed();
}

static bool is_sequence(const Value *value)
{
    return value->kind >= WK_VALUE_LIST && value->kind <= WK_VALUE_SIZE;
}

static const char *shape_cell(const Value *sizes)
{
    if (value_is(sizes, WK_VALUE_NONE) || !check_layout(is_sequence(sizes)))
        return "";
    Shape shape = {0};
    for (int64_t i = 0;
         i < sizes->length && check_layout(value_is(value_at(sizes, i), WK_VALUE_INT)); i++)
        shape_append(&shape, value_at(sizes, i)->integer);
    return text_format("%s", INTS_TEXT(shape_ints(&shape)));
}

static const char *count_cell(const Value *parameters, Totals *totals)
{
    int64_t count = 0;
    for (int64_t i = 0; check_layout(is_sequence(parameters)) && i < parameters->length &&
                        check_layout(value_is_tensor(value_at(parameters, i)));
         i++) {
        Tensor *tensor = value_at(parameters, i)->tensor;
        count = saturating_add(count, tensor->numel);
        if (list_contains(totals->seen, tensor))
            continue;
        list_append(totals->seen, tensor);
        totals->count = saturating_add(totals->count, tensor->numel);
        totals->trainable =
            saturating_add(totals->trainable, requires_grad(tensor) * tensor->numel);
        totals->bytes = saturating_add(totals->bytes, tensor->numel * dtype_size(tensor->dtype));
    }
    Output *cell = output_in_memory();
    text_add_count(cell, count);
    return text_of(cell);
}

static Row row_of(const Value *layer, Totals *totals)
{
    if (!check_layout(is_sequence(layer) && layer->length == COLUMN_COUNT &&
                      value_is(value_at(layer, NAME), WK_VALUE_TEXT) &&
                      value_is(value_at(layer, KIND), WK_VALUE_TEXT)))
        return (Row){0};
    return (Row){{value_at(layer, NAME)->text, value_at(layer, KIND)->text,
                  shape_cell(value_at(layer, OUTPUT)),
                  count_cell(value_at(layer, PARAMETERS), totals)}};
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

/* The first row has the headings. A column with nothing under its heading is left out. */
static void add_rows(Output *text, const Row *rows, int64_t count)
{
    int widths[COLUMN_COUNT] = {0};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        for (int64_t i = count - 1; i >= 0 && (i > 0 || widths[column] > 0); i--)
            widths[column] = (int)max_int(widths[column], width_of(rows[i].cells[column]));
    }
    for (int64_t i = 0; i < count; i++) {
        for (int column = 0; column < PARAMETERS; column++) {
            const char *cell = rows[i].cells[column];
            if (widths[column] > 0)
                text_add(text, "%s%*s", cell, widths[column] + 2 - width_of(cell), "");
        }
        text_add(text, "%*s\n", widths[PARAMETERS], rows[i].cells[PARAMETERS]);
    }
}

static void add_totals(Output *text, const Totals *totals)
{
    text_add_count(text, totals->count);
    text_add(text, " parameters, ");
    text_add_count(text, totals->trainable);
    bool is_small = totals->bytes < 1000000;
    text_add(text, " of them trainable, in %.1f %s", (double)totals->bytes / (is_small ? 1e3 : 1e6),
             is_small ? "kB" : "MB");
}

Value *summary_of_layers(const Value *layers)
{
    Row *rows = check_layout(is_sequence(layers))
                    ? temporary_array(layers->length + 1, sizeof *rows)
                    : NULL;
    Totals totals = {list_new()};
    for (int64_t i = 0; !failed() && i < layers->length; i++)
        rows[i + 1] = row_of(value_at(layers, i), &totals);
    Output *text = output_in_memory();
    if (failed())
        return NULL;
    rows[0] = (Row){{"Layer", "Kind", "Output", "Parameters"}};
    add_rows(text, rows, layers->length + 1);
    add_totals(text, &totals);
    return value_text(text_of(text));
}

static Value *describe_part(const Part *part, const Tensor *output)
{
    Value *layer = value_new(WK_VALUE_LIST), *parameters = value_new(WK_VALUE_LIST);
    Value *shape = value_new(output ? WK_VALUE_LIST : WK_VALUE_NONE);
    for (int dim = 0; output && dim < output->ndim; dim++)
        value_append(shape, value_integer(WK_VALUE_INT, output->shape[dim]));
    Tensors tensors = list_tensors(op_module_parameters(part->layer));
    for (int64_t i = 0; i < tensors.count; i++)
        value_append(parameters, value_tensor(WK_VALUE_TENSOR, tensors.at[i]));
    int64_t length = max_int((int64_t)strlen(part->prefix) - 1, 0); /* without its last dot */
    value_append(layer, value_string(WK_VALUE_TEXT, part->prefix, length));
    value_append(layer, value_text(part->layer->layer->name));
    value_append(layer, shape);
    value_append(layer, parameters);
    return layer;
}

Value *summary_of_module(Module *module, Tensor *input)
{
    bool was_enabled = grad_set_enabled(false);
    Value *layers = value_new(WK_VALUE_LIST);
    for (int64_t i = 0; i < module->part_count; i++) {
        Module *layer = module->parts[i].layer;
        bool was_training = layer->is_training;
        op_module_train(layer, false);
        input = input ? op_forward(layer, input) : NULL;
        op_module_train(layer, was_training);
        value_append(layers, describe_part(&module->parts[i], input));
    }
    grad_set_enabled(was_enabled);
    return failed() ? NULL : summary_of_layers(layers);
}
