/* The driver's own link, with this process as its only rank. tests/dist has several, on a fake. */
#include "fixture.h"
#include "gpu/link.h"
#include "support/kernels.h"

/* With one rank a collective changes nothing, whatever is queued before and after it. */
static void check_collective(DType dtype, CollectiveKind kind)
{
    Tensor *values = random_strided(INTS(100003), dtype, -9, 9);
    Tensor *whole = tensor_contiguous(values, dtype, test_device());
    Tensor *part = tensor_view(whole, INTS(100000), (int64_t[]){1}, 2);
    run_map(FORMULA_NEG, dtype, whole, TENSORS(whole));
    gpu_link_collect(part, kind, 0);
    gpu_link_merge(part);
    run_map(FORMULA_NEG, dtype, whole, TENSORS(whole));
    assert_same_bits(tensor_contiguous(whole, dtype, &cpu_device), values);
}

ISOLATED_TEST(a_link_of_one_works_or_is_refused)
{
    Tensor *probe = filled(test_device(), 1);
    Invitation invitation;
    if (!gpu_link_prepare(probe, &invitation)) {
        bool is_cuda = device_kind(test_device_id()) == WK_CUDA;
        assert_call_failed(WK_ERROR_DEVICE, is_cuda ? "NCCL is not installed" : "cannot link");
        print_message("%s\n", wk_error_message());
        assert_false(gpu_is_linked(probe));
        assert_works(test_device());
        return;
    }
    gpu_link_join(probe, &invitation, 0, 1);
    assert_ok(take_call_status());
    assert_true(gpu_is_linked(probe));
    for (DType dtype = WK_FLOAT16; dtype <= WK_FLOAT64; dtype++) {
        for (int kind = COLLECTIVE_SUM; kind <= COLLECTIVE_BROADCAST; kind++)
            check_collective(dtype, (CollectiveKind)kind);
    }
}
