/* A captured step: a function, and the recordings that can stand for calls of it. */
#ifndef WICK_CAPTURE_CAPTURE_H
#define WICK_CAPTURE_CAPTURE_H

#include "tensor/list.h"

/* A step runs within the current call, which it may fail or suspend. It returns its outputs, which
 * the call holds, and leaves what else it makes to the call's temporaries. Inputs and outputs may
 * be NULL. */
typedef List *StepCall(void *context, Tensors inputs);

typedef struct StepFunction {
    StepCall *call;
    void *context;
} StepFunction;

typedef struct Capture Capture;
extern const ObjectType capture_type;

/* A capture that the call holds, or NULL after failing. It gives `call` its own copy of `context`,
 * which has `bytes`, and takes over `owned`, which may be NULL. */
Capture *capture_new(StepCall *call, const void *context, int64_t bytes, HostRef *owned);

/* See wk_capture_call. */
List *capture_call(Capture *capture, Tensors inputs, int64_t variant);

/* How many of its calls have been replays. */
int64_t capture_replays(const Capture *capture);

#endif
