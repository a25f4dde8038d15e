/* The plan of a backward pass: which nodes run, and how many gradients each waits for. It is apart
 * from the graph, so that passes may nest in hooks and overlap on threads. */
#ifndef WICK_AUTOGRAD_PLAN_H
#define WICK_AUTOGRAD_PLAN_H

#include "autograd/node.h"

enum { NO_TASK = -1 };

typedef struct Task {
    Node *node;          /* retained */
    int64_t first_input; /* in `input_tasks` */
    int64_t first_grad;  /* in `grads` */
    int64_t waiting;     /* edges to it from tasks that have yet to run; -1 once it is ready */
    int64_t next;        /* the task below it on a stack: the walk's, then that of ready tasks */
    int64_t walked;      /* how many of its inputs the walk has seen; -1 until that reaches it */
    bool is_target;      /* the caller wants the gradient of one of its outputs */
    bool runs;           /* something that is wanted lies beyond it */
} Task;

typedef struct Plan {
    Object object;
    Task *tasks;
    int64_t *input_tasks; /* where each input's gradient goes, or NO_TASK if it is not wanted */
    Tensor **grads;       /* the sum so far for each output of each task; retained */
    int64_t task_count, task_capacity, input_count, input_capacity, grad_count;
} Plan;

/* An edge, and the task that the plan has for it or NO_TASK. */
typedef struct Port {
    Edge edge;
    int64_t task;
} Port;

/* Where the gradients that arrive at `port` are added up. */
static inline Tensor **plan_sum_at(const Plan *plan, Port port)
{
    return &plan->grads[plan->tasks[port.task].first_grad + port.edge.output];
}

/* Plans the way from `roots` to `targets`, or to every leaf if there are none, and fills in their
 * tasks. Checks what each node that will run has saved. NULL after failing. */
Plan *plan_new(Port *roots, int64_t root_count, Port *targets, int64_t target_count);

#endif
