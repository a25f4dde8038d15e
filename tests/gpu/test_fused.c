/* The fused kernels on a device: their cases from more seeds, and what they do after a fault. */
#include "check/fused_cases.h"
#include "fixture.h"
#include "gpu/roster.h"
#include "tensor/fused.h"
#include "tensor/launch.h"

INTERNAL_TEST(every_fused_kernel_is_trusted_and_matches_the_cpu)
{
    Device *device = test_device();
    for (Kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        FusedCase fused = fused_case_of(kernel);
        for (int variant = 0; variant < fused.variants; variant++)
            trial_run(fused.run, device, WK_FLOAT32, variant, (uint64_t)random_int(0, 1 << 30));
        assert_ok(take_call_status());
        if (gpu_of(device)->is_distrusted[kernel])
            fail_test("%s", gpu_of(device)->self_test);
    }
}

INTERNAL_TEST(an_optimizer_writes_nothing_until_a_fault_has_been_reported)
{
    Device *device = test_device();
    for (int64_t count = 5; count <= 5000; count *= 1000) {
        Tensor *ones[4], *step = tensor_full(EMPTY_INTS, WK_FLOAT32, device, real(1));
        for (int i = 0; i < COUNT_OF(ones); i++)
            ones[i] = tensor_full(INTS(count), WK_FLOAT32, device, real(1));
        Tensor *first = tensor_view(ones[0], EMPTY_INTS, NULL, 0);
        Launch launch;
        launch_init(&launch, KERNEL_OPTIMIZER, UPDATE_ADAM, WK_FLOAT32);
        launch.reals[UPDATE_SIGN] = 1;
        launch_write(&launch, ones[0]);
        launch_read(&launch, ones[1]);
        launch_read(&launch, real(0.25));
        launch_read(&launch, real(0));
        launch_write(&launch, step);
        launch_write(&launch, ones[2]);
        launch_write(&launch, ones[3]);
        launch_write(&launch, NULL);
        run_gather(tensor_new_as(step, EMPTY_INTS), ones[1], TENSORS(integer(count)), FAULT_INDEX);
        launch_submit(&launch);
        tensor_item(step);
        assert_call_failed(WK_ERROR_INDEX, "out of range");
        assert_true(tensor_item(step) == 1 && tensor_item(first) == 1);
        launch_submit(&launch);
        assert_true(tensor_item(step) == 2 && tensor_item(first) == 0.75);
    }
}
