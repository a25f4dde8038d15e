/* From a recording as it was made to one that can be replayed. */
#include "capture/passes.h"

static void (*const passes[])(Recording *recording) = {drop_dead_work, fuse_norm_relu,
                                                       fuse_epilogues, hoist_constants};

Use *recording_uses(const Recording *recording)
{
    Use *uses = temporary_array(recording->buffers.count, sizeof *uses);
    for (int64_t i = 0; uses && i < recording->buffers.count; i++)
        uses[i].first = uses[i].last = -1;
    for (int64_t i = 0; uses && i < recording->steps.count; i++) {
        const Launch *launch = recording->steps.at[i].launch;
        for (int at = 0; launch && at < launch->operand_count; at++) {
            const Operand *operand = &launch->operands[at];
            if (!operand_is_buffer(operand))
                continue;
            Use *use = &uses[operand->buffer];
            use->first = use->first < 0 ? i : use->first;
            use->last = i;
            ++*(operand->access == ACCESS_WRITE ? &use->writes : &use->reads);
        }
    }
    return uses;
}

void step_drop(Step *step)
{
    memory_free(step->launch);
    step->launch = NULL;
}

static void close_gaps(Recording *recording)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < recording->steps.count; i++) {
        if (recording->steps.at[i].launch)
            recording->steps.at[kept++] = recording->steps.at[i];
    }
    recording->steps.count = kept;
}

/* Makes the steps name storages. */
static void bind_steps(Recording *recording)
{
    recording->interruptible_count = recording->steps.count;
    for (int64_t i = 0; i < recording->steps.count; i++) {
        Launch *launch = recording->steps.at[i].launch;
        for (int at = 0; at < launch->operand_count; at++) {
            Operand *operand = &launch->operands[at];
            if (!operand_is_buffer(operand))
                continue;
            const Buffer *buffer = &recording->buffers.at[operand->buffer];
            if (buffer->kind == BUFFER_OUTSIDE && operand->access == ACCESS_WRITE)
                recording->interruptible_count = min_int(recording->interruptible_count, i);
            operand->buffer = buffer->storage->id;
        }
    }
}

static void find_stretches(Recording *recording)
{
    const Step *steps = recording->steps.at;
    for (int64_t first = recording->prologue_count, end = first; first < recording->steps.count;
         first = end) {
        Device *device = steps[first].device;
        while (end < recording->steps.count && steps[end].device == device)
            end++;
        Stretch stretch = {first, end - first};
        if (device && device->backend->new_graph && !failed())
            stretch.graph = device->backend->new_graph(device, &steps[first], stretch.count);
        if (APPEND(recording->stretches, stretch))
            object_retain(stretch.graph);
    }
}

void recording_plan(Recording *recording, List *pool)
{
    int64_t mark = temporaries_mark();
    for (int i = 0; i < COUNT_OF(passes) && !failed(); i++) {
        passes[i](recording);
        close_gaps(recording);
    }
    plan_memory(recording, pool);
    if (!failed()) {
        bind_steps(recording);
        find_stretches(recording);
    }
    recording->is_planned = !failed();
    temporaries_release(mark);
}
