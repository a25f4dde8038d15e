/* Values and gradients of elementwise functions of one tensor. */
#include "unary.h"

static const Unary *unary;

static wk_tensor apply_unary(const wk_tensor *x)
{
    return unary->function(x[0]);
}

void check_unaries(const Unary *table, int count)
{
    for (unary = table; unary < table + count; unary++) {
        for (wk_dtype dtype = WK_FLOAT16; dtype <= WK_FLOAT64; dtype++) {
            static const double tolerances[] = {2e-3, 2e-2, 1e-6, 1e-13};
            wk_tensor x = random_values(dtype, INTS(3, 7), unary->low, unary->high);
            Array expected = array_of(x);
            for (int64_t i = 0; i < expected.count; i++)
                expected.at[i] = unary->definition(expected.at[i]);
            assert_close(unary->function(x), tensor_of(dtype, INTS(3, 7), expected.at, 21),
                         tolerances[dtype - WK_FLOAT16]);
        }
        assert_gradients(apply_unary,
                         random_values(WK_FLOAT64, INTS(4, 5), unary->low, unary->high));
    }
}

wk_tensor gradient_at(wk_tensor (*function)(wk_tensor x), wk_tensor x)
{
    return gradient_of(function(tracked(x)), x);
}
