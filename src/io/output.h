/* Where a save goes: memory, or a file that appears at its path only once it is whole.
 *
 * The call holds an output. If the call ends before output_commit, nothing is left behind. Every
 * function accepts the NULL that opening gives after a failure. */
#ifndef WICK_IO_OUTPUT_H
#define WICK_IO_OUTPUT_H

#include "io/file.h"
#include "tensor/value.h"

typedef struct Output {
    Object object;
    FileName name;
    int64_t size;
    int64_t position;   /* the writer may move it back */
    int descriptor;     /* negative for memory */
    char *path;         /* where the file belongs, past any symbolic links */
    char *draft;        /* its path until then; NULL for memory and for streams such as pipes */
    const char *backup; /* the writer may say where the file that is replaced goes */
    char *buffer;       /* the bytes from `flushed` on; without a draft, all of them */
    int64_t capacity, flushed;
} Output;

Output *output_open(const char *path);

/* Adds to the end of a file, all at once when it is committed, or not at all if that fails. Only
 * a process that is killed can leave a part. */
Output *output_open_end(const char *path);

/* Writing to memory never gives up the lock. */
Output *output_in_memory(void);

/* Says that about so many bytes will be written, so that memory is allocated once. */
void output_expect(Output *output, int64_t bytes);

void output_write(Output *output, const void *data, int64_t bytes);

/* Writes the low `size` bytes, lowest first. */
void output_write_number(Output *output, uint64_t number, int size);

/* Writes the elements in row-major order. */
void output_write_tensor(Output *output, Tensor *tensor);

/* Hands a range of a storage to `write` chunk by chunk. Each is a copy, which stays the same even
 * if another thread is changing the storage. */
typedef void ChunkWriter(void *context, const void *data, int64_t bytes);
void write_storage(Storage *storage, int64_t offset, int64_t bytes, ChunkWriter *write,
                   void *context);

/* Puts the file at its path, unless the call has failed. */
void output_commit(Output *output);

/* Moves what was written to memory into a WK_VALUE_BYTES. */
Value *output_take_bytes(Output *output);

#endif
