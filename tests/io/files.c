/* What the tests of files share. */
#include "files.h"

#include <string.h>

wk_tensor random_tensor(const int64_t *shape, int64_t ndim, wk_dtype dtype)
{
    int64_t bytes = wk_dtype_size(dtype);
    for (int64_t dim = 0; dim < ndim; dim++)
        bytes *= shape[dim];
    uint8_t *data = test_malloc((size_t)bytes + 1);
    for (int64_t i = 0; i < bytes; i++)
        data[i] = (uint8_t)random_int(0, dtype == WK_BOOL ? 1 : 255);
    wk_tensor tensor = wk_from_data(data, shape, ndim, dtype, WK_CPU);
    test_free(data);
    return tensor;
}

static void assert_holds(wk_tensor tensor, const int64_t *shape, int64_t ndim, const void *expected,
                         wk_dtype dtype)
{
    wk_tensor_info info = info_of(tensor);
    assert_int_equal(info.ndim, ndim);
    assert_memory_equal(info.shape, shape, (size_t)ndim * sizeof *shape);
    int64_t bytes = info.numel * wk_dtype_size(dtype);
    void *data = test_malloc((size_t)bytes + 1);
    assert_ok(wk_to_data(tensor, data, bytes, dtype));
    assert_true(memcmp(data, expected, (size_t)bytes) == 0);
    test_free(data);
}

void assert_tensor(wk_tensor tensor, const int64_t *shape, int64_t ndim, const double *values)
{
    assert_holds(tensor, shape, ndim, values, WK_FLOAT64);
}

void assert_identical(wk_tensor actual, wk_tensor expected)
{
    wk_tensor_info info = info_of(expected);
    assert_int_equal(info_of(actual).dtype, info.dtype);
    int64_t bytes = info.numel * wk_dtype_size(info.dtype);
    void *data = test_malloc((size_t)bytes + 1);
    assert_ok(wk_to_data(expected, data, bytes, info.dtype));
    assert_holds(actual, info.shape, info.ndim, data, info.dtype);
    test_free(data);
}
