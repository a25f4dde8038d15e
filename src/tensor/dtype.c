/* Facts about each dtype, promotion, and converting one element. */
#include "tensor/dtype.h"

#include <float.h>

#include "tensor/half.h"

DType default_dtype = WK_FLOAT32;

static const struct {
    const char *name;
    int64_t lowest, highest;
    double largest, epsilon;
} facts[DTYPE_END] = {
    [WK_BOOL] = {"bool", 0, 1, 0, 0},
    [WK_UINT8] = {"uint8", 0, UINT8_MAX, 0, 0},
    [WK_INT8] = {"int8", INT8_MIN, INT8_MAX, 0, 0},
    [WK_INT16] = {"int16", INT16_MIN, INT16_MAX, 0, 0},
    [WK_INT32] = {"int32", INT32_MIN, INT32_MAX, 0, 0},
    [WK_INT64] = {"int64", INT64_MIN, INT64_MAX, 0, 0},
    [WK_FLOAT16] = {"float16", 0, 0, 65504, 0x1p-10},
    [WK_BFLOAT16] = {"bfloat16", 0, 0, 0x1.FEp127, 0x1p-7},
    [WK_FLOAT32] = {"float32", 0, 0, FLT_MAX, FLT_EPSILON},
    [WK_FLOAT64] = {"float64", 0, 0, DBL_MAX, DBL_EPSILON},
};

const char *dtype_name(DType dtype)
{
    return facts[dtype].name;
}

double dtype_largest(DType dtype)
{
    return facts[dtype].largest;
}

double dtype_epsilon(DType dtype)
{
    return facts[dtype].epsilon;
}

int64_t dtype_lowest_integer(DType dtype)
{
    return facts[dtype].lowest;
}

int64_t dtype_highest_integer(DType dtype)
{
    return facts[dtype].highest;
}

/* The dtypes are listed in order, but for two pairs in which neither holds the other. */
DType dtype_promote(DType a, DType b)
{
    DType low = a < b ? a : b, high = a < b ? b : a;
    if (low == WK_UINT8 && high == WK_INT8)
        return WK_INT16;
    if (low == WK_FLOAT16 && high == WK_BFLOAT16)
        return WK_FLOAT32;
    return high;
}

static double float_element(const void *element, DType dtype)
{
    switch (dtype) {
    case WK_FLOAT16:
        return float_from_float16(*(const uint16_t *)element);
    case WK_BFLOAT16:
        return float_from_bfloat16(*(const uint16_t *)element);
    case WK_FLOAT32:
        return *(const float *)element;
    default:
        return *(const double *)element;
    }
}

int64_t element_as_integer(const void *element, DType dtype)
{
    switch (dtype) {
    case WK_BOOL:
        return *(const uint8_t *)element != 0;
    case WK_UINT8:
        return *(const uint8_t *)element;
    case WK_INT8:
        return *(const int8_t *)element;
    case WK_INT16:
        return *(const int16_t *)element;
    case WK_INT32:
        return *(const int32_t *)element;
    case WK_INT64:
        return *(const int64_t *)element;
    default:
        return real_to_integer(float_element(element, dtype));
    }
}

double element_as_real(const void *element, DType dtype)
{
    return dtype_is_float(dtype) ? float_element(element, dtype)
                                 : (double)element_as_integer(element, dtype);
}

/* Straight from an integer, since going through double would round twice. */
static float element_as_float(const void *element, DType dtype)
{
    return dtype_is_float(dtype) ? (float)float_element(element, dtype)
                                 : (float)element_as_integer(element, dtype);
}

static float element_for_half(const void *element, DType dtype)
{
    return dtype == WK_FLOAT64 ? float_rounded_to_odd(*(const double *)element)
                               : element_as_float(element, dtype);
}

void element_convert(void *to, DType to_dtype, const void *from, DType from_dtype)
{
    switch (to_dtype) {
    case WK_BOOL:
        *(uint8_t *)to = element_as_real(from, from_dtype) != 0;
        break;
    case WK_UINT8:
    case WK_INT8:
        *(uint8_t *)to = (uint8_t)element_as_integer(from, from_dtype);
        break;
    case WK_INT16:
        *(int16_t *)to = (int16_t)element_as_integer(from, from_dtype);
        break;
    case WK_INT32:
        *(int32_t *)to = dtype_is_float(from_dtype) ? real_to_int32(float_element(from, from_dtype))
                                                    : (int32_t)element_as_integer(from, from_dtype);
        break;
    case WK_INT64:
        *(int64_t *)to = element_as_integer(from, from_dtype);
        break;
    case WK_FLOAT16:
        *(uint16_t *)to = float_to_float16(element_for_half(from, from_dtype));
        break;
    case WK_BFLOAT16:
        *(uint16_t *)to = float_to_bfloat16(element_for_half(from, from_dtype));
        break;
    case WK_FLOAT32:
        *(float *)to = element_as_float(from, from_dtype);
        break;
    default:
        *(double *)to = element_as_real(from, from_dtype);
    }
}
