/* Training on several processes, which Open MPI's `mpirun` starts and numbers from rank 0.
 *
 * Every rank must call the same collectives in the same order, one at a time. They first compare
 * what they were given: if they differ, or one has failed or has ended its program, all get an
 * error that says so, nothing is changed, and the group stays usable. A failure or an interruption
 * after that leaves the tensor's values undefined and every later collective an error. Collectives
 * record no gradients, and are errors while a step is being captured. */
#ifndef WICK_DISTRIBUTED_H
#define WICK_DISTRIBUTED_H

#include <wick/tensor.h>

/* Whether Open MPI is installed. */
WK_API wk_bool wk_distributed_is_available(void);

/* Joins the group, unless this process has. One that mpirun did not start is a group of one. If
 * wick starts MPI, it also ends it when the process exits with status 0; any other end of a rank
 * ends the whole job. Without Open MPI, it is WK_ERROR_UNSUPPORTED. */
WK_API WK_CHECKED wk_status wk_init_process_group(void);

/* Leaves the group, which may be joined again. It waits for nobody. */
WK_API void wk_destroy_process_group(void);

WK_API wk_bool wk_process_group_is_initialized(void);

/* The local rank counts the ranks on one machine, and so suits as the index of a GPU. */
WK_API WK_CHECKED wk_status wk_get_rank(int64_t *rank);
WK_API WK_CHECKED wk_status wk_get_local_rank(int64_t *rank);
WK_API WK_CHECKED wk_status wk_get_world_size(int64_t *size);

/* Collectives, for tensors of any dtype, layout and device */

typedef int64_t wk_reduce_op;
enum {
    WK_REDUCE_SUM,
    WK_REDUCE_AVERAGE, /* for floating point only */
    WK_REDUCE_PRODUCT,
    WK_REDUCE_MIN,
    WK_REDUCE_MAX
};

/* Combines the ranks' tensors in place. All get the same bits. */
WK_API WK_CHECKED wk_status wk_all_reduce(wk_tensor tensor, wk_reduce_op op);

/* Overwrites `tensor` with that of the rank `source`. */
WK_API WK_CHECKED wk_status wk_broadcast(wk_tensor tensor, int64_t source);

/* The same for many tensors, such as a model's, in fewer messages. If it fails, the first of them
 * may have been overwritten. */
WK_API WK_CHECKED wk_status wk_broadcast_all(const wk_tensor *tensors, int64_t count,
                                             int64_t source);

/* A list of each rank's tensor, on the device of this one's. Their first dimensions may differ. */
WK_API wk_list wk_all_gather(wk_tensor tensor);

/* Returns once every rank has called it. */
WK_API WK_CHECKED wk_status wk_barrier(void);

/* Gradients */

/* Replaces each parameter's gradient by the sum, over the ranks, of weight times gradient. A rank
 * that has none adds nothing, and a parameter that has none on any rank is left without one. */
typedef struct wk_reducer {
    uint64_t bits;
} wk_reducer;

/* A collective. Gradients travel in buckets of about `bucket_bytes`, or of a size that suits the
 * model if that is 0. Parameters may later be frozen, thawed or moved, on all ranks alike. */
WK_API wk_reducer wk_reducer_new(const wk_tensor *parameters, int64_t count, int64_t bucket_bytes);

/* From now on, each backward pass that reaches a parameter is a collective, which sends buckets as
 * it goes and has reduced all gradients when it returns. For a mean loss, `weight` is this rank's
 * share of the batch. With 0, its gradients are not even read. */
WK_API WK_CHECKED wk_status wk_reducer_begin(wk_reducer reducer, double weight);

/* From now on, backward passes add to this rank's own gradients, as they do at first. */
WK_API WK_CHECKED wk_status wk_reducer_pause(wk_reducer reducer);

/* Reduces the gradients if no backward pass has since wk_reducer_begin, as on a rank that had no
 * rows. Then pauses. */
WK_API WK_CHECKED wk_status wk_reducer_finish(wk_reducer reducer);

#endif
