/* What happens around the recorded call of a step: copying its inputs and outputs, and deciding
 * whether its launches are all that it did. */
#include "capture/record.h"

#include "autograd/leaf.h"
#include "capture/listener.h"
#include "capture/replay.h"
#include "tensor/primitives.h"

bool input_is_copied(const Tensor *input)
{
    return input && !input->is_number && !requires_grad(input);
}

/* A tensor whose dimensions lie in the order of those of `input`, with a small gap wherever that
 * has any. Kernels then walk the two alike, and so add up their elements in the same order. */
static Tensor *new_stand_in(const Tensor *input)
{
    int64_t dense[MAX_DIMS], strides[MAX_DIMS], extent = 1, original_extent = 1;
    tensor_dense_strides(input, dense);
    for (DimSet left = dims_all(input->ndim); left != 0;) {
        int inner = __builtin_ctz(left);
        for (int dim = inner; dim < input->ndim; dim++)
            inner = dims_contain(left, dim) && dense[dim] < dense[inner] ? dim : inner;
        left &= ~(1U << inner);
        bool has_gap = input->shape[inner] > 1 && input->strides[inner] != original_extent;
        strides[inner] = extent + has_gap;
        if (input->shape[inner] > 1) {
            extent = saturating_mul(strides[inner], input->shape[inner]);
            original_extent = saturating_mul(input->strides[inner], input->shape[inner]);
        }
    }
    Tensor *memory = tensor_new_as(input, INTS(input->numel > 0 ? extent : 0));
    return tensor_view(memory, shape_of(input), strides, 0);
}

/* A step that ran on the caller's own tensors could not tell them from others in the same storage,
 * which are to stay as they are when the inputs change. */
static List *stand_in_for(Listener *listener, Tensors inputs)
{
    List *stand_ins = list_new();
    for (int64_t i = 0; i < inputs.count && !failed(); i++) {
        Tensor *input = inputs.at[i], *copy = input_is_copied(input) ? new_stand_in(input) : NULL;
        Port port = port_of(copy, copy ? listener_input(listener, copy->storage) : 0);
        if (APPEND(listener->recording->inputs, port))
            list_append(stand_ins, copy ? copy : input);
        Recorder *recorder = recorder_pause();
        if (copy)
            run_copy(copy, input);
        recorder_resume(recorder);
    }
    return stand_ins;
}

static bool awaits_backward(const Listener *listener, Tensors outputs)
{
    for (int64_t i = 0; i < outputs.count && !listener->recorder.has_freed_graph; i++) {
        if (outputs.at[i] && requires_grad(outputs.at[i]))
            return true;
    }
    return false;
}

/* Notes where the step has left its outputs, and returns copies, as a replay will. */
static List *take_outputs(Listener *listener, List *outputs)
{
    Recording *recording = listener->recording;
    if (awaits_backward(listener, list_tensors(outputs))) {
        recorder_object("returns a result whose gradient is still to be taken; call backward "
                        "within it, or switch gradients off");
        return outputs;
    }
    List *copies = list_new();
    for (int64_t i = 0; i < outputs->count && !failed(); i++) {
        Tensor *output = outputs->at[i];
        Port port = port_of(output, output ? listener_buffer(listener, output->storage) : 0);
        if (APPEND(recording->outputs, port) && output)
            recording->buffers.at[port.buffer].is_result = true;
        Recorder *recorder = recorder_pause();
        Copier copier = {0};
        list_append(copies, copy_of_output(&copier, output));
        copier_flush(&copier);
        recorder_resume(recorder);
    }
    return copies;
}

/* Only an input's values are copied back, so the caller's tensor would not follow. */
static void check_layout_is_kept(Listener *listener, const Port *port, const Tensor *stand_in)
{
    if (!port_fits(port, stand_in) || stand_in->offset != port->offset ||
        listener_buffer(listener, stand_in->storage) != port->buffer)
        fail(WK_ERROR_STATE, "the step changes the shape or the data of an input in place, as t_ "
                             "and squeeze_ do; use the form that returns a view");
}

/* The outputs of the step, which are all that the call then holds of it. */
static List *call_on_stand_ins(Listener *listener, StepFunction function, Tensors inputs)
{
    const Modes before = *thread_modes();
    int64_t mark = temporaries_mark();
    List *stand_ins = stand_in_for(listener, inputs);
    List *outputs = failed() ? NULL : function.call(function.context, list_tensors(stand_ins));
    if (failed())
        return NULL;
    if (thread_modes()->no_grad != before.no_grad || thread_modes()->autocast != before.autocast)
        recorder_object("leaves gradients or autocast switched another way than it found them");
    outputs = take_outputs(listener, outputs);

    Recorder *recorder = recorder_pause();
    check_inputs_are_apart(listener->recording, inputs);
    for (int64_t i = 0; i < inputs.count && !failed(); i++) {
        const Port *port = &listener->recording->inputs.at[i];
        if (stand_ins->at[i] != inputs.at[i])
            check_layout_is_kept(listener, port, stand_ins->at[i]);
        if (port_is_written(listener->recording, port))
            run_copy(inputs.at[i], stand_ins->at[i]);
    }
    recorder_resume(recorder);
    return temporaries_release_except(mark, outputs);
}

/* What only the recording refers to can never change, and may keep the step's tensors alive. */
static void forget_what_is_gone(Recording *recording)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < recording->conditions.count; i++) {
        Condition condition = recording->conditions.at[i];
        if (condition.owner->references > 1)
            recording->conditions.at[kept++] = condition;
        else
            object_release(condition.owner);
    }
    recording->conditions.count = kept;
    kept = 0;
    for (int64_t i = 0; i < recording->gradients.count; i++) {
        Gradient gradient = recording->gradients.at[i];
        if (((Object *)gradient.accumulator)->references > 1)
            recording->gradients.at[kept++] = gradient;
        else
            object_release(gradient.accumulator);
    }
    recording->gradients.count = kept;
}

/* Whether a step, or the caller afterwards, sees what is in `buffer`. */
static bool is_used(const Recording *recording, uint32_t buffer)
{
    for (int64_t i = 0; i < recording->steps.count; i++) {
        if (launch_accesses(recording->steps.at[i].launch, buffer, ACCESS_READ))
            return true;
    }
    return recording->buffers.at[buffer].is_result;
}

static void settle_gradient(Listener *listener, Gradient *gradient)
{
    Recording *recording = listener->recording;
    Tensor *left = gradient->is_replaced ? accumulator_grad(gradient->accumulator) : NULL;
    gradient->left = port_of(left, left ? listener_buffer(listener, left->storage) : 0);
    if (failed())
        return;
    Buffer *buffer = left ? &recording->buffers.at[gradient->left.buffer] : NULL;
    if (buffer && buffer->kind == BUFFER_SCRATCH) {
        buffer_assign(buffer, BUFFER_GRADIENT, left->storage);
        if (storage_users(left->storage) > 1 || left->object.references > 1 || buffer->is_input)
            recorder_object("keeps a gradient in a second place");
    }

    /* Code that asks whether there is a gradient before it drops it does not mind which. */
    if (gradient->needs == FOUND_THIS && gradient->is_replaced &&
        !(left && gradient->left.buffer == gradient->found.buffer) &&
        !is_used(recording, gradient->found.buffer)) {
        gradient->needs = FOUND_ONE;
        buffer_assign(&recording->buffers.at[gradient->found.buffer], BUFFER_SCRATCH, NULL);
    }
}

/* Values from the host that the step has kept unchanged are read afresh by each replay. */
static bool stays_as_constant(Listener *listener, uint32_t buffer, Storage *storage)
{
    for (int64_t i = 0; i < listener->constants.count; i++) {
        const Constant *constant = &listener->constants.at[i];
        if (constant->buffer == buffer && constant->version == storage->version) {
            buffer_assign(&listener->recording->buffers.at[constant->copy], BUFFER_OUTSIDE,
                          storage);
            return true;
        }
    }
    return false;
}

/* A tensor that outlives the step may be read by the next, where a replay would read the one that
 * this step did. */
static void look_for_survivors(Listener *listener)
{
    for (int64_t i = 0; i < listener->recorder.birth_count; i++) {
        struct Birth birth = listener->recorder.births[i];
        if (birth.storage && birth.buffer >= 0 &&
            listener->recording->buffers.at[birth.buffer].kind == BUFFER_SCRATCH &&
            !stays_as_constant(listener, (uint32_t)birth.buffer, birth.storage))
            recorder_object("keeps a tensor that it has made; return the tensor, or copy it into "
                            "one that is older than the step");
    }
}

Recorded record_step(StepFunction function, Tensors inputs)
{
    Recording *recording = recording_new();
    if (!recording)
        return (Recorded){0};
    Listener listener;
    listener_start(&listener, recording);
    List *outputs = call_on_stand_ins(&listener, function, inputs);
    forget_what_is_gone(recording);
    recorder_pause();
    host_run_deferred_work(); /* which lets go of what the step's own callbacks held */
    recorder_resume(&listener.recorder);
    for (int64_t i = 0; i < recording->gradients.count && !failed(); i++)
        settle_gradient(&listener, &recording->gradients.at[i]);
    if (!failed())
        look_for_survivors(&listener);
    if (!failed() && !recording_is_current(recording))
        recorder_object("replaces a tensor's data, or changes a mode or a setting");
    const char *obstacle = listener.recorder.obstacle;
    listener_end(&listener);
    return (Recorded){outputs, obstacle || failed() ? NULL : recording, obstacle};
}
