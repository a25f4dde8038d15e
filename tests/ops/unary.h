/* Checking elementwise functions of one tensor. */
#ifndef WICK_TESTS_OPS_UNARY_H
#define WICK_TESTS_OPS_UNARY_H

#include "calls.h"

/* A function, what it should do to each element, and the range in which to try it. */
typedef struct Unary {
    wk_tensor (*function)(wk_tensor x);
    double (*definition)(double x);
    double low, high;
} Unary;

/* Compares each with its definition in every floating-point dtype, and checks its gradients. */
void check_unaries(const Unary *table, int count);

/* The derivative at each element of `x`. */
wk_tensor gradient_at(wk_tensor (*function)(wk_tensor x), wk_tensor x);

/* Defines default_NAME, which is wk_NAME with no options. */
#define WITH_DEFAULTS(name)                      \
    static wk_tensor default_##name(wk_tensor x) \
    {                                            \
        return wk_##name(x, NULL);               \
    }

#endif
