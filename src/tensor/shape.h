/* Shapes and lists of dimensions: counting, broadcasting, checking and printing them. */
#ifndef WICK_TENSOR_SHAPE_H
#define WICK_TENSOR_SHAPE_H

#include <wick/tensor.h>

#include "base/common.h"

enum { MAX_DIMS = WK_MAX_DIMS };

/* A borrowed list of integers. `at` is NULL only if an optional list is absent. */
typedef struct Ints {
    const int64_t *at;
    int64_t count;
} Ints;

/* A literal list, which lasts to the end of the enclosing block: INTS(rows, columns). */
#define INTS(...) \
    ((Ints){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))})
#define EMPTY_INTS ((Ints){(const int64_t[]){0}, 0})
#define NO_INTS ((Ints){NULL, 0})

/* A shape, or one stride for each dimension, that is being put together. */
typedef struct Shape {
    int ndim;
    int64_t at[MAX_DIMS];
} Shape;

static inline Ints shape_ints(const Shape *shape)
{
    return (Ints){shape->at, shape->ndim};
}

/* These fail, and stop at MAX_DIMS, if the shape would get longer than that. */
Shape shape_from(Ints sizes);
void shape_append(Shape *shape, int64_t size);
void shape_extend(Shape *shape, Ints sizes);
void shape_insert(Shape *shape, int dim, int64_t size);

void shape_remove(Shape *shape, int dim);

static inline bool ints_equal(Ints a, Ints b)
{
    bool equal = a.count == b.count;
    for (int64_t i = 0; equal && i < a.count; i++)
        equal = a.at[i] == b.at[i];
    return equal;
}

/* The part from `begin` up to `end`, each kept within the list. */
static inline Ints ints_slice(Ints list, int64_t begin, int64_t end)
{
    begin = max_int(0, min_int(begin, list.count));
    return (Ints){list.at + begin, max_int(begin, min_int(end, list.count)) - begin};
}

/* The product of sizes that are not negative, sticking at INT64_MAX. */
static inline int64_t ints_product(Ints sizes)
{
    int64_t product = 1;
    for (int64_t i = 0; i < sizes.count; i++)
        product = saturating_mul(product, sizes.at[i]);
    return product;
}

/* Fails unless there are at most MAX_DIMS sizes, none negative, and the bytes of so many elements
 * of `element_size` can be counted. */
bool shape_check(Ints sizes, int64_t element_size);

/* Makes `shape` what it and `other` broadcast to, or fails. */
bool shape_broadcast(Shape *shape, Ints other);

/* Whether `from` broadcasts to exactly `to`. */
bool shape_expands_to(Ints from, Ints to);

/* Row-major strides for `sizes`, which have passed shape_check. */
void shape_strides(Ints sizes, int64_t *strides);

/* `dim` counted from the front, where a tensor with no dimensions is taken to have one. If it is
 * out of range, fails and gives 0. */
int dim_wrap(int64_t dim, int ndim);

/* A set of dimensions, with bit d for dimension d. */
typedef uint32_t DimSet;

static inline bool dims_contain(DimSet dims, int dim)
{
    return dims >> dim & 1;
}

static inline DimSet dims_all(int ndim)
{
    return (1U << ndim) - 1;
}

/* Wraps each of `dims`, and fails if one is out of range or is named twice. */
DimSet dims_wrap(Ints dims, int ndim);

typedef struct IntsText {
    char text[128];
} IntsText;

/* "[2, 3]", for messages. INTS_TEXT lasts to the end of the statement. */
IntsText ints_text(Ints list);
#define INTS_TEXT(list) (ints_text(list).text)

#endif
