/* Attention, with or without dropout, a tile of scores at a time. A block of queries is transposed
 * into panels, and keys and values are read where they lie. */
#include "cpu/simd/attention.h"

#include <float.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/simd/multiply.h"
#include "tensor/fused_rows.h"

enum {
    BLOCK_KEYS = 64,
    DIAGONAL_KEYS = 32, /* narrower blocks skip more of what a causal mask hides */
    WIDEST_VECTOR = 16,
    PRODUCTS_PER_NS = 20
};

typedef struct Job {
    const Launch *launch;
    void *const *data;
    int64_t heads, queries, keys, features, value_features, blocks;
    float *scratch;
    int64_t scratch_rows; /* of each lane */
} Job;

/* A block of one head's queries, and the keys that it has come to. */
typedef struct Block {
    const Job *job;
    int64_t head, first_query, queries, first_key;
    int fetched; /* how many operands of the next head it has asked for */
    ScoreTile tile;
    float *query, *out;                                    /* panels with a row for each feature */
    float *query_grad, *out_grad, *score_grads, *expected; /* and those that backward adds */
} Block;

/* One head of an operand, from a row on. */
static Matrix rows_of(const Block *block, int which, int64_t first_row)
{
    const Operand *operand = &block->job->launch->operands[which];
    const int64_t *strides = operand->strides, heads = operand->shape[1];
    Matrix matrix = {block->job->data[which], strides[2], strides[3], operand->dtype};
    matrix_advance(&matrix, block->head / heads * strides[0] + block->head % heads * strides[1] +
                                first_row * strides[2]);
    return matrix;
}

static Matrix panel(float *rows)
{
    return matrix_dense(rows, PANEL_WIDTH, WK_FLOAT32);
}

static float *take_rows(float **scratch, int64_t rows)
{
    *scratch += rows * PANEL_WIDTH;
    return *scratch - rows * PANEL_WIDTH;
}

static void clear_rows(float *rows, int64_t count)
{
    memset(rows, 0, (size_t)count * PANEL_WIDTH * sizeof(float));
}

static void load_panel(const Block *block, float *to, int which)
{
    Matrix from = rows_of(block, which, block->first_query), columns = matrix_transposed(panel(to));
    matrix_copy(&columns, &from, block->queries, block->job->launch->operands[which].shape[3]);
}

static void store_panel(const Block *block, float *from, int64_t features)
{
    Matrix to = rows_of(block, ATTENTION_RESULT, block->first_query);
    Matrix columns = matrix_transposed(panel(from));
    matrix_copy(&to, &columns, block->queries, features);
}

static float *statistics_of(const Block *block, int which)
{
    return (float *)rows_of(block, ATTENTION_STATISTICS, which).data + block->first_query;
}

/* The columns that only fill up a vector hold zeros, and never leave the panels. */
static Block start_block(const Job *job, int64_t head, int64_t number, int lane)
{
    const Launch *launch = job->launch;
    Block block = {job, head, number * PANEL_WIDTH,
                   min_int(PANEL_WIDTH, job->queries - number * PANEL_WIDTH)};
    float *scratch = job->scratch + lane * job->scratch_rows * PANEL_WIDTH;
    block.tile.end = round_up(block.queries, WIDEST_VECTOR);
    if (block.queries < block.tile.end)
        clear_rows(scratch, job->scratch_rows);
    block.tile.scale = (float)launch->reals[0];
    block.tile.mask_is_bool = launch->operands[ATTENTION_SCORE_MASK].dtype == WK_BOOL;
    block.tile.mask = job->data[ATTENTION_SCORE_MASK]
                          ? take_rows(&scratch, min_int(BLOCK_KEYS, job->keys))
                          : NULL;
    bool drops = launch->kernel == KERNEL_DROPOUT_ATTENTION;
    block.tile.kept = drops ? take_rows(&scratch, min_int(BLOCK_KEYS, job->keys)) : NULL;
    block.tile.kept_scale = drops ? (float)launch->reals[1] : 1;
    block.tile.scores = take_rows(&scratch, min_int(BLOCK_KEYS, job->keys));
    block.score_grads = take_rows(&scratch, min_int(BLOCK_KEYS, job->keys));
    block.tile.peaks = take_rows(&scratch, 1);
    block.tile.totals = take_rows(&scratch, 1);
    block.expected = take_rows(&scratch, 1);
    block.query = take_rows(&scratch, job->features);
    block.query_grad = take_rows(&scratch, job->features);
    block.out = take_rows(&scratch, job->value_features);
    block.out_grad = take_rows(&scratch, job->value_features);
    load_panel(&block, block.query, ATTENTION_QUERY);
    return block;
}

/* A head's rows are short and lie far apart, which no processor foresees. So with each of its first
 * products, a block asks for its share of one operand of the next head. */
static Lookahead next_lookahead(Block *block)
{
    static const int order[] = {ATTENTION_QUERY,    ATTENTION_KEY,       ATTENTION_VALUE,
                                ATTENTION_RESULT,   ATTENTION_OUT,       ATTENTION_OUT_GRAD,
                                ATTENTION_KEY_GRAD, ATTENTION_VALUE_GRAD};
    const Job *job = block->job;
    int count = job->launch->variant == ROWS_FORWARD ? COUNT_OF(order) / 2 : COUNT_OF(order);
    if (block->fetched == count || block->head + 1 == job->heads)
        return (Lookahead){0};
    int which = order[block->fetched++];
    const int64_t *shape = job->launch->operands[which].shape;
    int64_t first = block->first_query / PANEL_WIDTH * shape[2] / job->blocks;
    Matrix rows = rows_of(&(Block){job, block->head + 1}, which, first);
    return (Lookahead){(uintptr_t)rows.data, ceil_div(shape[2], job->blocks),
                       shape[3] * (int64_t)sizeof(float), rows.row_stride * (int64_t)sizeof(float)};
}

static void multiply(Block *block, Product product)
{
    ISA_TABLE(multiplier)->by_tiles_fetching(&product, next_lookahead(block));
}

/* out = the keys' rows of an operand, times a panel. */
static void multiply_keys(Block *block, float *out, int which, float *features)
{
    const ScoreTile *tile = &block->tile;
    multiply(block,
             (Product){tile->keys, tile->end - tile->begin,
                       block->job->launch->operands[which].shape[3], panel(out + tile->begin),
                       rows_of(block, which, block->first_key), panel(features + tile->begin)});
}

/* Adds the keys' rows of an operand, by their `weights`, to each query's column of `sums`. */
static void add_to_queries(Block *block, float *sums, int which, float *weights)
{
    const ScoreTile *tile = &block->tile;
    multiply(block, (Product){block->job->launch->operands[which].shape[3], tile->end - tile->begin,
                              tile->keys, panel(sums + tile->begin),
                              matrix_transposed(rows_of(block, which, block->first_key)),
                              panel(weights + tile->begin), panel(sums + tile->begin)});
}

/* Adds the queries' rows of an operand, by their `weights`, to the keys' rows of `target`. */
static void add_to_keys(Block *block, int target, int which, float *weights)
{
    const ScoreTile *tile = &block->tile;
    Matrix sums = rows_of(block, target, block->first_key);
    multiply(block, (Product){tile->keys, block->job->launch->operands[which].shape[3],
                              block->queries - tile->begin, sums, panel(weights + tile->begin),
                              rows_of(block, which, block->first_query + tile->begin), sums});
}

/* From an operand that has a value for each query and key. */
static void load_tile(const Block *block, float *to, int which)
{
    Matrix from = rows_of(block, which, block->first_query), columns = matrix_transposed(panel(to));
    matrix_advance(&from, block->first_key * from.column_stride);
    matrix_copy(&columns, &from, block->queries, block->tile.keys);
}

/* Moves on to the next keys that the block sees, if there are any, and multiplies by them. */
static bool next_tile(Block *block)
{
    ScoreTile *tile = &block->tile;
    bool is_causal = block->job->launch->ints[0];
    int64_t seen =
        min_int(block->job->keys, is_causal ? block->first_query + block->queries : INT64_MAX);
    block->first_key += tile->keys;
    if (block->first_key >= seen)
        return false;
    tile->lead = is_causal ? block->first_key - block->first_query : -BLOCK_KEYS;
    tile->keys = min_int(seen - block->first_key, tile->lead < 0 ? BLOCK_KEYS : DIAGONAL_KEYS);
    tile->begin = max_int(tile->lead, 0);
    if (tile->mask)
        load_tile(block, tile->mask, ATTENTION_SCORE_MASK);
    if (tile->kept)
        load_tile(block, tile->kept, block->job->launch->operand_count - 1);
    multiply_keys(block, tile->scores, ATTENTION_KEY, block->query);
    return true;
}

static void forward_task(void *context, int64_t task, int lane)
{
    const Job *job = context;
    Block block = start_block(job, task / job->blocks, task % job->blocks, lane);
    for (int column = 0; column < PANEL_WIDTH; column++)
        block.tile.peaks[column] = -FLT_MAX;
    clear_rows(block.tile.totals, 1);
    clear_rows(block.out, job->value_features);
    while (next_tile(&block)) {
        ISA_TABLE(attention_loops)->weigh(&block.tile, block.out, job->value_features);
        add_to_queries(&block, block.out, ATTENTION_VALUE, block.tile.scores);
    }
    ISA_TABLE(attention_loops)->finish(&block.tile, block.out, job->value_features);
    store_panel(&block, block.out, job->value_features);
    memcpy(statistics_of(&block, 0), block.tile.peaks, (size_t)block.queries * sizeof(float));
    memcpy(statistics_of(&block, 1), block.tile.totals, (size_t)block.queries * sizeof(float));
}

static void differentiate_block(Block *block)
{
    const Job *job = block->job;
    const AttentionLoops *loops = ISA_TABLE(attention_loops);
    memcpy(block->tile.peaks, statistics_of(block, 0), (size_t)block->queries * sizeof(float));
    memcpy(block->tile.totals, statistics_of(block, 1), (size_t)block->queries * sizeof(float));
    load_panel(block, block->out, ATTENTION_OUT);
    load_panel(block, block->out_grad, ATTENTION_OUT_GRAD);
    loops->dot(&block->tile, block->expected, block->out, block->out_grad, job->value_features);
    clear_rows(block->query_grad, job->features);
    while (next_tile(block)) {
        multiply_keys(block, block->score_grads, ATTENTION_VALUE, block->out_grad);
        loops->differentiate(&block->tile, block->score_grads, block->expected);
        add_to_keys(block, ATTENTION_VALUE_GRAD, ATTENTION_OUT_GRAD, block->tile.scores);
        add_to_keys(block, ATTENTION_KEY_GRAD, ATTENTION_QUERY, block->score_grads);
        add_to_queries(block, block->query_grad, ATTENTION_KEY, block->score_grads);
    }
    store_panel(block, block->query_grad, job->features);
}

static void clear_keys(const Block *block, int which, int64_t features)
{
    Matrix rows = rows_of(block, which, 0);
    for (int64_t key = 0; key < block->job->keys; key++)
        memset((float *)rows.data + key * rows.row_stride, 0, (size_t)features * sizeof(float));
}

/* A task has a whole head, since each of its blocks adds to the gradients of the keys. */
static void backward_task(void *context, int64_t head, int lane)
{
    const Job *job = context;
    clear_keys(&(Block){job, head}, ATTENTION_KEY_GRAD, job->features);
    clear_keys(&(Block){job, head}, ATTENTION_VALUE_GRAD, job->value_features);
    for (int64_t number = 0; number < job->blocks; number++) {
        Block block = start_block(job, head, number, lane);
        differentiate_block(&block);
    }
}

void cpu_attention(const Launch *launch, void *const *data)
{
    const int64_t *query = launch->operands[ATTENTION_QUERY].shape;
    const int64_t *value = launch->operands[ATTENTION_VALUE].shape;
    Job job = {launch,
               data,
               query[0] * query[1],
               query[2],
               value[2],
               query[3],
               value[3],
               ceil_div(query[2], PANEL_WIDTH)};
    job.scratch_rows =
        4 * min_int(BLOCK_KEYS, job.keys) + 3 + 2 * (job.features + job.value_features);
    bool is_forward = launch->variant == ROWS_FORWARD;
    int64_t products = saturating_mul(saturating_mul(job.heads * job.queries, job.keys),
                                      job.features + job.value_features);
    Work work = {is_forward ? forward_task : backward_task, &job,
                 is_forward ? job.heads * job.blocks : job.heads, products / PRODUCTS_PER_NS,
                 .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    job.scratch = memory_allocate(
        saturating_mul(job.scratch_rows, (int64_t)sizeof(float) * PANEL_WIDTH * work.lanes));
    pool_run(&work);
    memory_free(job.scratch);
}
