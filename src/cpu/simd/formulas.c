/* The formulas for float32, a vector at a time. */
#include "cpu/simd/math.h"
#include "cpu/simd/spans.h"

typedef UnalignedFloats value;

#define K(constant) vector_splat((float)(constant))
#if LANES == 8 /* gcc does not find this instruction by itself */
#define Pick(test, yes, no) _mm256_blendv_ps(no, yes, (Floats)(test))
#else
#define Pick vector_pick
#endif
#define All(test) (!vector_any(~(test)))
#define Flag(test) ((Floats)((test) & (Int32s)K(1)))
#define Abs vector_abs
#define Floor vector_floor
#define Ceil vector_ceil
#define Trunc vector_trunc
#define Round vector_round
#define Sqrt vector_sqrt
#define Exp vector_exp
#define Exp2 vector_exp2
#define Expm1 vector_expm1
#define Log vector_log
#define Log2 vector_log2
#define Log10 vector_log10
#define Log1p vector_log1p
#define Sin vector_sin
#define Cos vector_cos
#define Tan vector_tan
#define Asin vector_asin
#define Acos vector_acos
#define Atan vector_atan
#define Sinh vector_sinh
#define Cosh vector_cosh
#define Tanh vector_tanh
#define Erf vector_erf
#define Erfc vector_erfc
#define NormalPdf vector_normal_pdf
#define NormalCdf vector_normal_cdf
#define Atan2 vector_atan2
#define Pow vector_pow
#define Fmod vector_fmod
#define CopySign vector_copy_sign
#define AtLeast vector_at_least
#define AtMost vector_at_most

#define INTEGER SKIP_FORMULA
#define ANY REAL

#define REAL DEFINE_FORMULA
#include "tensor/formulas.def"
#undef REAL

static FormulaLoop *const loops[FORMULA_COUNT] = {
#define REAL LIST_FORMULA
#include "tensor/formulas.def"
};

static void apply(Formula formula, const Span *span)
{
    apply_in_vectors(loops[formula], span, 1, NULL);
}

const Float32Formulas ISA_NAME(float32_formulas) = {apply};
