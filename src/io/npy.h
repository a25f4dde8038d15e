/* NumPy's .npy format: a header that is a Python dict, and the array's bytes. */
#ifndef WICK_IO_NPY_H
#define WICK_IO_NPY_H

#include "io/input.h"
#include "tensor/value.h"

void npy_save(Tensor *tensor, const char *path);
Tensor *npy_read(Input *input);

/* A zip archive of such files, as a dict. */
Value *npz_read(Input *input);

#endif
