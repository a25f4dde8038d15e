/* A pass is one run of one kernel on a device. A launch becomes one or more of them. */
#ifndef WICK_GPU_PASS_H
#define WICK_GPU_PASS_H

#include "gpu/roster.h"
#include "tensor/launch.h"

/* What is sent, for any kind of pass. */
typedef struct Dispatch {
    Program program;
    Block *const *blocks; /* NULL for a view without a buffer */
    int view_count;
    const void *arguments;
    int64_t argument_bytes, groups;
    int32_t operation;
    bool can_fault;
    uint32_t writes; /* a bit for each view that it may write; 0 keeps it out of bundles */
} Dispatch;

/* Queues it, unless the call has failed. */
void dispatch_send(const Dispatch *dispatch);

typedef struct Pass {
    Source source;
    DType arithmetic;
    Arguments arguments;
    Block *blocks[VIEW_COUNT]; /* NULL for a view without a buffer */
    int view_count;
    uint32_t writes;
    bool can_fault;
    Specializing specializing; /* that of its views' device */
    int64_t reach;             /* a bound on any positions that it reads as data */
} Pass;

/* Starts a pass over `shape`, whose first `outer_dims` dimensions count its rows. */
void pass_init(Pass *pass, Source source, int variant, DType arithmetic, Ints shape,
               int outer_dims);

/* Adds the kernel's next view, which is absent if `operand` is NULL. */
void pass_add(Pass *pass, const Operand *operand);

/* Whether a pass with so much to do, counted in elements, gets a special program. */
static inline bool is_worth_specializing(const Pass *pass, int64_t elements)
{
    return pass->specializing == SPECIALIZE_LARGE ? elements >= 1 << 19
                                                  : pass->specializing == SPECIALIZE_ALL;
}

/* Queues the pass with at least so many items, unless the call has failed. */
void pass_run(const Pass *pass, int64_t items, int64_t elements);

/* The same for a fused kernel, which has float32 arithmetic. */
typedef struct FusedPass {
    Source source;
    FusedArguments arguments;
    Block *blocks[FUSED_VIEW_COUNT];
    int view_count;
    uint32_t writes;
    bool can_fault;
    const Gpu *gpu;
    bool is_tailored;
    unsigned fixed_sizes, fixed_settings;
} FusedPass;

/* Starts a pass of a kernel that takes `view_count` views, of which the first are the operands of
 * `launch`. It has that launch's variant, ints and reals, and whatever sizes `shape` lists. */
void fused_pass_init(FusedPass *pass, Source source, int view_count, const Launch *launch,
                     Ints shape);

/* Replaces a view. Only the first FUSED_DIMS strides reach the kernel. */
void fused_pass_set(FusedPass *pass, int view, const Operand *operand);

/* Whether even small passes get programs of their own, as they do under CUDA. The self-test tries
 * the general ones, which have the same text, since trying every form would take a minute. */
static inline bool compiles_freely(const Gpu *gpu)
{
    return gpu->facts.capability > 0 && gpu->verdict == VERDICT_TRUSTED &&
           gpu->specializing != SPECIALIZE_NONE;
}

/* Where that is so, has the pass's program tailored to its variant, its dtypes, and the sizes and
 * settings whose bits are set. Each new value costs a compilation, so a batch's size or a
 * sequence's length must never be among them. */
void fused_pass_tailor(FusedPass *pass, unsigned sizes, unsigned settings);

/* The program for the pass with so many groups, and queuing it. */
Program fused_pass_program(const FusedPass *pass, int64_t groups);
void fused_pass_run(const FusedPass *pass, int64_t groups);

/* Uninitialised, contiguous memory on the device of `neighbor`, which the call holds. */
Operand scratch_beside(const Operand *neighbor, Ints shape, DType dtype);

/* Adds the next buffer of a command for a vendor's library, unless the call has failed. Fails if
 * the operand's worker is lost. */
void command_add_buffer(Command *command, const Operand *operand);

/* Sets the dtype and offset of a view, which stays absent if `operand` is absent or NULL. Returns
 * the operand's block if it has one. */
Block *operand_locate(const Operand *operand, int64_t *dtype, int64_t *offset);

/* `operand` as integers of its size, for a kernel that only moves it and must change no bit. */
Operand operand_as_bits(const Operand *operand);

static inline Storage *operand_storage(const Operand *operand)
{
    return storage_from_id(operand->buffer);
}

static inline Block *operand_block(const Operand *operand)
{
    return block_of(operand_storage(operand));
}

static inline Gpu *operand_gpu(const Operand *operand)
{
    return gpu_of(operand_storage(operand)->device);
}

#endif
