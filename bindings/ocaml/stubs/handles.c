/* Handles as OCaml values, which the collector releases at a pace set by their size. */
#include "binding.h"

#include <caml/custom.h>

enum {
    MEGABYTE = 1 << 20,
    BOOKKEEPING_BYTES = 256,
    /* Young tensors are collected after so much, while their memory is still in the cache. */
    LEAST_BUDGET = MEGABYTE,
    LEAST_SLACK = 16 * MEGABYTE
};

typedef struct Handle {
    uint64_t bits;
    int64_t generation; /* of a tensor; -1 for anything else */
    int64_t device_bytes;
} Handle;

static _Atomic int64_t generation, generation_size;
static _Atomic int64_t heap_bytes;   /* of OCaml's heap, with which a collection's cost grows */
static _Atomic int64_t device_bytes; /* of the tensors that OCaml holds on GPUs */
static _Atomic int64_t least_in_use; /* of wick's memory, since the last full collection */

static int64_t larger(int64_t first, int64_t second)
{
    return first > second ? first : second;
}

static void finalize(value block)
{
    Handle *handle = Data_custom_val(block);
    if (handle->generation == generation)
        generation_size--;
    device_bytes -= handle->device_bytes;
    wk_handle_release(handle->bits);
    *handle = (Handle){WK_ABSENT, -1, 0};
}

/* With no comparison and no serialisation, `=` and Marshal raise instead of using the bits. */
static struct custom_operations operations = {.identifier = "wick.handle", .finalize = finalize};

static value wrap(Handle handle, int64_t bytes)
{
    int64_t budget = larger(LEAST_BUDGET, heap_bytes / 2);
    value block = caml_alloc_custom(&operations, sizeof handle, BOOKKEEPING_BYTES + bytes, budget);
    *(Handle *)Data_custom_val(block) = handle;
    return block;
}

uint64_t handle_bits(value handle)
{
    return ((const Handle *)Data_custom_val(handle))->bits;
}

value wrap_object(uint64_t bits)
{
    return wrap((Handle){bits, -1, 0}, 0);
}

value wrap_tensor(wk_tensor tensor)
{
    wk_tensor_info info = {.size = sizeof info};
    if (tensor.bits == WK_ABSENT || wk_describe(tensor, &info) != WK_OK)
        return wrap_object(tensor.bits);
    /* A slice costs less than its storage, and an expanded tensor less than its elements. */
    int64_t element = wk_dtype_size(info.dtype);
    int64_t bytes =
        info.numel < info.storage_bytes / element ? info.numel * element : info.storage_bytes;
    generation_size++;
    Handle handle = {tensor.bits, generation, info.device == WK_CPU ? 0 : bytes};
    device_bytes += handle.device_bytes;
    return wrap(handle, bytes);
}

uint64_t retained(uint64_t bits)
{
    return bits != WK_ABSENT && wk_handle_retain(bits) == WK_OK ? bits : WK_ABSENT;
}

value share_object(uint64_t bits)
{
    return wrap_object(retained(bits));
}

value share_tensors(const wk_tensor *tensors, int64_t count)
{
    CAMLparam0();
    CAMLlocal3(list, item, cell);
    list = Val_emptylist;
    for (int64_t i = count - 1; i >= 0; i--) {
        item = wrap_tensor((wk_tensor){retained(tensors[i].bits)});
        cell = caml_alloc_tuple(2);
        Store_field(cell, 0, item);
        Store_field(cell, 1, list);
        list = cell;
    }
    CAMLreturn(list);
}

void start_generation(void)
{
    generation++;
    generation_size = 0;
}

CAMLprim value wick_generation_size(value unit UNUSED)
{
    return Val_long(generation_size);
}

CAMLprim value wick_release(value handle)
{
    finalize(handle);
    return Val_unit;
}

CAMLprim value wick_is_defined(value handle)
{
    return Val_bool(handle_bits(handle) != WK_ABSENT);
}

CAMLprim value wick_note_heap_size(value words)
{
    heap_bytes = Bsize_wsize(Long_val(words));
    return Val_unit;
}

/* A small tensor can hold a large graph, and a module its parameters, which their sizes do not
 * tell. So it is time to collect when wick's memory has doubled, or used half the room it had. */
CAMLprim value wick_memory_has_grown(value just_collected)
{
    wk_memory_usage usage = {.size = sizeof usage};
    if (wk_get_memory_usage(&usage) != WK_OK)
        return Val_false;
    int64_t in_use = usage.in_use + device_bytes;
    if (Bool_val(just_collected) || in_use < least_in_use)
        least_in_use = in_use;
    int64_t least = least_in_use, growth = in_use - least;
    return Val_bool(growth > larger(least, larger(LEAST_SLACK, heap_bytes)) ||
                    growth > usage.limit - usage.in_use);
}
