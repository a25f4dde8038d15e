/* Sums of products over labelled dimensions, carried out as matrix products. */
#include "ops/contraction.h"

#include "base/position.h"
#include "ops/layer.h"

const char label_letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

int find_label(const Shape *labels, int64_t label)
{
    for (int dim = 0; dim < labels->ndim; dim++) {
        if (labels->at[dim] == label)
            return dim;
    }
    return -1;
}

void count_uses(int64_t *uses, const Shape *labels, int change)
{
    for (int dim = 0; dim < labels->ndim; dim++)
        uses[labels->at[dim]] += change;
}

/* Replaces the dimensions that share a label by their diagonal. */
static void take_diagonals(Term *term)
{
    for (int dim = 1; dim < term->labels.ndim && !failed();) {
        int64_t label = term->labels.at[dim];
        int first = find_label(&term->labels, label);
        if (first == dim) {
            dim++;
            continue;
        }
        if (term->tensor->shape[first] != term->tensor->shape[dim])
            fail(WK_ERROR_SHAPE,
                 "the label %c is repeated for an operand of shape %s, whose sizes there differ; "
                 "use two labels",
                 label_letters[label], SHAPE_TEXT(term->tensor));
        term->tensor = op_movedim(op_diagonal(term->tensor, 0, first, dim), INTS(-1), INTS(first));
        shape_remove(&term->labels, dim);
    }
}

/* Works out each label's size, and takes the label from terms that only broadcast along it. */
static void drop_broadcast_dims(Term *terms, int64_t count)
{
    int64_t sizes[LABELS];
    for (int label = 0; label < LABELS; label++)
        sizes[label] = 1;
    for (const Term *term = terms; term < terms + count; term++) {
        for (int dim = 0; dim < term->labels.ndim; dim++) {
            int64_t label = term->labels.at[dim], size = term->tensor->shape[dim];
            if (size != 1 && sizes[label] != 1 && size != sizes[label])
                fail(WK_ERROR_SHAPE,
                     "dimension %d of operand %" PRId64
                     ", of shape %s, shares its label with an earlier "
                     "one of size %" PRId64 "; their sizes must be equal or 1",
                     shown_dim(dim), shown_index(term - terms), SHAPE_TEXT(term->tensor),
                     sizes[label]);
            sizes[label] = size == 1 ? sizes[label] : size;
        }
    }
    for (Term *term = terms; term < terms + count; term++) {
        for (int dim = term->labels.ndim - 1; dim >= 0; dim--) {
            if (term->tensor->shape[dim] != sizes[term->labels.at[dim]]) {
                term->tensor = op_squeeze(term->tensor, INTS(dim));
                shape_remove(&term->labels, dim);
            }
        }
    }
}

/* Sums over the labels that have no later use and are not among `shared`. */
static Term without_unused(Term term, const int64_t *uses, const Shape *shared)
{
    Shape summed = {0}, kept = {0};
    for (int dim = 0; dim < term.labels.ndim; dim++) {
        int64_t label = term.labels.at[dim];
        if (uses[label] > 0 || find_label(shared, label) >= 0)
            shape_append(&kept, label);
        else
            shape_append(&summed, dim);
    }
    if (summed.ndim > 0)
        term.tensor = op_sum(term.tensor, shape_ints(&summed), false, term.tensor->dtype);
    return (Term){term.tensor, kept};
}

/* The dimension of `term` that has each of `labels`. */
static Shape dims_of(const Term *term, const Shape *labels)
{
    Shape dims = *labels;
    for (int i = 0; i < dims.ndim; i++)
        dims.at[i] = find_label(&term->labels, labels->at[i]);
    return dims;
}

static Shape sizes_of(const Term *term, const Shape *labels)
{
    Shape sizes = dims_of(term, labels);
    for (int i = 0; i < sizes.ndim; i++)
        sizes.at[i] = size_of(term->tensor, (int)sizes.at[i]);
    return sizes;
}

static Tensor *in_order(const Term *term, const Shape *labels)
{
    Shape order = dims_of(term, labels);
    return op_permute(term->tensor, shape_ints(&order));
}

static Shape joined(Shape first, const Shape *second, const Shape *third)
{
    shape_extend(&first, shape_ints(second));
    shape_extend(&first, shape_ints(third));
    return first;
}

/* The batch dimensions stay apart, since merging them could need a copy. */
static Tensor *as_matrices(const Term *term, const Shape *batch, const Shape *rows,
                           const Shape *columns)
{
    Shape labels = joined(*batch, rows, columns), shape = sizes_of(term, batch);
    Shape height = sizes_of(term, rows), width = sizes_of(term, columns);
    shape_extend(&shape, INTS(ints_product(shape_ints(&height)), ints_product(shape_ints(&width))));
    return op_reshape(in_order(term, &labels), shape_ints(&shape));
}

/* The product of two terms, summed over the labels that have no later use. */
static Term multiply(Term a, Term b, const int64_t *uses)
{
    a = without_unused(a, uses, &b.labels);
    b = without_unused(b, uses, &a.labels);
    Shape batch = {0}, left = {0}, inner = {0}, right = {0};
    for (int dim = 0; dim < a.labels.ndim; dim++) {
        int64_t label = a.labels.at[dim];
        shape_append(find_label(&b.labels, label) < 0 ? &left
                     : uses[label] > 0                ? &batch
                                                      : &inner,
                     label);
    }
    for (int dim = 0; dim < b.labels.ndim; dim++) {
        if (find_label(&a.labels, b.labels.at[dim]) < 0)
            shape_append(&right, b.labels.at[dim]);
    }
    Tensor *first = as_matrices(&a, &batch, &left, &inner);
    Tensor *second = as_matrices(&b, &batch, &inner, &right);
    Shape height = sizes_of(&a, &left), width = sizes_of(&b, &right);
    Shape shape = joined(sizes_of(&a, &batch), &height, &width);
    Tensor *product = (inner.ndim > 0 ? op_matmul : op_mul)(first, second);
    return (Term){op_reshape(product, shape_ints(&shape)), joined(batch, &left, &right)};
}

Tensor *contract(Term *terms, int64_t count, const Shape *output)
{
    for (int64_t i = 0; i < count; i++)
        take_diagonals(&terms[i]);
    drop_broadcast_dims(terms, count);
    int64_t uses[LABELS] = {0};
    count_uses(uses, output, 1);
    for (int64_t i = 1; i < count; i++)
        count_uses(uses, &terms[i].labels, 1);
    Term result = terms[0];
    for (int64_t i = 1; i < count && !failed(); i++) {
        count_uses(uses, &terms[i].labels, -1);
        result = multiply(result, terms[i], uses);
    }
    result = without_unused(result, uses, output);
    Tensor *out = in_order(&result, output);
    return count > 1 ? tape_unview(out) : out;
}

Tensor *op_tensordot_along(Tensor *a, Tensor *b, Ints dims_a, Ints dims_b)
{
    if (dims_a.count != dims_b.count || dims_a.count > min_int(a->ndim, b->ndim))
        return fail_tensor(WK_ERROR_SHAPE,
                           "dimensions %s of shape %s and %s of shape %s must pair up",
                           INTS_TEXT(dims_a), SHAPE_TEXT(a), INTS_TEXT(dims_b), SHAPE_TEXT(b));
    DimSet summed[] = {dims_wrap(dims_a, a->ndim), dims_wrap(dims_b, b->ndim)};
    Term terms[] = {{a}, {b}};
    Shape output = {0};
    for (int i = 0; i < 2; i++) {
        for (int dim = 0; dim < terms[i].tensor->ndim; dim++) {
            shape_append(&terms[i].labels, i * MAX_DIMS + dim);
            if (!dims_contain(summed[i], dim))
                shape_append(&output, i * MAX_DIMS + dim);
        }
    }
    for (int64_t i = 0; i < dims_a.count; i++) {
        int left = dim_wrap(dims_a.at[i], a->ndim), right = dim_wrap(dims_b.at[i], b->ndim);
        terms[1].labels.at[right] = left;
        if (a->shape[left] != b->shape[right] && a->shape[left] != 1 && b->shape[right] != 1)
            fail(WK_ERROR_SHAPE,
                 "dimension %d of shape %s and dimension %d of shape %s are contracted, so their "
                 "sizes must match",
                 shown_dim(left), SHAPE_TEXT(a), shown_dim(right), SHAPE_TEXT(b));
    }
    return check_same_dtype(a, "a", b, "b") ? contract(terms, 2, &output) : tensor_failed();
}

Tensor *op_tensordot(Tensor *a, Tensor *b, int64_t dims)
{
    if (dims < 0 || dims > min_int(a->ndim, b->ndim))
        return fail_tensor(WK_ERROR_VALUE,
                           "dims is %" PRId64 ", but for shapes %s and %s it must be from 0 to "
                           "%" PRId64,
                           dims, SHAPE_TEXT(a), SHAPE_TEXT(b), min_int(a->ndim, b->ndim));
    Shape last = {0}, first = {0};
    for (int64_t i = 0; i < dims; i++) {
        shape_append(&last, i - dims);
        shape_append(&first, i);
    }
    return op_tensordot_along(a, b, shape_ints(&last), shape_ints(&first));
}

Tensor *op_inner(Tensor *input, Tensor *other)
{
    if (input->ndim == 0 || other->ndim == 0)
        return mul(input, other);
    if (size_of(input, -1) != size_of(other, -1))
        return fail_tensor(WK_ERROR_SHAPE, "shapes %s and %s must end in the same size",
                           SHAPE_TEXT(input), SHAPE_TEXT(other));
    return op_tensordot_along(input, other, INTS(-1), INTS(-1));
}

Tensor *op_bilinear(Tensor *input1, Tensor *input2, Tensor *weight, Tensor *bias)
{
    check_ndim(input1, 1, MAX_DIMS, "input1");
    Shape batch = shape_from(ints_slice(shape_of(input1), 0, input1->ndim - 1));
    shape_append(&batch, size_of(input2, -1));
    check_sizes(input2, "input2", shape_ints(&batch), "the batch of input1, features");
    check_sizes(weight, "weight",
                INTS(size_of(weight, 0), size_of(input1, -1), size_of(input2, -1)),
                "the features of the output, input1 and input2");
    check_sizes(bias, "bias", INTS(size_of(weight, 0)), "the features of the output");
    check_same_dtype(input1, "input1", input2, "input2");
    check_same_dtype(input1, "input1", weight, "weight");
    check_same_dtype(input1, "input1", bias, "bias");
    Tensor *out = op_einsum("...i,kij,...j->...k", TENSORS(input1, weight, input2));
    return bias ? add(out, bias) : out;
}
