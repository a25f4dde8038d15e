/* The widest float32 vector of the instruction set that this file is being compiled for. */
#ifndef WICK_CPU_SIMD_VECTOR_H
#define WICK_CPU_SIMD_VECTOR_H

#include <string.h>

#include "base/common.h"

/* X86(sqrt_ps) names an intrinsic that x86 has at every width. */
#if defined(__AVX512F__)
#define LANES 16
#define X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#define LANES 8
#define X86(operation) _mm256_##operation
#else
#define LANES 4
#define X86(operation) _mm_##operation
#endif

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef float UnalignedFloats __attribute__((vector_size(4 * LANES), aligned(4)));

/* Also what comparing Floats gives: -1 where true, 0 where false. */
typedef int32_t Int32s __attribute__((vector_size(4 * LANES)));

/* For bit patterns, and arithmetic that wraps. */
typedef uint32_t Words __attribute__((vector_size(4 * LANES)));

INLINE Floats vector_splat(float value)
{
    return value - (Floats){0}; /* unlike adding zero, this keeps -0 and costs nothing */
}

INLINE Floats vector_load(const float *from)
{
    return *(const UnalignedFloats *)from;
}

INLINE void vector_store(float *to, Floats vector)
{
    *(UnalignedFloats *)to = vector;
}

/* 0, 1, 2 and so on. */
INLINE Int32s vector_lane_numbers(void)
{
    static const int32_t positions[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Int32s lanes;
    memcpy(&lanes, positions, sizeof lanes);
    return lanes;
}

/* -1 in the first `count` lanes. */
INLINE Int32s vector_first_lanes(int count)
{
    return vector_lane_numbers() < count;
}

/* These touch only the first `count` floats, from 0 to LANES. The other lanes load as 0. */
INLINE Floats vector_load_first(const float *from, int count)
{
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(from, (__m256i)vector_first_lanes(count));
#else
    return (Floats){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                    count > 3 ? from[3] : 0};
#endif
}

INLINE void vector_store_first(float *to, Floats vector, int count)
{
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), vector);
#else
    /* In pieces, since AVX2's masked store is far slower on AMD. */
    const float *from = (const float *)&vector;
#pragma GCC unroll 4
    for (int piece = LANES; piece > 0; piece /= 2) {
        int at = count & (LANES - 1) & -(2 * piece); /* what the larger pieces took */
        if (count & piece)
            memcpy(to + at, from + at, piece * sizeof(float));
    }
#endif
}

/* The same for any `count` that is not negative, of which they take what a vector holds. */
INLINE Floats vector_load_some(const float *from, int64_t count)
{
    return count >= LANES ? vector_load(from) : vector_load_first(from, (int)count);
}

INLINE void vector_store_some(float *to, Floats vector, int64_t count)
{
    if (count >= LANES)
        vector_store(to, vector);
    else
        vector_store_first(to, vector, (int)count);
}

/* a * b + c, rounded once where the processor can. The compiler never fuses by itself. */
INLINE Floats vector_fma(Floats a, Floats b, Floats c)
{
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE Floats vector_pick(Int32s test, Floats yes, Floats no)
{
    return (Floats)((test & (Int32s)yes) | (~test & (Int32s)no));
}

/* Exchanges lanes whose positions differ by `distance`, a constant power of two. */
#define SWAP_FOUR(first, distance)                                                \
    (first) ^ (distance), ((first) + 1) ^ (distance), ((first) + 2) ^ (distance), \
        ((first) + 3) ^ (distance)
#if LANES == 16
#define SWAP_ALL(by) SWAP_FOUR(0, by), SWAP_FOUR(4, by), SWAP_FOUR(8, by), SWAP_FOUR(12, by)
#elif LANES == 8
#define SWAP_ALL(by) SWAP_FOUR(0, by), SWAP_FOUR(4, by)
#else
#define SWAP_ALL(by) SWAP_FOUR(0, by)
#endif
#if defined(__clang__)
#define vector_swap(vector, distance) __builtin_shufflevector(vector, vector, SWAP_ALL(distance))
#else
#define vector_swap(vector, distance) __builtin_shuffle(vector, (Int32s){SWAP_ALL(distance)})
#endif

#endif
