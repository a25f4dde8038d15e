/* Making and checking tensors through the public API, for a TEST. */
#ifndef WICK_TESTS_TENSORS_H
#define WICK_TESTS_TENSORS_H

#include <math.h>

#include <wick/wick.h>

#include "support/test.h"
#include "tensor/shape.h"

/* A literal array and its length, as two arguments: wk_reshape(x, SIZES(2, 3)). */
#define ARRAY(type, ...) (const type[]){__VA_ARGS__}, COUNT_OF(((const type[]){__VA_ARGS__}))
#define SIZES(...) ARRAY(int64_t, __VA_ARGS__)
#define HANDLES(...) ARRAY(wk_tensor, __VA_ARGS__)
#define MODULES(...) ARRAY(wk_module, __VA_ARGS__)

/* Sets a list among options: SET_LIST(options, dim, 0, 2). */
#define SET_LIST(options, name, ...)                  \
    ((options).name = (const int64_t[]){__VA_ARGS__}, \
     (options).name##_count = INTS(__VA_ARGS__).count)

/* A tensor with these values in row-major order: floats(INTS(2, 2), 1, 2, 3, 4). */
#define values_as(dtype, shape, ...) tensor_of(dtype, shape, ARRAY(double, __VA_ARGS__))
#define floats(shape, ...) values_as(WK_FLOAT32, shape, __VA_ARGS__)
#define longs(shape, ...) values_as(WK_INT64, shape, __VA_ARGS__)
wk_tensor tensor_of(wk_dtype dtype, Ints shape, const double *values, int64_t count);

/* Uniform values in [low, high), in a random layout: permuted, with gaps, at an offset. */
wk_tensor random_values(wk_dtype dtype, Ints shape, double low, double high);

/* Makes `tensor` require a gradient, and returns it. */
wk_tensor tracked(wk_tensor tensor);

wk_tensor as_dtype(wk_tensor tensor, wk_dtype dtype);

/* These queries must succeed. */
wk_tensor_info info_of(wk_tensor tensor);
wk_value_info facts_of(wk_value value);
int64_t length_of(wk_list list);
double item_of(wk_tensor tensor);

/* Same shape and dtype, and values within `tolerance`, both relative and absolute. NaN equals NaN.
 */
#define assert_close(got, expected, tolerance) \
    check_close(got, expected, tolerance, __FILE__, __LINE__)
#define assert_same(got, expected) assert_close(got, expected, 0)
void check_close(wk_tensor got, wk_tensor expected, double tolerance, const char *file, int line);

typedef wk_tensor TensorFunction(const wk_tensor *inputs);

/* Inside a TensorFunction or a job: reports a status, such as that of an in-place call. */
void keep_failure(wk_status status);

/* Compares the first and second derivatives of `function` with central differences, at the given
 * inputs, of which the float64 ones are differentiated. Then fails each allocation of its forward
 * and backward passes in turn, which must give WK_ERROR_MEMORY and leak nothing. Keep inputs to a
 * few dozen elements. */
#define assert_gradients(function, ...) \
    check_gradients(function, HANDLES(__VA_ARGS__), __FILE__, __LINE__)
void check_gradients(TensorFunction *function, const wk_tensor *inputs, int64_t count,
                     const char *file, int line);

/* Runs `job` in a scope with its first allocation failing, then its second, and so on until it gets
 * through. It must allocate, and return WK_ERROR_MEMORY whenever that fails. */
void fail_each_allocation(wk_status (*job)(void *context), void *context);

#endif
