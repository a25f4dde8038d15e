/* Copy and map: both walk operands of one shape, tile by tile. */
#include <stdatomic.h>

#include "base/pool.h"
#include "cpu/formulas.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/masks.h"
#include "cpu/tile.h"

enum {
    /* The height of a tile that some operand crosses against its grain. */
    CROSSED_ROWS = 8,
    CROSSED_COPY_ROWS = 16,
    LONG_ROW = 128, /* from here on, a call for each row costs less than packing the rows */
    PANEL_BYTES = 32 << 10
};

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Grid grid;
    int row_dim;     /* of a tile, whose columns are in the last; that too if there is no other */
    bool is_by_rows; /* rows are used where they are, so a tile may be larger than a block */
    int64_t tiles_per_task;
    bool is_rehearsal; /* results are thrown away */
    atomic_bool faulted;
} Plan;

static bool crosses(const Operand *operand, int dim)
{
    return operand->strides[dim] > 0 && operand->strides[dim] < operand->strides[operand->ndim - 1];
}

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

/* Whether the rows of every operand are consecutive or, in an input, one value. */
static inline bool has_plain_rows(const Launch *launch)
{
    int last = launch->operands[0].ndim - 1;
    bool is_plain = launch->operands[0].strides[last] == 1;
    for (int i = 1; i < launch->operand_count; i++)
        is_plain &= launch->operands[i].strides[last] <= 1;
    return is_plain;
}

/* How many elements of each input that crosses `dim` fit in a panel together. */
static int64_t panel_room(const Launch *launch, int dim)
{
    int64_t bytes = 0;
    for (int i = 1; i < launch->operand_count; i++)
        bytes += crosses(&launch->operands[i], dim) ? dtype_size(launch->operands[i].dtype) : 0;
    return min_int(PANEL_BYTES / max_int(bytes, 1) & -LINE_FLOATS, TASK_SIZE);
}

/* Tiles are as full as the shape allows. A map's crossed ones fill a panel, since narrow ones would
 * break the other operands into runs too short for the processor to fetch ahead. */
static void plan_tiles(Plan *plan, bool may_go_by_rows)
{
    const Launch *launch = plan->launch;
    const Operand *out = &launch->operands[0];
    Grid *grid = &plan->grid;
    grid_init(grid, out->shape, out->ndim);
    int last = out->ndim - 1, row_dim = crossing_dim(launch);
    bool is_map = launch->kernel == KERNEL_MAP;
    int64_t height = is_map ? CROSSED_ROWS : CROSSED_COPY_ROWS;
    plan->is_by_rows = may_go_by_rows && (last == 0 || out->shape[last] >= LONG_ROW);
    int64_t room = plan->is_by_rows ? TASK_SIZE : BLOCK, width = room;
    if (row_dim != last && is_map && out->shape[last] >= LONG_ROW)
        room = panel_room(launch, row_dim);
    if (row_dim != last)
        width = min_int(room / min_int(out->shape[row_dim], height), BLOCK);
    else if (last > 0)
        row_dim = last - 1;
    if (last > 1 && out->shape[row_dim] * out->shape[last] < BLOCK / 16)
        row_dim = grid_longest(grid, last);

    int64_t size = grid_widen(grid, last, width);
    if (row_dim != last)
        size *= grid_widen(grid, row_dim, room / size);
    plan->row_dim = row_dim;
    plan->tiles_per_task = TASK_SIZE / size;
}

static inline Tile tile_at(const Plan *plan, int index, const Corner *corner)
{
    const Operand *operand = &plan->launch->operands[index];
    const Grid *grid = &plan->grid;
    int64_t offset = grid_offset(grid, corner, operand->strides);
    return (Tile){element_at(plan->data[index], operand->dtype, offset),
                  operand->dtype,
                  grid->ndim > 1 ? grid_extent(grid, corner, plan->row_dim) : 1,
                  grid_extent(grid, corner, grid->ndim - 1),
                  operand->strides[plan->row_dim],
                  operand->strides[grid->ndim - 1]};
}

static void tiles_at(const Plan *plan, const Corner *corner, Tile *tiles)
{
    tiles[0] = tile_at(plan, 0, corner);
    for (int i = 1; i < plan->launch->operand_count; i++)
        tiles[i] = tile_at(plan, i, corner);
}

/* An operand that has one dimension. */
static Tile line_of(const Launch *launch, void *const *data, int index)
{
    const Operand *operand = &launch->operands[index];
    return tile_line(data[index], operand->dtype, operand->shape[0], operand->strides[0]);
}

static void run_tiles(Plan *plan, void (*run)(void *, int64_t, int), int64_t per_microsecond)
{
    int64_t count = ints_product(operand_shape(&plan->launch->operands[0]));
    pool_run(&(Work){.run = run,
                     .context = plan,
                     .tasks = ceil_div(plan->grid.cells, plan->tiles_per_task),
                     .nanoseconds = count / per_microsecond * 1000});
}

static void copy_tile(Tile to, Tile from)
{
    Block spare;
    if (to.dtype != from.dtype && tile_is_uniform(&from)) {
        element_convert(&spare, to.dtype, from.data, from.dtype);
        from = (Tile){(char *)&spare, to.dtype, to.rows, to.columns, 0, 0};
    }
    if (to.dtype == from.dtype)
        tile_copy(&to, &from);
    else
        tile_write(&to, from.dtype, tile_values(&from, from.dtype, &spare));
}

static void copy_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    Corner corner;
    for (int64_t left = grid_share(&plan->grid, task, plan->tiles_per_task, &corner); left > 0;
         left--) {
        Tile to = tile_at(plan, 0, &corner), from = tile_at(plan, 1, &corner);
        if (plan->is_by_rows && to.dtype != from.dtype) {
            for (int64_t row = 0; row < to.rows; row++)
                copy_tile(tile_row(&to, row), tile_row(&from, row));
        } else {
            copy_tile(to, from);
        }
        grid_advance(&plan->grid, &corner);
    }
}

void cpu_copy(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0];
    if (out->ndim == 1 && out->shape[0] <= BLOCK) {
        copy_tile(line_of(launch, data, 0), line_of(launch, data, 1));
        return;
    }
    Plan plan = {.launch = launch, .data = data};
    plan_tiles(&plan, has_plain_rows(launch));
    run_tiles(&plan, copy_task, plan.is_by_rows ? 8000 : 2000);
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

static bool is_same_tile(const Tile *a, const Tile *b)
{
    return a->data == b->data && a->dtype == b->dtype && a->row_stride == b->row_stride &&
           a->column_stride == b->column_stride;
}

/* `tiles` has one of at most a block for each operand. Returns false after a fault. */
static bool map_block(const Launch *launch, const Tile *tiles, Staged *staged, bool is_rehearsal)
{
    DType dtype = launch->arithmetic;
    Block results;
    Span span;
    span.out = is_rehearsal ? &results : tile_room(&tiles[0], dtype, &results);
    span.count = tiles[0].rows * tiles[0].columns;
    span.input_count = launch->operand_count - 1;
    for (int i = 0; i < span.input_count; i++) {
        Tile in = tiles[i + 1];
        span.steps[i] = !tile_is_uniform(&in);
        if (span.steps[i] == 0)
            in.rows = in.columns = 1;
        bool is_repeated = i > 0 && is_same_tile(&in, &tiles[i]);
        span.inputs[i] = is_repeated ? span.inputs[i - 1] : stage(&staged[i], &in, dtype);
    }
    bool is_sound = formula_apply(launch->variant, dtype, &span);
    if (!is_rehearsal)
        tile_write(&tiles[0], dtype, span.out);
    return is_sound;
}

static void forget_staged(Staged *staged)
{
    for (int i = 0; i < MAX_FORMULA_INPUTS; i++)
        staged[i].source = NULL;
}

/* For tiles that are larger than a block: the inputs that cross them are first packed whole. */
static __attribute__((noinline)) bool map_panel(const Plan *plan, Tile *tiles, Staged *staged)
{
    const Launch *launch = plan->launch;
    _Alignas(Block) char panel[PANEL_BYTES];
    int64_t rows = tiles[0].rows, columns = tiles[0].columns, height = BLOCK / columns;
    for (int64_t i = 1, used = 0; i < launch->operand_count; i++) {
        if (!crosses(&launch->operands[i], plan->row_dim))
            continue;
        tile_read(&tiles[i], tiles[i].dtype, panel + used);
        tiles[i] = (Tile){panel + used, tiles[i].dtype, rows, columns, columns, 1};
        used += round_up(rows * columns, LINE_FLOATS) * dtype_size(tiles[i].dtype);
    }
    forget_staged(staged);
    bool is_sound = true;
    for (int64_t top = 0; top < rows; top += height) {
        Tile parts[1 + MAX_FORMULA_INPUTS];
        for (int i = 0; i < launch->operand_count; i++) {
            parts[i] = tiles[i];
            parts[i].data = tile_row(&tiles[i], top).data;
            parts[i].rows = min_int(height, rows - top);
        }
        is_sound &= map_block(launch, parts, staged, plan->is_rehearsal);
    }
    return is_sound;
}

static void map_blocks(void *context, int64_t task, int lane UNUSED)
{
    Plan *plan = context;
    Staged staged[MAX_FORMULA_INPUTS];
    forget_staged(staged);
    Corner corner;
    for (int64_t left = grid_share(&plan->grid, task, plan->tiles_per_task, &corner); left > 0;
         left--) {
        Tile tiles[1 + MAX_FORMULA_INPUTS];
        tiles_at(plan, &corner, tiles);
        if (!(tiles[0].rows * tiles[0].columns > BLOCK
                  ? map_panel(plan, tiles, staged)
                  : map_block(plan->launch, tiles, staged, plan->is_rehearsal)))
            atomic_store(&plan->faulted, true);
        grid_advance(&plan->grid, &corner);
    }
}

/* For a launch that is one row, of at most a block. */
static bool map_only_block(const Launch *launch, void *const *data)
{
    Tile tiles[1 + MAX_FORMULA_INPUTS];
    Staged staged[MAX_FORMULA_INPUTS];
    tiles[0] = line_of(launch, data, 0);
    for (int i = 1; i < launch->operand_count; i++) {
        tiles[i] = line_of(launch, data, i);
        staged[i - 1].source = NULL;
    }
    return map_block(launch, tiles, staged, false);
}

static inline bool needs_no_blocks(const Launch *launch)
{
    bool is_direct = has_plain_rows(launch);
    for (int i = 0; i < launch->operand_count; i++)
        is_direct &= launch->operands[i].dtype == launch->arithmetic;
    return is_direct;
}

/* For such a launch, all but the addresses of a row's span. */
static inline void measure_row(Span *span, const Launch *launch, int64_t count)
{
    span->count = count;
    span->input_count = launch->operand_count - 1;
    for (int i = 0; i < span->input_count; i++)
        span->steps[i] = launch->operands[i + 1].strides[launch->operands[0].ndim - 1];
}

static void map_rows(void *context, int64_t task, int lane UNUSED)
{
    Plan *plan = context;
    const Launch *launch = plan->launch;
    int64_t size = dtype_size(launch->arithmetic);
    Corner corner;
    for (int64_t left = grid_share(&plan->grid, task, plan->tiles_per_task, &corner); left > 0;
         left--) {
        Tile tiles[1 + MAX_FORMULA_INPUTS];
        tiles_at(plan, &corner, tiles);
        Span span;
        measure_row(&span, launch, tiles[0].columns);
        for (int64_t row = 0; row < tiles[0].rows; row++) {
            span.out = tiles[0].data + row * tiles[0].row_stride * size;
            for (int i = 0; i < span.input_count; i++)
                span.inputs[i] = tiles[i + 1].data + row * tiles[i + 1].row_stride * size;
            if (!formula_apply(launch->variant, launch->arithmetic, &span))
                atomic_store(&plan->faulted, true);
        }
        grid_advance(&plan->grid, &corner);
    }
}

/* These return false after a fault. */
static inline bool map_only_row(const Launch *launch, void *const *data)
{
    Span span;
    measure_row(&span, launch, launch->operands[0].shape[0]);
    span.out = data[0];
    for (int i = 0; i < span.input_count; i++)
        span.inputs[i] = data[i + 1];
    return formula_apply(launch->variant, launch->arithmetic, &span);
}

static bool map_tiles(const Launch *launch, void *const *data, bool is_rehearsal)
{
    Plan plan = {.launch = launch, .data = data, .is_rehearsal = is_rehearsal};
    plan_tiles(&plan, !is_rehearsal && needs_no_blocks(launch));
    run_tiles(&plan, plan.is_by_rows ? map_rows : map_blocks,
              launch->arithmetic == WK_FLOAT32 ? 4000 : 500);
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
    return is_in_place && !formula_apply(launch->variant, WK_INT64, &zeros);
}

/* Planning would take longer than a short row does. */
static bool map_all(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0];
    if (out->ndim == 1 && out->shape[0] <= 2 * BLOCK && needs_no_blocks(launch))
        return map_only_row(launch, data);
    if (out->ndim == 1 && out->shape[0] <= BLOCK)
        return map_only_block(launch, data);
    return map_masks(launch, data) || map_tiles(launch, data, false);
}

void cpu_map(const Launch *launch, void *const *data)
{
    if ((needs_rehearsal(launch, data) && !map_tiles(launch, data, true)) || !map_all(launch, data))
        fault_raise((Fault){.kind = FAULT_ZERO_DIVISOR});
}
