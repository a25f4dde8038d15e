/* The exponentials and logarithms of math.h, and the functions that are made from them. */
#ifndef WICK_CPU_SIMD_EXPONENTIAL_H
#define WICK_CPU_SIMD_EXPONENTIAL_H

#include "cpu/simd/arithmetic.h"

/* Constants in two parts, of which the first times any exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW ((float)(M_LN2 - LN2_HIGH))
#define LOG10_2_HIGH 0x1.3441p-2F
#define LOG10_2_LOW ((float)(M_LN2 / M_LN10 - LOG10_2_HIGH))

/* 2^n for n from -126 to 127. Only the low nine bits of n matter. */
INLINE Floats power_of_two(Words n)
{
    return (Floats)((n + 127) << 23);
}

/* x 2^n for n up to twice that, rounded once even if the result is subnormal. */
INLINE Floats times_power_of_two(Floats x, Words n)
{
    return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

/* e^x = (1 + excess) 2^exponent, for x of a few hundred at most. */
typedef struct Exponential {
    Floats excess;
    Words exponent; /* in the low bits */
} Exponential;

INLINE Exponential exponential_parts(Floats x)
{
    /* (e^r - 1 - r) / r^2 on [-0.347, 0.347] */
    static const float series[] = {0.49999997F, 0.16666546F, 0.041667435F, 0.008366277F,
                                   0.0013870724F};
    Floats rounded = vector_fma(x, vector_splat((float)M_LOG2E), vector_splat(ROUNDER));
    Floats n = rounded - ROUNDER;
    Floats r = vector_fma(n, vector_splat(-LN2_LOW), vector_fma(n, vector_splat(-LN2_HIGH), x));
    return (Exponential){vector_fma(r * r, POLYNOMIAL(r, series), r), (Words)rounded};
}

/* e^x / 2^halvings */
INLINE Floats halved_exp(Floats x, uint32_t halvings)
{
    Exponential parts = exponential_parts(vector_clamp(x, -150, 150));
    return times_power_of_two(parts.excess + 1, parts.exponent - halvings);
}

INLINE Floats vector_exp(Floats x)
{
    return halved_exp(x, 0);
}

/* What rounding the first two terms loses goes back in with the rest. */
INLINE Floats vector_exp2(Floats x)
{
    /* (2^r - 1 - r log 2) / r^2 on [-0.5, 0.5] */
    static const float series[] = {0.24022648F, 0.055503625F, 0.0096185105F, 0.0013390033F,
                                   0.00015324383F};
    bool is_extreme = vector_any(vector_abs(x) > 125);
    x = is_extreme ? vector_clamp(x, -200, 200) : x;
    Floats rounded = x + ROUNDER, r = x - (rounded - ROUNDER), ln2 = vector_splat((float)M_LN2);
    Floats head = vector_fma(r, ln2, vector_splat(1)), lost = vector_fma(r, ln2, 1 - head);
    Floats slope =
        vector_fma(r, POLYNOMIAL(r, series), vector_splat((float)(M_LN2 - (float)M_LN2)));
    Floats near_one = head + vector_fma(r, slope, lost);
    return is_extreme ? times_power_of_two(near_one, (Words)rounded)
                      : near_one * power_of_two((Words)rounded);
}

/* e^x for x up to 0. It gives 0 in place of a subnormal number, which would slow what follows. */
INLINE Floats decayed(Floats x)
{
    Exponential parts = exponential_parts(vector_at_least(x, vector_splat(-88)));
    Floats scale = power_of_two(parts.exponent);
    return vector_fma(parts.excess, scale, scale);
}

/* e^x - 1 for x from -80 to 80. */
INLINE Floats moderate_expm1(Floats x)
{
    Exponential parts = exponential_parts(x);
    Floats scale = power_of_two(parts.exponent);
    return vector_fma(parts.excess, scale, scale - 1);
}

static inline Floats vector_expm1(Floats x)
{
    Floats moderate = vector_copy_sign(moderate_expm1(vector_clamp(x, -80, 80)), x);
    return vector_any(x > 80) ? vector_pick(x > 80, vector_exp(x), moderate) : moderate;
}

INLINE Floats vector_tanh(Floats x)
{
    Floats grown = moderate_expm1(vector_at_most(vector_abs(x + x), vector_splat(20)));
    return vector_copy_sign(grown / (grown + 2), x);
}

static inline Floats vector_sinh(Floats x)
{
    Floats size = vector_abs(x), grown = moderate_expm1(vector_at_most(size, vector_splat(80)));
    Floats result = 0.5F * (grown + grown / (grown + 1));
    if (vector_any(size > 80))
        result = vector_pick(size > 80, halved_exp(size, 1), result);
    return vector_copy_sign(result, x);
}

static inline Floats vector_cosh(Floats x)
{
    Floats half = halved_exp(vector_abs(x), 1);
    return half + 0.25F / half;
}

/* x = mantissa 2^exponent, with a mantissa from sqrt(1/2) to sqrt(2). Where x is not positive and
 * finite, the mantissa is still such a number, and the exponent is the logarithm. */
typedef struct Factors {
    Floats mantissa, exponent;
} Factors;

INLINE Factors factors_of_normal(Floats x)
{
    Int32s exponent = (Int32s)((Words)x - (Words)vector_splat((float)M_SQRT1_2)) >> 23;
    return (Factors){(Floats)((Words)x - ((Words)exponent << 23)), TO_FLOATS(exponent)};
}

INLINE Factors factors_of(Floats x)
{
    Int32s is_normal = (x >= 0x1p-126F) & (x < INFINITY);
    if (!vector_any(~is_normal))
        return factors_of_normal(x);
    Factors factors = factors_of_normal(vector_pick(is_normal, x, x * 0x1p24F));
    Floats special = vector_pick(x == 0, vector_splat(-INFINITY), vector_sqrt(x));
    factors.exponent = vector_pick((x > 0) & (x < 0x1p-126F), factors.exponent - 24,
                                   vector_pick(is_normal, factors.exponent, special));
    return factors;
}

INLINE Floats log_of_mantissa(Floats mantissa)
{
    /* (log(1 + f) - f) / f^2 on [-0.293, 0.415] */
    static const float series[] = {-0.5F,        0.3333333F,   -0.25000823F,
                                   0.2000125F,   -0.16623317F, 0.14201263F,
                                   -0.13160148F, 0.12764892F,  -0.07638549F};
    Floats f = mantissa - 1;
    return vector_fma(f * f, POLYNOMIAL(f, series), f);
}

/* The logarithm to a base, given those of e and, in two positive parts, of 2. */
INLINE Floats scaled_log(Floats x, float of_e, float of_two_high, float of_two_low)
{
    Factors factors = factors_of(x);
    Floats low = vector_fma(factors.exponent, vector_splat(of_two_low),
                            log_of_mantissa(factors.mantissa) * of_e);
    return vector_fma(factors.exponent, vector_splat(of_two_high), low);
}

static inline Floats vector_log(Floats x)
{
    return scaled_log(x, 1, LN2_HIGH, LN2_LOW);
}

static inline Floats vector_log10(Floats x)
{
    return scaled_log(x, (float)M_LOG10E, LOG10_2_HIGH, LOG10_2_LOW);
}

static inline Floats vector_log2(Floats x)
{
    Factors factors = factors_of(x);
    return vector_fma(log_of_mantissa(factors.mantissa), vector_splat((float)M_LOG2E),
                      factors.exponent);
}

/* What rounding 1 + x lost comes back through the logarithm's slope. */
static inline Floats vector_log1p(Floats x)
{
    Floats sum = 1 + x, lost = (x - (sum - 1)) / sum;
    return vector_copy_sign(vector_log(sum) + (Floats)((lost == lost) & (Int32s)lost), x);
}

/* x^y for x that is not negative, and finite y. The product y log x may be as large as 100, so it
 * is worked out in double, with Taylor series; then a power that float32 can hold comes out exact.
 */
INLINE Floats power_of_magnitude(Floats x, Floats y)
{
    Factors factors = factors_of(x);
    Doubles mantissa = TO_DOUBLES(factors.mantissa);
    Doubles s = (mantissa - 1) / (mantissa + 1), z = s * s, zz = z * z;
    Doubles atanh = s * ((1 + z * (1.0 / 3)) +
                         zz * ((1.0 / 5 + z * (1.0 / 7)) + zz * (1.0 / 9 + z * (1.0 / 11))));
    Doubles exponent = TO_DOUBLES(y) * (TO_DOUBLES(factors.exponent) + atanh * (2 * M_LOG2E));

    Floats rough = TO_FLOATS(exponent), rounded = vector_clamp(rough, -200, 200) + ROUNDER;
    Doubles r = (exponent - TO_DOUBLES(rounded - ROUNDER)) * M_LN2, rr = r * r;
    Doubles high =
        (1.0 / 24 + r * (1.0 / 120)) + rr * ((1.0 / 720 + r * (1.0 / 5040)) + rr * (1.0 / 40320));
    Floats near_one = TO_FLOATS((1 + r) + rr * ((0.5 + r * (1.0 / 6)) + rr * high));
    return times_power_of_two(vector_pick(vector_abs(rough) > 200, vector_splat(1), near_one),
                              (Words)rounded);
}

static inline Floats vector_pow(Floats x, Floats y)
{
    Floats result = power_of_magnitude(vector_abs(x), y);
    Int32s is_whole = vector_round(y) == y;
    Int32s is_odd = is_whole & (vector_round(y * 0.5F) * 2 != y);
    result = vector_pick(is_odd, vector_copy_sign(result, x), result);
    result = vector_pick((x < 0) & ~is_whole, vector_splat(NAN), result);
    result = vector_pick(y == 0, vector_splat(1), result);
    Int32s rare = ~(vector_abs(y) < INFINITY) | (x == -INFINITY);
    return vector_any(rare) ? vector_repair(result, rare, powf, x, y) : result;
}

static inline Floats vector_erf(Floats x)
{
    /* erf(x) / x - 1 in x^2 for x up to 0.875, and log(erfc(x)) from there to 4 */
    static const float inner[] = {0.12837915F,   -0.37612507F, 0.11281961F,
                                  -0.026772091F, 0.005001473F, -0.00060342683F};
    static const float outer[] = {-0.00014419337F, -1.1278895F,    -0.6368203F,   -0.10425063F,
                                  0.022381324F,    -0.0030820982F, 0.00019991556F};
    Floats size = vector_at_most(vector_abs(x), vector_splat(4));
    Floats small = vector_fma(POLYNOMIAL(size * size, inner), size, size);
    Floats large = -moderate_expm1(POLYNOMIAL(size, outer));
    return vector_copy_sign(vector_pick(size < 0.875F, small, large), x);
}

static inline Floats vector_erfc(Floats x)
{
    /* erfc(x) e^(x^2) / t in t - 1/2, where t = 2 / (2 + x), for x from 0 to 10.2 */
    static const float series[] = {0.51079136F,  0.68716085F,  0.55894274F, 0.14574707F,
                                   -0.17201565F, -0.10301369F, 0.09731512F, 0.046783023F,
                                   -0.06756453F, 0.011347411F};
    Floats size = vector_at_most(vector_abs(x), vector_splat(10.2F)), t = 2 / (2 + size);
    Floats scaled = POLYNOMIAL(t - 0.5F, series) * t;

    /* The exponential would magnify the square's rounding error, so that is found and undone. */
    Floats square = size * size, high = (Floats)((Words)size & ~0xFFFU);
    Floats lost = (high * high - square) + (size - high) * (size + high);
    Floats result = vector_exp(-square) * vector_fma(-lost, scaled, scaled);
    return vector_pick(x < 0, 2 - result, result);
}

/* Rounding the square costs as much precision as base 2 does, whose reduction is shorter. */
INLINE Floats vector_normal_pdf(Floats x)
{
    /* 2^r / sqrt(2 pi) on [-0.5, 0.5] */
    static const float series[] = {0.39894232F,  0.27652565F,   0.09583439F,
                                   0.022144143F, 0.0038599826F, 0.0005296546F};
    Floats power = vector_at_least(x * x * (float)(-M_LOG2E / 2), vector_splat(-127));
    Floats rounded = power + ROUNDER;
    return POLYNOMIAL(power - (rounded - ROUNDER), series) * power_of_two((Words)rounded);
}

/* The tail is a multiple of the density, so a formula that has both works that out once. */
INLINE Floats vector_normal_cdf(Floats x)
{
    /* The tail over the density and t, in t = 1 / (1 + 0.325 |x|) */
    static const float series[] = {0.3290384F, 0.27970183F, 0.50537795F, -0.32978505F,
                                   0.938538F,  -0.5856983F, 0.11614123F};
    Floats t = 1 / vector_fma(vector_abs(x), vector_splat(0.325F), vector_splat(1));
    Floats tail = vector_normal_pdf(x) * (POLYNOMIAL(t, series) * t);
    return vector_pick(x < 0, tail, 1 - tail);
}

#endif
