/* What the stubs share. native.mli describes the other side.
 *
 * OCaml reaches all of wick through one stub, which names a function here. Such a function sees
 * plain C values and returns a status, so nothing can raise while wick is on the stack. */
#ifndef WICK_OCAML_BINDING_H
#define WICK_OCAML_BINDING_H

#define CAML_NAME_SPACE
#include <caml/alloc.h>
#include <caml/memory.h>
#include <caml/mlvalues.h>
#include <stdbool.h>
#include <wick/wick.h>

#define UNUSED __attribute__((unused))

/* Nothing in it points into OCaml's heap, which a callback may move. */
typedef struct Argument {
    bool is_given;
    union {
        int64_t integer;
        double real;
        uint64_t bits; /* WK_ABSENT if it is not given */
    };
    void *pointer; /* to a list's items, a text or a bigarray's data */
    int64_t count; /* of the items, or of the bytes */
} Argument;

typedef union Result {
    int64_t integer;
    double real;
    uint64_t bits;
    wk_tensor tensors[4];
    struct {
        int64_t count;
        int64_t integers[WK_MAX_DIMS];
        const char *text;
    };
} Result;

typedef struct Entry {
    const char *name;
    wk_status (*function)(const Argument *in, Result *out);
} Entry;

#define FUNCTION(name) static wk_status call_##name(const Argument *in UNUSED, Result *out UNUSED)
/* clang-format off */
#define ENTRY(name) {#name, call_##name}
/* clang-format on */
#define AS(kind, at) ((wk_##kind){in[at].bits})
#define GIVE(handle) give((handle).bits, out)

static inline wk_status give(uint64_t bits, Result *out)
{
    out->bits = bits;
    return wk_handle_status(bits);
}

/* The first is sorted by name, and the others end with an empty entry. */
extern const Entry declared_functions[], core_functions[], calling_back_functions[];
extern const size_t declared_function_count;

/* handles.c */

uint64_t handle_bits(value handle);

/* These take over one ownership of the handle. */
value wrap_object(uint64_t bits);
value wrap_tensor(wk_tensor tensor);

/* These add an owner. */
value share_object(uint64_t bits);
value share_tensors(const wk_tensor *tensors, int64_t count);

/* Starts a new count of the tensors that OCaml holds: see Native.drop_temporaries. */
void start_generation(void);

/* callbacks.c */

/* The root that holds the `host` of this thread's innermost call. */
extern _Thread_local const value *current_host;

#endif
