/* Fusing a matrix product with the formula that is first to read it. The product moves down to the
 * formula's place, so whatever else that reads has been made by then. */
#include "capture/passes.h"
#include "tensor/fused_product.h"

enum { FURTHEST_MOVE = 16 }; /* in steps */

static bool is_dense_float32(const Operand *matrix)
{
    return matrix->dtype == WK_FLOAT32 && (matrix->shape[2] == 1 || matrix->strides[2] == 1) &&
           (matrix->shape[1] == 1 || matrix->strides[1] == matrix->shape[2]);
}

/* Whether `launch` may change a factor or the addend. Outside buffers may share foreign memory. */
static bool disturbs(const Recording *recording, const Launch *launch, const Launch *product)
{
    for (int i = 0; i < launch->operand_count; i++) {
        const Operand *operand = &launch->operands[i];
        if (operand->access != ACCESS_WRITE)
            continue;
        for (int at = MATMUL_A; at <= MATMUL_ADDEND; at++) {
            const Operand *read = &product->operands[at];
            if (operand_is_buffer(read) && read->buffer == operand->buffer)
                return true;
        }
        if (recording->buffers.at[operand->buffer].kind == BUFFER_OUTSIDE)
            return true;
    }
    return false;
}

/* The next step that names the product of step `first`, if that can move there, or else -1. */
static int64_t next_user(const Recording *recording, int64_t first)
{
    const Launch *product = recording->steps.at[first].launch;
    int64_t end = min_int(first + FURTHEST_MOVE, recording->steps.count);
    for (int64_t i = first + 1; i < end; i++) {
        const Launch *launch = recording->steps.at[i].launch;
        if (disturbs(recording, launch, product))
            return -1;
        if (launch_accesses(launch, product->operands[MATMUL_PRODUCT].buffer, ACCESS_READ))
            return i;
    }
    return -1;
}

/* Gives an operand of a map the shape of `product`, if it has that or is the same as one run. */
static bool reshape_as(Operand *operand, const Operand *product)
{
    int64_t rows = product->shape[1], columns = product->shape[2];
    bool is_run = ints_equal(operand_shape(operand), INTS(rows * columns));
    if (!is_run && !ints_equal(operand_shape(operand), INTS(rows, columns)))
        return false;
    operand->strides[2] = operand->strides[operand->ndim - 1];
    operand->strides[1] = operand->strides[0] * (is_run ? columns : 1);
    operand->strides[0] = 0;
    for (operand->ndim = 0; operand->ndim < product->ndim; operand->ndim++)
        operand->shape[operand->ndim] = product->shape[operand->ndim];
    return true;
}

/* Adds the operands of `map` to `fused`, which has those of the product, or returns false. */
static bool add_formula(Launch *fused, const Launch *map)
{
    const Operand *product = &fused->operands[MATMUL_PRODUCT], *out = &fused->operands[MATMUL_OUT];
    for (int i = 0; i < map->operand_count; i++) {
        Operand *operand = &fused->operands[fused->operand_count++];
        *operand = map->operands[i];
        if (!reshape_as(operand, product))
            return false;
        if (!operand_is_buffer(operand))
            continue;
        bool is_product = operand->buffer == product->buffer;
        if (is_product ? !is_dense_float32(operand) || operand->offset != product->offset
                       : i > 0 && operand->buffer == out->buffer)
            return false;
        if (is_product && i > 0)
            *operand = (Operand){ACCESS_ABSENT};
    }
    return is_dense_float32(out);
}

static void fuse(Recording *recording, const Use *uses, int64_t first, int64_t second)
{
    Step *product = &recording->steps.at[first], *map = &recording->steps.at[second];
    if (map->launch->kernel != KERNEL_MAP || map->launch->arithmetic != WK_FLOAT32 ||
        map->device != product->device)
        return;
    Launch fused;
    launch_init(&fused, KERNEL_MATMUL_MAP, map->launch->variant, WK_FLOAT32);
    for (; fused.operand_count < MATMUL_OUT; fused.operand_count++)
        fused.operands[fused.operand_count] = product->launch->operands[fused.operand_count];
    if (!add_formula(&fused, map->launch))
        return;
    uint32_t buffer = fused.operands[MATMUL_PRODUCT].buffer;
    if (buffer_is_internal(&recording->buffers.at[buffer]) && uses[buffer].last == second)
        fused.operands[MATMUL_PRODUCT] = fused.operands[MATMUL_OUT];
    Launch *copy =
        map->device->backend->supports(map->device, &fused) ? launch_duplicate(&fused) : NULL;
    if (!copy)
        return;
    step_drop(map);
    step_drop(product);
    map->launch = copy;
}

/* One dense matrix, in memory that no operand of its own step shares. */
static bool may_fuse(const Recording *recording, const Step *step)
{
    const Operand *product = &step->launch->operands[MATMUL_PRODUCT];
    return step->device && step->launch->kernel == KERNEL_MATMUL && product->ndim == 3 &&
           product->shape[0] == 1 && is_dense_float32(product) &&
           !disturbs(recording, step->launch, step->launch);
}

void fuse_epilogues(Recording *recording)
{
    const Use *uses = recording_uses(recording);
    for (int64_t i = 0; i < recording->steps.count && !failed(); i++) {
        int64_t user = may_fuse(recording, &recording->steps.at[i]) ? next_user(recording, i) : -1;
        if (user >= 0)
            fuse(recording, uses, i, user);
    }
}
