/* Letting scratch buffers that are in use at different times share storages.
 *
 * The storages are whole blocks from the allocator, and not parts of one arena. So they are those
 * that the recorded call has just given back, and a replay needs no more memory than that did. */
#include "capture/passes.h"

/* A storage may serve a buffer that is this many times smaller, or any buffer if it is small. */
enum { MOST_WASTE = 4, SMALL_BYTES = 1024 };

/* A graph may run neighbouring steps as one kernel unless they share memory. So on a device that
 * has graphs, a buffer up to this size keeps its storage for some steps more. */
enum { MOST_LINGERING_BYTES = 256 << 10, LINGERING_STEPS = 8 };

typedef struct Planner {
    Recording *recording;
    List *pool;
    Storage **vacant; /* the one that was last in use, and so is likely in cache, is last */
    int64_t vacant_count;
} Planner;

static int64_t best_vacancy(const Planner *planner, const Buffer *buffer)
{
    int64_t best = -1, most = max_int(saturating_mul(buffer->bytes, MOST_WASTE), SMALL_BYTES);
    for (int64_t i = planner->vacant_count - 1; i >= 0 && most >= buffer->bytes; i--) {
        const Storage *storage = planner->vacant[i];
        if (storage->device == buffer->device && storage->bytes >= buffer->bytes &&
            storage->bytes <= most) {
            best = i;
            most = storage->bytes - 1;
        }
    }
    return best;
}

static void occupy(Planner *planner, Buffer *buffer)
{
    if (buffer->kind != BUFFER_SCRATCH || buffer->storage || failed())
        return;
    int64_t best = best_vacancy(planner, buffer);
    if (best < 0) {
        Tensor *memory = tensor_new(INTS(buffer->bytes), WK_UINT8, buffer->device);
        list_append(planner->pool, memory);
        buffer_assign(buffer, BUFFER_SCRATCH, failed() ? NULL : memory->storage);
        return;
    }
    buffer_assign(buffer, BUFFER_SCRATCH, planner->vacant[best]);
    for (planner->vacant_count--; best < planner->vacant_count; best++)
        planner->vacant[best] = planner->vacant[best + 1];
}

/* An input that the step writes to is copied back afterwards. */
static bool outlasts_steps(const Buffer *buffer)
{
    return buffer->is_result || (buffer->is_input && buffer->is_written);
}

static bool lingers(const Buffer *buffer)
{
    return buffer->device->backend->new_graph && buffer->bytes <= MOST_LINGERING_BYTES;
}

/* Frees the storages that this step was the last to use: those that linger, or the others. */
static void vacate(Planner *planner, Use *uses, int64_t index, bool lingering)
{
    const Launch *launch = planner->recording->steps.at[index].launch;
    const Buffer *buffers = planner->recording->buffers.at;
    for (int i = 0; i < launch->operand_count && !failed(); i++) {
        uint32_t at = launch->operands[i].buffer;
        if (operand_is_buffer(&launch->operands[i]) && uses[at].last == index &&
            buffers[at].kind == BUFFER_SCRATCH && !outlasts_steps(&buffers[at]) &&
            lingers(&buffers[at]) == lingering) {
            planner->vacant[planner->vacant_count++] = buffers[at].storage;
            uses[at].last = -1; /* it may be another operand too */
        }
    }
}

static void plan_step(Planner *planner, Use *uses, int64_t index)
{
    const Launch *launch = planner->recording->steps.at[index].launch;
    for (int i = 0; i < launch->operand_count; i++) {
        if (operand_is_buffer(&launch->operands[i]))
            occupy(planner, &planner->recording->buffers.at[launch->operands[i].buffer]);
    }
    vacate(planner, uses, index, false);
    if (index >= LINGERING_STEPS)
        vacate(planner, uses, index - LINGERING_STEPS, true);
}

void plan_memory(Recording *recording, List *pool)
{
    Use *uses = recording_uses(recording);
    Planner planner = {recording, pool,
                       temporary_array(pool->count + recording->buffers.count, sizeof(Storage *))};
    if (failed())
        return;
    for (int64_t i = 0; i < pool->count; i++)
        planner.vacant[planner.vacant_count++] = pool->at[i]->storage;
    for (int64_t i = 0; i < recording->buffers.count; i++) {
        Buffer *buffer = &recording->buffers.at[i];
        if (uses[i].first >= 0 ? buffer->is_input : buffer->is_result)
            occupy(&planner, buffer);
    }
    for (int64_t i = 0; i < recording->steps.count && !failed(); i++)
        plan_step(&planner, uses, i);
}
