/* A draft collects the work that a call would have queued on a device, to be run later and often.
 * It also keeps that work's scratch memory, which nothing else may then use. */
#ifndef WICK_GPU_DRAFT_H
#define WICK_GPU_DRAFT_H

#include "gpu/session.h"

/* One command. The rest is known only for a pass, and is otherwise zero. */
typedef struct Task {
    Command command;
    void *payload;
    Program program;
    uint32_t writes; /* a bit for each of the command's buffers */
    bool is_narrow;  /* every count and offset fits in 32 bits */
} Task;

typedef struct Draft {
    Task *tasks;
    int64_t count, capacity;
    bool can_fault;
    Block *scratch; /* a list of what no launch is using just now */

    const Call *call;
    struct Draft *outer; /* that of a call which this one has interrupted */
} Draft;

/* Between these, the current call's work goes to `draft`, which starts zeroed. */
void draft_begin(Draft *draft);
void draft_end(Draft *draft);

/* The current call's, or NULL. */
Draft *current_draft(void);

/* Adds a copy of a command, or fails. */
bool draft_add(Draft *draft, const Command *command, const void *payload);

/* Scratch memory that an earlier launch has finished with, or NULL. */
Block *draft_take_scratch(Draft *draft, int64_t bytes);
void draft_keep_scratch(Draft *draft, Block *block);

/* Never fails or gives up the lock. */
void draft_clear(Draft *draft);

#endif
