/* Tensors as text for people. */
#ifndef WICK_IO_PRINT_H
#define WICK_IO_PRINT_H

#include <wick/format.h>

#include "tensor/tensor.h"

/* Does what wk_format describes, and returns the whole text's length. */
int64_t tensor_print(Tensor *tensor, const wk_format_options *options, char *text,
                     int64_t capacity);

#endif
