/* Shorthand for tests that make many small calls. */
#ifndef WICK_TESTS_OPS_CALLS_H
#define WICK_TESTS_OPS_CALLS_H

#include <string.h>

#include "arrays.h"

/* A function's options inside an expression. Those that are not named are 0, not the default. */
#define WITH(function, ...) (&(function##_options){sizeof(function##_options), __VA_ARGS__})

/* Defines a TensorFunction of the inputs `x` as one expression. */
#define FUNCTION(name, ...)                   \
    static wk_tensor name(const wk_tensor *x) \
    {                                         \
        return __VA_ARGS__;                   \
    }

/* float32 values 0, 1, 2 and so on in row-major order. */
#define counting(...) counting_in(INTS(__VA_ARGS__))
static inline wk_tensor counting_in(Ints shape)
{
    Array array = array_new(shape);
    for (int64_t i = 0; i < array.count; i++)
        array.at[i] = (double)i;
    return as_dtype(array_tensor(&array), WK_FLOAT32);
}

#define bools(shape, ...) values_as(WK_BOOL, shape, __VA_ARGS__)

static inline IntsText shape_text(wk_tensor tensor)
{
    wk_tensor_info info = info_of(tensor);
    return ints_text((Ints){info.shape, info.ndim});
}

#define assert_shape(tensor, ...) \
    assert_true(strcmp(shape_text(tensor).text, INTS_TEXT(INTS(__VA_ARGS__))) == 0)

static inline bool share_memory(wk_tensor a, wk_tensor b)
{
    return info_of(a).storage == info_of(b).storage;
}

/* The gradient of the sum of `output`. */
static inline wk_tensor gradient_of(wk_tensor output, wk_tensor input)
{
    return wk_list_at(
        wk_grad(HANDLES(wk_sum(output, NULL)), &input, 1, WITH(wk_grad, .retain_graph = true)), 0);
}

#endif
