/* A storage is a run of bytes on one device, which any number of tensors may view. */
#ifndef WICK_TENSOR_STORAGE_H
#define WICK_TENSOR_STORAGE_H

#include "base/host.h"
#include "base/object.h"
#include "tensor/device.h"

struct Storage {
    Object object;
    Device *device;
    char *data;     /* on the CPU */
    uint64_t token; /* on other devices: the back end's own name for the memory */
    int64_t bytes;
    int64_t version;           /* counts writes, so that backward notices them */
    int64_t foreign_writers;   /* code that can write to it unseen, such as a NumPy array */
    HostRef *owner;            /* set if the memory is the host's */
    struct Saved *saved;       /* the first of its values that are saved for backward */
    struct Recorder *recorder; /* set while the step that made it is being recorded */
    uint64_t stamp;            /* see storage_restamp */
    int32_t birth;             /* its place among that recorder's */
    int32_t recordings;        /* how many of its references are those of recordings */
    uint32_t id;               /* how launches name it; never 0 */
    bool is_read_only;
};

/* Uninitialised memory. The caller owns the reference. NULL after failing. */
Storage *storage_new(Device *device, int64_t bytes);

/* The same over the host's memory. Takes over `owner`, even if it fails. */
Storage *storage_borrow(void *data, int64_t bytes, bool is_read_only, HostRef *owner);

typedef union StorageEntry {
    Storage *storage;
    uint32_t next_free;
} StorageEntry;

extern StorageEntry *storage_table;

/* The live storage with this id. */
static inline Storage *storage_from_id(uint32_t id)
{
    return storage_table[id].storage;
}

/* Copies bytes in or out; the range must lie within the storage. Reading fails while a step is
 * being recorded, since a replay could not repeat what the host does with the value. */
void storage_write(Storage *storage, int64_t offset, const void *data, int64_t bytes);
void storage_read(Storage *storage, int64_t offset, void *data, int64_t bytes);

/* Comes before a change to one of its tensors that would make a step launch something else. The
 * stamp moves by `change`, which is negated to undo one. */
void storage_restamp(Storage *storage, uint64_t change);

/* Fails if the storage is read-only. */
bool storage_check_writable(const Storage *storage);

#endif
