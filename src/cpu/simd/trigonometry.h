/* The circular functions of math.h, and their inverses. */
#ifndef WICK_CPU_SIMD_TRIGONOMETRY_H
#define WICK_CPU_SIMD_TRIGONOMETRY_H

#include "cpu/simd/arithmetic.h"

/* An angle as a number of quarter turns, and the sine and cosine of the rest. */
typedef struct Angle {
    Words quarters; /* in the low bits */
    Floats sine, cosine;
} Angle;

INLINE Angle angle_from_parts(Words quarters, Floats rest)
{
    /* (sin(r) / r - 1) / r^2 and cos(r), in r^2, for r up to 0.8 */
    static const float sine[] = {-0.16666654F, 0.008332098F, -0.00019506023F};
    static const float cosine[] = {1, -0.5F, 0.04166664F, -0.001388713F, 2.441208e-05F};
    Floats z = rest * rest;
    return (Angle){quarters,
                   vector_copy_sign(vector_fma(rest * z, POLYNOMIAL(z, sine), rest), rest),
                   POLYNOMIAL(z, cosine)};
}

/* Beyond this, the C library does the work. */
#define LARGEST_RADIANS 1e5F

/* The first part of pi / 2 has 33 bits, so its multiples are exact. */
INLINE Angle angle_from_radians(Floats x)
{
    Floats rounded = vector_fma(x, vector_splat((float)M_2_PI), vector_splat(ROUNDER));
    Doubles n = TO_DOUBLES(rounded - ROUNDER);
    Doubles rest = (TO_DOUBLES(x) - n * 0x1.921fb544p0) - n * 0x1.0b4611a626331p-34;
    return angle_from_parts((Words)rounded, TO_FLOATS(rest));
}

/* For an angle of 2 pi x, where x is from 0 to 1. */
INLINE Angle angle_from_turns(Floats x)
{
    Floats rounded = 4 * x + ROUNDER;
    return angle_from_parts((Words)rounded, (4 * x - (rounded - ROUNDER)) * (float)M_PI_2);
}

INLINE Floats angle_sine(Angle angle)
{
    Floats unsigned_result = vector_pick((angle.quarters & 1) == 0, angle.sine, angle.cosine);
    return (Floats)((Words)unsigned_result ^ (angle.quarters & 2) << 30);
}

INLINE Floats angle_cosine(Angle angle)
{
    angle.quarters += 1;
    return angle_sine(angle);
}

static inline float shifted_sine(float x, float quarters)
{
    return quarters == 0 ? sinf(x) : cosf(x);
}

INLINE Floats repair_large(Floats usual, Floats x, float quarters)
{
    Int32s rare = vector_abs(x) > LARGEST_RADIANS;
    return vector_any(rare) ? vector_repair(usual, rare, shifted_sine, x, vector_splat(quarters))
                            : usual;
}

static inline Floats vector_sin(Floats x)
{
    return repair_large(angle_sine(angle_from_radians(x)), x, 0);
}

static inline Floats vector_cos(Floats x)
{
    return repair_large(angle_cosine(angle_from_radians(x)), x, 1);
}

static inline Floats vector_tan(Floats x)
{
    Angle angle = angle_from_radians(x);
    return repair_large(angle_sine(angle), x, 0) / repair_large(angle_cosine(angle), x, 1);
}

/* `constant` - x, where the constant keeps more than float32's precision. */
INLINE Floats subtracted_from(double constant, Floats x)
{
    return (float)constant - (x - (float)(constant - (float)constant));
}

static inline Floats vector_atan2(Floats y, Floats x)
{
    /* (atan(t) / t - 1) / t^2 in t^2, for t up to 1 */
    static const float series[] = {-0.33333153F, 0.19993769F, -0.14211024F, 0.10665892F,
                                   -0.07551989F, 0.04320933F, -0.01636643F, 0.0029203282F};
    Floats rise = vector_abs(y), run = vector_abs(x);
    Int32s is_steep = rise > run;
    Floats t = vector_pick(is_steep, run, rise) / vector_pick(is_steep, rise, run);
    t = vector_pick(rise == run, (Floats)((rise != 0) & (Int32s)vector_splat(1)), t);
    Floats z = t * t, angle = vector_fma(t * z, POLYNOMIAL(z, series), t);
    angle = vector_pick(is_steep, subtracted_from(M_PI_2, angle), angle);
    return vector_copy_sign(vector_pick((Int32s)x < 0, subtracted_from(M_PI, angle), angle), y);
}

static inline Floats vector_atan(Floats x)
{
    return vector_atan2(x, vector_splat(1));
}

/* For `size` up to 1/2 its arcsine, and above that half its arccosine. */
INLINE Floats small_arc(Floats size)
{
    /* (asin(s) / s - 1) / s^2 in s^2, for s up to 1/2 */
    static const float series[] = {0.16666754F, 0.07495253F, 0.04547591F, 0.024152815F,
                                   0.042210512F};
    Floats z = vector_pick(size > 0.5F, 0.5F - 0.5F * size, size * size);
    Floats s = vector_pick(size > 0.5F, vector_sqrt(z), size);
    return vector_fma(s * z, POLYNOMIAL(z, series), s);
}

static inline Floats vector_asin(Floats x)
{
    Floats size = vector_abs(x), arc = small_arc(size);
    return vector_copy_sign(vector_pick(size > 0.5F, subtracted_from(M_PI_2, 2 * arc), arc), x);
}

static inline Floats vector_acos(Floats x)
{
    Floats arc = small_arc(vector_abs(x));
    Floats middle = subtracted_from(M_PI_2, vector_copy_sign(arc, x));
    return vector_pick(x > 0.5F, 2 * arc,
                       vector_pick(x < -0.5F, subtracted_from(M_PI, 2 * arc), middle));
}

#endif
