/* A formula over a region of a product, a tile at a time. */
#include "cpu/epilogue.h"

#include "cpu/formulas.h"
#include "cpu/tile.h"
#include "tensor/fused_product.h"

static Tile tile_of(const Epilogue *epilogue, int which, Region region)
{
    which = epilogue->data[which] ? which : MATMUL_PRODUCT;
    const Operand *operand = &epilogue->launch->operands[which];
    const int64_t *strides = operand->strides;
    int64_t offset = region.first_row * strides[1] + region.first_column * strides[2];
    return (Tile){element_at(epilogue->data[which], operand->dtype, offset),
                  operand->dtype,
                  region.rows,
                  region.columns,
                  strides[1],
                  strides[2]};
}

/* The region is no larger than a block. */
static void map_block(const Epilogue *epilogue, Region region)
{
    Block spares[MAX_FORMULA_INPUTS], results;
    Tile out = tile_of(epilogue, MATMUL_OUT, region);
    Span span = {tile_is_packed(&out) ? out.data : (char *)&results, region.rows * region.columns,
                 epilogue->launch->operand_count - MATMUL_INPUTS};
    for (int i = 0; i < span.input_count; i++) {
        Tile in = tile_of(epilogue, MATMUL_INPUTS + i, region);
        span.steps[i] = !tile_is_uniform(&in);
        if (span.steps[i] == 0)
            in.rows = in.columns = 1;
        span.inputs[i] = tile_values(&in, WK_FLOAT32, &spares[i]);
    }
    formula_apply(epilogue->launch->variant, WK_FLOAT32, &span);
    if (span.out != out.data)
        tile_write(&out, WK_FLOAT32, &results);
}

void epilogue_run(const Epilogue *epilogue, Region region)
{
    enum { LONG_ROW = 128 }; /* from here on, a call for each row costs less than packing them */
    if (!epilogue->launch)
        return;
    Tile out = tile_of(epilogue, MATMUL_OUT, region);
    bool is_by_rows = region.columns >= LONG_ROW && !tile_is_packed(&out);
    int64_t height = is_by_rows ? 1 : max_int(BLOCK / region.columns, 1);
    for (int64_t row = 0; row < region.rows; row += height) {
        for (int64_t column = 0; column < region.columns; column += BLOCK)
            map_block(epilogue, (Region){region.first_row + row, min_int(height, region.rows - row),
                                         region.first_column + column,
                                         min_int(BLOCK, region.columns - column)});
    }
}
