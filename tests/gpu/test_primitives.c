/* Each primitive on the device against the CPU. */
#include <math.h>
#include <string.h>

#include "check/cases.h"
#include "fixture.h"
#include "ops/ops_gen.h"

static bool has_float64(void)
{
    return gpu_describe(test_device_id()).has_float64;
}

static DType last_dtype(void)
{
    return has_float64() ? WK_FLOAT64 : WK_FLOAT32;
}

static void try(Case *run, DType dtype, int variant)
{
    trial_run(run, test_device(), dtype, variant, (uint64_t)random_int(0, INT32_MAX));
    assert_ok(take_call_status());
}

INTERNAL_TEST(every_primitive_matches_the_cpu_in_every_dtype)
{
    for (int round = 0; round < 2; round++) {
        for (DType dtype = WK_BOOL; dtype <= last_dtype(); dtype++)
            cases_run(test_device(), dtype, has_float64(), (uint64_t)random_int(0, INT32_MAX));
    }
}

INTERNAL_TEST(large_products_match_the_cpu_in_every_layout)
{
    for (int variant = 0; variant < LARGE_PRODUCT_VARIANTS; variant++)
        try(large_product_case, (DType)random_int(WK_INT64, last_dtype()), variant);
}

/* More forms than a library keeps plans for, each met twice at different alignments. */
static void small_product_case(Trial *trial)
{
    trial->name = "a product of slices";
    int64_t m = trial->variant % 25 + 1, k = trial->variant / 25 + 32;
    trial->roundings = k;
    Tensor *values = trial_input(trial, INTS(m * k + k * 8 + 8), trial->dtype, (Range){-1, 1});
    Tensor *a = tensor_view(values, INTS(m, k), (int64_t[]){k, 1}, trial_pick(trial, 0, 8));
    Tensor *b = tensor_view(values, INTS(k, 8), (int64_t[]){1, k}, trial_pick(trial, 0, 8));
    run_matmul(trial_watch(trial, tensor_new_as(a, INTS(m, 8))), a, b, NULL);
}

INTERNAL_TEST(products_of_many_forms_and_alignments_match_the_cpu)
{
    for (int variant = 0; variant < 2 * 600; variant++)
        try(small_product_case, variant / 2 % 2 ? WK_FLOAT32 : WK_FLOAT16, variant / 2);
}

static Tensor *from_list(Trial *trial, const void *values, int64_t count, DType given, DType dtype)
{
    return tensor_contiguous(tensor_from_data(values, INTS(count), given, &cpu_device), dtype,
                             trial->device);
}

static Tensor *special_values(Trial *trial)
{
    static const double reals[] = {0, -0.0,     1,         -1,  0.5, -2.5,
                                   3, INFINITY, -INFINITY, NAN, 0.5, NAN};
    static const int64_t integers[] = {1, -1, 2, -7, 64, INT64_MAX, INT64_MIN, INT32_MIN, 2, 1};
    return dtype_is_float(trial->dtype)
               ? from_list(trial, reals, COUNT_OF(reals), WK_FLOAT64, trial->dtype)
               : from_list(trial, integers, COUNT_OF(integers), WK_INT64, trial->dtype);
}

/* Every pair of them. */
static void special_map_case(Trial *trial)
{
    trial->name = "a formula of special values";
    trial->roundings = 1;
    Tensor *row = special_values(trial),
           *column = tensor_view(row, INTS(row->numel, 1), (int64_t[]){1, 1}, 0);
    Tensor *inputs[] = {row, column, row, column};
    run_map((Formula)trial->variant, trial->dtype,
            trial_output(trial, INTS(row->numel, row->numel), trial->dtype),
            (Tensors){inputs, formula_inputs(trial->variant, trial->dtype)});
}

/* These use every word that a formula may. */
INTERNAL_TEST(functions_match_the_cpu_closely_and_at_zeros_infinities_nans_and_limits)
{
    static const Formula formulas[] = {FORMULA_ADD,
                                       FORMULA_MUL,
                                       FORMULA_NEG,
                                       FORMULA_ABS,
                                       FORMULA_SIGN,
                                       FORMULA_DIV,
                                       FORMULA_DIV_FLOOR,
                                       FORMULA_FMOD,
                                       FORMULA_POW,
                                       FORMULA_INTEGER_DIV_FLOOR,
                                       FORMULA_INTEGER_REMAINDER,
                                       FORMULA_INTEGER_POW,
                                       FORMULA_FLOOR,
                                       FORMULA_CEIL,
                                       FORMULA_TRUNC,
                                       FORMULA_ROUND,
                                       FORMULA_SQRT,
                                       FORMULA_EXP,
                                       FORMULA_EXP2,
                                       FORMULA_EXPM1,
                                       FORMULA_LOG,
                                       FORMULA_LOG2,
                                       FORMULA_LOG10,
                                       FORMULA_LOG1P,
                                       FORMULA_SIN,
                                       FORMULA_COS,
                                       FORMULA_TAN,
                                       FORMULA_ASIN,
                                       FORMULA_ACOS,
                                       FORMULA_ATAN,
                                       FORMULA_ATAN2,
                                       FORMULA_SINH,
                                       FORMULA_COSH,
                                       FORMULA_TANH,
                                       FORMULA_ERF,
                                       FORMULA_ERFC,
                                       FORMULA_CLAMP,
                                       FORMULA_NAN_TO_NUM,
                                       FORMULA_LOGICAL_XOR};
    const DType dtypes[] = {WK_INT64, WK_FLOAT32, last_dtype()};
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        for (int j = 0; j < COUNT_OF(formulas); j++) {
            if (formula_inputs((int)formulas[j], dtypes[i]) > 0)
                try(special_map_case, dtypes[i], (int)formulas[j]);
        }
    }
}

INTERNAL_TEST(tanh_reaches_one)
{
    Tensor *large = tensor_full(EMPTY_INTS, WK_FLOAT32, test_device(), real(-30));
    run_map(FORMULA_TANH, WK_FLOAT32, large, TENSORS(large));
    assert_true(tensor_item(large) == -1);
}

static void conversion_case(Trial *trial)
{
    static const double reals[] = {NAN,   INFINITY,   -INFINITY,  1e19,        -1e19,      3e9,
                                   -0.9,  255.9,      65519,      65520,       6e-8,       2.98e-8,
                                   1e-30, 1.00390625, 1.01171875, 2049.000001, -257.000001};
    static const int64_t integers[] = {
        INT64_MAX, INT64_MIN, 256,      -129,
        2049,      2051,      16777217, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1};
    trial->name = "a conversion";
    Tensor *in = dtype_is_float(trial->dtype)
                     ? from_list(trial, reals, COUNT_OF(reals), WK_FLOAT64, trial->dtype)
                     : from_list(trial, integers, COUNT_OF(integers), WK_INT64, trial->dtype);
    run_copy(trial_output(trial, shape_of(in), trial->variant), in);
}

INTERNAL_TEST(conversions_match_the_cpu_at_ties_and_out_of_range)
{
    for (DType from = WK_BOOL; from <= last_dtype(); from++) {
        for (DType to = WK_BOOL; to <= last_dtype(); to++)
            try(conversion_case, from, to);
    }
}

/* Each row is a window of three special values, so that some have NaNs, infinities or ties. */
static void special_rows_case(Trial *trial)
{
    trial->name = "rows of special values";
    Tensor *values = special_values(trial);
    Tensor *rows = tensor_view(values, INTS(values->numel - 2, 3), (int64_t[]){1, 1}, 0);
    if (trial->variant <= REDUCE_ARGMIN) {
        trial->roundings = 1;
        DType dtype = trial->variant >= REDUCE_ARGMAX ? WK_INT64 : trial->dtype;
        run_reduce((Reduction)trial->variant, trial_output(trial, INTS(rows->shape[0]), dtype),
                   rows, 2);
        run_scan(REDUCE_SUM, trial_output(trial, shape_of(rows), trial->dtype), rows, 1);
    } else {
        Tensor *indices = trial_output(trial, shape_of(values), WK_INT64);
        run_sort((SortOrder)(trial->variant % 2),
                 trial_output(trial, shape_of(values), trial->dtype), indices, values, 0);
    }
}

INTERNAL_TEST(rows_with_nans_infinities_and_ties_match_the_cpu)
{
    for (int variant = 0; variant <= REDUCE_ARGMIN + 2; variant++)
        try(special_rows_case, WK_FLOAT32, variant);
}

static void many_dimensions_case(Trial *trial)
{
    trial->name = "sixteen dimensions";
    Ints shape = INTS(2, 1, 2, 2, 1, 2, 2, 1, 3, 2, 1, 2, 1, 2, 1, 2);
    Tensor *in = trial_input(trial, shape, WK_INT32, (Range){-99, 99});
    run_map(FORMULA_SUB, WK_INT32, trial_output(trial, shape, WK_INT32), TENSORS(in, integer(1)));
    run_reduce(REDUCE_SUM, trial_output(trial, INTS(2, 2, 1, 2, 3, 1, 1, 1), WK_INT64), in, 0xAAAA);
}

INTERNAL_TEST(tensors_may_have_the_most_dimensions)
{
    try(many_dimensions_case, WK_INT32, 0);
}

INTERNAL_TEST(a_long_sum_keeps_its_precision)
{
    enum { COUNT = 1000003 };
    Tensor *tenth = tensor_full(INTS(1), WK_FLOAT32, test_device(), real(0.1));
    Tensor *total = tensor_new_as(tenth, EMPTY_INTS), *running = tensor_new_as(tenth, INTS(COUNT));
    Tensor *tenths = tensor_view(tenth, INTS(COUNT), (int64_t[]){0}, 0);
    run_reduce(REDUCE_SUM, total, tenths, 1);
    run_scan(REDUCE_SUM, running, tenths, 0);
    Tensor *last = tensor_view(running, EMPTY_INTS, NULL, COUNT - 1);
    assert_true(fabs(tensor_item(total) / (COUNT * (double)0.1F) - 1) < 3e-7);
    assert_true(fabs(tensor_item(last) / (COUNT * (double)0.1F) - 1) < 3e-7);
}

/* TF32 keeps 11 bits of this, and so would give the depth exactly. */
INTERNAL_TEST(a_float32_product_keeps_all_its_bits)
{
    Tensor *a = tensor_full(INTS(128, 256), WK_FLOAT32, test_device(), real(1 + 0x1p-13));
    Tensor *out = tensor_new_as(a, INTS(128, 64));
    run_matmul(out, a, tensor_full(INTS(256, 64), WK_FLOAT32, test_device(), real(1)), NULL);
    assert_true(tensor_item(tensor_view(out, EMPTY_INTS, NULL, 77)) == 256 + 0x1p-5);
}

INTERNAL_TEST(a_copy_keeps_every_bit)
{
    const uint16_t given[] = {0x7C01, 0xFE55, 0x0001, 0x8000};
    uint16_t got[COUNT_OF(given)];
    Tensor *halves = tensor_from_data(given, INTS(COUNT_OF(given)), WK_FLOAT16, test_device());
    tensor_to_data(tensor_duplicate(halves), got, WK_FLOAT16);
    assert_memory_equal(got, given, sizeof given);
}

/* In float32 this element would come out just under 1, and be cut to 0. */
INTERNAL_TEST(ranges_are_worked_out_in_float64_where_there_is_any)
{
    if (!has_float64())
        skip();
    Tensor *range = op_linspace(integer(4), integer(-3), 50, WK_INT64, test_device());
    assert_int_equal(tensor_item_integer(tensor_view(range, EMPTY_INTS, NULL, 21)), 1);
}

static Tensor *indices_on(Device *device, Ints values)
{
    return tensor_from_data(values.at, INTS(values.count), WK_INT64, device);
}

static void assert_integers(Tensor *tensor, Ints expected)
{
    int64_t got[8];
    tensor_to_data(tensor, got, WK_INT64);
    assert_ok(take_call_status());
    assert_string_equal(INTS_TEXT(((Ints){got, tensor->numel})), INTS_TEXT(expected));
}

INTERNAL_TEST(a_bad_index_surfaces_at_the_next_read_and_names_its_operation)
{
    Device *device = test_device();
    Tensor *table = indices_on(device, INTS(5, 6, 7)), *out = tensor_new_as(table, INTS(3));
    current_call->name = "embedding";
    run_gather(out, table, TENSORS(indices_on(device, INTS(2, INT64_C(1) << 32, 0))), FAULT_INDEX);
    current_call->name = "item";
    assert_false(failed());
    tensor_item(sum_by_product(filled(device, 1)));
    assert_call_failed(WK_ERROR_INDEX,
                       "embedding: index 4294967296 is out of range for a dimension of size 3");
    assert_integers(out, INTS(7, 0, 5));
}

INTERNAL_TEST(a_scatter_leaves_out_what_has_a_bad_label)
{
    Device *device = test_device();
    Tensor *target = indices_on(device, INTS(0, 0, 0));
    run_scatter(COMBINE_ADD, target, indices_on(device, INTS(1, 10, 100, 1000)),
                TENSORS(indices_on(device, INTS(2, -1, 0, 2))), FAULT_LABEL);
    device->backend->wait(device);
    assert_call_failed(WK_ERROR_INDEX, "label -1 is out of range for 3 classes");
    assert_integers(target, INTS(100, 0, 1001));
}

INTERNAL_TEST(an_integer_division_by_zero_is_an_error_and_the_device_goes_on)
{
    Device *device = test_device();
    Tensor *out = indices_on(device, INTS(7, 8, 9));
    run_map(FORMULA_INTEGER_REMAINDER, WK_INT64, out,
            TENSORS(out, indices_on(device, INTS(2, 0, 5))));
    device->backend->wait(device);
    assert_call_failed(WK_ERROR_ZERO_DIVISION, "integer division by zero");
    assert_integers(out, INTS(1, 0, 4));
}
