/* KERNEL_OPTIMIZER: works out a step's coefficients, and shares the parameter among threads. */
#include "cpu/simd/optimizer.h"

#include <math.h>

#include "base/pool.h"
#include "cpu/kernels.h"

enum { TASK_SIZE = 8192, ELEMENTS_PER_NS = 3 };

static void update_task(void *context, int64_t task, int lane UNUSED)
{
    const UpdatePlan *plan = context;
    ISA_TABLE(update_loops)
        ->run(plan, task * TASK_SIZE, min_int((task + 1) * TASK_SIZE, plan->count));
}

static float read_value(const Launch *launch, void *const *data, int operand)
{
    return (float)element_as_real(data[operand], launch->operands[operand].dtype);
}

static double count_step(float *step)
{
    return ++*step;
}

/* The share of Adam's averages that so many steps have filled. */
typedef struct Bias {
    double step, momentum, smoothing, of_mean, of_root;
} Bias;

/* The parameters of a group all ask for the same, and powers take longer than a small update. */
static Bias bias_after(double step, double momentum, double smoothing)
{
    static Bias last; /* guarded by the lock */
    if (step != last.step || momentum != last.momentum || smoothing != last.smoothing)
        last = (Bias){step, momentum, smoothing, 1 - pow(momentum, step),
                      sqrt(1 - pow(smoothing, step))};
    return last;
}

void cpu_optimizer(const Launch *launch, void *const *data)
{
    const double *reals = launch->reals;
    void *const *state = data + UPDATE_STATE;
    double lr = read_value(launch, data, UPDATE_LR), smoothing = reals[UPDATE_SMOOTHING];
    UpdatePlan plan = {.update = (Update)launch->variant,
                       .count = launch->operands[UPDATE_PARAMETER].shape[0],
                       .parameter = data[UPDATE_PARAMETER],
                       .grad = data[UPDATE_GRAD],
                       .sign = (float)reals[UPDATE_SIGN],
                       .coupled_decay = (float)reals[UPDATE_COUPLED_DECAY],
                       .kept = (float)(1 - lr * reals[UPDATE_DECOUPLED_DECAY]),
                       .rate = (float)lr,
                       .momentum = read_value(launch, data, UPDATE_MOMENTUM),
                       .smoothing = (float)smoothing,
                       .eps = (float)reals[UPDATE_EPS],
                       .grad_weight = (float)(1 - reals[UPDATE_DAMPENING]),
                       .square_weight = (float)(1 - smoothing),
                       .is_nesterov = launch->ints[0]};
    if (plan.update == UPDATE_SGD) {
        plan.buffer = state[0];
    } else if (plan.update == UPDATE_RMSPROP) {
        count_step(state[0]);
        plan.square = state[1];
        plan.buffer = state[2];
        plan.mean = state[3];
    } else {
        double step = count_step(state[0]);
        plan.mean = state[1];
        plan.square = state[2];
        plan.largest = state[3];
        plan.grad_weight = 1 - plan.momentum;
        Bias bias = bias_after(step, plan.momentum, smoothing);
        plan.rate = (float)(lr / bias.of_mean);
        plan.root_scale = (float)(1 / bias.of_root);
    }
    pool_run(&(Work){.run = update_task,
                     .context = &plan,
                     .tasks = ceil_div(plan.count, TASK_SIZE),
                     .nanoseconds = plan.count / ELEMENTS_PER_NS});
}
