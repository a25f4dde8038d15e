/* A pass is one run of one kernel on a device. A launch becomes one or more of them. */
#ifndef WICK_GPU_PASS_H
#define WICK_GPU_PASS_H

#include "gpu/session.h"
#include "tensor/launch.h"

typedef struct Pass {
    Source source;
    DType arithmetic;
    Arguments arguments;
    Block *blocks[VIEW_COUNT]; /* NULL for a view without a buffer */
    int view_count;
    bool can_fault;
} Pass;

/* Starts a pass over `shape`, whose first `outer_dims` dimensions count its rows. */
void pass_init(Pass *pass, Source source, int variant, DType arithmetic, Ints shape,
               int outer_dims);

/* Adds the kernel's next view, which is absent if `operand` is NULL. */
void pass_add(Pass *pass, const Operand *operand);

/* Whether a pass with so much to do, counted in elements, gets a special program. */
static inline bool is_worth_specializing(int64_t elements)
{
    return elements >= 1 << 19;
}

/* Queues the pass with at least so many items, unless the call has failed. */
void pass_run(const Pass *pass, int64_t items, int64_t elements);

/* Uninitialised, contiguous memory on the device of `neighbor`, which the call holds. */
Operand scratch_beside(const Operand *neighbor, Ints shape, DType dtype);

/* `operand` as integers of its size, for a kernel that only moves it and must change no bit. */
Operand operand_as_bits(const Operand *operand);

static inline Storage *operand_storage(const Operand *operand)
{
    return storage_from_id(operand->buffer);
}

#endif
