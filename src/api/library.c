/* Connecting the back ends to the layers below them. */
#include "api/library.h"

#include "cpu/cpu.h"

void library_enter(Call *call, const char *name)
{
    call_begin(call, name);
    if (cpu_device.backend)
        return;
    device_register(WK_CPU, &cpu_backend);
}
