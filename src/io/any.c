/* Choosing a file's reader by its contents. */
#include "io/any.h"

#include <string.h>

#include "io/checkpoint.h"
#include "io/format.h"
#include "io/idx.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/zip.h"

/* A checkpoint is a zip archive too, and has no such record. A .npz file may be empty. */
static bool holds_arrays(Input *input)
{
    const Value *directory = archive_directory(archive_open(input));
    if (failed() || directory->length == 0)
        return true;
    const char *extension = strrchr(value_key_at(directory, 0)->text, '.');
    return extension && strcmp(extension, ".npy") == 0;
}

Value *any_load(const char *path)
{
    Input *input = input_open(path);
    Format format = format_of(input);
    switch (format) {
    case FORMAT_SAFETENSORS:
        return safetensors_load(path, &cpu_device);
    case FORMAT_NPY:
        return value_tensor(WK_VALUE_TENSOR, npy_load(path));
    case FORMAT_IDX:
    case FORMAT_GZIP:
        return value_tensor(WK_VALUE_TENSOR, idx_load(path));
    case FORMAT_ZIP:
    case FORMAT_OLD_CHECKPOINT:
        if (format == FORMAT_ZIP && holds_arrays(input))
            return npz_load(path);
        return checkpoint_read(input_open(path), &(wk_load_options){.device = WK_CPU});
    default:
        fail_format(input, "a file of tensors");
        return NULL;
    }
}
