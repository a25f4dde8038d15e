/* KERNEL_SOFTMAX and KERNEL_CROSS_ENTROPY: cutting rows into batches, and what labels add. */
#include "cpu/simd/softmax.h"

#include "base/pool.h"
#include "cpu/kernels.h"

enum {
    BATCH_ROWS = 128,
    SHORT_ROW = 8, /* up to this length rows are transposed, so that each has a lane */
    TASK_ELEMENTS = 8192,
    MOST_TASKS = 256,
    ELEMENTS_PER_NS = 2
};

typedef struct Job Job;

/* Does a batch, whose first row is `row`, as part of `task`. */
typedef void BatchFunction(Job *job, RowBatch *batch, int64_t row, int64_t task);

struct Job {
    BatchFunction *run;
    const Launch *launch;
    void *const *data;
    RowBatch whole;
    int64_t share; /* of rows, for each task */
    struct Tally {
        double loss, weight;
    } * tallies; /* of each task */
};

static RowBatch all_rows(const Launch *launch, float *out, const float *in, const float *grad)
{
    const int64_t *ints = launch->ints;
    return (RowBatch){
        out, in, grad, ints[ROWS_OUTER] * ints[ROWS_INNER], ints[ROWS_LENGTH], ints[ROWS_INNER]};
}

static void run_task(void *context, int64_t task, int lane UNUSED)
{
    Job *job = context;
    const RowBatch *whole = &job->whole;
    int64_t end = min_int((task + 1) * job->share, whole->count), inner = whole->step;
    for (int64_t row = task * job->share; row < end;) {
        int64_t within = row % inner, offset = (row - within) * whole->length + within;
        RowBatch batch = *whole;
        batch.count =
            min_int(end - row, inner > 1 ? min_int(inner - within, BATCH_ROWS) : BATCH_ROWS);
        batch.in += offset;
        batch.out = batch.out ? batch.out + offset : NULL;
        batch.grad = batch.grad ? batch.grad + offset : NULL;
        job->run(job, &batch, row, task);
        row += batch.count;
    }
}

/* Returns how many tasks there were. */
static int64_t run_job(Job *job)
{
    int64_t rows = job->whole.count, length = job->whole.length;
    job->share = max_int(ceil_div(TASK_ELEMENTS, length), ceil_div(rows, MOST_TASKS));
    if (job->whole.step > 1)
        job->share = round_up(job->share, BATCH_ROWS);
    int64_t tasks = ceil_div(rows, job->share);
    pool_run(&(Work){run_task, job, tasks, rows * length / ELEMENTS_PER_NS});
    return tasks;
}

static const float *transposed(float *staged, const float *rows, const RowBatch *batch)
{
    if (!rows)
        return NULL;
    for (int64_t column = 0; column < batch->length; column++) {
#pragma GCC unroll 4
        for (int64_t row = 0; row < batch->count; row++)
            staged[column * BATCH_ROWS + row] = rows[row * batch->length + column];
    }
    return staged;
}

static void run_loop(RowLoop *loop, const RowBatch *batch)
{
    if (batch->step > 1 || batch->length > SHORT_ROW) {
        loop(batch);
        return;
    }
    _Alignas(64) float staged[3][SHORT_ROW * BATCH_ROWS];
    RowBatch across = *batch;
    across.step = BATCH_ROWS;
    across.out = staged[0];
    across.in = transposed(staged[1], batch->in, batch);
    across.grad = transposed(staged[2], batch->grad, batch);
    loop(&across);
    for (int64_t column = 0; batch->out && column < batch->length; column++) {
#pragma GCC unroll 4
        for (int64_t row = 0; row < batch->count; row++)
            batch->out[row * batch->length + column] = staged[0][column * BATCH_ROWS + row];
    }
}

static void softmax_batch(Job *job, RowBatch *batch, int64_t row UNUSED, int64_t task UNUSED)
{
    const SoftmaxLoops *loops = ISA_TABLE(softmax_loops);
    batch->mode = (SoftmaxMode)job->launch->ints[ROWS_MODE];
    run_loop(batch->grad ? loops->backward : loops->forward, batch);
}

void cpu_softmax(const Launch *launch, void *const *data)
{
    const float *grad = launch->variant == ROWS_BACKWARD ? data[2] : NULL;
    run_job(&(Job){softmax_batch, launch, data, all_rows(launch, data[0], data[1], grad)});
}

/* Cross-entropy */

/* What a batch needs beside its logits. */
typedef struct Targets {
    const int64_t *labels;
    const float *weight;
    int64_t ignored;
    int64_t row_stride; /* of the logits */
    bool is_reduced;
} Targets;

static Targets take_targets(const Job *job, RowBatch *batch, int64_t row)
{
    const int64_t *ints = job->launch->ints;
    batch->peaks = (float *)job->data[ENTROPY_STATISTICS] + row;
    batch->log_totals = batch->peaks + job->whole.count;
    return (Targets){(const int64_t *)job->data[ENTROPY_LABELS] + row, job->data[ENTROPY_WEIGHT],
                     ints[ROWS_IGNORED_LABEL], batch->step > 1 ? 1 : batch->length,
                     ints[ROWS_MODE] != ENTROPY_EACH};
}

static void loss_batch(Job *job, RowBatch *batch, int64_t row, int64_t task)
{
    Targets targets = take_targets(job, batch, row);
    run_loop(ISA_TABLE(softmax_loops)->measure, batch);
    struct Tally tally = row > task * job->share ? job->tallies[task] : (struct Tally){0};
    for (int64_t i = 0; i < batch->count; i++) {
        int64_t label = targets.labels[i];
        float loss = 0;
        if (label != targets.ignored) {
            float weight = targets.weight ? targets.weight[label] : 1;
            float logit = batch->in[i * targets.row_stride + label * batch->step];
            loss = weight * ((batch->peaks[i] - logit) + batch->log_totals[i]);
            tally.loss += loss;
            tally.weight += weight;
        }
        if (!targets.is_reduced)
            ((float *)job->data[ENTROPY_OUT])[row + i] = loss;
    }
    job->tallies[task] = tally;
}

static float *divisor_of(const Job *job)
{
    return (float *)job->data[ENTROPY_STATISTICS] + 2 * job->whole.count;
}

static void gradient_batch(Job *job, RowBatch *batch, int64_t row, int64_t task UNUSED)
{
    Targets targets = take_targets(job, batch, row);
    const float *grad = job->data[ENTROPY_GRAD];
    float factors[BATCH_ROWS], shared = *grad / *divisor_of(job);
    for (int64_t i = 0; i < batch->count; i++) {
        int64_t label = targets.labels[i];
        float factor = targets.is_reduced ? shared : grad[row + i];
        factors[i] = label == targets.ignored ? 0
                     : targets.weight         ? factor * targets.weight[label]
                                              : factor;
    }
    RowBatch weighed = *batch;
    weighed.factors = factors;
    run_loop(ISA_TABLE(softmax_loops)->spread, &weighed);
    for (int64_t i = 0; i < batch->count; i++) {
        if (targets.labels[i] != targets.ignored)
            batch->out[i * targets.row_stride + targets.labels[i] * batch->step] -= factors[i];
    }
}

static bool check_labels(const int64_t *labels, const RowBatch *whole, int64_t ignored)
{
    for (int64_t row = 0; row < whole->count; row++) {
        if ((uint64_t)labels[row] >= (uint64_t)whole->length && labels[row] != ignored) {
            fault_raise((Fault){FAULT_LABEL, labels[row], whole->length});
            return false;
        }
    }
    return true;
}

void cpu_cross_entropy(const Launch *launch, void *const *data)
{
    bool is_forward = launch->variant == ROWS_FORWARD;
    struct Tally tallies[MOST_TASKS], total = {0};
    Job job = {is_forward ? loss_batch : gradient_batch, launch, data,
               all_rows(launch, is_forward ? NULL : data[ENTROPY_OUT], data[ENTROPY_LOGITS], NULL),
               .tallies = tallies};
    if (!check_labels(data[ENTROPY_LABELS], &job.whole, launch->ints[ROWS_IGNORED_LABEL]))
        return;
    int64_t tasks = run_job(&job), reduction = launch->ints[ROWS_MODE];
    if (!is_forward || failed())
        return;
    for (int64_t task = 0; task < tasks; task++) {
        total.loss += tallies[task].loss;
        total.weight += tallies[task].weight;
    }
    double divisor = reduction == ENTROPY_MEAN ? total.weight : 1;
    *divisor_of(&job) = (float)divisor;
    if (reduction != ENTROPY_EACH)
        *(float *)data[ENTROPY_OUT] = (float)(total.loss / divisor);
}
