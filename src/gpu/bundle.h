/* A bundle is one generated kernel that does the work of several passes, its stages. Each stage is
 * the pass's own code with its arguments as constants, and so gives the same bits.
 *
 * Stages form strands, which are independent of one another and run side by side in groups of their
 * own. Within a strand they run in order, in one of two ways. In a chain, each item handles the
 * same element at every stage, so it may have any number of groups and needs no barrier:
 * elementwise work, after at most a small product. A serial strand is one group that does all of
 * each stage. */
#ifndef WICK_GPU_BUNDLE_H
#define WICK_GPU_BUNDLE_H

#include "gpu/draft.h"

typedef struct Stage {
    const Task *task;
    int strand; /* the index of that strand's first stage */
    bool is_serial;
} Stage;

typedef struct Bundle {
    int stage_count, buffer_count;
    Stage stages[MOST_STAGES];
    int32_t buffers[MOST_STAGE_BUFFERS];
} Bundle;

/* A set of a bundle's strands. */
typedef uint32_t Strands;
_Static_assert(MOST_STAGES <= 32, "a set has a bit for each");

/* Adds a stage, for which there is room. It makes one strand of itself and `strands`. */
void bundle_add(Bundle *bundle, const Task *task, Strands strands, bool is_serial);

/* Takes commands in the order in which they are to run. */
typedef struct Sink {
    void (*take)(void *context, const Command *command, const void *payload);
    void *context;
} Sink;

/* Gives `sink` commands that do what the tasks would, with as many of them bundled as can be. */
void bundle_tasks(Session *session, const Task *tasks, int64_t count, Sink sink);

/* Whether a bundle's kernel can have this task as a stage. */
bool task_can_be_stage(const Task *task);

/* Whether it does each element in one item, and may be given any number of them to a group. */
static inline bool task_is_elementwise(const Task *task)
{
    return task->program.source == SOURCE_MAP || task->program.source == SOURCE_RANDOM;
}

/* How many elements a group writes, one after another, or 0 if that is not how the task works. */
int task_span(const Task *task);

/* The text of the kernel, which the call holds, and how many groups it takes. NULL after failing.
 */
const char *bundle_source(const Bundle *bundle, int64_t *groups);

#endif
