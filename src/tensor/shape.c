/* Arithmetic on shapes, with every overflow caught. */
#include "tensor/shape.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/position.h"

static bool check_ndim(int64_t ndim)
{
    return ndim <= MAX_DIMS || fail(WK_ERROR_SHAPE,
                                    "this needs a tensor of %" PRId64 " dimensions, and the most "
                                    "is %d; merge some with reshape",
                                    ndim, MAX_DIMS);
}

Shape shape_from(Ints sizes)
{
    Shape shape = {0};
    shape_extend(&shape, sizes);
    return shape;
}

void shape_append(Shape *shape, int64_t size)
{
    if (check_ndim(shape->ndim + 1))
        shape->at[shape->ndim++] = size;
}

void shape_extend(Shape *shape, Ints sizes)
{
    check_ndim(shape->ndim + sizes.count);
    for (int64_t i = 0; i < sizes.count && shape->ndim < MAX_DIMS; i++)
        shape->at[shape->ndim++] = sizes.at[i];
}

void shape_insert(Shape *shape, int dim, int64_t size)
{
    if (!check_ndim(shape->ndim + 1))
        return;
    for (int i = shape->ndim++; i > dim; i--)
        shape->at[i] = shape->at[i - 1];
    shape->at[dim] = size;
}

void shape_remove(Shape *shape, int dim)
{
    if (dim >= shape->ndim)
        return;
    shape->ndim--;
    for (int i = dim; i < shape->ndim; i++)
        shape->at[i] = shape->at[i + 1];
}

/* A size of 0 counts as 1 here: the strides of an empty tensor must not overflow either. */
bool shape_check(Ints sizes, int64_t element_size)
{
    if (!check_ndim(sizes.count))
        return false;
    int64_t bytes = element_size;
    for (int64_t i = 0; i < sizes.count; i++) {
        if (sizes.at[i] < 0)
            return fail(WK_ERROR_SHAPE,
                        "shape %s has the negative size %" PRId64 "; sizes start at 0",
                        INTS_TEXT(sizes), sizes.at[i]);
        bytes = saturating_mul(bytes, max_int(sizes.at[i], 1));
    }
    return bytes < INT64_MAX ||
           fail(WK_ERROR_SHAPE,
                "shape %s is too large: its size overflows 64 bits; check the sizes",
                INTS_TEXT(sizes));
}

bool shape_broadcast(Shape *shape, Ints other)
{
    Shape result = {.ndim = (int)max_int(shape->ndim, other.count)};
    if (!check_ndim(result.ndim))
        return false;
    for (int back = 1; back <= result.ndim; back++) {
        int64_t a = back <= shape->ndim ? shape->at[shape->ndim - back] : 1;
        int64_t b = back <= other.count ? other.at[other.count - back] : 1;
        if (a != b && a != 1 && b != 1)
            return fail(WK_ERROR_SHAPE,
                        "shapes %s and %s do not broadcast: at dimension %d their sizes are "
                        "%" PRId64 " and %" PRId64 ", which must be equal or 1",
                        INTS_TEXT(shape_ints(shape)), INTS_TEXT(other),
                        shown_dim(result.ndim - back), a, b);
        result.at[result.ndim - back] = a == 1 ? b : a;
    }
    *shape = result;
    return true;
}

bool shape_expands_to(Ints from, Ints to)
{
    int64_t added = to.count - from.count;
    bool fits = added >= 0;
    for (int64_t i = 0; fits && i < from.count; i++)
        fits = from.at[i] == 1 || from.at[i] == to.at[added + i];
    return fits;
}

void shape_strides(Ints sizes, int64_t *strides)
{
    int64_t stride = 1;
    for (int64_t i = sizes.count - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= max_int(sizes.at[i], 1);
    }
}

int dim_wrap(int64_t dim, int ndim)
{
    int count = ndim > 0 ? ndim : 1;
    if (dim >= -count && dim < count)
        return (int)(dim < 0 ? dim + count : dim);
    fail(WK_ERROR_INDEX, "dimension %" PRId64 " is out of range; use one from %d to %d",
         shown_index(dim), -count, shown_dim(count - 1));
    return 0;
}

DimSet dims_wrap(Ints dims, int ndim)
{
    DimSet set = 0;
    for (int64_t i = 0; i < dims.count; i++) {
        int dim = dim_wrap(dims.at[i], ndim);
        if (dims_contain(set, dim))
            fail(WK_ERROR_VALUE,
                 "dimension %d appears twice among the %" PRId64 " given; name each once",
                 shown_dim(dim), dims.count);
        set |= 1U << dim;
    }
    return set & dims_all(ndim);
}

IntsText ints_text(Ints list)
{
    enum { LONGEST_ITEM = sizeof ", -9223372036854775808, ...]" };
    IntsText out = {"["};
    size_t length = 1;
    int64_t shown = 0;
    for (; shown < list.count && length + LONGEST_ITEM <= sizeof out.text; shown++)
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   shown ? ", " : "", list.at[shown]);
    snprintf(out.text + length, sizeof out.text - length, "%s]", shown < list.count ? ", ..." : "");
    return out;
}
