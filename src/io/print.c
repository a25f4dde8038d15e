/* Printing a tensor: which elements are shown, in which notation, and where the lines break. */
#include "io/print.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "autograd/node.h"
#include "ops/op.h"

enum { MAX_PRECISION = 100, PIECE_SIZE = 512 /* holds the largest float64 with so many digits */ };

typedef struct Printer {
    const wk_format_options *options;
    const Tensor *tensor;
    const Tensor *shown; /* its elements or only those at the edges, as float64 or int64 */
    int64_t next;        /* among the shown elements */
    bool is_scientific, is_whole;
    int64_t width; /* of a column */

    char *text;
    int64_t capacity, length, line_start;
    bool has_broken_remarks;
} Printer;

static void put_char(Printer *printer, char character)
{
    if (printer->length + 1 < printer->capacity)
        printer->text[printer->length] = character;
    printer->length++;
}

static void put(Printer *printer, const char *piece)
{
    while (*piece)
        put_char(printer, *piece++);
}

static void put_spaces(Printer *printer, int64_t count)
{
    for (; count > 0; count--)
        put_char(printer, ' ');
}

/* A comma, and then a space or else some line breaks and an indent. */
static void put_separator(Printer *printer, int breaks, int64_t indent)
{
    put_char(printer, ',');
    for (int i = 0; i < breaks; i++) {
        put_char(printer, '\n');
        printer->line_start = printer->length;
    }
    put_spaces(printer, breaks > 0 ? indent : 1);
}

/* The elements that are printed, on the CPU. Only these leave their device. */
static Tensor *shown_elements(Tensor *tensor, const wk_format_options *options)
{
    Tensor *shown = op_detach(tensor);
    int64_t edge = options->edge_items;
    for (int dim = 0; tensor->numel > options->threshold && dim < tensor->ndim; dim++) {
        if (tensor->shape[dim] - edge > edge)
            shown = op_cat(TENSORS(op_narrow(shown, dim, 0, edge),
                                   op_narrow(shown, dim, tensor->shape[dim] - edge, edge)),
                           dim);
    }
    return tensor_contiguous(shown, dtype_is_float(tensor->dtype) ? WK_FLOAT64 : WK_INT64,
                             &cpu_device);
}

/* Writes the shown element at `index` to `piece`, and returns its length. */
static int spell(const Printer *printer, int64_t index, char piece[PIECE_SIZE])
{
    if (printer->shown->dtype == WK_INT64) {
        int64_t value = ((const int64_t *)tensor_data(printer->shown))[index];
        if (printer->tensor->dtype == WK_BOOL)
            return snprintf(piece, PIECE_SIZE, "%s", value ? "True" : "False");
        return snprintf(piece, PIECE_SIZE, "%" PRId64, value);
    }
    double value = ((const double *)tensor_data(printer->shown))[index];
    int precision = (int)printer->options->precision;
    if (isnan(value))
        return snprintf(piece, PIECE_SIZE, "nan");
    if (printer->is_scientific)
        return snprintf(piece, PIECE_SIZE, "%.*e", precision, value);
    if (printer->is_whole)
        return snprintf(piece, PIECE_SIZE, "%#.0f", value);
    return snprintf(piece, PIECE_SIZE, "%.*f", precision, value);
}

/* Zeros, infinities and NaN have no say in how floating-point values look. */
static bool sets_style(const Tensor *shown, int64_t index)
{
    if (shown->dtype == WK_INT64)
        return true;
    double value = ((const double *)tensor_data(shown))[index];
    return isfinite(value) && value != 0;
}

static void choose_notation(Printer *printer)
{
    const double *values = tensor_data(printer->shown);
    double smallest = INFINITY, largest = 0;
    printer->is_whole = true;
    for (int64_t i = 0; i < printer->shown->numel; i++) {
        if (!sets_style(printer->shown, i))
            continue;
        smallest = fmin(smallest, fabs(values[i]));
        largest = fmax(largest, fabs(values[i]));
        printer->is_whole = printer->is_whole && values[i] == trunc(values[i]);
    }
    int64_t notation = printer->options->notation;
    bool is_extreme = largest / smallest > 1000 || largest > 1e8 || smallest < 1e-4;
    printer->is_scientific = notation == WK_NOTATION_AUTO
                                 ? is_extreme
                                 : notation == WK_NOTATION_SCIENTIFIC && largest > 0;
}

static void choose_style(Printer *printer)
{
    if (printer->shown->dtype == WK_FLOAT64)
        choose_notation(printer);
    char piece[PIECE_SIZE];
    printer->width = 1;
    for (int64_t i = 0; i < printer->shown->numel; i++) {
        if (sets_style(printer->shown, i))
            printer->width = max_int(printer->width, spell(printer, i, piece));
    }
}

static void put_element(Printer *printer)
{
    char piece[PIECE_SIZE];
    put_spaces(printer, printer->width - spell(printer, printer->next++, piece));
    put(printer, piece);
}

/* The next block that spans the dimensions from `dim` on, whose bracket is in column `indent`.
 * It recurses once for each dimension. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void put_block(Printer *printer, int dim, int64_t indent)
{
    if (dim == printer->shown->ndim) {
        put_element(printer);
        return;
    }
    int inner_dims = printer->shown->ndim - dim - 1;
    bool has_gap = printer->shown->shape[dim] < printer->tensor->shape[dim];
    int64_t per_line = max_int(1, (printer->options->line_width - indent) / (printer->width + 2));
    put_char(printer, '[');
    for (int64_t i = 0; i < printer->shown->shape[dim] + has_gap; i++) {
        if (i > 0)
            put_separator(printer, inner_dims > 0 ? inner_dims : i % per_line == 0, indent + 1);
        if (has_gap && i == printer->options->edge_items)
            put(printer, inner_dims > 0 || i == 0 ? "..." : " ...");
        else
            put_block(printer, dim + 1, indent + 1);
    }
    put_char(printer, ']');
}

/* Adds `label`, `prefix` and `value` as one remark, on a new line if this one is full. */
static void put_remark(Printer *printer, const char *label, const char *prefix, const char *value)
{
    /* PyTorch counts two columns more than there are, until a remark has begun a line. */
    int64_t end = printer->length - printer->line_start + 2 +
                  (int64_t)(strlen(label) + strlen(prefix) + strlen(value));
    bool is_full = end + (printer->has_broken_remarks ? 0 : 2) > printer->options->line_width;
    printer->has_broken_remarks |= is_full;
    put_separator(printer, is_full, (int64_t)strlen(printer->options->name) + 1);
    put(printer, label);
    put(printer, prefix);
    put(printer, value);
}

static void put_size(Printer *printer)
{
    const Tensor *tensor = printer->tensor;
    char piece[PIECE_SIZE] = "";
    int length = 0;
    for (int dim = 0; dim < tensor->ndim; dim++)
        length += snprintf(piece + length, (size_t)(PIECE_SIZE - length), "%s%" PRId64,
                           dim > 0 ? ", " : "", tensor->shape[dim]);
    put_remark(printer, "size=(", piece, tensor->ndim == 1 ? ",)" : ")");
}

/* The operation "leaky_relu" is shown as "LeakyReluBackward0". */
static void put_grad_fn(Printer *printer, const char *name)
{
    char piece[PIECE_SIZE];
    int length = 0;
    for (const char *at = name; *at && length < PIECE_SIZE - 1; at++) {
        bool starts_word = (at == name || at[-1] == '_') && *at >= 'a' && *at <= 'z';
        if (*at != '_')
            piece[length++] = (char)(starts_word ? *at - 'a' + 'A' : *at);
    }
    piece[length] = 0;
    put_remark(printer, "grad_fn=<", piece, "Backward0>");
}

/* Whatever the elements alone do not tell. */
static void put_remarks(Printer *printer, const Node *node)
{
    const Tensor *tensor = printer->tensor;
    if (device_of(tensor) != &cpu_device)
        put_remark(printer, "device='", device_of(tensor)->name, "'");
    if (tensor->numel == 0 ? tensor->ndim != 1 : printer->options->edge_items == 0)
        put_size(printer);
    bool is_evident = tensor->numel > 0 && (tensor->dtype == WK_INT64 || tensor->dtype == WK_BOOL);
    if (tensor->dtype != default_dtype && !is_evident)
        put_remark(printer, "dtype=", printer->options->dtype_prefix, DTYPE_TEXT(tensor));
    if (node)
        put_grad_fn(printer, node->name);
    else if (requires_grad(tensor))
        put_remark(printer, "requires_grad=", "", "True");
}

static void check_options(const wk_format_options *options)
{
    if (options->precision < 0 || options->precision > MAX_PRECISION)
        fail(WK_ERROR_VALUE, "precision is %" PRId64 ", but it must be from 0 to %d",
             options->precision, MAX_PRECISION);
    if (options->edge_items < 0 || options->line_width < 0)
        fail(WK_ERROR_VALUE,
             "edge_items is %" PRId64 " and line_width is %" PRId64 ", but both must be 0 or more",
             options->edge_items, options->line_width);
}

int64_t tensor_print(Tensor *tensor, const wk_format_options *options, char *text, int64_t capacity)
{
    check_options(options);
    if (failed())
        return 0;
    Printer printer = {options, tensor, shown_elements(tensor, options), .text = text,
                       .capacity = capacity};
    bool is_lost = current_call->failure.status == WK_ERROR_DEVICE_LOST;
    if (is_lost) /* a debugger or a traceback must still be able to show it */
        error_take();
    const Node *node = is_leaf(tensor) ? NULL : edge_of(tensor).node;
    locale_t plain = failed() ? NULL : newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return fail(WK_ERROR_MEMORY, "there is no memory for the C locale; free some");
    locale_t hosts = uselocale(plain);
    if (!is_lost)
        choose_style(&printer);
    put(&printer, options->name);
    put_char(&printer, '(');
    if (is_lost || tensor->numel == 0)
        put(&printer, is_lost ? "<lost with its device>" : "[]");
    else
        put_block(&printer, 0, printer.length);
    put_remarks(&printer, node);
    put_char(&printer, ')');
    uselocale(hosts);
    freelocale(plain);
    if (capacity > 0)
        text[min_int(printer.length, capacity - 1)] = 0;
    return printer.length;
}
