/* A batch of matrix products, shared among the pool's threads.
 *
 * How an element is summed depends on sizes and strides alone. So the rows and columns, unlike the
 * terms, may be cut to suit the number of threads. */
#include "base/memory.h"
#include "base/pool.h"
#include "cpu/epilogue.h"
#include "cpu/kernels.h"
#include "cpu/product.h"

enum {
    SHORT_TASK_NS = 20000,   /* less is not worth handing out, unless a thread would be idle */
    LONG_TASK_NS = 40000000, /* more would delay an interrupt */
    TASKS_PER_LANE = 2,
    FEW_ELEMENTS = 4096, /* a result so small has too few parts for the threads, and gets slices */
    TOTALS = 256,        /* how many a task of add_slices keeps */
};

enum { OUT, A, B, ADDEND, MATRIX_COUNT };

typedef struct MatmulJob {
    const Launch *launch;
    void *const *data;
    const Operand *operands;
    int batch_dims;
    int64_t batch;
    Product first; /* of the batch */
    ProductPlan plan;
    char *scratch;

    /* A long float32 sum is cut into slices of terms, whose results are added in double. */
    int64_t slices, slice_terms;
    float *partials; /* [batch, slices, m, n], if there are several slices */

    /* A task does one part of `group` slices or products. */
    int64_t group, part_rows, part_columns, row_parts, column_parts;
} MatmulJob;

static Matrix matrix_of(const Operand *operand, void *data)
{
    if (!data)
        return (Matrix){0};
    const int64_t *strides = &operand->strides[operand->ndim - 2];
    return (Matrix){data, strides[0], strides[1], operand->dtype};
}

static Product first_product(const Operand *operands, void *const *data)
{
    int last = operands[OUT].ndim - 1;
    return (Product){.m = operands[OUT].shape[last - 1],
                     .n = operands[OUT].shape[last],
                     .k = operands[A].shape[last],
                     .out = matrix_of(&operands[OUT], data[OUT]),
                     .a = matrix_of(&operands[A], data[A]),
                     .b = matrix_of(&operands[B], data[B]),
                     .addend = matrix_of(&operands[ADDEND], data[ADDEND])};
}

static Product product_at(const MatmulJob *job, int64_t index)
{
    Product product = job->first;
    Matrix *matrices[MATRIX_COUNT] = {&product.out, &product.a, &product.b, &product.addend};
    for (int dim = job->batch_dims - 1; index > 0; dim--) {
        int64_t size = job->operands[OUT].shape[dim], at = index % size;
        index /= size;
        for (int i = 0; i < MATRIX_COUNT && matrices[i]->data; i++)
            matrix_advance(matrices[i], at * job->operands[i].strides[dim]);
    }
    return product;
}

/* Slices are numbered through the whole batch. */
static Product slice_at(const MatmulJob *job, int64_t index)
{
    if (job->slices == 1)
        return product_at(job, index);
    Product slice = product_at(job, index / job->slices);
    product_keep_terms(&slice, index % job->slices * job->slice_terms, job->slice_terms);
    slice.out = matrix_dense(job->partials + index * slice.m * slice.n, slice.n, WK_FLOAT32);
    slice.addend = (Matrix){0};
    return slice;
}

static void finish_region(const MatmulJob *job, Region region)
{
    if (job->launch->kernel == KERNEL_MATMUL_MAP)
        epilogue_run(job->launch, job->data, region);
}

static void multiply_part(void *context, int64_t task, int lane)
{
    const MatmulJob *job = context;
    int64_t parts = job->row_parts * job->column_parts, part = task % parts;
    int64_t begin = task / parts * job->group;
    int64_t end = min_int(begin + job->group, job->batch * job->slices);
    char *scratch = job->scratch ? job->scratch + lane * job->plan.scratch_bytes : NULL;
    int64_t row = part / job->column_parts * job->part_rows;
    int64_t column = part % job->column_parts * job->part_columns;
    for (int64_t index = begin; index < end; index++) {
        Product product = slice_at(job, index);
        if (parts > 1) {
            product_keep_rows(&product, row, job->part_rows);
            product_keep_columns(&product, column, job->part_columns);
        }
        product_run(&job->plan, &product, scratch);
        if (job->slices == 1)
            finish_region(job, (Region){row, product.m, column, product.n});
    }
}

static void multiply_whole(void *context, int64_t task UNUSED, int lane UNUSED)
{
    const MatmulJob *job = context;
    product_run(&job->plan, &job->first, job->scratch);
    finish_region(job, (Region){0, job->first.m, 0, job->first.n});
}

/* Finishes one row of one product. */
static void add_slices(void *context, int64_t task, int lane UNUSED)
{
    const MatmulJob *job = context;
    int64_t m = job->first.m, n = job->first.n, index = task / m, row = task % m;
    for (int64_t column = 0; column < n; column += TOTALS) {
        Product part = product_at(job, index);
        product_keep_rows(&part, row, 1);
        product_keep_columns(&part, column, TOTALS);
        double totals[TOTALS];
        Matrix matrix = matrix_dense(totals, part.n, WK_FLOAT64);
        if (part.addend.data)
            matrix_copy(&matrix, &part.addend, 1, part.n);
        const float *partials = job->partials + (index * job->slices * m + row) * n + column;
        for (int64_t i = 0; i < part.n; i++) {
            double total = part.addend.data ? totals[i] : 0;
            for (int64_t slice = 0; slice < job->slices; slice++)
                total += partials[slice * m * n + i];
            totals[i] = total;
        }
        matrix_copy(&part.out, &matrix, 1, part.n);
    }
    finish_region(job, (Region){row, 1, 0, n});
}

/* Where the products of the last batch dimension share `b`, and their rows follow one another, they
 * are one taller product. */
static void merge_batch_into_rows(MatmulJob *job)
{
    int dim = job->batch_dims - 1;
    for (int i = 0; i < MATRIX_COUNT && operand_is_buffer(&job->operands[i]); i++) {
        const int64_t *strides = &job->operands[i].strides[dim];
        if (strides[0] != (i == B ? 0 : saturating_mul(strides[1], job->first.m)))
            return;
    }
    job->first.m *= job->operands[OUT].shape[dim];
    job->batch_dims--;
}

/* Fails if there are several slices, and no memory for their results. */
static bool cut_into_slices(MatmulJob *job)
{
    const Product *first = &job->first;
    int64_t elements = job->batch * first->m * first->n;
    int64_t most = elements <= FEW_ELEMENTS ? PRECISE_TERMS / 4 : PRECISE_TERMS;
    if (first->k <= most || dtype_for_arithmetic(first->out.dtype) != WK_FLOAT32)
        return true;
    job->slice_terms = round_up(ceil_div(first->k, ceil_div(first->k, most)), 16);
    job->slices = ceil_div(first->k, job->slice_terms);
    job->partials = memory_allocate(saturating_mul(elements, job->slices * (int64_t)sizeof(float)));
    return job->partials != NULL;
}

static int64_t half_of(int64_t size, Grain grain)
{
    return min_int(size, round_up(ceil_div(size, 2), grain.unit));
}

/* The share of a part's time that is left when one side is halved. */
static double share_after_halving(int64_t size, Grain grain)
{
    return (double)(half_of(size, grain) + grain.overhead) / (double)(size + grain.overhead);
}

/* Halves a part until a product has `wanted` of them, or it cannot be halved. */
static void cut_into_parts(MatmulJob *job, int64_t wanted)
{
    while (job->row_parts * job->column_parts < wanted) {
        double by_rows = share_after_halving(job->part_rows, job->plan.rows);
        double by_columns = share_after_halving(job->part_columns, job->plan.columns);
        if (by_rows < by_columns)
            job->part_rows = half_of(job->part_rows, job->plan.rows);
        else if (by_columns < 1)
            job->part_columns = half_of(job->part_columns, job->plan.columns);
        else
            return;
        job->row_parts = ceil_div(job->first.m, job->part_rows);
        job->column_parts = ceil_div(job->first.n, job->part_columns);
    }
}

static void plan_tasks(MatmulJob *job, Work *work)
{
    int64_t count = job->batch * job->slices;
    work->nanoseconds = saturating_mul(count, job->plan.nanoseconds);
    work->lanes = pool_lanes(MAX_THREADS, work->nanoseconds);
    work->tasks = job->row_parts = job->column_parts = 1;
    job->group = count;
    job->part_rows = job->first.m;
    job->part_columns = job->first.n;
    int64_t wanted = work->lanes;
    if (wanted > 1 && work->nanoseconds >= wanted * TASKS_PER_LANE * SHORT_TASK_NS)
        wanted *= TASKS_PER_LANE;
    wanted = max_int(wanted, work->nanoseconds / LONG_TASK_NS);
    work->run = wanted == 1 && count == 1 ? multiply_whole : multiply_part;
    if (wanted == 1)
        return;
    job->group = ceil_div(count, wanted);
    cut_into_parts(job, ceil_div(wanted, count));
    work->tasks = ceil_div(count, job->group) * job->row_parts * job->column_parts;
    work->lanes = (int)min_int(work->lanes, work->tasks);
}

/* Whether it holds no values yet, so that stopping half way loses nothing. */
static bool is_fresh(const Operand *operand)
{
    const Storage *storage = storage_from_id(operand->buffer);
    return storage->version == 0 && !storage->owner && storage->foreign_writers == 0;
}

void cpu_matmul(const Launch *launch, void *const *data)
{
    const Operand *operands = launch->operands;
    MatmulJob job = {.launch = launch,
                     .data = data,
                     .operands = operands,
                     .batch_dims = operands[OUT].ndim - 2,
                     .first = first_product(operands, data),
                     .slices = 1};
    merge_batch_into_rows(&job);
    job.batch = ints_product((Ints){operands[OUT].shape, job.batch_dims});
    if (!cut_into_slices(&job))
        return;
    Product first_slice = slice_at(&job, 0);
    product_plan(&job.plan, &first_slice);

    bool loses_nothing = launch->kernel == KERNEL_MATMUL && is_fresh(&operands[OUT]);
    Work work = {.context = &job, .is_interruptible = job.partials || loses_nothing};
    plan_tasks(&job, &work);
    if (job.plan.scratch_bytes > 0)
        job.scratch = memory_allocate(work.lanes * job.plan.scratch_bytes);
    pool_run(&work);
    if (job.partials)
        pool_run(&(Work){.run = add_slices,
                         .context = &job,
                         .tasks = job.batch * job.first.m,
                         .nanoseconds = job.batch * job.first.m * job.first.n * job.slices});
    memory_free(job.scratch);
    memory_free(job.partials);
}
