/* The reduce and scan kernels against plain loops in double. */
#include <math.h>

#include "support/kernels.h"

typedef struct Case {
    Reduction reduction;
    Tensor *out, *in;
    DimSet dims;
    int dim;
    double *expected, *scales; /* a scale is what rounding errors are proportional to */
} Case;

static void reduce_case(void *context)
{
    const Case *test = context;
    run_reduce(test->reduction, test->out, test->in, test->dims);
}

static void check_case(void *context)
{
    const Case *test = context;
    DType dtype = test->out->dtype;
    double precision = dtype == WK_FLOAT64   ? 1e-12
                       : dtype == WK_FLOAT32 ? 4e-7
                                             : dtype_epsilon(dtype);
    for (int64_t i = 0; i < test->out->numel; i++)
        assert_near(value_at(test->out, i), test->expected[i], precision * test->scales[i]);
}

static int64_t output_of(const Case *test, int64_t position)
{
    int64_t output = 0, weight = 1;
    for (int dim = test->in->ndim - 1; dim >= 0; position /= test->in->shape[dim--]) {
        if (!dims_contain(test->dims, dim)) {
            output += position % test->in->shape[dim] * weight;
            weight *= test->in->shape[dim];
        }
    }
    return output;
}

static void reduce_plainly(Case *test)
{
    Reduction reduction = test->reduction;
    int64_t outputs = test->out->numel, *seen = temporary_array(outputs + 1, sizeof *seen);
    double *best = temporary_array(outputs + 1, sizeof *best);
    test->expected = temporary_array(outputs + 1, sizeof(double));
    test->scales = temporary_array(outputs + 1, sizeof(double));
    double sign = reduction == REDUCE_MAX || reduction == REDUCE_ARGMAX ? 1 : -1;
    for (int64_t i = 0; i < test->in->numel; i++) {
        int64_t at = output_of(test, i), term = seen[at]++;
        double x = value_at(test->in, i), *result = &test->expected[at];
        if (reduction < REDUCE_PRODUCT) {
            x *= reduction == REDUCE_SUM_SQUARES ? x : 1;
            x = reduction == REDUCE_SUM_MAGNITUDES ? fabs(x) : x;
            x = reduction == REDUCE_SUM_NUMBERS && isnan(x) ? 0 : x;
            x /= reduction == REDUCE_MEAN ? (double)test->in->numel / (double)outputs : 1;
            *result += x;
            test->scales[at] += fabs(x);
        } else if (reduction == REDUCE_PRODUCT) {
            *result = term ? *result * x : x;
        } else if (term == 0 || (!isnan(best[at]) && (isnan(x) || sign * x > sign * best[at]))) {
            best[at] = x;
            *result = reduction >= REDUCE_ARGMAX ? (double)term : x;
        }
    }
}

static void check_reduction(Reduction reduction, Tensor *in, DimSet dims)
{
    Shape kept = {0};
    bool keeps_dims = random_int(0, 1);
    for (int dim = 0; dim < in->ndim; dim++) {
        if (keeps_dims || !dims_contain(dims, dim))
            shape_append(&kept, dims_contain(dims, dim) ? 1 : in->shape[dim]);
    }
    DType dtype = in->dtype;
    if (reduction >= REDUCE_ARGMAX || (reduction < REDUCE_MAX && !dtype_is_float(dtype)))
        dtype = WK_INT64;
    else if (reduction < REDUCE_MAX && dtype == WK_FLOAT16)
        dtype = WK_FLOAT32;
    Case test = {reduction, random_layout(shape_ints(&kept), dtype), in, dims};
    reduce_plainly(&test);
    check_every_way(reduce_case, check_case, &test, test.out);
}

/* Factors are 1 or -1 but for a few, so that products are exact. Extremes have ties and NaNs. */
static Tensor *input_for(Reduction reduction, Ints shape, DType dtype)
{
    Tensor *in = random_strided(shape, dtype, dtype == WK_UINT8 ? 0 : -100, 100);
    for (int64_t i = 0; reduction >= REDUCE_PRODUCT && i < in->numel; i++) {
        double x = value_at(in, i);
        set_value_at(in, i, reduction > REDUCE_PRODUCT ? floor(x) : x < 0 ? -1 : 1);
    }
    for (int i = 0; reduction >= REDUCE_PRODUCT && in->numel > 0 && i < 3; i++) {
        bool may_be_nan = reduction > REDUCE_PRODUCT && dtype_is_float(dtype);
        set_value_at(in, random_int(0, in->numel - 1),
                     may_be_nan && random_int(0, 3) == 0 ? NAN : 2);
    }
    for (int64_t i = 0; reduction == REDUCE_SUM_NUMBERS && i < in->numel; i += random_int(1, 9))
        set_value_at(in, i, NAN);
    return in;
}

INTERNAL_TEST(reduce_handles_any_layout_and_dtype)
{
    for (int turn = 0; turn < 176; turn++) {
        int64_t mark = temporaries_mark();
        Shape shape = random_shape(4, random_count(turn));
        Reduction reduction = (Reduction)random_int(REDUCE_SUM, REDUCE_ARGMIN);
        DType dtype = random_int(0, 1) ? WK_FLOAT32 : random_dtype();
        if (!dtype_is_float(dtype) && reduction < REDUCE_PRODUCT)
            reduction = REDUCE_SUM;
        DimSet dims = (DimSet)random_int(0, dims_all(shape.ndim));
        for (int dim = 0; dim < shape.ndim; dim++)
            dims &= ~((DimSet)(shape.at[dim] == 0) << dim);
        check_reduction(reduction, input_for(reduction, shape_ints(&shape), dtype), dims);
        temporaries_release(mark);
    }
}

/* Sizes just past those of a vector and of a tile, and enough for the terms to be shared out. */
INTERNAL_TEST(reduce_float32_along_and_across_rows)
{
    static const int64_t shapes[][2] = {{67, 17}, {3, 1030}, {9, 1049}, {80, 1027}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        for (Reduction reduction = REDUCE_SUM; reduction <= REDUCE_ARGMIN;
             reduction += i < 3 ? 1 : REDUCE_ARGMAX) {
            Tensor *in = tensor_duplicate(input_for(reduction, (Ints){shapes[i], 2}, WK_FLOAT32));
            for (DimSet dims = 1; dims <= 3; dims++)
                check_reduction(reduction, in, dims);
        }
    }
}

INTERNAL_TEST(reduce_extremes_of_infinities)
{
    Tensor *low = tensor_full(INTS(19, 37), WK_FLOAT32, &cpu_device, real(-INFINITY));
    Tensor *high = tensor_full(INTS(19, 37), WK_FLOAT32, &cpu_device, real(INFINITY));
    for (Reduction reduction = REDUCE_MAX; reduction <= REDUCE_ARGMIN; reduction++) {
        for (DimSet dims = 1; dims <= 3; dims++) {
            check_reduction(reduction, low, dims);
            check_reduction(reduction, high, dims);
        }
    }
}

/* Equal terms are the worst case, since their rounding errors all lean one way. The rows overlap,
 * so that they need little memory. */
INTERNAL_TEST(reduce_mean_of_twenty_million_rows_is_precise)
{
    Tensor *values = tensor_full(INTS(30000), WK_FLOAT32, &cpu_device, real(0.1));
    Tensor *rows = tensor_view(values, INTS(4000, 5000, 2), INTS(3, 2, 1).at, 0);
    Tensor *means = tensor_new_as(values, INTS(2));
    run_reduce(REDUCE_MEAN, means, rows, 3);
    assert_near(value_at(means, 0), 0.1, 1e-7);
    assert_near(value_at(means, 1), 0.1, 1e-7);

    Tensor *wide = tensor_new_as(values, INTS(16));
    FOR_EACH_ISA {
        run_reduce(REDUCE_MEAN, wide, tensor_view(values, INTS(16, 29000), INTS(2, 1).at, 0), 2);
        assert_near(value_at(wide, 15), 0.1, 1e-7);
        run_reduce(REDUCE_MEAN, wide, tensor_view(values, INTS(14000, 16), INTS(2, 1).at, 0), 1);
        assert_near(value_at(wide, 15), 0.1, 1e-7);
    }
}

INTERNAL_TEST(reduce_keeps_every_bit_of_int64)
{
    static const int64_t values[] = {INT64_MAX - 1, INT64_MAX, 4};
    Tensor *in = tensor_from_data(values, INTS(3), WK_INT64, &cpu_device);
    Tensor *out = tensor_new_as(in, NO_INTS);
    run_reduce(REDUCE_SUM, out, in, 1);
    assert_int_equal(tensor_item_integer(out), 1);
    run_reduce(REDUCE_ARGMAX, out, in, 1);
    assert_int_equal(tensor_item_integer(out), 1);
}

static void scan_case(void *context)
{
    const Case *test = context;
    run_scan(test->reduction, test->out, test->in, test->dim);
}

/* In double and in order, as the kernel must be: so the only error is the last rounding. */
static void scan_plainly(Case *test)
{
    const Tensor *in = test->in;
    int64_t inner = ints_product(ints_slice(shape_of(in), test->dim + 1, in->ndim));
    test->expected = temporary_array(in->numel + 1, sizeof(double));
    test->scales = temporary_array(in->numel + 1, sizeof(double));
    for (int64_t i = 0; i < in->numel; i++) {
        double x = value_at(in, i);
        if (i / inner % size_of(in, test->dim) > 0)
            x = test->reduction == REDUCE_SUM ? x + test->expected[i - inner]
                                              : x * test->expected[i - inner];
        test->expected[i] = x;
        test->scales[i] = fabs(x) / 4;
    }
}

INTERNAL_TEST(scan_handles_any_layout_and_dtype)
{
    for (int turn = 0; turn < 64; turn++) {
        int64_t mark = temporaries_mark();
        Shape shape = random_shape(3, random_count(turn));
        DType dtype = random_int(0, 1) ? WK_FLOAT32 : random_dtype();
        Case test = {.reduction = random_int(0, 2) ? REDUCE_SUM : REDUCE_PRODUCT,
                     .dim = (int)random_int(0, max_int(shape.ndim - 1, 0))};
        test.in = input_for(test.reduction, shape_ints(&shape), dtype);
        test.out = random_layout(shape_ints(&shape), dtype_for_arithmetic(dtype));
        scan_plainly(&test);
        check_every_way(scan_case, check_case, &test, test.out);
        temporaries_release(mark);
    }
}
