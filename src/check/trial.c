/* Making a trial's tensors, and judging its results. */
#include "check/trial.h"

#include <float.h>
#include <math.h>

#include "check/fences.h"
#include "gpu/gpu.h"
#include "tensor/transfer.h"

/* OpenCL allows its functions 16 units in the last place, and a formula may use several. */
enum { ULPS_PER_ROUNDING = 64 };

/* In [0, 1), from the top bits of a linear congruential generator. */
static double next_fraction(Trial *trial)
{
    trial->state = trial->state * UINT64_C(6364136223846793005) + 1;
    return (double)(trial->state >> 11) * 0x1p-53;
}

int64_t trial_pick(Trial *trial, int64_t low, int64_t high)
{
    return low + (int64_t)(next_fraction(trial) * (double)(high - low + 1));
}

static Tensor *random_values(Trial *trial, int64_t count, DType dtype, Range range)
{
    Tensor *values = tensor_new(INTS(count), dtype, &cpu_device);
    for (int64_t i = 0; i < count && !failed(); i++) {
        double value = range.low + next_fraction(trial) * (range.high - range.low);
        value = dtype_is_float(dtype) ? value : floor(value);
        value = range.has_either_sign && trial_pick(trial, 0, 1) ? -value : value;
        element_convert(values->storage->data + i * dtype_size(dtype), dtype, &value, WK_FLOAT64);
    }
    return tensor_contiguous(values, dtype, trial->device);
}

Tensor *trial_input(Trial *trial, Ints shape, DType dtype, Range range)
{
    int64_t strides[MAX_DIMS], offset = trial_pick(trial, 0, 3), span = trial_pick(trial, 1, 2);
    int64_t innermost = trial_pick(trial, 0, max_int(shape.count - 1, 0));
    for (int64_t i = shape.count; i > 0; i--) {
        int64_t dim = (innermost + i) % shape.count;
        strides[dim] = span;
        span = span * shape.at[dim] + trial_pick(trial, 0, 1);
    }
    return tensor_view(random_values(trial, offset + span + 1, dtype, range), shape, strides,
                       offset);
}

Tensor *trial_watch(Trial *trial, Tensor *tensor)
{
    int64_t count = tensor->storage->bytes / dtype_size(tensor->dtype);
    trial->results[trial->result_count++] = tensor_view(tensor, INTS(count), (int64_t[]){1}, 0);
    return tensor;
}

Tensor *trial_output(Trial *trial, Ints shape, DType dtype)
{
    return trial_watch(trial, trial_input(trial, shape, dtype, (Range){0, 100}));
}

void trial_submit(Trial *trial, const Launch *launch)
{
    if (launch_is_supported(launch))
        launch_submit(launch);
    else
        trial->result_count = 0;
}

static bool elements_match(const void *got, const void *expected, DType dtype, double tolerance,
                           double unit)
{
    if (!dtype_is_float(dtype))
        return element_as_integer(got, dtype) == element_as_integer(expected, dtype);
    double a = element_as_real(got, dtype), b = element_as_real(expected, dtype);
    return a == b || (isnan(a) && isnan(b)) ||
           (isfinite(b) && fabs(a - b) <= tolerance * (unit + fabs(b)));
}

/* Rounding errors add up like a random walk, and can then tip the rounding to a narrow dtype. */
static void compare(const Trial *trial, Tensor *result, const Tensor *expected)
{
    DType dtype = expected->dtype;
    double tolerance = ULPS_PER_ROUNDING * sqrt((double)trial->roundings) *
                           dtype_epsilon(dtype_for_arithmetic(dtype)) +
                       (trial->roundings > 0 ? dtype_epsilon(dtype) : 0);
    int digits = dtype == WK_FLOAT64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    const Tensor *got = tensor_contiguous(result, dtype, &cpu_device);
    for (int64_t i = 0; i < expected->numel && !failed(); i++) {
        const char *a = got->storage->data + i * dtype_size(dtype);
        const char *b = expected->storage->data + i * dtype_size(dtype);
        if (!elements_match(a, b, dtype, tolerance, trial->unit))
            fail(WK_ERROR_DEVICE, "%s (variant %d) of %s gave %.*g where the cpu gives %.*g",
                 trial->name, trial->variant, dtype_name(trial->dtype), digits,
                 element_as_real(a, dtype), digits, element_as_real(b, dtype));
    }
}

static void run_beside_cpu(Case *run, Trial got)
{
    Trial expected = got;
    expected.device = &cpu_device;
    run(&expected);
    if (got.dtype ==
        WK_FLOAT32) /* they take time, and a kernel's bounds are the same in every dtype */
        fences_begin(got.device);
    run(&got);
    if (!fences_end(got.device))
        fail(WK_ERROR_DEVICE, "%s (variant %d) of %s wrote past the end of its memory", got.name,
             got.variant, dtype_name(got.dtype));
    for (int i = 0; i < got.result_count && !failed(); i++)
        compare(&expected, got.results[i], expected.results[i]);
}

void trial_run(Case *run, Device *device, DType dtype, int variant, uint64_t seed)
{
    int64_t mark = temporaries_mark();
    Trial trial = {device, dtype, variant, (seed + 1) * UINT64_C(0x9E3779B97F4A7C15), .unit = 1};
    if (gpu_is_rehearsing(device))
        run(&trial);
    else
        run_beside_cpu(run, trial);
    temporaries_release(mark);
}
