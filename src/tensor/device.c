/* Device names, and which back end serves each kind. */
#include "tensor/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { KIND_SHIFT = 16, LAST_INDEX = (1 << KIND_SHIFT) - 1 };

static const char *const kind_names[] = {NULL, "cpu", "cuda", "opencl", "mps"};
static const Backend *backends[COUNT_OF(kind_names)];

Device cpu_device = {.id = WK_CPU, .name = "cpu"};

void device_register(wk_device kind, const Backend *backend)
{
    if (kind == WK_CPU)
        cpu_device.backend = backend;
    backends[kind >> KIND_SHIFT] = backend;
}

void device_init(Device *device, const Backend *backend, wk_device id)
{
    *device = (Device){.backend = backend, .id = id};
    snprintf(device->name, sizeof device->name, "%s:%d", device_kind_name(id),
             (int)(id & LAST_INDEX));
}

const char *device_kind_name(wk_device id)
{
    return id > 0 && id >> KIND_SHIFT < COUNT_OF(kind_names) ? kind_names[id >> KIND_SHIFT] : NULL;
}

Device *device_open(wk_device id)
{
    Device *device = NULL;
    if (failed() || device_kind(id) == WK_CPU)
        return &cpu_device;
    if (!device_kind_name(id))
        fail(WK_ERROR_DEVICE, "%" PRId64 " is not a device; use WK_CPU or wk_device_parse", id);
    else if (!backends[id >> KIND_SHIFT])
        fail(WK_ERROR_DEVICE, "this version of wick cannot use %s devices; use the cpu",
             device_kind_name(id));
    else
        device = backends[id >> KIND_SHIFT]->open(id);
    return device ? device : &cpu_device;
}

wk_device device_parse(const char *name)
{
    size_t length = strcspn(name, ":");
    const char *digits = name[length] ? name + length + 1 : "0";
    bool is_number = digits[0] && digits[strspn(digits, "0123456789")] == '\0';
    int64_t index = is_number ? strtoll(digits, NULL, 10) : INT64_MAX;
    for (int kind = 1; kind < COUNT_OF(kind_names) && index <= LAST_INDEX; kind++) {
        if (strlen(kind_names[kind]) == length && strncmp(name, kind_names[kind], length) == 0)
            return ((wk_device)kind << KIND_SHIFT) + index;
    }
    fail(
        WK_ERROR_DEVICE,
        "\"%s\" is not a device; use cpu, cuda, opencl or mps, with an optional index as in cuda:0",
        name);
    return 0;
}
