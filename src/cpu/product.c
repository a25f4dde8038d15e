/* Running a planned product: a block of `b` stays in the cache while strips of `a` pass over it. */
#include "cpu/product.h"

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

/* One block of terms. */
static void run_layer(const ProductPlan *plan, Product *layer, char *scratch)
{
    if (plan->copies[COPY_PACKED_B])
        pack_b(plan, layer, scratch);
    if (!plan->copies[COPY_PACKED_A]) {
        multiply(plan, layer);
        return;
    }
    Matrix a = scratch_matrix(plan, scratch, COPY_PACKED_A, layer->k);
    for (int64_t row = 0; row < layer->m; row += PACKED_ROWS) {
        Product strips = *layer;
        product_keep_rows(&strips, row, PACKED_ROWS);
        matrix_copy(&a, &strips.a, strips.m, strips.k);
        strips.a = a;
        for (int64_t column = 0; column < layer->n; column += plan->cached_columns) {
            Product part = strips;
            product_keep_columns(&part, column, plan->cached_columns);
            multiply(plan, &part);
        }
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
        run_layer(plan, &layer, scratch);
        *addend = block->out;
    }
    if (plan->copies[COPY_SUMS])
        matrix_copy(&out, &block->out, block->m, block->n);
}

void product_run(const ProductPlan *plan, const Product *product, void *scratch)
{
    Product transposed;
    if (plan->is_transposed) {
        transposed = product_transposed(product);
        product = &transposed;
    }
    if (plan->is_one_step) {
        multiply(plan, product);
        return;
    }
    for (int64_t row = 0; row < product->m; row += plan->block_rows) {
        for (int64_t column = 0; column < product->n; column += plan->block_columns) {
            Product block = *product;
            product_keep_rows(&block, row, plan->block_rows);
            product_keep_columns(&block, column, plan->block_columns);
            run_block(plan, &block, scratch);
        }
    }
}
