/* What the operations that launch the kernels of tensor/fused_rows.h share. */
#ifndef WICK_OPS_ROWS_H
#define WICK_OPS_ROWS_H

#include "ops/layer.h"
#include "tensor/fused_rows.h"
#include "tensor/launch.h"

/* Whether it is not empty, and is float32 once widened. */
static inline bool suits_row_kernels(const Tensor *tensor)
{
    return tensor->numel > 0 && dtype_for_arithmetic(tensor->dtype) == WK_FLOAT32 && !failed();
}

/* Starts a launch whose rows are dimensions `begin` to `end` of `values`. */
static inline void start_rows(Launch *launch, Kernel kernel, RowsDirection direction,
                              const Tensor *values, int begin, int end)
{
    launch_init(launch, kernel, (int)direction, WK_FLOAT32);
    launch->ints[ROWS_OUTER] = ints_product(ints_slice(shape_of(values), 0, begin));
    launch->ints[ROWS_LENGTH] = ints_product(ints_slice(shape_of(values), begin, end));
    launch->ints[ROWS_INNER] = ints_product(ints_slice(shape_of(values), end, values->ndim));
}

#endif
