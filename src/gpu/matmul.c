/* Matrix products: small ones as sums that items share, large ones by the vendor's library if it
 * can, and the rest in tiles. */
#include "gpu/gpu.h"
#include "gpu/primitives.h"
#include "gpu/roster.h"

/* The library takes longer to call, but runs faster, and can share a deep sum among groups. */
enum { LIBRARY_MULTIPLICATIONS = 1 << 20, LIBRARY_DEPTH = 32, MOST_LIBRARY_BATCH = 65535 };
enum { BFLOAT16_CAPABILITY = 80 };

/* It adds a row as it multiplies, but assumes that this is aligned, and some versions fail if there
 * are more rows than their grid can hold. */
enum { LIBRARY_ROW_ALIGNMENT = 16, MOST_ROWS_ADDED_TO = 8 * MOST_LIBRARY_BATCH };

enum {
    MOST_DOT_MULTIPLICATIONS = 1 << 21,
    MOST_DOT_DEPTH = 1 << 13,
    MOST_DOT_LANES = 64,
    BUSY_DOT_ITEMS = 1 << 14 /* with so many, each takes several batches of terms */
};

bool gpu_allows_tf32;

/* Whether `operand`, with its one batch dimension, lies as a library expects a matrix to. */
static bool describe_matrix(const Operand *operand, struct Matrix *matrix)
{
    const int64_t *sizes = operand->shape + 1, *strides = operand->strides + 1;
    for (int inner = 1; inner >= 0; inner--) {
        int64_t leading = sizes[!inner] == 1 ? sizes[inner] : strides[!inner];
        *matrix = (struct Matrix){operand->offset,     sizes[0],  sizes[1], leading,
                                  operand->strides[0], inner == 0};
        if ((strides[inner] == 1 || sizes[inner] == 1) && leading >= sizes[inner])
            return max_int(leading, sizes[!inner]) <= INT32_MAX;
    }
    return false;
}

static bool describe_product(const Gpu *gpu, const Launch *launch, Product *product)
{
    const Operand *out = &launch->operands[0], *addend = &launch->operands[3];
    bool has_addend = addend->access != ACCESS_ABSENT;
    bool adds_row = has_addend && out->shape[0] == 1 && out->shape[1] > 1 && out->shape[2] > 1 &&
                    out->shape[1] <= MOST_ROWS_ADDED_TO && addend->strides[1] == 0 &&
                    addend->strides[2] == 1 &&
                    addend->offset * dtype_size(out->dtype) % LIBRARY_ROW_ALIGNMENT == 0;
    *product = (Product){.dtype = out->dtype,
                         .element_size = dtype_size(out->dtype),
                         .batch = out->shape[0],
                         .adds_row = adds_row,
                         .row_offset = adds_row ? addend->offset : 0,
                         .accumulates = has_addend && !adds_row,
                         .allows_tf32 = gpu_allows_tf32 && gpu->verdict == VERDICT_TRUSTED};
    bool knows_dtype = out->dtype == WK_BFLOAT16 ? gpu->facts.capability >= BFLOAT16_CAPABILITY
                                                 : dtype_is_float(out->dtype);
    bool fits = knows_dtype && out->ndim == 3 && out->shape[0] <= MOST_LIBRARY_BATCH;
    for (int i = 0; i < 3 && fits; i++)
        fits = describe_matrix(&launch->operands[i], &product->matrices[i]);
    return fits && !product->matrices[0].is_column_major;
}

static void multiply_by_library(const Launch *launch, const Product *product)
{
    const Operand *out = &launch->operands[0], *addend = &launch->operands[3];
    Command command = {COMMAND_MULTIPLY, operation_number(), .payload_bytes = sizeof *product};
    for (int i = 0; i < (product->adds_row ? 4 : 3); i++)
        command_add_buffer(&command, &launch->operands[i]);
    /* An addend that begins where `out` does coincides with it. */
    if (product->accumulates && (addend->buffer != out->buffer || addend->offset != out->offset))
        copy_operand(out, addend);
    channel_send(&operand_block(out)->session->channel, &command, product);
}

static void multiply_as_dots(const Launch *launch, int64_t depth)
{
    const Operand *out = &launch->operands[0], *a = &launch->operands[1], *b = &launch->operands[2];
    int64_t elements = out->shape[1] * out->shape[2], lanes = 1;
    while (lanes < MOST_DOT_LANES &&
           lanes * DOT_BATCH * (elements * lanes < BUSY_DOT_ITEMS ? 1 : 4) < depth)
        lanes *= 2;
    Pass pass;
    pass_init(&pass, SOURCE_DOT, 0, WK_FLOAT32, operand_shape(out), 1);
    pass.arguments.settings[MATMUL_DEPTH] = depth;
    pass.arguments.settings[DOT_LANES] = lanes;
    pass.arguments.settings[DOT_LANES_ARE_ADJACENT] =
        out->shape[2] > 1 ? b->strides[1] < b->strides[2] : a->strides[2] < a->strides[1];
    for (int i = 0; i < launch->operand_count; i++)
        pass_add(&pass, &launch->operands[i]);
    pass_run(&pass, elements * lanes, 0);
}

void gpu_matmul(const Launch *launch)
{
    const Operand *out = &launch->operands[0];
    int dim = out->ndim - 2;
    int64_t depth = launch->operands[1].shape[dim + 1];
    int64_t multiplications = saturating_mul(ints_product(operand_shape(out)), depth);
    if (out->dtype == WK_FLOAT32 && out->ndim == 3 && out->shape[0] == 1 &&
        multiplications <= MOST_DOT_MULTIPLICATIONS && depth <= MOST_DOT_DEPTH) {
        multiply_as_dots(launch, depth);
        return;
    }
    Product product;
    const Gpu *gpu = operand_gpu(out);
    if (gpu->uses_library && gpu->session->facts.library[0] &&
        (multiplications >= LIBRARY_MULTIPLICATIONS || depth >= LIBRARY_DEPTH) &&
        describe_product(gpu, launch, &product)) {
        multiply_by_library(launch, &product);
        return;
    }
    Pass pass;
    pass_init(&pass, SOURCE_MATMUL, 0, launch->arithmetic, operand_shape(out), dim);
    pass.arguments.settings[MATMUL_DEPTH] = depth;
    for (int i = 0; i < launch->operand_count; i++)
        pass_add(&pass, &launch->operands[i]);
    int64_t tiles = ceil_div(out->shape[dim], TILE) * ceil_div(out->shape[dim + 1], TILE);
    pass_run(&pass, pass.arguments.rows * tiles * GROUP_SIZE, multiplications / TILE);
}
