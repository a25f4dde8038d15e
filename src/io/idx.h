/* The IDX format of MNIST and its relatives: a dtype, a shape, and big-endian elements. */
#ifndef WICK_IO_IDX_H
#define WICK_IO_IDX_H

#include "io/input.h"

/* The file may be gzipped. */
Tensor *idx_read(Input *input);

#endif
