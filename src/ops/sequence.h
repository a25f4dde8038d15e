/* What the recurrent layers need to know of packed sequences. */
#ifndef WICK_OPS_SEQUENCE_H
#define WICK_OPS_SEQUENCE_H

#include "ops/layer.h"

/* Reads how many of the rows of `data` each step has, and checks that there is a step and that the
 * counts are positive, never rise and add up. The list lasts until the call ends. */
Ints take_batch_sizes(Tensor *batch_sizes, const Tensor *data);

/* Reads `order`, which waits for its device, and checks that it names each of `batch` sequences
 * once. The list is empty after a failure. */
Ints take_order(Tensor *order, const char *name, int64_t batch);

#endif
