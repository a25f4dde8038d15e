/* A target hands any bytes to one parser, and checks what it makes of them. */
#ifndef WICK_TORTURE_TARGET_H
#define WICK_TORTURE_TARGET_H

#include <wick/wick.h>

#include "base/common.h"

enum { MOST_INPUT_BYTES = 8192 };

typedef struct Bytes {
    const uint8_t *data;
    int64_t size;
} Bytes;

typedef struct Target {
    const char *name;
    void (*make_seeds)(void); /* first, and once, in an empty folder */
    bool (*run)(Bytes input); /* inside a scope; returns whether the parser accepted it */
    int64_t short_runs, long_seconds;
} Target;

extern const Target pickle_target, checkpoint_target, safetensors_target, npy_target, any_target,
    idx_target, trainer_target, einsum_target, device_target, reply_target, cache_target;

/* Keeps a copy of an input that the parser must accept. */
void add_seed(const void *data, int64_t size);

/* Ends the process unless `condition` holds. */
#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *file, int line);

/* Whether it is WK_OK. A failure must have a message, and no input may exhaust the memory. */
bool is_accepted(wk_status status);

/* Removes up to `size` bytes from the front of `input`. */
Bytes take_bytes(Bytes *input, int64_t size);

/* The same as a little-endian number, for which missing bytes are zeros. */
uint64_t take_number(Bytes *input, int size);

#endif
