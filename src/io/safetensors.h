/* The safetensors format: the length of a JSON header, that header, and the tensors' bytes. */
#ifndef WICK_IO_SAFETENSORS_H
#define WICK_IO_SAFETENSORS_H

#include "tensor/value.h"

/* Both are dicts, and `metadata` may be NULL. */
void safetensors_save(const Value *tensors, const Value *metadata, const char *path);

Value *safetensors_load(const char *path, Device *device);
Value *safetensors_load_metadata(const char *path);

#endif
