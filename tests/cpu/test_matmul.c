/* The matrix product against a naive one in double. */
#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "cpu/isa.h"
#include "support/test.h"
#include "tensor/primitives.h"

typedef enum Layout { BY_ROWS, BY_COLUMNS, WITH_GAPS } Layout;

typedef struct Case {
    int64_t m, n, k, batch[2];
    DType dtype;
} Case;

static char *element_at(const Tensor *tensor, int64_t outer, int64_t inner, int64_t row,
                        int64_t column)
{
    const int64_t index[4] = {outer, inner, row, column};
    int64_t offset = 0;
    for (int dim = 0; dim < 4; dim++)
        offset += tensor->shape[dim] > 1 ? index[dim] * tensor->strides[dim] : 0;
    return (char *)tensor_data(tensor) + offset * dtype_size(tensor->dtype);
}

#define FOR_EACH_INDEX(shape)                                \
    for (int64_t outer = 0; outer < (shape)[0]; outer++)     \
        for (int64_t inner = 0; inner < (shape)[1]; inner++) \
            for (int64_t row = 0; row < (shape)[2]; row++)   \
                for (int64_t column = 0; column < (shape)[3]; column++)

/* Random matrices that end where their storage does. Every byte between the elements is 0xFF, which
 * is NaN in every floating-point dtype. */
static Tensor *random_matrices(Ints shape, DType dtype, Layout layout)
{
    int along = layout == BY_COLUMNS ? 2 : 3, across = 5 - along;
    int64_t strides[4], offset = random_int(0, 1);
    strides[along] = layout == WITH_GAPS ? 2 : 1;
    strides[across] = strides[along] * shape.at[along] + random_int(0, 1);
    strides[1] = strides[across] * shape.at[across];
    strides[0] = strides[1] * shape.at[1] + random_int(0, 1);
    Tensor *whole = tensor_new(INTS(layout_end(shape, strides, offset)), dtype, &cpu_device);
    memset(tensor_data(whole), 0xFF, (size_t)(whole->numel * dtype_size(dtype)));
    Tensor *tensor = tensor_view(whole, shape, strides, offset);
    FOR_EACH_INDEX(tensor->shape)
    {
        char *element = element_at(tensor, outer, inner, row, column);
        if (dtype_is_float(dtype))
            element_convert(element, dtype, &(double){random_real(-1, 1)}, WK_FLOAT64);
        else
            element_convert(element, dtype,
                            &(int64_t){random_int(-1, 1) * random_int(0, INT64_MAX - 1)}, WK_INT64);
    }
    return tensor;
}

static int64_t sometimes_one(int64_t size)
{
    return random_int(0, 2) ? size : 1;
}

static Layout random_layout(void)
{
    return random_int(0, 7) ? (Layout)random_int(BY_ROWS, BY_COLUMNS) : WITH_GAPS;
}

INTERNAL_TEST(matmul_matches_a_naive_product)
{
    for (int turn = 0; turn < 100; turn++) {
        int64_t m = random_int(1, 9), n = random_int(1, 9), k = random_int(1, 9);
        DType dtype = turn % 2 ? WK_FLOAT32 : WK_INT32;
        Tensor *a = random_matrices(INTS(sometimes_one(2), 3, m, k), dtype, random_layout());
        Tensor *b = random_matrices(INTS(2, sometimes_one(3), k, n), dtype, random_layout());
        Tensor *addend = random_matrices(INTS(1, 1, sometimes_one(m), n), dtype, random_layout());
        Tensor *out = random_matrices(INTS(2, 3, m, n), dtype, random_layout());
        run_matmul(out, a, b, addend);
        FOR_EACH_INDEX(out->shape)
        {
            double sum = element_as_real(element_at(addend, outer, inner, row, column), dtype);
            uint32_t bits = (uint32_t)real_to_integer(sum);
            for (int64_t i = 0; i < k; i++) {
                double x = element_as_real(element_at(a, outer, inner, row, i), dtype);
                double y = element_as_real(element_at(b, outer, inner, i, column), dtype);
                sum += x * y;
                bits += (uint32_t)real_to_integer(x) * (uint32_t)real_to_integer(y);
            }
            char *element = element_at(out, outer, inner, row, column);
            if (dtype == WK_INT32)
                assert_int_equal(*(uint32_t *)element, bits);
            else
                assert_true(fabs(*(float *)element - sum) < 1e-5);
        }
    }
}
