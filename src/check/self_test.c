/* Which cases the self-test runs. */
#include "check/self_test.h"

#include "check/cases.h"
#include "check/fused_cases.h"
#include "check/images.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

static void check_faults(Device *device)
{
    Tensor *table = tensor_full(INTS(3), WK_INT64, device, integer(1));
    Tensor *out = tensor_new(NO_INTS, WK_INT64, device);
    run_gather(out, table, TENSORS(integer(3)), FAULT_INDEX);
    tensor_item(out);
    if (current_call->failure.status == WK_ERROR_INDEX)
        error_take();
    else
        fail(WK_ERROR_DEVICE, "an index out of range was not reported");
}

/* The other dtypes differ only in how they are loaded and stored, which copies show. */
void check_primitives(Device *device, bool has_float64)
{
    static const DType dtypes[] = {WK_FLOAT32, WK_INT64, WK_FLOAT16, WK_FLOAT64};
    for (int i = 0; i < COUNT_OF(dtypes) - !has_float64; i++)
        cases_run(device, dtypes[i], has_float64, (uint64_t)i);
    trial_run(large_product_case, device, WK_FLOAT32, 0, 0);
    check_faults(device);
}

void check_large_products(Device *device, bool has_float64)
{
    for (DType dtype = WK_FLOAT16; dtype <= (has_float64 ? WK_FLOAT64 : WK_FLOAT32); dtype++) {
        for (int variant = 0; variant < LARGE_PRODUCT_VARIANTS && !failed(); variant++)
            trial_run(large_product_case, device, dtype, variant, (uint64_t)variant);
    }
}

void check_large_convolutions(Device *device, bool has_float64 UNUSED)
{
    for (DType dtype = WK_FLOAT16; dtype <= WK_FLOAT32 && !failed(); dtype++)
        trial_run(large_convolution_case, device, dtype, 0, dtype);
}

/* More elements than a group takes in one batch, in rows that one pass can scan and sort. */
static void special_case(Trial *trial)
{
    primitive_of_size(trial, 83, 15);
}

void check_special_programs(Device *device, bool has_float64 UNUSED)
{
    for (int kernel = KERNEL_COPY; kernel <= KERNEL_RANDOM && !failed(); kernel++)
        trial_run(special_case, device, WK_FLOAT32, kernel, (uint64_t)kernel);
    if (!failed())
        trial_run(bundle_case, device, WK_FLOAT32, 0, 0);
}

void check_fused(Device *device, Kernel kernel)
{
    FusedCase fused = fused_case_of(kernel);
    for (int variant = 0; variant < fused.variants && !failed(); variant++)
        trial_run(fused.run, device, WK_FLOAT32, variant, (uint64_t)variant);
}
