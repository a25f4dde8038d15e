/* Products with a weight that stays packed, and those that give the weights' gradients. */
#include "cpu/recurrent_products.h"

#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/product.h"
#include "cpu/simd/narrow.h"
#include "cpu/subnormals.h"

enum {
    PIECE_TERMS = 256,   /* of a panel, which all the rows use in turn */
    BAND_FLOATS = 16384, /* at least, in the panels that are taken in one order */
    PART_ROWS = 96,
    TERMS_PER_NS = 40,
    LONG_TASK_NS = 40000000, /* more would delay an interrupt */
};

/* The size of each of `parts` nearly equal parts, in whole units. */
static int64_t part_size(int64_t size, int64_t parts, int64_t unit)
{
    return round_up(ceil_div(size, parts), unit);
}

typedef struct PackJob {
    Matrix to, from;
    int64_t terms, columns, part_columns;
} PackJob;

static void pack_part(void *context, int64_t task, int lane UNUSED)
{
    const PackJob *job = context;
    int64_t width = job->to.row_stride, end = min_int((task + 1) * job->part_columns, job->columns);
    for (int64_t first = task * job->part_columns; first < end; first += width) {
        Matrix panel = matrix_dense((float *)job->to.data + first * job->terms, width, WK_FLOAT32);
        Matrix from = job->from;
        matrix_advance(&from, first * from.column_stride);
        if (end - first < width)
            memset(panel.data, 0, (size_t)(job->terms * width) * sizeof(float));
        matrix_copy(&panel, &from, job->terms, min_int(width, end - first));
    }
}

Matrix pack_weight(Matrix weight, int64_t terms, int64_t columns)
{
    int64_t width = ISA_TABLE(narrow_multiplier)->columns, nanoseconds = terms * columns / 8;
    void *panels = memory_allocate(terms * round_up(columns, width) * (int64_t)sizeof(float));
    PackJob job = {{panels, width, terms, WK_FLOAT32},
                   weight,
                   terms,
                   columns,
                   part_size(columns, pool_lanes(MAX_THREADS, nanoseconds), width)};
    pool_run(&(Work){pack_part, &job, ceil_div(columns, job.part_columns), nanoseconds});
    return job.to;
}

int64_t product_nanoseconds(const Product *product)
{
    return saturating_mul(product->m, ceil_div(product->n * product->k, TERMS_PER_NS));
}

void multiply_by_weight(const Product *product, int64_t turn)
{
    const NarrowMultiplier *multiplier = ISA_TABLE(narrow_multiplier);
    if (product->k <= PIECE_TERMS && product->n * product->k <= 4 * BAND_FLOATS) {
        multiplier->multiply(product);
        return;
    }
    int64_t terms = part_size(product->k, ceil_div(product->k, PIECE_TERMS), 4);
    int64_t columns = part_size(BAND_FLOATS, product->k, multiplier->columns);
    int64_t bands = ceil_div(product->n, columns);
    for (int64_t i = 0; i < bands; i++) {
        Product band = *product;
        product_keep_columns(
            &band, (turn % 2 && product->m <= 2 * multiplier->rows ? bands - 1 - i : i) * columns,
            columns);
        for (int64_t term = 0; term < product->k; term += terms) {
            Product piece = band;
            product_keep_terms(&piece, term, terms);
            multiplier->multiply(&piece);
            band.addend = band.out;
        }
    }
}

typedef struct WeightJob {
    const Product *product;
    int64_t turn, part_rows, part_columns;
} WeightJob;

static void multiply_part(void *context, int64_t task, int lane UNUSED)
{
    const WeightJob *job = context;
    Product part = *job->product;
    int64_t row_parts = ceil_div(part.m, job->part_rows);
    product_keep_rows(&part, task % row_parts * job->part_rows, job->part_rows);
    product_keep_columns(&part, task / row_parts * job->part_columns, job->part_columns);
    FloatMode mode = flush_subnormals();
    multiply_by_weight(&part, job->turn);
    float_mode_set(mode);
}

/* Each thread has its own columns, and so its own part of the weight to keep in its cache. */
void multiply_by_weight_together(const Product *product, int64_t turn)
{
    const NarrowMultiplier *multiplier = ISA_TABLE(narrow_multiplier);
    int64_t nanoseconds = product_nanoseconds(product) + product->n * product->k / 16;
    int64_t lanes = pool_lanes(MAX_THREADS, nanoseconds);
    WeightJob job = {product, turn,
                     part_size(product->m, ceil_div(product->m, PART_ROWS), multiplier->rows),
                     part_size(product->n, lanes, multiplier->columns)};
    int64_t tasks = ceil_div(product->m, job.part_rows) * ceil_div(product->n, job.part_columns);
    pool_run(&(Work){multiply_part, &job, tasks, nanoseconds, .is_interruptible = true});
}

typedef struct GradientJob {
    const Product *products;
    ProductPlan plans[MOST_GRADIENTS];
    int count;
    int64_t part_rows, scratch_bytes;
    char *scratch;
} GradientJob;

static void multiply_gradient_part(void *context, int64_t task, int lane)
{
    const GradientJob *job = context;
    Product part = job->products[task % job->count];
    product_keep_rows(&part, task / job->count * job->part_rows, job->part_rows);
    FloatMode mode = flush_subnormals();
    product_run(&job->plans[task % job->count], &part, job->scratch + lane * job->scratch_bytes);
    float_mode_set(mode);
}

void multiply_gradients(const Product *products, int count)
{
    if (count == 0)
        return;
    GradientJob job = {.products = products, .count = count};
    int64_t nanoseconds = 0;
    for (int i = 0; i < count; i++) {
        product_plan(&job.plans[i], &products[i]);
        nanoseconds = saturating_add(nanoseconds, job.plans[i].nanoseconds);
        job.scratch_bytes = max_int(job.scratch_bytes, job.plans[i].scratch_bytes);
    }
    int lanes = pool_lanes(MAX_THREADS, nanoseconds);
    job.part_rows = part_size(products[0].m, max_int(lanes, 1 + nanoseconds / LONG_TASK_NS),
                              ISA_TABLE(narrow_multiplier)->lanes);
    job.scratch = memory_allocate(lanes * job.scratch_bytes);
    pool_run(&(Work){multiply_gradient_part, &job, ceil_div(products[0].m, job.part_rows) * count,
                     nanoseconds, lanes, .is_interruptible = true});
    memory_free(job.scratch);
}
