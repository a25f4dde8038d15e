/* The loops of KERNEL_OPTIMIZER. */
#ifndef WICK_CPU_SIMD_OPTIMIZER_H
#define WICK_CPU_SIMD_OPTIMIZER_H

#include "cpu/isa.h"
#include "tensor/fused.h"

/* One parameter's update, with all that depends on the step folded into the coefficients. */
typedef struct UpdatePlan {
    Update update;
    int64_t count;
    float *parameter;
    const float *grad;
    float *buffer, *mean, *square, *largest;
    float sign, coupled_decay;
    float kept; /* of the parameter, after decoupled decay */
    float rate, momentum, smoothing, eps;
    float grad_weight;   /* in the buffer, or in Adam's mean */
    float square_weight; /* 1 - smoothing */
    float root_scale;    /* Adam's correction of sqrt(v) */
    bool is_nesterov;
} UpdatePlan;

typedef struct UpdateLoops {
    void (*run)(const UpdatePlan *plan, int64_t begin, int64_t end);
} UpdateLoops;

ISA_DECLARE(UpdateLoops, update_loops);

#endif
