/* PyTorch's checkpoints: a pickle, and the bytes of the storages that it names. */
#ifndef WICK_IO_CHECKPOINT_H
#define WICK_IO_CHECKPOINT_H

#include <wick/io.h>

#include "io/input.h"
#include "io/output.h"

/* Writes the zip format. */
void checkpoint_write(Output *output, Value *root);

/* Reads the zip format or the older one from a file or memory. NULL after failing. */
Value *checkpoint_read(Input *input, const wk_load_options *options);

#endif
