/* Finds the memory that a launch names, and its kernel. */
#include "cpu/cpu.h"

#include "cpu/isa.h"
#include "cpu/kernels.h"

static CpuKernel *const kernels[KERNEL_COUNT] = {
    [KERNEL_COPY] = cpu_copy,
    [KERNEL_MAP] = cpu_map,
    [KERNEL_REDUCE] = cpu_reduce,
    [KERNEL_SCAN] = cpu_scan,
    [KERNEL_SORT] = cpu_sort,
    [KERNEL_GATHER] = cpu_gather,
    [KERNEL_SCATTER] = cpu_scatter,
    [KERNEL_RANDOM] = cpu_random,
    [KERNEL_MATMUL] = cpu_matmul,
    [KERNEL_WINDOW] = cpu_window,
    [KERNEL_OPTIMIZER] = cpu_optimizer,
    [KERNEL_CONVOLVE] = cpu_convolve,
    [KERNEL_AVG_POOL] = cpu_avg_pool,
    [KERNEL_MAX_POOL] = cpu_max_pool,
    [KERNEL_ADAPTIVE_POOL] = cpu_adaptive_pool,
    [KERNEL_ADAPTIVE_WINNERS] = cpu_adaptive_pool,
    [KERNEL_BATCH_NORM] = cpu_batch_norm,
    [KERNEL_NORM_RELU] = cpu_batch_norm,
    [KERNEL_GROUP_NORM] = cpu_group_norm,
    [KERNEL_RESAMPLE] = cpu_resample,
    [KERNEL_RECUR_LAYER] = cpu_recur_layer,
    [KERNEL_RECUR_LAYER_BACKWARD] = cpu_recur_layer,
    [KERNEL_SOFTMAX] = cpu_softmax,
    [KERNEL_CROSS_ENTROPY] = cpu_cross_entropy,
    [KERNEL_NLL_LOSS] = cpu_nll_loss,
    [KERNEL_LAYER_NORM] = cpu_layer_norm,
    [KERNEL_ORDER] = cpu_order,
    [KERNEL_RANGE] = cpu_range,
    [KERNEL_BOUNDS] = cpu_bounds,
    [KERNEL_SHUFFLE] = cpu_shuffle,
    [KERNEL_TRIANGLE] = cpu_triangle,
    [KERNEL_ATTENTION] = cpu_attention,
    [KERNEL_DROPOUT_ATTENTION] = cpu_attention,
    [KERNEL_MATMUL_MAP] = cpu_matmul,
};

static bool cpu_supports(Device *device UNUSED, const Launch *launch)
{
    return kernels[launch->kernel] &&
           (launch->kernel != KERNEL_CONVOLVE || launch->operands[1].dtype == WK_FLOAT32);
}

static void *address_of(const Operand *operand)
{
    if (operand_is_buffer(operand))
        return storage_from_id(operand->buffer)->data +
               operand->offset * dtype_size(operand->dtype);
    return operand->access == ACCESS_IMMEDIATE ? (void *)&operand->immediate : NULL;
}

static void cpu_run(Device *device UNUSED, const Launch *launch)
{
    if (current_isa == ISA_COUNT && !isa_choose())
        return;
    void *data[MAX_OPERANDS];
    for (int i = 0; i < launch->operand_count; i++)
        data[i] = address_of(&launch->operands[i]);
    kernels[launch->kernel](launch, data);
}

const Backend cpu_backend = {.supports = cpu_supports, .run = cpu_run};
