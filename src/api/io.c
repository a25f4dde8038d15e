/* The functions of <wick/io.h>. */
#include <wick/io.h>

#include "api/value.h"
#include "io/any.h"
#include "io/checkpoint.h"
#include "io/idx.h"
#include "io/npy.h"
#include "io/safetensors.h"

static const wk_load_options load_defaults = {.size = sizeof load_defaults};

/* NULL after failing. */
static Input *take_file(const char *path)
{
    return take_pointer(path, "path") ? input_open(path) : NULL;
}

wk_status wk_save(wk_value value, const char *path)
{
    Call call;
    library_enter(&call, "save");
    Value *root = take_value(value, "value");
    Output *output = take_pointer(path, "path") ? output_open(path) : NULL;
    checkpoint_write(output, root);
    output_commit(output);
    return leave(&call);
}

wk_value wk_save_to_memory(wk_value value)
{
    Call call;
    library_enter(&call, "save");
    Output *output = output_in_memory();
    checkpoint_write(output, take_value(value, "value"));
    return (wk_value){leave_with(&call, output_take_bytes(output))};
}

void wk_load_options_init(wk_load_options *options, int64_t size)
{
    give_defaults(options, size, &load_defaults);
}

static Value *load(Input *input, const wk_load_options *given)
{
    wk_load_options options = load_defaults;
    take_options(&options, sizeof options, given);
    take_optional_device(options.device);
    return checkpoint_read(input, &options);
}

wk_value wk_load(const char *path, const wk_load_options *options)
{
    Call call;
    library_enter(&call, "load");
    return (wk_value){leave_with(&call, load(take_file(path), options))};
}

wk_value wk_load_from_memory(const void *data, int64_t bytes, const wk_load_options *options)
{
    Call call;
    library_enter(&call, "load");
    take_array(data, bytes, "data");
    Input *input = input_over(data, bytes, (FileName){"the data"});
    return (wk_value){leave_with(&call, load(input, options))};
}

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
    return (wk_value){leave_with(&call, safetensors_read(take_file(path), place))};
}

wk_value wk_load_safetensors_metadata(const char *path)
{
    Call call;
    library_enter(&call, "load_safetensors_metadata");
    return (wk_value){leave_with(&call, safetensors_read_metadata(take_file(path)))};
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
    return (wk_tensor){leave_with(&call, npy_read(take_file(path)))};
}

wk_value wk_load_npz(const char *path)
{
    Call call;
    library_enter(&call, "load_npz");
    return (wk_value){leave_with(&call, npz_read(take_file(path)))};
}

wk_tensor wk_load_idx(const char *path)
{
    Call call;
    library_enter(&call, "load_idx");
    return (wk_tensor){leave_with(&call, idx_read(take_file(path)))};
}

wk_value wk_load_any(const char *path)
{
    Call call;
    library_enter(&call, "load");
    return (wk_value){leave_with(&call, any_read(take_file(path)))};
}
