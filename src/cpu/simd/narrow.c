/* Register tiles that are as square as can be. They take the fewest loads, and few enough rows of
 * `a` that these may be a power of two apart. */
#include "cpu/simd/narrow.h"

#include "cpu/simd/registers.h"

#if TILE_VECTORS == 2
enum { ROWS = 4, VECTORS = 3 };
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3)
#define EACH_SIZE(X) EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4)
#else
enum { ROWS = 6, VECTORS = 4 };
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4)
#define EACH_SIZE(X) \
    EACH_WIDTH(X, 1) \
    EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5) EACH_WIDTH(X, 6)
#endif
enum { COLUMNS = VECTORS * LANES };

typedef Floats Sums[ROWS][VECTORS];

INLINE void add_term(Sums sums, const float *a, int64_t a_stride, const float *b, int rows,
                     int vectors)
{
    Floats b_row[VECTORS];
    UNROLL (v, vectors)
        b_row[v] = vector_load(b + v * LANES);
    UNROLL (row, rows) {
        Floats factor = vector_splat(a[row * a_stride]);
        UNROLL (v, vectors)
            sums[row][v] = vector_accumulate(sums[row][v], factor, b_row[v]);
    }
}

INLINE void clear(Sums sums, int rows, int vectors)
{
    UNROLL (row, rows) {
        UNROLL (v, vectors)
            sums[row][v] = (Floats){0};
    }
}

/* The last vector of each row has `last_lanes`. */
INLINE void finish_tile(Sums sums, const Product *panel, int64_t first, int64_t last_lanes,
                        int rows, int vectors)
{
    const float *addend = panel->addend.data;
    if (addend) {
        addend += first * panel->addend.row_stride;
        UNROLL (row, rows) {
            UNROLL (v, vectors)
                sums[row][v] +=
                    vector_load_some(addend + row * panel->addend.row_stride + v * LANES,
                                     v < vectors - 1 ? LANES : last_lanes);
        }
    }
    float *out = (float *)panel->out.data + first * panel->out.row_stride;
    UNROLL (row, rows) {
        UNROLL (v, vectors)
            vector_store_some(out + row * panel->out.row_stride + v * LANES, sums[row][v],
                              v < vectors - 1 ? LANES : last_lanes);
    }
}

/* The strips from row `first` to `end` of a panel that is one tile wide. */
INLINE void multiply_strips(Product panel, int64_t first, int64_t end, int rows, int vectors)
{
    int64_t last_lanes = panel.n - (vectors - 1) * LANES;
    for (; first < end; first += rows) {
        const float *a = (const float *)panel.a.data + first * panel.a.row_stride,
                    *b = panel.b.data;
        Sums sums;
        clear(sums, rows, vectors);
        for (int64_t left = panel.k; left > 0; left--) {
            add_term(sums, a, panel.a.row_stride, b, rows, vectors);
            a += panel.a.column_stride;
            b += panel.b.row_stride;
        }
        if (last_lanes == LANES && rows == ROWS)
            finish_tile(sums, &panel, first, LANES, rows, vectors);
        else
            finish_tile(sums, &panel, first, last_lanes, rows, vectors);
    }
}

enum { UNROLLED_TERMS = 4, LONG_SUM = 64 };

/* A whole tile of a long sum, with dense rows in `a` and a packed `b`. Constant steps spare it a
 * tenth of its instructions, and it has the time to fetch `out`, and memory from `ahead` on.
 * Inlined, it would lose registers. */
static __attribute__((noinline)) void multiply_long_tile(const Product *panel, int64_t first,
                                                         int64_t ahead)
{
    int64_t a_stride = panel->a.row_stride, left = panel->k;
    const float *a = (const float *)panel->a.data + first * a_stride, *b = panel->b.data;
    UNROLL (row, ROWS) {
        const float *out = (const float *)panel->out.data + (first + row) * panel->out.row_stride;
        UNROLL (v, VECTORS)
            __builtin_prefetch(out + v * LANES, 1);
    }
    Sums sums;
    clear(sums, ROWS, VECTORS);
    do {
        prefetch(panel->b.data, ahead);
        UNROLL (term, UNROLLED_TERMS)
            add_term(sums, a + term, a_stride, b + term * COLUMNS, ROWS, VECTORS);
        ahead += LINE_FLOATS;
        a += UNROLLED_TERMS;
        b += UNROLLED_TERMS * COLUMNS;
    } while ((left -= UNROLLED_TERMS) > 0);
    finish_tile(sums, panel, first, LANES, ROWS, VECTORS);
}

typedef void Strips(const Product *panel, int64_t first, int64_t end);

#define DEFINE(rows, vectors)                                                               \
    static void strips_##rows##_##vectors(const Product *panel, int64_t first, int64_t end) \
    {                                                                                       \
        multiply_strips(*panel, first, end, rows, vectors);                                 \
    }
#define LIST(rows, vectors) [rows - 1][vectors - 1] = strips_##rows##_##vectors,

EACH_SIZE(DEFINE)

static void multiply(const Product *product)
{
    static Strips *const functions[ROWS][VECTORS] = {EACH_SIZE(LIST)};
    int64_t rest = product->m % ROWS, whole = product->m - rest;
    bool is_long = product->k >= LONG_SUM && product->k % UNROLLED_TERMS == 0 &&
                   product->a.column_stride == 1 && product->b.row_stride == COLUMNS;
    for (int64_t column = 0; column < product->n; column += COLUMNS) {
        Product panel = *product;
        product_keep_columns(&panel, column, COLUMNS);
        int64_t width = (panel.n - 1) / LANES;
        if (is_long && panel.n == COLUMNS) {
            /* Between them, the tiles fetch what follows the panel. */
            for (int64_t row = 0; row < whole; row += ROWS)
                multiply_long_tile(&panel, row,
                                   panel.k * (COLUMNS + row / ROWS * LINE_FLOATS / UNROLLED_TERMS));
        } else if (whole > 0) {
            functions[ROWS - 1][width](&panel, 0, whole);
        }
        if (rest > 0)
            functions[rest - 1][width](&panel, whole, product->m);
    }
}

const NarrowMultiplier ISA_NAME(narrow_multiplier) = {LANES, ROWS, COLUMNS, multiply};
