/* A run of bytes to read: a file, the caller's memory, or what another input unpacks to.
 *
 * The call holds an input, and closes it when it ends. */
#ifndef WICK_IO_INPUT_H
#define WICK_IO_INPUT_H

#include "io/file.h"

typedef struct Input Input;
struct Input {
    Object object;
    FileName name;
    int64_t size;
    int64_t position; /* in a file or in memory, the reader may move it */

    /* Gets up to a chunk from `position`, which it leaves alone, or fails the call. */
    void (*fetch)(Input *input, char *data, int64_t bytes);
};

/* Fails with a sentence whose subject is the input: fail_input(input, "has no header"). */
#define fail_input(input, format, ...) \
    fail(WK_ERROR_FORMAT, "%s " format, (input)->name.text, ##__VA_ARGS__)

/* The same for a sound file that holds what wick lacks. */
#define fail_unsupported(input, format, ...) \
    fail(WK_ERROR_UNSUPPORTED, "%s " format, (input)->name.text, ##__VA_ARGS__)

/* The same for one that is past a limit: fail_limit(input, "records", MOST_RECORDS). */
#define fail_limit(input, things, most) \
    fail_input(input, "has more than %" PRId64 " %s, which is the limit", (int64_t)(most), things)

/* These give NULL after failing. `data` must last as long as the call. */
Input *input_open(const char *path);
Input *input_over(const void *data, int64_t size, FileName name);

static inline int64_t input_left(const Input *input)
{
    return input->size - input->position;
}

/* Fails, calling the input truncated, unless so many bytes are left. This comes before anything is
 * allocated for a size that the input states. */
bool input_has(const Input *input, int64_t bytes);

/* The same, and fails too if more are left. */
bool input_has_exactly(const Input *input, int64_t bytes);

bool input_read(Input *input, void *data, int64_t bytes);

/* An unsigned little-endian number of up to 8 bytes, or 0 after failing. */
uint64_t input_read_number(Input *input, int size);

/* The next bytes and then a 0, in memory that the call holds. NULL after failing. */
char *input_read_text(Input *input, int64_t bytes);

/* Fills all of a new storage, reversing each `swapped_size` bytes if that is more than 1. */
void input_read_storage(Input *input, Storage *storage, int64_t swapped_size);

/* The bytes of so many elements, sticking at INT64_MAX. */
static inline int64_t bytes_for(Ints shape, DType dtype)
{
    return saturating_mul(ints_product(shape), dtype_size(dtype));
}

/* A new contiguous tensor from the next bytes. */
Tensor *input_read_tensor(Input *input, Ints shape, DType dtype, Device *device,
                          bool is_big_endian);

/* minizip and cJSON report a lack of memory as they do damage. So errno is cleared before they are
 * called, and this looks at it before the input is blamed. Returns whether the call is sound. */
bool input_check_memory(const Input *input);

/* Puts the input's name to a failure of lower layers that its contents caused, such as a shape that
 * overflows. */
void input_take_blame(const Input *input);

#endif
