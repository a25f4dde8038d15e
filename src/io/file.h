/* What reading and writing files share. */
#ifndef WICK_IO_FILE_H
#define WICK_IO_FILE_H

#include "tensor/tensor.h"

/* Numbers are little-endian in what wick writes, and tensors are written as they lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files need a little-endian machine");

/* Bytes move in chunks of this size, between which the call can be interrupted. */
enum { CHUNK_BYTES = 1 << 20 };

/* How messages speak of a file. */
typedef struct FileName {
    char text[256];
} FileName;

/* The path in quotes, without its beginning if that would crowd the cause out of a message. */
FileName file_name(const char *path);

/* These bracket a system call or other slow work, giving up the lock if the call may. They keep
 * errno. */
Call *begin_slow_work(void);
void end_slow_work(Call *detached);

/* `open`, which no signal interrupts and whose descriptor no other program inherits. Needs no lock.
 */
int open_descriptor(const char *path, int flags, int permissions);

/* Makes a folder and those above it, unless they exist. */
bool make_folder(const char *path);

/* Forgets the call's failure and gives its message without the call's name, for a fuller one. */
const char *take_cause(void);

/* Unsigned numbers of up to 8 bytes. */
uint64_t little_endian(const void *bytes, int size);
uint64_t big_endian(const void *bytes, int size);

/* The dtype that has `name` in a format's table of DTYPE_END names, or 0. */
DType dtype_named(const char *const *names, const char *name);

#endif
