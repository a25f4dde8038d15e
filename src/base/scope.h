/* Scopes: each thread's stack of handles that wick will release for the caller. */
#ifndef WICK_BASE_SCOPE_H
#define WICK_BASE_SCOPE_H

#include "base/call.h"

/* Opens a scope and returns its handle, or the failed handle. */
uint64_t scope_begin(void);

/* Closes a scope and those inside it. Fails with the first failure in them that nobody saw. */
void scope_end(uint64_t scope);

/* Gives a result to the innermost scope, if one is open. Returns `bits`, or the failed handle. */
uint64_t scope_adopt(uint64_t bits);

/* Moves `bits` from the innermost scope to the one around it, or to the caller. */
void scope_keep(uint64_t bits);

/* Notes that the caller has now seen `failure` as a status. */
void scope_forget_failure(Failure failure);

/* Releases all but the first `count` entries. Returns the first unseen failure among them. */
Failure scope_unwind(int64_t count);

#endif
