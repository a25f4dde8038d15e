/* The formulas for float64, from the C library's functions. */
#include <math.h>

#include "cpu/formulas.h"

typedef double value;

#define K(constant) ((value)(constant))
#define Pick(test, yes, no) ((test) ? (yes) : (no))
#define Both(a, b) ((a) && (b))
#define Either(a, b) ((a) || (b))
#define Not(test) (!(test))
#define All(test) (test)
#define Flag(test) ((value)(test))
#define Abs fabs
#define Floor floor
#define Ceil ceil
#define Trunc trunc
#define Round rint
#define Sqrt sqrt
#define Exp exp
#define Exp2 exp2
#define Expm1 expm1
#define Log log
#define Log2 log2
#define Log10 log10
#define Log1p log1p
#define Sin sin
#define Cos cos
#define Tan tan
#define Asin asin
#define Acos acos
#define Atan atan
#define Sinh sinh
#define Cosh cosh
#define Tanh tanh
#define Erf erf
#define Erfc erfc
#define NormalPdf(x) (exp(-0.5 * (x) * (x)) * (M_2_SQRTPI * M_SQRT1_2 / 2))
#define NormalCdf(x) (0.5 * (1 + erf((x)*M_SQRT1_2)))
#define Atan2 atan2
#define Pow pow
#define Fmod fmod
#define CopySign copysign
#define AtLeast(x, bound) Pick((x) < (bound), bound, x)
#define AtMost(x, bound) Pick((x) > (bound), bound, x)

#define INTEGER SKIP_FORMULA
#define ANY REAL

#define REAL DEFINE_FORMULA
#include "tensor/formulas.def"
#undef REAL

static FormulaLoop *const loops[FORMULA_COUNT] = {
#define REAL LIST_FORMULA
#include "tensor/formulas.def"
};

void apply_float64(Formula formula, const Span *span)
{
    loops[formula](span, NULL);
}
