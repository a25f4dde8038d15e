/* Asking the processor which instruction sets it has. */
#include "cpu/isa.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

Isa current_isa = ISA_COUNT;

#if defined(__x86_64__)
#include <cpuid.h>

static const char *const names[ISA_COUNT] = {"baseline", "avx2", "avx512"};

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* The operating system must also save the wider registers, which XCR0 tells. */
bool isa_is_available(Isa isa)
{
    enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xE6 };
    unsigned eax, ebx, ecx, edx, saved;
    if (isa == ISA_BASELINE)
        return true;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
        return false;
    __asm__("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(ebx, bit_AVX2))
        return false;
    if (isa == ISA_AVX2)
        return has_all(saved, SAVES_AVX);
    return has_all(saved, SAVES_AVX512) &&
           has_all(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
}
#else
#if defined(__aarch64__)
static const char *const names[ISA_COUNT] = {"neon"};
#else
static const char *const names[ISA_COUNT] = {"baseline"};
#endif

bool isa_is_available(Isa isa)
{
    return isa == ISA_BASELINE;
}
#endif

const char *isa_name(Isa isa)
{
    return names[isa];
}

bool isa_choose(void)
{
    if (current_isa != ISA_COUNT)
        return true;
    Isa best = ISA_COUNT - 1;
    while (!isa_is_available(best))
        best--;
    const char *wanted = getenv("WICK_ISA");
    for (int isa = (int)best; isa >= 0; isa--) {
        if (!wanted || !wanted[0] || strcmp(wanted, names[isa]) == 0 ||
            (isa == ISA_BASELINE && strcmp(wanted, "baseline") == 0)) {
            current_isa = (Isa)isa;
            return true;
        }
    }
    return fail(WK_ERROR_DEVICE,
                "WICK_ISA is \"%s\", which this processor does not have; unset it, or use %s or "
                "baseline",
                wanted, names[best]);
}
