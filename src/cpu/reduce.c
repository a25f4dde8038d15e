/* Reductions. A group of outputs takes its terms a tile at a time: each tile is folded in the
 * arithmetic type and joins running totals that are 64 bits wide, so long sums stay precise. */
#include <math.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/formulas.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/simd/fold.h"
#include "cpu/tile.h"

enum {
    TILES_PER_POLL = 64,
    ENOUGH_TASKS = 64,       /* with fewer groups than this, the terms are shared out too */
    FEW_TILES = 8,           /* across wide rows, where each costs a pass over the totals */
    MOST_STAGED = 4 * BLOCK, /* floats that need no converting */
    SHORT_DIM = 16           /* below this, a dimension makes poor use of a vector */
};

/* How a tile, whose rows are terms and whose columns are outputs, is folded. */
typedef enum Method {
    METHOD_ALONG,  /* in float32, with consecutive terms */
    METHOD_ACROSS, /* in float32, with consecutive outputs */
    METHOD_HALVES  /* anything */
} Method;

/* For a group's outputs: float64 or int64 values, and for ARGMAX and ARGMIN where they were. */
typedef struct Totals {
    int64_t *values, *positions;
} Totals;

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Reduction fold; /* one of those that simd/fold.h has */
    Formula join;
    bool wants_positions;
    DType wide;
    Method method;
    bool is_staged; /* a tile is first packed into a block of float32 */
    Grid outputs, terms;
    int output_dim, term_dim;
    int64_t term_count, width; /* the terms of an output, and the outputs of a full group */
    int64_t groups_per_task;
    int64_t parts, tiles_per_part; /* of one group's terms */
    int64_t *partials;             /* the Totals of each part, if there are several */
} Plan;

static void plan_arithmetic(Plan *plan)
{
    static const struct {
        Reduction fold;
        Formula join;
    } steps[] = {
        [REDUCE_SUM] = {REDUCE_SUM, FORMULA_ADD},
        [REDUCE_MEAN] = {REDUCE_SUM, FORMULA_ADD},
        [REDUCE_SUM_SQUARES] = {REDUCE_SUM_SQUARES, FORMULA_ADD},
        [REDUCE_SUM_MAGNITUDES] = {REDUCE_SUM_MAGNITUDES, FORMULA_ADD},
        [REDUCE_SUM_NUMBERS] = {REDUCE_SUM_NUMBERS, FORMULA_ADD},
        [REDUCE_PRODUCT] = {REDUCE_PRODUCT, FORMULA_MUL},
        [REDUCE_MAX] = {REDUCE_MAX, FORMULA_MAXIMUM},
        [REDUCE_MIN] = {REDUCE_MIN, FORMULA_MINIMUM},
        [REDUCE_ARGMAX] = {REDUCE_MAX, FORMULA_MAXIMUM},
        [REDUCE_ARGMIN] = {REDUCE_MIN, FORMULA_MINIMUM},
    };
    const Launch *launch = plan->launch;
    plan->fold = steps[launch->variant].fold;
    plan->join = steps[launch->variant].join;
    plan->wants_positions = launch->variant >= REDUCE_ARGMAX;
    plan->wide = launch->arithmetic == WK_INT64 ? WK_INT64 : WK_FLOAT64;
}

/* The last dimension is the densest, but if it is short then a long one makes fuller tiles. */
static void choose_dims(Plan *plan)
{
    const Grid *outputs = &plan->outputs, *terms = &plan->terms;
    plan->output_dim = outputs->ndim - 1;
    plan->term_dim = terms->ndim - 1;
    if (terms->shape[plan->term_dim] < SHORT_DIM && !plan->wants_positions)
        plan->term_dim = grid_longest(terms, terms->ndim);
    if (outputs->shape[plan->output_dim] * terms->shape[plan->term_dim] < BLOCK / 16)
        plan->output_dim = grid_longest(outputs, outputs->ndim);
}

/* A block of bytes adds up exactly in float32, and much faster than in int64. */
static bool folds_in_float32(const Launch *launch)
{
    DType dtype = launch->operands[1].dtype;
    return launch->arithmetic == WK_FLOAT32 ||
           (launch->arithmetic == WK_INT64 && (dtype == WK_BOOL || dtype == WK_UINT8) &&
            launch->variant != REDUCE_PRODUCT);
}

/* Returns the size of a full tile. */
static int64_t plan_tiles(Plan *plan)
{
    const Operand *in = &plan->launch->operands[1];
    int64_t outputs = plan->outputs.shape[plan->output_dim];
    int64_t terms = plan->terms.shape[plan->term_dim];
    int64_t output_stride = in->strides[plan->output_dim];
    int64_t term_stride = in->strides[plan->outputs.ndim + plan->term_dim];
    bool is_direct = in->dtype == WK_FLOAT32 && plan->launch->arithmetic == WK_FLOAT32;
    int64_t height, room;
    plan->is_staged = false;
    if (is_direct && term_stride == 1 && terms >= 4) {
        plan->method = METHOD_ALONG;
        height = room = LONGEST_RUN;
    } else if (is_direct && output_stride == 1 && outputs > 1) {
        plan->method = METHOD_ACROSS;
        height = max_int(2 * TASK_SIZE / min_int(outputs, BLOCK), ceil_div(terms, FEW_TILES));
        height = min_int(height, MOST_LINES);
        room = height * BLOCK;
    } else {
        bool is_along = outputs == 1 || (term_stride < output_stride && terms >= 4);
        plan->is_staged = folds_in_float32(plan->launch);
        plan->method = !plan->is_staged ? METHOD_HALVES : is_along ? METHOD_ALONG : METHOD_ACROSS;
        room = is_direct ? MOST_STAGED : BLOCK;
        height =
            is_along ? room : min_int(MOST_LINES, room / min_int(outputs, is_direct ? 256 : 128));
    }
    height = grid_widen(&plan->terms, plan->term_dim, height);
    plan->width = grid_widen(&plan->outputs, plan->output_dim, min_int(room / height, BLOCK));
    return height * plan->width;
}

static void plan_tasks(Plan *plan, int64_t tile_size)
{
    int64_t tiles = plan->terms.cells, worthwhile = ceil_div(2 * TASK_SIZE, tile_size);
    plan->groups_per_task = ceil_div(worthwhile, tiles);
    plan->tiles_per_part =
        max_int(worthwhile, ceil_div(tiles, ceil_div(ENOUGH_TASKS, plan->outputs.cells)));
    plan->parts = ceil_div(tiles, plan->tiles_per_part);
}

/* What is summed of float64 values, which are the only ones folded by halves that need changing. */
static const void *terms_of(Reduction fold, const void *values, int64_t count, Block *spare)
{
    static const double nothing = 0, highest = INFINITY, lowest = -INFINITY;
    if (fold == REDUCE_SUM || fold >= REDUCE_PRODUCT)
        return values;
    apply_float64(fold == REDUCE_SUM_SQUARES      ? FORMULA_SQUARE
                  : fold == REDUCE_SUM_MAGNITUDES ? FORMULA_ABS
                                                  : FORMULA_NAN_TO_NUM,
                  &(Span){spare, count, 4, {values, &nothing, &highest, &lowest}, {1}});
    return spare;
}

/* Joins the upper half of the rows with the lower until one is left, whatever their length. */
static const void *fold_halves(const Plan *plan, const Tile *tile, Block *spare)
{
    DType dtype = plan->launch->arithmetic;
    int64_t width = tile->columns;
    const void *values =
        terms_of(plan->fold, tile_values(tile, dtype, spare), tile->rows * width, spare);
    for (int64_t rows = tile->rows; rows > 1; rows /= 2) {
        int64_t half = rows / 2 * width;
        formula_combine(plan->join, dtype, spare, values, element_at(values, dtype, half), half);
        if (rows % 2 == 1)
            formula_combine(plan->join, dtype, spare, spare, element_at(values, dtype, 2 * half),
                            width);
        values = spare;
    }
    return values;
}

/* The tile, packed as float32 in the order in which it is folded. */
static Tile stage_tile(const Plan *plan, const Tile *tile, float *staged)
{
    Tile lines = plan->method == METHOD_ALONG ? tile_transposed(tile) : *tile;
    tile_read(&lines, WK_FLOAT32, staged);
    lines = (Tile){(char *)staged, WK_FLOAT32, lines.rows, lines.columns, lines.columns, 1};
    return plan->method == METHOD_ALONG ? tile_transposed(&lines) : lines;
}

/* Puts a wide value for each column in `results`. If positions are wanted of a tile that is folded
 * across, `rows` gets the first in which each column has its extreme. */
static void fold_tile(const Plan *plan, const Tile *tile, int64_t *results, int32_t *rows)
{
    const Folds *table = ISA_TABLE(folds);
    const float *in = (const float *)tile->data;
    Block spare;
    Tile line = tile_line(spare.float32, WK_FLOAT32, tile->columns, 1);
    if (plan->method == METHOD_HALVES)
        line =
            tile_line(fold_halves(plan, tile, &spare), plan->launch->arithmetic, tile->columns, 1);
    else if (plan->method == METHOD_ALONG)
        table->along(plan->fold, spare.float32, in, tile->columns, tile->rows, tile->column_stride);
    else
        table->across(plan->fold, spare.float32, in, tile->rows, tile->columns, tile->row_stride);
    if (plan->method == METHOD_ACROSS && plan->wants_positions)
        table->find_across(rows, spare.float32, in, tile->rows, tile->columns, tile->row_stride);
    tile_read(&line, plan->wide, results);
}

/* Whether a later value replaces the extreme so far: the first of equals, or of NaNs, stays. */
static inline bool is_better(const Plan *plan, const int64_t *later, const int64_t *best)
{
    bool wants_max = plan->fold == REDUCE_MAX;
    if (plan->wide == WK_INT64)
        return wants_max ? *later > *best : *later < *best;
    double new = *(const double *)later, old = *(const double *)best;
    return old == old && !(wants_max ? new <= old : new >= old);
}

/* The first row in which a column has its extreme. */
static int64_t find_row(const Plan *plan, const Tile *tile, int64_t column, const int64_t *extreme)
{
    Tile columns = tile_transposed(tile), line = tile_row(&columns, column);
    if (plan->method == METHOD_ALONG)
        return ISA_TABLE(folds)->find((const float *)line.data, tile->rows, 1,
                                      (float)element_as_real(extreme, plan->wide));
    Block spare;
    const int64_t *values = tile_values(&line, plan->wide, &spare);
    int64_t row = 0;
    while (row < tile->rows - 1 && is_better(plan, extreme, &values[row]))
        row++;
    return row;
}

static int64_t row_major_position(const Grid *grid, const Corner *corner)
{
    int64_t position = 0;
    for (int dim = 0; dim < grid->ndim; dim++)
        position = position * grid->shape[dim] + corner->at[dim];
    return position;
}

/* Sets `totals` from one part of the terms of the group at `group`. */
static void total_part(const Plan *plan, const Corner *group, int64_t part, Totals totals)
{
    const Operand *in = &plan->launch->operands[1];
    const int64_t *term_strides = in->strides + plan->outputs.ndim;
    int64_t offset = grid_offset(&plan->outputs, group, in->strides);
    int64_t width = grid_extent(&plan->outputs, group, plan->output_dim);
    Block folded;
    _Alignas(MEMORY_ALIGNMENT) float staged[MOST_STAGED];
    int32_t rows[BLOCK];
    Corner corner;
    int64_t tiles = grid_share(&plan->terms, part, plan->tiles_per_part, &corner);
    for (int64_t i = 0; i < tiles; i++) {
        if (i % TILES_PER_POLL == TILES_PER_POLL - 1 && pool_is_interrupted())
            return;
        int64_t start = offset + grid_offset(&plan->terms, &corner, term_strides);
        Tile tile = {element_at(plan->data[1], in->dtype, start),
                     in->dtype,
                     grid_extent(&plan->terms, &corner, plan->term_dim),
                     width,
                     term_strides[plan->term_dim],
                     in->strides[plan->output_dim]};
        int64_t *values = i == 0 ? totals.values : folded.int64;
        if (plan->is_staged)
            tile = stage_tile(plan, &tile, staged);
        fold_tile(plan, &tile, values, rows);
        if (plan->wants_positions) {
            int64_t position = row_major_position(&plan->terms, &corner);
            for (int64_t j = 0; j < width; j++) {
                if (i > 0 && !is_better(plan, &values[j], &totals.values[j]))
                    continue;
                totals.values[j] = values[j];
                totals.positions[j] = position + (plan->method == METHOD_ACROSS
                                                      ? rows[j]
                                                      : find_row(plan, &tile, j, &values[j]));
            }
        } else if (i > 0) {
            formula_combine(plan->join, plan->wide, totals.values, totals.values, values, width);
        }
        grid_advance(&plan->terms, &corner);
    }
}

static void write_group(const Plan *plan, const Corner *group, Totals totals)
{
    const Operand *out = &plan->launch->operands[0];
    int64_t offset = grid_offset(&plan->outputs, group, out->strides);
    Tile line = tile_line(element_at(plan->data[0], out->dtype, offset), out->dtype,
                          grid_extent(&plan->outputs, group, plan->output_dim),
                          out->strides[plan->output_dim]);
    if (plan->launch->variant == REDUCE_MEAN) {
        double count = (double)plan->term_count;
        apply_float64(FORMULA_DIV,
                      &(Span){totals.values, line.columns, 2, {totals.values, &count}, {1, 0}});
    }
    if (plan->wants_positions)
        tile_write(&line, WK_INT64, totals.positions);
    else
        tile_write(&line, plan->wide, totals.values);
}

static void reduce_groups(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    Block values, positions;
    Totals totals = {values.int64, positions.int64};
    Corner group;
    for (int64_t left = grid_share(&plan->outputs, task, plan->groups_per_task, &group); left > 0;
         left--) {
        total_part(plan, &group, 0, totals);
        write_group(plan, &group, totals);
        grid_advance(&plan->outputs, &group);
    }
}

static Totals partial_totals(const Plan *plan, int64_t task)
{
    int64_t *values = plan->partials + 2 * task * plan->width;
    return (Totals){values, values + plan->width};
}

static void reduce_part(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    Corner group;
    grid_seek(&plan->outputs, task / plan->parts, &group);
    total_part(plan, &group, task % plan->parts, partial_totals(plan, task));
}

static void join_parts(const Plan *plan, int64_t cell)
{
    Corner group;
    grid_seek(&plan->outputs, cell, &group);
    int64_t width = grid_extent(&plan->outputs, &group, plan->output_dim);
    Totals totals = partial_totals(plan, cell * plan->parts);
    for (int64_t part = 1; part < plan->parts; part++) {
        Totals more = partial_totals(plan, cell * plan->parts + part);
        for (int64_t j = 0; plan->wants_positions && j < width; j++) {
            if (is_better(plan, &more.values[j], &totals.values[j]))
                totals.positions[j] = more.positions[j];
        }
        formula_combine(plan->join, plan->wide, totals.values, totals.values, more.values, width);
    }
    write_group(plan, &group, totals);
}

void cpu_reduce(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0], *in = &launch->operands[1];
    Plan plan;
    plan.launch = launch;
    plan.data = data;
    grid_init(&plan.outputs, in->shape, out->ndim);
    grid_init(&plan.terms, in->shape + out->ndim, in->ndim - out->ndim);
    plan.term_count = plan.terms.cells;
    int64_t count = plan.outputs.cells * plan.term_count;
    plan_arithmetic(&plan);
    choose_dims(&plan);
    plan_tasks(&plan, plan_tiles(&plan));

    Work work = {.context = &plan,
                 .nanoseconds = count / (plan.method == METHOD_HALVES || plan.is_staged ? 2 : 10),
                 .is_interruptible = true};
    if (plan.parts == 1) {
        work.run = reduce_groups;
        work.tasks = ceil_div(plan.outputs.cells, plan.groups_per_task);
        pool_run(&work);
        return;
    }
    work.run = reduce_part;
    work.tasks = plan.outputs.cells * plan.parts;
    plan.partials = memory_allocate(work.tasks * 2 * plan.width * (int64_t)sizeof(int64_t));
    pool_run(&work);
    for (int64_t cell = 0; cell < plan.outputs.cells && !failed(); cell++)
        join_parts(&plan, cell);
    memory_free(plan.partials);
}
