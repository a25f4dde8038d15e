/* KERNEL_RECUR and its gradient. Sequences do not depend on one another, so a task takes some of
 * them through many steps and waits for nobody. How they are shared out changes no bit. */
#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/simd/cells.h"
#include "cpu/simd/multiply.h"
#include "cpu/simd/packing.h"

enum {
    MOST_ROWS = 64,      /* of a task, whose step should stay in the cache */
    PANEL_TERMS = 256,   /* of the part of the weight that all its rows use in turn */
    PANEL_FLOATS = 4096, /* at least, in such a part */
    USES_WORTH_PACKING = 8,
    TERMS_PER_NS = 64,
    CELLS_PER_NS = 1,
    LONG_SPAN_NS = 40000000, /* more would delay an interrupt */
};

typedef struct RecurJob {
    CellKind kind;
    int64_t steps, batch, size;
    bool is_backward, goes_down, keeps_trace;
    void *const *data;
    const Operand *operands;

    Matrix weight; /* [terms, columns], as each step's product takes it */
    int64_t terms, columns, panel_columns;
    bool is_packed;

    int64_t tasks, first_turn, end_turn;
    float *shares; /* forward, `share_floats` for each lane */
    int64_t share_floats;
} RecurJob;

/* Odd turns go through the weight's panels from the end, where the cache still has them. */
static void multiply_by_weight(const RecurJob *job, const Product *product, int64_t turn)
{
    if (!job->is_packed) {
        ISA_TABLE(multiplier)->by_dots(product);
        return;
    }
    int64_t panels = ceil_div(job->columns, job->panel_columns);
    for (int64_t i = 0; i < panels; i++) {
        Product panel = *product;
        product_keep_columns(&panel, (turn % 2 ? panels - 1 - i : i) * job->panel_columns,
                             job->panel_columns);
        for (int64_t term = 0; term < job->terms; term += PANEL_TERMS) {
            Product part = panel;
            product_keep_terms(&part, term, PANEL_TERMS);
            ISA_TABLE(multiplier)->by_tiles(&part);
            panel.addend = panel.out;
        }
    }
}

/* A row of an operand with three dimensions, or NULL if it is absent. */
static float *row_at(const RecurJob *job, int operand, int64_t outer, int64_t sequence)
{
    float *data = job->data[operand];
    return data ? data + (outer * job->batch + sequence) * job->operands[operand].shape[2] : NULL;
}

static void step_forward(const RecurJob *job, Cells *cells, float *shares, int64_t turn)
{
    Product product = {cells->rows,
                       job->columns,
                       job->terms,
                       matrix_dense(shares, job->columns, WK_FLOAT32),
                       matrix_dense(cells->hidden, job->size, WK_FLOAT32),
                       job->weight,
                       matrix_dense(job->data[RECUR_ADDEND], 0, WK_FLOAT32)};
    multiply_by_weight(job, &product, turn);
    cells->addend = shares;
    ISA_TABLE(cell_loops)->forward(cells);
}

static void step_backward(const RecurJob *job, const Cells *cells, int64_t turn)
{
    ISA_TABLE(cell_loops)->backward(cells);
    int64_t width = grad_slots(job->kind) * job->size;
    Matrix hidden = matrix_dense(cells->hidden, job->size, WK_FLOAT32);
    Product product = {cells->rows,
                       job->columns,
                       job->terms,
                       hidden,
                       matrix_dense(cells->out + width - job->terms, width, WK_FLOAT32),
                       job->weight,
                       job->kind == CELL_GRU ? hidden : (Matrix){0}};
    multiply_by_weight(job, &product, turn);
}

static void run_sequences(void *context, int64_t task, int lane)
{
    const RecurJob *job = context;
    int64_t each = job->batch / job->tasks, longer = job->batch % job->tasks;
    int64_t first = task * each + min_int(task, longer);
    Cells cells = {.kind = job->kind,
                   .rows = each + (task < longer),
                   .size = job->size,
                   .hidden = row_at(job, RECUR_STATE, 0, first),
                   .memory = row_at(job, RECUR_STATE, state_slots(job->kind) - 1, first),
                   .keeps_trace = job->keeps_trace};
    for (int64_t turn = job->first_turn; turn < job->end_turn; turn++) {
        int64_t step = job->goes_down ? job->steps - 1 - turn : turn;
        cells.out = row_at(job, RECUR_OUT, step, first);
        cells.trace = row_at(job, RECUR_TRACE, step, first);
        if (job->is_backward) {
            cells.addend = row_at(job, RECUR_ADDEND, step, first);
            step_backward(job, &cells, turn);
        } else {
            step_forward(job, &cells, job->shares + lane * job->share_floats, turn);
        }
    }
}

/* Lays the weight out once for all the steps, unless too few rows will use it. Returns the memory
 * that this takes. */
static float *prepare_weight(RecurJob *job)
{
    int64_t gates = gate_count(job->kind) * job->size, tile = ISA_TABLE(multiplier)->columns;
    Matrix weight = matrix_dense(job->data[RECUR_WEIGHT], job->size, WK_FLOAT32);
    job->weight = job->is_backward ? weight : matrix_transposed(weight);
    job->terms = job->is_backward ? gates : job->size;
    job->columns = job->is_backward ? job->size : gates;
    job->panel_columns = round_up(PANEL_FLOATS / min_int(job->terms, PANEL_TERMS), tile);
    job->is_packed = job->is_backward || job->steps * job->batch >= USES_WORTH_PACKING;
    if (!job->is_packed)
        return NULL;
    float *panels =
        memory_allocate((job->terms + 1) * round_up(job->columns, tile) * (int64_t)sizeof(float));
    if (panels)
        job->weight = ISA_TABLE(packing)->pack(panels, &job->weight, job->terms, job->columns);
    return panels;
}

void cpu_recur(const Launch *launch, void *const *data)
{
    const Operand *trace = &launch->operands[RECUR_TRACE];
    bool is_backward = launch->kernel == KERNEL_RECUR_BACKWARD;
    RecurJob job = {.kind = (CellKind)launch->variant,
                    .steps = trace->shape[0],
                    .batch = trace->shape[1],
                    .size = launch->operands[RECUR_WEIGHT].shape[1],
                    .is_backward = is_backward,
                    .goes_down = is_backward != (launch->ints[0] != 0),
                    .data = data,
                    .operands = launch->operands};
    job.keeps_trace = trace->shape[2] == trace_slots(job.kind) * job.size;
    float *panels = prepare_weight(&job);

    int64_t step_ns =
        saturating_mul(job.batch, job.terms * job.columns / TERMS_PER_NS + job.size / CELLS_PER_NS);
    int lanes = pool_lanes(job.batch, saturating_mul(job.steps, step_ns));
    job.tasks = min_int(job.batch, round_up(ceil_div(job.batch, MOST_ROWS), lanes));
    if (!is_backward) {
        job.share_floats = round_up(ceil_div(job.batch, job.tasks) * job.columns,
                                    MEMORY_ALIGNMENT / sizeof(float));
        job.shares = memory_allocate(lanes * job.share_floats * (int64_t)sizeof(float));
    }
    int64_t span = ceil_div(LONG_SPAN_NS, ceil_div(step_ns, job.tasks));
    for (; job.first_turn < job.steps && !failed(); job.first_turn = job.end_turn) {
        job.end_turn = min_int(job.first_turn + span, job.steps);
        pool_run(&(Work){.run = run_sequences,
                         .context = &job,
                         .tasks = job.tasks,
                         .nanoseconds = saturating_mul(job.end_turn - job.first_turn, step_ns),
                         .lanes = lanes,
                         .is_interruptible = true});
    }
    memory_free(job.shares);
    memory_free(panels);
}
