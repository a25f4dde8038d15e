/* Reading the equation of an einsum. */
#include <string.h>

#include "base/position.h"
#include "ops/contraction.h"

/* One operand's or the output's part of an equation. */
typedef struct Subscripts {
    Shape labels;
    int ellipsis; /* how many labels come before it, or -1 */
} Subscripts;

/* Reads up to a comma, an arrow or the end. */
static Subscripts read_subscripts(const char **cursor, const char *equation)
{
    Subscripts read = {.ellipsis = -1};
    const char *at = *cursor;
    for (; *at && *at != ',' && strncmp(at, "->", 2) != 0 && !failed(); at++) {
        const char *letter = strchr(label_letters, *at);
        if (letter) {
            shape_append(&read.labels, letter - label_letters);
        } else if (read.ellipsis < 0 && strncmp(at, "...", 3) == 0) {
            read.ellipsis = read.labels.ndim;
            at += 2;
        } else if (*at != ' ') {
            fail(WK_ERROR_VALUE,
                 "\"%.100s\" cannot be read at offset %td; use the letters a to z and A to Z, and "
                 "at most one ... for each operand",
                 equation, at - equation);
        }
    }
    *cursor = at;
    return read;
}

/* Ellipses line up from the back, as in broadcasting. */
static Shape with_ellipsis(Subscripts subscripts, int ndim)
{
    for (int i = 0; subscripts.ellipsis >= 0 && i < ndim; i++)
        shape_insert(&subscripts.labels, subscripts.ellipsis, LETTERS + i);
    return subscripts.labels;
}

/* Reads the inputs' side of `equation` into `terms`, and returns what follows it. */
static const char *read_terms(Term *terms, const char *equation, Tensors operands)
{
    const char *cursor = equation;
    for (int64_t i = 0; i < operands.count && !failed(); i++) {
        Subscripts subscripts = read_subscripts(&cursor, equation);
        Tensor *operand = operands.at[i];
        terms[i] =
            (Term){operand, with_ellipsis(subscripts, operand->ndim - subscripts.labels.ndim)};
        if ((*cursor == ',') != (i + 1 < operands.count))
            fail(WK_ERROR_VALUE,
                 "\"%.100s\" must have one group of labels for each of the %" PRId64 " operands",
                 equation, operands.count);
        if (terms[i].labels.ndim != operand->ndim)
            fail(WK_ERROR_SHAPE,
                 "\"%.100s\" has %d labels for operand %" PRId64 ", of shape %s; give one for each "
                 "dimension, or use ...",
                 equation, subscripts.labels.ndim, shown_index(i), SHAPE_TEXT(operand));
        cursor += *cursor == ',';
    }
    return cursor;
}

/* Without an arrow, the output is the ellipsis and then the letters that are used once. */
static Shape read_output(const char *cursor, const char *equation, const int64_t *uses)
{
    Subscripts output = {.ellipsis = 0};
    if (*cursor) {
        cursor += strlen("->");
        output = read_subscripts(&cursor, equation);
    } else {
        for (int label = 0; label < LETTERS; label++) {
            if (uses[label] == 1)
                shape_append(&output.labels, label);
        }
    }
    if (*cursor)
        fail(WK_ERROR_VALUE, "\"%.100s\" must have just one group of labels after ->", equation);
    for (int dim = 0; dim < output.labels.ndim; dim++) {
        int64_t label = output.labels.at[dim];
        if (uses[label] == 0 || find_label(&output.labels, label) != dim)
            fail(WK_ERROR_VALUE,
                 "the label %c must be in the output of \"%.100s\" at most once, and only if an "
                 "operand has it",
                 label_letters[label], equation);
    }
    int ellipsis_dims = 0;
    while (ellipsis_dims < MAX_DIMS && uses[LETTERS + ellipsis_dims] > 0)
        ellipsis_dims++;
    return with_ellipsis(output, ellipsis_dims);
}

Tensor *op_einsum(const char *equation, Tensors operands)
{
    if (operands.count == 0)
        return fail_tensor(WK_ERROR_VALUE, "there are no operands; give at least one");
    Term *terms = temporary_array(operands.count, sizeof *terms);
    const char *rest = terms ? read_terms(terms, equation, operands) : NULL;
    if (!rest || failed())
        return tensor_failed();
    int64_t uses[LABELS] = {0};
    for (int64_t i = 0; i < operands.count; i++)
        count_uses(uses, &terms[i].labels, 1);
    Shape output = read_output(rest, equation, uses);
    return failed() ? tensor_failed() : contract(terms, operands.count, &output);
}
