/* The formulas for int64, a vector at a time. This file is compiled with -fwrapv, so that its
 * arithmetic wraps. */
#include "cpu/simd/spans.h"

typedef int64_t value __attribute__((vector_size(sizeof(Int64s)), aligned(8)));

enum { INTEGERS = LANES / 2 };

INLINE value quotients(value a, value b, bool *faulted)
{
    value results = {0};
#pragma GCC unroll 8
    for (int i = 0; i < INTEGERS; i++) {
        if (b[i] == 0)
            *faulted = true;
        results[i] = b[i] == 0 || b[i] == -1 ? a[i] * b[i] : a[i] / b[i];
    }
    return results;
}

static int64_t power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    int64_t result = 1;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1) {
        result *= bits & 1 ? base : 1;
        base *= base;
    }
    return result;
}

static value powers(value bases, value exponents)
{
    for (int i = 0; i < INTEGERS; i++)
        bases[i] = power(bases[i], exponents[i]);
    return bases;
}

INLINE value pick(value test, value yes, value no)
{
    return (test & yes) | (~test & no);
}

#define K(constant) ((constant) + (value){0})
#define Pick(test, yes, no) pick((value)(test), yes, no)
#define Flag(test) (-(value)(test))
#define Abs(a) Pick((a) < 0, -(a), a)
#define AtLeast(x, bound) Pick((x) < (bound), bound, x)
#define AtMost(x, bound) Pick((x) > (bound), bound, x)
#define Quotient(a, b) quotients(a, b, faulted)
#define Rest(a, b) ((a)-Quotient(a, b) * (b))
#define Power powers

#define REAL SKIP_FORMULA
#define ANY INTEGER

#define INTEGER DEFINE_FORMULA
#include "tensor/formulas.def"
#undef INTEGER

static FormulaLoop *const loops[FORMULA_COUNT] = {
#define INTEGER LIST_FORMULA
#include "tensor/formulas.def"
};

static bool apply(Formula formula, const Span *span)
{
    bool faulted = false;
    apply_in_vectors(loops[formula], span, 2, &faulted);
    return !faulted;
}

typedef int8_t Bytes __attribute__((vector_size(sizeof(Int64s))));

/* The table is applied as a polynomial, in which XOR adds and AND multiplies. */
INLINE void look_up_some(const Bytes terms[4], char *out, const char *a, const char *b,
                         size_t count)
{
    Bytes first = {0}, second = {0};
    memcpy(&first, a, count);
    memcpy(&second, b, count);
    Bytes no_a = first == 0, no_b = second == 0;
    Bytes results = terms[0] ^ (no_a & terms[1]) ^ (no_b & (terms[2] ^ (no_a & terms[3])));
    memcpy(out, &results, count);
}

static void look_up(const int8_t table[4], char *out, const char *a, const char *b, int64_t count)
{
    Bytes none = {0}, both = none + table[3], only_b = none + table[2], only_a = none + table[1];
    const Bytes terms[] = {both, both ^ only_b, both ^ only_a, both ^ only_a ^ only_b ^ table[0]};
    int64_t at = 0;
    for (; count - at >= (int64_t)sizeof(Bytes); at += (int64_t)sizeof(Bytes))
        look_up_some(terms, out + at, a + at, b + at, sizeof(Bytes));
    look_up_some(terms, out + at, a + at, b + at, (size_t)(count - at));
}

const IntegerFormulas ISA_NAME(integer_formulas) = {apply, look_up};
