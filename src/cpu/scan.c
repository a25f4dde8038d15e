/* Running sums and products, in 64 bits whatever the dtype. */
#include "base/pool.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Grid lines;              /* a cell is a group of lines that advance together */
    int64_t length, stretch; /* of a line, and of its part in one tile */
    bool is_across;          /* the rows of a tile run across the lines, not along them */
    int64_t groups_per_task;
} Plan;

typedef void Scan(void *values, void *totals, int64_t lines, int64_t line_stride, int64_t count,
                  int64_t stride);

enum { TOGETHER = 4 };
#define EACH_TOGETHER(i) _Pragma("GCC unroll 4") for (int i = 0; i < TOGETHER; i++)

/* Each of the lines in `values` goes on from its total, and leaves the new one there. Several go at
 * once, since each step waits for the last; if they run out, the last stands in for the rest. */
#define DEFINE_SCAN(name, Type, operator)                                                \
    static void name(void *values, void *totals, int64_t lines, int64_t line_stride,     \
                     int64_t count, int64_t stride)                                      \
    {                                                                                    \
        for (int64_t line = 0; line < lines; line += TOGETHER) {                         \
            Type sums[TOGETHER], *starts[TOGETHER];                                      \
            EACH_TOGETHER (i) {                                                          \
                sums[i] = ((Type *)totals)[min_int(line + i, lines - 1)];                \
                starts[i] = (Type *)values + min_int(line + i, lines - 1) * line_stride; \
            }                                                                            \
            for (int64_t at = 0, left = count; left > 0; at += stride, left--) {         \
                EACH_TOGETHER (i)                                                        \
                    sums[i] = sums[i] operator starts[i][at];                            \
                EACH_TOGETHER (i)                                                        \
                    starts[i][at] = sums[i];                                             \
            }                                                                            \
            EACH_TOGETHER (i)                                                            \
                ((Type *)totals)[min_int(line + i, lines - 1)] = sums[i];                \
        }                                                                                \
    }

DEFINE_SCAN(add_reals, double, +)
DEFINE_SCAN(multiply_reals, double, *)
DEFINE_SCAN(add_integers, uint64_t, +)
DEFINE_SCAN(multiply_integers, uint64_t, *)

static Tile tile_at(const Plan *plan, int index, const Corner *group, int64_t first)
{
    const Operand *operand = &plan->launch->operands[index];
    int last = operand->ndim - 1;
    int64_t offset =
        grid_offset(&plan->lines, group, operand->strides) + first * operand->strides[last];
    Tile tile = {element_at(plan->data[index], operand->dtype, offset),
                 operand->dtype,
                 grid_extent(&plan->lines, group, last - 1),
                 min_int(plan->stretch, plan->length - first),
                 operand->strides[last - 1],
                 operand->strides[last]};
    return plan->is_across ? tile_transposed(&tile) : tile;
}

static void scan_group(const Plan *plan, const Corner *group)
{
    bool is_real = plan->launch->arithmetic != WK_INT64;
    bool is_product = plan->launch->variant == REDUCE_PRODUCT;
    Scan *scan = is_real ? (is_product ? multiply_reals : add_reals)
                         : (is_product ? multiply_integers : add_integers);
    DType wide = is_real ? WK_FLOAT64 : WK_INT64;
    Block values, totals;
    for (int64_t line = 0; line < grid_extent(&plan->lines, group, plan->lines.ndim - 1); line++) {
        if (is_real)
            totals.float64[line] = is_product;
        else
            totals.int64[line] = is_product;
    }
    for (int64_t first = 0; first < plan->length; first += plan->stretch) {
        Tile in = tile_at(plan, 1, group, first), out = tile_at(plan, 0, group, first);
        tile_read(&in, wide, &values);
        if (plan->is_across)
            scan(&values, &totals, in.columns, 1, in.rows, in.columns);
        else
            scan(&values, &totals, in.rows, in.columns, in.columns, 1);
        tile_write(&out, wide, &values);
    }
}

static void scan_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    Corner group;
    for (int64_t left = grid_share(&plan->lines, task, plan->groups_per_task, &group); left > 0;
         left--) {
        scan_group(plan, &group);
        grid_advance(&plan->lines, &group);
    }
}

void cpu_scan(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0];
    int last = out->ndim - 1;
    Plan plan = {.launch = launch, .data = data, .length = out->shape[last]};
    grid_init(&plan.lines, out->shape, last);
    int64_t count = plan.lines.cells * plan.length;
    plan.is_across = out->shape[last - 1] > 1 && out->strides[last - 1] < out->strides[last];
    plan.stretch = min_int(plan.length,
                           BLOCK / min_int(out->shape[last - 1], plan.is_across ? 128 : TOGETHER));
    int64_t width = grid_widen(&plan.lines, last - 1, BLOCK / plan.stretch);
    plan.groups_per_task = ceil_div(TASK_SIZE, width * plan.length);
    pool_run(&(Work){.run = scan_task,
                     .context = &plan,
                     .tasks = ceil_div(plan.lines.cells, plan.groups_per_task),
                     .nanoseconds = count});
}
