/* Copy and map: both walk operands of one shape, tile by tile. */
#include <stdatomic.h>

#include "base/pool.h"
#include "cpu/formulas.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"

enum { SQUARE_SIDE = 32 }; /* of a tile that some operand crosses against its grain */

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Grid grid;
    int row_dim, column_dim; /* one and the same if there is only one dimension */
    int64_t tiles_per_task;
    bool is_rehearsal; /* results are thrown away */
    atomic_bool faulted;
} Plan;

/* A dimension in which some input is much denser than in the last, or else the last. */
static int crossing_dim(const Launch *launch)
{
    int last = launch->operands[0].ndim - 1;
    for (int i = 1; i < launch->operand_count; i++) {
        const int64_t *strides = launch->operands[i].strides;
        int densest = last;
        for (int dim = 0; dim < last; dim++)
            densest = strides[dim] > 0 && strides[dim] < strides[densest] ? dim : densest;
        if (densest != last)
            return densest;
    }
    return last;
}

/* Whether the last dimension of every operand can be used where it is, as `dtype`. */
static bool has_plain_rows(const Launch *launch, DType dtype)
{
    int last = launch->operands[0].ndim - 1;
    bool is_plain = launch->operands[0].strides[last] == 1;
    for (int i = 0; i < launch->operand_count; i++)
        is_plain &= (launch->operands[i].dtype == dtype) & (launch->operands[i].strides[last] <= 1);
    return is_plain;
}

/* Tiles fill a block as nearly as the shape allows. Long plain rows need no block. */
static void plan_tiles(Plan *plan, DType dtype)
{
    const Operand *out = &plan->launch->operands[0];
    Grid *grid = &plan->grid;
    grid_init(grid, out->shape, out->ndim);
    int last = out->ndim - 1, row_dim = crossing_dim(plan->launch);
    int64_t limit = BLOCK;
    if (row_dim != last) {
        limit = BLOCK / min_int(out->shape[row_dim], SQUARE_SIDE);
    } else {
        row_dim = last > 0 ? last - 1 : last;
        limit = has_plain_rows(plan->launch, dtype) && !plan->is_rehearsal ? TASK_SIZE : BLOCK;
    }
    if (last > 1 && out->shape[row_dim] * out->shape[last] < BLOCK / 16)
        row_dim = grid_longest(grid, last);

    int64_t size = grid_widen(grid, last, limit);
    if (row_dim != last)
        size *= grid_widen(grid, row_dim, BLOCK / size);
    plan->row_dim = row_dim;
    plan->column_dim = last;
    plan->tiles_per_task = TASK_SIZE / size;
}

static Tile tile_at(const Plan *plan, int index, const Corner *corner)
{
    const Operand *operand = &plan->launch->operands[index];
    const Grid *grid = &plan->grid;
    int64_t offset = grid_offset(grid, corner, operand->strides);
    return (Tile){element_at(plan->data[index], operand->dtype, offset),
                  operand->dtype,
                  grid->ndim > 1 ? grid_extent(grid, corner, plan->row_dim) : 1,
                  grid_extent(grid, corner, plan->column_dim),
                  operand->strides[plan->row_dim],
                  operand->strides[plan->column_dim]};
}

static void run_tiles(Plan *plan, void (*run)(void *, int64_t, int), int64_t per_microsecond)
{
    int64_t count = ints_product(operand_shape(&plan->launch->operands[0]));
    pool_run(&(Work){.run = run,
                     .context = plan,
                     .tasks = ceil_div(plan->grid.cells, plan->tiles_per_task),
                     .nanoseconds = count / per_microsecond * 1000});
}

/* Whether the launch is so small and simple that planning would take longer than the work. */
static bool is_one_short_row(const Launch *launch, DType dtype)
{
    const Operand *out = &launch->operands[0];
    return out->ndim == 1 && out->shape[0] <= 2 * BLOCK && has_plain_rows(launch, dtype);
}

static void copy_tile(const Tile *to, Tile from)
{
    Block spare;
    if (to->dtype != from.dtype && tile_is_uniform(&from)) {
        element_convert(&spare, to->dtype, from.data, from.dtype);
        from = (Tile){(char *)&spare, to->dtype, to->rows, to->columns, 0, 0};
    }
    if (to->dtype == from.dtype)
        tile_copy(to, &from);
    else
        tile_write(to, from.dtype, tile_values(&from, from.dtype, &spare));
}

static void copy_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    Corner corner;
    for (int64_t left = grid_share(&plan->grid, task, plan->tiles_per_task, &corner); left > 0;
         left--) {
        Tile to = tile_at(plan, 0, &corner);
        copy_tile(&to, tile_at(plan, 1, &corner));
        grid_advance(&plan->grid, &corner);
    }
}

void cpu_copy(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0], *in = &launch->operands[1];
    if (out->ndim == 1 && out->shape[0] <= BLOCK) {
        Tile to = tile_line(data[0], out->dtype, out->shape[0], out->strides[0]);
        copy_tile(&to, tile_line(data[1], in->dtype, out->shape[0], in->strides[0]));
        return;
    }
    Plan plan = {.launch = launch, .data = data};
    plan_tiles(&plan, out->dtype);
    run_tiles(&plan, copy_task, has_plain_rows(launch, out->dtype) ? 8000 : 2000);
}

/* A block for one input, and the tile that it holds: a broadcast input meets the same one again. */
typedef struct Staged {
    Block block;
    const char *source;
    int64_t rows, columns;
} Staged;

static const void *stage(Staged *staged, const Tile *tile, DType dtype)
{
    if (tile->dtype == dtype && tile_is_packed(tile))
        return tile->data;
    if (staged->source != tile->data || staged->rows < tile->rows ||
        staged->columns != tile->columns) {
        tile_read(tile, dtype, &staged->block);
        staged->source = tile->data;
        staged->rows = tile->rows;
        staged->columns = tile->columns;
    }
    return &staged->block;
}

static void map_task(void *context, int64_t task, int lane UNUSED)
{
    Plan *plan = context;
    DType dtype = plan->launch->arithmetic;
    Span span = {.input_count = plan->launch->operand_count - 1};
    Staged staged[MAX_FORMULA_INPUTS];
    for (int i = 0; i < span.input_count; i++)
        staged[i].source = NULL;
    Block results;
    Corner corner;
    for (int64_t left = grid_share(&plan->grid, task, plan->tiles_per_task, &corner); left > 0;
         left--) {
        for (int i = 0; i < span.input_count; i++) {
            Tile in = tile_at(plan, i + 1, &corner);
            span.steps[i] = !tile_is_uniform(&in);
            if (span.steps[i] == 0)
                in.rows = in.columns = 1;
            span.inputs[i] = stage(&staged[i], &in, dtype);
        }
        Tile out = tile_at(plan, 0, &corner);
        bool is_direct = out.dtype == dtype && tile_is_packed(&out) && !plan->is_rehearsal;
        span.out = is_direct ? out.data : (char *)&results;
        span.count = out.rows * out.columns;
        if (!formula_apply(plan->launch->variant, dtype, &span))
            atomic_store(&plan->faulted, true);
        if (!is_direct && !plan->is_rehearsal)
            tile_write(&out, dtype, &results);
        grid_advance(&plan->grid, &corner);
    }
}

static bool map_row(const Launch *launch, void *const *data)
{
    Span span;
    span.out = data[0];
    span.count = launch->operands[0].shape[0];
    span.input_count = launch->operand_count - 1;
    for (int i = 0; i < span.input_count; i++) {
        span.inputs[i] = data[i + 1];
        span.steps[i] = launch->operands[i + 1].strides[0];
    }
    return formula_apply(launch->variant, launch->arithmetic, &span);
}

static bool map_tiles(const Launch *launch, void *const *data, bool is_rehearsal)
{
    Plan plan = {.launch = launch, .data = data, .is_rehearsal = is_rehearsal};
    plan_tiles(&plan, launch->arithmetic);
    run_tiles(&plan, map_task, launch->arithmetic == WK_FLOAT32 ? 4000 : 500);
    return !plan.faulted;
}

/* Whether a fault half way through would leave an input partly overwritten. A formula that
 * divides integers shows it on zeros. */
static bool needs_rehearsal(const Launch *launch, void *const *data)
{
    if (launch->arithmetic != WK_INT64)
        return false;
    bool is_in_place = false;
    for (int i = 1; i < launch->operand_count; i++)
        is_in_place |= data[i] == data[0];
    int64_t zero = 0, result;
    Span zeros = {&result, 1, MAX_FORMULA_INPUTS, {&zero, &zero, &zero, &zero}};
    return is_in_place && !apply_int64(launch->variant, &zeros);
}

void cpu_map(const Launch *launch, void *const *data)
{
    bool is_sound = !needs_rehearsal(launch, data) || map_tiles(launch, data, true);
    if (is_sound)
        is_sound = is_one_short_row(launch, launch->arithmetic) ? map_row(launch, data)
                                                                : map_tiles(launch, data, false);
    if (!is_sound)
        fault_raise((Fault){.kind = FAULT_ZERO_DIVISOR});
}
