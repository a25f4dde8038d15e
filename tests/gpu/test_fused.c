/* The fused kernels on a device: their cases from more seeds, and what they do after a fault. */
#include "check/fused_cases.h"
#include "fixture.h"
#include "gpu/roster.h"
#include "ops/ops_gen.h"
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

/* So many that each has one item, and the weight's gradient is summed in many parts. */
static void many_rows_case(Trial *trial)
{
    trial->name = "many rows";
    trial->roundings = 4800;
    Tensor *input = tracked_input(trial, INTS(480, 10, 37)),
           *weight = tracked_input(trial, INTS(37));
    Tensor *labels = trial_input(trial, INTS(480, 37), WK_INT64, (Range){0, 10});
    Tensor *scores = op_log_softmax(op_layer_norm(input, INTS(37), weight, NULL, 0.01), 1, 0);
    watch_with_gradients(trial, op_cross_entropy(scores, labels, NULL, -1, WK_REDUCTION_SUM, 0),
                         TENSORS(input, weight));
}

INTERNAL_TEST(the_row_kernels_match_the_cpu_on_many_rows)
{
    trial_run(many_rows_case, test_device(), WK_FLOAT32, 0, 0);
}

/* Heads lie side by side, as after a projection. The variant is their width, and there are enough
 * for every warp of a group to have rows. */
static void many_heads_case(Trial *trial)
{
    trial->name = "many heads";
    trial->roundings = 100;
    int64_t heads = trial->variant < 32 ? 45 : 2, width = trial->variant;
    Tensor *all = tracked_input(trial, INTS(1, 133, 3, heads, width));
    Tensor *joined = op_contiguous(all);
    Tensor *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = op_transpose(op_select(joined, 2, i), 1, 2);
    watch_with_gradients(trial,
                         op_scaled_dot_product_attention(parts[0], parts[1], parts[2], NULL, 0,
                                                         width != 64, NO_REAL, false),
                         TENSORS(all));
}

INTERNAL_TEST(attention_matches_the_cpu_on_many_heads_and_in_half_precision)
{
    for (int width = 8; width <= 128; width *= width == 8 ? 8 : 2)
        trial_run(many_heads_case, test_device(), WK_FLOAT32, width, 0);
    trial_run(many_heads_case, test_device(), WK_BFLOAT16, 32, 0);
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

INTERNAL_TEST(a_bad_label_is_named_at_the_next_read_and_the_device_goes_on)
{
    Device *device = test_device();
    Tensor *labels = tensor_from_data((int64_t[]){1, 3}, INTS(2), WK_INT64, device);
    tensor_item(op_cross_entropy(filled(device, 1), labels, NULL, -1, WK_REDUCTION_MEAN, 0));
    assert_call_failed(WK_ERROR_INDEX, "label 3 is out of range for 3 classes");
    assert_works(device);
}
