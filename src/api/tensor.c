/* The functions of <wick/tensor.h> that describe dtypes, devices, tensors, lists and generators. */
#include <string.h>

#include "api/api.h"
#include "autograd/tape.h"
#include "gpu/gpu.h"
#include "tensor/generator.h"
#include "tensor/list.h"
#include "tensor/recorder.h"

const char *wk_dtype_name(wk_dtype dtype)
{
    return dtype_is_valid(dtype) ? dtype_name((DType)dtype) : NULL;
}

int64_t wk_dtype_size(wk_dtype dtype)
{
    return dtype_is_valid(dtype) ? dtype_size((DType)dtype) : 0;
}

wk_status wk_promote_types(wk_dtype first, wk_dtype second, wk_dtype *result)
{
    Call call;
    library_enter(&call, "promote_types");
    DType promoted = dtype_promote(take_dtype(first, "first"), take_dtype(second, "second"));
    if (take_pointer(result, "result"))
        *result = promoted;
    return leave(&call);
}

wk_status wk_set_default_dtype(wk_dtype dtype)
{
    Call call;
    library_enter(&call, "set_default_dtype");
    DType chosen = take_dtype(dtype, "dtype");
    if (!dtype_is_float(chosen))
        fail(WK_ERROR_TYPE, "the default dtype must be floating point, not %s", dtype_name(chosen));
    if (!failed() && default_dtype != chosen) {
        default_dtype = chosen;
        recordings_expire();
    }
    return leave(&call);
}

wk_status wk_get_default_dtype(wk_dtype *dtype)
{
    Call call;
    library_enter(&call, "get_default_dtype");
    if (take_pointer(dtype, "dtype"))
        *dtype = default_dtype;
    return leave(&call);
}

wk_status wk_device_parse(const char *name, wk_device *device)
{
    Call call;
    library_enter(&call, "device");
    if (take_pointer(name, "name") && take_pointer(device, "device")) {
        wk_device named = strcmp(name, "auto") == 0 ? gpu_best() : device_parse(name);
        if (!failed())
            *device = named;
    }
    return leave(&call);
}

const char *wk_device_kind_name(wk_device device)
{
    return device_kind_name(device);
}

wk_status wk_synchronize(wk_device device)
{
    Call call;
    library_enter(&call, "synchronize");
    Device *opened = device_open(device);
    if (opened != &cpu_device)
        opened->backend->wait(opened);
    return leave(&call);
}

wk_status wk_describe(wk_tensor tensor, wk_tensor_info *info)
{
    Call call;
    library_enter(&call, "describe");
    const Tensor *input = take_tensor(tensor, "tensor");
    wk_tensor_info facts = {.dtype = input->dtype,
                            .device = device_of(input)->id,
                            .ndim = input->ndim,
                            .numel = input->numel,
                            .offset = input->offset,
                            .storage = input->storage->id,
                            .storage_bytes = input->storage->bytes,
                            .version = input->storage->version,
                            .is_contiguous = input->is_contiguous,
                            .requires_grad = requires_grad(input),
                            .is_leaf = is_leaf(input)};
    for (int dim = 0; dim < input->ndim; dim++) {
        facts.shape[dim] = input->shape[dim];
        facts.strides[dim] = input->strides[dim];
    }
    give_struct(info, &facts, sizeof facts, "info");
    return leave(&call);
}

wk_status wk_size(wk_tensor tensor, int64_t dim, int64_t *size)
{
    Call call;
    library_enter(&call, "size");
    const Tensor *input = take_tensor(tensor, "tensor");
    if (input->ndim == 0)
        fail(WK_ERROR_INDEX, "dimension %" PRId64 " was asked for, but the tensor has none", dim);
    int wrapped = dim_wrap(dim, input->ndim);
    if (take_pointer(size, "size"))
        *size = input->shape[wrapped];
    return leave(&call);
}

wk_status wk_list_size(wk_list list, int64_t *size)
{
    Call call;
    library_enter(&call, "list_size");
    const List *found = handle_resolve(list.bits, &list_type, "list");
    if (take_pointer(size, "size"))
        *size = found->count;
    return leave(&call);
}

wk_status wk_list_items(wk_list list, const wk_tensor **items, int64_t *count)
{
    Call call;
    library_enter(&call, "list_items");
    List *found = handle_resolve(list.bits, &list_type, "list");
    if (take_pointer(items, "items") && take_pointer(count, "count") && list_handles(found)) {
        *items = found->handles;
        *count = found->count;
    }
    return leave(&call);
}

wk_status wk_list_append(wk_list list, wk_tensor tensor)
{
    Call call;
    library_enter(&call, "list_append");
    List *found = handle_resolve(list.bits, &list_type, "list");
    if (found && found->handles)
        fail(WK_ERROR_STATE, "the list has lent out its items, so it can no longer grow");
    list_append(found, take_optional_tensor(tensor, "tensor"));
    return leave(&call);
}

wk_tensor wk_list_at(wk_list list, int64_t index)
{
    Call call;
    library_enter(&call, "list_at");
    const List *found = handle_resolve(list.bits, &list_type, "list");
    return (wk_tensor){leave_with(&call, list_at(found, index))};
}

wk_generator wk_generator_new(int64_t seed)
{
    Call call;
    library_enter(&call, "generator_new");
    return (wk_generator){leave_with(&call, generator_new((uint64_t)seed))};
}

wk_generator wk_default_generator(void)
{
    Call call;
    library_enter(&call, "default_generator");
    return (wk_generator){leave_with(&call, generator_or_default(NULL))};
}

static Generator *take_generator(wk_generator generator)
{
    return generator_or_default(take_optional_object(generator.bits, &generator_type, "generator"));
}

wk_status wk_generator_get_state(wk_generator generator, int64_t *seed, int64_t *position)
{
    Call call;
    library_enter(&call, "generator_get_state");
    const Generator *found = take_generator(generator);
    if (take_pointer(seed, "seed") && take_pointer(position, "position")) {
        *seed = (int64_t)found->seed;
        *position = (int64_t)found->position;
    }
    return leave(&call);
}

wk_status wk_generator_set_state(wk_generator generator, int64_t seed, int64_t position)
{
    Call call;
    library_enter(&call, "generator_set_state");
    Generator *found = take_generator(generator);
    recorder_object("seeds a random generator");
    if (!failed()) {
        found->seed = (uint64_t)seed;
        found->position = (uint64_t)position;
    }
    return leave(&call);
}

wk_status wk_manual_seed(int64_t seed)
{
    return wk_generator_set_state((wk_generator){WK_ABSENT}, seed, 0);
}
