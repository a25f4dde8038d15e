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

/* Constant steps spare the common tiles a tenth of their instructions. */
INLINE void sum_tile(Sums sums, const Product *panel, const float *a, int rows, int vectors)
{
    const float *b = panel->b.data;
    int64_t a_stride = panel->a.row_stride, left = panel->k;
    int64_t a_step = panel->a.column_stride, b_step = panel->b.row_stride;
    UNROLL (row, rows) {
        UNROLL (v, vectors)
            sums[row][v] = (Floats){0};
    }
    if (rows == ROWS && vectors > 1 && a_step == 1 && b_step == COLUMNS) {
        for (; left >= 4; left -= 4, a += 4, b += 4 * COLUMNS) {
            UNROLL (term, 4)
                add_term(sums, a + term, a_stride, b + term * COLUMNS, rows, vectors);
        }
    }
    for (; left > 0; left--, a += a_step, b += b_step)
        add_term(sums, a, a_stride, b, rows, vectors);
}

/* The strips from row `first` to `end` of a panel that is one tile wide. */
INLINE void multiply_strips(Product panel, int64_t first, int64_t end, int rows, int vectors)
{
    int64_t last_lanes = panel.n - (vectors - 1) * LANES;
    for (; first < end; first += rows) {
        Sums sums;
        sum_tile(sums, &panel, (const float *)panel.a.data + first * panel.a.row_stride, rows,
                 vectors);
        if (panel.addend.data) {
            const float *addend =
                (const float *)panel.addend.data + first * panel.addend.row_stride;
            UNROLL (row, rows) {
                UNROLL (v, vectors)
                    sums[row][v] +=
                        vector_load_some(addend + row * panel.addend.row_stride + v * LANES,
                                         v < vectors - 1 ? LANES : last_lanes);
            }
        }
        float *out = (float *)panel.out.data + first * panel.out.row_stride;
        UNROLL (row, rows) {
            UNROLL (v, vectors)
                vector_store_some(out + row * panel.out.row_stride + v * LANES, sums[row][v],
                                  v < vectors - 1 ? LANES : last_lanes);
        }
    }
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
    for (int64_t column = 0; column < product->n; column += COLUMNS) {
        Product panel = *product;
        product_keep_columns(&panel, column, COLUMNS);
        int64_t width = (panel.n - 1) / LANES;
        if (whole > 0)
            functions[ROWS - 1][width](&panel, 0, whole);
        if (rest > 0)
            functions[rest - 1][width](&panel, whole, product->m);
    }
}

const NarrowMultiplier ISA_NAME(narrow_multiplier) = {LANES, ROWS, COLUMNS, multiply};
