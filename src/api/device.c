/* The functions of <wick/device.h>. */
#include <wick/device.h>

#include "api/api.h"
#include "base/memory.h"
#include "gpu/gpu.h"
#include "tensor/recorder.h"

/* Whether it is a sound device of a kind other than the CPU's. */
static bool take_gpu(wk_device device)
{
    if (!device_kind_name(device))
        return fail(WK_ERROR_DEVICE, "%" PRId64 " is not a device; use one such as WK_CUDA",
                    device);
    return !failed() && device_kind(device) != WK_CPU;
}

wk_status wk_device_count(wk_device kind, int64_t *count)
{
    Call call;
    library_enter(&call, "device_count");
    take_pointer(count, "count");
    int found = take_gpu(kind) ? gpu_count(device_kind(kind)) : 1;
    if (!failed())
        *count = found;
    return leave(&call);
}

wk_status wk_best_device(wk_device *device)
{
    Call call;
    library_enter(&call, "best_device");
    wk_device best = take_pointer(device, "device") ? gpu_best() : 0;
    if (!failed())
        *device = best;
    return leave(&call);
}

static wk_device_info describe_cpu(void)
{
    wk_memory_usage usage = memory_usage();
    return (wk_device_info){.name = "cpu",
                            .driver = "wick " WK_VERSION,
                            .self_test = "",
                            .libraries = "",
                            .is_usable = true,
                            .has_float64 = true,
                            .memory = usage.limit,
                            .memory_in_use = usage.in_use,
                            .memory_peak = usage.peak,
                            .memory_cached = usage.cached};
}

wk_status wk_get_device_info(wk_device device, wk_device_info *info)
{
    Call call;
    library_enter(&call, "get_device_info");
    take_pointer(info, "info");
    wk_device_info found = take_gpu(device) ? gpu_describe(device) : describe_cpu();
    give_struct(info, &found, sizeof found, "info");
    return leave(&call);
}

wk_status wk_device_empty_cache(wk_device device)
{
    Call call;
    library_enter(&call, "device_empty_cache");
    Device *opened = device_open(device);
    if (opened != &cpu_device)
        gpu_empty_cache(opened);
    else if (!failed())
        memory_empty_cache();
    return leave(&call);
}

static wk_status set_switch(const char *name, bool *state, wk_bool allow)
{
    Call call;
    library_enter(&call, name);
    if (*state != (allow != 0))
        recordings_expire();
    *state = allow != 0;
    return leave(&call);
}

static wk_status get_switch(const char *name, const bool *state, wk_bool *allow)
{
    Call call;
    library_enter(&call, name);
    if (take_pointer(allow, "allow"))
        *allow = *state;
    return leave(&call);
}

wk_status wk_set_allow_tf32(wk_bool allow)
{
    return set_switch("set_allow_tf32", &gpu_allows_tf32, allow);
}

wk_status wk_get_allow_tf32(wk_bool *allow)
{
    return get_switch("get_allow_tf32", &gpu_allows_tf32, allow);
}

wk_status wk_set_allow_convolution_tf32(wk_bool allow)
{
    return set_switch("set_allow_convolution_tf32", &gpu_allows_convolution_tf32, allow);
}

wk_status wk_get_allow_convolution_tf32(wk_bool *allow)
{
    return get_switch("get_allow_convolution_tf32", &gpu_allows_convolution_tf32, allow);
}
