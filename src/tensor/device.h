/* Devices, and the table of functions that a back end provides for them. */
#ifndef WICK_TENSOR_DEVICE_H
#define WICK_TENSOR_DEVICE_H

#include <wick/tensor.h>

#include "base/common.h"

typedef struct Device Device;
typedef struct Launch Launch;
typedef struct Object Object;
typedef struct Storage Storage;
struct Step;

/* Each function runs inside a call that has not failed, and reports trouble by failing it. */
typedef struct Backend {
    /* The device with this kind and index, ready for use and never freed, or NULL. */
    Device *(*open)(wk_device id);

    /* Whether it has the kernel for this launch. Asked only of fused kernels. */
    bool (*supports)(Device *device, const Launch *launch);

    /* Runs a launch, or queues it behind the earlier ones. */
    void (*run)(Device *device, const Launch *launch);

    /* The same for several in turn, which it may join into fewer kernels. May be NULL. */
    void (*run_all)(Device *device, const Launch *const *launches, int64_t count);

    /* The host's memory needs none of the rest. `allocate` sets the storage's token. `free` must
     * not fail or give up the lock, and may run in a failed call. `read` and `wait` wait for the
     * queue, and report any fault in it. Offsets are in bytes. */
    bool (*allocate)(Storage *storage);
    void (*free)(Storage *storage);
    void (*write)(Storage *storage, int64_t offset, const void *data, int64_t bytes);
    void (*read)(Storage *storage, int64_t offset, void *data, int64_t bytes);
    void (*wait)(Device *device);

    /* These two are optional. `new_graph` runs nothing, and gives an object that the call holds, or
     * NULL to decline. `run_graph` then does what running those steps would. Their storages outlive
     * the graph, and other threads may use it only in turn. */
    Object *(*new_graph)(Device *device, const struct Step *steps, int64_t count);
    void (*run_graph)(Object *graph);
} Backend;

/* A back end's own record of a device begins with this. */
struct Device {
    const Backend *backend;
    wk_device id;
    char name[16]; /* "cpu", "cuda:0" */
    bool lacks_float64;
};

extern Device cpu_device;

static inline wk_device device_kind(wk_device id)
{
    return id & ~INT64_C(0xFFFF);
}

/* Makes `backend` serve every device of a kind such as WK_OPENCL. */
void device_register(wk_device kind, const Backend *backend);

/* Fills in a back end's record of the device `id`. */
void device_init(Device *device, const Backend *backend, wk_device id);

/* The device `id`. If there is none, fails and gives the CPU. */
Device *device_open(wk_device id);

/* "cuda" and so on, or NULL. Needs no lock. */
const char *device_kind_name(wk_device id);

/* Reads "cuda:1". If it cannot, fails and gives 0. */
wk_device device_parse(const char *name);

#endif
