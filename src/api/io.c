/* The functions of <wick/io.h>. */
#include <wick/io.h>

#include "api/value.h"
#include "io/idx.h"
#include "io/npy.h"
#include "io/safetensors.h"

wk_status wk_save_safetensors(wk_value tensors, wk_value metadata, const char *path)
{
    Call call;
    library_enter(&call, "save_safetensors");
    const Value *named = take_dict(tensors, "tensors");
    const Value *notes = metadata.bits == WK_ABSENT ? NULL : take_dict(metadata, "metadata");
    if (take_pointer(path, "path"))
        safetensors_save(named, notes, path);
    return leave(&call);
}

wk_value wk_load_safetensors(const char *path, wk_device device)
{
    Call call;
    library_enter(&call, "load_safetensors");
    Device *place = device ? device_open(device) : &cpu_device;
    Value *tensors = take_pointer(path, "path") ? safetensors_load(path, place) : NULL;
    return (wk_value){leave_with(&call, tensors)};
}

wk_value wk_load_safetensors_metadata(const char *path)
{
    Call call;
    library_enter(&call, "load_safetensors_metadata");
    Value *metadata = take_pointer(path, "path") ? safetensors_load_metadata(path) : NULL;
    return (wk_value){leave_with(&call, metadata)};
}

wk_status wk_save_npy(wk_tensor tensor, const char *path)
{
    Call call;
    library_enter(&call, "save_npy");
    Tensor *saved = take_tensor(tensor, "tensor");
    if (take_pointer(path, "path"))
        npy_save(saved, path);
    return leave(&call);
}

wk_tensor wk_load_npy(const char *path)
{
    Call call;
    library_enter(&call, "load_npy");
    return (wk_tensor){leave_with(&call, take_pointer(path, "path") ? npy_load(path) : NULL)};
}

wk_tensor wk_load_idx(const char *path)
{
    Call call;
    library_enter(&call, "load_idx");
    return (wk_tensor){leave_with(&call, take_pointer(path, "path") ? idx_load(path) : NULL)};
}
