/* Scratch files. */
#ifndef WICK_TESTS_SUPPORT_SCRATCH_H
#define WICK_TESTS_SUPPORT_SCRATCH_H

#include <stdint.h>

/* Makes an empty folder the current one. The last one, and what is in it, is removed. */
void enter_empty_folder(void);

/* How many entries the current folder has. */
int count_files(void);

/* Gives back `path`. */
const char *write_file(const char *path, const void *data, int64_t bytes);

/* The contents of a file of up to 64 KB, valid until the next is read. `bytes` may be NULL. */
char *read_file(const char *path, int64_t *bytes);

#endif
