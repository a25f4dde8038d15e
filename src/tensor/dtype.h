/* The element types, how they combine, and single values of them. */
#ifndef WICK_TENSOR_DTYPE_H
#define WICK_TENSOR_DTYPE_H

#include <wick/tensor.h>

#include "base/common.h"

/* One of WK_BOOL to WK_FLOAT64. Where an argument is optional, 0 means none. */
typedef int DType;

enum { DTYPE_END = WK_FLOAT64 + 1 };

/* The floating-point dtype that is used where none is named. */
extern DType default_dtype;

static inline bool dtype_is_valid(int64_t dtype)
{
    return dtype >= WK_BOOL && dtype < DTYPE_END;
}

static inline bool dtype_is_float(DType dtype)
{
    return dtype >= WK_FLOAT16;
}

static inline int64_t dtype_size(DType dtype)
{
    static const uint8_t sizes[DTYPE_END] = {
        [WK_BOOL] = 1,  [WK_UINT8] = 1,   [WK_INT8] = 1,     [WK_INT16] = 2,   [WK_INT32] = 4,
        [WK_INT64] = 8, [WK_FLOAT16] = 2, [WK_BFLOAT16] = 2, [WK_FLOAT32] = 4, [WK_FLOAT64] = 8};
    return sizes[dtype];
}

/* 0 for bool, 1 for integers, 2 for floating point. A result can be stored in place only in a
 * tensor of its own category or a higher one. */
static inline int dtype_category(DType dtype)
{
    return (dtype != WK_BOOL) + dtype_is_float(dtype);
}

/* The type in which kernels work on `dtype`: float32, float64 or int64. */
static inline DType dtype_for_arithmetic(DType dtype)
{
    return dtype == WK_FLOAT64 ? WK_FLOAT64 : dtype_is_float(dtype) ? WK_FLOAT32 : WK_INT64;
}

/* `dtype` if it is floating point, else the default: what `exp` of it gives. */
static inline DType dtype_as_float(DType dtype)
{
    return dtype_is_float(dtype) ? dtype : default_dtype;
}

const char *dtype_name(DType dtype);

/* The smallest dtype that holds both. Either may be 0. */
DType dtype_promote(DType a, DType b);

/* The largest finite value, and the gap between 1 and the next value, of a floating-point dtype. */
double dtype_largest(DType dtype);
double dtype_epsilon(DType dtype);

/* The range of an integer or bool dtype. */
int64_t dtype_lowest_integer(DType dtype);
int64_t dtype_highest_integer(DType dtype);

/* Conversions, which are the same in every kernel: to a float, the nearest; to bool, whether it is
 * not zero; from a float to an integer, real_to_integer; between integers, the low bits. */

/* Toward zero. NaN and values out of range give INT64_MIN. */
static inline int64_t real_to_integer(double value)
{
    return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

/* The same for int32, with INT32_MIN. Narrower integers take the low bits of real_to_integer. */
static inline int32_t real_to_int32(double value)
{
    return value >= -0x1p31 && value < 0x1p31 ? (int32_t)value : INT32_MIN;
}

double element_as_real(const void *element, DType dtype);
int64_t element_as_integer(const void *element, DType dtype);
void element_convert(void *to, DType to_dtype, const void *from, DType from_dtype);

#endif
