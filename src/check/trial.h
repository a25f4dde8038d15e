/* A trial runs one case on the CPU and on a device, from the same seed, and compares the results.
 */
#ifndef WICK_CHECK_TRIAL_H
#define WICK_CHECK_TRIAL_H

#include "tensor/launch.h"

enum { MOST_RESULTS = 24 };

typedef struct Trial {
    Device *device;
    DType dtype;
    int variant;
    uint64_t state; /* of its random numbers */

    /* A case sets these. */
    const char *name;
    int64_t roundings; /* how many may add up in an element; 0 if it must be exact */
    double unit;       /* the size of the terms that are rounded, if that is not 1 */
    Tensor *results[MOST_RESULTS];
    int result_count;
} Trial;

/* Computes something from the trial's dtype and variant, or nothing if those do not go together. */
typedef void Case(Trial *trial);

/* Fails with WK_ERROR_DEVICE, naming the first difference, unless the GPU `device` matches the
 * CPU and keeps within its memory. */
void trial_run(Case *run, Device *device, DType dtype, int variant, uint64_t seed);

/* A number from `low` to `high`, inclusive. */
int64_t trial_pick(Trial *trial, int64_t low, int64_t high);

/* Where values lie. Integers are rounded down, and unsigned ones wrap. */
typedef struct Range {
    double low, high;
    bool has_either_sign;
} Range;

/* Random values on the trial's device, in a random layout: permuted, offset, and with gaps. */
Tensor *trial_input(Trial *trial, Ints shape, DType dtype, Range range);

/* Has all the storage of `tensor` compared, since its gaps must not change either. Returns it. */
Tensor *trial_watch(Trial *trial, Tensor *tensor);

/* A watched tensor to write to. */
Tensor *trial_output(Trial *trial, Ints shape, DType dtype);

/* Submits a fused kernel's launch. Where the device lacks that kernel, nothing is compared. */
void trial_submit(Trial *trial, const Launch *launch);

#endif
