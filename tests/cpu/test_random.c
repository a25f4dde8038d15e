/* The random kernel against the stream as tensor/kernels.h describes it. */
#include <math.h>

#include "cpu/simd/random.h"
#include "support/kernels.h"

typedef struct Counter {
    uint32_t word[4];
} Counter;

static Counter philox(Counter x, uint64_t seed)
{
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    for (int round = 0; round < 10; round++) {
        uint64_t first = UINT64_C(0xD2511F53) * x.word[0],
                 second = UINT64_C(0xCD9E8D57) * x.word[2];
        x = (Counter){{(uint32_t)(second >> 32) ^ x.word[1] ^ key[0], (uint32_t)second,
                       (uint32_t)(first >> 32) ^ x.word[3] ^ key[1], (uint32_t)first}};
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
    return x;
}

/* The three of Random123. Only the first has a counter that the kernel can reach, so the others
 * vouch for the oracle above. */
INTERNAL_TEST(random_matches_the_published_known_answers)
{
    static const struct {
        Counter counter;
        uint64_t seed;
        Counter result;
    } answers[] = {
        {{{0, 0, 0, 0}}, 0, {{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}}},
        {{{UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX}},
         UINT64_MAX,
         {{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}}},
        {{{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}},
         0x299F31D0A4093822,
         {{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}}},
    };
    for (int i = 0; i < COUNT_OF(answers); i++) {
        Counter result = philox(answers[i].counter, answers[i].seed);
        assert_memory_equal(&result, &answers[i].result, sizeof result);
    }
    FOR_EACH_ISA {
        uint32_t words[GROUP_WORDS];
        ISA_TABLE(random_loops)->philox(words, 1, 0, 0);
        for (int64_t i = 0; i < 4; i++)
            assert_int_equal(words[i * GROUP_COUNTERS], answers[0].result.word[i]);
    }
}

typedef struct Case {
    Distribution distribution;
    Tensor *out;
    double a, b;
    uint64_t seed, position;
} Case;

static void run_case(void *context)
{
    const Case *test = context;
    Generator *generator = generator_new(test->seed);
    generator->position = test->position;
    run_random(test->distribution, test->out, generator, real(test->a), real(test->b));
}

static double expected_draw(const Case *test, int64_t i)
{
    bool is_narrow = test->out->dtype == WK_FLOAT32;
    uint64_t counter = test->position + (uint64_t)(is_narrow ? i / 64 * 16 + i % 16 : i);
    Counter x = philox((Counter){{(uint32_t)counter, (uint32_t)(counter >> 32)}}, test->seed);
    uint64_t first = x.word[0] | (uint64_t)x.word[1] << 32,
             second = x.word[2] | (uint64_t)x.word[3] << 32;
    int64_t own = is_narrow ? i / 16 % 4 : 0;
    double pair[2] = {(double)(first >> 11) * 0x1p-53, (double)(second >> 11) * 0x1p-53};
    for (int k = 0; is_narrow && k < 2; k++)
        pair[k] = (x.word[own / 2 * 2 + k] >> 8) * 0x1p-24;
    switch (test->distribution) {
    case DRAW_UNIFORM:
        return test->a + pair[own % 2] * (test->b - test->a);
    case DRAW_NORMAL:
        return test->a +
               test->b * sqrt(-2 * log(1 - pair[0])) * (own % 2 ? sin : cos)(2 * M_PI * pair[1]);
    case DRAW_BERNOULLI:
        return pair[own % 2] < test->a ? test->b : 0;
    default:
        return test->a + (double)(first % (uint64_t)(test->b - test->a));
    }
}

static void check_case(void *context)
{
    const Case *test = context;
    double tolerance = test->distribution != DRAW_NORMAL ? 0
                       : test->out->dtype == WK_FLOAT32  ? 4e-6
                                                         : 1e-14;
    for (int64_t i = 0; i < test->out->numel; i++)
        assert_near(value_at(test->out, i), expected_draw(test, i), tolerance);
}

/* The counter's low word wraps within each draw. */
INTERNAL_TEST(random_follows_the_stream)
{
    static const double parameters[][2] = {{-1, 1}, {0.5, 2}, {0.375, 1.5}, {-7, 1000}};
    for (int turn = 0; turn < 24; turn++) {
        Case test = {.distribution = (Distribution)(turn % 4),
                     .seed = (uint64_t)random_int(0, INT64_MAX / 2) * 5,
                     .position = (uint64_t)((random_int(1, 99) << 32) - random_int(1, 9))};
        test.a = parameters[test.distribution][0];
        test.b = parameters[test.distribution][1];
        DType dtype = test.distribution == DRAW_INTEGER ? WK_INT32
                      : turn / 4 % 2                    ? WK_FLOAT64
                                                        : WK_FLOAT32;
        test.out = random_layout(INTS(3, turn < 8 ? 3000 : random_int(0, 70)), dtype);
        check_every_way(run_case, check_case, &test, test.out);
    }
}

INTERNAL_TEST(random_draws_never_share_a_counter)
{
    Generator *generator = generator_new(1);
    run_random(DRAW_NORMAL, tensor_new(INTS(65), WK_FLOAT32, &cpu_device), generator, real(0),
               real(1));
    assert_int_equal(generator->position, 32);
    run_random(DRAW_NORMAL, tensor_new(INTS(5), WK_FLOAT64, &cpu_device), generator, real(0),
               real(1));
    assert_int_equal(generator->position, 37);
}

/* The range is one step of the dtype, so about half of the draws would round up. */
INTERNAL_TEST(random_uniform_never_reaches_its_upper_bound)
{
    FOR_EACH_ISA {
        for (DType dtype = WK_FLOAT16; dtype < DTYPE_END; dtype++) {
            Tensor *out = tensor_new(INTS(100), dtype, &cpu_device);
            run_random(DRAW_UNIFORM, out, generator_new(2), real(1),
                       real(1 + dtype_epsilon(dtype)));
            assert_same_bits(out, tensor_full(INTS(100), dtype, &cpu_device, real(1)));
        }
    }
}
