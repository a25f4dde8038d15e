/* Moving elements between tensors, dtypes, devices and the host. Nothing here records gradients. */
#ifndef WICK_TENSOR_TRANSFER_H
#define WICK_TENSOR_TRANSFER_H

#include "tensor/tensor.h"

/* Copies `in`, which broadcasts to `out` and may have any dtype and device. */
void tensor_copy(Tensor *out, Tensor *in);

/* A contiguous copy. */
Tensor *tensor_duplicate(Tensor *tensor);

/* `tensor` itself if it is contiguous and of this dtype and device, else a copy that is. */
Tensor *tensor_contiguous(Tensor *tensor, DType dtype, Device *device);

/* A contiguous tensor in which every element is the number `value`. */
Tensor *tensor_full(Ints shape, DType dtype, Device *device, Tensor *value);

/* The int64 values 0 to `count` - 1. */
Tensor *tensor_positions(int64_t count, Device *device);

/* A contiguous tensor with a copy of `data`. */
Tensor *tensor_from_data(const void *data, Ints shape, DType dtype, Device *device);

/* Writes the elements to `data` in row-major order, as `dtype`. Waits for the device. */
void tensor_to_data(Tensor *tensor, void *data, DType dtype);

/* The value of a tensor with one element, or 0 after failing. */
double tensor_item(Tensor *tensor);
int64_t tensor_item_integer(Tensor *tensor);

#endif
