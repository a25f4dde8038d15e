/* Preparing a recurrent layer, and cutting its steps into spans. */
#include "cpu/recurrent.h"

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/recurrent_products.h"
#include "cpu/simd/narrow.h"

enum {
    FEW_SEQUENCES = 12,   /* for a thread, which then mostly waits for the weights */
    OWNER_SEQUENCES = 56, /* at most, for a task that owns gradients... */
    MOST_OWNERS = 64,     /* ...unless there are this many */

    /* In elements. */
    SMALL_WEIGHTS = 64 << 10, /* stay in the second cache, and a task's gradients of them too */
    LARGE_WEIGHT = 192 << 10, /* outgrows it */
    HUGE_WEIGHT = 4096 << 10, /* a span of it in one task would delay an interrupt */

    SPAN_FLOATS = 128 << 10, /* of its shares, unless that is less than... */
    SPAN_ROWS = 256,         /* ...this, for which the weights' gradients are worth a pass */
};

static int64_t whole_vectors(int64_t count)
{
    return round_up(count, ISA_TABLE(narrow_multiplier)->lanes);
}

/* Rows that are a power of two apart would compete for a few sets of the cache. */
static int64_t spread(int64_t stride)
{
    return stride % 64 == 0 ? stride + 16 : stride;
}

static float *allocate_floats(int64_t rows, int64_t columns)
{
    return memory_allocate(saturating_mul(rows, columns * (int64_t)sizeof(float)));
}

static Schedule choose_schedule(const LayerJob *job)
{
    int64_t weight_ih = job->gates * job->features, weight_hh = job->gates * job->cells.size;
    if (job->batch >= 2 * FEW_SEQUENCES && weight_ih + weight_hh <= SMALL_WEIGHTS)
        return OWNS_GRADIENTS;
    bool has_few = job->batch < FEW_SEQUENCES * pool_thread_count();
    if (weight_hh >= HUGE_WEIGHT || (has_few && weight_hh >= LARGE_WEIGHT))
        return OWNS_NEITHER;
    return has_few || weight_ih >= HUGE_WEIGHT ? OWNS_STATE_PRODUCT : OWNS_BOTH;
}

static Cells describe_cells(const Launch *launch, void *const *data)
{
    const Operand *operands = launch->operands, *mask = &operands[LAYER_IS_KEPT];
    int64_t size = operands[LAYER_STATE].shape[2], rows = operands[LAYER_INPUT].shape[0];
    Cells cells = {.kind = (CellKind)launch->variant,
                   .size = size,
                   .before = data[LAYER_TRACE],
                   .out = data[LAYER_OUT],
                   .out_stride = data[LAYER_OUT] ? operands[LAYER_OUT].strides[0] : 0,
                   .is_kept = data[LAYER_IS_KEPT],
                   .kept_scale = (float)launch->reals[0]};
    int64_t width = whole_vectors((gate_count(cells.kind) - 1) * size + whole_vectors(size));
    cells.state_shares = cells.kind == CELL_GRU ? width : 0;
    cells.shares_stride = spread(cells.state_shares + width);
    cells.kept = cells.before ? cells.before + rows * whole_vectors(size) : NULL;
    if (cells.is_kept) {
        cells.mask_stride = mask->strides[0];
        cells.mask_end = cells.is_kept + (rows - 1) * cells.mask_stride + size;
    }
    return cells;
}

static LayerJob describe_layer(const Launch *launch, void *const *data)
{
    const Operand *operands = launch->operands;
    LayerJob job = {.data = data,
                    .cells = describe_cells(launch, data),
                    .batch = operands[LAYER_STATE].shape[1],
                    .features = operands[LAYER_INPUT].shape[1],
                    .gates = operands[LAYER_WEIGHT_HH].shape[0],
                    .is_backward = launch->kernel == KERNEL_RECUR_LAYER_BACKWARD,
                    .is_reversed = launch->ints[0]};
    job.steps = data[LAYER_BATCH_SIZES] ? operands[LAYER_BATCH_SIZES].shape[0]
                                        : operands[LAYER_INPUT].shape[0] / job.batch;
    job.padded_size = whole_vectors(job.cells.size);
    job.padded_gates = whole_vectors(job.gates);
    job.schedule = choose_schedule(&job);
    job.owners = job.schedule == OWNS_GRADIENTS ? 2 : 0;
    while (job.owners && job.owners < MOST_OWNERS && job.owners * OWNER_SEQUENCES < job.batch)
        job.owners *= 2;
    return job;
}

static void find_starts(LayerJob *job)
{
    const int64_t *sizes = job->data[LAYER_BATCH_SIZES];
    job->starts = memory_allocate_zeroed(job->steps + 1, sizeof(int64_t));
    for (int64_t step = 0; job->starts && step < job->steps; step++)
        job->starts[step + 1] = job->starts[step] + (sizes ? sizes[step] : job->batch);
}

static Matrix packed(const LayerJob *job, int parameter)
{
    int64_t columns = parameter_columns(job, parameter);
    Matrix weight = float_rows(job->data[LAYER_WEIGHT_IH + parameter], 0, columns);
    return job->is_backward ? pack_weight(weight, job->gates, columns)
                            : pack_weight(matrix_transposed(weight), columns, job->gates);
}

static void prepare_parameters(LayerJob *job)
{
    if (!job->is_backward || job->data[LAYER_GRAD_INPUT])
        job->weight_ih = packed(job, 0);
    job->weight_hh = packed(job, 1);
    if (job->is_backward) {
        job->partials = job->owners ? allocate_floats(job->owners, partial_floats(job)) : NULL;
        return;
    }
    job->biases = memory_allocate_zeroed(job->cells.shares_stride, sizeof(float));
    for (int side = 0; side < 2 && job->biases; side++) {
        const float *bias = job->data[LAYER_BIAS_IH + side];
        for (int64_t i = 0; bias && i < job->gates; i++)
            job->biases[side * job->cells.state_shares + i] += bias[i];
    }
}

/* The spans decide the order of the gradients' sums, and so depend on sizes alone. */
static void run_spans(LayerJob *job)
{
    int64_t stride = job->cells.shares_stride;
    int64_t most_rows = max_int(job->batch, max_int(SPAN_ROWS, SPAN_FLOATS / stride));
    most_rows *= job->owners ? 4 * job->owners : 1; /* which only an interrupt limits */
    int64_t rows = reuses_shares(job) ? job->batch : min_int(most_rows, job->starts[job->steps]);
    job->cells.shares = allocate_floats(rows, stride);
    for (Span span = {0}; span.end_turn < job->steps && !failed();) {
        span = (Span){span.end_turn, span.end_turn};
        while (span.end_turn < job->steps && span.rows + batch_at(job, span.end_turn) <= most_rows)
            span.rows += batch_at(job, span.end_turn++);
        span.first_row =
            job->starts[min_int(step_at(job, span.first_turn), step_at(job, span.end_turn - 1))];
        run_span(job, span);
    }
    memory_free(job->cells.shares);
}

static void add_up_partials(const LayerJob *job)
{
    int64_t count = partial_floats(job);
    Matrix total = float_rows(job->partials, 0, 0), ones = float_rows(&(float){1}, 0, 0);
    ones.column_stride = 0;
    ISA_TABLE(narrow_multiplier)
        ->multiply(
            &(Product){1, count, job->owners, total, ones, float_rows(job->partials, 0, count)});
    total = matrix_transposed(float_rows(job->partials, 0, job->padded_gates));
    for (int parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        int64_t columns = parameter_columns(job, parameter);
        Matrix grad = float_rows(job->data[LAYER_GRAD_WEIGHT_IH + parameter], 0, columns);
        if (grad.data)
            matrix_copy(&grad, &total, job->gates, columns);
        matrix_advance(&total, columns * job->padded_gates);
    }
}

void cpu_recur_layer(const Launch *launch, void *const *data)
{
    LayerJob job = describe_layer(launch, data);
    int64_t slots = state_slots(job.cells.kind);
    find_starts(&job);
    prepare_parameters(&job);
    job.cells.hidden = allocate_floats(slots * job.batch, job.padded_size);
    if (!failed()) {
        job.cells.memory = job.cells.hidden + (slots - 1) * job.batch * job.padded_size;
        run_spans(&job);
    }
    if (job.partials && !failed())
        add_up_partials(&job);
    memory_free(job.cells.hidden);
    memory_free(job.partials);
    memory_free(job.biases);
    memory_free(job.weight_hh.data);
    memory_free(job.weight_ih.data);
    memory_free(job.starts);
}
