/* Operations that every rank of the open group calls together, on tensors of any dtype, layout and
 * device. <wick/distributed.h> says how they fail. None records a gradient, and in a call that has
 * failed already they do nothing. */
#ifndef WICK_DIST_COLLECTIVES_H
#define WICK_DIST_COLLECTIVES_H

#include <wick/distributed.h>

#include "dist/group.h"
#include "tensor/list.h"

/* In place, with the same bits on every rank. `op` is one of WK_REDUCE_SUM to WK_REDUCE_MAX. */
void dist_all_reduce(Tensor *tensor, int op);

/* Overwrites each of `tensors` with that of the rank `source`. */
void dist_broadcast(Tensors tensors, int64_t source);

/* Each rank's tensor, on the device of this one's. They may differ in their first dimension, which
 * may be 0. NULL after failing. */
List *dist_all_gather(Tensor *tensor);

void dist_barrier(void);

#endif
