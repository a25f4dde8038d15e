/* A batch of matrix products, shared among the pool's threads.
 *
 * How an element is summed depends on sizes and strides alone. So the rows and columns, unlike the
 * terms, may be cut to suit the number of threads. */
#include "base/memory.h"
#include "base/pool.h"
#include "cpu/epilogue.h"
#include "cpu/formulas.h"
#include "cpu/kernels.h"
#include "cpu/product.h"
#include "cpu/simd/multiply.h"

enum {
    SHORT_TASK_NS = 20000, /* less is not worth handing out, unless a thread would be idle */
    PRODUCTS_PER_POLL = 16,
    LONG_TASK_NS = 40000000, /* more would delay an interrupt */
    TASKS_PER_LANE = 2,
    FEW_ELEMENTS = 4096, /* a result so small has too few parts for the threads, and gets slices */
    SHORTEST_SLICE = 384,
    MOST_TALL_SLICES = 8,
    ADDED_AT_ONCE = 2048,
};

enum { OUT, A, B, ADDEND, MATRIX_COUNT };

/* The rows or the columns of a product, as equal shares that are each cut into parts. */
typedef struct Cut {
    int64_t share, part; /* the last of either may be shorter */
    int64_t parts;       /* in all */
} Cut;

typedef struct Part {
    int64_t first, count;
} Part;

static Cut cut_of(int64_t size, int64_t share, int64_t part)
{
    return (Cut){share, part, size / share * ceil_div(share, part) + ceil_div(size % share, part)};
}

static Part part_at(Cut cut, int64_t index)
{
    int64_t in_share = ceil_div(cut.share, cut.part), within = index % in_share * cut.part;
    return (Part){index / in_share * cut.share + within, min_int(cut.part, cut.share - within)};
}

typedef struct MatmulJob {
    const Operand *operands;
    int batch_dims;
    int64_t batch;
    Product first; /* of the batch */
    ProductPlan plan;
    Epilogue epilogue;
    char *scratch;

    /* A long float32 sum is cut into slices of terms, whose results are added at the end. */
    int64_t slices, slice_terms;
    float *partials; /* [batch, slices, m, n], if there are several slices */

    /* A task does one part of `group` slices or products. */
    int64_t group;
    Cut rows, columns;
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

static void multiply_part(void *context, int64_t task, int lane)
{
    const MatmulJob *job = context;
    int64_t parts = job->rows.parts * job->columns.parts, part = task % parts;
    int64_t begin = task / parts * job->group;
    int64_t end = min_int(begin + job->group, job->batch * job->slices);
    char *scratch = job->scratch ? job->scratch + lane * job->plan.scratch_bytes : NULL;
    Part rows = part_at(job->rows, part / job->columns.parts);
    Part columns = part_at(job->columns, part % job->columns.parts);
    for (int64_t index = begin; index < end; index++) {
        if (index > begin && index % PRODUCTS_PER_POLL == 0 && pool_is_interrupted())
            return;
        Product product = slice_at(job, index);
        if (parts > 1) {
            product_keep_rows(&product, rows.first, rows.count);
            product_keep_columns(&product, columns.first, columns.count);
        }
        product_run(&job->plan, &product, scratch);
        if (job->slices == 1)
            epilogue_run(&job->epilogue, (Region){rows.first, product.m, columns.first, product.n});
    }
}

static void multiply_whole(void *context, int64_t task UNUSED, int lane UNUSED)
{
    const MatmulJob *job = context;
    product_run(&job->plan, &job->first, job->scratch);
    epilogue_run(&job->epilogue, (Region){0, job->first.m, 0, job->first.n});
}

/* Adds up the slices of `count` consecutive elements in pairs, which keeps a long sum precise, and
 * leaves the totals in the first. */
static void add_in_pairs(const MatmulJob *job, float *partials, int64_t count)
{
    int64_t size = job->first.m * job->first.n;
    for (int64_t gap = 1; gap < job->slices; gap *= 2) {
        for (int64_t slice = 0; slice + gap < job->slices; slice += 2 * gap)
            formula_combine(FORMULA_ADD, WK_FLOAT32, partials + slice * size,
                            partials + slice * size, partials + (slice + gap) * size, count);
    }
}

static int64_t rows_added_at_once(const MatmulJob *job)
{
    return ceil_div(ADDED_AT_ONCE, job->first.n);
}

/* Finishes a few rows of one product. */
static void add_slices(void *context, int64_t task, int lane UNUSED)
{
    const MatmulJob *job = context;
    int64_t m = job->first.m, n = job->first.n, rows = rows_added_at_once(job);
    int64_t index = task / ceil_div(m, rows), row = task % ceil_div(m, rows) * rows;
    Product part = product_at(job, index);
    product_keep_rows(&part, row, rows);
    float *totals = job->partials + (index * job->slices * m + row) * n, *spare = totals + m * n;
    add_in_pairs(job, totals, part.m * n);
    if (part.addend.data) {
        Matrix addend = matrix_dense(spare, n, WK_FLOAT32);
        matrix_copy(&addend, &part.addend, part.m, n);
        formula_combine(FORMULA_ADD, WK_FLOAT32, totals, totals, spare, part.m * n);
    }
    Matrix matrix = matrix_dense(totals, n, WK_FLOAT32);
    matrix_copy(&part.out, &matrix, part.m, n);
    epilogue_run(&job->epilogue, (Region){row, part.m, 0, n});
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

/* The terms of a weight's gradient are the rows of two tall matrices. Given a slice of them, a
 * thread reads the rows that it made itself, and packs nothing that another does. */
static int64_t slices_of_tall_factors(const Product *product)
{
    int64_t least_terms = max_int(SHORTEST_SLICE, 3 * min_int(product->m, product->n)), slices = 1;
    while (2 * slices <= product->k / least_terms && slices < MOST_TALL_SLICES)
        slices *= 2;
    return product->a.row_stride == 1 && product->b.column_stride == 1 ? slices : 1;
}

/* Fails if there are several slices, and no memory for their results. */
static bool cut_into_slices(MatmulJob *job)
{
    const Product *first = &job->first;
    int64_t elements = job->batch * first->m * first->n;
    int64_t most = elements <= FEW_ELEMENTS ? PRECISE_TERMS / 4 : PRECISE_TERMS;
    int64_t slices =
        max_int(ceil_div(first->k, most), job->batch == 1 ? slices_of_tall_factors(first) : 1);
    if (slices == 1 || dtype_for_arithmetic(first->out.dtype) != WK_FLOAT32)
        return true;
    job->slice_terms = round_up(ceil_div(first->k, slices), 16);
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
    int64_t m = job->first.m, n = job->first.n;
    while (job->rows.parts * job->columns.parts < wanted) {
        double by_rows = share_after_halving(job->rows.part, job->plan.rows);
        double by_columns = share_after_halving(job->columns.part, job->plan.columns);
        if (by_rows < by_columns)
            job->rows = cut_of(m, m, half_of(job->rows.part, job->plan.rows));
        else if (by_columns < 1)
            job->columns = cut_of(n, n, half_of(job->columns.part, job->plan.columns));
        else
            return;
    }
}

/* Where a lane keeps what it has packed, parts cost nothing, and an epilogue finds small ones in
 * the cache. Each lane's share is the part of the matrices that it has in other kernels too. */
static void cut_into_strips(MatmulJob *job, int64_t shares)
{
    bool by_columns = job->plan.is_transposed;
    int64_t size = by_columns ? job->first.n : job->first.m;
    int64_t share = round_up(ceil_div(size, shares), 4);
    int64_t height = round_up(ceil_div(share, ceil_div(share, PACKED_ROWS)), TILE_ROWS);
    *(by_columns ? &job->columns : &job->rows) = cut_of(size, share, height);
}

static void plan_tasks(MatmulJob *job, Work *work, const Product *first_slice)
{
    int64_t count = job->batch * job->slices;
    work->nanoseconds = saturating_mul(count, job->plan.nanoseconds);
    work->lanes = pool_lanes(MAX_THREADS, work->nanoseconds);
    work->tasks = 1;
    job->group = count;
    job->rows = (Cut){job->first.m, job->first.m, 1};
    job->columns = (Cut){job->first.n, job->first.n, 1};
    int64_t wanted = work->lanes;
    if (wanted > 1 && work->nanoseconds >= wanted * TASKS_PER_LANE * SHORT_TASK_NS)
        wanted *= TASKS_PER_LANE;
    wanted = max_int(wanted, work->nanoseconds / LONG_TASK_NS);
    bool is_small = wanted == 1 && work->nanoseconds < SHORT_TASK_NS;
    work->run = is_small && count == 1 ? multiply_whole : multiply_part;
    if (is_small)
        return;
    job->group = ceil_div(count, wanted);
    if (job->group == 1 && product_plan_to_keep_b(&job->plan, first_slice))
        cut_into_strips(job, ceil_div(work->lanes, count));
    else
        cut_into_parts(job, ceil_div(wanted, count));
    work->tasks = ceil_div(count, job->group) * job->rows.parts * job->columns.parts;
    work->lanes = (int)min_int(work->lanes, work->tasks);
}

/* Whether it holds no values yet, so that stopping half way loses nothing. */
static bool is_fresh(const Operand *operand)
{
    const Storage *storage = storage_from_id(operand->buffer);
    return storage->version == 0 && !storage->owner && storage->foreign_writers == 0;
}

static void multiply_all(const Operand *operands, const Product *first, const Epilogue *epilogue)
{
    MatmulJob job = {.operands = operands,
                     .batch_dims = operands[OUT].ndim - 2,
                     .first = *first,
                     .epilogue = *epilogue,
                     .slices = 1};
    merge_batch_into_rows(&job);
    job.batch = ints_product((Ints){operands[OUT].shape, job.batch_dims});
    if (!cut_into_slices(&job))
        return;
    Product first_slice = slice_at(&job, 0);
    product_plan(&job.plan, &first_slice);

    bool loses_nothing = !job.epilogue.launch && is_fresh(&operands[OUT]);
    Work work = {.context = &job, .is_interruptible = job.partials || loses_nothing};
    plan_tasks(&job, &work, &first_slice);
    if (job.plan.scratch_bytes > 0)
        job.scratch = memory_allocate(work.lanes * job.plan.scratch_bytes);
    for (int lane = 0; job.plan.keeps_b && job.scratch && lane < work.lanes; lane++)
        product_forget_b(job.scratch + lane * job.plan.scratch_bytes);
    pool_run(&work);
    if (job.partials)
        pool_run(&(Work){.run = add_slices,
                         .context = &job,
                         .tasks = job.batch * ceil_div(job.first.m, rows_added_at_once(&job)),
                         .nanoseconds = job.batch * job.first.m * job.first.n * job.slices / 4});
    memory_free(job.scratch);
    memory_free(job.partials);
}

void cpu_matmul(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[OUT];
    Product first = first_product(launch->operands, data);
    Epilogue epilogue = {launch->kernel == KERNEL_MATMUL_MAP ? launch : NULL, data};
    if (out->ndim == 3 && out->shape[0] == 1 && product_run_if_tiny(&first))
        epilogue_run(&epilogue, (Region){0, first.m, 0, first.n});
    else
        multiply_all(launch->operands, &first, &epilogue);
}
