/* A depth-first walk of the graph, with its stack threaded through the tasks. */
#include "autograd/plan.h"

#include "base/memory.h"

typedef struct Walk {
    Plan *plan;
    uint64_t number;
    uint64_t oldest; /* no node older than this leads to a target */
    bool wants_leaves;
} Walk;

static void plan_clear(Object *object)
{
    Plan *plan = (Plan *)object;
    for (int64_t i = 0; i < plan->task_count; i++)
        object_release(plan->tasks[i].node);
    for (int64_t i = 0; plan->grads && i < plan->grad_count; i++)
        object_release(plan->grads[i]);
    memory_free(plan->tasks);
    memory_free(plan->input_tasks);
    memory_free(plan->grads);
}

static const ObjectType plan_type = {.name = "a plan", .clear = plan_clear};

/* The task for `node`, which is added if this walk has not met it. NO_TASK after failing. */
static int64_t task_for(const Walk *walk, Node *node)
{
    Plan *plan = walk->plan;
    if (node->walk == walk->number)
        return node->task;
    if (!memory_grow(&plan->tasks, &plan->task_capacity, plan->task_count + 1, sizeof(Task)) ||
        !memory_grow(&plan->input_tasks, &plan->input_capacity,
                     plan->input_count + node->input_count, sizeof(int64_t)))
        return NO_TASK;
    node->walk = walk->number;
    node->task = plan->task_count++;
    plan->tasks[node->task] = (Task){.node = object_retain(node),
                                     .first_input = plan->input_count,
                                     .first_grad = plan->grad_count,
                                     .walked = -1,
                                     .runs = walk->wants_leaves};
    plan->input_count += node->input_count;
    plan->grad_count += node->output_count;
    return node->task;
}

/* Once everything beyond a task is settled, so is the task. */
static void settle(Plan *plan, Task *task)
{
    for (int64_t i = 0; i < task->node->input_count; i++) {
        int64_t *input = &plan->input_tasks[task->first_input + i];
        Task *receiver = *input == NO_TASK ? NULL : &plan->tasks[*input];
        if (receiver && (receiver->runs || receiver->is_target)) {
            receiver->waiting++;
            task->runs = true;
        } else {
            *input = NO_TASK;
        }
    }
    if (task->runs)
        node_check_saved(task->node);
}

/* Starts on `task` unless that has happened, and returns the top of the stack. */
static int64_t descend(Plan *plan, int64_t task, int64_t top)
{
    if (task == NO_TASK || plan->tasks[task].walked >= 0)
        return top;
    plan->tasks[task].walked = 0;
    plan->tasks[task].next = top;
    return task;
}

static void walk_from(const Walk *walk, int64_t root)
{
    Plan *plan = walk->plan;
    for (int64_t top = descend(plan, root, NO_TASK); top != NO_TASK && !failed();) {
        Task *task = &plan->tasks[top];
        if (task->walked == task->node->input_count) {
            settle(plan, task);
            top = task->next;
            continue;
        }
        int64_t slot = task->first_input + task->walked;
        Node *node = task->node->inputs[task->walked++].node;
        int64_t input = node && node->sequence >= walk->oldest ? task_for(walk, node) : NO_TASK;
        plan->input_tasks[slot] = input;
        top = descend(plan, input, top);
    }
}

Plan *plan_new(Port *roots, int64_t root_count, Port *targets, int64_t target_count)
{
    Plan *plan = object_new(&plan_type, sizeof *plan);
    Walk walk = {plan, node_begin_walk(), target_count ? UINT64_MAX : 0, target_count == 0};
    for (int64_t i = 0; i < target_count && !failed(); i++) {
        Node *node = targets[i].edge.node;
        targets[i].task = task_for(&walk, node);
        if (!failed())
            plan->tasks[targets[i].task].is_target = true;
        if (node->sequence < walk.oldest)
            walk.oldest = node->sequence;
    }
    for (int64_t i = 0; i < root_count && !failed(); i++) {
        roots[i].task = task_for(&walk, roots[i].edge.node);
        walk_from(&walk, roots[i].task);
    }
    if (!failed())
        plan->grads = memory_allocate_zeroed(plan->grad_count, sizeof(Tensor *));
    return failed() ? NULL : plan;
}
