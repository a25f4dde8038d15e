/* What the dtypes can hold, and scaling the loss so that small gradients fit into short ones. */
#include <math.h>

#include "autograd/leaf.h"
#include "ops/op.h"
#include "optim/optim_gen.h"

double op_dtype_real_limit(DType dtype, int limit)
{
    if (!dtype_is_float(dtype)) {
        fail(WK_ERROR_TYPE, "finfo needs a floating-point dtype, not %s; use iinfo",
             dtype_name(dtype));
        return 0;
    }
    switch (limit) {
    case WK_REAL_LIMIT_MAX:
        return dtype_largest(dtype);
    case WK_REAL_LIMIT_EPS:
        return dtype_epsilon(dtype);
    case WK_REAL_LIMIT_TINY:
        return 2 * (2 - dtype_epsilon(dtype)) / dtype_largest(dtype); /* exactly a power of two */
    default:
        return pow(10, ceil(log10(dtype_epsilon(dtype))));
    }
}

int64_t op_dtype_integer_limit(DType dtype, int limit)
{
    if (dtype == WK_BOOL || dtype_is_float(dtype))
        fail(WK_ERROR_TYPE, "iinfo needs an integer dtype, not %s", dtype_name(dtype));
    return limit == WK_INTEGER_LIMIT_MIN ? dtype_lowest_integer(dtype)
                                         : dtype_highest_integer(dtype);
}

/* Whatever can fail comes before the first write, or a second try would divide some twice. */
bool op_unscale_gradients(Tensors parameters, double scale)
{
    bool are_finite = true;
    Tensor *divisor = real(scale);
    List *grads = list_new();
    for (int64_t i = 0; i < parameters.count; i++) {
        Tensor *grad = grad_of(parameters.at[i]);
        if (grad && tensor_check_writable(grad))
            list_append(grads, tensor_alias(grad));
    }
    Tensors all = list_tensors(grads);
    for (int64_t i = 0, mark = temporaries_mark(); i < all.count && are_finite; i++) {
        are_finite = holds_everywhere(op_isfinite(divide(all.at[i], divisor)));
        temporaries_release(mark);
    }
    for (int64_t i = 0; i < all.count; i++)
        run_map(FORMULA_DIV, all.at[i]->dtype, all.at[i], TENSORS(all.at[i], divisor));
    return are_finite;
}

int64_t op_grad_scaler_good_steps(int64_t good_steps, bool overflowed, double growth_interval)
{
    if (good_steps < 0) {
        fail(WK_ERROR_VALUE, "good_steps is %" PRId64 ", but it must be at least 0", good_steps);
        return 0;
    }
    int64_t next = saturating_add(good_steps, 1);
    return overflowed || (double)next >= growth_interval ? 0 : next;
}

double op_grad_scaler_scale(double scale, int64_t good_steps, bool overflowed, double growth_factor,
                            double backoff_factor)
{
    if (overflowed)
        return scale * backoff_factor;
    double grown = scale * growth_factor;
    return good_steps == 0 && grown <= dtype_largest(WK_FLOAT32) ? grown : scale;
}
