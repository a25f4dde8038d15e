/* float16 and bfloat16 to and from float32, one value at a time, rounding to nearest even. */
#ifndef WICK_TENSOR_HALF_H
#define WICK_TENSOR_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t float_to_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A float from which either half precision rounds as it would from `value`: its last bit is set if
 * anything was cut off, so that it never falls on a tie. */
static inline float float_rounded_to_odd(double value)
{
    float nearest = (float)value;
    uint32_t is_inexact = islessgreater(nearest, value), is_beyond = fabsf(nearest) > fabs(value);
    return float_from_bits((float_to_bits(nearest) - is_beyond) | is_inexact);
}

static inline float float_from_bfloat16(uint16_t half)
{
    return float_from_bits((uint32_t)half << 16);
}

static inline uint16_t float_to_bfloat16(float value)
{
    uint32_t bits = float_to_bits(value);
    if ((bits & 0x7FFFFFFF) > 0x7F800000)
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float float_from_float16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7FFF;
    if (magnitude >= 0x7C00) /* infinity or NaN */
        return float_from_bits(sign | 0x7F800000 | magnitude << 13);
    if (magnitude < 0x0400) /* zero or subnormal: a multiple of 2^-24 */
        return float_from_bits(sign | float_to_bits((float)magnitude * 0x1p-24F));
    return float_from_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

static inline uint16_t float_to_float16(float value)
{
    uint32_t bits = float_to_bits(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7FFFFFFF;
    if (magnitude > 0x7F800000)
        return (uint16_t)(sign | 0x7E00);
    if (magnitude >= float_to_bits(65520.0F))
        return (uint16_t)(sign | 0x7C00);
    if (magnitude < float_to_bits(0x1p-14F)) /* adding 0.5 rounds it to a multiple of 2^-24 */
        return (uint16_t)(sign | (float_to_bits(float_from_bits(magnitude) + 0.5F) & 0x7FF));
    magnitude -= (127 - 15) << 23;
    return (uint16_t)(sign | (magnitude + 0xFFF + (magnitude >> 13 & 1)) >> 13);
}

#endif
