/* Choosing a product's method by rough counts of cycles, then its copies and its blocks. */
#include "base/memory.h"
#include "cpu/product.h"
#include "cpu/simd/multiply.h"

enum {
    FIRST_CACHE_FLOATS = 8 << 10,
    BLOCK_BYTES = 512 << 10, /* of `b`, which the strips of `a` find in the second cache */
    KEPT_BYTES = 1 << 20,    /* the most of `b` that a thread keeps packed */
    WIDEST_BLOCK = 1024,
    TALLEST_SUMS = 192,
    TILE_TERMS = 256, /* also the most that any float32 sum adds up in one run */
    DOT_TERMS = 1024,
    CYCLES_PER_NANOSECOND = 3,
    PLANNING_CYCLES = 500, /* up to here, a better method saves less than looking for it costs */
};

/* As ceil_div, for a power of two. */
static double units(int64_t size, int unit)
{
    return (double)(((size - 1) >> __builtin_ctz(unit)) + 1);
}

/* Cycles to give a matrix dense rows, beyond those of converting it, which every method spends. */
static double transposing_cost(const Matrix *matrix, int64_t rows, int64_t columns, int lanes)
{
    bool has_rows = columns == 1 || matrix->column_stride <= 1 ||
                    (rows > 1 && matrix->column_stride <= matrix->row_stride);
    return has_rows ? 0 : 100 + 3 * (double)rows * units(columns, lanes);
}

/* A processor starts two multiplications a cycle, and each takes four. */
static double tiles_cost(const Product *product, const Multiplier *multiplier)
{
    int lanes = multiplier->lanes;
    double m = (double)product->m, vectors = units(product->n, lanes);
    double tiles = (double)ceil_div(product->m, TILE_ROWS) * units(product->n, multiplier->columns);
    double term_cycles = m * vectors / 2 > 4 * tiles ? m * vectors / 2 : 4 * tiles;
    double storing = m * (vectors + (product->n & (lanes - 1) ? 2 : 0));
    /* Unlike `a`, a `b` that is too large for the cache is waited for. That tells against this way
     * round only if there are rows enough to fill the lanes the other way. */
    double b_vectors = (double)product->k * vectors;
    bool waits = m >= lanes && b_vectors * lanes * sizeof(float) > BLOCK_BYTES;
    double waiting = waits ? 3 * b_vectors : 0;
    return (double)product->k * term_cycles + storing + waiting +
           transposing_cost(&product->b, product->k, product->n, lanes) +
           transposing_cost(&product->out, product->m, product->n, lanes) * 1.5;
}

/* Each row of a tile takes a little over two cycles a vector, and ends with sums across lanes. */
static double dots_cost(const Product *product, const Multiplier *multiplier)
{
    int lanes = multiplier->lanes;
    Matrix b = matrix_transposed(product->b);
    double rows = (double)max_int(product->m, 2) * units(product->n, DOT_COLUMNS);
    return rows * (2.25 * units(product->k, lanes) + 14) +
           transposing_cost(&product->a, product->m, product->k, lanes) +
           transposing_cost(&b, product->n, product->k, lanes);
}

/* Sets the method and whether to transpose, and returns their cycles. */
static double choose_method(ProductPlan *plan, const Product *product, const Product *transposed)
{
    plan->method = plan->arithmetic == WK_FLOAT32 ? METHOD_TILES : METHOD_WIDE;
    plan->is_transposed = false;
    if (plan->method == METHOD_WIDE)
        return (double)product->m * (double)product->n * (double)product->k / 2;
    const Multiplier *multiplier = ISA_TABLE(multiplier);
    double plain_cost = tiles_cost(product, multiplier);
    if (plain_cost <= PLANNING_CYCLES)
        return plain_cost;
    const double costs[] = {plain_cost, tiles_cost(transposed, multiplier),
                            dots_cost(product, multiplier), dots_cost(transposed, multiplier)};
    int best = 0;
    for (int i = 1; i < COUNT_OF(costs); i++)
        best = costs[i] < costs[best] ? i : best;
    plan->method = best < 2 ? METHOD_TILES : METHOD_DOTS;
    plan->is_transposed = best % 2;
    return costs[best];
}

/* Whether a tile, whose terms are `stride` apart, jumps through more than the first cache. */
static bool is_scattered(int64_t terms, int64_t stride)
{
    return saturating_mul(terms, stride) > FIRST_CACHE_FLOATS &&
           stride > ISA_TABLE(multiplier)->columns;
}

/* Packing a scattered operand pays once each element has enough `uses`: soon, if its stride puts
 * all the terms into a few sets of the caches. */
static bool is_worth_packing(int64_t terms, int64_t stride, int64_t uses)
{
    return uses > (stride % 128 == 0 ? 24 : 48) && is_scattered(terms, stride);
}

static void choose_copies(ProductPlan *plan, const Product *product)
{
    int64_t m = product->m, n = product->n, k = product->k;
    DType dtype = plan->arithmetic;
    bool a_has_rows = matrix_has_dense_rows(&product->a, k, dtype);
    bool b_has_rows = matrix_has_dense_rows(&product->b, n, dtype);
    bool b_has_columns = matrix_has_dense_columns(&product->b, k, dtype);
    bool *copies = plan->copies;
    plan->copies_addend = product->addend.data && product->addend.dtype != dtype;
    if (plan->method == METHOD_TILES) {
        plan->copies_addend |= product->addend.column_stride > 1 && n > 1;
        copies[COPY_CONVERTED_B] = !b_has_rows && !b_has_columns;
        copies[COPY_PACKED_B] = !b_has_rows || is_worth_packing(k, product->b.row_stride, m) ||
                                (m > 2 * PACKED_ROWS && n >= 64 && k >= 64);
        /* Packing `a` means transposing it, which costs twice as much. */
        copies[COPY_PACKED_A] =
            product->a.dtype != dtype || is_worth_packing(k, product->a.column_stride, n / 2);
        copies[COPY_SUMS] = !matrix_has_dense_rows(&product->out, n, dtype);
    } else {
        copies[COPY_PACKED_A] = !a_has_rows;
        copies[COPY_CONVERTED_B] = false;
        copies[COPY_PACKED_B] = plan->method == METHOD_DOTS
                                    ? !b_has_columns
                                    : !b_has_rows || is_worth_packing(k, product->b.row_stride, m);
        copies[COPY_SUMS] = product->out.dtype != dtype;
    }
}

static int64_t most_terms(const ProductPlan *plan, const Product *product)
{
    if (plan->method == METHOD_DOTS)
        return DOT_TERMS;
    if (plan->method == METHOD_TILES && plan->copies[COPY_PACKED_B]) /* a panel stays cached */
        return min_int(TILE_TERMS, FIRST_CACHE_FLOATS / ISA_TABLE(multiplier)->columns);
    if (plan->copies[COPY_PACKED_B] || !is_scattered(product->k, product->b.row_stride))
        return TILE_TERMS;
    /* Each row of `b` is a stream of its own, and a processor reads ahead in only so many. */
    bool is_cached = saturating_mul(product->k, product->n) <= BLOCK_BYTES / (int)sizeof(float);
    int64_t streams = product->m > 2 * TILE_ROWS || is_cached ? 32 : 8;
    return max_int(streams, product->k / TILE_TERMS);
}

/* The size of the fewest equal blocks of about `most`, in whole units if there are several. */
static int64_t even_blocks(int64_t size, int64_t most, int64_t unit)
{
    return size <= most ? size : round_up(ceil_div(size, ceil_div(size, most)), unit);
}

static void choose_blocks(ProductPlan *plan, const Product *product)
{
    bool takes_dots = plan->method == METHOD_DOTS;
    int64_t columns = takes_dots ? DOT_COLUMNS : ISA_TABLE(multiplier)->columns;
    /* Each part reads, or packs, all of the operand that is not cut. */
    Grain row_grain = {1, plan->copies[COPY_PACKED_B] ? 16 : 6};
    Grain column_grain = {columns, plan->copies[COPY_PACKED_A] ? 16 : 6};
    plan->rows = plan->is_transposed ? column_grain : row_grain;
    plan->columns = plan->is_transposed ? row_grain : column_grain;

    plan->block_terms = even_blocks(product->k, most_terms(plan, product), takes_dots ? 16 : 8);
    plan->block_rows =
        plan->copies[COPY_SUMS] ? even_blocks(product->m, TALLEST_SUMS, TILE_ROWS) : product->m;
    int64_t bytes = plan->block_terms * dtype_size(plan->arithmetic); /* of a column */
    int64_t widest = bytes * WIDEST_BLOCK <= BLOCK_BYTES ? WIDEST_BLOCK : BLOCK_BYTES / bytes;
    plan->block_columns = even_blocks(product->n, widest, columns);
}

/* The copies of `b` have so many terms. */
static void lay_out_scratch(ProductPlan *plan, int64_t b_terms)
{
    enum { WIDEST_TILE = 64 };
    int64_t terms = plan->block_terms, width = padded_width(plan->block_columns);
    int64_t any_b = padded_width(b_terms + 1) * round_up(width, WIDEST_TILE);
    const int64_t elements[COPY_COUNT] = {[COPY_PACKED_A] = PACKED_ROWS * padded_width(terms),
                                          [COPY_CONVERTED_B] = any_b,
                                          [COPY_PACKED_B] = any_b,
                                          [COPY_SUMS] = saturating_mul(plan->block_rows, width)};
    plan->scratch_bytes = plan->keeps_b ? MEMORY_ALIGNMENT : 0;
    for (int copy = 0; copy < COPY_COUNT; copy++) {
        plan->offsets[copy] = plan->scratch_bytes;
        if (plan->copies[copy])
            plan->scratch_bytes += elements[copy] * dtype_size(plan->arithmetic);
    }
}

void product_plan(ProductPlan *plan, const Product *product)
{
    Product transposed = product_transposed(product);
    plan->arithmetic = dtype_for_arithmetic(product->a.dtype);
    double nanoseconds = choose_method(plan, product, &transposed) / CYCLES_PER_NANOSECOND;
    plan->nanoseconds = nanoseconds < 0x1p62 ? (int64_t)nanoseconds + 1 : INT64_MAX;
    if (plan->is_transposed)
        product = &transposed;
    choose_copies(plan, product);
    choose_blocks(plan, product);
    plan->keeps_b = false;
    lay_out_scratch(plan, plan->block_terms);
    plan->is_one_step = plan->scratch_bytes == 0 && !plan->copies_addend &&
                        plan->block_terms == product->k && plan->block_columns == product->n;
}

bool product_plan_to_keep_b(ProductPlan *plan, const Product *product)
{
    int64_t m = plan->is_transposed ? product->n : product->m;
    int64_t n = plan->is_transposed ? product->m : product->n;
    if (plan->method != METHOD_TILES || !plan->copies[COPY_PACKED_B] || m <= PACKED_ROWS ||
        2 * m < n || saturating_mul(product->k, n) > KEPT_BYTES / (int)sizeof(float))
        return false;
    plan->keeps_b = true;
    plan->block_rows = PACKED_ROWS;
    plan->block_columns = n;
    lay_out_scratch(plan, product->k);
    return true;
}
