/* The C library's functions for vectors of float32. */
#ifndef WICK_CPU_SIMD_MATH_H
#define WICK_CPU_SIMD_MATH_H

#include <math.h>

#include "cpu/simd/vector.h"

static inline Floats vector_abs(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = fabsf(x[lane]);
    return x;
}

static inline Floats vector_floor(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = floorf(x[lane]);
    return x;
}

static inline Floats vector_ceil(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = ceilf(x[lane]);
    return x;
}

static inline Floats vector_trunc(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = truncf(x[lane]);
    return x;
}

static inline Floats vector_round(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = rintf(x[lane]);
    return x;
}

static inline Floats vector_sqrt(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
}

static inline Floats vector_exp(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = expf(x[lane]);
    return x;
}

static inline Floats vector_expm1(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = expm1f(x[lane]);
    return x;
}

static inline Floats vector_log(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = logf(x[lane]);
    return x;
}

static inline Floats vector_log1p(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = log1pf(x[lane]);
    return x;
}

static inline Floats vector_sin(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sinf(x[lane]);
    return x;
}

static inline Floats vector_cos(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = cosf(x[lane]);
    return x;
}

static inline Floats vector_tan(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = tanf(x[lane]);
    return x;
}

static inline Floats vector_asin(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = asinf(x[lane]);
    return x;
}

static inline Floats vector_acos(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = acosf(x[lane]);
    return x;
}

static inline Floats vector_atan(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = atanf(x[lane]);
    return x;
}

static inline Floats vector_sinh(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sinhf(x[lane]);
    return x;
}

static inline Floats vector_cosh(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = coshf(x[lane]);
    return x;
}

static inline Floats vector_tanh(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = tanhf(x[lane]);
    return x;
}

static inline Floats vector_erf(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = erff(x[lane]);
    return x;
}

static inline Floats vector_erfc(Floats x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = erfcf(x[lane]);
    return x;
}

static inline Floats vector_atan2(Floats x, Floats y)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = atan2f(x[lane], y[lane]);
    return x;
}

static inline Floats vector_pow(Floats x, Floats y)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = powf(x[lane], y[lane]);
    return x;
}

static inline Floats vector_fmod(Floats x, Floats y)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = fmodf(x[lane], y[lane]);
    return x;
}

static inline Floats vector_copy_sign(Floats x, Floats y)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = copysignf(x[lane], y[lane]);
    return x;
}

#endif
