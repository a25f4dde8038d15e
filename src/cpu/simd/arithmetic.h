/* The exact functions of math.h (signs, rounding, roots, remainders), and what the others use. */
#ifndef WICK_CPU_SIMD_ARITHMETIC_H
#define WICK_CPU_SIMD_ARITHMETIC_H

#include <math.h>

#include "cpu/simd/vector.h"

/* Twice as wide as a register. Passing one to a function would depend on the instruction set. */
typedef double Doubles __attribute__((vector_size(8 * LANES)));

#define TO_DOUBLES(vector) __builtin_convertvector(vector, Doubles)
#define TO_FLOATS(vector) __builtin_convertvector(vector, Floats)

#define SIGN_BIT 0x80000000U

/* Adding this to a float below 2^22 rounds it to an integer, which is then in the low bits. */
#define ROUNDER 0x1.8p23F

/* Whether the comparison holds in any lane. */
INLINE bool vector_any(Int32s test)
{
#if defined(__AVX512F__)
    return _mm512_movepi32_mask((__m512i)test) != 0;
#elif defined(__AVX2__)
    return _mm256_movemask_ps((Floats)test) != 0;
#elif defined(__x86_64__)
    return _mm_movemask_ps((Floats)test) != 0;
#else
    return (test[0] | test[1] | test[2] | test[3]) != 0;
#endif
}

/* These keep a NaN in `x`, and ignore one in `bound`. */
INLINE Floats vector_at_least(Floats x, Floats bound)
{
#if defined(__x86_64__)
    return X86(max_ps)(bound, x);
#else
    return vector_pick(x < bound, bound, x);
#endif
}

INLINE Floats vector_at_most(Floats x, Floats bound)
{
#if defined(__x86_64__)
    return X86(min_ps)(bound, x);
#else
    return vector_pick(x > bound, bound, x);
#endif
}

INLINE Floats vector_clamp(Floats x, float low, float high)
{
    return vector_at_most(vector_at_least(x, vector_splat(low)), vector_splat(high));
}

INLINE Floats vector_abs(Floats x)
{
    return (Floats)((Words)x & ~SIGN_BIT);
}

INLINE Floats vector_copy_sign(Floats x, Floats sign)
{
    return (Floats)((Words)vector_abs(x) | ((Words)sign & SIGN_BIT));
}

INLINE Floats vector_sqrt(Floats x)
{
#if defined(__x86_64__)
    return X86(sqrt_ps)(x);
#elif defined(__aarch64__)
    return vsqrtq_f32(x);
#else
    return (Floats){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

#if defined(__AVX512F__)
#define ROUND(x, x86, arm) _mm512_roundscale_ps(x, _MM_FROUND_TO_##x86)
#elif defined(__AVX2__)
#define ROUND(x, x86, arm) _mm256_round_ps(x, _MM_FROUND_TO_##x86)
#elif defined(__aarch64__)
#define ROUND(x, x86, arm) arm(x)
#endif

/* vector_round goes to the nearest integer, and takes halves to the even one. */
#if defined(ROUND)
#define vector_round(x) ROUND(x, NEAREST_INT, vrndnq_f32)
#define vector_floor(x) ROUND(x, NEG_INF, vrndmq_f32)
#define vector_ceil(x) ROUND(x, POS_INF, vrndpq_f32)
#define vector_trunc(x) ROUND(x, ZERO, vrndq_f32)
#else
INLINE Floats vector_round(Floats x)
{
    Floats size = vector_abs(x);
    return vector_pick(size < 0x1p23F, vector_copy_sign((size + 0x1p23F) - 0x1p23F, x), x);
}

INLINE Floats vector_floor(Floats x)
{
    Floats nearest = vector_round(x);
    return nearest - (Floats)((nearest > x) & (Int32s)vector_splat(1));
}

INLINE Floats vector_ceil(Floats x)
{
    return vector_copy_sign(vector_floor(-x), x);
}

INLINE Floats vector_trunc(Floats x)
{
    return vector_copy_sign(vector_floor(vector_abs(x)), x);
}
#endif

/* `coefficients` is an array, from the constant term up. */
#define POLYNOMIAL(x, coefficients) vector_polynomial(x, coefficients, COUNT_OF(coefficients))

INLINE Floats vector_polynomial(Floats x, const float *coefficients, int count)
{
    Floats sum = vector_splat(coefficients[count - 1]);
#pragma GCC unroll 16
    for (int power = count - 2; power >= 0; power--)
        sum = vector_fma(sum, x, vector_splat(coefficients[power]));
    return sum;
}

/* `usual`, except that the C library's `function` of x and y gives the lanes that are `rare`. */
static __attribute__((cold, noinline, unused)) Floats
vector_repair(Floats usual, Int32s rare, float (*function)(float, float), Floats x, Floats y)
{
    for (int lane = 0; lane < LANES; lane++) {
        if (rare[lane])
            usual[lane] = function(x[lane], y[lane]);
    }
    return usual;
}

/* A quotient below 2^23 is right or one too high, and its product is exact in double. */
static inline Floats vector_fmod(Floats x, Floats y)
{
    Floats dividend = vector_abs(x), divisor = vector_abs(y);
    Floats quotient = vector_floor(dividend / divisor);
    Floats rest = TO_FLOATS(TO_DOUBLES(dividend) - TO_DOUBLES(quotient) * TO_DOUBLES(divisor));
    rest = vector_copy_sign(vector_pick(rest < 0, rest + divisor, rest), x);
    Int32s rare = ~(quotient < 0x1p23F) | (divisor == INFINITY);
    return vector_any(rare) ? vector_repair(rest, rare, fmodf, x, y) : rest;
}

#endif
