/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) with a counter in each lane. */
#include "cpu/simd/random.h"

#include "cpu/simd/math.h"

typedef uint64_t Pairs __attribute__((vector_size(4 * LANES)));
typedef uint32_t UnalignedWords __attribute__((vector_size(4 * LANES), aligned(4)));

/* The low half of each pair times `factor`, in full. */
INLINE Pairs multiply_low(Pairs x, uint32_t factor)
{
#if defined(__AVX512F__)
    return (Pairs)_mm512_mul_epu32((__m512i)x, _mm512_set1_epi64(factor));
#elif defined(__AVX2__)
    return (Pairs)_mm256_mul_epu32((__m256i)x, _mm256_set1_epi64x(factor));
#elif defined(__x86_64__)
    return (Pairs)_mm_mul_epu32((__m128i)x, _mm_set1_epi64x(factor));
#elif defined(__aarch64__)
    return (Pairs)vmull_n_u32(vmovn_u64((uint64x2_t)x), factor);
#else
    return (x & UINT32_MAX) * factor;
#endif
}

/* Four words for each counter, each in the low half of a pair. The high halves are ignored, which
 * spares the rounds from packing their products. */
typedef struct State {
    Pairs word[4];
} State;

INLINE State philox_round(State state, uint32_t low_key, uint32_t high_key)
{
    Pairs first = multiply_low(state.word[0], 0xD2511F53);
    Pairs second = multiply_low(state.word[2], 0xCD9E8D57);
    return (State){{second >> 32 ^ (state.word[1] ^ low_key), second,
                    first >> 32 ^ (state.word[3] ^ high_key), first}};
}

static void philox(uint32_t *words, int64_t groups, uint64_t seed, uint64_t position)
{
    static const uint64_t evens[8] = {0, 2, 4, 6, 8, 10, 12, 14};
    Pairs counters;
    memcpy(&counters, evens, sizeof counters);
    counters += position;
    for (int64_t j = 0; j < groups * GROUP_COUNTERS; j += LANES, counters += LANES) {
        State even = {{counters, counters >> 32}}, odd = {{counters + 1, (counters + 1) >> 32}};
#pragma GCC unroll 10
        for (uint32_t round = 0; round < 10; round++) {
            uint32_t low_key = (uint32_t)seed + round * 0x9E3779B9;
            uint32_t high_key = (uint32_t)(seed >> 32) + round * 0xBB67AE85;
            even = philox_round(even, low_key, high_key);
            odd = philox_round(odd, low_key, high_key);
        }
        uint32_t *out = words + j / GROUP_COUNTERS * GROUP_WORDS + j % GROUP_COUNTERS;
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; i++)
            *(UnalignedWords *)(out + i * GROUP_COUNTERS) =
                (Words)((even.word[i] & UINT32_MAX) | odd.word[i] << 32);
    }
}

INLINE Floats uniform(const uint32_t *words)
{
    return __builtin_convertvector((Int32s)(*(const UnalignedWords *)words >> 8), Floats) *
           0x1p-24F;
}

/* The Box-Muller transform. */
static void draw_normal(float *out, const uint32_t *words, int64_t count, float mean, float scale)
{
    for (int64_t pair = 0; pair < count; pair += 2 * GROUP_COUNTERS) {
        for (int64_t i = pair; i < pair + GROUP_COUNTERS; i += LANES) {
            Floats radius = vector_sqrt(-2.0F * vector_log(1.0F - uniform(words + i)));
            Angle angle = angle_from_turns(uniform(words + i + GROUP_COUNTERS));
            vector_store(out + i, mean + scale * (radius * angle_cosine(angle)));
            vector_store(out + i + GROUP_COUNTERS, mean + scale * (radius * angle_sine(angle)));
        }
    }
}

static void draw(Distribution distribution, float *out, const uint32_t *words, int64_t groups,
                 float a, float b)
{
    int64_t count = groups * GROUP_WORDS;
    if (distribution == DRAW_NORMAL) {
        draw_normal(out, words, count, a, b);
    } else if (distribution == DRAW_UNIFORM) {
        for (int64_t i = 0; i < count; i += LANES) {
            Floats x = a + uniform(words + i) * (b - a);
            vector_store(out + i, vector_pick(x == b, vector_splat(a), x));
        }
    } else {
        for (int64_t i = 0; i < count; i += LANES)
            vector_store(out + i, (Floats)((uniform(words + i) < a) & (Int32s)vector_splat(b)));
    }
}

const RandomLoops ISA_NAME(random_loops) = {philox, draw};
