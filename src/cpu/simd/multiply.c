/* Register tiles of the float32 product, in every size up to the largest that fits. */
#include "cpu/simd/multiply.h"

#include "cpu/simd/registers.h"

/* Where a strip of rows begins in each matrix. */
typedef struct Strip {
    float *out;
    const float *a, *addend;
} Strip;

INLINE Strip strip_at(const Product *product, int64_t row)
{
    const float *addend = product->addend.data;
    return (Strip){(float *)product->out.data + row * product->out.row_stride,
                   (const float *)product->a.data + row * product->a.row_stride,
                   addend ? addend + row * product->addend.row_stride : NULL};
}

/* The height of the next strip. The last two share their rows evenly, since a low one has too few
 * independent sums to keep the multipliers busy. */
static int64_t strip_height(int64_t rows_left, int64_t most)
{
    return rows_left <= most ? rows_left : rows_left < 2 * most ? rows_left / 2 : most;
}

/* A size of tile, which is constant wherever it is used, except for `last_lanes`. */
typedef struct TileSize {
    int rows, vectors;
    bool is_edge; /* its last vector has only `last_lanes` */
    int last_lanes;
} TileSize;

typedef Floats Sums[TILE_ROWS][TILE_VECTORS];

INLINE Floats load_vector(const float *row, int v, TileSize size)
{
    return size.is_edge && v == size.vectors - 1
               ? vector_load_first(row + v * LANES, size.last_lanes)
               : vector_load(row + v * LANES);
}

INLINE void store_vector(float *row, int v, TileSize size, Floats vector)
{
    if (size.is_edge && v == size.vectors - 1)
        vector_store_first(row + v * LANES, vector, size.last_lanes);
    else
        vector_store(row + v * LANES, vector);
}

INLINE void add_term(Sums sums, const Product *product, const float *a, const float *b,
                     TileSize size)
{
    Floats b_row[TILE_VECTORS];
    UNROLL (v, size.vectors)
        b_row[v] = load_vector(b, v, size);
    UNROLL (row, size.rows) {
        Floats factor = vector_splat(a[row * product->a.row_stride]);
        UNROLL (v, size.vectors)
            sums[row][v] = vector_accumulate(sums[row][v], factor, b_row[v]);
    }
}

/* Hides the sum from the compiler, which would otherwise keep a pointer for every unrolled term,
 * and run out of registers. */
INLINE const float *advanced(const float *pointer, int64_t step)
{
    pointer += step;
    if (!__builtin_constant_p(step))
        __asm__("" : "+r"(pointer));
    return pointer;
}

/* Lines to fetch, of which a tile asks for one at each turn of its unrolled loop. A tile
 * that is given NULL asks for none. */
typedef struct Trail {
    uintptr_t line;
    int64_t step;
} Trail;

enum { UNROLLED_TERMS = 4, LINE_BYTES = 4 * LINE_FLOATS };

/* The common tiles are unrolled: where two threads share a core, every instruction counts. */
INLINE void sum_tile(Sums sums, const Product *product, const float *a, int64_t column,
                     TileSize size, Trail *trail)
{
    const float *b = (const float *)product->b.data + column * product->b.column_stride;
    int64_t a_step = product->a.column_stride, b_step = product->b.row_stride, left = product->k;
    UNROLL (row, size.rows) {
        UNROLL (v, size.vectors)
            sums[row][v] = (Floats){0};
    }
    for (; size.rows >= 4 && left >= UNROLLED_TERMS; left -= UNROLLED_TERMS) {
        if (trail) {
            prefetch_address(trail->line);
            trail->line += (uintptr_t)trail->step;
        }
        UNROLL (term, UNROLLED_TERMS) {
            add_term(sums, product, a, b, size);
            a = advanced(a, a_step);
            b = advanced(b, b_step);
        }
    }
    for (; left > 0; left--, a += a_step, b += b_step)
        add_term(sums, product, a, b, size);
}

INLINE void multiply_tile(const Product *product, Strip strip, int64_t column, TileSize size,
                          Trail *trail)
{
    Sums sums;
    sum_tile(sums, product, strip.a, column, size, trail);
    int64_t out_stride = product->out.row_stride, addend_stride = product->addend.row_stride;
    if (strip.addend && product->addend.column_stride == 0) {
        UNROLL (row, size.rows) {
            UNROLL (v, size.vectors)
                sums[row][v] += vector_splat(strip.addend[row * addend_stride]);
        }
    } else if (strip.addend) {
        UNROLL (row, size.rows) {
            UNROLL (v, size.vectors)
                sums[row][v] += load_vector(strip.addend + column + row * addend_stride, v, size);
        }
    }
    UNROLL (row, size.rows) {
        UNROLL (v, size.vectors)
            store_vector(strip.out + column + row * out_stride, v, size, sums[row][v]);
    }
}

/* Asks for the lines of `out` that a whole tile is the first to reach, and then multiplies. */
INLINE void multiply_whole_tile(const Product *product, Strip strip, int64_t column, TileSize size,
                                Trail *trail)
{
    UNROLL (row, size.rows) {
        const float *last =
            strip.out + row * product->out.row_stride + column + size.vectors * LANES - 1;
        UNROLL (line, (size.vectors * LANES + LINE_FLOATS - 1) / LINE_FLOATS)
            __builtin_prefetch(last - line * LINE_FLOATS, 1);
    }
    multiply_tile(product, strip, column, size, trail);
}

/* All the whole tiles of a strip. Each asks for a few lines of the next strip's rows, if long. */
INLINE void multiply_along(const Product *product, int64_t first_row, int rows)
{
    Strip strip = strip_at(product, first_row);
    int64_t wanted = product->a.column_stride == 1 && product->k >= 128 ? product->k : 0;
    for (int64_t column = 0, term = 0; column + TILE_COLUMNS <= product->n;
         column += TILE_COLUMNS) {
        for (int line = 0; line < 4 && term < wanted; line++, term += LINE_FLOATS) {
            UNROLL (row, rows)
                prefetch(strip.a + term, (rows + row) * product->a.row_stride);
        }
        multiply_whole_tile(product, strip, column, (TileSize){rows, TILE_VECTORS}, NULL);
    }
}

/* The tallest tiles have a version of their own for dense rows, in which the step is a constant. */
INLINE void multiply_whole(const Product *product, int64_t first_row, int rows)
{
    Product copy = *product; /* which no store can change */
    if (rows == TILE_ROWS && product->a.column_stride == 1) {
        copy.a.column_stride = 1;
        multiply_along(&copy, first_row, rows);
    } else {
        multiply_along(&copy, first_row, rows);
    }
}

/* The narrower tile at its end. */
INLINE void multiply_edge(const Product *product, int64_t first_row, int rows, int vectors)
{
    int64_t column = product->n & -TILE_COLUMNS;
    int last_lanes = (int)(product->n - column) - (vectors - 1) * LANES;
    multiply_tile(product, strip_at(product, first_row), column,
                  (TileSize){rows, vectors, true, last_lanes}, NULL);
}

typedef void StripFunction(const Product *product, int64_t first_row);

#define EACH_HEIGHT(X, width) \
    X(1, width) X(2, width) X(3, width) X(4, width) X(5, width) X(6, width)
#if TILE_VECTORS == 2
#define EACH_SIZE(X) EACH_HEIGHT(X, 0) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#else
#define EACH_SIZE(X) \
    EACH_HEIGHT(X, 0) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#endif

/* A function for each height, and for each number of vectors at the edge; 0 for whole tiles. */
#define DEFINE(rows, vectors)                                                          \
    static void multiply_##rows##_##vectors(const Product *product, int64_t first_row) \
    {                                                                                  \
        if (vectors == 0)                                                              \
            multiply_whole(product, first_row, rows);                                  \
        else                                                                           \
            multiply_edge(product, first_row, rows, vectors);                          \
    }
#define LIST(rows, vectors) [rows - 1][vectors] = multiply_##rows##_##vectors,

EACH_SIZE(DEFINE)

INLINE void multiply_strip(const Product *product, int64_t row, int64_t height)
{
    static StripFunction *const functions[TILE_ROWS][TILE_VECTORS + 1] = {EACH_SIZE(LIST)};
    int64_t edge_vectors = ceil_div(product->n % TILE_COLUMNS, LANES);
    if (product->n >= TILE_COLUMNS)
        functions[height - 1][0](product, row);
    if (edge_vectors > 0)
        functions[height - 1][edge_vectors](product, row);
}

/* The rows from `row` on. */
static void multiply_strips(const Product *product, int64_t row)
{
    for (int64_t height; row < product->m; row += height) {
        height = strip_height(product->m - row, TILE_ROWS);
        multiply_strip(product, row, height);
    }
}

static void multiply_by_tiles(const Product *product)
{
    multiply_strips(product, 0);
}

/* Each strip asks for its share of the runs, since a processor awaits only so many lines at once.
 */
static void multiply_fetching(const Product *product, Lookahead ahead)
{
    int64_t share = ceil_div(ahead.runs * TILE_ROWS, product->m);
    for (int64_t row = 0, run = 0, height; row < product->m; row += height) {
        for (int64_t end = min_int(run + share, ahead.runs); run < end; run++) {
            for (int64_t at = 0; at < ahead.run_bytes; at += LINE_BYTES)
                prefetch_address(ahead.run + (uintptr_t)(run * ahead.stride + at));
        }
        height = strip_height(product->m - row, TILE_ROWS);
        multiply_strip(product, row, height);
    }
}

/* Takes from `ahead` the line that is `*at` bytes into each of its first so many runs. Once nothing
 * is left, the trail stays on a line that is in the cache. */
INLINE Trail take_trail(Lookahead *ahead, int64_t *at, int64_t runs, const void *cached)
{
    if (ahead->runs <= 0)
        return (Trail){(uintptr_t)cached, 0};
    Trail trail = {ahead->run + (uintptr_t)*at, ahead->stride};
    *at += LINE_BYTES;
    if (*at >= ahead->run_bytes) {
        *at = 0;
        ahead->run += (uintptr_t)runs * (uintptr_t)ahead->stride;
        ahead->runs -= runs;
    }
    return trail;
}

static void multiply_by_panels(const Product *product, Lookahead ahead)
{
    int64_t strips = max_int(product->m / TILE_ROWS - (product->m % TILE_ROWS != 0), 0);
    int64_t columns = product->n & -TILE_COLUMNS, at = 0;
    Product copy = *product; /* whose steps are constants */
    copy.a.column_stride = 1;
    copy.b.row_stride = TILE_COLUMNS;
    for (int64_t column = 0; column < columns; column += TILE_COLUMNS) {
        for (int64_t strip = 0; strip < strips; strip++) {
            Trail trail = take_trail(&ahead, &at, copy.k / UNROLLED_TERMS, copy.a.data);
            multiply_whole_tile(&copy, strip_at(&copy, strip * TILE_ROWS), column,
                                (TileSize){TILE_ROWS, TILE_VECTORS}, &trail);
        }
    }
    multiply_strips(product, strips * TILE_ROWS);
    if (columns < product->n) {
        Product edge = *product;
        edge.m = strips * TILE_ROWS;
        product_keep_columns(&edge, columns, TILE_COLUMNS);
        multiply_strips(&edge, 0);
    }
}

/* The sum of the lanes of each of four vectors. */
INLINE Quad sum_lanes(const Floats vectors[DOT_COLUMNS])
{
    Floats low = vector_zip_low(vectors[0], vectors[2]) + vector_zip_high(vectors[0], vectors[2]);
    Floats high = vector_zip_low(vectors[1], vectors[3]) + vector_zip_high(vectors[1], vectors[3]);
    Floats sums = vector_zip_low(low, high) + vector_zip_high(low, high);
    Quad total = vector_quad(sums, 0);
    UNROLL (quad, LANES / 4 - 1)
        total += vector_quad(sums, quad + 1);
    return total;
}

/* Adds the products of one vector of terms. */
INLINE void add_terms(Floats sums[DOT_ROWS][DOT_COLUMNS], const float *const a[DOT_ROWS],
                      const float *const b[DOT_COLUMNS], int64_t term, TileSize size)
{
    Floats a_terms[DOT_ROWS];
    UNROLL (row, size.rows)
        a_terms[row] = load_vector(a[row] + term, 0, size);
    UNROLL (column, DOT_COLUMNS) {
        Floats b_terms = load_vector(b[column] + term, 0, size);
        UNROLL (row, size.rows)
            sums[row][column] = vector_fma(a_terms[row], b_terms, sums[row][column]);
    }
}

static void store_dots(const Product *product, int64_t first_row, int rows, int64_t first_column,
                       const Quad *totals)
{
    Strip strip = strip_at(product, first_row);
    Matrix out = product->out, addend = product->addend;
    int64_t count = min_int(product->n - first_column, DOT_COLUMNS);
    for (int64_t i = 0, column = first_column; i < count; i++, column++) {
        for (int row = 0; row < rows; row++) {
            float total = totals[row][i];
            if (strip.addend)
                total += strip.addend[row * addend.row_stride + column * addend.column_stride];
            strip.out[row * out.row_stride + column * out.column_stride] = total;
        }
    }
}

/* A last tile that lacks columns repeats the one before them. */
INLINE void dot_strip(const Product *product, int64_t first_row, int rows)
{
    const float *a[DOT_ROWS], *b[DOT_COLUMNS];
    UNROLL (row, rows)
        a[row] = strip_at(product, first_row + row).a;
    for (int64_t column = 0; column < product->n; column += DOT_COLUMNS) {
        UNROLL (i, DOT_COLUMNS)
            b[i] = (const float *)product->b.data +
                   min_int(column + i, product->n - 1) * product->b.column_stride;
        Floats sums[DOT_ROWS][DOT_COLUMNS];
        UNROLL (row, rows) {
            UNROLL (i, DOT_COLUMNS)
                sums[row][i] = (Floats){0};
        }
        int64_t term = 0;
        for (; term + LANES <= product->k; term += LANES)
            add_terms(sums, a, b, term, (TileSize){rows, 1});
        if (term < product->k)
            add_terms(sums, a, b, term, (TileSize){rows, 1, true, (int)(product->k - term)});
        Quad totals[DOT_ROWS];
        UNROLL (row, rows)
            totals[row] = sum_lanes(sums[row]);
        store_dots(product, first_row, rows, column, totals);
    }
}

static void multiply_by_dots(const Product *product)
{
    for (int64_t row = 0, height; row < product->m; row += height) {
        height = strip_height(product->m - row, DOT_ROWS);
        if (height == 3)
            dot_strip(product, row, 3);
        else if (height == 2)
            dot_strip(product, row, 2);
        else
            dot_strip(product, row, 1);
    }
}

const Multiplier ISA_NAME(multiplier) = {
    LANES,           TILE_COLUMNS, multiply_by_tiles, multiply_fetching, multiply_by_panels,
    multiply_by_dots};
