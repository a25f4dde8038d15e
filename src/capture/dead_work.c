/* Dropping steps whose results nothing reads. */
#include "capture/passes.h"

static bool may_fault(const Launch *launch)
{
    return launch->kernel == KERNEL_GATHER || launch->kernel == KERNEL_SCATTER ||
           launch->kernel == KERNEL_CROSS_ENTROPY || launch->kernel == KERNEL_NLL_LOSS ||
           (launch->kernel == KERNEL_MAP && launch->arithmetic == WK_INT64);
}

static bool writes_any(const Launch *launch, const bool *buffers)
{
    for (int i = 0; i < launch->operand_count; i++) {
        if (launch->operands[i].access == ACCESS_WRITE && buffers[launch->operands[i].buffer])
            return true;
    }
    return false;
}

/* A step may write just part of a buffer, so one that is needed later is needed all along. */
void drop_dead_work(Recording *recording)
{
    bool *is_needed = temporary_array(recording->buffers.count, sizeof *is_needed);
    if (!is_needed)
        return;
    for (int64_t i = 0; i < recording->buffers.count; i++)
        is_needed[i] = !buffer_is_internal(&recording->buffers.at[i]);
    for (int64_t i = recording->steps.count - 1; i >= 0; i--) {
        const Launch *launch = recording->steps.at[i].launch;
        if (!may_fault(launch) && !writes_any(launch, is_needed)) {
            step_drop(&recording->steps.at[i]);
            continue;
        }
        for (int at = 0; at < launch->operand_count; at++) {
            if (operand_is_buffer(&launch->operands[at]))
                is_needed[launch->operands[at].buffer] = true;
        }
    }
}
