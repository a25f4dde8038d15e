/* Running a step once, and keeping what it did. */
#ifndef WICK_CAPTURE_RECORD_H
#define WICK_CAPTURE_RECORD_H

#include "capture/capture.h"
#include "capture/recording.h"

typedef struct Recorded {
    List *outputs;
    Recording *recording; /* NULL if there is an obstacle */
    const char *obstacle; /* as for recorder_object */
} Recorded;

/* Whether a step gets a copy of this input, which may be NULL, and not the tensor itself. */
bool input_is_copied(const Tensor *input);

/* Calls `function` on `inputs` while recording. The call holds what this returns. */
Recorded record_step(StepFunction function, Tensors inputs);

#endif
