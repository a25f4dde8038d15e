/* Making and freeing recordings and their parts. */
#include "capture/recording.h"

#include <string.h>

static void recording_clear(Object *object)
{
    Recording *recording = (Recording *)object;
    for (int64_t i = 0; i < recording->stretches.count; i++)
        object_release(recording->stretches.at[i].graph);
    for (int64_t i = 0; i < recording->steps.count; i++)
        memory_free(recording->steps.at[i].launch);
    for (int64_t i = 0; i < recording->buffers.count; i++)
        buffer_assign(&recording->buffers.at[i], BUFFER_SCRATCH, NULL);
    for (int64_t i = 0; i < recording->gradients.count; i++)
        object_release(recording->gradients.at[i].accumulator);
    for (int64_t i = 0; i < recording->conditions.count; i++)
        object_release(recording->conditions.at[i].owner);
    for (int64_t i = 0; i < recording->draws.count; i++)
        object_release(recording->draws.at[i].generator);
    void *arrays[] = {recording->buffers.at,   recording->steps.at,
                      recording->inputs.at,    recording->outputs.at,
                      recording->gradients.at, recording->conditions.at,
                      recording->draws.at,     recording->prologue_sources.at,
                      recording->stretches.at};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        memory_free(arrays[i]);
}

static const ObjectType recording_type = {.name = "a recording", .clear = recording_clear};

Recording *recording_new(void)
{
    Recording *recording = object_new(&recording_type, sizeof *recording);
    if (recording)
        recording->era = recording_era;
    return recording;
}

uint32_t recording_add_buffer(Recording *recording, BufferKind kind, Storage *storage)
{
    if (!APPEND(recording->buffers, (Buffer){.device = storage->device, .bytes = storage->bytes}))
        return 0;
    uint32_t index = (uint32_t)recording->buffers.count - 1;
    if (kind != BUFFER_SCRATCH)
        buffer_assign(&recording->buffers.at[index], kind, storage);
    return index;
}

void buffer_assign(Buffer *buffer, BufferKind kind, Storage *storage)
{
    if (buffer->storage)
        buffer->storage->recordings--;
    if (storage) {
        storage->recordings++;
        buffer->stamp = storage->stamp;
    }
    buffer->kind = kind;
    object_assign(&buffer->storage, storage);
}

Buffer *gradient_buffer(const Recording *recording, const Gradient *gradient)
{
    const Port *left = &gradient->left;
    Buffer *buffer = operand_is_buffer(left) ? &recording->buffers.at[left->buffer] : NULL;
    return buffer && buffer->kind == BUFFER_GRADIENT ? buffer : NULL;
}

Launch *launch_duplicate(const Launch *launch)
{
    size_t bytes = offsetof(Launch, operands) + (size_t)launch->operand_count * sizeof(Operand);
    Launch *copy = failed() ? NULL : memory_allocate((int64_t)bytes);
    return copy ? memcpy(copy, launch, bytes) : NULL;
}

bool launch_accesses(const Launch *launch, uint32_t buffer, Access access)
{
    for (int i = 0; i < launch->operand_count; i++) {
        if (launch->operands[i].access >= access && launch->operands[i].buffer == buffer)
            return true;
    }
    return false;
}

Port port_of(const Tensor *tensor, uint32_t buffer)
{
    if (!tensor)
        return (Port){ACCESS_ABSENT};
    Port port = {ACCESS_READ, tensor->dtype, tensor->ndim, buffer, tensor->offset};
    memcpy(port.shape, tensor->shape, (size_t)tensor->ndim * sizeof *port.shape);
    memcpy(port.strides, tensor->strides, (size_t)tensor->ndim * sizeof *port.strides);
    return port;
}

bool port_fits(const Port *port, const Tensor *tensor)
{
    return port->dtype == tensor->dtype && ints_equal(operand_shape(port), shape_of(tensor)) &&
           ints_equal((Ints){port->strides, port->ndim}, strides_of(tensor));
}

Tensor *port_tensor(const Recording *recording, const Port *port)
{
    if (port->access == ACCESS_ABSENT)
        return NULL;
    return tensor_over(recording->buffers.at[port->buffer].storage, port->dtype,
                       operand_shape(port), port->strides, port->offset);
}
