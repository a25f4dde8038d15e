/* Taking out of every replay the steps whose results seldom or never change. */
#include <string.h>

#include "capture/passes.h"

/* What is hoisted keeps its memory for good. */
enum { MOST_HOISTED_BYTES = 1 << 20 };

static bool is_host_value(const Buffer *buffer)
{
    return buffer->kind == BUFFER_OUTSIDE && !buffer->is_written && buffer->device == &cpu_device &&
           buffer->bytes > 0 && buffer->bytes <= (int64_t)sizeof(uint64_t);
}

static bool can_hoist(const Recording *recording, const Use *uses, int64_t index)
{
    const Launch *launch = recording->steps.at[index].launch;
    for (int i = 0; i < launch->operand_count; i++) {
        const Operand *operand = &launch->operands[i];
        if (!operand_is_buffer(operand))
            continue;
        const Buffer *buffer = &recording->buffers.at[operand->buffer];
        const Use *use = &uses[operand->buffer];
        if (operand->access == ACCESS_READ
                ? buffer->kind != BUFFER_PRIVATE && !is_host_value(buffer)
                : buffer->kind != BUFFER_SCRATCH || buffer->is_input || use->writes > 1 ||
                      use->first != index || buffer->bytes > MOST_HOISTED_BYTES)
            return false;
    }
    return true;
}

static void hoist_buffers(Recording *recording, const Launch *launch)
{
    for (int i = 0; i < launch->operand_count && !failed(); i++) {
        const Operand *operand = &launch->operands[i];
        if (!operand_is_buffer(operand))
            continue;
        Buffer *buffer = &recording->buffers.at[operand->buffer];
        if (operand->access == ACCESS_WRITE)
            buffer_assign(buffer, BUFFER_PRIVATE,
                          object_autorelease(storage_new(buffer->device, buffer->bytes)));
        else if (is_host_value(buffer))
            (void)APPEND(recording->prologue_sources, (Source){operand->buffer});
    }
}

void hoist_constants(Recording *recording)
{
    const Use *uses = recording_uses(recording);
    Step *steps = recording->steps.at;
    for (int64_t i = 0; i < recording->steps.count && !failed(); i++) {
        if (!can_hoist(recording, uses, i))
            continue;
        Step step = steps[i];
        int64_t place = recording->prologue_count++;
        memmove(&steps[place + 1], &steps[place], (size_t)(i - place) * sizeof *steps);
        steps[place] = step;
        hoist_buffers(recording, step.launch);
    }
}
