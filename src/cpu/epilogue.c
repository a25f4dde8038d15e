/* A formula over a region of a product, a tile at a time. */
#include "cpu/epilogue.h"

#include "cpu/formulas.h"
#include "cpu/tile.h"
#include "tensor/fused_product.h"

static Tile tile_of(const Launch *launch, void *const *data, int which, Region region)
{
    which = data[which] ? which : MATMUL_PRODUCT;
    const Operand *operand = &launch->operands[which];
    const int64_t *strides = operand->strides;
    int64_t offset = region.first_row * strides[1] + region.first_column * strides[2];
    return (Tile){element_at(data[which], operand->dtype, offset),
                  operand->dtype,
                  region.rows,
                  region.columns,
                  strides[1],
                  strides[2]};
}

/* `out` is packed in the region, which is no larger than a block. */
static void map_block(const Launch *launch, void *const *data, Region region)
{
    Block spares[MAX_FORMULA_INPUTS];
    Span span = {tile_of(launch, data, MATMUL_OUT, region).data, region.rows * region.columns,
                 launch->operand_count - MATMUL_INPUTS};
    for (int i = 0; i < span.input_count; i++) {
        Tile in = tile_of(launch, data, MATMUL_INPUTS + i, region);
        span.steps[i] = !tile_is_uniform(&in);
        if (span.steps[i] == 0)
            in.rows = in.columns = 1;
        span.inputs[i] = tile_values(&in, WK_FLOAT32, &spares[i]);
    }
    formula_apply(launch->variant, WK_FLOAT32, &span);
}

void epilogue_run(const Launch *launch, void *const *data, Region region)
{
    Tile out = tile_of(launch, data, MATMUL_OUT, region);
    int64_t height = tile_is_packed(&out) ? max_int(BLOCK / region.columns, 1) : 1;
    for (int64_t row = 0; row < region.rows; row += height) {
        for (int64_t column = 0; column < region.columns; column += BLOCK)
            map_block(launch, data,
                      (Region){region.first_row + row, min_int(height, region.rows - row),
                               region.first_column + column,
                               min_int(BLOCK, region.columns - column)});
    }
}
