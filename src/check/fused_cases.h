/* A case for each fused kernel that devices have. */
#ifndef WICK_CHECK_FUSED_CASES_H
#define WICK_CHECK_FUSED_CASES_H

#include "check/trial.h"
#include "tensor/kernels.h"

/* It is run in float32, and must pass on a device that lacks the kernel too. */
typedef struct FusedCase {
    Case *run;
    int variants; /* 0 if there is no case */
} FusedCase;

FusedCase fused_case_of(Kernel kernel);

/* Both recurrent kernels. The variants are each CellKind, a layer too wide for a group, and one
 * too wide for a cluster. */
enum { RECURRENT_VARIANTS = 6 };
Case recurrent_case;

/* The kernels for a whole stack. The variants are each CellKind. */
Case recurrent_stack_case;

/* Watches `output`, and the gradients of `inputs`, which were tracked, under a random weight. */
void watch_with_gradients(Trial *trial, Tensor *output, Tensors inputs);

/* Makes a new tensor require a gradient, and returns it. */
Tensor *start_tracking(Tensor *input);

/* A trial_input of the trial's dtype, from -1 to 1, that requires a gradient. */
Tensor *tracked_input(Trial *trial, Ints shape);

/* For a device's generated kernels. */
Case bundle_case;

enum {
    SOFTMAX_VARIANTS = 7,
    ENTROPY_VARIANTS = 6,
    LAYER_NORM_VARIANTS = 3,
    ATTENTION_VARIANTS = 4
};
Case softmax_case, cross_entropy_case, layer_norm_case, attention_case; /* row_cases.c */

/* The variants are an activation, one whose input is kept, a gradient, a residual and dropout. */
enum { MATMUL_MAP_VARIANTS = 5 };
Case matmul_map_case;

#endif
