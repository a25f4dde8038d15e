/* Every kernel at sizes that are too large for the self-test, and small enough for a simulator. */
#include <stdlib.h>
#include <unistd.h>

#include "check/cases.h"
#include "check/fused_cases.h"
#include "fixture.h"
#include "gpu/pass.h"
#include "ops/ops_gen.h"
#include "tensor/fused.h"
#include "tensor/fused_recurrent.h"

static int64_t rows, columns;

static void sized_case(Trial *trial)
{
    primitive_of_size(trial, rows, columns);
}

static void try_every_kernel(Device *device)
{
    for (int kernel = KERNEL_COPY; kernel <= KERNEL_RANDOM; kernel++)
        trial_run(sized_case, device, WK_FLOAT32, kernel, (uint64_t)random_int(0, INT32_MAX));
    assert_ok(take_call_status());
}

/* Enough elements for the special programs, and not a whole number of groups. */
INTERNAL_TEST(large_launches_match_the_cpu)
{
    rows = 13999;
    columns = 41;
    try_every_kernel(test_device());
}

/* PoCL forgives both. Oclgrind interprets, too slowly for the self-test, and lacks some of the
 * instructions that an optimiser would use. */
static void try_under_oclgrind(void (*try_kernels)(Device *device))
{
    fresh_folder("oclgrind");
    setenv("OCL_ICD_VENDORS", OCLGRIND_LIBRARY, true);
    setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable", true);
    setenv("OCLGRIND_DATA_RACES", "1", true);
    setenv("OCLGRIND_CHECK_API", "1", true);
    setenv("OCLGRIND_LOG", TEST_FOLDER "/scratch/oclgrind/log", true);
    Gpu *gpu = roster_find(WK_OPENCL);
    assert_ok(take_call_status());
    assert_non_null(strstr(gpu->facts.name, "Oclgrind"));
    try_kernels(&gpu->device);
    shell("head -40 \"$OCLGRIND_LOG\" && [ ! -s \"$OCLGRIND_LOG\" ]");
}

static void grind_primitives(void)
{
    rows = 11;
    columns = 35;
    try_under_oclgrind(try_every_kernel);
}

/* Attention over two tiles of keys, then each of the other kernels along rows. */
static void row_kernels_case(Trial *trial)
{
    trial->name = "the row kernels";
    trial->roundings = 33;
    Tensor *query = tracked_input(trial, INTS(3, 2)), *key = tracked_input(trial, INTS(33, 2));
    Tensor *value = tracked_input(trial, INTS(33, 9)), *weight = tracked_input(trial, INTS(9));
    Tensor *labels = trial_input(trial, INTS(3), WK_INT64, (Range){0, 9});
    Tensor *seen =
        op_scaled_dot_product_attention(query, key, value, NULL, 0, false, SOME_REAL(1), false);
    Tensor *scores = op_softmax(op_layer_norm(seen, INTS(9), weight, NULL, 0.1), 1, 0);
    watch_with_gradients(trial, op_cross_entropy(scores, labels, NULL, -1, WK_REDUCTION_MEAN, 0),
                         TENSORS(query, key, value, weight));
}

/* A GRU has the most to pass between layers. The embedding's gradient ranks its indices. */
static void small_stack_case(Trial *trial)
{
    trial->name = "a small stack";
    trial->roundings = 34;
    Tensor *inputs[5] = {tracked_input(trial, INTS(4, 2))};
    for (int i = 1; i < COUNT_OF(inputs); i++)
        inputs[i] = tracked_input(trial, INTS(6, 2));
    Tensor *tokens = trial_input(trial, INTS(2, 17), WK_INT64, (Range){0, 4});
    Tensor *steps = op_embedding(tokens, inputs[0], NO_INT, NO_REAL, 2, false);
    Results out =
        op_gru(steps, NULL, (Tensors){&inputs[1], 4}, false, 2, 0, true, false, false, NULL, NULL);
    watch_with_gradients(trial, out.at[0], (Tensors){inputs, COUNT_OF(inputs)});
}

static void image_kernels_case(Trial *trial)
{
    trial->name = "the image kernels";
    trial->roundings = 40;
    Tensor *images = tracked_input(trial, INTS(2, 2, 5, 6)),
           *weight = tracked_input(trial, INTS(3, 2, 2, 2));
    Tensor *out = op_conv2d(images, weight, NULL, INTS(1), INTS(0), INTS(1), 1);
    out = op_batch_norm(out, NULL, NULL, NULL, NULL, true, 0.1, 1e-5);
    out = op_max_pool2d(out, INTS(3), INTS(2), INTS(1), INTS(1), false, false).at[0];
    watch_with_gradients(trial, out, TENSORS(images, weight));
}

static void try_fused_kernels(Device *device)
{
    trial_run(recurrent_case, device, WK_FLOAT32, CELL_GRU, 0);
    trial_run(recurrent_case, device, WK_FLOAT32, CELL_LSTM, 0);
    trial_run(small_stack_case, device, WK_FLOAT32, 0, 0);
    trial_run(row_kernels_case, device, WK_FLOAT32, 0, 0);
    trial_run(image_kernels_case, device, WK_FLOAT32, 0, 0);
    gpu_of(device)->session->facts.has_sturdy_barriers = true; /* as under CUDA */
    gpu_of(device)->specializing = SPECIALIZE_ALL;
    trial_run(bundle_case, device, WK_FLOAT32, 0, 0);
    assert_true(gpu_of(device)->session->generated_count > 0);
    trial_run(fused_case_of(KERNEL_OPTIMIZER).run, device, WK_FLOAT32, 2 * UPDATE_ADAM, 0);
    assert_ok(take_call_status());
}

static void grind_fused_kernels(void)
{
    try_under_oclgrind(try_fused_kernels);
}

INTERNAL_TEST(no_kernel_races_or_strays_under_oclgrind)
{
    if (access(OCLGRIND_LIBRARY, R_OK) != 0)
        skip();
    run_isolated(__func__, grind_primitives);
}

INTERNAL_TEST(no_fused_kernel_races_or_strays_under_oclgrind)
{
    if (access(OCLGRIND_LIBRARY, R_OK) != 0)
        skip();
    run_isolated(__func__, grind_fused_kernels);
}

/* It takes 4 GiB and moments on a GPU, but minutes on a processor. */
INTERNAL_TEST(counts_beyond_32_bits_do_not_wrap)
{
    const int64_t count = (INT64_C(1) << 32) + 5;
    const DeviceFacts *facts = &gpu_of(test_device())->facts;
    if (!facts->is_gpu || facts->largest_buffer < count)
        skip();
    Tensor *bytes = tensor_full(INTS(count), WK_INT8, test_device(), integer(1));
    run_copy(tensor_view(bytes, EMPTY_INTS, NULL, count - 2), integer(2));
    Tensor *result = tensor_new(EMPTY_INTS, WK_INT64, test_device());
    run_reduce(REDUCE_SUM, result, bytes, 1);
    assert_int_equal(tensor_item_integer(result), count + 1);
    run_reduce(REDUCE_ARGMAX, result, bytes, 1);
    assert_int_equal(tensor_item_integer(result), count - 2);
}

/* Each product of the batch takes a group. Every operand is one element, expanded. */
INTERNAL_TEST(a_launch_of_too_many_groups_is_refused_and_the_worker_lives)
{
    Tensor *one = tensor_full(INTS(1), WK_FLOAT32, test_device(), real(1));
    pid_t worker = worker_pid();
    Tensor *batch = tensor_view(one, INTS(INT64_C(1) << 31, 1, 1), (int64_t[]){0, 0, 0}, 0);
    Launch launch;
    launch_init(&launch, KERNEL_MATMUL, 0, WK_FLOAT32);
    launch_write(&launch, batch);
    launch_read(&launch, batch);
    launch_read(&launch, batch);
    launch_read(&launch, NULL);
    launch_submit(&launch);
    assert_call_failed(WK_ERROR_UNSUPPORTED, "takes 2147483648 groups");
    assert_works(test_device());
    assert_int_equal(worker_pid(), worker);
}

/* Attention's keys may be one row that is expanded, so no block's size shows how many there are. */
INTERNAL_TEST(a_tailored_program_counts_in_64_bits_if_any_size_needs_it)
{
    for (int dim = 0; dim < SETTING_COUNT; dim++) {
        FusedPass pass = {SOURCE_TENSOR_ATTENTION, .is_tailored = true};
        pass.arguments.shape[dim] = 1000;
        assert_true(fused_pass_program(&pass, 1).fixed.is_narrow);
        pass.arguments.shape[dim] = INT64_C(1) << 31;
        assert_false(fused_pass_program(&pass, 1).fixed.is_narrow);
    }
}
