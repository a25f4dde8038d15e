/* Telling what a file is from its first bytes, so that the wrong one gets a useful message. */
#ifndef WICK_IO_FORMAT_H
#define WICK_IO_FORMAT_H

#include "io/input.h"

typedef enum Format {
    FORMAT_UNKNOWN,
    FORMAT_EMPTY,
    FORMAT_SAFETENSORS,
    FORMAT_NPY,
    FORMAT_ZIP,
    FORMAT_OLD_CHECKPOINT,
    FORMAT_PICKLE,
    FORMAT_IDX,
    FORMAT_GZIP,
    FORMAT_TAR,
    FORMAT_HDF5,
    FORMAT_GGUF,
    FORMAT_LFS_POINTER,
    FORMAT_MARKUP,
    FORMAT_JSON
} Format;

/* For a file or memory, which is left at its start. FORMAT_UNKNOWN if the call has failed. */
Format format_of(Input *input);

/* Fails, saying what the input is instead of `wanted`: "a safetensors file". */
bool fail_format(Input *input, const char *wanted);

#endif
