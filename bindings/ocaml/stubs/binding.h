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

/* The Cause.t of a status. */
#define Val_cause(status) Val_long((status)-1)

/* Nothing in it points into OCaml's heap, which a callback may move. */
typedef struct Argument {
    bool is_given;
    union {
        int64_t integer;
        double real;
        uint64_t bits; /* WK_ABSENT if it is not given */
    };
    void *pointer; /* to a list's items, a text, a bigarray's data or a Kept */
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
extern const Entry declared_functions[], core_functions[], gradient_functions[],
    training_functions[];
extern const size_t declared_function_count;

/* handles.c */

uint64_t handle_bits(value handle);

/* These take over one ownership of the handle. */
value wrap_object(uint64_t bits);
value wrap_tensor(wk_tensor tensor);

/* These add an owner. */
uint64_t retained(uint64_t bits);
value share_object(uint64_t bits);
value share_tensors(const wk_tensor *tensors, int64_t count);

/* Starts a new count of the tensors that OCaml holds: see Native.drop_temporaries. */
void start_generation(void);

/* host.c */

/* One call of wick, as its callbacks see it. Both values are roots. */
typedef struct Frame {
    const value *serve;      /* what answers a Native.request */
    value *raised;           /* the last exception of a callback */
    wk_status raised_status; /* what wick was told for that, or WK_OK */
    bool is_long;            /* wick is running without the runtime lock */
} Frame;

wk_status connect_host(void);
wk_status run_in_frame(Frame *frame, const Entry *entry, const Argument *in, Result *out);

/* A callback of wick's touches OCaml's heap only between these. `result` is that of a function such
 * as caml_callback_exn. */
Frame *enter_ocaml(void);
wk_status leave_ocaml(Frame *frame, value result);

/* A closure that wick holds as a callback's context, until it calls drop_kept. */
typedef struct Kept {
    value closure;
    struct Kept *next;
} Kept;

/* NULL if memory has run out. */
Kept *keep(value closure);
void drop_kept(void *context);

#endif
