/* The map kernel: how it walks its operands, and what the formulas give at their edges. */
#include <math.h>

#include "support/kernels.h"

typedef struct Case {
    Formula formula;
    DType dtype;
    Tensor *out, *expected;
    Tensors inputs;
} Case;

static void run_case(void *context)
{
    const Case *test = context;
    run_map(test->formula, test->dtype, test->out, test->inputs);
}

static void check_case(void *context)
{
    const Case *test = context;
    assert_same_bits(test->out, test->expected);
}

/* The inputs are small integers, so that every arithmetic type is exact. */
static double oracle(Formula formula, const double *x)
{
    switch (formula) {
    case FORMULA_SQUARE:
        return x[0] * x[0];
    case FORMULA_SUB:
        return x[0] - x[1];
    case FORMULA_LT:
        return x[0] < x[1];
    case FORMULA_WHERE:
        return x[0] != 0 ? x[1] : x[2];
    default:
        return x[0] + x[3] * x[1] * x[2];
    }
}

static void check_random_map(Ints shape, Formula formula, int count)
{
    DType dtype = random_int(0, 1) ? WK_FLOAT32 : random_dtype();
    bool is_mixed = random_int(0, 2) == 0;
    Tensor *inputs[MAX_FORMULA_INPUTS];
    for (int k = 0; k < count; k++) {
        inputs[k] = random_int(0, 7) == 0
                        ? integer(random_int(0, 9))
                        : random_broadcastable(shape, is_mixed ? random_dtype() : dtype, 0, 9);
        for (int64_t i = 0; i < inputs[k]->numel; i++)
            set_value_at(inputs[k], i, floor(value_at(inputs[k], i)));
    }
    Tensor *out = random_layout(shape, is_mixed ? random_dtype() : dtype);
    if (random_int(0, 1) && !inputs[0]->is_number && ints_equal(shape_of(inputs[0]), shape))
        out = inputs[0];
    Tensor *expected = tensor_new_as(out, shape);
    for (int64_t i = 0; i < out->numel; i++) {
        double x[MAX_FORMULA_INPUTS] = {0};
        for (int k = 0; k < count; k++)
            x[k] = element_as_real(broadcast_address_at(inputs[k], shape, i), inputs[k]->dtype);
        set_value_at(expected, i, oracle(formula, x));
    }
    check_every_way(run_case, check_case, &(Case){formula, dtype, out, expected, {inputs, count}},
                    out);
}

INTERNAL_TEST(map_handles_any_layout_and_dtype)
{
    static const Formula formulas[] = {FORMULA_SQUARE, FORMULA_SUB, FORMULA_LT, FORMULA_WHERE,
                                       FORMULA_ADDCMUL};
    static const int input_counts[] = {1, 2, 2, 3, 4};
    for (int turn = 0; turn < 96; turn++) {
        int64_t mark = temporaries_mark();
        Shape shape = random_shape(4, random_count(turn));
        check_random_map(shape_ints(&shape), formulas[turn % 5], input_counts[turn % 5]);
        temporaries_release(mark);
    }
}

/* The bits of `turn` say which inputs are transposed. */
INTERNAL_TEST(map_handles_long_rows_that_inputs_cross)
{
    for (int turn = 1; turn < 8; turn++) {
        int64_t rows = turn == 1 ? 3 : 19, columns = turn < 3 ? 1100 : random_int(128, 300);
        Tensor *inputs[MAX_FORMULA_INPUTS] = {[3] = integer(2)},
               *packed[MAX_FORMULA_INPUTS] = {[3] = inputs[3]};
        for (int k = 0; k < 3; k++) {
            DType dtype = turn < 3 ? WK_FLOAT32 : random_dtype();
            Tensor *values = tensor_duplicate(random_strided(INTS(rows * columns), dtype, 0, 9));
            inputs[k] = tensor_view(values, INTS(rows, columns),
                                    turn >> k & 1 ? INTS(1, rows).at : INTS(columns, 1).at, 0);
            packed[k] = tensor_duplicate(inputs[k]);
        }
        Tensor *out = tensor_full(INTS(rows, columns), WK_FLOAT32, &cpu_device, integer(0));
        Tensor *expected = tensor_new_as(out, shape_of(out));
        run_map(FORMULA_ADDCMUL, WK_FLOAT32, expected, (Tensors){packed, 4});
        check_every_way(run_case, check_case,
                        &(Case){FORMULA_ADDCMUL, WK_FLOAT32, out, expected, {inputs, 4}}, out);
    }
}

/* The result is the same wherever an element falls in a vector, and whatever its neighbours are. */
static void check_position_is_irrelevant(Formula formula, int count, Tensor *const *inputs)
{
    Tensor *whole = tensor_new_as(inputs[0], shape_of(inputs[0]));
    run_map(formula, WK_FLOAT32, whole, (Tensors){inputs, count});
    for (int64_t i = 0; i < whole->numel; i += 3) {
        Tensor *alone = tensor_new_as(whole, NO_INTS), *items[MAX_FORMULA_INPUTS];
        for (int k = 0; k < count; k++)
            items[k] = real(value_at(inputs[k], i));
        run_map(formula, WK_FLOAT32, alone, (Tensors){items, count});
        assert_near(value_at(whole, i), value_at(alone, 0), 0);
    }
}

INTERNAL_TEST(map_gives_an_element_the_same_result_anywhere)
{
    static const double oddities[] = {NAN, INFINITY, 0, 1e30, 85, 1e-42};
    Tensor *inputs[MAX_FORMULA_INPUTS];
    for (int k = 0; k < MAX_FORMULA_INPUTS; k++) {
        inputs[k] = random_strided(INTS(21), WK_FLOAT32, -3, 3);
        for (int i = 0; i < COUNT_OF(oddities); i++)
            set_value_at(inputs[k], random_int(0, 20), oddities[i]);
    }
    static const struct {
        Formula formula;
        int count;
    } all[] = {
#define REAL(name, count, ...) {FORMULA_##name, count},
#define ANY REAL
#define INTEGER(...)
#include "tensor/formulas.def"
    };
    FOR_EACH_ISA {
        for (int i = 0; i < COUNT_OF(all); i++)
            check_position_is_irrelevant(all[i].formula, all[i].count, inputs);
    }
}

INTERNAL_TEST(map_real_formulas_at_their_edges)
{
    static const struct {
        Formula formula;
        double a, b, result;
    } cases[] = {
        {FORMULA_DIV_FLOOR, -7, 2, -4},
        {FORMULA_DIV_FLOOR, 1, 0.1, 9},
        {FORMULA_DIV_FLOOR, -1, 0, -INFINITY},
        {FORMULA_DIV_FLOOR, -1, INFINITY, -1},
        {FORMULA_DIV_TRUNC, -7, 2, -3},
        {FORMULA_REMAINDER, -7, 3, 2},
        {FORMULA_REMAINDER, 7, -3, -2},
        {FORMULA_REMAINDER, 1, 0, NAN},
        {FORMULA_POW, 3, 15, 14348907},
        {FORMULA_POW, -2, -3, -0.125},
        {FORMULA_POW, 0, 0, 1},
        {FORMULA_POW, 49, 0.5, 7},
        {FORMULA_MAXIMUM, NAN, 1, NAN},
        {FORMULA_MAXIMUM, 1, NAN, NAN},
        {FORMULA_MINIMUM, 1, NAN, NAN},
        {FORMULA_NE, NAN, NAN, 1},
        {FORMULA_LOGICAL_XOR, NAN, 0, 1},
        {FORMULA_LOGADDEXP, -INFINITY, -INFINITY, -INFINITY},
        {FORMULA_LOGADDEXP, 1000, -1000, 1000},
    };
    FOR_EACH_ISA {
        for (DType dtype = WK_FLOAT32; dtype <= WK_FLOAT64; dtype++) {
            Tensor *out = tensor_new(NO_INTS, dtype, &cpu_device);
            for (int i = 0; i < COUNT_OF(cases); i++) {
                run_map(cases[i].formula, dtype, out, TENSORS(real(cases[i].a), real(cases[i].b)));
                assert_near(value_at(out, 0), cases[i].result, 0);
            }
        }
    }
}

INTERNAL_TEST(map_integer_formulas_wrap_and_never_trap)
{
    static const struct {
        Formula formula;
        int64_t a, b, result;
    } cases[] = {
        {FORMULA_ADD, INT64_MAX, 1, INT64_MIN},
        {FORMULA_SUB, INT64_MIN, 1, INT64_MAX},
        {FORMULA_MUL, INT64_MAX, 2, -2},
        {FORMULA_INTEGER_DIV_TRUNC, INT64_MIN, -1, INT64_MIN},
        {FORMULA_INTEGER_DIV_TRUNC, -7, 2, -3},
        {FORMULA_INTEGER_DIV_FLOOR, -7, 2, -4},
        {FORMULA_INTEGER_DIV_FLOOR, INT64_MIN, -1, INT64_MIN},
        {FORMULA_INTEGER_FMOD, INT64_MIN, -1, 0},
        {FORMULA_INTEGER_FMOD, -7, 3, -1},
        {FORMULA_INTEGER_REMAINDER, -7, 3, 2},
        {FORMULA_INTEGER_POW, 3, 39, 4052555153018976267},
        {FORMULA_INTEGER_POW, 2, 64, 0},
        {FORMULA_INTEGER_POW, 0, 0, 1},
        {FORMULA_INTEGER_POW, 2, -1, 0},
        {FORMULA_INTEGER_POW, -1, -3, -1},
        {FORMULA_INTEGER_POW, -1, INT64_MIN, 1},
        {FORMULA_LT, INT64_MAX - 1, INT64_MAX, 1},
    };
    Tensor *out = tensor_new(NO_INTS, WK_INT64, &cpu_device);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        run_map(cases[i].formula, WK_INT64, out, TENSORS(integer(cases[i].a), integer(cases[i].b)));
        assert_int_equal(tensor_item_integer(out), cases[i].result);
    }
}

INTERNAL_TEST(map_refuses_a_zero_divisor_and_leaves_its_inputs_alone)
{
    for (int64_t count = 3; count < 40000; count *= 100) {
        Tensor *a = tensor_full(INTS(count), WK_INT64, &cpu_device, integer(6));
        Tensor *b = tensor_full(INTS(count), WK_INT64, &cpu_device, integer(2));
        Tensor *original = tensor_duplicate(a);
        set_value_at(b, count - 1, 0);
        run_map(FORMULA_INTEGER_REMAINDER, WK_INT64, tensor_new_as(a, shape_of(a)), TENSORS(a, b));
        assert_call_failed(WK_ERROR_ZERO_DIVISION, "division by zero");
        run_map(FORMULA_INTEGER_DIV_FLOOR, WK_INT64, a, TENSORS(a, b));
        assert_call_failed(WK_ERROR_ZERO_DIVISION, "division by zero");
        assert_same_bits(a, original);

        set_value_at(b, count - 1, 2);
        run_map(FORMULA_INTEGER_DIV_FLOOR, WK_INT64, a, TENSORS(a, b));
        assert_same_bits(a, tensor_full(INTS(count), WK_INT64, &cpu_device, integer(3)));
    }
}
