/* Clipping gradients that lie on two devices. */
#include "autograd/leaf.h"
#include "base/memory.h"
#include "fixture.h"
#include "nn/nn_gen.h"

static Tensor *with_grad(Device *device, double value)
{
    Tensor *parameter = tensor_full(INTS(1), WK_FLOAT32, device, real(0));
    set_grad(parameter, tensor_full(INTS(1), WK_FLOAT32, device, real(value)));
    return parameter;
}

INTERNAL_TEST(a_lack_of_memory_clips_no_gradient_on_either_device)
{
    Tensors parameters = TENSORS(with_grad(&cpu_device, 3), with_grad(test_device(), 4));
    op_clip_grad_norm_(parameters, 99, 2, false); /* which compiles the kernels */
    bool has_failed = true;
    for (int64_t allowed = 0, mark = temporaries_mark(); has_failed; allowed++) {
        memory_fail_after(allowed);
        op_clip_grad_norm_(parameters, 1, 2, false);
        has_failed = memory_fail_after(-1) < 0;
        assert_int_equal(take_call_status(), has_failed ? WK_ERROR_MEMORY : WK_OK);
        assert_near(tensor_item(grad_of(parameters.at[0])), has_failed ? 3 : 0.6, 1e-6);
        assert_near(tensor_item(grad_of(parameters.at[1])), has_failed ? 4 : 0.8, 1e-6);
        temporaries_release(mark);
    }
}
