/* Promotion, the half-precision formats, and converting one element. */
#include <math.h>

#include "support/kernels.h"
#include "tensor/half.h"

typedef struct Format {
    int fraction_bits, bias;
    float (*widen)(uint16_t);
    uint16_t (*narrow)(float);
} Format;

/* From the definition of the format. Infinity's bits give the next power of two. */
static double magnitude_of(const Format *format, int bits)
{
    int exponent = bits >> format->fraction_bits, unit = 1 << format->fraction_bits;
    return ldexp(bits % unit + (exponent ? unit : 0),
                 (exponent ? exponent : 1) - format->bias - format->fraction_bits);
}

/* Every value, and both sides of every boundary between two. */
static void check_format(const Format *format)
{
    int infinity = (2 * format->bias + 1) << format->fraction_bits;
    for (int bits = 0; bits < infinity; bits++) {
        float value = (float)magnitude_of(format, bits);
        float middle = (float)((value + magnitude_of(format, bits + 1)) / 2);
        assert_true(format->widen((uint16_t)bits) == value);
        assert_true(float_to_bits(format->widen((uint16_t)(bits | 0x8000))) ==
                    float_to_bits(-value));
        assert_int_equal(format->narrow(-value), bits | 0x8000);
        assert_int_equal(format->narrow(nextafterf(middle, 0)), bits);
        assert_int_equal(format->narrow(middle), bits + bits % 2);
        assert_int_equal(format->narrow(nextafterf(middle, INFINITY)), bits + 1);
    }
    assert_true(format->widen((uint16_t)infinity) == INFINITY);
    assert_int_equal(format->narrow(INFINITY), infinity);
    assert_true(isnan(format->widen((uint16_t)(infinity + 1))));
    assert_true(isnan(format->widen(format->narrow(float_from_bits(0x7F800001)))));
    assert_true(isnan(format->widen(format->narrow(float_from_bits(0xFFFFFFFF)))));
}

INTERNAL_TEST(float16_rounds_to_nearest_even)
{
    check_format(&(Format){10, 15, float_from_float16, float_to_float16});
}

INTERNAL_TEST(bfloat16_rounds_to_nearest_even)
{
    check_format(&(Format){7, 127, float_from_bfloat16, float_to_bfloat16});
}

INTERNAL_TEST(dtype_promotion_holds_both)
{
    static const DType cases[][3] = {{WK_BOOL, WK_UINT8, WK_UINT8},
                                     {WK_UINT8, WK_INT8, WK_INT16},
                                     {WK_UINT8, WK_INT32, WK_INT32},
                                     {WK_INT64, WK_FLOAT16, WK_FLOAT16},
                                     {WK_FLOAT16, WK_BFLOAT16, WK_FLOAT32},
                                     {WK_BFLOAT16, WK_FLOAT64, WK_FLOAT64},
                                     {0, WK_INT8, WK_INT8}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(dtype_promote(cases[i][0], cases[i][1]), cases[i][2]);
        assert_int_equal(dtype_promote(cases[i][1], cases[i][0]), cases[i][2]);
    }
}

INTERNAL_TEST(elements_convert_as_documented)
{
    static const struct {
        double value;
        DType dtype;
        double result;
    } cases[] = {{0.25, WK_BOOL, 1},
                 {NAN, WK_BOOL, 1},
                 {-0.0, WK_BOOL, 0},
                 {-2.9, WK_INT32, -2},
                 {-1, WK_UINT8, 255},
                 {200, WK_INT8, -56},
                 {65537, WK_INT16, 1},
                 {NAN, WK_INT64, -0x1p63},
                 {0x1p63, WK_INT64, -0x1p63},
                 {2049, WK_FLOAT16, 2048},
                 {1e39, WK_FLOAT32, INFINITY},
                 {3e9, WK_INT32, -0x1p31},
                 {2049.000001, WK_FLOAT16, 2050},
                 {-2050.999999, WK_FLOAT16, -2050},
                 {257.000001, WK_BFLOAT16, 258},
                 {65519.999999, WK_FLOAT16, 65504},
                 {1e39, WK_BFLOAT16, INFINITY},
                 {1e-300, WK_BFLOAT16, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t element;
        element_convert(&element, cases[i].dtype, &cases[i].value, WK_FLOAT64);
        assert_near(element_as_real(&element, cases[i].dtype), cases[i].result, 0);
    }
}

INTERNAL_TEST(an_integer_is_rounded_to_float32_only_once)
{
    int64_t above_a_tie = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
    float result;
    element_convert(&result, WK_FLOAT32, &above_a_tie, WK_INT64);
    assert_near(result, 0x1p60 + 0x1p37, 0);
}
