/* Running a plan: each node's gradient in turn, with no recursion however deep the graph. */
#include "autograd/engine.h"

#include <math.h>

#include "autograd/callbacks.h"
#include "autograd/leaf.h"
#include "autograd/plan.h"
#include "autograd/watch.h"
#include "tensor/primitives.h"
#include "tensor/recorder.h"
#include "tensor/transfer.h"

typedef struct Engine {
    const Pass *pass;
    Plan *plan;
    int64_t ready; /* the top of the stack of tasks that wait for nothing */
} Engine;

/* Whether nothing but its one reference can see the elements of `tensor`. */
static bool is_exclusive(const Tensor *tensor)
{
    return tensor->object.references == 1 && tensor->storage->object.references == 1 &&
           tensor->storage->foreign_writers == 0 && !tensor->history.requires_grad &&
           !tensor->is_number && !tensor_overlaps_itself(tensor);
}

/* A recording plans its memory by itself, and fuses more where each buffer is written once. */
static bool may_overwrite(const Task *task, const Tensor *grad)
{
    return grad && !task->is_target && is_exclusive(grad) && grad->is_contiguous &&
           !grad_is_enabled() && !current_recorder();
}

/* Undoes broadcasting and promotion. */
static Tensor *conform(const EngineOps *ops, Tensor *grad, const Output *wanted, const char *source)
{
    Ints shape = shape_ints(&wanted->shape);
    if (output_accepts(wanted, grad))
        return grad;
    if (!shape_expands_to(shape, shape_of(grad)))
        return fail_tensor(
            WK_ERROR_SHAPE,
            "%s gave a gradient of shape %s for a tensor of shape %s; they must match", source,
            SHAPE_TEXT(grad), INTS_TEXT(shape));
    return ops->convert(ops->sum_to(grad, shape), wanted->dtype, wanted->device);
}

/* Adds `grad` to the sum that `sum` owns. */
static void add_to(const EngineOps *ops, Tensor **sum, Tensor *grad)
{
    if (failed())
        return;
    if (!*sum)
        *sum = object_retain(grad);
    else if (is_exclusive(*sum) && !is_tracked(grad))
        run_map(FORMULA_ADD, grad->dtype, *sum, TENSORS(*sum, grad));
    else
        object_assign(sum, ops->add(*sum, grad));
}

/* Adds to a tensor's own gradient, as one step as far as other threads can tell. */
static void accumulate(const EngineOps *ops, Node *accumulator, Tensor *grad)
{
    if (accumulator->keeper.is_orphan)
        return;
    call_pin();
    grad = conform(ops, grad, &accumulator->outputs[0], "the graph");
    accumulator_announce(accumulator, true);
    Tensor *sum = accumulator->keeper.grad;
    if (sum && !output_accepts(&accumulator->outputs[0], sum)) {
        fail(WK_ERROR_STATE,
             "a tensor's data was replaced, but it still has a %s gradient of shape %s; clear it",
             DTYPE_TEXT(sum), SHAPE_TEXT(sum));
    } else if (grad_is_enabled()) {
        sum = sum ? ops->add(sum, grad) : ops->clone(grad);
    } else if (sum) {
        run_map(FORMULA_ADD, sum->dtype, sum, TENSORS(sum, grad));
    } else if (is_exclusive(grad) && accumulator_accepts(accumulator, grad)) {
        sum = grad;
        forget_history(sum);
    } else {
        sum = accumulator_new_grad(accumulator);
        run_copy(sum, grad);
    }
    if (!failed() && sum != accumulator->keeper.grad) {
        accumulator_announce(accumulator, false);
        accumulator_set_grad(accumulator, sum);
    }
    call_unpin();
    watch_notify(accumulator);
}

/* An input whose gradient is wanted starts afresh for a twin, lest one that depends on another be
 * counted twice. */
static Tensor *fresh_input(const EngineOps *ops, const Backward *step, int64_t input)
{
    if (step->saved[input])
        return ops->clone(step->saved[input]);
    Tensor *zeros = output_zeros(edge_output(step->node->inputs[input]));
    set_requires_grad(zeros, true);
    return zeros;
}

/* NOLINTBEGIN(misc-no-recursion): a twin is differentiated by a pass of its own, whose nodes are
 * simpler than its own, so passes nest only as deep as operations are composed. */

/* A fused gradient cannot be differentiated, so this differentiates the plain twin. */
static void differentiate_twin(const Engine *engine, const Backward *step)
{
    const Node *node = step->node;
    Tensor **inputs = temporary_array(node->input_count, sizeof(Tensor *));
    Tensor **outputs = temporary_array(node->output_count, sizeof(Tensor *));
    List *roots = list_new(), *weights = list_new(), *wanted = list_new();
    for (int64_t i = 0; i < node->input_count && !failed(); i++) {
        inputs[i] = step->needs[i] ? fresh_input(engine->pass->ops, step, i) : step->saved[i];
        if (step->needs[i])
            list_append(wanted, inputs[i]);
    }
    if (!failed())
        node->twin(inputs, node->settings, outputs);
    for (int64_t i = 0; i < node->output_count && !failed(); i++) {
        if (step->grads[i] && is_tracked(outputs[i])) {
            list_append(roots, outputs[i]);
            list_append(weights, step->grads[i]);
        }
    }
    List *grads = engine_grad(&(Pass){engine->pass->ops, list_tensors(roots), list_tensors(weights),
                                      list_tensors(wanted), .retain_graph = true,
                                      .create_graph = true, .allow_unused = true});
    for (int64_t i = 0, next = 0; i < node->input_count && !failed(); i++)
        step->input_grads[i] = step->needs[i] ? grads->at[next++] : NULL;
}

static void check_for_nan(Tensor *grad, const Node *node, int64_t input)
{
    if (grad->numel == 0)
        return;
    Tensor *largest = tensor_new_as(grad, NO_INTS);
    run_reduce(REDUCE_MAX, largest, grad, dims_all(grad->ndim));
    if (isnan(tensor_item(largest)))
        fail(WK_ERROR_STATE,
             "the gradient of %s returned nan values for its input %" PRId64 " (shape %s); check "
             "the values that reach it",
             node->name, input, SHAPE_TEXT(grad));
}

/* Computes the gradients of a node's inputs, and adds each to what its receiver has so far. */
static void run_node(const Engine *engine, const Task *task, Tensor **grads)
{
    Node *node = task->node;
    const int64_t *receivers = &engine->plan->input_tasks[task->first_input];
    int64_t pointers = node->input_count + node->saved_count;
    Tensor **input_grads =
        temporary_array(pointers * (int64_t)sizeof(Tensor *) + node->input_count, 1);
    if (!input_grads || !node_check_saved(node))
        return;
    Tensor **saved = input_grads + node->input_count;
    bool *needs = (bool *)(input_grads + pointers);
    for (int64_t i = 0; i < node->input_count; i++)
        needs[i] = receivers[i] != NO_TASK;
    for (int64_t i = 0; i < node->saved_count; i++)
        saved[i] = saved_unpack(&node->saved[i], grad_is_enabled() || node->context);

    Backward step = {node,           grads[0],          grads, saved,
                     node->settings, node->input_count, needs, input_grads};
    step.may_overwrite_grad = may_overwrite(task, step.grad);
    if (failed())
        return;
    if (node->twin && grad_is_enabled())
        differentiate_twin(engine, &step);
    else
        node->backward(&step);

    for (int64_t i = 0; i < node->input_count && !failed(); i++) {
        if (!needs[i] || !input_grads[i])
            continue;
        Edge edge = node->inputs[i];
        Tensor *grad = conform(engine->pass->ops, input_grads[i], edge_output(edge), node->name);
        if (thread_modes()->detect_anomaly)
            check_for_nan(grad, node, i);
        add_to(engine->pass->ops, plan_sum_at(engine->plan, (Port){edge, receivers[i]}), grad);
    }
}

/* Shows the finished gradients of a node's outputs to those who asked. False if it has none. */
static bool announce(const Engine *engine, const Task *task, Tensor **grads)
{
    Node *node = task->node;
    bool has_any = false;
    if (node->hooks)
        hooks_run(node, grads);
    for (int64_t i = 0; i < node->output_count; i++) {
        has_any |= grads[i] != NULL;
        if (grads[i] && node->outputs[i].retainer && engine->pass->inputs.count == 0)
            accumulate(engine->pass->ops, node->outputs[i].retainer, object_hold(grads[i]));
    }
    return has_any;
}

static void make_ready(Engine *engine, int64_t task)
{
    engine->plan->tasks[task].next = engine->ready;
    engine->plan->tasks[task].waiting = -1;
    engine->ready = task;
}

static void run_task(Engine *engine, const Task *task)
{
    Plan *plan = engine->plan;
    Node *node = task->node;
    Tensor **grads = &plan->grads[task->first_grad];
    if (!node->backward && accumulator_is_frozen(node))
        return;
    if (announce(engine, task, grads) && task->runs) {
        if (node->backward)
            run_node(engine, task, grads);
        else
            accumulate(engine->pass->ops, node, grads[0]);
    }
    if (task->runs && !engine->pass->retain_graph && !failed())
        node_free_saved(node);
    for (int64_t i = 0; i < node->output_count && !task->is_target; i++)
        object_assign(&grads[i], NULL);
    for (int64_t i = 0; i < node->input_count; i++) {
        int64_t receiver = plan->input_tasks[task->first_input + i];
        if (receiver != NO_TASK && --plan->tasks[receiver].waiting == 0)
            make_ready(engine, receiver);
    }
}

/* The edges of `tensors`, each of which must require a gradient. */
static Port *ports_of(Tensors tensors, const char *role)
{
    Port *ports = temporary_array(tensors.count, sizeof *ports);
    for (int64_t i = 0; i < tensors.count && !failed(); i++) {
        if (!requires_grad(tensors.at[i]))
            fail(WK_ERROR_STATE,
                 "%s %" PRId64 " does not require grad; compute it, with gradients on, from a "
                 "tensor that does",
                 role, i);
        ports[i].edge = edge_of(tensors.at[i]);
    }
    return ports;
}

static Tensor *weight_of(const Pass *pass, int64_t index)
{
    Tensor *output = pass->outputs.at[index];
    Tensor *weight = pass->weights.count ? pass->weights.at[index] : NULL;
    if (!weight && output->numel != 1)
        return fail_tensor(WK_ERROR_SHAPE,
                           "the output has shape %s, and grad can be implicitly created only for "
                           "scalar outputs; reduce it with sum or mean, or pass its gradient",
                           SHAPE_TEXT(output));
    if (weight && !ints_equal(shape_of(weight), shape_of(output)))
        return fail_tensor(WK_ERROR_SHAPE,
                           "output %" PRId64 " has shape %s but its gradient has shape %s; they "
                           "must match",
                           index, SHAPE_TEXT(output), SHAPE_TEXT(weight));
    return weight ? weight
                  : tensor_full(shape_of(output), output->dtype, device_of(output), integer(1));
}

static void seed(Engine *engine, const Port *roots)
{
    const Pass *pass = engine->pass;
    for (int64_t i = 0; i < pass->outputs.count && !failed(); i++) {
        add_to(pass->ops, plan_sum_at(engine->plan, roots[i]),
               conform(pass->ops, weight_of(pass, i), edge_output(roots[i].edge), "the caller"));
        if (engine->plan->tasks[roots[i].task].waiting == 0)
            make_ready(engine, roots[i].task);
    }
}

static void check_all_are_used(const Pass *pass, const Plan *plan, const Port *targets)
{
    for (int64_t i = 0; i < pass->inputs.count && !pass->allow_unused; i++) {
        if (plan->tasks[targets[i].task].walked < 0)
            fail(WK_ERROR_STATE,
                 "input %" PRId64 " appears to not have been used in the graph; set allow_unused "
                 "if that is intended",
                 i);
    }
}

List *engine_grad(const Pass *pass)
{
    Port *roots = ports_of(pass->outputs, "output"), *targets = ports_of(pass->inputs, "input");
    Plan *plan =
        failed() ? NULL : plan_new(roots, pass->outputs.count, targets, pass->inputs.count);
    if (!plan)
        return NULL;
    check_all_are_used(pass, plan, targets);
    if (current_recorder() && !pass->retain_graph)
        current_recorder()->has_freed_graph = true;

    Engine engine = {pass, plan, NO_TASK};
    bool was_enabled = grad_set_enabled(pass->create_graph);
    seed(&engine, roots);
    int64_t mark = temporaries_mark();
    while (engine.ready != NO_TASK && !call_interrupted()) {
        const Task *task = &plan->tasks[engine.ready];
        engine.ready = task->next;
        run_task(&engine, task);
        temporaries_release(mark);
    }
    grad_set_enabled(was_enabled);

    List *grads = list_new();
    for (int64_t i = 0; i < pass->inputs.count; i++)
        list_append(grads, *plan_sum_at(plan, targets[i]));
    return failed() ? NULL : grads;
}

/* NOLINTEND(misc-no-recursion) */

void engine_backward(const Pass *pass)
{
    Pass lenient = *pass;
    lenient.allow_unused = true;
    watch_begin_pass();
    List *grads = engine_grad(&lenient);
    bool was_enabled = grad_set_enabled(pass->create_graph);
    for (int64_t i = 0; i < pass->inputs.count && !failed(); i++) {
        bool is_repeat = false;
        for (int64_t j = 0; j < i; j++)
            is_repeat |= pass->inputs.at[j] == pass->inputs.at[i];
        Node *accumulator = grads->at[i] && !is_repeat ? accumulator_of(pass->inputs.at[i]) : NULL;
        if (accumulator)
            accumulate(pass->ops, accumulator, grads->at[i]);
    }
    watch_end_pass();
    grad_set_enabled(was_enabled);
}
