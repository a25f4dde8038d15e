/* The recorder that writes a recording as a step runs. */
#ifndef WICK_CAPTURE_LISTENER_H
#define WICK_CAPTURE_LISTENER_H

#include "capture/recording.h"

/* Values that the host put in a storage during the step. A first step copies them from `copy`. */
typedef struct Constant {
    uint32_t buffer, copy;
    int64_t version; /* of the storage, when they were copied */
} Constant;

typedef struct Listener {
    Recorder recorder;
    Recording *recording;
    ARRAY_OF(Constant) constants;
    uint32_t *outside; /* by storage id: one more than the index of its buffer, or 0 */
    int64_t outside_capacity;
} Listener;

/* Between these, the thread's work goes into `recording`, and `listener` must not move. */
void listener_start(Listener *listener, Recording *recording);
void listener_end(Listener *listener);

/* The index of the buffer for `storage`, which is added if need be. 0 after failing. */
uint32_t listener_buffer(Listener *listener, Storage *storage);

/* The same for a storage that the step has just made, and that a replay fills before it begins. */
uint32_t listener_input(Listener *listener, Storage *storage);

#endif
