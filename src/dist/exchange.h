/* One all-reduce through the hosts, which can go on beside other work.
 *
 * Each rank is sent one share of everybody's elements, combines it with wick's own kernel, and
 * sends the result to all. That moves no more bytes than a ring does, in two hops. And since each
 * element is computed once, and in a fixed order, all get the same bits in any dtype. */
#ifndef WICK_DIST_EXCHANGE_H
#define WICK_DIST_EXCHANGE_H

#include "tensor/kernels.h"
#include "tensor/tensor.h"

typedef struct Exchange Exchange;

/* The tag of a collective that is finished before the next begins. */
enum { PLAIN_TAG = 0 };

/* Takes the memory to reduce `data`, a contiguous tensor on the CPU, in place, and sends nothing
 * yet. Exchanges that run together need different tags. The call holds it. NULL after failing. */
Exchange *exchange_new(Tensor *data, Reduction reduction, int tag);

/* Does all that can be done at once or, if it `waits`, all. Returns whether it is finished. */
bool exchange_advance(Exchange *exchange, bool waits);

#endif
