/* Writing to what cannot be replaced by renaming: a pipe, a device, or a file that has no name. */
#ifndef WICK_IO_STREAM_H
#define WICK_IO_STREAM_H

#include "base/common.h"

/* A descriptor, or -1 with errno set. It never waits, so a FIFO must have its reader already. Needs
 * no lock. */
int stream_open(const char *path);

/* Writes everything, unless the call fails or is interrupted. Returns an errno value, or 0. */
int stream_write(int descriptor, const char *data, int64_t bytes);

#endif
