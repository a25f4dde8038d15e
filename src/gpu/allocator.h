/* Device memory, cached by size so that a steady loop never asks the driver. Commands run in order,
 * so a block may be reused while launches that name it are still queued. */
#ifndef WICK_GPU_ALLOCATOR_H
#define WICK_GPU_ALLOCATOR_H

#include "gpu/session.h"

/* A block, which holds a reference to its session, or NULL after failing. */
Block *allocator_take(Session *session, int64_t bytes);

/* Never fails or gives up the lock. */
void allocator_give_back(Block *block);

/* Returns cached blocks to the driver until at most `bytes` are left. */
void allocator_shrink(Session *session, int64_t bytes);

/* Frees the records of a session that is ending. */
void allocator_forget(Session *session);

#endif
