/* Random tensors, and reading them without the kernels under test. */
#include "support/kernels.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"

Shape random_shape(int max_ndim, int64_t max_count)
{
    Shape shape = {0};
    for (int64_t left = random_int(0, 15) ? random_int(1, max_ndim) : 0; left > 0; left--) {
        double share = left == 1 ? random_real(0.5, 1) : random_real(0, 0.7);
        int64_t size = random_int(0, 40) ? llround(pow((double)max_count, share)) : 0;
        shape_insert(&shape, (int)random_int(0, shape.ndim), size);
        max_count /= max_int(size, 1);
    }
    return shape;
}

DType random_dtype(void)
{
    return (DType)random_int(WK_BOOL, WK_FLOAT64);
}

Tensor *random_layout(Ints shape, DType dtype)
{
    bool is_permuted = random_int(0, 2) == 0, has_gaps = random_int(0, 2) == 0;
    int order[MAX_DIMS];
    for (int dim = 0; dim < shape.count; dim++) {
        int other = is_permuted ? (int)random_int(0, dim) : dim;
        order[dim] = dim;
        order[dim] = order[other];
        order[other] = dim;
    }
    int64_t strides[MAX_DIMS], stride = has_gaps ? random_int(1, 2) : 1;
    for (int64_t at = shape.count - 1; at >= 0; at--) {
        strides[order[at]] = stride;
        stride = stride * max_int(shape.at[order[at]], 1) + (has_gaps ? random_int(0, 2) : 0);
    }
    int64_t offset = random_int(0, 1) * random_int(1, 9);
    Tensor *whole = tensor_new(INTS(layout_end(shape, strides, offset)), dtype, &cpu_device);
    if (whole->numel > 0)
        memset(tensor_data(whole), 0, (size_t)(whole->numel * dtype_size(dtype)));
    return tensor_view(whole, shape, strides, offset);
}

Tensor *random_strided(Ints shape, DType dtype, double low, double high)
{
    Tensor *tensor = random_layout(shape, dtype);
    for (int64_t i = 0; i < tensor->numel; i++)
        set_value_at(tensor, i,
                     dtype_is_float(dtype) ? random_real(low, high)
                                           : (double)random_int((int64_t)low, (int64_t)high));
    return tensor;
}

Tensor *random_broadcastable(Ints shape, DType dtype, double low, double high)
{
    if (random_int(0, 1))
        return random_strided(shape, dtype, low, high);
    int64_t dropped = random_int(0, 1) * random_int(0, shape.count);
    Shape smaller = shape_from(ints_slice(shape, dropped, shape.count));
    for (int dim = 0; dim < smaller.ndim; dim++)
        smaller.at[dim] = random_int(0, 2) ? smaller.at[dim] : 1;
    return random_strided(shape_ints(&smaller), dtype, low, high);
}

void *broadcast_address_at(const Tensor *tensor, Ints shape, int64_t position)
{
    int64_t offset = 0;
    for (int back = 1; back <= tensor->ndim; back++) {
        int64_t size = shape.at[shape.count - back];
        if (tensor->shape[tensor->ndim - back] > 1)
            offset += position % size * tensor->strides[tensor->ndim - back];
        position /= size;
    }
    return (char *)tensor_data(tensor) + offset * dtype_size(tensor->dtype);
}

void *address_at(const Tensor *tensor, int64_t position)
{
    return broadcast_address_at(tensor, shape_of(tensor), position);
}

double value_at(const Tensor *tensor, int64_t position)
{
    return element_as_real(address_at(tensor, position), tensor->dtype);
}

void set_value_at(Tensor *tensor, int64_t position, double value)
{
    element_convert(address_at(tensor, position), tensor->dtype, &value, WK_FLOAT64);
}

void assert_same_bits(const Tensor *a, const Tensor *b)
{
    assert_true(a->dtype == b->dtype && ints_equal(shape_of(a), shape_of(b)));
    for (int64_t i = 0; i < a->numel; i++) {
        if (memcmp(address_at(a, i), address_at(b, i), (size_t)dtype_size(a->dtype)) != 0)
            fail_test("%s: element %" PRId64 " of %s %s is %.17g and %.17g", isa_name(current_isa),
                      i, DTYPE_TEXT(a), SHAPE_TEXT(a), value_at(a, i), value_at(b, i));
    }
}

int64_t random_count(int turn)
{
    return turn % 16 == 15 ? 50000 : turn % 4 == 3 ? 3000 : 200;
}

void check_every_way(void (*run)(void *context), void (*check)(void *context), void *context,
                     Tensor *out)
{
    size_t bytes = (size_t)out->storage->bytes;
    char *first = temporary_array((int64_t)bytes + 1, 1),
         *before = temporary_array((int64_t)bytes + 1, 1);
    int threads = pool_thread_count();
    memcpy(before, out->storage->data, bytes);
    FOR_EACH_ISA {
        for (int count = 1; count <= 3; count += 2) {
            pool_set_thread_count(count);
            memcpy(out->storage->data, before, bytes);
            run(context);
            assert_false(failed());
            if (count == 1)
                memcpy(first, out->storage->data, bytes);
        }
        assert_true(memcmp(first, out->storage->data, bytes) == 0);
        check(context);
    }
    pool_set_thread_count(threads);
}
