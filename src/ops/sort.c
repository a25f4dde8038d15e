/* Sorting, and the values that stand at given places in the order. */
#include <math.h>

#include "ops/reduce.h"

static Results sorted(Tensor *input, int64_t dim, bool descending)
{
    Tensor *values = tensor_new_as(input, shape_of(input));
    Tensor *indices = tensor_new(shape_of(input), WK_INT64, device_of(input));
    run_sort(descending ? SORT_DESCENDING : SORT_ASCENDING, values, indices, input,
             dim_wrap(dim, input->ndim));
    return RESULTS(values, indices);
}

Tensor *op_argsort(Tensor *input, int64_t dim, bool descending)
{
    return sorted(input, dim, descending).at[1];
}
