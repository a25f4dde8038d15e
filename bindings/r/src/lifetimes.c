/* When handles are released: by R's collector, or sooner if a function has left them behind.
 *
 * R cannot be told of memory outside its heap. So each wrapper's size is noted, and the collector
 * is run when their sum has grown: a quick pass first, and a full one if that frees too little. */
#include <math.h>
#include <stdlib.h>

#include "binding.h"

enum { SLACK_BYTES = 32 << 20 };

/* Marks what release_tensors_since has released. Any constant of R's would do. */
#define SWEPT R_EmptyEnv

/* What a wrapper points to. They form a ring in the order of their making, which keeps no wrapper
 * alive: its finalizer takes it out. */
typedef struct Owner {
    uint64_t bits;
    SEXP wrapper;
    double bytes;
    int64_t serial;
    bool is_counted; /* its finalizer is one of its references, as R counts them */
    struct Owner *older, *newer;
} Owner;

static Owner ring = {.older = &ring, .newer = &ring};
static int64_t made;
static double live_bytes, next_quick = SLACK_BYTES, next_full = 4 * SLACK_BYTES;

SEXP new_owner(uint64_t bits, SEXP tag, double bytes)
{
    SEXP wrapper = PROTECT(R_MakeExternalPtr(NULL, tag, R_NilValue));
    R_RegisterCFinalizer(wrapper, release_now);
    Owner *owner = malloc(sizeof *owner);
    if (!owner) {
        wk_handle_release(bits);
        refuse(WK_ERROR_MEMORY, "there is no memory for another object");
    }
    *owner = (Owner){bits, wrapper, bytes, ++made, MAYBE_REFERENCED(wrapper), ring.older, &ring};
    ring.older = ring.older->newer = owner;
    R_SetExternalPtrAddr(wrapper, owner);
    live_bytes += bytes;
    UNPROTECT(1);
    return wrapper;
}

uint64_t owned_bits(SEXP wrapper)
{
    const Owner *owner = R_ExternalPtrAddr(wrapper);
    if (owner)
        return owner->bits;
    if (R_ExternalPtrProtected(wrapper) == SWEPT)
        refuse(WK_ERROR_HANDLE,
               "this tensor was freed with the other temporaries of a `forward` or callback, since "
               "R counts no reference from the `value` of a replacement function; there, assign it "
               "to another variable before a closure keeps it");
    refuse(WK_ERROR_HANDLE,
           "this object's data did not survive saveRDS, a saved workspace or the way back from "
           "another process; store it with torch_save, and read it with torch_load");
}

void release_now(SEXP wrapper)
{
    Owner *owner = R_ExternalPtrAddr(wrapper);
    if (!owner)
        return;
    R_ClearExternalPtr(wrapper);
    owner->older->newer = owner->newer;
    owner->newer->older = owner->older;
    live_bytes -= owner->bytes;
    wk_handle_release(owner->bits);
    free(owner);
}

int64_t current_mark(void)
{
    return made;
}

void release_tensors_since(int64_t mark, SEXP result, bool even_if_referenced)
{
    for (const Owner *owner = ring.older, *older; owner->serial > mark; owner = older) {
        older = owner->older;
        bool is_unused = even_if_referenced || (owner->is_counted && !MAYBE_SHARED(owner->wrapper));
        if (is_unused && owner->wrapper != result && is_tensor(owner->wrapper)) {
            R_SetExternalPtrProtected(owner->wrapper, SWEPT);
            release_now(owner->wrapper);
        }
    }
}

/* Whether more than one R object refers to it. */
SEXP r_is_shared(SEXP object)
{
    return Rf_ScalarLogical(MAYBE_SHARED(object));
}

SEXP r_mark(void)
{
    return Rf_ScalarReal((double)made);
}

SEXP r_sweep(SEXP mark, SEXP result)
{
    release_tensors_since((int64_t)Rf_asReal(mark), result, false);
    return result;
}

void collect_fully(void)
{
    for (const Owner *owner = ring.older; owner != &ring; owner = owner->older) {
        if (is_tensor(owner->wrapper))
            loosen_hooks_of(owner->wrapper);
    }
    R_gc();
    tighten_hooks();
}

void relieve_pressure(void)
{
    next_quick = fmin(next_quick, 1.5 * live_bytes + SLACK_BYTES);
    next_full = fmin(next_full, 2 * live_bytes + 4 * SLACK_BYTES);
    if (live_bytes < next_quick)
        return;
    R_ParseEvalString("gc(FALSE, full = FALSE)", R_BaseEnv);
    if (live_bytes > next_full) {
        collect_fully();
        next_full = 2 * live_bytes + 4 * SLACK_BYTES;
    }
    next_quick = 1.5 * live_bytes + SLACK_BYTES;
}
