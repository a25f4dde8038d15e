/* A step in two halves: all that can fail, and then all that changes the parameters. */
#include "optim/step.h"

#include "autograd/callbacks.h"
#include "autograd/leaf.h"
#include "base/handle.h"
#include "optim/lbfgs.h"
#include "optim/update.h"
#include "tensor/primitives.h"
#include "tensor/recorder.h"
#include "tensor/transfer.h"

double closure_call(Closure closure)
{
    double loss = 0;
    if (failed())
        return loss;
    bool was_enabled = grad_set_enabled(true);
    Suspension suspension = call_suspend();
    wk_status status = closure.function(closure.context, &loss);
    call_resume(suspension);
    grad_set_enabled(was_enabled);
    fail_for_callback(status, "the closure");
    return loss;
}

/* A tensor keeps its place in the table of handles, so only the first export can fail. */
Tensor *state_adopt(Tensor *tensor)
{
    handle_disown(handle_export(tensor));
    return tensor;
}

bool state_check(const Slot *slot, const Tensor *state, const Tensor *parameter)
{
    Ints wanted = slot->kind == SLOT_ELEMENTS ? shape_of(parameter) : EMPTY_INTS;
    if (slot->kind != SLOT_FREE && !ints_equal(shape_of(state), wanted))
        fail(WK_ERROR_SHAPE,
             "the state \"%s\" has shape %s, but for its parameter of shape %s it must be %s; is "
             "it from another model?",
             slot->name, SHAPE_TEXT(state), SHAPE_TEXT(parameter), INTS_TEXT(wanted));
    return !failed();
}

/* SGD does not damp its first gradient. This start makes the usual update come out so. */
static void offset_dampening(const Job *job, Tensor *buffer)
{
    const Rule *rule = job->rule;
    double share = rule->dampening / rule->momentum;
    run_map(FORMULA_MUL, buffer->dtype, buffer,
            TENSORS(job->grad, real(rule->maximize != 0 ? -share : share)));
    run_map(FORMULA_ADD_SCALED, buffer->dtype, buffer,
            TENSORS(buffer, job->parameter, real(share * rule->weight_decay)));
}

/* New state, or a copy of `old`. Making it is no part of a step that is being recorded. */
static Tensor *state_new(const Job *job, const Slot *slot, Tensor *old, DType dtype)
{
    Recorder *recorder = recorder_pause();
    Device *device = device_of(job->parameter);
    Tensor *state = slot->kind == SLOT_ELEMENTS ? tensor_new_like(job->parameter, dtype, device)
                                                : tensor_new(NO_INTS, dtype, device);
    if (old)
        tensor_copy(state, old);
    else if (slot->starts_at_lr)
        run_copy(state, job->lr);
    else if (slot->kind != SLOT_ELEMENTS)
        run_copy(state, integer(slot->kind == SLOT_PRODUCT));
    else if (job->rule->dampening != 0)
        offset_dampening(job, state);
    else
        run_copy(state, real(job->rule->initial_accumulator_value));
    recorder_resume(recorder);
    return state_adopt(state);
}

static Tensor *state_for(const Job *job, const Slot *slot, Tensor *state)
{
    const Tensor *parameter = job->parameter;
    DType dtype =
        slot->kind == SLOT_ELEMENTS ? parameter->dtype : dtype_for_arithmetic(parameter->dtype);
    if (state && state_check(slot, state, parameter) && state->dtype == dtype &&
        device_of(state) == device_of(parameter) && !state->is_number)
        return state;
    return state_new(job, slot, state, dtype);
}

/* Checks the tensors that the update writes, and keeps the gradient apart from them. */
static void separate(Job *job)
{
    Tensor *written[1 + UPDATE_SLOTS] = {job->parameter};
    int count = 1;
    for (int slot = 0; slot < UPDATE_SLOTS; slot++) {
        if (job->state[slot])
            written[count++] = job->state[slot];
    }
    for (int i = 0; i < count; i++) {
        bool overlaps = tensor_overlaps_itself(written[i]);
        for (int j = 0; j < i; j++)
            overlaps |= tensors_overlap(written[i], written[j]);
        if (storage_check_writable(written[i]->storage) && overlaps)
            fail(WK_ERROR_STATE,
                 "elements of a parameter of shape %s or of its state are one place in memory, so "
                 "they cannot be updated; give each tensor its own with clone",
                 SHAPE_TEXT(job->parameter));
        if (tensors_overlap(written[i], job->grad))
            job->grad = tensor_duplicate(job->grad);
    }
}

static void check_beside(const Tensor *parameter, const Tensor *value, const char *name)
{
    if (!tensor_is_host_scalar(value) && device_of(value) != device_of(parameter))
        fail(WK_ERROR_DEVICE, "%s is on %s but a parameter is on %s; move it there, or to the cpu",
             name, device_of(value)->name, device_of(parameter)->name);
}

static void prepare(Job *job, Tensor **state)
{
    const Tensor *parameter = job->parameter, *grad = job->grad;
    if (!dtype_is_float(parameter->dtype) || grad->dtype != parameter->dtype ||
        device_of(grad) != device_of(parameter) || !ints_equal(shape_of(grad), shape_of(parameter)))
        fail(WK_ERROR_STATE,
             "a parameter is %s %s on %s and its gradient %s %s on %s; they must match and be "
             "floating point, so clear the gradients after changing a parameter's data",
             DTYPE_TEXT(parameter), SHAPE_TEXT(parameter), device_of(parameter)->name,
             DTYPE_TEXT(grad), SHAPE_TEXT(grad), device_of(grad)->name);
    check_beside(parameter, job->lr, "lr");
    check_beside(parameter, job->momentum, "momentum");
    const Slot *slots = algorithms[job->rule->algorithm].slots;
    for (int slot = 0; slots[slot].name; slot++) {
        if (rule_uses(job->rule, &slots[slot]))
            job->state[slot] = state[slot] = state_for(job, &slots[slot], state[slot]);
    }
    if (!failed())
        separate(job);
}

static Tensor *single_value(Tensor *given, double setting, const char *name)
{
    if (!given)
        return real(setting);
    if (given->numel != 1)
        return fail_tensor(WK_ERROR_VALUE, "%s has shape %s, but it must be one value", name,
                           SHAPE_TEXT(given));
    return given->ndim == 0 ? given : tensor_view(given, NO_INTS, NULL, given->offset);
}

/* A replay reads `value` afresh, so a recorded step sends it to a device once and not for each
 * launch. `last` is what this gave for the previous parameter. */
static Tensor *sent_to(const Tensor *parameter, Tensor *value, Tensor *last)
{
    DType dtype = dtype_for_arithmetic(parameter->dtype);
    if (value->is_number || !tensor_is_host_scalar(value) || !current_recorder())
        return value;
    if (last->dtype == dtype && device_of(last) == device_of(parameter))
        return last;
    return tensor_contiguous(value, dtype, device_of(parameter));
}

/* Adds a job for each parameter that has a gradient, and returns the end of them. */
static Job *prepare_group(const Group *group, Job *job)
{
    Tensor *lr = single_value(group->lr, group->rule.lr, "lr");
    Tensor *momentum = single_value(group->momentum, group->rule.momentum, "momentum");
    Tensor *sent_lr = lr, *sent_momentum = momentum;
    int slots = slot_count(group->rule.algorithm);
    for (int64_t i = 0; i < group->parameters.count && !failed(); i++) {
        Tensor *parameter = group->parameters.at[i], *grad = grad_of(parameter);
        if (!grad)
            continue;
        sent_lr = sent_to(parameter, lr, sent_lr);
        sent_momentum = sent_to(parameter, momentum, sent_momentum);
        *job = (Job){&group->rule, parameter, grad, sent_lr, sent_momentum};
        prepare(job++, group->state + i * slots);
    }
    return job;
}

static void update_groups(const Group *groups, int64_t count)
{
    int64_t parameter_count = 0, most_elements = 0;
    for (int64_t i = 0; i < count; i++)
        parameter_count += groups[i].parameters.count;
    Job *jobs = temporary_array(parameter_count, sizeof *jobs), *end = jobs;
    for (int64_t i = 0; i < count && !failed(); i++)
        end = prepare_group(&groups[i], end);
    for (const Job *job = jobs; job != end; job++)
        most_elements = max_int(most_elements, job->parameter->numel);
    Scratch *scratch = NULL;
    Launch *room = fused_updates_prepare(jobs, end);
    for (Job *job = jobs; job != end && !failed(); job++) {
        if (!fused_update_applies(job)) {
            plain_update_prepare(job, scratch, most_elements);
            scratch = job->scratch;
        }
    }
    for (const Job *job = jobs; job != end && !failed();) {
        if (job->scratch)
            plain_update(job++);
        else
            job = fused_updates(job, end, room);
    }
}

void step_groups(Group *groups, int64_t count, Closure closure)
{
    if (count > 0 && groups->rule.algorithm == WK_LBFGS) {
        if (count > 1)
            fail(WK_ERROR_VALUE, "LBFGS takes one group of parameters, not %" PRId64, count);
        lbfgs_step(groups, closure);
        return;
    }
    if (closure.function)
        closure_call(closure);
    update_groups(groups, count);
}
