/* Small arrays of doubles on the host, in which tests work out the layers' formulas naively. */
#ifndef WICK_TESTS_OPS_ARRAYS_H
#define WICK_TESTS_OPS_ARRAYS_H

#include "support/tensors.h"

typedef struct Array {
    Shape shape;
    int64_t count;
    double at[1024];
} Array;

/* An array of zeros. */
static inline Array array_new(Ints shape)
{
    Array array = {{.ndim = (int)shape.count}, ints_product(shape)};
    assert_true(array.count <= COUNT_OF(array.at));
    for (int dim = 0; dim < shape.count; dim++)
        array.shape.at[dim] = shape.at[dim];
    return array;
}

static inline Array array_of(wk_tensor tensor)
{
    wk_tensor_info info = info_of(tensor);
    Array array = array_new((Ints){info.shape, info.ndim});
    assert_ok(wk_to_data(tensor, array.at, array.count * (int64_t)sizeof(double), WK_FLOAT64));
    return array;
}

static inline wk_tensor array_tensor(const Array *array)
{
    return tensor_of(WK_FLOAT64, shape_ints(&array->shape), array->at, array->count);
}

static inline int64_t array_offset(const Array *array, Ints position)
{
    int64_t offset = 0;
    assert_int_equal(position.count, array->shape.ndim);
    for (int dim = 0; dim < position.count; dim++) {
        assert_true(position.at[dim] >= 0 && position.at[dim] < array->shape.at[dim]);
        offset = offset * array->shape.at[dim] + position.at[dim];
    }
    return offset;
}

#define AT(array, ...) (array).at[array_offset(&(array), INTS(__VA_ARGS__))]

/* The position along `dim` of the element at a row-major `offset`. */
static inline int64_t array_position(const Array *array, int64_t offset, int dim)
{
    Ints inner = ints_slice(shape_ints(&array->shape), dim + 1, array->shape.ndim);
    return offset / ints_product(inner) % array->shape.at[dim];
}

#define assert_array(got, expected) assert_close(got, array_tensor(&(expected)), 1e-12)

/* float64 values of either sign, or between 0 and 1, in a random layout. */
#define signed_values(...) random_values(WK_FLOAT64, INTS(__VA_ARGS__), -1, 1)
#define unit_values(...) random_values(WK_FLOAT64, INTS(__VA_ARGS__), 0.1, 0.9)
#define doubles_of(shape, ...) values_as(WK_FLOAT64, shape, __VA_ARGS__)

#endif
