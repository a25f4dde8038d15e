/* The limits of dtypes, and the parts of a gradient scaler. */
#include <float.h>

#include "support/tensors.h"

static double real_limit(wk_dtype dtype, int64_t limit)
{
    double value;
    assert_ok(wk_dtype_real_limit(dtype, limit, &value));
    return value;
}

TEST(dtypes_tell_their_limits)
{
    assert_true(real_limit(WK_FLOAT16, WK_REAL_LIMIT_MAX) == 65504);
    assert_true(real_limit(WK_FLOAT32, WK_REAL_LIMIT_EPS) == FLT_EPSILON);
    assert_true(real_limit(WK_FLOAT64, WK_REAL_LIMIT_TINY) == DBL_MIN);
    assert_true(real_limit(WK_BFLOAT16, WK_REAL_LIMIT_RESOLUTION) == 0.01);
    int64_t integer;
    assert_ok(wk_dtype_integer_limit(WK_INT64, WK_INTEGER_LIMIT_MAX, &integer));
    assert_true(integer == INT64_MAX);
    assert_error(wk_dtype_integer_limit(WK_BOOL, WK_INTEGER_LIMIT_MIN, &integer), WK_ERROR_TYPE,
                 "not bool");
    double real;
    assert_error(wk_dtype_real_limit(WK_INT8, WK_REAL_LIMIT_MAX, &real), WK_ERROR_TYPE, "not int8");
}

TEST(unscaling_goes_on_past_a_gradient_that_overflows)
{
    wk_tensor a = tracked(floats(INTS(2), 1, 1)), b = tracked(floats(INTS(3), 1, 1, 1));
    wk_tensor idle = tracked(floats(INTS(1), 1));
    assert_ok(wk_backward(wk_sum(wk_mul(a, floats(INTS(2), 8, 3e38)), NULL)));
    assert_ok(wk_backward(wk_sum(wk_mul(b, floats(INTS(3), 2, -4, 6)), NULL)));
    wk_bool are_finite;
    assert_ok(wk_unscale_gradients(HANDLES(idle, a, b), 2, &are_finite));
    assert_true(are_finite);
    assert_ok(wk_unscale_gradients(HANDLES(a, b), 0.25, &are_finite));
    assert_false(are_finite);
    assert_same(wk_get_grad(b), floats(INTS(3), 4, -8, 12));
}

static wk_status unscale_pair(void *parameters)
{
    wk_bool are_finite;
    return wk_unscale_gradients(parameters, 2, 4, &are_finite);
}

/* Only the last attempt may count. */
TEST(unscaling_that_runs_out_of_memory_changes_nothing)
{
    wk_tensor pair[] = {tracked(floats(INTS(2), 1, 1)), tracked(floats(INTS(1), 1))};
    assert_ok(wk_set_grad(pair[0], floats(INTS(2), 8, -4)));
    assert_ok(wk_set_grad(pair[1], floats(INTS(1), 12)));
    fail_each_allocation(unscale_pair, pair);
    assert_same(wk_get_grad(pair[0]), floats(INTS(2), 2, -1));
    assert_same(wk_get_grad(pair[1]), floats(INTS(1), 3));
}

TEST(the_scale_shrinks_at_an_overflow_and_grows_within_float32)
{
    static const struct {
        wk_bool overflowed;
        double scale;
    } steps[] = {{0, 0x1p126}, {1, 0x1p125}, {0, 0x1p125},
                 {0, 0x1p127}, {0, 0x1p127}, {0, 0x1p127}};
    double scale = 0x1p126;
    int64_t good_steps = 0;
    for (int i = 0; i < COUNT_OF(steps); i++) {
        assert_ok(wk_grad_scaler_good_steps(good_steps, steps[i].overflowed, 2, &good_steps));
        assert_ok(wk_grad_scaler_scale(scale, good_steps, steps[i].overflowed, 4, 0.5, &scale));
        assert_true(scale == steps[i].scale);
    }
    assert_error(wk_grad_scaler_good_steps(-1, 0, 2, &good_steps), WK_ERROR_VALUE,
                 "good_steps is -1");
}
