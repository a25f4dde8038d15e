/* Comparing a fused kernel with its plain twin, which float64 takes. */
#ifndef WICK_TESTS_TWINS_H
#define WICK_TESTS_TWINS_H

#include "ops/layer.h"
#include "support/kernels.h"

enum { MOST_INPUTS = 5 };

typedef struct Problem Problem;
struct Problem {
    /* Gives a value to differentiate, and maybe more to compare. */
    Results (*compute)(const Problem *problem, Tensor *const *inputs);
    Tensor *inputs[MOST_INPUTS]; /* float32, or NULL */
    int differentiated;          /* how many of them, from the first */
    int64_t kernel[2], stride[2], padding[2], dilation[2], groups;
    int64_t option;
    bool flag;
    bool is_second_order;
    Tensor *grad; /* made on first use */
};

/* Compares results and gradients with each instruction set, and with one thread and three. */
void check(Problem problem);

void fail_every_allocation(Problem problem);

/* Strided float32 values from -1 to 1. */
static inline Tensor *values(Ints shape)
{
    return random_strided(shape, WK_FLOAT32, -1, 1);
}

/* Puts NaN and infinities in a few places. */
Tensor *spoiled(Tensor *tensor);

#endif
