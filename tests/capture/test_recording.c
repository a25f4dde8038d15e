/* Recording a step's launches and replaying them. */
#include <string.h>

#include "autograd/leaf.h"
#include "capture/recording.h"
#include "ops/op.h"
#include "support/test.h"

static Tensor *noise(Ints shape)
{
    Tensor *tensor = tensor_new(shape, WK_FLOAT32, &cpu_device);
    for (int64_t i = 0; i < tensor->numel; i++)
        ((float *)tensor_data(tensor))[i] = (float)random_real(-1, 1);
    return tensor;
}

static void descend(Tensor *weight, Tensor *input, Tensor *target)
{
    Tensor *out = op_relu(add(op_matmul(input, weight), real(0.1)));
    engine_backward(
        &(Pass){&engine_ops, TENSORS(op_mse_loss(out, target, WK_REDUCTION_MEAN, NULL))});
    op_sub_(op_detach(weight), grad_of(weight), real(0.5));
    set_grad(weight, NULL);
}

INTERNAL_TEST(a_replay_on_new_inputs_equals_the_eager_step_bit_for_bit)
{
    Tensor *eager = noise(INTS(3, 2)), *replayed = op_clone(eager), *first = op_clone(eager);
    Tensor *input = noise(INTS(5, 3)), *target = noise(INTS(5, 2));
    set_requires_grad(eager, true);
    set_requires_grad(replayed, true);
    descend(eager, input, target);
    Recording *recording = recording_begin();
    descend(replayed, input, target);
    recording_end();

    for (int step = 0; step < 3; step++) {
        op_copy_(input, noise(INTS(5, 3)));
        descend(eager, input, target);
        recording_replay(recording);
    }
    assert_memory_equal(tensor_data(replayed), tensor_data(eager), 6 * sizeof(float));
    assert_memory_not_equal(tensor_data(replayed), tensor_data(first), 6 * sizeof(float));
}

INTERNAL_TEST(reading_a_value_while_recording_is_an_error)
{
    Tensor *value = noise(INTS(1));
    recording_begin();
    tensor_item(value);
    recording_end();
    assert_call_failed(WK_ERROR_STATE, "while a step is being recorded");
}
