/* Running a planned product: a block of `b` stays in the cache while rows of `a` pass over it. */
#include "cpu/product.h"

#include "base/pool.h"
#include "cpu/multiply_wide.h"
#include "cpu/simd/multiply.h"
#include "cpu/simd/packing.h"

static void multiply(const ProductPlan *plan, const Product *product)
{
    if (plan->method == METHOD_TILES)
        ISA_TABLE(multiplier)->by_tiles(product);
    else if (plan->method == METHOD_DOTS)
        ISA_TABLE(multiplier)->by_dots(product);
    else if (plan->arithmetic == WK_FLOAT64)
        multiply_float64(product);
    else
        multiply_int64(product);
}

static Matrix scratch_matrix(const ProductPlan *plan, char *scratch, Copy copy, int64_t columns)
{
    return matrix_dense(scratch + plan->offsets[copy], padded_width(columns), plan->arithmetic);
}

/* Replaces `b` by a copy that has dense rows, or else dense columns. */
static void copy_b(const ProductPlan *plan, Product *block, char *scratch, Copy copy, bool by_rows)
{
    Matrix b = by_rows ? scratch_matrix(plan, scratch, copy, block->n)
                       : matrix_transposed(scratch_matrix(plan, scratch, copy, block->k));
    matrix_copy(&b, &block->b, block->k, block->n);
    block->b = b;
}

static void pack_b(const ProductPlan *plan, Product *block, char *scratch)
{
    if (plan->copies[COPY_CONVERTED_B])
        copy_b(plan, block, scratch, COPY_CONVERTED_B,
               matrix_lies_by_rows(&block->b, block->k, block->n));
    if (plan->method == METHOD_TILES)
        block->b = ISA_TABLE(packing)->pack((float *)(scratch + plan->offsets[COPY_PACKED_B]),
                                            &block->b, block->k, block->n);
    else
        copy_b(plan, block, scratch, COPY_PACKED_B, plan->method == METHOD_WIDE);
}

/* The scratch memory begins with where the packed `b` came from, and what that was replaced by. */
static void recall_b(const ProductPlan *plan, Product *product, char *scratch)
{
    struct {
        const void *source;
        int64_t terms;
        Matrix panels;
    } *kept = (void *)scratch;
    if (kept->source != product->b.data || kept->terms != product->k) {
        kept->source = product->b.data;
        kept->terms = product->k;
        pack_b(plan, product, scratch);
        kept->panels = product->b;
    }
    product->b = kept->panels;
}

/* A piece of `a` like that of `strips`, so many elements on. */
static Lookahead piece_after(const Product *strips, int64_t elements)
{
    const Matrix *a = &strips->a;
    int64_t size = dtype_size(a->dtype);
    uintptr_t first = (uintptr_t)a->data + (uintptr_t)(elements * size);
    if (a->column_stride == 1)
        return (Lookahead){first, strips->m, strips->k * size, a->row_stride * size};
    return (Lookahead){first, a->row_stride == 1 ? strips->k : 0, (strips->m + 8) * size,
                       a->column_stride * size};
}

/* One block of terms. The work that is likely to follow it begins `next` elements on in `a`. */
static void run_layer(const ProductPlan *plan, Product *layer, char *scratch, int64_t next)
{
    if (plan->copies[COPY_PACKED_B] && !plan->keeps_b)
        pack_b(plan, layer, scratch);
    bool has_panels = plan->method == METHOD_TILES && plan->copies[COPY_PACKED_B];
    if (!plan->copies[COPY_PACKED_A] && !(has_panels && layer->a.column_stride == 1)) {
        multiply(plan, layer);
        return;
    }
    int64_t down = layer->a.row_stride;
    for (int64_t row = 0; row < layer->m; row += PACKED_ROWS) {
        Product strips = *layer;
        product_keep_rows(&strips, row, PACKED_ROWS);
        Lookahead ahead =
            piece_after(&strips, row + strips.m < layer->m ? strips.m * down : next - row * down);
        if (plan->copies[COPY_PACKED_A]) {
            Matrix a = scratch_matrix(plan, scratch, COPY_PACKED_A, layer->k);
            matrix_copy(&a, &strips.a, strips.m, strips.k);
            strips.a = a;
        }
        if (has_panels)
            ISA_TABLE(multiplier)->by_panels(&strips, ahead);
        else
            multiply(plan, &strips);
    }
}

/* One block of `out`. Each layer of terms is summed by itself, then added to those before it. */
static void run_block(const ProductPlan *plan, Product *block, char *scratch)
{
    Matrix out = block->out, *addend = &block->addend;
    if (plan->copies[COPY_SUMS])
        block->out = scratch_matrix(plan, scratch, COPY_SUMS, block->n);
    if (plan->copies_addend) {
        matrix_copy(&block->out, addend, block->m, block->n);
        *addend = block->out;
    }
    for (int64_t term = 0; term < block->k; term += plan->block_terms) {
        Product layer = *block;
        product_keep_terms(&layer, term, plan->block_terms);
        int64_t across = block->a.column_stride;
        run_layer(plan, &layer, scratch,
                  term + layer.k < block->k ? layer.k * across
                                            : block->m * block->a.row_stride - term * across);
        *addend = block->out;
        if (term > 0 && pool_is_interrupted())
            return;
    }
    if (plan->copies[COPY_SUMS])
        matrix_copy(&out, &block->out, block->m, block->n);
}

void product_run(const ProductPlan *plan, const Product *product, void *scratch)
{
    if (plan->is_one_step && !plan->is_transposed) {
        multiply(plan, product);
        return;
    }
    Product whole = plan->is_transposed ? product_transposed(product) : *product;
    if (plan->keeps_b)
        recall_b(plan, &whole, scratch);
    for (int64_t row = 0; row < whole.m; row += plan->block_rows) {
        for (int64_t column = 0; column < whole.n; column += plan->block_columns) {
            Product block = whole;
            product_keep_rows(&block, row, plan->block_rows);
            product_keep_columns(&block, column, plan->block_columns);
            run_block(plan, &block, scratch);
        }
    }
}

bool product_run_if_tiny(const Product *product)
{
    enum { MOST_COLUMNS = 16, MOST_TERMS = 15, MOST_STEPS = 512, WIDEST_TILE = 64 };
    int64_t n = product->n, k = product->k;
    if (n > MOST_COLUMNS || k > MOST_TERMS || product->m > MOST_STEPS / k ||
        !matrix_has_dense_rows(&product->out, n, WK_FLOAT32) || product->addend.column_stride > 1)
        return false;
    _Alignas(64) float panel[MOST_TERMS * WIDEST_TILE];
    Product packed = *product;
    if (!matrix_has_dense_rows(&product->b, n, WK_FLOAT32)) {
        if (!matrix_has_dense_columns(&product->b, k, WK_FLOAT32))
            return false;
        packed.b = ISA_TABLE(packing)->pack(panel, &product->b, k, n);
    }
    ISA_TABLE(multiplier)->by_tiles(&packed);
    return true;
}
