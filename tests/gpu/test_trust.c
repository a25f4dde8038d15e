/* The self-test against faulty drivers, choosing a device, and the stand-in for a Mac. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check/fused_cases.h"
#include "check/self_test.h"
#include "fixture.h"
#include "gpu/roster.h"
#include "tensor/launch.h"

static int warning_count;
static char last_warning[MESSAGE_SIZE];

static void note_warning(void *context UNUSED, const char *message)
{
    warning_count++;
    strncpy(last_warning, message, sizeof last_warning - 1);
}

static void meet_untested(const char *fault)
{
    use_untested_cache();
    use_fake_driver(fault);
    host_hooks = (wk_host){.warn = note_warning};
}

static void assert_refused(const char *reason)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        device_open(test_device_id());
        assert_call_failed(WK_ERROR_DEVICE, reason);
        assert_non_null(strstr(wk_error_message(), "is refused"));
    }
    wk_device_info info = gpu_describe(test_device_id());
    assert_false(info.is_usable);
    assert_int_equal(info.worker_pid, 0);
    assert_non_null(strstr(info.self_test, reason));
    assert_null(strstr(info.self_test, "new worker"));
    shell("! find \"$WICK_CACHE_DIR\" -type f -size -100c | grep -q .");
}

ISOLATED_TEST(a_device_with_a_wrong_primitive_is_refused_and_passed_over)
{
    meet_untested("wrong");
    assert_refused("failed: matmul (variant 0) of float32 gave");
    assert_int_equal(gpu_best(), WK_CPU);
    host_run_deferred_work();
    assert_non_null(strstr(last_warning, "is refused"));
}

ISOLATED_TEST(a_device_that_cannot_compile_is_refused)
{
    meet_untested("uncompilable");
    assert_refused("cannot compile a kernel");
}

ISOLATED_TEST(a_device_that_cuts_its_kernels_short_is_refused)
{
    setenv("WICK_TEST_DEVICE", "opencl", true);
    meet_untested("cut_short");
    assert_refused("a kernel failed with OpenCL error -5");
}

ISOLATED_TEST(a_refusal_does_not_hide_a_kernel_that_failed_before_it)
{
    use_fake_driver("cut_short");
    Gpu *gpu = roster_find(WK_OPENCL);
    Session *session = roster_session(gpu);
    session_generated_kernel(session, "no such type;");
    assert_call_failed(WK_ERROR_DEVICE, "cannot compile a kernel");
    filled(&gpu->device, 1);
    assert_ok(take_call_status());
    session_generated_kernel(session, "no such type;");
    assert_call_failed(WK_ERROR_DEVICE_LOST, "a kernel failed with OpenCL error -5");
}

ISOLATED_TEST(a_device_with_too_old_an_opencl_cannot_be_opened)
{
    use_fake_driver("old");
    device_open(WK_OPENCL);
    assert_call_failed(WK_ERROR_DEVICE,
                       "it has OpenCL 1.1 Fake, but wick needs OpenCL 1.2 or later");
}

ISOLATED_TEST(a_device_whose_groups_are_too_small_is_refused)
{
    setenv("WICK_TEST_DEVICE", "opencl", true);
    meet_untested("narrow");
    assert_refused("needs groups of 256 items, but may have only 64");
}

ISOLATED_TEST(a_device_that_aborts_in_its_self_test_is_refused)
{
    meet_untested("abort");
    assert_refused("SIGABRT");
}

ISOLATED_TEST(a_device_that_hangs_in_its_self_test_is_refused)
{
    meet_untested("hang");
    roster_session(roster_find(test_device_id()));
    setenv("WICK_DEVICE_TIMEOUT", "1", true);
    assert_refused("hung for 1 s");
}

ISOLATED_TEST(a_driver_that_crashes_as_it_loads_has_no_devices)
{
    use_fake_driver("crash_at_start");
    assert_int_equal(gpu_count(WK_OPENCL), 0);
    device_open(WK_OPENCL);
    assert_call_failed(WK_ERROR_DEVICE, "shapes do not match");
}

ISOLATED_TEST(a_wrong_library_gives_way_to_the_plain_kernel_with_one_warning)
{
    meet_untested("wrong_library");
    check_large_products(test_device(), false);
    assert_ok(take_call_status());
    assert_non_null(strstr(gpu_describe(test_device_id()).self_test, "passed without fakeBLAS"));
    assert_int_equal(device_kind(gpu_best()), gpu_count(WK_CUDA) > 0 ? WK_CUDA : WK_OPENCL);
    host_run_deferred_work();
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning, "fakeBLAS failed its self-test"));
}

ISOLATED_TEST(a_wrong_library_of_convolutions_gives_way_with_one_warning)
{
    meet_untested("wrong_convolver");
    check_large_convolutions(test_device(), false);
    assert_ok(take_call_status());
    assert_non_null(strstr(gpu_describe(test_device_id()).self_test, "passed without fakeDNN"));
    host_run_deferred_work();
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning, "own convolution, since fakeDNN failed its self-test"));
}

ISOLATED_TEST(a_convolution_that_the_library_cannot_plan_is_done_without_it)
{
    meet_untested("planless");
    assert_string_equal(gpu_describe(test_device_id()).self_test, "passed");
    assert_string_equal(gpu_describe(test_device_id()).libraries, "fakeDNN");
    check_large_convolutions(test_device(), false);
}

ISOLATED_TEST(each_wrong_fused_kernel_gives_way_to_its_twin_with_one_warning)
{
    meet_untested("wrong_fused");
    Device *device = test_device();
    assert_works(device);
    assert_non_null(strstr(gpu_describe(test_device_id()).self_test, "without a fused kernel"));
    int count = 0;
    for (Kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        bool is_checked = fused_case_of(kernel).variants > 0;
        count += gpu_of(device)->is_distrusted[kernel];
        assert_true(is_checked ? !gpu_backend.supports(device, &(Launch){kernel})
                               : !gpu_of(device)->is_distrusted[kernel]);
        check_fused(device, kernel);
        assert_ok(take_call_status());
    }
    host_run_deferred_work();
    assert_int_equal(warning_count, count);
    assert_non_null(strstr(last_warning, "the plain form of a fused kernel"));
    shell("! find \"$WICK_CACHE_DIR\" -type f -size -100c | grep -q .");
}

ISOLATED_TEST(a_kernel_that_writes_past_its_result_is_not_trusted)
{
    meet_untested("stray");
    assert_true(gpu_of(test_device())->is_distrusted[KERNEL_SOFTMAX]);
    host_run_deferred_work();
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning, "softmax (variant 0) of float32 wrote past the end"));
}

ISOLATED_TEST(a_wrong_special_program_gives_way_to_the_general_ones_with_one_warning)
{
    enum { COUNT = 1 << 19 };
    meet_untested("wrong_special");
    Tensor *large = tensor_full(INTS(COUNT), WK_FLOAT32, test_device(), real(7));
    assert_true(tensor_item(tensor_view(large, EMPTY_INTS, NULL, COUNT - 1)) == 7);
    assert_non_null(strstr(gpu_describe(test_device_id()).self_test, "without specialised"));
    host_run_deferred_work();
    assert_int_equal(warning_count, 1);
    shell("! find \"$WICK_CACHE_DIR\" -type f -size -100c | grep -q .");
}

ISOLATED_TEST(a_wrong_bundle_is_caught_by_the_self_test)
{
    meet_untested("wrong_bundle");
    assert_true(gpu_of(test_device())->specializing == SPECIALIZE_NONE);
    host_run_deferred_work();
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning, "a captured step"));
}

/* The second process would be refused if it ran the test again. */
ISOLATED_TEST(a_pass_is_remembered_but_an_interrupted_test_decides_nothing)
{
    meet_untested("none");
    pid_t first = fork_in_call();
    if (first == 0) {
        roster_session(roster_find(test_device_id()));
        host_hooks.interrupted = interrupt_always;
        device_open(test_device_id());
        assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
        host_hooks.interrupted = NULL;
        assert_works(test_device());
        _exit(EXIT_SUCCESS);
    }
    wait_for_child(first);
    use_fake_driver("wrong");
    assert_string_equal(gpu_describe(test_device_id()).self_test, "passed");
}

ISOLATED_TEST(the_best_device_is_never_a_processor_that_poses_as_one)
{
    unsetenv("WICK_MPS");
    wk_device best = gpu_best();
    assert_true(best == WK_CPU || roster_find(best)->facts.is_gpu);
    assert_int_equal(gpu_count(WK_MPS), 0);
    device_open(WK_MPS);
    assert_call_failed(WK_ERROR_DEVICE, "this is not a Mac");
    device_open(test_device_id() + 40);
    assert_call_failed(WK_ERROR_DEVICE, ":40; the last is");
}

ISOLATED_TEST(an_opencl_device_stands_in_for_a_mac_within_its_limits)
{
    setenv("WICK_MPS", "cuda:0", true);
    gpu_count(WK_MPS);
    assert_call_failed(WK_ERROR_VALUE, "WICK_MPS is \"cuda:0\"");
    setenv("WICK_MPS", "opencl:0", true);
    assert_int_equal(gpu_count(WK_MPS), 1);
    Device *mps = device_open(WK_MPS);
    assert_works(mps);
    assert_string_equal(mps->name, "mps:0");
    assert_true(mps->lacks_float64);
    assert_int_equal(gpu_best(), gpu_count(WK_CUDA) > 0 ? WK_CUDA : WK_MPS);

    tensor_new(INTS((INT64_C(2) << 30) + 1), WK_INT8, mps);
    assert_call_failed(WK_ERROR_MEMORY, "at most 2147483648 to a tensor");
    Tensor *wide = tensor_from_data((double[]){0.1, 0.2}, INTS(2), WK_FLOAT64, mps);
    run_map(FORMULA_NEG, WK_FLOAT64, wide, TENSORS(wide));
    assert_call_failed(WK_ERROR_TYPE, "mps:0 cannot compute in float64");
    tensor_contiguous(wide, WK_FLOAT32, mps);
    assert_call_failed(WK_ERROR_TYPE, "mps:0 cannot compute in float64");
    assert_true(tensor_item(tensor_view(tensor_duplicate(wide), EMPTY_INTS, NULL, 1)) == 0.2);
}

TEST(the_questions_about_devices_check_their_arguments)
{
    int64_t count;
    wk_device_info info = {.size = sizeof info};
    assert_ok(wk_device_count(WK_CPU, &count));
    assert_int_equal(count, 1);
    assert_ok(wk_get_device_info(WK_CPU, &info));
    assert_true(info.is_usable && info.memory > 0 && info.worker_pid == 0);
    assert_error(wk_device_count(7, &count), WK_ERROR_DEVICE, "7 is not a device");
    assert_error(wk_device_count(WK_CUDA, NULL), WK_ERROR_VALUE, "count is NULL");
    assert_error(wk_get_device_info(-1, &info), WK_ERROR_DEVICE, "is not a device");
    assert_error(wk_best_device(NULL), WK_ERROR_VALUE, "device is NULL");
    wk_device best, named;
    assert_ok(wk_best_device(&best));
    assert_ok(wk_device_parse("auto", &named));
    assert_int_equal(named, best);
    wk_bool allows = true;
    assert_ok(wk_get_allow_tf32(&allows));
    assert_false(allows);
}
