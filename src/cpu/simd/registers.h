/* Working on a block of vectors that stays in registers: its size, loops, loads and shuffles. */
#ifndef WICK_CPU_SIMD_REGISTERS_H
#define WICK_CPU_SIMD_REGISTERS_H

#include "cpu/isa.h"
#include "cpu/simd/vector.h"

/* A tile of a product takes three quarters of the registers, of which there are 32 or 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif
enum { TILE_COLUMNS = TILE_VECTORS * LANES };

/* A loop over registers. `count` must be a constant once the function is inlined. */
#if defined(__clang__)
#define UNROLL(i, count) _Pragma("clang loop unroll(full)") for (int i = 0; i < (count); i++)
#else
#define UNROLL(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#endif

/* vector_fma for a sum that a loop keeps. With only 16 registers, gcc would shuffle the sums of an
 * unrolled tile among them, and load factors twice; clang would reorder them until one spills. */
INLINE Floats vector_accumulate(Floats sum, Floats a, Floats b)
{
#if LANES == 8 && defined(__clang__)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
#elif LANES == 8
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
#else
    return vector_fma(a, b, sum);
#endif
}

INLINE void prefetch_address(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* For the jump to another short row, which no processor foresees. That row need not exist, and so
 * its address is worked out as an integer. */
INLINE void prefetch(const float *from, int64_t ahead)
{
    prefetch_address((uintptr_t)from + (uintptr_t)ahead * sizeof(float));
}

/* Shuffles are cheap only within each group of four lanes. */
typedef float Quad __attribute__((vector_size(16), aligned(4)));

#define ZIP_QUAD(at) at, LANES + at, at + 1, LANES + at + 1
#if LANES == 16
#define ZIP(at) ZIP_QUAD(at), ZIP_QUAD(at + 4), ZIP_QUAD(at + 8), ZIP_QUAD(at + 12)
#elif LANES == 8
#define ZIP(at) ZIP_QUAD(at), ZIP_QUAD(at + 4)
#else
#define ZIP(at) ZIP_QUAD(at)
#endif

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Int32s){__VA_ARGS__})
#endif

/* Lanes of two vectors: every other one from `at`, and those of both in turn from `at`. */
#define SKIP_FOUR(at) at, (at) + 2, (at) + 4, (at) + 6
#define WEAVE_FOUR(at) at, (at) + LANES, (at) + 1, (at) + LANES + 1
#if LANES == 16
#define SKIP(at) SKIP_FOUR(at), SKIP_FOUR((at) + 8), SKIP_FOUR((at) + 16), SKIP_FOUR((at) + 24)
#define WEAVE(at) WEAVE_FOUR(at), WEAVE_FOUR((at) + 2), WEAVE_FOUR((at) + 4), WEAVE_FOUR((at) + 6)
#elif LANES == 8
#define SKIP(at) SKIP_FOUR(at), SKIP_FOUR((at) + 8)
#define WEAVE(at) WEAVE_FOUR(at), WEAVE_FOUR((at) + 2)
#else
#define SKIP SKIP_FOUR
#define WEAVE WEAVE_FOUR
#endif

/* The lanes of `a` and then `b` that have even positions. For AVX2, gcc finds a slower way. */
INLINE Floats vector_evens(Floats a, Floats b)
{
#if LANES == 8
    return (Floats)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xD8);
#else
    return SHUFFLE(a, b, SKIP(0));
#endif
}

/* In each quad: a0 b0 a1 b1, and a2 b2 a3 b3. */
INLINE Floats vector_zip_low(Floats a, Floats b)
{
    return SHUFFLE(a, b, ZIP(0));
}

INLINE Floats vector_zip_high(Floats a, Floats b)
{
    return SHUFFLE(a, b, ZIP(2));
}

/* Given the lanes one by one, GCC would take apart the shuffles that made them. */
INLINE Quad vector_quad(Floats vector, int index UNUSED)
{
#if LANES == 16
    return index == 0   ? _mm512_castps512_ps128(vector)
           : index == 1 ? _mm512_extractf32x4_ps(vector, 1)
           : index == 2 ? _mm512_extractf32x4_ps(vector, 2)
                        : _mm512_extractf32x4_ps(vector, 3);
#elif LANES == 8
    return index ? _mm256_extractf128_ps(vector, 1) : _mm256_castps256_ps128(vector);
#else
    return vector;
#endif
}

INLINE Floats vector_from_quads(const Quad quads[LANES / 4])
{
#if LANES == 16
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(quads[1], quads[0])),
                              _mm256_set_m128(quads[3], quads[2]), 1);
#elif LANES == 8
    return _mm256_set_m128(quads[1], quads[0]);
#else
    return quads[0];
#endif
}

#endif
