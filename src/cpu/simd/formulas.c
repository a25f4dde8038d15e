/* The formulas for float32, a vector at a time. */
#include "cpu/formulas.h"

#include "cpu/simd/math.h"

typedef UnalignedFloats value;

#define K(constant) vector_splat((float)(constant))
#define Pick vector_pick
#define Both(a, b) ((a) & (b))
#define Either(a, b) ((a) | (b))
#define Not(test) (~(test))
#define Flag(test) ((Floats)((test) & (Int32s)K(1)))
#define Abs vector_abs
#define Floor vector_floor
#define Ceil vector_ceil
#define Trunc vector_trunc
#define Round vector_round
#define Sqrt vector_sqrt
#define Exp vector_exp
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

#define INTEGER SKIP_FORMULA
#define ANY REAL

#define REAL DEFINE_FORMULA
#include "tensor/formulas.def"
#undef REAL

static FormulaLoop *const loops[FORMULA_COUNT] = {
#define REAL LIST_FORMULA
#include "tensor/formulas.def"
};

/* The loops count whole vectors, which keeps them small. A last partial one takes a second turn. */
static void apply(Formula formula, const Span *span)
{
    Floats held[MAX_FORMULA_INPUTS], last;
    Span vectors;
    for (int i = 0; i < span->input_count; i++) {
        if (span->steps[i] == 0)
            held[i] = vector_splat(*(const float *)span->inputs[i]);
        vectors.inputs[i] = span->steps[i] ? span->inputs[i] : &held[i];
        vectors.steps[i] = span->steps[i];
    }
    int rest = (int)(span->count & (LANES - 1));
    int64_t whole = span->count - rest;
    if (whole > 0) {
        vectors.out = span->out;
        vectors.count = whole / LANES;
        loops[formula](&vectors, NULL);
    }
    if (rest == 0)
        return;
    for (int i = 0; i < span->input_count; i++) {
        if (span->steps[i])
            held[i] = vector_load_first((const float *)span->inputs[i] + whole, rest);
        vectors.inputs[i] = &held[i];
    }
    vectors.out = &last;
    vectors.count = 1;
    loops[formula](&vectors, NULL);
    vector_store_first((float *)span->out + whole, last, rest);
}

const Float32Formulas ISA_NAME(float32_formulas) = {apply};
