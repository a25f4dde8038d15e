/* KERNEL_RANGE. */
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"

typedef struct Plan {
    const Launch *launch;
    Tile out;
} Plan;

static void count_reals(const Launch *launch, double *values, int64_t first, int64_t count)
{
    double start = launch->operands[1].immediate.float64;
    double step = launch->operands[2].immediate.float64;
    for (int64_t i = 0; i < count; i++)
        values[i] = start + (double)(first + i) * step;
}

static void count_integers(const Launch *launch, uint64_t *values, int64_t first, int64_t count)
{
    uint64_t start = (uint64_t)launch->operands[1].immediate.int64;
    uint64_t step = (uint64_t)launch->operands[2].immediate.int64;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        values[i] = start + (uint64_t)(first + i) * step;
}

static void range_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    const Launch *launch = plan->launch;
    int64_t end = min_int((task + 1) * TASK_SIZE, plan->out.columns);
    Block spare;
    for (int64_t first = task * TASK_SIZE; first < end; first += BLOCK) {
        Tile out = tile_part(&plan->out, first, end);
        void *values = tile_room(&out, launch->arithmetic, &spare);
        if (launch->arithmetic == WK_INT64)
            count_integers(launch, values, launch->ints[0] + first, out.columns);
        else
            count_reals(launch, values, launch->ints[0] + first, out.columns);
        tile_write(&out, launch->arithmetic, values);
    }
}

void cpu_range(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0];
    Plan plan = {launch, tile_line(data[0], out->dtype, out->shape[0], out->strides[0])};
    pool_run(&(Work){range_task, &plan, ceil_div(out->shape[0], TASK_SIZE), out->shape[0] / 2});
}
