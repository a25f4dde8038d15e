/* Instruction sets. Every file in simd/ is compiled once for each, and the best that the processor
 * has is chosen at run time, unless WICK_ISA names another. */
#ifndef WICK_CPU_ISA_H
#define WICK_CPU_ISA_H

#include "base/common.h"

enum { LINE_FLOATS = 16 }; /* of the cache */

#if defined(__x86_64__)
typedef enum Isa { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;
#define ISA_VARIANTS(name, prefix) prefix name##_baseline, prefix name##_avx2, prefix name##_avx512
#else
/* The baseline of aarch64 is NEON. */
typedef enum Isa { ISA_BASELINE, ISA_COUNT } Isa;
#define ISA_VARIANTS(name, prefix) prefix name##_baseline
#endif

/* A file in simd/ exports one constant table of functions, which its header declares with
 * ISA_DECLARE(Type, name) and which it defines as ISA_NAME(name). Kernels use ISA_TABLE(name). */
#define ISA_DECLARE(Type, name)             \
    extern const Type ISA_VARIANTS(name, ); \
    static const Type *const name##_variants[] UNUSED = {ISA_VARIANTS(name, &)}
#define ISA_TABLE(name) (name##_variants[current_isa])

#define ISA_PASTE(name, isa) name##_##isa
#define ISA_JOIN(name, isa) ISA_PASTE(name, isa)
#define ISA_NAME(name) ISA_JOIN(name, WICK_ISA)

/* Valid in kernels. */
extern Isa current_isa;

/* Sets current_isa if nothing has yet. Fails if WICK_ISA names one that the processor lacks. */
bool isa_choose(void);

bool isa_is_available(Isa isa);
const char *isa_name(Isa isa);

#endif
