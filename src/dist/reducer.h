/* A reducer makes each parameter's gradient the sum, over the ranks, of weight times gradient.
 * <wick/distributed.h> has the contract. One step of a trainer is
 *
 *     reducer_begin(reducer, (double)own_rows / all_rows);
 *     if (own_rows > 0)
 *         ... forward, and backward from the mean loss ...
 *     reducer_finish(reducer);
 *
 * The weight applies to all that a gradient holds. So to accumulate over uneven splits, scale each
 * loss by its own share, run all but the last backward before reducer_begin, and give the weight 1.
 * After a replayed backward, call reducer_begin and reducer_finish with nothing between them. */
#ifndef WICK_DIST_REDUCER_H
#define WICK_DIST_REDUCER_H

#include "tensor/tensor.h"

typedef struct Reducer Reducer;

extern const ObjectType reducer_type;

/* A collective. `bucket_bytes` is 0 for the default. The call holds it. NULL after failing. */
Reducer *reducer_new(Tensors parameters, int64_t bucket_bytes);

void reducer_begin(Reducer *reducer, double weight);
void reducer_finish(Reducer *reducer);

/* Stops reducing until the next reducer_begin. It cannot fail, and works in a failed call. */
void reducer_pause(Reducer *reducer);

#endif
