/* The float32 vector functions against the C library's in double, in units in the last place. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "support/kernels.h"
#include "tensor/half.h"

/* Of these and their negatives, every one and every pair is tried. */
static const float landmarks[] = {
    0,          0x1p-149F,  1e-40F,   FLT_MIN,    1e-10F,  0.5F,     0.875F, 0.9999999F,
    1,          1.0000001F, 1.5F,     1.5707964F, 2,       2.5F,     3,      3.1415927F,
    10.1F,      80,         88.72F,   88.73F,     89.4F,   89.42F,   103.9F, 1e5F,
    8388607.5F, 8388609,    16777215, 1e20F,      FLT_MAX, INFINITY, NAN};
enum { LANDMARKS = 2 * COUNT_OF(landmarks) };

static float landmark(int64_t i)
{
    return i % 2 ? -landmarks[i / 2] : landmarks[i / 2];
}

/* Any bits at all, or a size within a few powers of two of 1, or one up to `reach`. */
static float random_argument(double reach)
{
    switch (random_int(0, 2)) {
    case 0:
        return float_from_bits((uint32_t)random_int(0, UINT32_MAX));
    case 1:
        return (float)ldexp(random_real(-1, 1), (int)random_int(-4, 4));
    default:
        return (float)random_real(-reach, reach);
    }
}

/* WICK_TEST_SAMPLES asks for a longer search. */
static int64_t sample_count(void)
{
    const char *setting = getenv("WICK_TEST_SAMPLES");
    return setting ? strtoll(setting, NULL, 10) : 3000;
}

static double units_apart(float actual, double exact)
{
    float nearest = (float)exact;
    if (isnan(exact) || isnan(actual))
        return isnan(exact) && isnan(actual) ? 0 : INFINITY;
    if (!signbit(actual) != !signbit(nearest))
        return INFINITY;
    if (isinf(nearest) || exact == 0)
        return actual == nearest ? 0 : INFINITY;
    return fabs(actual - exact) / ldexp(1, (int)max_int(ilogb(exact), -126) - 23);
}

typedef struct Case {
    const char *name;
    Formula formula;
    double bound, reach;
    double (*unary)(double), (*binary)(double, double);
} Case;

static void check_case(const Case *test)
{
    int64_t fixed = test->binary ? LANDMARKS * LANDMARKS : LANDMARKS;
    int64_t count = fixed + sample_count(), mark = temporaries_mark();
    Tensor *a = tensor_new(INTS(count), WK_FLOAT32, &cpu_device);
    Tensor *b = tensor_new_as(a, shape_of(a)), *out = tensor_new_as(a, shape_of(a));
    float *x = tensor_data(a), *y = tensor_data(b), *results = tensor_data(out);
    double *exact = temporary_array(count, sizeof *exact);
    for (int64_t i = 0; i < count; i++) {
        x[i] = i < fixed ? landmark(i % LANDMARKS) : random_argument(test->reach);
        y[i] = i < fixed ? landmark(i / LANDMARKS) : random_argument(test->reach);
        exact[i] = test->binary ? test->binary(x[i], y[i]) : test->unary(x[i]);
    }
    FOR_EACH_ISA {
        run_map(test->formula, WK_FLOAT32, out, (Tensors){TENSORS(a, b).at, test->binary ? 2 : 1});
        int64_t worst = 0;
        double largest = 0;
        for (int64_t i = 0; i < count; i++) {
            double error = units_apart(results[i], exact[i]);
            worst = error > largest ? i : worst;
            largest = fmax(error, largest);
        }
        if (largest > test->bound)
            fail_test("%s: %s(%.9g, %.9g) is %.9g, %.2f units from %.17g", isa_name(current_isa),
                      test->name, x[worst], y[worst], results[worst], largest, exact[worst]);
    }
    temporaries_release(mark);
}

#define UNARY(formula, function, bound, reach) \
    check_case(&(Case){#function, FORMULA_##formula, bound, reach, function, NULL})
#define BINARY(formula, function, bound, reach) \
    check_case(&(Case){#function, FORMULA_##formula, bound, reach, NULL, function})

INTERNAL_TEST(math_rounding_and_remainders_are_exact)
{
    UNARY(ABS, fabs, 0, 10);
    UNARY(FLOOR, floor, 0, 2e7);
    UNARY(CEIL, ceil, 0, 2e7);
    UNARY(TRUNC, trunc, 0, 2e7);
    UNARY(ROUND, rint, 0, 2e7);
    UNARY(SQRT, sqrt, 0.5, 10);
    BINARY(FMOD, fmod, 0, 1e7);
}

/* By Newton's method, which from 0 never overshoots. */
static double erfinv(double y)
{
    if (!(fabs(y) < 1))
        return fabs(y) == 1 ? y * INFINITY : NAN;
    double x = 0;
    for (int step = 0; step < 30; step++)
        x += (fabs(y) < 0.5 ? fabs(y) - erf(x) : erfc(x) - (1 - fabs(y))) * exp(x * x) / M_2_SQRTPI;
    return copysign(x, y);
}

INTERNAL_TEST(math_exponentials_are_accurate)
{
    UNARY(EXP, exp, 1.5, 105);
    UNARY(EXP2, exp2, 1, 155);
    UNARY(EXPM1, expm1, 2.5, 90);
    UNARY(SINH, sinh, 3, 90);
    UNARY(COSH, cosh, 2, 90);
    UNARY(TANH, tanh, 3, 10);
    UNARY(ERF, erf, 2, 4.5);
    UNARY(ERFC, erfc, 7, 10.5);
    UNARY(ERFINV, erfinv, 2.5, 1);
    BINARY(POW, pow, 1, 30);
}

/* Its tail is not held to a relative error, since 1 + erf would have none either. */
INTERNAL_TEST(math_gelu_and_its_slope_are_accurate)
{
    enum { COUNT = 4001 };
    Tensor *x = tensor_new(INTS(COUNT), WK_FLOAT32, &cpu_device);
    Tensor *value = tensor_new_as(x, shape_of(x)), *slope = tensor_new_as(x, shape_of(x));
    for (int i = 0; i < COUNT; i++)
        set_value_at(x, i, i % 4 ? random_real(-16, 16) : random_real(-1, 1));
    set_value_at(x, 0, FLT_MAX);
    set_value_at(x, 1, -FLT_MAX);
    FOR_EACH_ISA {
        run_map(FORMULA_GELU, WK_FLOAT32, value, TENSORS(x));
        run_map(FORMULA_GELU_GRAD, WK_FLOAT32, slope, TENSORS(real(1), x));
        for (int i = 0; i < COUNT; i++) {
            double at = value_at(x, i), below = erfc(-at * M_SQRT1_2) / 2;
            assert_near(value_at(value, i), at * below, 2.5 * FLT_EPSILON * fabs(at));
            assert_near(value_at(slope, i), below + at * exp(-at * at / 2) / sqrt(2 * M_PI),
                        3 * FLT_EPSILON);
        }
    }
}

INTERNAL_TEST(math_logarithms_are_accurate)
{
    UNARY(LOG, log, 1.5, 3);
    UNARY(LOG1P, log1p, 2, 2);
    UNARY(LOG2, log2, 2, 3);
    UNARY(LOG10, log10, 2.5, 3);
}

/* People count digits and bits by rounding these down. */
INTERNAL_TEST(math_whole_powers_of_a_base_and_their_logarithms_are_exact)
{
    FOR_EACH_ISA {
        for (DType dtype = WK_FLOAT32; dtype <= WK_FLOAT64; dtype++) {
            Tensor *out = tensor_new(NO_INTS, dtype, &cpu_device);
            for (int power = -149; power < 128; power++) {
                run_map(FORMULA_LOG2, dtype, out, TENSORS(real(ldexp(1, power))));
                assert_near(value_at(out, 0), power, 0);
            }
            for (int power = -149; power < 128; power++) {
                run_map(FORMULA_EXP2, dtype, out, TENSORS(real(power)));
                assert_near(value_at(out, 0), ldexp(1, power), 0);
            }
            for (int power = 0; power <= 22; power++) {
                run_map(FORMULA_LOG10, dtype, out, TENSORS(real(pow(10, power))));
                assert_near(value_at(out, 0), power, 0);
            }
        }
    }
}

INTERNAL_TEST(math_circular_functions_are_accurate)
{
    UNARY(SIN, sin, 2, 1.1e5);
    UNARY(COS, cos, 2, 1.1e5);
    UNARY(TAN, tan, 4, 1.1e5);
    UNARY(ASIN, asin, 3, 1);
    UNARY(ACOS, acos, 2, 1);
    UNARY(ATAN, atan, 2, 3);
    BINARY(ATAN2, atan2, 2.5, 3);
}
