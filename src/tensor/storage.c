/* Allocating storages, and the table that finds one by its id. */
#include "tensor/storage.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "tensor/reads.h"
#include "tensor/recorder.h"

/* Small host data follows its Storage in the same block. */
enum { INLINE_OFFSET = 2 * MEMORY_ALIGNMENT, MOST_INLINE_BYTES = 1024 };
_Static_assert(sizeof(Storage) <= INLINE_OFFSET, "inline data would overlap the storage");

StorageEntry *storage_table;
static int64_t table_capacity;
static uint32_t table_count = 1;
static uint32_t first_free;

static void storage_clear(Object *object)
{
    Storage *storage = (Storage *)object;
    if (storage->recorder)
        storage->recorder->births[storage->birth].storage = NULL;
    if (storage->owner)
        host_ref_drop(storage->owner);
    else if (storage->token)
        storage->device->backend->free(storage);
    else if (storage->bytes > MOST_INLINE_BYTES)
        memory_free(storage->data);
    storage_table[storage->id].next_free = first_free;
    first_free = storage->id;
}

static const ObjectType storage_type = {.name = "a storage", .clear = storage_clear};

/* A storage with an id and no memory yet. */
static Storage *storage_start(Device *device, int64_t bytes, int64_t block_bytes)
{
    if (!first_free && !memory_grow(&storage_table, &table_capacity, (int64_t)table_count + 1,
                                    sizeof *storage_table))
        return NULL;
    Storage *storage = object_allocate(&storage_type, block_bytes);
    if (!storage)
        return NULL;
    uint32_t id = first_free ? first_free : table_count++;
    first_free = first_free ? storage_table[id].next_free : 0;
    storage_table[id].storage = storage;
    *storage = (Storage){.object = storage->object, .device = device, .bytes = bytes, .id = id};
    return storage;
}

static void register_birth(Storage *storage, Recorder *recorder)
{
    if (failed() || !memory_grow(&recorder->births, &recorder->birth_capacity,
                                 recorder->birth_count + 1, sizeof *recorder->births))
        return;
    storage->recorder = recorder;
    storage->birth = (int32_t)recorder->birth_count;
    recorder->births[recorder->birth_count++] = (struct Birth){storage, -1};
}

Storage *storage_new(Device *device, int64_t bytes)
{
    bool is_inline = device == &cpu_device && bytes <= MOST_INLINE_BYTES;
    Storage *storage = storage_start(device, bytes, INLINE_OFFSET + (is_inline ? bytes : 0));
    if (!storage)
        return NULL;
    if (is_inline)
        storage->data = (char *)storage + INLINE_OFFSET;
    else if (device == &cpu_device)
        storage->data = memory_allocate(bytes);
    else
        device->backend->allocate(storage);
    if (current_recorder())
        register_birth(storage, current_recorder());
    if (!failed())
        return storage;
    object_release(storage);
    return NULL;
}

Storage *storage_borrow(void *data, int64_t bytes, bool is_read_only, HostRef *owner)
{
    Storage *storage = storage_start(&cpu_device, bytes, sizeof *storage);
    if (!storage) {
        host_ref_drop(owner);
        return NULL;
    }
    storage->data = data;
    storage->owner = owner;
    storage->is_read_only = is_read_only;
    storage->foreign_writers = 1; /* even a read-only array may be a view of a writable one */
    return storage;
}

void storage_restamp(Storage *storage, uint64_t change)
{
    Recorder *recorder = current_recorder();
    if (recorder)
        recorder->restamp(recorder, storage);
    storage->stamp += change;
}

bool storage_check_writable(const Storage *storage)
{
    return !storage->is_read_only ||
           fail(WK_ERROR_STATE, "the tensor's memory is read-only; write to a clone of it");
}

void storage_write(Storage *storage, int64_t offset, const void *data, int64_t bytes)
{
    if (failed() || bytes == 0 || !storage_check_writable(storage))
        return;
    storage->version++;
    if (storage->device == &cpu_device)
        memmove(storage->data + offset, data, (size_t)bytes);
    else
        storage->device->backend->write(storage, offset, data, bytes);
}

uint64_t storage_reads;

void storage_read(Storage *storage, int64_t offset, void *data, int64_t bytes)
{
    storage_reads++;
    recorder_object("tries to read a tensor's value");
    if (current_recorder())
        fail(WK_ERROR_STATE, "a tensor's value cannot be read while a step is being recorded, "
                             "because a replay would not read it again; read it after the step");
    if (failed() || bytes == 0)
        return;
    if (storage->device == &cpu_device)
        memmove(data, storage->data + offset, (size_t)bytes);
    else
        storage->device->backend->read(storage, offset, data, bytes);
}
