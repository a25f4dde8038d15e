/* KERNEL_BOUNDS. Each task finds those of its share, and theirs are the bounds of the whole. */
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/simd/fold.h"
#include "cpu/tile.h"

enum { MOST_TASKS = 64, BLOCKS_PER_POLL = 1024 };

/* Room for `count` values of either arithmetic type. */
#define VALUES(count)         \
    union {                   \
        float float32[count]; \
        int64_t int64[count]; \
    }

typedef struct Plan {
    Tile in;
    DType arithmetic;
    void (*bound)(void *bounds, const void *in, int64_t count);
    int64_t share;
    VALUES(2 * MOST_TASKS) found; /* a pair for each task */
} Plan;

static void bounds_task(void *context, int64_t task, int lane UNUSED)
{
    Plan *plan = context;
    DType dtype = plan->arithmetic;
    int64_t first = task * plan->share, end = min_int(first + plan->share, plan->in.columns);
    void *found = element_at(&plan->found, dtype, 2 * task);
    if (plan->in.dtype == dtype && plan->in.column_stride == 1) {
        plan->bound(found, element_at(plan->in.data, dtype, first), end - first);
        return;
    }
    VALUES(4) pairs; /* the bounds so far, and a block's */
    Block spare;
    for (int64_t block = 0; first < end; first += BLOCK, block++) {
        if (block % BLOCKS_PER_POLL == BLOCKS_PER_POLL - 1 && pool_is_interrupted())
            return;
        Tile part = tile_part(&plan->in, first, end);
        plan->bound(element_at(&pairs, dtype, block ? 2 : 0), tile_values(&part, dtype, &spare),
                    part.columns);
        if (block)
            plan->bound(&pairs, &pairs, 4);
    }
    plan->bound(found, &pairs, 2);
}

void cpu_bounds(const Launch *launch, void *const *data)
{
    const Operand *in = &launch->operands[2];
    int64_t count = in->shape[0];
    Plan plan;
    plan.in = tile_line(data[2], in->dtype, count, in->strides[0]);
    plan.arithmetic = launch->arithmetic;
    plan.bound = plan.arithmetic == WK_INT64 ? ISA_TABLE(folds)->bound_integers
                                             : ISA_TABLE(folds)->bound_floats;
    plan.share = round_up(ceil_div(count, MOST_TASKS), 2 * TASK_SIZE);
    int64_t tasks = ceil_div(count, plan.share);
    pool_run(&(Work){bounds_task, &plan, tasks, count / 8, .is_interruptible = true});
    if (failed())
        return;
    if (tasks > 1)
        plan.bound(&plan.found, &plan.found, 2 * tasks);
    for (int i = 0; i < 2; i++)
        element_convert(data[i], launch->operands[i].dtype,
                        element_at(&plan.found, plan.arithmetic, i), plan.arithmetic);
}
