/* From index operands to offsets, a tile at a time. */
#include "cpu/indexing.h"

#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "cpu/grid.h"
#include "cpu/simd/offsets.h"

enum {
    MANY_PLACES = 1 << 22,
    FIRST_INDEX = 2,    /* among the operands */
    ENOUGH_TASKS = 64,  /* beyond which they grow, so that more tiles share their offsets */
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
    int64_t bands; /* if not 0, each task instead takes the rows in a band of the first index */
    atomic_bool met_bad_index;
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

static const int64_t *find_in_line(const Check *check, const int64_t *line, int64_t count)
{
    int64_t stride = check->strides[check->dim];
    IndexLine indices = {line, count, stride, check->lowest, check->size - 1};
    for (int64_t i = ISA_TABLE(offset_loops)->check(&indices); i < count; i++) {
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
static inline Tile tile_at(const Plan *plan, int index, const Grid *grid, int64_t start,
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

/* The offsets for one tile. The next can use them too if the indices are broadcast over both. */
typedef struct Found {
    Block offsets;
    int64_t band, rows, columns;
    const char *indices[MAX_OPERANDS];
} Found;

/* One index operand's part in a tile's offsets. */
typedef struct Term {
    Tile indices;
    int64_t lowest, size, stride;
} Term;

/* A bad index counts as 0. Even a checked one may be, if another thread has changed it. */
static inline int64_t in_range(Plan *plan, const Term *term, int64_t index)
{
    if (__builtin_expect((uint64_t)index < (uint64_t)term->size, 1))
        return index;
    if (index < 0 && index >= term->lowest)
        return index + term->size;
    atomic_store_explicit(&plan->met_bad_index, true, memory_order_relaxed);
    return 0;
}

/* Adds a term to the offsets, which begin as those of the places in `origins` unless that is NULL.
 */
static inline __attribute__((always_inline)) void add_offsets(Plan *plan, int64_t *offsets,
                                                              const Tile *origins, Term term)
{
    int64_t down = origins ? origins->row_stride : 0, across = origins ? origins->column_stride : 0;
    int64_t count = term.indices.columns, step = term.indices.column_stride;
    for (int64_t row = 0; row < term.indices.rows; row++, offsets += count) {
        const int64_t *line = (const int64_t *)term.indices.data + row * term.indices.row_stride;
        int64_t i = 0;
        if (origins && count >= SHORTEST_ROW)
            i = ISA_TABLE(offset_loops)
                    ->find(&(IndexLine){line, count, step, 0, term.size - 1}, offsets, row * down,
                           across, term.stride);
#pragma GCC unroll 2
        for (; i < count; i++)
            offsets[i] = (origins ? row * down + i * across : offsets[i]) +
                         in_range(plan, &term, line[i * step]) * term.stride;
    }
}

static Term term_of(const Plan *plan, int index, Tile indices)
{
    const Operand *indexed = &plan->launch->operands[plan->indexed];
    int64_t size = indexed->shape[plan->ndim + index];
    indices.columns = plan->has_whole_rows ? 1 : indices.columns;
    return (Term){indices, plan->launch->ints[0] == FAULT_WRAPPING_INDEX ? -size : 0, size,
                  indexed->strides[plan->ndim + index]};
}

static void keep_band(Plan *plan, int64_t *offsets, Term term, int64_t band)
{
    int64_t height = ceil_div(term.size, plan->bands);
    for (int64_t row = 0; row < term.indices.rows; row++) {
        int64_t index = in_range(plan, &term, *(const int64_t *)tile_row(&term.indices, row).data);
        offsets[row] = index / height == band ? offsets[row] : ELSEWHERE;
    }
}

static void find_offsets(Plan *plan, Tile indexed, const Tile *indices, Found *found)
{
    static const int64_t zero = 0;
    int64_t *offsets = found->offsets.int64, columns = plan->has_whole_rows ? 1 : indexed.columns;
    int count = plan->launch->operand_count - FIRST_INDEX;
    Term first = count > 0 ? term_of(plan, 0, indices[0])
                           : (Term){{(char *)&zero, WK_INT64, indexed.rows, columns}, .size = 1};
    add_offsets(plan, offsets, &indexed, first);
    for (int i = 1; i < count; i++)
        add_offsets(plan, offsets, NULL, term_of(plan, i, indices[i]));
    if (plan->bands)
        keep_band(plan, offsets, first, found->band);
    for (int i = 0; i < count; i++)
        found->indices[i] = indices[i].data;
    found->rows = indexed.rows;
    found->columns = indexed.columns;
}

static void visit_tile(Plan *plan, const Grid *grid, int64_t start, const Corner *corner,
                       Found *found)
{
    Tile indexed = tile_at(plan, plan->indexed, grid, start, corner), indices[MAX_OPERANDS];
    bool is_found = indexed.columns == found->columns && indexed.rows <= found->rows;
    for (int i = 0; i < plan->launch->operand_count - FIRST_INDEX; i++) {
        indices[i] = tile_at(plan, FIRST_INDEX + i, grid, start, corner);
        is_found = is_found && indices[i].data == found->indices[i];
    }
    if (!is_found)
        find_offsets(plan, indexed, indices, found);
    plan->visit(plan->launch,
                &(Places){tile_at(plan, plan->plain, grid, start, corner), indexed.data,
                          found->offsets.int64, plan->has_whole_rows ? indexed.column_stride : 0});
}

static void visit_task(void *context, int64_t task, int lane UNUSED)
{
    Plan *plan = context;
    int64_t shape[MAX_DIMS], start = plan->bands ? 0 : task * plan->share;
    memcpy(shape, plan->launch->operands[plan->plain].shape, (size_t)plan->ndim * sizeof *shape);
    shape[plan->split_dim] = min_int(plan->share, shape[plan->split_dim] - start);
    Grid grid;
    grid_init(&grid, shape, plan->ndim);
    int64_t columns = grid_widen(&grid, plan->ndim - 1, BLOCK);
    if (plan->ndim > 1)
        grid_widen(&grid, plan->ndim - 2, plan->has_whole_rows ? BLOCK : BLOCK / columns);
    Corner corner;
    grid_seek(&grid, 0, &corner);
    Found found;
    found.band = task;
    found.rows = found.columns = 0;
    for (int64_t left = grid.cells; left > 0; left--) {
        visit_tile(plan, &grid, start, &corner, &found);
        grid_advance(&grid, &corner);
        if (left > 1 && pool_is_interrupted())
            return;
    }
}

/* Tasks divide a dimension in which the written operand's places differ, so they never meet: the
 * outermost that is long enough, or else the longest. Without one there is a single task. Rather
 * than cut whole rows, a scatter gives each thread a band of them, which changes no result. */
static void plan_tasks(Plan *plan, Work *work, int64_t count)
{
    const Operand *written = &plan->launch->operands[0];
    int64_t size = 1;
    for (int dim = 0; dim < plan->ndim && size < 16; dim++) {
        if (written->strides[dim] != 0 && written->shape[dim] > size) {
            plan->split_dim = dim;
            size = written->shape[dim];
        }
    }
    int64_t task_size = max_int(TASK_SIZE, min_int(count / ENOUGH_TASKS, 8 * TASK_SIZE));
    plan->share = size == 1 ? written->shape[0] : ceil_div(task_size, count / size);
    bool cuts_rows = size > 1 && plan->split_dim == plan->ndim - 1;
    if (cuts_rows && plan->has_whole_rows && plan->ndim > 1 && plan->indexed == 0 &&
        plan->launch->operand_count > FIRST_INDEX) {
        plan->share = size;
        work->tasks = plan->bands = pool_lanes(written->shape[plan->ndim], work->nanoseconds);
        return;
    }
    plan->share = cuts_rows ? round_up(plan->share, SHORTEST_STRIP) : plan->share;
    work->tasks = ceil_div(written->shape[plan->split_dim], plan->share);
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

static void check_all_indices(const Plan *plan)
{
    for (int i = FIRST_INDEX; i < plan->launch->operand_count; i++)
        check_indices(plan, i);
}

/* A gather spoils nothing, so its indices are searched only if it has met a bad one. */
void visit_places(const Launch *launch, void *const *data, PlacesVisitor *visit)
{
    Plan plan = {.launch = launch, .data = data, .visit = visit};
    plan.indexed = launch->kernel == KERNEL_GATHER;
    plan.plain = !plan.indexed;
    const Operand *plain = &launch->operands[plan.plain],
                  *indexed = &launch->operands[plan.indexed];
    plan.ndim = plain->ndim;
    int last = plan.ndim - 1;
    plan.has_whole_rows = plain->shape[last] >= SHORTEST_ROW && indexed->strides[last] != 0;
    for (int i = FIRST_INDEX; i < launch->operand_count; i++)
        plan.has_whole_rows &= launch->operands[i].strides[last] == 0;
    if (launch->kernel == KERNEL_SCATTER || ints_product(operand_shape(indexed)) == 0)
        check_all_indices(&plan);
    int64_t count = ints_product(operand_shape(plain));
    Work work = {visit_task, &plan, .nanoseconds = plan.has_whole_rows ? count / 4 : count,
                 .is_interruptible = is_expanded(launch, count)};
    plan_tasks(&plan, &work, count);
    pool_run(&work);
    if (plan.met_bad_index)
        check_all_indices(&plan);
}
