/* A span of a recurrent layer's steps. Sequences do not depend on one another, so a task takes some
 * of them through the span and waits for nobody, and its rows stay in its own core's cache. */
#include <string.h>

#include "base/pool.h"
#include "cpu/recurrent.h"
#include "cpu/recurrent_products.h"
#include "cpu/simd/narrow.h"
#include "cpu/subnormals.h"

enum {
    TASK_SEQUENCES = 48, /* at most on average, so that a task's step stays in the cache */
    STEP_FLOATS = 8192,  /* of a trace that is worth fetching a whole step ahead */
};

/* Some consecutive rows, and where their shares are. In one step, they begin with `sequence`. */
typedef struct Rows {
    int64_t first, count, sequence;
    float *shares;
} Rows;

/* The turns that the tasks of one run of the pool take, in a span. */
typedef struct Leg {
    LayerJob job;
    Span span;
    int64_t tasks;
} Leg;

/* Those of the sequences from `first` to `end` that have a row in this turn; there may be none. */
static Rows rows_at(const LayerJob *job, Span span, int64_t turn, int64_t first, int64_t end)
{
    first = min_int(first, batch_at(job, turn));
    int64_t row = job->starts[step_at(job, turn)] + first;
    int64_t place = reuses_shares(job) ? first : row - span.first_row;
    return (Rows){row, min_int(end, batch_at(job, turn)) - first, first,
                  job->cells.shares + place * job->cells.shares_stride};
}

static Matrix shares_of(const LayerJob *job, Rows rows, bool is_of_state)
{
    return float_rows(rows.shares + (is_of_state ? job->cells.state_shares : 0), 0,
                      job->cells.shares_stride);
}

/* From the input to its shares, or backward the other way. */
static Product input_product(const LayerJob *job, Rows rows)
{
    Matrix shares = shares_of(job, rows, false);
    if (job->is_backward) {
        Matrix grad = float_rows(job->data[LAYER_GRAD_INPUT], rows.first, job->features);
        return (Product){rows.count,
                         job->features,
                         job->gates,
                         grad,
                         shares,
                         job->weight_ih,
                         job->is_reversed ? grad : (Matrix){0}};
    }
    Matrix input = float_rows(job->data[LAYER_INPUT], rows.first, job->features);
    return (Product){rows.count,
                     job->padded_gates,
                     job->features,
                     shares,
                     input,
                     job->weight_ih,
                     float_rows(job->biases, 0, 0)};
}

/* Likewise for the state. */
static Product state_product(const LayerJob *job, Rows rows)
{
    int64_t apart = job->cells.state_shares;
    Matrix shares = shares_of(job, rows, true);
    Matrix hidden = float_rows(job->cells.hidden, rows.sequence, job->padded_size);
    if (job->is_backward)
        return (Product){rows.count,
                         job->padded_size,
                         job->gates,
                         hidden,
                         shares,
                         job->weight_hh,
                         apart ? hidden : (Matrix){0}};
    return (Product){rows.count,
                     job->padded_gates,
                     job->cells.size,
                     shares,
                     hidden,
                     job->weight_hh,
                     apart ? float_rows(job->biases + apart, 0, 0) : shares};
}

/* A parameter's gradient is the shares times what it was multiplied by, which for a bias is 1. */
static Product gradient_product(const LayerJob *job, Rows rows, int parameter)
{
    static float one = 1;
    int64_t columns = parameter_columns(job, parameter);
    Matrix grad = float_rows(job->data[LAYER_GRAD_WEIGHT_IH + parameter], 0, columns);
    Matrix source = parameter == 0   ? float_rows(job->data[LAYER_INPUT], rows.first, columns)
                    : parameter == 1 ? float_rows(job->cells.before, rows.first, job->padded_size)
                                     : float_rows(&one, 0, 0);
    return (Product){job->gates,
                     columns,
                     rows.count,
                     grad,
                     matrix_transposed(shares_of(job, rows, parameter % 2)),
                     source,
                     grad};
}

static void add_to_partials(const LayerJob *job, Rows rows, float *partials)
{
    for (int parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        Product gradient = gradient_product(job, rows, parameter);
        Product product = product_transposed(&gradient);
        product.n = job->padded_gates;
        product.out = product.addend = float_rows(partials, 0, job->padded_gates);
        if (gradient.out.data)
            ISA_TABLE(narrow_multiplier)->multiply(&product);
        partials += product.m * product.n;
    }
}

static void add_to_gradients(const LayerJob *job, Rows rows, bool is_first)
{
    Product products[PARAMETER_COUNT];
    int count = 0;
    for (int parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        products[count] = gradient_product(job, rows, parameter);
        if (is_first)
            products[count].addend = (Matrix){0};
        count += products[count].out.data != NULL;
    }
    multiply_gradients(products, count);
}

static Cells cells_of(const LayerJob *job, Rows rows)
{
    Cells cells = job->cells;
    int64_t kept_floats = (trace_slots(cells.kind) - 1) * job->padded_size;
    cells.rows = rows.count;
    cells.shares = rows.shares;
    cells.hidden += rows.sequence * job->padded_size;
    cells.memory += rows.sequence * job->padded_size;
    if (cells.kept) {
        cells.before += rows.first * job->padded_size;
        cells.kept += rows.first * kept_floats;
    }
    if (rows.count * kept_floats <= STEP_FLOATS)
        cells.ahead = (step_at(job, 1) - step_at(job, 0)) * job->batch;
    else
        cells.ahead = job->is_backward ? -1 : 1;
    if (cells.out)
        cells.out += rows.first * cells.out_stride;
    if (cells.is_kept)
        cells.is_kept += rows.first * cells.mask_stride;
    return cells;
}

static void take_step(const LayerJob *job, Rows rows, int64_t turn)
{
    Cells cells = cells_of(job, rows);
    if (job->is_backward)
        ISA_TABLE(cell_loops)->backward(&cells);
    if (job->schedule <= OWNS_BOTH && job->weight_ih.data) {
        Product product = input_product(job, rows);
        multiply_by_weight(&product, turn);
    }
    if (job->schedule <= OWNS_STATE_PRODUCT) {
        Product product = state_product(job, rows);
        multiply_by_weight(&product, turn);
    }
    if (!job->is_backward)
        ISA_TABLE(cell_loops)->forward(&cells);
}

/* Between LAYER_STATE and the padded rows that the steps work on. */
static void move_state(const LayerJob *job, int64_t first, int64_t end, bool is_loaded)
{
    for (int64_t slot = 0; slot < state_slots(job->cells.kind) && first < end; slot++) {
        int64_t row = slot * job->batch + first;
        Matrix given = float_rows(job->data[LAYER_STATE], row, job->cells.size);
        Matrix padded = float_rows(job->cells.hidden, row, job->padded_size);
        matrix_copy(is_loaded ? &padded : &given, is_loaded ? &given : &padded, end - first,
                    job->cells.size);
    }
}

/* How many rows the first so many sequences have in the leg. */
static int64_t rows_of_sequences(const Leg *leg, int64_t sequences)
{
    int64_t rows = 0;
    for (int64_t turn = leg->span.first_turn; turn < leg->span.end_turn; turn++)
        rows += min_int(sequences, batch_at(&leg->job, turn));
    return rows;
}

/* Tasks have about as many rows each, though the first sequences may be longer. If they are large
 * enough, they have whole tiles. */
static int64_t first_sequence(const Leg *leg, int64_t task)
{
    int64_t batch = leg->job.batch, tile = ISA_TABLE(narrow_multiplier)->rows;
    if (task == 0 || task == leg->tasks)
        return task == 0 ? 0 : batch;
    int64_t wanted = rows_of_sequences(leg, batch) * task / leg->tasks, low = 0, high = batch;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (rows_of_sequences(leg, middle) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return batch >= 4 * tile * leg->tasks ? min_int((low + 1) / tile * tile, batch) : low;
}

static void run_sequences(void *context, int64_t task, int lane UNUSED)
{
    const Leg *leg = context;
    const LayerJob *job = &leg->job;
    int64_t first = first_sequence(leg, task), end = first_sequence(leg, task + 1);
    float *partials = job->partials ? job->partials + task * partial_floats(job) : NULL;
    if (partials && leg->span.first_turn == 0)
        memset(partials, 0, (size_t)partial_floats(job) * sizeof(float));
    if (job->schedule != OWNS_NEITHER)
        move_state(job, first, end, true);
    FloatMode mode = flush_subnormals();
    for (int64_t turn = leg->span.first_turn; turn < leg->span.end_turn; turn++) {
        Rows rows = rows_at(job, leg->span, turn, first, end);
        if (rows.count > 0)
            take_step(job, rows, turn);
        if (rows.count > 0 && partials)
            add_to_partials(job, rows, partials);
    }
    float_mode_set(mode);
    if (job->schedule != OWNS_NEITHER)
        move_state(job, first, end, false);
}

static void share_sequences(const LayerJob *job, Span span)
{
    Leg leg = {*job, span};
    int64_t sequences = max_int(batch_at(job, span.first_turn), batch_at(job, span.end_turn - 1));
    int64_t rows = rows_of_sequences(&leg, sequences);
    int64_t terms = (job->schedule <= OWNS_BOTH ? job->features : 0) +
                    (job->schedule <= OWNS_STATE_PRODUCT ? job->cells.size : 0);
    Product products = {rows, job->gates, job->partials ? 2 * terms : terms};
    int64_t nanoseconds = saturating_add(product_nanoseconds(&products), rows * job->gates / 2);
    int lanes = pool_lanes(job->owners ? job->owners : sequences, nanoseconds);
    leg.tasks = job->owners ? job->owners : round_up(ceil_div(sequences, TASK_SEQUENCES), lanes);
    pool_run(&(Work){run_sequences, &leg, leg.tasks, nanoseconds, lanes, .is_interruptible = true});
}

static void share_each_step(const LayerJob *job, Span span)
{
    move_state(job, 0, job->batch, true);
    for (int64_t turn = span.first_turn; turn < span.end_turn; turn++) {
        Product product = state_product(job, rows_at(job, span, turn, 0, job->batch));
        Span step = {turn, turn + 1, span.first_row};
        if (job->is_backward)
            share_sequences(job, step);
        multiply_by_weight_together(&product, turn);
        if (!job->is_backward)
            share_sequences(job, step);
    }
    move_state(job, 0, job->batch, false);
}

void run_span(const LayerJob *job, Span span)
{
    Rows rows = {span.first_row, span.rows, 0, job->cells.shares};
    Product product = input_product(job, rows);
    bool shares_input = job->schedule > OWNS_BOTH && job->weight_ih.data;
    if (shares_input && !job->is_backward)
        multiply_by_weight_together(&product, 0);
    (job->schedule == OWNS_NEITHER ? share_each_step : share_sequences)(job, span);
    if (shares_input && job->is_backward)
        multiply_by_weight_together(&product, 0);
    if (job->is_backward && !job->partials)
        add_to_gradients(job, rows, span.first_turn == 0);
}
