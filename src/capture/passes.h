/* The passes that rewrite a recording before its first replay. plan.c runs them in order.
 *
 * A pass is a function in a file of its own. It sees steps whose operands name buffers by index,
 * may replace a step's launch with another from launch_duplicate, and drops a step with step_drop.
 * A scratch buffer that no step names any longer gets no memory. Whether a device has a fused
 * kernel is `step->device->backend->supports`, which must not look up the launch's storages.
 * On the CPU, no pass may change a bit of any result. */
#ifndef WICK_CAPTURE_PASSES_H
#define WICK_CAPTURE_PASSES_H

#include "capture/recording.h"

/* How the steps use one buffer. */
typedef struct Use {
    int64_t first, last;   /* the steps that first and last name it, or -1 */
    int64_t reads, writes; /* how many operands do so */
} Use;

/* One for each buffer, held by the call. NULL after failing. */
Use *recording_uses(const Recording *recording);

/* Whether nothing but the steps can tell what is in `buffer`. */
static inline bool buffer_is_internal(const Buffer *buffer)
{
    return buffer->kind == BUFFER_SCRATCH && !buffer->is_input && !buffer->is_result;
}

/* Leaves a step with no launch, which goes when the pass returns. */
void step_drop(Step *step);

/* Drops the steps whose results nothing reads, unless they may report a fault. */
void drop_dead_work(Recording *recording);

/* Makes KERNEL_NORM_RELU of what it stands for. */
void fuse_norm_relu(Recording *recording);

/* Makes a KERNEL_MATMUL_MAP of each product that a formula is the next to use. */
void fuse_epilogues(Recording *recording);

/* Moves to the prologue the steps that make the same small values every time, or that depend only
 * on a value of the host's, such as a learning rate. Comes after every pass that drops steps. */
void hoist_constants(Recording *recording);

/* Gives each scratch buffer a storage, which it shares with others that are in use at other times.
 * It takes them from `pool`, which holds a tensor over each, and adds to it as need be. */
void plan_memory(Recording *recording, List *pool);

/* Runs all the passes, and makes the recording ready to be replayed. If this fails, the recording
 * is of no further use. */
void recording_plan(Recording *recording, List *pool);

#endif
