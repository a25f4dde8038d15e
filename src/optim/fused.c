/* Updates as one launch of KERNEL_OPTIMIZER each, which a device may join. */
#include "tensor/fused.h"

#include "optim/update.h"
#include "tensor/launch.h"

enum { MOST_TOGETHER = 128 };

/* Whether its elements fill a run of memory in the order of those of `parameter`. */
static bool is_flat_beside(const Tensor *tensor, const Tensor *parameter)
{
    if (parameter->is_contiguous)
        return tensor->is_contiguous;
    return ints_equal(strides_of(tensor), strides_of(parameter)) &&
           layout_end(shape_of(tensor), tensor->strides, 0) == tensor->numel;
}

static void flatten(Operand *operand, const Tensor *tensor)
{
    if (!tensor)
        return;
    operand->ndim = 1;
    operand->shape[0] = tensor->numel;
    operand->strides[0] = 1;
}

static void describe(Launch *launch, const Job *job)
{
    const Rule *rule = job->rule;
    Update update = rule->algorithm == WK_SGD    ? UPDATE_SGD
                    : rule->algorithm == WK_ADAM ? UPDATE_ADAM
                                                 : UPDATE_RMSPROP;
    launch_init(launch, KERNEL_OPTIMIZER, (int)update, WK_FLOAT32);
    launch->ints[0] = rule->nesterov != 0;
    launch->reals[UPDATE_SIGN] = rule->maximize != 0 ? -1 : 1;
    int decay = rule->decoupled_weight_decay != 0 ? UPDATE_DECOUPLED_DECAY : UPDATE_COUPLED_DECAY;
    launch->reals[decay] = rule->weight_decay;
    launch->reals[UPDATE_DAMPENING] = rule->dampening;
    launch->reals[UPDATE_SMOOTHING] = rule->smoothing;
    launch->reals[UPDATE_EPS] = rule->eps;
    flatten(launch_write(launch, job->parameter), job->parameter);
    flatten(launch_read(launch, job->grad), job->grad);
    launch_read(launch, job->lr);
    launch_read(launch, job->momentum);
    for (int slot = 0; slot < (update == UPDATE_SGD ? 1 : UPDATE_SLOTS); slot++)
        flatten(launch_write(launch, job->state[slot]), job->state[slot]);
}

bool fused_update_applies(const Job *job)
{
    const Tensor *parameter = job->parameter;
    bool applies = job->rule->algorithm <= WK_RMSPROP && parameter->dtype == WK_FLOAT32 &&
                   parameter->numel > 0 && is_flat_beside(job->grad, parameter);
    for (int slot = 0; applies && slot < UPDATE_SLOTS; slot++) {
        const Tensor *state = job->state[slot];
        applies = !state || state->ndim == 0 || is_flat_beside(state, parameter);
    }
    if (!applies || device_of(parameter) == &cpu_device)
        return applies;
    Launch launch;
    describe(&launch, job);
    return launch_is_supported(&launch);
}

Launch *fused_updates_prepare(const Job *first, const Job *end)
{
    for (const Job *job = first; job != end; job++) {
        if (device_of(job->parameter)->backend->run_all)
            return temporary_array(min_int(end - first, MOST_TOGETHER), sizeof(Launch));
    }
    return NULL;
}

const Job *fused_updates(const Job *first, const Job *end, Launch *room)
{
    Launch one;
    const Launch *launches[MOST_TOGETHER];
    int count = 0;
    do {
        Launch *launch = room ? &room[count] : &one;
        describe(launch, &first[count]);
        launches[count++] = launch;
    } while (room && count < MOST_TOGETHER && first + count != end && !first[count].scratch &&
             device_of(first[count].parameter) == device_of(first->parameter));
    launch_submit_all(launches, count);
    return first + count;
}
