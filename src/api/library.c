/* Connecting the back ends to the layers below them. */
#include "api/library.h"

#include "check/self_test.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"

void library_enter(Call *call, const char *name)
{
    call_begin(call, name);
    if (cpu_device.backend)
        return;
    device_register(WK_CPU, &cpu_backend);
    gpu_register((SelfTest){check_primitives, check_large_products, check_large_convolutions,
                            check_special_programs, check_fused});
}
