/* Variances. Half precision is computed as float32, in which its squares fit. */
#include <math.h>

#include "ops/reduce.h"

static double degrees_of_freedom(const Reduced *reduced, MaybeInt unbiased, MaybeReal correction)
{
    if (unbiased.is_present && correction.is_present)
        fail(WK_ERROR_TYPE, "unbiased and correction say the same thing; give only one");
    double lost = correction.is_present ? correction.value : !unbiased.is_present || unbiased.value;
    double count = (double)reduced_count(reduced);
    if (count <= lost && !failed())
        host_warn("%s: %g elements with a correction of %g leave no degrees of freedom, so the "
                  "result is not finite; reduce over more elements, or lower the correction",
                  current_call->name, count, lost);
    return fmax(count - lost, 0);
}

/* The variance or its root, and the mean. The mean is taken off first, so nothing cancels. */
static Results moments(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim,
                       MaybeReal correction, bool is_root)
{
    check_float(input, "input");
    Reduced reduced = reduced_of(input, dim, keepdim);
    Tensor *wide = widened(input), *mean = op_mean(wide, dim, keepdim, 0);
    Tensor *variance = divide(sum_squares(sub(wide, unreduce(mean, &reduced)), &reduced),
                              real(degrees_of_freedom(&reduced, unbiased, correction)));
    return RESULTS(cast(is_root ? root_of_squares(variance) : variance, input->dtype),
                   cast(mean, input->dtype));
}

Results op_var_mean(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return moments(input, dim, unbiased, keepdim, correction, false);
}

Results op_std_mean(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return moments(input, dim, unbiased, keepdim, correction, true);
}

Tensor *op_var(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return op_var_mean(input, dim, unbiased, keepdim, correction).at[0];
}

Tensor *op_std(Tensor *input, Ints dim, MaybeInt unbiased, bool keepdim, MaybeReal correction)
{
    return op_std_mean(input, dim, unbiased, keepdim, correction).at[0];
}

Results op_var_mean_of_all(Tensor *input, bool unbiased)
{
    return op_var_mean(input, NO_INTS, SOME_INT(unbiased), false, NO_REAL);
}

Results op_std_mean_of_all(Tensor *input, bool unbiased)
{
    return op_std_mean(input, NO_INTS, SOME_INT(unbiased), false, NO_REAL);
}

Tensor *op_var_of_all(Tensor *input, bool unbiased)
{
    return op_var_mean_of_all(input, unbiased).at[0];
}

Tensor *op_std_of_all(Tensor *input, bool unbiased)
{
    return op_std_mean_of_all(input, unbiased).at[0];
}
