/* A back end that is the GPUs' own, except in how it allocates. */
#include "check/fences.h"

#include "base/error.h"
#include "base/memory.h"
#include "gpu/gpu.h"
#include "tensor/storage.h"

enum { FENCE_BYTES = 1024, MOST_FENCES = 128 };

static _Thread_local struct {
    bool is_on;
    int count;
    Storage *storages[MOST_FENCES]; /* retained, since scratch memory would be gone by the end */
} fences;

/* A byte of a run of signalling NaNs. Arithmetic changes them and each storage has its own, so one
 * fence is not mended by what a kernel read from another. */
static uint8_t poison_at(int64_t offset, int storage_number)
{
    return (uint8_t)((UINT32_C(0x7FA00000) + (uint32_t)storage_number) >> offset % 4 * 8);
}

static bool allocate_fenced(Storage *storage)
{
    if (!fences.is_on || fences.count == MOST_FENCES)
        return gpu_backend.allocate(storage);
    int64_t bytes = storage->bytes += FENCE_BYTES;
    uint8_t *poison = memory_allocate(bytes);
    if (poison && gpu_backend.allocate(storage)) {
        for (int64_t i = 0; i < bytes; i++)
            poison[i] = poison_at(i, fences.count);
        gpu_backend.write(storage, 0, poison, bytes);
        fences.storages[fences.count++] = object_retain(storage);
    }
    memory_free(poison);
    storage->bytes -= FENCE_BYTES;
    return !failed();
}

void fences_begin(Device *device)
{
    static Backend fenced_backend;
    fenced_backend = gpu_backend;
    fenced_backend.allocate = allocate_fenced;
    device->backend = &fenced_backend;
    fences.is_on = true;
}

bool fences_end(Device *device)
{
    device->backend = &gpu_backend;
    fences.is_on = false;
    bool are_whole = true;
    while (fences.count > 0) {
        Storage *storage = fences.storages[--fences.count];
        uint8_t fence[FENCE_BYTES];
        if (!failed())
            gpu_backend.read(storage, storage->bytes, fence, FENCE_BYTES);
        for (int i = 0; i < FENCE_BYTES && !failed(); i++)
            are_whole &= fence[i] == poison_at(storage->bytes + i, fences.count);
        object_release(storage);
    }
    return are_whole;
}
