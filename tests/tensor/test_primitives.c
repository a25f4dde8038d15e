/* What lies between tensors and kernels: overlaps, empty tensors, launches and transfers. */
#include <math.h>

#include "base/memory.h"
#include "support/kernels.h"
#include "tensor/launch.h"

static Tensor *counting(int64_t count)
{
    return tensor_contiguous(tensor_positions(count, &cpu_device), WK_FLOAT32, &cpu_device);
}

static void assert_values(Tensor *tensor, Ints expected)
{
    assert_int_equal(tensor->numel, expected.count);
    for (int64_t i = 0; i < expected.count; i++)
        assert_near(value_at(tensor, i), (double)expected.at[i], 0);
}

INTERNAL_TEST(an_input_that_overlaps_the_output_is_read_as_it_was)
{
    Tensor *x = counting(6);
    Tensor *head = tensor_view(x, INTS(5), x->strides, 0),
           *tail = tensor_view(x, INTS(5), x->strides, 1);
    run_map(FORMULA_ADD, WK_FLOAT32, tail, TENSORS(tail, head));
    assert_values(x, INTS(0, 1, 3, 5, 7, 9));
    run_scan(REDUCE_SUM, tail, head, 0);
    assert_values(x, INTS(0, 0, 1, 4, 9, 16));
    run_copy(tensor_view(x, INTS(2, 3), INTS(3, 1).at, 0),
             tensor_view(x, INTS(2, 3), INTS(1, 2).at, 0));
    assert_values(x, INTS(0, 1, 9, 0, 4, 16));
    run_sort(SORT_DESCENDING, x, tensor_new(INTS(6), WK_INT64, &cpu_device), x, 0);
    assert_values(x, INTS(16, 9, 4, 1, 0, 0));
    run_scatter(COMBINE_ASSIGN, x, head,
                TENSORS(tensor_from_data(INTS(1, 2, 3, 4, 5).at, INTS(5), WK_INT64, &cpu_device)),
                FAULT_INDEX);
    assert_values(x, INTS(16, 16, 9, 4, 1, 0));
}

INTERNAL_TEST(a_reduction_may_write_over_its_input)
{
    Tensor *x = counting(6000), *sums = tensor_view(x, INTS(3000), x->strides, 3000);
    run_reduce(REDUCE_SUM, sums, tensor_view(x, INTS(3000, 2), INTS(2, 1).at, 0), 2);
    for (int64_t i = 0; i < sums->numel; i++)
        assert_near(value_at(sums, i), (double)(4 * i + 1), 0);
}

INTERNAL_TEST(an_expanded_tensor_cannot_be_written)
{
    Tensor *x = counting(3);
    run_copy(tensor_view(x, INTS(2, 3), INTS(0, 1).at, 0), real(7));
    assert_call_failed(WK_ERROR_STATE, "one place in memory");
    assert_values(x, INTS(0, 1, 2));
}

INTERNAL_TEST(an_input_must_broadcast)
{
    run_copy(counting(3), counting(4));
    assert_call_failed(WK_ERROR_SHAPE, "shape [4] does not broadcast to [3]");
}

INTERNAL_TEST(reducing_nothing_gives_the_identity_or_fails)
{
    Tensor *out = counting(2), *empty = tensor_new_as(out, INTS(2, 0));
    run_reduce(REDUCE_PRODUCT, out, empty, 2);
    assert_values(out, INTS(1, 1));
    run_reduce(REDUCE_SUM, out, empty, 2);
    assert_values(out, INTS(0, 0));
    run_reduce(REDUCE_MEAN, out, empty, 2);
    assert_near(value_at(out, 1), NAN, 0);
    run_reduce(REDUCE_MAX, out, empty, 2);
    assert_call_failed(WK_ERROR_INDEX, "no elements along the reduced dimensions");
}

INTERNAL_TEST(reductions_take_the_fewest_and_the_most_dimensions)
{
    Tensor *out = tensor_new(NO_INTS, WK_FLOAT32, &cpu_device);
    run_reduce(REDUCE_SUM_SQUARES, out, real(3), dims_wrap(INTS(-1), 0));
    assert_values(out, INTS(9));

    Ints shape = INTS(1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 1);
    int64_t strides[MAX_DIMS];
    shape_strides(shape, strides);
    Tensor *deep = tensor_view(counting(6), shape, strides, 0), *same = tensor_new_as(deep, shape);
    run_reduce(REDUCE_SUM, out, deep, dims_all(MAX_DIMS));
    assert_values(out, INTS(15));
    run_reduce(REDUCE_MAX, same, deep, 0);
    assert_same_bits(same, deep);
}

INTERNAL_TEST(scatter_converts_its_values_and_indices)
{
    Tensor *x = counting(3);
    run_scatter(COMBINE_ADD, x, real(5),
                TENSORS(tensor_full(NO_INTS, WK_INT8, &cpu_device, integer(-1))),
                FAULT_WRAPPING_INDEX);
    assert_values(x, INTS(0, 1, 7));
}

INTERNAL_TEST(scattered_sums_and_products_of_halves_are_rounded_once)
{
    for (DType dtype = WK_FLOAT16; dtype <= WK_BFLOAT16; dtype++) {
        Tensor *x = tensor_full(INTS(2), dtype, &cpu_device, integer(0));
        Tensor *second = tensor_full(NO_INTS, WK_INT64, &cpu_device, integer(1));
        run_scatter(COMBINE_ADD, x, tensor_full(INTS(4096), dtype, &cpu_device, integer(1)),
                    TENSORS(second), FAULT_INDEX);
        assert_values(x, INTS(0, 4096));
        Tensor *factors =
            tensor_from_data((float[]){1024, 0x1p-12F}, INTS(2), WK_FLOAT32, &cpu_device);
        run_scatter(COMBINE_MULTIPLY, x, factors, TENSORS(second), FAULT_INDEX);
        assert_values(x, INTS(0, 1024));
    }
}

INTERNAL_TEST(a_number_keeps_its_precision_until_it_is_used)
{
    assert_true(tensor_item(tensor_full(INTS(1), WK_BOOL, &cpu_device, real(0.5))) == 1);
    assert_true(tensor_item(tensor_full(INTS(1), WK_FLOAT64, &cpu_device, real(0.1))) == 0.1);
    assert_int_equal(tensor_item_integer(tensor_duplicate(integer(INT64_MAX - 1))), INT64_MAX - 1);
    tensor_item(counting(2));
    assert_call_failed(WK_ERROR_SHAPE, "has 2 elements");
}

INTERNAL_TEST(a_launch_counts_as_a_write_unless_it_is_empty)
{
    Tensor *x = counting(3);
    int64_t version = x->storage->version;
    run_copy(tensor_view(x, INTS(0), x->strides, 1), real(1));
    assert_int_equal(x->storage->version, version);
    run_copy(x, real(1));
    assert_int_equal(x->storage->version, version + 1);
}

INTERNAL_TEST(simplifying_orders_and_merges_dimensions)
{
    Tensor *x = counting(24), *permuted = tensor_view(x, INTS(4, 1, 2, 3), INTS(1, 7, 12, 4).at, 0);
    Launch launch;
    launch_init(&launch, KERNEL_COPY, 0, WK_FLOAT32);
    Operand *out = launch_write(&launch, permuted);
    Operand *in = launch_read(&launch, tensor_view(x, INTS(4, 1, 1, 1), INTS(1, 1, 1, 1).at, 0));
    operand_broadcast(in, shape_of(permuted), 0);
    assert_int_equal(launch_simplify(&launch, 0, 4, out), 2);
    assert_true(ints_equal(operand_shape(out), INTS(6, 4)));
    assert_true(ints_equal((Ints){out->strides, out->ndim}, INTS(4, 1)));
    assert_true(ints_equal((Ints){in->strides, in->ndim}, INTS(0, 1)));
}

INTERNAL_TEST(data_comes_out_in_row_major_order)
{
    Tensor *transposed = tensor_view(counting(7), INTS(3, 2), INTS(1, 3).at, 1);
    int16_t data[6], expected[6] = {1, 4, 2, 5, 3, 6};
    tensor_to_data(transposed, data, WK_INT16);
    assert_memory_equal(data, expected, sizeof data);
    assert_values(tensor_from_data(data, INTS(6), WK_INT16, &cpu_device), INTS(1, 4, 2, 5, 3, 6));
}

INTERNAL_TEST(a_write_from_the_host_is_a_new_version_as_a_launch_is)
{
    Tensor *x = counting(3);
    int64_t version = x->storage->version;
    run_copy(x, real(7));
    assert_int_equal(x->storage->version, version + 1);
    storage_write(x->storage, sizeof(float), &(float){5}, sizeof(float));
    assert_int_equal(x->storage->version, version + 2);
    assert_values(x, INTS(7, 5, 7));
}

static Tensor *use_every_primitive(void)
{
    Tensor *x = counting(40000), *order = tensor_new(shape_of(x), WK_INT64, &cpu_device);
    Tensor *few = tensor_view(x, INTS(50), x->strides, 0),
           *places = tensor_view(order, INTS(50), x->strides, 0);
    Tensor *total = tensor_new_as(x, NO_INTS);
    run_random(DRAW_BERNOULLI, tensor_view(x, INTS(50), INTS(2).at, 50), NULL, real(0), real(0));
    run_sort(SORT_DESCENDING, few, places, few, 0);
    run_gather(few, few, TENSORS(places), FAULT_INDEX);
    run_scatter(COMBINE_ADD, x, few, TENSORS(integer(1)), FAULT_INDEX);
    run_reduce(REDUCE_MAX, total, x, 1);
    return total;
}

INTERNAL_TEST(primitives_survive_the_failure_of_each_allocation)
{
    for (int64_t allowed = 0;; allowed++) {
        int64_t mark = temporaries_mark();
        memory_fail_after(allowed);
        Tensor *result = use_every_primitive();
        if (memory_fail_after(-1) >= 0) {
            assert_values(result, INTS(39999));
            return;
        }
        assert_call_failed(WK_ERROR_MEMORY, "");
        temporaries_release(mark);
    }
}
