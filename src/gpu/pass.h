/* A pass is one run of one kernel on a device. A launch becomes one or more of them. */
#ifndef WICK_GPU_PASS_H
#define WICK_GPU_PASS_H

#include "gpu/kernels/arguments.h"
#include "gpu/session.h"
#include "tensor/launch.h"

typedef struct Pass {
    Program program;
    Arguments arguments;
    Block *blocks[VIEW_COUNT]; /* NULL for a view without a buffer */
    int view_count;
    uint32_t dtypes; /* a bit for each that its values have */
    bool can_fault;
} Pass;

/* Starts a pass over `shape`, whose first `outer_dims` dimensions count its rows. */
void pass_init(Pass *pass, Program program, Ints shape, int outer_dims);

/* These add the kernel's next view, absent if `operand` is NULL. Indices are int64. */
void pass_add(Pass *pass, const Operand *operand);
void pass_add_indices(Pass *pass, const Operand *operand);

/* Chooses the special program if the pass has so many elements that it repays compiling one, and
 * returns whether it did. Comes after the views. */
bool pass_specialize(Pass *pass, int64_t elements);

/* Queues the pass with at least so many items, unless the call has failed. */
void pass_run(const Pass *pass, int64_t items);

/* Uninitialised, contiguous memory on the device of `neighbor`, which the call holds. */
Operand scratch_beside(const Operand *neighbor, Ints shape, DType dtype);

/* `operand` as integers of its size, for a kernel that only moves it and must change no bit. */
Operand operand_as_bits(const Operand *operand);

static inline Storage *operand_storage(const Operand *operand)
{
    return storage_from_id(operand->buffer);
}

#endif
