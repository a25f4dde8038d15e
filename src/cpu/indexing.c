/* From index operands to offsets, a tile at a time. */
#include "cpu/indexing.h"

#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "cpu/grid.h"

enum {
    MANY_PLACES = 1 << 22,
    TILES_PER_POLL = 64,
    FIRST_INDEX = 2,    /* among the operands */
    SHORTEST_ROW = 8,   /* that is worth moving as a whole */
    SHORTEST_STRIP = 64 /* that a task takes of rows which it shares with others */
};

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    PlacesVisitor *visit;
    int indexed, plain, ndim; /* two operands, and the number of dimensions in P */
    bool has_whole_rows;      /* the indices stay the same along the last dimension */
    int split_dim;            /* tasks take `share` each of this dimension */
    int64_t share;
} Plan;

/* The search of one index operand for a value that is out of range. */
typedef struct Check {
    const int64_t *indices, *strides;
    int64_t lowest, size;
    Grid grid;
    int dim;
    int64_t cells_per_task;
    atomic_bool found;
} Check;

/* Whether `count` consecutive indices, an even number, are in range. If one is not, one of its
 * differences has the top bit set; the oldest vector units can subtract, but not compare. */
static bool are_in_range(const Check *check, const int64_t *indices, int64_t count)
{
    typedef uint64_t Pair __attribute__((vector_size(16), aligned(8)));
    uint64_t lowest = (uint64_t)check->lowest, highest = (uint64_t)check->size - 1;
    Pair any = {0};
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i += 2) {
        Pair pair = *(const Pair *)(indices + i);
        any |= (pair - lowest) | (highest - pair);
    }
    return (any[0] | any[1]) >> 63 == 0;
}

static const int64_t *find_in_line(const Check *check, const int64_t *line, int64_t count)
{
    int64_t stride = check->strides[check->dim], even = stride == 1 ? count & -2 : 0;
    for (int64_t i = are_in_range(check, line, even) ? even : 0; i < count; i++) {
        if (line[i * stride] < check->lowest || line[i * stride] >= check->size)
            return &line[i * stride];
    }
    return NULL;
}

static const int64_t *find_bad_index(const Check *check, int64_t task)
{
    const int64_t *bad = NULL;
    Corner corner;
    for (int64_t left = grid_share(&check->grid, task, check->cells_per_task, &corner);
         left > 0 && !bad; left--) {
        bad =
            find_in_line(check, check->indices + grid_offset(&check->grid, &corner, check->strides),
                         grid_extent(&check->grid, &corner, check->dim));
        grid_advance(&check->grid, &corner);
    }
    return bad;
}

static void check_task(void *context, int64_t task, int lane UNUSED)
{
    Check *check = context;
    if (find_bad_index(check, task))
        atomic_store(&check->found, true);
}

/* The fault is looked for again in order, so that threads do not decide which one is reported. */
static void check_indices(const Plan *plan, int index)
{
    const Operand *operand = &plan->launch->operands[index];
    FaultKind kind = (FaultKind)plan->launch->ints[0];
    Check check = {.indices = plan->data[index], .strides = operand->strides};
    check.size = plan->launch->operands[plan->indexed].shape[plan->ndim + index - FIRST_INDEX];
    check.lowest = kind == FAULT_WRAPPING_INDEX ? -check.size : 0;
    int64_t distinct[MAX_DIMS];
    for (int dim = 0; dim < plan->ndim; dim++) {
        distinct[dim] = operand->strides[dim] ? operand->shape[dim] : 1;
        check.dim = distinct[dim] > 1 ? dim : check.dim;
    }
    grid_init(&check.grid, distinct, plan->ndim);
    Work work = {.run = check_task, .context = &check, .nanoseconds = check.grid.cells / 2};
    check.cells_per_task = TASK_SIZE / grid_widen(&check.grid, check.dim, TASK_SIZE);
    work.tasks = ceil_div(check.grid.cells, check.cells_per_task);
    pool_run(&work);
    for (int64_t task = 0; check.found && task < work.tasks && !failed(); task++) {
        const int64_t *bad = find_bad_index(&check, task);
        if (bad)
            fault_raise((Fault){kind, *bad, check.size});
    }
    if (check.size == 0)
        fault_raise((Fault){kind, 0, 0});
}

/* `grid` covers one task's share, which begins at `start`. */
static Tile tile_at(const Plan *plan, int index, const Grid *grid, int64_t start,
                    const Corner *corner)
{
    const Operand *operand = &plan->launch->operands[index];
    int last = plan->ndim - 1;
    int64_t offset =
        start * operand->strides[plan->split_dim] + grid_offset(grid, corner, operand->strides);
    return (Tile){element_at(plan->data[index], operand->dtype, offset),
                  operand->dtype,
                  last > 0 ? grid_extent(grid, corner, last - 1) : 1,
                  grid_extent(grid, corner, last),
                  last > 0 ? operand->strides[last - 1] : 0,
                  operand->strides[last]};
}

/* The offsets that a tile's places would have if every index were 0. Most tiles share them. */
typedef struct Origins {
    Block offsets;
    int64_t rows, columns;
} Origins;

static void find_origins(Origins *origins, Tile tile)
{
    if (tile.columns == origins->columns && tile.rows <= origins->rows)
        return;
    for (int64_t row = 0; row < tile.rows; row++) {
        for (int64_t column = 0; column < tile.columns; column++)
            origins->offsets.int64[row * tile.columns + column] =
                row * tile.row_stride + column * tile.column_stride;
    }
    origins->rows = tile.rows;
    origins->columns = tile.columns;
}

static void visit_tile(const Plan *plan, const Grid *grid, int64_t start, const Corner *corner,
                       Origins *origins)
{
    Tile indexed = tile_at(plan, plan->indexed, grid, start, corner);
    if (plan->has_whole_rows)
        indexed.columns = 1;
    find_origins(origins, indexed);
    Block sums, spare;
    const Operand *operand = &plan->launch->operands[plan->indexed];
    Offsets offsets = {origins->offsets.int64, origins->offsets.int64, 1, 0}; /* if no index */
    for (int i = FIRST_INDEX; i < plan->launch->operand_count; i++) {
        if (i > FIRST_INDEX) {
            for (int64_t j = 0; j < indexed.rows * indexed.columns; j++)
                sums.int64[j] = offset_at(offsets, j);
            offsets.origins = sums.int64;
        }
        Tile indices = tile_at(plan, i, grid, start, corner);
        indices.columns = indexed.columns;
        offsets.indices = tile_values(&indices, WK_INT64, &spare);
        offsets.size = operand->shape[plan->ndim + i - FIRST_INDEX];
        offsets.stride = operand->strides[plan->ndim + i - FIRST_INDEX];
    }
    plan->visit(plan->launch,
                &(Places){tile_at(plan, plan->plain, grid, start, corner), indexed.data, offsets,
                          plan->has_whole_rows ? indexed.column_stride : 0});
}

static void visit_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    int64_t shape[MAX_DIMS], start = task * plan->share;
    memcpy(shape, plan->launch->operands[plan->plain].shape, (size_t)plan->ndim * sizeof *shape);
    shape[plan->split_dim] = min_int(plan->share, shape[plan->split_dim] - start);
    Grid grid;
    grid_init(&grid, shape, plan->ndim);
    int64_t columns = grid_widen(&grid, plan->ndim - 1, BLOCK);
    if (plan->ndim > 1)
        grid_widen(&grid, plan->ndim - 2, plan->has_whole_rows ? BLOCK : BLOCK / columns);
    Corner corner;
    grid_seek(&grid, 0, &corner);
    Origins origins;
    origins.rows = origins.columns = 0;
    for (int64_t left = grid.cells; left > 0; left--) {
        visit_tile(plan, &grid, start, &corner, &origins);
        grid_advance(&grid, &corner);
        if (left % TILES_PER_POLL == 0 && pool_is_interrupted())
            return;
    }
}

/* Tasks divide a dimension in which the written operand's places differ, so they never meet: the
 * outermost that is long enough, or else the longest. Without one there is a single task. */
static void plan_tasks(Plan *plan, int64_t count)
{
    const Operand *written = &plan->launch->operands[0];
    int64_t size = 1;
    for (int dim = 0; dim < plan->ndim && size < 16; dim++) {
        if (written->strides[dim] != 0 && written->shape[dim] > size) {
            plan->split_dim = dim;
            size = written->shape[dim];
        }
    }
    plan->share = size == 1 ? written->shape[0] : ceil_div(TASK_SIZE, count / size);
    if (size > 1 && plan->split_dim == plan->ndim - 1)
        plan->share = round_up(plan->share, SHORTEST_STRIP);
}

/* Whether `count` places are far more than any operand has memory for, so that the time they take
 * has no bound. Only then may a scatter stop half way. */
static bool is_expanded(const Launch *launch, int64_t count)
{
    int64_t most = 0;
    for (int i = 0; i < launch->operand_count && count > MANY_PLACES; i++) {
        const Operand *operand = &launch->operands[i];
        most = max_int(most, layout_end(operand_shape(operand), operand->strides, 0));
    }
    return count - most > MANY_PLACES;
}

void visit_places(const Launch *launch, void *const *data, PlacesVisitor *visit)
{
    Plan plan = {.launch = launch, .data = data, .visit = visit};
    plan.indexed = launch->kernel == KERNEL_GATHER;
    plan.plain = !plan.indexed;
    const Operand *plain = &launch->operands[plan.plain];
    plan.ndim = plain->ndim;
    int last = plan.ndim - 1;
    plan.has_whole_rows =
        plain->shape[last] >= SHORTEST_ROW && launch->operands[plan.indexed].strides[last] != 0;
    for (int i = FIRST_INDEX; i < launch->operand_count; i++) {
        check_indices(&plan, i);
        plan.has_whole_rows &= launch->operands[i].strides[last] == 0;
    }
    int64_t count = ints_product(operand_shape(plain));
    plan_tasks(&plan, count);
    pool_run(&(Work){.run = visit_task,
                     .is_interruptible = is_expanded(launch, count),
                     .context = &plan,
                     .tasks = ceil_div(plain->shape[plan.split_dim], plan.share),
                     .nanoseconds = plan.has_whole_rows ? count / 4 : count});
}
