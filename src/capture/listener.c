/* Turning what a thread does into steps over numbered buffers.
 *
 * It keeps no storage alive that the step makes. So recording needs no more memory than the step
 * does, and autograd, which reuses a tensor that nothing else refers to, launches the same. */
#include "capture/listener.h"

#include <string.h>

#include "autograd/leaf.h"
#include "tensor/transfer.h"

static struct Birth *birth_of(const Listener *listener, const Storage *storage)
{
    return storage->recorder == &listener->recorder ? &listener->recorder.births[storage->birth]
                                                    : NULL;
}

static int64_t index_of(const Listener *listener, const Storage *storage)
{
    const struct Birth *birth = birth_of(listener, storage);
    if (birth)
        return birth->buffer;
    return storage->id < listener->outside_capacity ? (int64_t)listener->outside[storage->id] - 1
                                                    : -1;
}

static uint32_t add_outside(Listener *listener, Storage *storage)
{
    if (failed() || !memory_grow(&listener->outside, &listener->outside_capacity,
                                 (int64_t)storage->id + 1, sizeof *listener->outside))
        return 0;
    uint32_t index = recording_add_buffer(listener->recording, BUFFER_OUTSIDE, storage);
    listener->outside[storage->id] = failed() ? 0 : index + 1;
    return index;
}

static uint32_t add_scratch(Listener *listener, Storage *storage)
{
    uint32_t index = recording_add_buffer(listener->recording, BUFFER_SCRATCH, storage);
    if (!failed())
        birth_of(listener, storage)->buffer = index;
    return index;
}

static void add_step(Recording *recording, Step step)
{
    if (!APPEND(recording->steps, step)) {
        memory_free(step.launch);
        return;
    }
    for (int i = 0; i < step.launch->operand_count; i++) {
        if (step.launch->operands[i].access == ACCESS_WRITE)
            recording->buffers.at[step.launch->operands[i].buffer].is_written = true;
    }
}

/* The step may go on to write to the storage, so each replay starts from a copy of it. */
static uint32_t add_constant(Listener *listener, Storage *storage)
{
    int64_t mark = temporaries_mark();
    Recorder *recorder = recorder_pause();
    Tensor *bytes = tensor_over(storage, WK_UINT8, INTS(storage->bytes), (int64_t[]){1}, 0);
    Tensor *copy = tensor_duplicate(bytes);
    recorder_resume(recorder);
    Constant constant = {add_scratch(listener, storage), .version = storage->version};
    constant.copy = recording_add_buffer(listener->recording, BUFFER_PRIVATE, copy->storage);

    Launch launch;
    launch_init(&launch, KERNEL_COPY, 0, WK_UINT8);
    launch_write(&launch, bytes)->buffer = constant.buffer;
    launch.operands[launch.operand_count++] = port_of(copy, constant.copy);
    if (APPEND(listener->constants, constant))
        add_step(listener->recording,
                 (Step){current_call->name, storage->device, launch_duplicate(&launch)});
    temporaries_release(mark);
    return constant.buffer;
}

static uint32_t buffer_for(Listener *listener, Storage *storage, Access access)
{
    int64_t index = index_of(listener, storage);
    if (index >= 0)
        return (uint32_t)index;
    if (!birth_of(listener, storage))
        return add_outside(listener, storage);
    bool has_values = storage->bytes > 0 && (access == ACCESS_READ || storage->version > 0);
    return has_values ? add_constant(listener, storage) : add_scratch(listener, storage);
}

uint32_t listener_buffer(Listener *listener, Storage *storage)
{
    return buffer_for(listener, storage, ACCESS_READ);
}

uint32_t listener_input(Listener *listener, Storage *storage)
{
    uint32_t index = failed() ? 0 : add_scratch(listener, storage);
    if (!failed())
        listener->recording->buffers.at[index].is_input = true;
    return index;
}

/* Makes the launch of the latest draw read its seed and position from memory. */
static void read_stream_from_buffer(Recording *recording, Launch *launch)
{
    uint32_t buffer = recording->draws.at[recording->draws.count - 1].buffer;
    int64_t *bytes = &recording->buffers.at[buffer].bytes;
    for (int i = 1; i <= 2; i++, *bytes += (int64_t)sizeof(int64_t))
        launch->operands[i] = (Operand){ACCESS_READ, WK_INT64, .buffer = buffer,
                                        .offset = *bytes / (int64_t)sizeof(int64_t)};
}

static void hear_step(Recorder *recorder, Step step)
{
    Listener *listener = (Listener *)recorder;
    step.launch = launch_duplicate(step.launch);
    for (int i = 0; !failed() && i < step.launch->operand_count; i++) {
        Operand *operand = &step.launch->operands[i];
        if (operand_is_buffer(operand))
            operand->buffer =
                buffer_for(listener, storage_from_id(operand->buffer), operand->access);
    }
    if (!failed() && step.launch->kernel == KERNEL_RANDOM)
        read_stream_from_buffer(listener->recording, step.launch);
    add_step(listener->recording, step);
}

/* Neighbouring draws on one device share a buffer, which a replay fills with one write. */
static void hear_draw(Recorder *recorder, Generator *generator, uint64_t counters, Device *device)
{
    Recording *recording = ((Listener *)recorder)->recording;
    const Draw *last =
        recording->draws.count ? &recording->draws.at[recording->draws.count - 1] : NULL;
    Draw draw = {generator, counters, (uint32_t)recording->buffers.count};
    if (last && recording->buffers.at[last->buffer].device == device)
        draw.buffer = last->buffer;
    else if (!APPEND(recording->buffers, (Buffer){.device = device, .is_input = true}))
        return;
    if (APPEND(recording->draws, draw))
        object_retain(generator);
}

static void hear_gradient(Recorder *recorder, Node *accumulator, bool is_read)
{
    Listener *listener = (Listener *)recorder;
    Recording *recording = listener->recording;
    for (int64_t i = recording->gradients.count - 1; i >= 0; i--) {
        if (recording->gradients.at[i].accumulator == accumulator) {
            recording->gradients.at[i].is_replaced |= !is_read;
            return;
        }
    }
    Gradient gradient = {accumulator, FOUND_ANYTHING, .is_replaced = !is_read};
    const Tensor *found = is_read ? accumulator_grad(accumulator) : NULL;
    if (is_read)
        gradient.needs = found ? FOUND_THIS : FOUND_NONE;
    if (found)
        gradient.found = port_of(found, listener_buffer(listener, found->storage));
    if (APPEND(recording->gradients, gradient))
        object_retain(accumulator);
}

static void hear_restamp(Recorder *recorder, Storage *storage)
{
    Listener *listener = (Listener *)recorder;
    if (!birth_of(listener, storage))
        listener_buffer(listener, storage);
}

static void hear_dependence(Recorder *recorder, void *owner, const void *field, size_t bytes)
{
    Recording *recording = ((Listener *)recorder)->recording;
    for (int64_t i = 0; i < recording->conditions.count; i++) {
        if (recording->conditions.at[i].field == field)
            return;
    }
    Condition condition = {owner, field, bytes};
    memcpy(&condition.value, field, bytes);
    if (APPEND(recording->conditions, condition))
        object_retain(owner);
}

void listener_start(Listener *listener, Recording *recording)
{
    *listener =
        (Listener){{hear_step, hear_draw, hear_gradient, hear_restamp, hear_dependence}, recording};
    recorder_resume(&listener->recorder);
}

void listener_end(Listener *listener)
{
    Recorder *recorder = &listener->recorder;
    recorder_pause();
    for (int64_t i = 0; i < recorder->birth_count; i++) {
        if (recorder->births[i].storage)
            recorder->births[i].storage->recorder = NULL;
    }
    memory_free(recorder->births);
    memory_free(listener->constants.at);
    memory_free(listener->outside);
}
