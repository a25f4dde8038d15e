/* An optimizer's step over more parameters than one kernel takes. */
#include <math.h>

#include "autograd/leaf.h"
#include "fixture.h"
#include "gpu/roster.h"
#include "ops/ops_gen.h"
#include "optim/step.h"

enum { COUNT = 2 * LONG_TABLE_ROWS + 3, FIRST_GROUP = LONG_TABLE_ROWS + 5, SLOTS = 4 };

/* The parameters take one group of items or several, and are in two groups of settings. */
static Tensor *after_two_steps(Device *device, int64_t *bytes_sent)
{
    Tensor *parameters[COUNT], *state[COUNT * SLOTS] = {0};
    for (int i = 0; i < COUNT; i++) {
        Ints shape = INTS(1 + i * 211 % 2500);
        parameters[i] = tensor_full(shape, WK_FLOAT32, device, real(i / 64.0));
        set_requires_grad(parameters[i], true);
        set_grad(parameters[i], tensor_full(shape, WK_FLOAT32, device, real((i - 9) / 64.0)));
    }
    Rule rule = {.algorithm = WK_ADAM, .lr = 0.5, .momentum = 0.9, .smoothing = 0.99, .eps = 0.3};
    Group groups[] = {{rule, {parameters, FIRST_GROUP}, state},
                      {rule,
                       {parameters + FIRST_GROUP, COUNT - FIRST_GROUP},
                       &state[(size_t)FIRST_GROUP * SLOTS]}};
    groups[1].rule.lr = 0.125;
    const Channel *channel = &gpu_of(test_device())->session->channel;
    bool was_enabled = grad_set_enabled(false);
    step_groups(groups, COUNT_OF(groups), (Closure){0});
    *bytes_sent = -channel->written;
    step_groups(groups, COUNT_OF(groups), (Closure){0});
    *bytes_sent += channel->written;
    Tensor *all = op_cat((Tensors){parameters, COUNT}, 0);
    grad_set_enabled(was_enabled);
    return tensor_contiguous(all, WK_FLOAT32, &cpu_device);
}

INTERNAL_TEST(many_parameters_are_updated_together_as_on_the_cpu)
{
    int64_t bytes_sent;
    const Tensor *expected = after_two_steps(&cpu_device, &bytes_sent);
    const Tensor *got = after_two_steps(test_device(), &bytes_sent);
    assert_ok(take_call_status());
    const float *a = tensor_data(got), *b = tensor_data(expected);
    for (int64_t i = 0; i < got->numel; i++)
        assert_true(fabsf(a[i] - b[i]) < 1e-5F);
    assert_true(bytes_sent < COUNT * (int64_t)sizeof(FusedArguments) / 3);
}
