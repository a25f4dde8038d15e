/* The processor's name, and the most arithmetic that it can do. */
#include "machine.h"

#include <stdio.h>

#include "base/platform.h"
#include "base/pool.h"
#include "cpu/isa.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

const char *machine_name(void)
{
    static char name[128] = "an unnamed processor";
    char line[256];
    FILE *file = fopen("/proc/cpuinfo", "r");
    while (file && fgets(line, sizeof line, file) &&
           sscanf(line, "model name : %127[^\n]", name) != 1)
        continue;
    if (file)
        fclose(file);
    return name;
}

enum { STEPS = 400000 };

/* Defines a function that keeps `chains` independent sums busy, and returns its operations. The
 * volatiles hide from the compiler that the sums are alike and unused. */
#define DEFINE_LOAD(name, attributes, Vector, chains, formula)                           \
    attributes static double name(void)                                                  \
    {                                                                                    \
        volatile Vector hidden = {0};                                                    \
        Vector sums[chains], a = hidden, b = hidden;                                     \
        _Pragma("GCC unroll 24") for (int i = 0; i < chains; i++) sums[i] = hidden;      \
        for (int step = 0; step < STEPS; step++) {                                       \
            _Pragma("GCC unroll 24") for (int i = 0; i < chains; i++) sums[i] = formula; \
        }                                                                                \
        _Pragma("GCC unroll 24") for (int i = 0; i < chains; i++) hidden = sums[i];      \
        return 2.0 * STEPS * chains * sizeof(Vector) / sizeof(float);                    \
    }

#if defined(__x86_64__)
DEFINE_LOAD(load_baseline, , __m128, 14, sums[i] * a + b)
DEFINE_LOAD(load_avx2, __attribute__((target("avx2,fma"))), __m256, 12,
            _mm256_fmadd_ps(a, b, sums[i]))
DEFINE_LOAD(load_avx512, __attribute__((target("avx512f"))), __m512, 24,
            _mm512_fmadd_ps(a, b, sums[i]))
#elif defined(__aarch64__)
DEFINE_LOAD(load_baseline, , float32x4_t, 24, vfmaq_f32(sums[i], a, b))
#else
typedef float Quad __attribute__((vector_size(16)));
DEFINE_LOAD(load_baseline, , Quad, 14, sums[i] * a + b)
#endif

static void run_load(void *operations, int64_t task, int lane UNUSED)
{
    static double (*const loads[ISA_COUNT])(void) = {ISA_VARIANTS(load, )};
    ((double *)operations)[task] = loads[current_isa]();
}

double machine_peak(void)
{
    double operations[MAX_THREADS], best = 0;
    int threads = pool_thread_count();
    for (int turn = 0; turn < 20; turn++) {
        int64_t start = platform_nanoseconds();
        pool_run(&(Work){run_load, operations, .tasks = threads, .lanes = threads});
        double rate = threads * operations[0] / (double)(platform_nanoseconds() - start);
        best = rate > best ? rate : best;
    }
    return best;
}
