/* The handles that earlier calls gave, which later ones take as arguments. */
#ifndef WICK_TESTS_CALLS_POOL_H
#define WICK_TESTS_CALLS_POOL_H

#include "caller.h"

/* Callers that name the same number, which is below 4, share their handles. */
void pool_join(int number);

/* Takes over a result, and releases an older one. */
void pool_keep(uint64_t bits);

/* Makes a result the latest of its kind, and leaves it with its owner. */
void pool_note(uint64_t bits);

/* Invites the other callers of this pool to use a handle while this one does. */
void pool_announce(uint64_t bits);

/* From now on, `bits` is the only handle of its kind that is drawn. */
void pool_pin(uint64_t bits);

/* These borrow a handle, which another call may have released; 0 if there has been none. */
uint64_t pool_latest(HandleKind kind);
uint64_t pool_any(HandleKind kind);

HandleKind any_kind(void);

/* What is no live handle of `kind`, or seldom. Notes in the frame if the call must refuse it. */
uint64_t bad_handle(HandleKind kind);

/* Releases the handles of all pools. */
void pool_clear(void);

#endif
