/* KERNEL_TRIANGLE: a row is a part that is copied and a part that is zeroed. */
#include <string.h>

#include "base/pool.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"
#include "tensor/fused_order.h"

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Grid rows;
    int64_t rows_per_task;
} Plan;

static void triangle_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    const Launch *launch = plan->launch;
    const Operand *out = &launch->operands[0], *in = &launch->operands[1];
    DType dtype = out->dtype;
    int last = out->ndim - 1;
    int64_t columns = out->shape[last], step = in->strides[last];
    bool is_lower = launch->variant == TRIANGLE_LOWER;
    Corner corner;
    for (int64_t left = grid_share(&plan->rows, task, plan->rows_per_task, &corner); left > 0;
         left--) {
        int64_t edge =
            min_int(max_int(corner.at[last - 1] + launch->ints[0] + is_lower, 0), columns);
        int64_t first = is_lower ? 0 : edge, kept = is_lower ? edge : columns - edge;
        char *row =
            element_at(plan->data[0], dtype, grid_offset(&plan->rows, &corner, out->strides));
        memset(element_at(row, dtype, is_lower ? edge : 0), 0,
               (size_t)((columns - kept) * dtype_size(dtype)));
        if (kept > 0) {
            int64_t offset = grid_offset(&plan->rows, &corner, in->strides) + first * step;
            Tile from = tile_line(element_at(plan->data[1], dtype, offset), dtype, kept, step);
            Tile to = tile_line(element_at(row, dtype, first), dtype, kept, 1);
            tile_copy(&to, &from);
        }
        grid_advance(&plan->rows, &corner);
    }
}

void cpu_triangle(const Launch *launch, void *const *data)
{
    enum { ROW_NS = 15, ELEMENTS_PER_NS = 8 };
    const Operand *out = &launch->operands[0];
    int64_t row_ns = ROW_NS + out->shape[out->ndim - 1] / ELEMENTS_PER_NS;
    Plan plan = {launch, data, .rows_per_task = ceil_div(2 * TASK_SIZE / ELEMENTS_PER_NS, row_ns)};
    grid_init(&plan.rows, out->shape, out->ndim - 1);
    pool_run(&(Work){triangle_task, &plan, ceil_div(plan.rows.cells, plan.rows_per_task),
                     plan.rows.cells * row_ns});
}
