/* Register tiles of a panel's product: for each width the highest that fits, and one a row lower.
 */
#include "cpu/simd/panel.h"

#include "cpu/simd/registers.h"

enum {
    MOST_ROWS = 8, /* each takes a general register */
    MOST_VECTORS = TILE_VECTORS > 3 ? TILE_VECTORS : 3,
    MOST_SUMS = 6 * TILE_VECTORS,
    CACHED_FLOATS = 5120 /* of the panel, in the first cache */
};

/* Rows past the last repeat it. */
INLINE void multiply_tile(const PanelProduct *product, int64_t first_row, int rows, int vectors)
{
    const float *a[MOST_ROWS], *b = product->b;
    Floats sums[MOST_ROWS][MOST_VECTORS];
    UNROLL (row, rows) {
        a[row] = product->a + product->a_rows[min_int(first_row + row, product->rows - 1)];
        UNROLL (v, vectors)
            sums[row][v] = (Floats){0};
    }
    const int64_t *term = product->a_terms, *end = term + product->terms, b_step = product->b_step;
    do {
        Floats b_row[MOST_VECTORS];
        UNROLL (v, vectors)
            b_row[v] = vector_load(b + v * LANES);
        UNROLL (row, rows) {
            Floats factor = vector_splat(a[row][*term]);
            UNROLL (v, vectors)
                sums[row][v] = vector_fma(factor, b_row[v], sums[row][v]);
        }
        b += b_step;
    } while (++term < end);
    float *out[MOST_ROWS];
    UNROLL (row, rows)
        out[row] = product->out + product->out_rows[min_int(first_row + row, product->rows - 1)];
    if (product->adds) {
        UNROLL (row, rows) {
            UNROLL (v, vectors)
                sums[row][v] += vector_load(out[row] + v * LANES);
        }
    }
    UNROLL (row, rows) {
        UNROLL (v, vectors)
            vector_store(out[row] + v * LANES, sums[row][v]);
    }
}

/* Mixes the two heights so that they add up to the rows, if there are enough. */
INLINE void multiply_rows(const PanelProduct *product, int vectors)
{
    const int height = MOST_SUMS / vectors < MOST_ROWS ? MOST_SUMS / vectors : MOST_ROWS;
    int64_t row = 0, lower_tiles = round_up(product->rows, height) - product->rows;
    for (; lower_tiles > 0 && row < product->rows; lower_tiles--, row += height - 1)
        multiply_tile(product, row, height - 1, vectors);
    for (; row < product->rows; row += height)
        multiply_tile(product, row, height, vectors);
}

static void multiply(const PanelProduct *product)
{
    int64_t vectors = ceil_div(product->columns, LANES), terms = product->terms;
    int64_t blocks = ceil_div(terms * vectors * LANES, CACHED_FLOATS);
    int64_t most = blocks == 1 ? terms : ceil_div(terms, blocks);
    PanelProduct block = *product;
    for (int64_t first = 0; first < terms; first += most) {
        block.terms = min_int(most, terms - first);
        block.a_terms = product->a_terms + first;
        block.b = product->b + first * product->b_step;
        if (vectors == 1)
            multiply_rows(&block, 1);
        else if (vectors == 2)
            multiply_rows(&block, 2);
        else if (vectors == 3 || MOST_VECTORS == 3)
            multiply_rows(&block, 3);
        else
            multiply_rows(&block, MOST_VECTORS);
        block.adds = true;
    }
}

/* A last panel of one vector would spend its time on loads. */
static int64_t width_for(int64_t columns)
{
    int64_t vectors = ceil_div(columns, LANES);
    bool takes_three = vectors % TILE_VECTORS == 1 && vectors % 3 != 1;
    return LANES * min_int(vectors, takes_three ? 3 : TILE_VECTORS);
}

const PanelLoops ISA_NAME(panel_loops) = {width_for, multiply};
