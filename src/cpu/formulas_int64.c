/* The formulas for int64. This file is compiled with -fwrapv, so that its arithmetic wraps. */
#include "cpu/formulas.h"

typedef int64_t value;

static value quotient(value a, value b, bool *faulted)
{
    if (b == 0)
        *faulted = true;
    return b == 0 || b == -1 ? a * b : a / b;
}

static value power(value base, value exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    value result = 1;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1) {
        result *= bits & 1 ? base : 1;
        base *= base;
    }
    return result;
}

#define K(constant) ((value)(constant))
#define Pick(test, yes, no) ((test) ? (yes) : (no))
#define Both(a, b) ((a) && (b))
#define Either(a, b) ((a) || (b))
#define Not(test) (!(test))
#define Flag(test) ((value)(test))
#define Abs(a) ((a) < 0 ? -(a) : (a))
#define Quotient(a, b) quotient(a, b, faulted)
#define Rest(a, b) ((a)-Quotient(a, b) * (b))
#define Power power

#define REAL SKIP_FORMULA
#define ANY INTEGER

#define INTEGER DEFINE_FORMULA
#include "tensor/formulas.def"
#undef INTEGER

static FormulaLoop *const loops[FORMULA_COUNT] = {
#define INTEGER LIST_FORMULA
#include "tensor/formulas.def"
};

bool apply_int64(Formula formula, const Span *span)
{
    bool faulted = false;
    loops[formula](span, &faulted);
    return !faulted;
}
