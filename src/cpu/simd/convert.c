/* The conversion loops, written so that the compiler vectorises them. */
#include "cpu/simd/convert.h"

#include <math.h>

#include "cpu/simd/arithmetic.h"
#include "cpu/simd/registers.h"
#include "tensor/half.h"

/* At -O2, gcc vectorises only a loop that leaves no remainder; so the remainder gets its own. */
#define CONVERSION(name, From, To, expression)                                    \
    static void name(void *restrict to, const void *restrict from, int64_t count) \
    {                                                                             \
        int64_t whole = count & -(4 * LANES);                                     \
        for (int64_t i = 0; i < whole; i++) {                                     \
            From x = ((const From *)from)[i];                                     \
            ((To *)to)[i] = (To)(expression);                                     \
        }                                                                         \
        for (int64_t i = whole; i < count; i++) {                                 \
            From x = ((const From *)from)[i];                                     \
            ((To *)to)[i] = (To)(expression);                                     \
        }                                                                         \
    }

/* Larger floats are multiples of 256, and what real_to_integer makes of the rest is too. */
INLINE int32_t low_byte_of(float x)
{
    uint32_t is_small = -(uint32_t)((float_to_bits(x) & 0x7FFFFFFF) < float_to_bits(0x1p31F));
    return (int32_t)float_from_bits(float_to_bits(x) & is_small);
}

CONVERSION(bool_to_int64, uint8_t, int64_t, x != 0)
CONVERSION(uint8_to_int64, uint8_t, int64_t, x)
CONVERSION(int8_to_int64, int8_t, int64_t, x)
CONVERSION(int16_to_int64, int16_t, int64_t, x)
CONVERSION(int32_to_int64, int32_t, int64_t, x)

CONVERSION(int64_to_bool, int64_t, uint8_t, x != 0)
CONVERSION(int64_to_byte, int64_t, uint8_t, x)
CONVERSION(int64_to_int16, int64_t, int16_t, x)
CONVERSION(int64_to_int32, int64_t, int32_t, x)
CONVERSION(any_int64_to_float32, int64_t, float, x)
CONVERSION(int64_to_float64, int64_t, double, x)

CONVERSION(bool_to_float32, uint8_t, float, float_from_bits(-(uint32_t)(x != 0) & float_to_bits(1)))
CONVERSION(uint8_to_float32, uint8_t, float, x)
CONVERSION(bfloat16_to_float32, uint16_t, float, float_from_bfloat16(x))

CONVERSION(each_float32_to_bool, float, uint8_t, x != 0)
CONVERSION(float32_to_byte, float, uint8_t, low_byte_of(x))
CONVERSION(float32_to_int32, float, int32_t, real_to_int32(x))
CONVERSION(any_float32_to_int64, float, int64_t, real_to_integer(x))
CONVERSION(small_float32_to_int64, float, int64_t, (int32_t)x)
CONVERSION(each_float32_to_bfloat16, float, uint16_t, float_to_bfloat16(x))
CONVERSION(float32_to_float64, float, double, x)

CONVERSION(float64_to_bool, double, uint8_t, x != 0)
CONVERSION(float64_to_int32, double, int32_t, real_to_int32(x))
CONVERSION(float64_to_int64, double, int64_t, real_to_integer(x))
CONVERSION(float64_to_float32, double, float, x)
CONVERSION(float64_to_odd_float32, double, float, float_rounded_to_odd(x))

/* Few processors convert vectors of int64, but most integers fit int32. A piece in which one does
 * not is converted the slow way. */
enum { PIECE = 256 };

static void int64_to_float32(void *restrict to, const void *restrict from, int64_t count)
{
    typedef uint64_t Longs __attribute__((vector_size(sizeof(Floats)), aligned(8)));
    const int64_t *in = from;
    float *out = to;
    for (; count >= PIECE; count -= PIECE, in += PIECE, out += PIECE) {
        Longs bits = {0};
        for (int i = 0; i < PIECE; i += LANES) {
            Longs low = *(const Longs *)(in + i), high = *(const Longs *)(in + i + LANES / 2);
            bits |= (low - (uint64_t)INT32_MIN) | (high - (uint64_t)INT32_MIN);
            vector_store(out + i, TO_FLOATS((Int32s)vector_evens((Floats)low, (Floats)high)));
        }
        if (vector_any((Int32s)(bits >> 32) != 0))
            any_int64_to_float32(out, in, PIECE);
    }
    any_int64_to_float32(out, in, count);
}

static void float32_to_int64(void *restrict to, const void *restrict from, int64_t count)
{
    const float *in = from;
    int64_t *out = to;
    for (; count >= PIECE; count -= PIECE, in += PIECE, out += PIECE) {
        Int32s is_small = ~(Int32s){0};
        for (int i = 0; i < PIECE; i += LANES)
            is_small &= vector_abs(vector_load(in + i)) < 0x1p31F;
        (vector_any(~is_small) ? any_float32_to_int64 : small_float32_to_int64)(out, in, PIECE);
    }
    any_float32_to_int64(out, in, count);
}

/* AVX2 packs within each half of a vector, and the compiler would mend that after every step. */

static void float32_to_bool(void *restrict to, const void *restrict from, int64_t count)
{
    const float *in = from;
    uint8_t *out = to;
    int64_t i = 0;
#if LANES == 8
    for (; i + 4 * LANES <= count; i += 4 * LANES) {
        __m256i tests[4];
        UNROLL (j, 4)
            tests[j] = (__m256i)(vector_load(in + i + j * LANES) != 0);
        __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(tests[0], tests[1]),
                                           _mm256_packs_epi32(tests[2], tests[3]));
        bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        _mm256_storeu_si256((void *)(out + i), _mm256_abs_epi8(bytes));
    }
#endif
    each_float32_to_bool(out + i, in + i, count - i);
}

static void float32_to_bfloat16(void *restrict to, const void *restrict from, int64_t count)
{
    const float *in = from;
    uint16_t *out = to;
    int64_t i = 0;
#if LANES == 8
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        Floats x[] = {vector_load(in + i), vector_load(in + i + LANES)};
        __m256i halves[2];
        UNROLL (j, 2)
            halves[j] = (__m256i)(((Words)x[j] + 0x7FFF + ((Words)x[j] >> 16 & 1)) >> 16);
        _mm256_storeu_si256(
            (void *)(out + i),
            _mm256_permute4x64_epi64(_mm256_packus_epi32(halves[0], halves[1]), 0xD8));
        if (vector_any((Int32s)_mm256_cmp_ps(x[0], x[1], _CMP_UNORD_Q)))
            each_float32_to_bfloat16(out + i, in + i, 2 * LANES);
    }
#endif
    each_float32_to_bfloat16(out + i, in + i, count - i);
}

static void float16_to_float32(void *restrict to, const void *restrict from, int64_t count)
{
    const uint16_t *in = from;
    float *out = to;
    int64_t i = 0;
#if defined(__F16C__)
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(in + i))));
#elif defined(__aarch64__)
    for (; i + 4 <= count; i += 4)
        vst1q_f32(out + i, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(in + i))));
#endif
    for (; i < count; i++)
        out[i] = float_from_float16(in[i]);
}

static void float32_to_float16(void *restrict to, const void *restrict from, int64_t count)
{
    const float *in = from;
    uint16_t *out = to;
    int64_t i = 0;
#if defined(__F16C__)
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
    for (; i + 4 <= count; i += 4)
        vst1_u16(out + i, vreinterpret_u16_f16(vcvt_f16_f32(vld1q_f32(in + i))));
#endif
    for (; i < count; i++)
        out[i] = float_to_float16(in[i]);
}

static void float64_to_half(uint16_t *to, const double *from, int64_t count, Conversion *narrow)
{
    float staged[256];
    for (int64_t at = 0; at < count; at += COUNT_OF(staged)) {
        int64_t length = min_int(count - at, COUNT_OF(staged));
        float64_to_odd_float32(staged, from + at, length);
        narrow(to + at, staged, length);
    }
}

static void float64_to_float16(void *restrict to, const void *restrict from, int64_t count)
{
    float64_to_half(to, from, count, float32_to_float16);
}

static void float64_to_bfloat16(void *restrict to, const void *restrict from, int64_t count)
{
    float64_to_half(to, from, count, float32_to_bfloat16);
}

const Conversions ISA_NAME(conversions) = {{
    [WK_BOOL] = {[WK_INT64] = bool_to_int64, [WK_FLOAT32] = bool_to_float32},
    [WK_UINT8] = {[WK_INT64] = uint8_to_int64, [WK_FLOAT32] = uint8_to_float32},
    [WK_INT8] = {[WK_INT64] = int8_to_int64},
    [WK_INT16] = {[WK_INT64] = int16_to_int64},
    [WK_INT32] = {[WK_INT64] = int32_to_int64},
    [WK_INT64] = {[WK_BOOL] = int64_to_bool,
                  [WK_UINT8] = int64_to_byte,
                  [WK_INT8] = int64_to_byte,
                  [WK_INT16] = int64_to_int16,
                  [WK_INT32] = int64_to_int32,
                  [WK_FLOAT32] = int64_to_float32,
                  [WK_FLOAT64] = int64_to_float64},
    [WK_FLOAT16] = {[WK_FLOAT32] = float16_to_float32},
    [WK_BFLOAT16] = {[WK_FLOAT32] = bfloat16_to_float32},
    [WK_FLOAT32] = {[WK_BOOL] = float32_to_bool,
                    [WK_UINT8] = float32_to_byte,
                    [WK_INT8] = float32_to_byte,
                    [WK_INT32] = float32_to_int32,
                    [WK_INT64] = float32_to_int64,
                    [WK_FLOAT16] = float32_to_float16,
                    [WK_BFLOAT16] = float32_to_bfloat16,
                    [WK_FLOAT64] = float32_to_float64},
    [WK_FLOAT64] = {[WK_BOOL] = float64_to_bool,
                    [WK_INT32] = float64_to_int32,
                    [WK_INT64] = float64_to_int64,
                    [WK_FLOAT16] = float64_to_float16,
                    [WK_BFLOAT16] = float64_to_bfloat16,
                    [WK_FLOAT32] = float64_to_float32},
}};
