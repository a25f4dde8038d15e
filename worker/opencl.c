/* The OpenCL 1.2 driver, through the system's loader or, on macOS, its framework. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"
#include "gpu/kernels/arguments.h"

#ifdef __APPLE__
#define LIBRARY "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#else
#define LIBRARY "libOpenCL.so.1"
#endif

/* The specification's numbers and functions. Every kind of object is a pointer. */
enum {
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_ADDRESS_BITS = 0x100D,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_NAME = 0x102B,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_VERSION = 0x102F,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    CL_CONTEXT_PLATFORM = 0x1084,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3
};
#define CL_DEVICE_TYPE_ALL UINT64_C(0xFFFFFFFF)

/* clang-format off */
#define FUNCTIONS(X) \
    X(int, clGetPlatformIDs, (unsigned, void **, unsigned *)) \
    X(int, clGetPlatformInfo, (void *, unsigned, size_t, void *, size_t *)) \
    X(int, clGetDeviceIDs, (void *, uint64_t, unsigned, void **, unsigned *)) \
    X(int, clGetDeviceInfo, (void *, unsigned, size_t, void *, size_t *)) \
    X(void *, clCreateContext, (const intptr_t *, unsigned, void **, Notify *, void *, int *)) \
    X(void *, clCreateCommandQueue, (void *, void *, uint64_t, int *)) \
    X(void *, clCreateBuffer, (void *, uint64_t, size_t, void *, int *)) \
    X(int, clReleaseMemObject, (void *)) \
    X(int, clEnqueueFillBuffer, (void *, void *, const void *, size_t, size_t, size_t, EVENTS)) \
    X(int, clEnqueueWriteBuffer, (void *, void *, unsigned, size_t, size_t, const void *, EVENTS)) \
    X(int, clEnqueueReadBuffer, (void *, void *, unsigned, size_t, size_t, void *, EVENTS)) \
    X(void *, clCreateProgramWithSource, (void *, unsigned, const char **, size_t *, int *)) \
    X(void *, clCreateProgramWithBinary, (void *, unsigned, void **, size_t *, void **, int *, int *)) \
    X(int, clBuildProgram, (void *, unsigned, void **, const char *, void *, void *)) \
    X(int, clGetProgramBuildInfo, (void *, void *, unsigned, size_t, void *, size_t *)) \
    X(int, clGetProgramInfo, (void *, unsigned, size_t, void *, size_t *)) \
    X(int, clReleaseProgram, (void *)) \
    X(void *, clCreateKernel, (void *, const char *, int *)) \
    X(int, clReleaseKernel, (void *)) \
    X(int, clGetKernelWorkGroupInfo, (void *, void *, unsigned, size_t, void *, size_t *)) \
    X(int, clSetKernelArg, (void *, unsigned, size_t, const void *)) \
    X(int, clEnqueueNDRangeKernel, (void *, void *, unsigned, size_t *, size_t *, size_t *, EVENTS)) \
    X(int, clGetEventInfo, (void *, unsigned, size_t, void *, size_t *)) \
    X(int, clReleaseEvent, (void *)) \
    X(int, clFlush, (void *)) \
    X(int, clFinish, (void *))
/* clang-format on */
#define EVENTS unsigned, void *, void *
#define NO_EVENTS 0, NULL, NULL
typedef void Notify(const char *message, const void *details, size_t bytes, void *context);
FUNCTIONS(DECLARE_IMPORT)

enum {
    MOST_DEVICES = 32,
    MAC_LOCAL_BYTES = 32 << 10,
    MOST_QUEUED = 512 /* a driver's queue has no end, and the host must see progress */
};

static void *devices[MOST_DEVICES];
static void *device, *context, *queue;
static const char *build_options;
static void *events[MOST_QUEUED]; /* of the kernels that are queued */
static int queued;

static bool succeeded(int status, const char *function)
{
    return status == 0 || complain("%s failed with OpenCL error %d", function, status);
}

#define CALL(function, ...) succeeded(function(__VA_ARGS__), #function)

static int start(void)
{
    /* PoCL would compile each kernel again for each size of grid, and hide divisions by zero. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", false);
    setenv("POCL_SIGFPE_HANDLER", "0", false);

    static const Import imports[] = {FUNCTIONS(LIST_IMPORT)};
    void *library = dlopen(LIBRARY, RTLD_NOW), *platforms[MOST_DEVICES];
    if (!library)
        return complain("OpenCL is not installed (%s)", dlerror());
    if (!import_functions(library, imports, COUNT_OF(imports)))
        return 0;
    unsigned platform_count = 0;
    int64_t count = 0;
    clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count);
    for (int i = 0; i < min_int(platform_count, MOST_DEVICES) && count < MOST_DEVICES; i++) {
        unsigned room = (unsigned)(MOST_DEVICES - count), found;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + count, &found) == 0)
            count += min_int(found, room);
    }
    return count > 0 ? (int)count : complain("no OpenCL driver that is installed has a device");
}

/* A property of up to 64 bits, or 0 if the device has no such thing. */
static int64_t property(void *id, unsigned name)
{
    int64_t number = 0;
    clGetDeviceInfo(id, name, sizeof number, &number, NULL);
    return number;
}

static bool describe(int index, DeviceFacts *facts)
{
    void *id = devices[index], *platform;
    char name[1024], vendor[1024], version[1024];
    if (!CALL(clGetDeviceInfo, id, CL_DEVICE_NAME, sizeof name, name, NULL) ||
        !CALL(clGetDeviceInfo, id, CL_DRIVER_VERSION, sizeof version, version, NULL) ||
        !CALL(clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) ||
        !CALL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof vendor, vendor, NULL))
        return false;
    snprintf(facts->name, sizeof facts->name, "%.95s", name);
    snprintf(facts->driver, sizeof facts->driver, "%.44s %.50s", vendor, version);
    facts->memory = property(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    facts->largest_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    facts->most_groups =
        property(id, CL_DEVICE_ADDRESS_BITS) == 32 ? UINT32_MAX / GROUP_SIZE : INT32_MAX;
    facts->is_gpu = property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    facts->has_float64 = property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    return true;
}

/* These become the driver's last words, should it die. */
static void print_notice(const char *message, const void *details UNUSED, size_t bytes UNUSED,
                         void *unused UNUSED)
{
    fprintf(stderr, "%s\n", message);
}

/* The loader has every function, whether or not the device's driver does. */
static bool is_new_enough(void)
{
    static const char oldest[] = "OpenCL 1.2";
    char version[1024];
    return CALL(clGetDeviceInfo, device, CL_DEVICE_VERSION, sizeof version, version, NULL) &&
           (strcmp(version, oldest) >= 0 ||
            complain("it has %.100s, but wick needs %s or later", version, oldest));
}

static bool open_device(int index, DeviceFacts *facts UNUSED)
{
    int status;
    device = devices[index];
    if (!is_new_enough())
        return false;
    build_options =
        property(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
            ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
            : "-cl-std=CL1.2 -w";
    intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)property(device, CL_DEVICE_PLATFORM),
                             0};
    context = clCreateContext(properties, 1, &device, print_notice, NULL, &status);
    if (!succeeded(status, "clCreateContext"))
        return false;
    queue = clCreateCommandQueue(context, device, 0, &status);
    return succeeded(status, "clCreateCommandQueue");
}

/* Only its event tells of a kernel that was cut short, as by a display's watchdog: the queue may go
 * on as if it had run. */
static bool wait_until_idle(void)
{
    bool is_sound = CALL(clFinish, queue);
    for (int i = 0; i < queued && is_sound; i++) {
        int status;
        is_sound = CALL(clGetEventInfo, events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                        &status, NULL) &&
                   succeeded(status < 0 ? status : 0, "a kernel") &&
                   CALL(clReleaseEvent, events[i]);
    }
    queued = 0;
    return is_sound;
}

/* Drivers put off finding the memory until it is first touched, when a refusal would be fatal. */
static void *allocate(int64_t bytes)
{
    int status;
    void *buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, (size_t)bytes, NULL, &status);
    if (!succeeded(status, "clCreateBuffer"))
        return NULL;
    if (CALL(clEnqueueFillBuffer, queue, buffer, "", 1, 0, 1, NO_EVENTS))
        return buffer;
    clReleaseMemObject(buffer);
    return NULL;
}

/* The memory is free only when the work that uses it is done. */
static bool release(void *buffer)
{
    return wait_until_idle() && CALL(clReleaseMemObject, buffer);
}

static bool write_buffer(void *buffer, int64_t offset, const void *data, int64_t bytes)
{
    return CALL(clEnqueueWriteBuffer, queue, buffer, true, offset, bytes, data, NO_EVENTS);
}

static bool read_buffer(void *buffer, int64_t offset, void *data, int64_t bytes)
{
    return CALL(clEnqueueReadBuffer, queue, buffer, true, offset, bytes, data, NO_EVENTS) &&
           wait_until_idle();
}

static void complain_of_build(void *program, int status)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    complain("OpenCL error %d: %s", status, log ? log : "");
    free(log);
}

/* It is held to a Mac's local memory on every device. */
static bool can_launch(void *kernel)
{
    uint64_t local_bytes;
    size_t most_items;
    return CALL(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE,
                sizeof local_bytes, &local_bytes, NULL) &&
           CALL(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE,
                sizeof most_items, &most_items, NULL) &&
           (local_bytes <= MAC_LOCAL_BYTES ||
            complain("it needs %" PRIu64 " bytes of local memory", local_bytes)) &&
           (most_items >= GROUP_SIZE ||
            complain("it needs groups of %d items, but may have only %zu", GROUP_SIZE, most_items));
}

/* The kernel keeps its program. */
static void *build(void *program)
{
    int status = clBuildProgram(program, 1, &device, build_options, NULL, NULL);
    void *kernel = status == 0 ? clCreateKernel(program, "run", &status) : NULL;
    if (!kernel) {
        complain_of_build(program, status);
        return NULL;
    }
    if (can_launch(kernel))
        return kernel;
    clReleaseKernel(kernel);
    return NULL;
}

static Binary binary_of(void *program)
{
    Binary binary = {0};
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.bytes, &binary.bytes, NULL);
    binary.data = binary.bytes > 0 ? malloc(binary.bytes) : NULL;
    if (binary.data &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.data, &binary.data, NULL) == 0)
        return binary;
    free(binary.data);
    return (Binary){0};
}

static void *compile(const char *source, Binary *binary)
{
    int status;
    void *program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    if (!succeeded(status, "clCreateProgramWithSource"))
        return NULL;
    void *kernel = build(program);
    if (kernel)
        *binary = binary_of(program);
    clReleaseProgram(program);
    return kernel;
}

static void *load(Binary binary)
{
    int status;
    void *program =
        clCreateProgramWithBinary(context, 1, &device, &binary.bytes, &binary.data, NULL, &status);
    if (!succeeded(status, "clCreateProgramWithBinary"))
        return NULL;
    void *kernel = build(program);
    clReleaseProgram(program);
    return kernel;
}

static bool launch(void *kernel, const Command *command, void *const *buffers,
                   const void *arguments)
{
    for (int i = 0; i < command->buffer_count; i++) {
        if (!CALL(clSetKernelArg, kernel, i, sizeof buffers[i], &buffers[i]))
            return false;
    }
    size_t group = GROUP_SIZE, items = group * (size_t)command->count;
    return CALL(clSetKernelArg, kernel, command->buffer_count, command->payload_bytes, arguments) &&
           CALL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &items, &group, 0, NULL,
                &events[queued]) &&
           (++queued < MOST_QUEUED || wait_until_idle());
}

static void flush(void)
{
    if (queue)
        clFlush(queue);
}

const Driver opencl_driver = {.start = start,
                              .describe = describe,
                              .open = open_device,
                              .allocate = allocate,
                              .release = release,
                              .write = write_buffer,
                              .read = read_buffer,
                              .compile = compile,
                              .load = load,
                              .launch = launch,
                              .flush = flush,
                              .wait = wait_until_idle};
