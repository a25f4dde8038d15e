/* The matrix product, a row at a time. */
#include "base/pool.h"
#include "cpu/kernels.h"

typedef struct MatmulJob {
    const Launch *launch;
    void *const *data;
} MatmulJob;

static void multiply_row(void *context, int64_t task, int lane UNUSED)
{
    const MatmulJob *job = context;
    const Operand *operands = job->launch->operands;
    int last = operands[0].ndim - 1;
    DType dtype = operands[0].dtype;
    int64_t size = dtype_size(dtype);
    char *rows[4] = {job->data[0], job->data[1], job->data[2], job->data[3]};
    for (int dim = last - 1; dim >= 0; task /= operands[0].shape[dim--]) {
        for (int i = 0; i < 4; i++) {
            if (rows[i] && (i != 2 || dim != last - 1))
                rows[i] += task % operands[0].shape[dim] * operands[i].strides[dim] * size;
        }
    }
    for (int64_t column = 0; column < operands[0].shape[last]; column++) {
        const char *addend = rows[3] ? rows[3] + column * operands[3].strides[last] * size : NULL;
        double real_sum = addend ? element_as_real(addend, dtype) : 0;
        uint64_t sum = addend ? (uint64_t)element_as_integer(addend, dtype) : 0;
        for (int64_t i = 0; i < operands[1].shape[last]; i++) {
            const char *a = rows[1] + i * operands[1].strides[last] * size;
            const char *b =
                rows[2] +
                (i * operands[2].strides[last - 1] + column * operands[2].strides[last]) * size;
            if (dtype == WK_FLOAT32)
                real_sum += (double)*(const float *)a * *(const float *)b;
            else if (dtype_is_float(dtype))
                real_sum += element_as_real(a, dtype) * element_as_real(b, dtype);
            else
                sum += (uint64_t)element_as_integer(a, dtype) * element_as_integer(b, dtype);
        }
        char *out = rows[0] + column * operands[0].strides[last] * size;
        if (dtype_is_float(dtype))
            element_convert(out, dtype, &real_sum, WK_FLOAT64);
        else
            element_convert(out, dtype, &sum, WK_INT64);
    }
}

void cpu_matmul(const Launch *launch, void *const *data)
{
    const Operand *a = &launch->operands[1], *b = &launch->operands[2];
    pool_run(&(Work){.run = multiply_row,
                     .context = &(MatmulJob){launch, data},
                     .tasks = ints_product(ints_slice(operand_shape(a), 0, a->ndim - 1)),
                     .nanoseconds =
                         saturating_mul(ints_product(operand_shape(a)), b->shape[b->ndim - 1])});
}
