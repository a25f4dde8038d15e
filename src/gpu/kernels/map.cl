/* out = formula(a, b, c, d), in the words that tensor/formulas.def allows. */

#define Pick(test, yes, no) ((test) ? (yes) : (no))
#define Both(first, second) ((first) && (second))
#define Either(first, second) ((first) || (second))
#define Not(test) (!(test))
#define All(test) (test)
#define Flag(test) Pick(test, K(1), K(0))
#define AtLeast(x, bound) Pick((x) < (bound), bound, x)
#define AtMost(x, bound) Pick((x) > (bound), bound, x)

#if ARITHMETIC == WK_INT64

#define Negated(a) ((value)(0 - (uint64_t)(a)))
#define Abs(a) Pick((a) < 0, Negated(a), a)
#define Quotient(a, b) quotient(a, b, has_fault)
#define Rest(a, b) ((value)((a) - (uint64_t)Quotient(a, b) * (b)))

FUNCTION value quotient(value a, value b, bool *has_fault)
{
    *has_fault = *has_fault || b == 0;
    return b == -1 ? Negated(a) : a / (b == 0 ? 1 : b);
}

FUNCTION value Power(value base, value exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square)
        result *= bits & 1 ? square : 1;
    return (value)result;
}

#else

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
#define Erf erf
#define Erfc erfc
#define NormalPdf(x) (K(0.39894228040143268) * Exp(K(-0.5) * (x) * (x)))
#define NormalCdf(x) (K(0.5) * (K(1) + Erf((x) * K(0.70710678118654752))))
#define Atan2 atan2
#define Pow pow
#define Fmod fmod
#define CopySign copysign

/* Some drivers' never quite reaches 1, and gradients multiply the gap by the input. */
FUNCTION value Tanh(value a)
{
    return fabs(a) > K(ARITHMETIC == WK_FLOAT32 ? 10 : 20) ? copysign(K(1), a) : tanh(a);
}

#endif

FUNCTION value apply(int formula, value a, value b, value c, value d, bool *has_fault)
{
    switch (formula) {
        FORMULA_CASES
    }
    return a;
}

STAGE(map)(Memory out, Memory a, Memory b, Memory c, Memory d, LAST_PARAMETERS)
{
    enum { OUT, A, B, C, D };
    Count first = (Count)group_number() * GROUP_SPAN + item_in_group();
    Count places[SPECIAL_BATCH];
    value inputs[SPECIAL_BATCH][4];
    if (first >= ROWS || item_in_group() >= GROUP_SPAN)
        return;
    for (int i = 0; i < BATCH; i++) { /* without a branch, so that all the loads overlap */
        Place at = START_OF_ROW(first + i * GROUP_SIZE < ROWS ? first + i * GROUP_SIZE : first);
        places[i] = at.in[OUT];
        inputs[i][0] = OPERAND(a, A, at.in[A]);
        inputs[i][1] = OPERAND(b, B, at.in[B]);
        inputs[i][2] = OPERAND(c, C, at.in[C]);
        inputs[i][3] = OPERAND(d, D, at.in[D]);
    }
    for (int i = 0; i < BATCH && first + i * GROUP_SIZE < ROWS; i++) {
        bool has_fault = false;
        value result =
            apply(VARIANT, inputs[i][0], inputs[i][1], inputs[i][2], inputs[i][3], &has_fault);
        if (has_fault)
            report(fault, FAULT_ZERO_DIVISOR, OPERATION, 0, 0);
        store(out, DTYPE(OUT), places[i], has_fault ? K(0) : result);
    }
}
