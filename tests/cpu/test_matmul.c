/* The matrix product against a naive one, on every instruction set and with several threads. */
#include <math.h>
#include <string.h>

#include "base/host.h"
#include "base/memory.h"
#include "base/pool.h"
#include "support/kernels.h"

typedef enum Layout { BY_ROWS, BY_COLUMNS, WITH_GAPS } Layout;

/* The operands have two batch dimensions. */
typedef struct Case {
    Tensor *out, *a, *b, *addend;
} Case;

/* Random matrices that end where their storage does. Every byte between the elements is 0xFF, which
 * is NaN in every floating-point dtype. Integers take their whole range. */
static Tensor *random_matrices(Ints shape, DType dtype, Layout layout)
{
    int along = layout == BY_COLUMNS || (layout == WITH_GAPS && random_int(0, 1)) ? 2 : 3;
    int across = 5 - along;
    int64_t strides[4], offset = random_int(0, 1);
    strides[along] = layout == WITH_GAPS ? 2 : 1;
    strides[across] = strides[along] * shape.at[along] + random_int(0, 1);
    strides[1] = strides[across] * shape.at[across];
    strides[0] = strides[1] * shape.at[1] + random_int(0, 1);
    Tensor *whole = tensor_new(INTS(layout_end(shape, strides, offset)), dtype, &cpu_device);
    memset(tensor_data(whole), 0xFF, (size_t)(whole->numel * dtype_size(dtype)));
    Tensor *tensor = tensor_view(whole, shape, strides, offset);
    for (int64_t i = 0; i < tensor->numel; i++) {
        if (dtype_is_float(dtype))
            set_value_at(tensor, i, random_real(-1, 1));
        else
            element_convert(address_at(tensor, i), dtype,
                            &(int64_t){random_int(-1, 1) * random_int(0, INT64_MAX - 1)}, WK_INT64);
    }
    return tensor;
}

static int64_t sometimes_one(int64_t size)
{
    return random_int(0, 2) ? size : 1;
}

static Layout random_matrix_layout(void)
{
    return random_int(0, 7) ? (Layout)random_int(BY_ROWS, BY_COLUMNS) : WITH_GAPS;
}

/* Any operand but `out` may be broadcast, and the addend may be absent or `out` itself. */
static Case random_case(int64_t outer, int64_t inner, int64_t m, int64_t n, int64_t k, DType dtype)
{
    Case test = {random_matrices(INTS(outer, inner, m, n), dtype, random_matrix_layout()),
                 random_matrices(INTS(sometimes_one(outer), sometimes_one(inner), m, k), dtype,
                                 random_matrix_layout()),
                 random_matrices(INTS(sometimes_one(outer), sometimes_one(inner), k, n), dtype,
                                 random_matrix_layout())};
    if (random_int(0, 1))
        test.addend = random_matrices(
            INTS(sometimes_one(outer), sometimes_one(inner), sometimes_one(m), sometimes_one(n)),
            dtype, random_matrix_layout());
    else if (random_int(0, 1))
        test.addend = test.out;
    return test;
}

static Tensor *copy_of_storage(const Tensor *tensor)
{
    Storage *storage = tensor->storage;
    Tensor *whole = tensor_new(INTS(storage->bytes), WK_UINT8, &cpu_device);
    memcpy(tensor_data(whole), storage->data, (size_t)storage->bytes);
    return tensor_over(whole->storage, tensor->dtype, shape_of(tensor), tensor->strides,
                       tensor->offset);
}

/* The result, in a copy of `out`. */
static Tensor *multiply(const Case *test, int threads)
{
    Tensor *out = copy_of_storage(test->out);
    int usual = pool_thread_count();
    pool_set_thread_count(threads);
    run_matmul(out, test->a, test->b, test->addend == test->out ? out : test->addend);
    pool_set_thread_count(usual);
    return out;
}

/* One element's sum, both as a real and as wrapping bits, and the sum of its terms' squares. */
typedef struct Sum {
    double real, squares;
    uint64_t bits;
} Sum;

static Sum naive_sum(const Case *test, int64_t position)
{
    const int64_t *shape = test->out->shape;
    int64_t n = shape[3], k = test->a->shape[3], matrix = position / n / shape[2];
    DType dtype = test->out->dtype;
    Sum sum = {0};
    if (test->addend) {
        const void *addend = broadcast_address_at(test->addend, shape_of(test->out), position);
        sum = (Sum){element_as_real(addend, dtype), 1, (uint64_t)element_as_integer(addend, dtype)};
    }
    const char *a =
        broadcast_address_at(test->a, INTS(shape[0], shape[1], shape[2], k), position / n * k);
    const char *b = broadcast_address_at(test->b, INTS(shape[0], shape[1], k, n),
                                         matrix * k * n + position % n);
    int64_t a_step = test->a->strides[3] * dtype_size(dtype);
    int64_t b_step = test->b->strides[2] * dtype_size(dtype);
    for (int64_t i = 0; i < k && dtype_is_float(dtype); i++) {
        double term =
            element_as_real(a + i * a_step, dtype) * element_as_real(b + i * b_step, dtype);
        sum.real += term;
        sum.squares += term * term;
    }
    for (int64_t i = 0; i < k && !dtype_is_float(dtype); i++)
        sum.bits += (uint64_t)element_as_integer(a + i * a_step, dtype) *
                    (uint64_t)element_as_integer(b + i * b_step, dtype);
    return sum;
}

static void check_element(const Tensor *out, int64_t position, Sum sum)
{
    if (!dtype_is_float(out->dtype)) {
        int64_t expected;
        element_convert(&expected, out->dtype, &sum.bits, WK_INT64);
        assert_memory_equal(address_at(out, position), &expected, (size_t)dtype_size(out->dtype));
        return;
    }
    /* Errors of random sign while adding, then one rounding to the dtype, perhaps to a subnormal.
     */
    double adding = 40 * dtype_epsilon(dtype_for_arithmetic(out->dtype)) * sqrt(sum.squares);
    double rounding = dtype_epsilon(out->dtype) * fmax(fabs(sum.real), 0x1p-14) / 2;
    assert_near(value_at(out, position), sum.real, adding + rounding);
}

/* Nothing between the elements of `out` has been written. */
static void check_gaps(const Tensor *out)
{
    for (int64_t i = 0; i < out->numel; i++)
        memset(address_at(out, i), 0xFF, (size_t)dtype_size(out->dtype));
    const char *bytes = out->storage->data;
    assert_int_equal((uint8_t)bytes[0], 0xFF);
    assert_memory_equal(bytes, bytes + 1, (size_t)out->storage->bytes - 1);
}

static void check_case(Case test)
{
    Sum *sums = temporary_array(test.out->numel, sizeof *sums);
    for (int64_t i = 0; i < test.out->numel; i++)
        sums[i] = naive_sum(&test, i);
    FOR_EACH_ISA {
        Tensor *out = multiply(&test, 3);
        for (int64_t i = 0; i < out->numel; i++)
            check_element(out, i, sums[i]);
        assert_same_bits(out, multiply(&test, 1));
        check_gaps(out);
    }
}

/* `turns` products with sizes between `least` and `most`, which give m, n and k. */
static void check_sizes(int turns, Ints least, Ints most, DType dtype)
{
    for (int turn = 0; turn < turns; turn++) {
        int64_t mark = temporaries_mark(), sizes[3];
        for (int i = 0; i < 3; i++)
            sizes[i] = random_int(least.at[i], most.at[i]);
        check_case(random_case(1, 1, sizes[turn % 2], sizes[1 - turn % 2], sizes[2], dtype));
        temporaries_release(mark);
    }
}

INTERNAL_TEST(matmul_is_right_for_every_size_of_register_tile)
{
    for (int64_t m = 1; m <= 7; m++) {
        for (int64_t n = random_int(1, 3); n < 82; n += 3) {
            int64_t k = random_int(1, 3);
            check_case((Case){random_matrices(INTS(1, 1, m, n), WK_FLOAT32, BY_ROWS),
                              random_matrices(INTS(1, 1, m, k), WK_FLOAT32, n % 2),
                              random_matrices(INTS(1, 1, k, n), WK_FLOAT32, BY_ROWS),
                              random_matrices(INTS(1, 1, sometimes_one(m), sometimes_one(n)),
                                              WK_FLOAT32, BY_ROWS)});
        }
    }
}

INTERNAL_TEST(matmul_is_right_for_small_and_narrow_shapes)
{
    check_sizes(100, INTS(1, 1, 1), INTS(12, 24, 20), WK_FLOAT32);
    check_sizes(40, INTS(1, 1, 20), INTS(5, 14, 150), WK_FLOAT32);
}

INTERNAL_TEST(matmul_is_right_across_cache_blocks)
{
    check_sizes(8, INTS(1, 1025, 1), INTS(3, 1100, 9), WK_FLOAT32);
    check_sizes(8, INTS(1, 1, 1025), INTS(4, 9, 1200), WK_FLOAT32);
    check_sizes(6, INTS(1, 130, 65), INTS(3, 200, 130), WK_FLOAT32);
    check_sizes(3, INTS(110, 110, 80), INTS(128, 128, 90), WK_FLOAT32);
    check_sizes(1, INTS(49, 1025, 1), INTS(50, 1040, 2), WK_BFLOAT16);
    check_sizes(2, INTS(193, 17, 1), INTS(210, 20, 4), WK_FLOAT16);
    check_sizes(2, INTS(49, 5, 513), INTS(52, 9, 530), WK_FLOAT64);
}

static Case plain_case(int64_t m, int64_t n, int64_t k, Layout a, Layout b)
{
    return (Case){random_matrices(INTS(1, 1, m, n), WK_FLOAT32, BY_ROWS),
                  random_matrices(INTS(1, 1, m, k), WK_FLOAT32, a),
                  random_matrices(INTS(1, 1, k, n), WK_FLOAT32, b),
                  random_matrices(INTS(1, 1, 1, n), WK_FLOAT32, BY_ROWS)};
}

/* A layer's forward product with a tall and with a wide result, and its weight's gradient. */
INTERNAL_TEST(matmul_is_right_where_threads_keep_a_packed_factor)
{
    check_case(plain_case(103, 19, 270, BY_ROWS, BY_COLUMNS));
    check_case(plain_case(157, 19, 270, BY_ROWS, BY_COLUMNS));
    check_case(plain_case(16, 101, 270, BY_ROWS, BY_COLUMNS));
    check_case(plain_case(53, 35, 790, BY_COLUMNS, BY_ROWS));
}

INTERNAL_TEST(matmul_is_right_for_every_dtype_and_broadcast_batch)
{
    for (int turn = 0; turn < 120; turn++)
        check_case(random_case(random_int(1, 2), random_int(1, 3), random_int(1, 7),
                               random_int(1, 9), random_int(1, 12),
                               turn % 3 ? random_dtype() : WK_FLOAT32));
    check_case(random_case(5, 7, 9, 11, 60, WK_FLOAT32));
    check_sizes(6, INTS(1, 1, 70), INTS(6, 80, 90), WK_BFLOAT16);
}

/* As the gradient of a sum does, repeats the first row, the first column, both or neither. The
 * rounding errors of equal terms would not have random signs, so reals become exact sixteenths. */
static Tensor *randomly_expanded(Tensor *tensor)
{
    for (int64_t i = 0; i < tensor->numel && dtype_is_float(tensor->dtype); i++)
        set_value_at(tensor, i, round(value_at(tensor, i) * 16) / 16);
    const int64_t *strides = tensor->strides;
    return tensor_view(
        tensor, shape_of(tensor),
        INTS(strides[0], strides[1], strides[2] * random_int(0, 1), strides[3] * random_int(0, 1))
            .at,
        tensor->offset);
}

INTERNAL_TEST(matmul_takes_operands_that_repeat_a_row_or_column)
{
    for (int turn = 0; turn < 60; turn++) {
        Case test =
            random_case(1, random_int(1, 2), random_int(1, 8), random_int(1, 20),
                        random_int(1, turn % 2 ? 6 : 60), turn % 3 ? WK_FLOAT32 : random_dtype());
        test.a = randomly_expanded(test.a);
        test.b = randomly_expanded(test.b);
        check_case(test);
    }
}

INTERNAL_TEST(matmul_adds_the_slices_of_a_long_sum)
{
    check_sizes(4, INTS(1, 1, 4097), INTS(2, 5, 9000), WK_FLOAT32);
    check_case(random_case(1, 2, 2, 1, 4100, WK_FLOAT16));
}

static Tensor *repeated(double value, Ints shape, Ints strides)
{
    Tensor *values = tensor_new(INTS(layout_end(shape, strides.at, 0)), WK_FLOAT32, &cpu_device);
    run_copy(values, real(value));
    return tensor_view(values, shape, strides.at, 0);
}

/* Equal terms are the worst case, since their rounding errors do not cancel. */
INTERNAL_TEST(matmul_keeps_the_precision_of_a_long_dot_product)
{
    enum { LENGTH = 20000000 };
    Tensor *a = repeated(0.1, INTS(1, LENGTH), INTS(0, 1));
    Tensor *out = tensor_new_as(a, INTS(1, 1));
    run_matmul(out, a, tensor_view(a, INTS(LENGTH, 1), INTS(1, 0).at, 0), NULL);
    double expected = (double)0.1F * 0.1F * LENGTH;
    assert_near(value_at(out, 0), expected, 1e-5 * expected);
}

INTERNAL_TEST(matmul_confines_nan_and_infinity_to_their_row_and_column)
{
    for (int turn = 0; turn < 40; turn++) {
        int64_t m = random_int(2, 8), n = random_int(2, 20), k = random_int(1, turn % 2 ? 5 : 90);
        Case test = random_case(1, 1, m, n, k, WK_FLOAT32);
        set_value_at(test.a, test.a->numel - 1, turn % 4 ? INFINITY : NAN);
        set_value_at(test.b, test.b->numel - 1, -INFINITY);
        check_case(test);
    }
}

INTERNAL_TEST(matmul_is_interrupted_only_while_its_output_is_fresh)
{
    Tensor *a = repeated(1, INTS(200, 1000), INTS(0, 1)),
           *b = repeated(1, INTS(1000, 50), INTS(0, 1));
    Tensor *fresh = tensor_new_as(a, INTS(200, 50)),
           *used = repeated(7, INTS(200, 50), INTS(50, 1));
    int threads = pool_thread_count();
    pool_set_thread_count(1); /* helpers might finish it all before the caller has polled */
    host_hooks.interrupted = interrupt_always;
    current_call->next_poll = 1;
    run_matmul(used, a, b, used);
    run_matmul(fresh, a, b, NULL);
    host_hooks.interrupted = NULL;
    pool_set_thread_count(threads);
    assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
    for (int64_t i = 0; i < used->numel; i++)
        assert_near(value_at(used, i), 1007, 0);
}

INTERNAL_TEST(matmul_fails_cleanly_without_scratch_memory)
{
    Tensor *a = repeated(1, INTS(2, 5000), INTS(0, 0)), *b = repeated(1, INTS(5000, 3), INTS(0, 0));
    Tensor *out = repeated(7, INTS(2, 3), INTS(3, 1));
    for (int request = 0; request < 2; request++) {
        memory_fail_after(request);
        run_matmul(out, a, b, NULL);
        assert_call_failed(WK_ERROR_MEMORY, "out of memory");
        assert_near(value_at(out, 5), 7, 0);
    }
    run_matmul(out, a, b, NULL);
    assert_near(value_at(out, 5), 5000, 0);
}
