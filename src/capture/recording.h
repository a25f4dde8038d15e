/* A recording: the launches that a thread made, kept so that they can be run again with no checks,
 * no tape and no allocation. It keeps their storages alive, so a replay reads whatever those hold
 * by then and writes where the first run wrote. */
#ifndef WICK_CAPTURE_RECORDING_H
#define WICK_CAPTURE_RECORDING_H

#include "tensor/launch.h"

typedef struct Recording Recording;

/* Starts recording this thread's launches, which still run. The call holds the result, and the
 * thread retains it until recording_end. NULL after failing. */
Recording *recording_begin(void);

/* Stops recording, if this thread is. */
void recording_end(void);

void recording_replay(const Recording *recording);

#endif
