/* The checks before a replay, and the replay itself. */
#include "capture/replay.h"

#include <string.h>

#include "autograd/leaf.h"
#include "tensor/primitives.h"

bool recording_has_future(const Recording *recording)
{
    for (int64_t i = 0; i < recording->buffers.count; i++) {
        const Buffer *buffer = &recording->buffers.at[i];
        if (buffer->kind == BUFFER_OUTSIDE && storage_users(buffer->storage) == 0)
            return false;
    }
    return recording->era == recording_era;
}

bool recording_is_current(const Recording *recording)
{
    for (int64_t i = 0; i < recording->buffers.count; i++) {
        const Buffer *buffer = &recording->buffers.at[i];
        if (buffer_is_shared(buffer) && buffer->stamp != buffer->storage->stamp)
            return false;
    }
    for (int64_t i = 0; i < recording->conditions.count; i++) {
        const Condition *condition = &recording->conditions.at[i];
        if (memcmp(condition->field, &condition->value, condition->bytes) != 0)
            return false;
    }
    return recording_has_future(recording);
}

static bool is_at(const Recording *recording, const Port *port, const Tensor *tensor)
{
    return tensor && operand_is_buffer(port) &&
           tensor->storage == recording->buffers.at[port->buffer].storage &&
           tensor->offset == port->offset && port_fits(port, tensor);
}

static bool is_as_found(const Recording *recording, const Gradient *gradient, const Tensor *grad)
{
    switch (gradient->needs) {
    case FOUND_NONE:
        return grad == NULL;
    case FOUND_ONE:
        return grad != NULL;
    case FOUND_THIS:
        return is_at(recording, &gradient->found, grad);
    default:
        return true;
    }
}

static bool gradient_applies(const Recording *recording, const Gradient *gradient)
{
    const Tensor *grad = accumulator_grad(gradient->accumulator);
    if (!is_as_found(recording, gradient, grad))
        return false;

    /* The step would make a new gradient, so nobody may notice that a replay reuses the last. */
    const Buffer *left = gradient_buffer(recording, gradient);
    if (!left)
        return true;
    bool is_in_place = is_at(recording, &gradient->left, grad) && grad->object.references == 1;
    return storage_users(left->storage) == is_in_place;
}

bool recording_applies(const Recording *recording)
{
    for (int64_t i = 0; i < recording->gradients.count; i++) {
        if (!gradient_applies(recording, &recording->gradients.at[i]))
            return false;
    }
    return recording_is_current(recording);
}

static bool input_is_apart(const Recording *recording, Tensors inputs, int64_t index)
{
    const Tensor *input = inputs.at[index];
    bool is_written = port_is_written(recording, &recording->inputs.at[index]);
    for (int64_t i = 0; is_written && i < inputs.count; i++) {
        if (i != index && inputs.at[i] && tensors_overlap(input, inputs.at[i]))
            return false;
    }
    for (int64_t i = 0; input->storage->recordings > 0 && i < recording->buffers.count; i++) {
        const Buffer *buffer = &recording->buffers.at[i];
        if (buffer->storage == input->storage && (is_written || buffer->is_written))
            return false;
    }
    return true;
}

bool check_inputs_are_apart(const Recording *recording, Tensors inputs)
{
    for (int64_t i = 0; i < inputs.count && !failed(); i++) {
        if (operand_is_buffer(&recording->inputs.at[i]) && !input_is_apart(recording, inputs, i))
            fail(WK_ERROR_STATE,
                 "input %" PRId64 " shares memory with another tensor that the step uses, and the "
                 "step writes to one of them; pass a clone",
                 i);
    }
    return !failed();
}

Tensor *copy_of_output(Copier *copier, Tensor *output)
{
    if (!output)
        return NULL;
    Tensor *copy = tensor_new_like(output, output->dtype, device_of(output));
    copier_add(copier, copy, output);
    return copy;
}

/* Gives each draw its place in its generator's stream, and moves the generators on. */
static void advance_generators(const Recording *recording, Copier *copier)
{
    const Draw *draws = recording->draws.at;
    int64_t count = recording->draws.count, first = 0;
    uint64_t(*places)[2] = count > 0 ? temporary_array(count, sizeof *places) : NULL;
    for (int64_t i = 0; i < count && !failed(); i++) {
        places[i][0] = draws[i].generator->seed;
        places[i][1] = draws[i].generator->position;
        draws[i].generator->position += draws[i].counters;
        if (i + 1 == count || draws[i + 1].buffer != draws[i].buffer) {
            const Buffer *buffer = &recording->buffers.at[draws[i].buffer];
            if (buffer->storage)
                copier_write(copier, buffer->storage, places[first], buffer->bytes);
            first = i + 1;
        }
    }
}

static void run_step(const Step *step)
{
    current_call->name = step->name;
    if (step->device)
        launch_submit(step->launch);
    else
        upload_submit(step->launch);
}

/* It compares values, since a write through lent memory leaves a storage's version as it was. */
static void run_prologue(Recording *recording)
{
    bool is_current = recording->has_run_prologue;
    for (int64_t i = 0; i < recording->prologue_sources.count; i++) {
        Source *source = &recording->prologue_sources.at[i];
        const Buffer *buffer = &recording->buffers.at[source->buffer];
        uint64_t last_value = source->value;
        memcpy(&source->value, buffer->storage->data, (size_t)buffer->bytes);
        is_current &= source->value == last_value;
    }
    if (is_current)
        return;
    for (int64_t i = 0; i < recording->prologue_count; i++)
        run_step(&recording->steps.at[i]);
    recording->has_run_prologue = !failed();
}

static void run_stretch(const Recording *recording, const Stretch *stretch)
{
    const Step *steps = &recording->steps.at[stretch->first];
    if (stretch->graph) {
        steps->device->backend->run_graph(stretch->graph);
        for (int64_t i = 0; i < recording->buffers.count; i++) {
            const Buffer *buffer = &recording->buffers.at[i];
            if (buffer_is_shared(buffer) && buffer->is_written && buffer->device == steps->device)
                buffer->storage->version++;
        }
        return;
    }
    for (int64_t i = 0; i < stretch->count && !failed(); i++) {
        if (stretch->first + i >= recording->interruptible_count || !call_interrupted())
            run_step(&steps[i]);
    }
}

/* After a failure the new gradients are unfinished, so there are none. */
static void leave_gradients(const Recording *recording)
{
    for (int64_t i = 0; i < recording->gradients.count; i++) {
        const Gradient *gradient = &recording->gradients.at[i];
        const Tensor *grad = accumulator_grad(gradient->accumulator);
        if (!gradient->is_replaced || (is_at(recording, &gradient->left, grad) && !failed()))
            continue;
        Tensor *left = port_tensor(recording, &gradient->left);
        accumulator_set_grad(gradient->accumulator, failed() ? NULL : left);
    }
}

static bool port_is_used(const Recording *recording, const Port *port)
{
    return operand_is_buffer(port) && recording->buffers.at[port->buffer].storage;
}

List *recording_replay(Recording *recording, Tensors inputs)
{
    if (!check_inputs_are_apart(recording, inputs))
        return NULL;
    const char *name = current_call->name;
    Copier copier;
    copier.count = 0;
    for (int64_t i = 0; i < inputs.count; i++) {
        if (port_is_used(recording, &recording->inputs.at[i]))
            copier_add(&copier, port_tensor(recording, &recording->inputs.at[i]), inputs.at[i]);
    }
    advance_generators(recording, &copier);
    copier_flush(&copier);
    run_prologue(recording);
    for (int64_t i = 0; i < recording->stretches.count && !failed(); i++)
        run_stretch(recording, &recording->stretches.at[i]);
    current_call->name = name;

    leave_gradients(recording);
    for (int64_t i = 0; i < inputs.count; i++) {
        if (port_is_written(recording, &recording->inputs.at[i]))
            run_copy(inputs.at[i], port_tensor(recording, &recording->inputs.at[i]));
    }
    List *outputs = list_new();
    for (int64_t i = 0; i < recording->outputs.count; i++)
        list_append(outputs,
                    copy_of_output(&copier, port_tensor(recording, &recording->outputs.at[i])));
    copier_flush(&copier);
    return outputs;
}
