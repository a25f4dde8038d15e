/* The elementwise formulas, as loops over consecutive values of an arithmetic type. */
#ifndef WICK_CPU_FORMULAS_H
#define WICK_CPU_FORMULAS_H

#include "cpu/isa.h"
#include "tensor/dtype.h"
#include "tensor/kernels.h"

/* `out` may coincide with an input. */
typedef struct Span {
    void *out;
    int64_t count;
    int input_count;
    const void *inputs[MAX_FORMULA_INPUTS];
    int64_t steps[MAX_FORMULA_INPUTS]; /* 1, or 0 if the input is one value */
} Span;

typedef struct Float32Formulas {
    void (*apply)(Formula formula, const Span *span);
} Float32Formulas;

typedef struct IntegerFormulas {
    bool (*apply)(Formula formula, const Span *span);

    /* For truth values in bytes: out[i] = table[a[i] + 2 * b[i]]. */
    void (*look_up)(const int8_t table[4], char *out, const char *a, const char *b, int64_t count);
} IntegerFormulas;

ISA_DECLARE(Float32Formulas, float32_formulas);
ISA_DECLARE(IntegerFormulas, integer_formulas);
void apply_float64(Formula formula, const Span *span);

/* Returns false if an integer was divided by zero. */
static inline bool formula_apply(Formula formula, DType arithmetic, const Span *span)
{
    if (arithmetic == WK_INT64)
        return ISA_TABLE(integer_formulas)->apply(formula, span);
    if (arithmetic == WK_FLOAT32)
        ISA_TABLE(float32_formulas)->apply(formula, span);
    else
        apply_float64(formula, span);
    return true;
}

/* out = formula(a, b), for a formula that cannot fault. */
static inline void formula_combine(Formula formula, DType arithmetic, void *out, const void *a,
                                   const void *b, int64_t count)
{
    formula_apply(formula, arithmetic, &(Span){out, count, 2, {a, b}, {1, 1}});
}

/* The formulas that take less time than a loop's own steps, and so go several values to a turn. */
#define IS_LIGHT(formula)                                                                       \
    ((formula) <= FORMULA_ADDCMUL || ((formula) >= FORMULA_WHERE && (formula) <= FORMULA_GE) || \
     (formula) == FORMULA_RELU || (formula) == FORMULA_RELU_GRAD)

/* Defines formula_NAME and loop_NAME, given the type `value` and the words that the body uses. A
 * body may note a fault in `*faulted`. Inputs that a formula does not have are never read. */
#define DEFINE_FORMULA(name, arity, ...)                                                          \
    static inline __attribute__((always_inline)) value formula_##name(                            \
        value a, value b UNUSED, value c UNUSED, value d UNUSED, bool *faulted UNUSED)            \
    {                                                                                             \
        __VA_ARGS__                                                                               \
    }                                                                                             \
    static void loop_##name(const Span *span, bool *faulted)                                      \
    {                                                                                             \
        value *out = span->out, *end = out + span->count;                                         \
        const value *a = span->inputs[0], *b = span->inputs[(arity) > 1];                         \
        const value *c = span->inputs[2 * ((arity) > 2)], *d = span->inputs[3 * ((arity) > 3)];   \
        int64_t a_step = span->steps[0], b_step = span->steps[(arity) > 1];                       \
        int64_t c_step = span->steps[2 * ((arity) > 2)], d_step = span->steps[3 * ((arity) > 3)]; \
        while (IS_LIGHT(FORMULA_##name) && end - out >= 4) {                                      \
            _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++)                                   \
            {                                                                                     \
                out[i] = formula_##name(a[i * a_step], b[i * b_step], c[i * c_step],              \
                                        d[i * d_step], faulted);                                  \
            }                                                                                     \
            out += 4, a += 4 * a_step, b += 4 * b_step, c += 4 * c_step, d += 4 * d_step;         \
        }                                                                                         \
        for (; out < end; out++, a += a_step, b += b_step, c += c_step, d += d_step)              \
            *out = formula_##name(*a, *b, *c, *d, faulted);                                       \
    }

typedef void FormulaLoop(const Span *span, bool *faulted);

#define LIST_FORMULA(name, ...) [FORMULA_##name] = loop_##name,
#define SKIP_FORMULA(...)

#endif
