/* The safetensors format: the length of a JSON header, that header, and the tensors' bytes. */
#ifndef WICK_IO_SAFETENSORS_H
#define WICK_IO_SAFETENSORS_H

#include "io/input.h"
#include "tensor/value.h"

/* Both are dicts, and `metadata` may be NULL. */
void safetensors_save(const Value *tensors, const Value *metadata, const char *path);

Value *safetensors_read(Input *input, Device *device);
Value *safetensors_read_metadata(Input *input);

#endif
