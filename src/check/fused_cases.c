/* Which case goes with each fused kernel, what they share, and the optimizer's. */
#include "check/fused_cases.h"

#include "check/images.h"
#include "ops/op.h"
#include "tensor/fused.h"
#include "tensor/fused_recurrent.h"
#include "tensor/launch.h"

Tensor *start_tracking(Tensor *input)
{
    if (!failed())
        input->history.requires_grad = true;
    return input;
}

Tensor *tracked_input(Trial *trial, Ints shape)
{
    return start_tracking(trial_input(trial, shape, trial->dtype, (Range){-1, 1}));
}

void watch_with_gradients(Trial *trial, Tensor *output, Tensors inputs)
{
    Tensor *weight = trial_input(trial, shape_of(output), output->dtype, (Range){-1, 1});
    trial_watch(trial, tensor_duplicate(output));
    const List *grads =
        failed() ? NULL
                 : engine_grad(&(Pass){&engine_ops, TENSORS(output), TENSORS(weight), inputs});
    for (int64_t i = 0; i < inputs.count && !failed(); i++)
        trial_watch(trial, tensor_duplicate(grads->at[i]));
}

/* A watched, contiguous run with more memory on either side. */
static Tensor *run_of(Trial *trial, int64_t count, Range range)
{
    Tensor *memory = tensor_duplicate(trial_input(trial, INTS(count + 5), trial->dtype, range));
    return trial_watch(trial, tensor_view(memory, INTS(count), (int64_t[]){1}, 3));
}

static void describe_update(Trial *trial, Launch *launch, int64_t count, Tensor *lr)
{
    Update update = (Update)(trial->variant / 2);
    bool is_full = trial->variant % 2;
    Range small = {0.1, 0.5, true}, large = {1, 2};
    const Range states[][4] = {[UPDATE_SGD] = {small},
                               [UPDATE_ADAM] = {large, small, large, large},
                               [UPDATE_RMSPROP] = {large, large, small, small}};
    const int required[] = {[UPDATE_SGD] = 0, [UPDATE_ADAM] = 3, [UPDATE_RMSPROP] = 2};
    launch_init(launch, KERNEL_OPTIMIZER, (int)update, trial->dtype);
    launch->ints[0] = is_full && update == UPDATE_SGD;
    launch->reals[UPDATE_SIGN] = is_full ? -1 : 1;
    launch
        ->reals[update == UPDATE_ADAM && is_full ? UPDATE_DECOUPLED_DECAY : UPDATE_COUPLED_DECAY] =
        0.3;
    launch->reals[UPDATE_DAMPENING] = update == UPDATE_SGD ? 0.2 : 0;
    launch->reals[UPDATE_SMOOTHING] = 0.95;
    launch->reals[UPDATE_EPS] = 0.01;
    launch_write(launch, run_of(trial, count, small));
    launch_read(launch, run_of(trial, count, small));
    launch_read(launch, lr);
    launch_read(launch, real(0.8));
    for (int slot = 0; slot < (update == UPDATE_SGD ? 1 : 4); slot++) {
        int64_t length = slot == 0 && update != UPDATE_SGD ? 1 : count;
        launch_write(launch, is_full || slot < required[update]
                                 ? run_of(trial, length, states[update][slot])
                                 : NULL);
    }
}

/* The variants are each Update, without its optional state and with it. A large parameter and a
 * small one are updated together, and then the large one again. */
static void optimizer_case(Trial *trial)
{
    trial->name = "an optimizer's update";
    trial->roundings = 1;
    Tensor *lr = trial_input(trial, EMPTY_INTS, trial->dtype, (Range){1, 2});
    Launch large, small;
    describe_update(trial, &large, trial_pick(trial, 2100, 2500), lr);
    describe_update(trial, &small, trial_pick(trial, 260, 700), lr);
    if (launch_is_supported(&large))
        launch_submit_all((const Launch *[]){&large, &small, &large}, 3);
    else
        trial->result_count = 0;
}

FusedCase fused_case_of(Kernel kernel)
{
    static const FusedCase cases[KERNEL_COUNT] = {
        [KERNEL_OPTIMIZER] = {optimizer_case, 2 * (UPDATE_RMSPROP + 1)},
        [KERNEL_CONVOLVE] = {convolution_case, CONVOLUTION_VARIANTS},
        [KERNEL_AVG_POOL] = {avg_pool_case, POOL_VARIANTS},
        [KERNEL_MAX_POOL] = {max_pool_case, POOL_VARIANTS},
        [KERNEL_BATCH_NORM] = {batch_norm_case, BATCH_NORM_VARIANTS},
        [KERNEL_RECUR] = {recurrent_case, RECURRENT_VARIANTS},
        [KERNEL_RECUR_STACK] = {recurrent_stack_case, CELL_LSTM + 1},
        [KERNEL_SOFTMAX] = {softmax_case, SOFTMAX_VARIANTS},
        [KERNEL_CROSS_ENTROPY] = {cross_entropy_case, ENTROPY_VARIANTS},
        [KERNEL_LAYER_NORM] = {layer_norm_case, LAYER_NORM_VARIANTS},
        [KERNEL_MATMUL_MAP] = {matmul_map_case, MATMUL_MAP_VARIANTS},
        [KERNEL_ATTENTION] = {attention_case, ATTENTION_VARIANTS},
    };
    return cases[kernel];
}
