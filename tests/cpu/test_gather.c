/* The gather and scatter kernels against one element at a time. */
#include <math.h>
#include <string.h>

#include "support/kernels.h"

/* `indexed` has a trailing dimension for each index, and `plain` does not. */
typedef struct Case {
    Tensor *plain, *indexed, *expected;
    Tensor *indices[3];
    int count;
    FaultKind fault;
    Combine combine;
} Case;

static Case random_case(int turn)
{
    Case test = {.count = (int)random_int(1, 3),
                 .fault = turn % 3 ? FAULT_INDEX : FAULT_WRAPPING_INDEX};
    DType dtype = random_int(0, 1) ? WK_FLOAT32 : random_dtype();
    Shape shape = random_shape(3, random_count(turn) / 2), indexed = shape, repeated = shape;
    bool has_rows = shape.ndim > 0 && random_int(0, 1);
    if (has_rows)
        repeated.at[shape.ndim - 1] = 1;
    for (int dim = 0; dim < shape.ndim - has_rows; dim++)
        indexed.at[dim] = random_int(0, 2) ? 1 : shape.at[dim];
    for (int k = 0; k < test.count; k++) {
        double size = (double)random_int(1, k ? 2 : 4);
        shape_append(&indexed, (int64_t)size);
        test.indices[k] = random_broadcastable(shape_ints(&repeated), WK_INT64,
                                               test.fault == FAULT_INDEX ? 0 : -size, size - 1);
    }
    test.plain = random_strided(shape_ints(&shape), dtype, -2, 2);
    test.indexed = random_strided(shape_ints(&indexed), dtype, -9, 9);
    return test;
}

/* The place in `indexed`, or a tensor of its shape, that a position of `plain` names. */
static void *place_of(const Case *test, const Tensor *indexed, int64_t position)
{
    Tensor leading = *indexed;
    leading.ndim -= test->count;
    char *place = broadcast_address_at(&leading, shape_of(test->plain), position);
    for (int k = 0; k < test->count; k++) {
        int64_t size = indexed->shape[leading.ndim + k];
        int64_t index =
            *(int64_t *)broadcast_address_at(test->indices[k], shape_of(test->plain), position);
        place +=
            (index + size) % size * indexed->strides[leading.ndim + k] * dtype_size(indexed->dtype);
    }
    return place;
}

static void gather_case(void *context)
{
    const Case *test = context;
    run_gather(test->plain, test->indexed, (Tensors){test->indices, test->count}, test->fault);
}

static void check_gathered(void *context)
{
    const Case *test = context;
    assert_same_bits(test->plain, test->expected);
}

static void scatter_case(void *context)
{
    const Case *test = context;
    run_scatter(test->combine, test->indexed, test->plain, (Tensors){test->indices, test->count},
                test->fault);
}

static void check_scattered(void *context)
{
    const Case *test = context;
    for (int64_t i = 0; i < test->indexed->numel; i++)
        assert_near(value_at(test->indexed, i), value_at(test->expected, i), 0);
}

/* Rounding after every step makes sums and products depend on the order, which is the point. */
static void combine_plainly(Combine combine, void *place, const void *value, DType dtype)
{
    if (dtype_is_float(dtype)) {
        double a = element_as_real(place, dtype), b = element_as_real(value, dtype);
        double results[] = {b, a + b, a * b, isnan(a + b) ? NAN : fmax(a, b),
                            isnan(a + b) ? NAN : fmin(a, b)};
        element_convert(place, dtype, &results[combine], WK_FLOAT64);
    } else {
        int64_t a = element_as_integer(place, dtype), b = element_as_integer(value, dtype);
        int64_t results[] = {b, (int64_t)((uint64_t)a + (uint64_t)b),
                             (int64_t)((uint64_t)a * (uint64_t)b), max_int(a, b), min_int(a, b)};
        element_convert(place, dtype, &results[combine], WK_INT64);
    }
}

static void check_gather(Case *test)
{
    test->expected = tensor_new_as(test->plain, shape_of(test->plain));
    for (int64_t i = 0; i < test->plain->numel; i++)
        memcpy(address_at(test->expected, i), place_of(test, test->indexed, i),
               (size_t)dtype_size(test->plain->dtype));
    check_every_way(gather_case, check_gathered, test, test->plain);
}

static void check_scatter(Case *test)
{
    DType dtype = test->plain->dtype;
    DType working = dtype_is_float(dtype) ? dtype_for_arithmetic(dtype) : dtype;
    Tensor *totals = tensor_new(shape_of(test->indexed), working, &cpu_device);
    run_copy(totals, test->indexed);
    for (int64_t i = 0; i < test->plain->numel; i++) {
        int64_t value;
        element_convert(&value, working, address_at(test->plain, i), dtype);
        combine_plainly(test->combine, place_of(test, totals, i), &value, working);
    }
    test->expected = tensor_new_as(test->indexed, shape_of(totals));
    run_copy(test->expected, totals);
    check_every_way(scatter_case, check_scattered, test, test->indexed);
}

INTERNAL_TEST(gather_handles_any_layout_and_dtype)
{
    for (int turn = 0; turn < 80; turn++) {
        int64_t mark = temporaries_mark();
        Case test = random_case(turn);
        check_gather(&test);
        temporaries_release(mark);
    }
}

INTERNAL_TEST(scatter_combines_in_order_for_any_layout_and_dtype)
{
    for (int turn = 0; turn < 112; turn++) {
        int64_t mark = temporaries_mark();
        Case test = random_case(turn);
        test.combine = (Combine)(turn % 5);
        if (test.plain->numel > 0)
            set_value_at(test.plain, random_int(0, test.plain->numel - 1), NAN);
        check_scatter(&test);
        temporaries_release(mark);
    }
}

/* Such rows are moved whole, unless one index breaks the pattern. */
INTERNAL_TEST(gather_and_scatter_evenly_spaced_places)
{
    for (int turn = 0; turn < 24; turn++) {
        int64_t step = (int64_t[]){-1, 1, 2, -3}[turn % 4], count = random_int(8, 70);
        DType dtype = turn < 12 ? WK_FLOAT32 : random_dtype();
        Case test = {random_strided(INTS(19, count), dtype, -2, 2),
                     random_strided(INTS(19, 1, 3 * count), dtype, -9, 9),
                     .indices = {tensor_new(INTS(count), WK_INT64, &cpu_device)},
                     .count = 1,
                     .fault = FAULT_WRAPPING_INDEX,
                     .combine = (Combine)(turn % 5)};
        test.indexed = turn % 3 ? tensor_duplicate(test.indexed) : test.indexed;
        for (int64_t i = 0; i < count; i++)
            set_value_at(test.indices[0], i, (double)(i * step - (step < 0)));
        if (turn % 7 == 6)
            set_value_at(test.indices[0], count - 1, 1);
        check_scatter(&test);
        check_gather(&test);
    }
}

INTERNAL_TEST(scatter_shares_whole_rows_among_threads)
{
    Case test = {random_strided(INTS(1100, 47), WK_FLOAT32, -2, 2),
                 random_strided(INTS(1, 47, 10), WK_FLOAT32, -9, 9),
                 .indices = {random_strided(INTS(1100, 1), WK_INT64, -10, 9)},
                 .count = 1,
                 .fault = FAULT_WRAPPING_INDEX,
                 .combine = COMBINE_ADD};
    check_scatter(&test);
}

INTERNAL_TEST(scatter_and_gather_report_the_first_bad_index_and_write_nothing)
{
    static const struct {
        FaultKind fault;
        int64_t index;
        const char *message;
    } cases[] = {
        {FAULT_INDEX, 5, "index 5 is out of range for a dimension of size 5; use one from 0 to 4"},
        {FAULT_INDEX, -1, "index -1 is"},
        {FAULT_WRAPPING_INDEX, -6,
         "index -6 is out of range for a dimension of size 5; use one from -5 to 4"},
        {FAULT_WRAPPING_INDEX, INT64_MIN, "index -9223372036854775808 is"},
        {FAULT_WRAPPING_INDEX, INT64_MAX, "index 9223372036854775807 is"},
        {FAULT_LABEL, 7, "label 7 is out of range for 5 classes"},
    };
    Tensor *table = random_strided(INTS(5), WK_FLOAT32, 1, 2), *original = tensor_duplicate(table);
    Tensor *values = tensor_full(INTS(30000), WK_FLOAT32, &cpu_device, real(3));
    Tensor *indices = tensor_full(shape_of(values), WK_INT64, &cpu_device, integer(1));
    set_value_at(indices, 29999, 99);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        *(int64_t *)address_at(indices, 20000) = cases[i].index;
        run_scatter(COMBINE_ADD, table, values, TENSORS(indices), cases[i].fault);
        assert_call_failed(WK_ERROR_INDEX, cases[i].message);
        assert_same_bits(table, original);
        run_gather(values, table, TENSORS(indices), cases[i].fault);
        assert_call_failed(WK_ERROR_INDEX, cases[i].message);
    }
}

INTERNAL_TEST(gather_from_an_empty_dimension_is_a_fault)
{
    Tensor *out = tensor_new(INTS(3), WK_FLOAT32, &cpu_device);
    run_gather(out, tensor_new_as(out, INTS(0)), TENSORS(integer(0)), FAULT_WRAPPING_INDEX);
    assert_call_failed(WK_ERROR_INDEX, "size 0");
}
