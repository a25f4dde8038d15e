/* Convolution, pooling and batch normalization on a device, through the operations. */
#include "check/fused_cases.h"
#include "check/self_test.h"
#include "fixture.h"
#include "ops/op.h"

/* The variant is the number of groups. There are many tiles, and every layer has a gradient. */
static void network_case(Trial *trial)
{
    trial->name = "a small network";
    trial->roundings = 1000;
    int64_t groups = trial->variant, channels = 6, filters = groups == channels ? channels : 70;
    Tensor *images = tracked_input(trial, INTS(5, channels, 23, 41));
    Tensor *weight = tracked_input(trial, INTS(filters, channels / groups, 3, 2));
    Tensor *out = op_max_pool2d(images, INTS(3, 2), INTS(1), INTS(1), INTS(1), true, false).at[0];
    out = op_conv2d(out, weight, NULL, INTS(2, 1), INTS(1, 2), INTS(1, 2), groups);
    out = op_batch_norm(out, NULL, NULL, NULL, NULL, true, 0.1, 1e-5);
    out = op_avg_pool2d(out, INTS(2, 3), INTS(2), INTS(1), true, false, NO_INT);
    watch_with_gradients(trial, out, TENSORS(images, weight));
}

INTERNAL_TEST(a_convolutional_network_and_its_gradients_match_the_cpu)
{
    trial_run(network_case, test_device(), WK_FLOAT32, 2, (uint64_t)random_int(0, INT32_MAX));
    trial_run(network_case, test_device(), WK_FLOAT32, 6, (uint64_t)random_int(0, INT32_MAX));
}

/* TF32 keeps 11 bits of the pixels, and so would give the number of terms exactly. */
INTERNAL_TEST(a_convolution_keeps_all_its_bits_whatever_products_are_allowed)
{
    Tensor *images = tensor_full(INTS(8, 64, 17, 17), WK_FLOAT32, test_device(), real(1 + 0x1p-13));
    Tensor *weight = tensor_full(INTS(32, 64, 2, 2), WK_FLOAT32, test_device(), real(1));
    gpu_allows_tf32 = true;
    Tensor *out = op_conv2d(images, weight, NULL, INTS(1), INTS(0), INTS(1), 1);
    gpu_allows_tf32 = false;
    assert_true(tensor_item(tensor_view(out, EMPTY_INTS, NULL, 777)) == 256 + 0x1p-5);
}

INTERNAL_TEST(large_convolutions_match_the_cpu_in_every_precision)
{
    check_large_convolutions(test_device(), false);
}

INTERNAL_TEST(running_statistics_are_not_written_until_a_fault_has_been_reported)
{
    Device *device = test_device();
    Tensor *input = tensor_full(INTS(3, 1), WK_FLOAT32, device, real(8));
    Tensor *mean = zeros_as(input, INTS(1)),
           *variance = tensor_full(INTS(1), WK_FLOAT32, device, real(4));
    run_gather(tensor_new_as(mean, EMPTY_INTS), mean, TENSORS(integer(1)), FAULT_INDEX);
    op_batch_norm(input, mean, variance, NULL, NULL, true, 0.25, 1e-5);
    tensor_item(mean);
    assert_call_failed(WK_ERROR_INDEX, "out of range");
    assert_true(tensor_item(mean) == 0 && tensor_item(variance) == 4);
    op_batch_norm(input, mean, variance, NULL, NULL, true, 0.25, 1e-5);
    assert_true(tensor_item(mean) == 2 && tensor_item(variance) == 3);
}
