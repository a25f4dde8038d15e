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
    int64_t mark = temporaries_mark();
    const Value *directory = archive_directory(archive_open(input));
    const char *first =
        failed() || directory->length == 0 ? ".npy" : value_key_at(directory, 0)->text;
    const char *extension = strrchr(first, '.');
    bool is_array = extension && strcmp(extension, ".npy") == 0;
    temporaries_release(mark);
    return is_array;
}

Value *any_read(Input *input)
{
    Format format = format_of(input);
    switch (format) {
    case FORMAT_SAFETENSORS:
        return safetensors_read(input, &cpu_device);
    case FORMAT_NPY:
        return value_tensor(WK_VALUE_TENSOR, npy_read(input));
    case FORMAT_IDX:
    case FORMAT_GZIP:
        return value_tensor(WK_VALUE_TENSOR, idx_read(input));
    case FORMAT_ZIP:
    case FORMAT_OLD_CHECKPOINT:
        if (format == FORMAT_ZIP && holds_arrays(input))
            return npz_read(input);
        return checkpoint_read(input, &(wk_load_options){.device = WK_CPU});
    default:
        fail_format(input, "a file of tensors");
        return NULL;
    }
}
