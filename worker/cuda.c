/* The CUDA driver, through NVIDIA's driver API. All work goes to one stream. */
#include <dlfcn.h>
#include <stdio.h>

#include "gpu/kernels/arguments.h"
#include "nvidia.h"

/* The API's numbers and functions. A device's address is as wide as a pointer. */
enum { CU_MULTIPROCESSORS = 16, CU_CAPABILITY_MAJOR = 75, CU_CAPABILITY_MINOR = 76 };
enum { CU_STREAM_NON_BLOCKING = 1, CU_STREAM_CAPTURE_RELAXED = 2, CU_EVENT_DISABLE_TIMING = 2 };
#define CU_LAUNCH_PARAMETERS ((void *)1)
#define CU_LAUNCH_PARAMETER_BYTES ((void *)2)

/* clang-format off */
#define FUNCTIONS(X) \
    X(int, cuInit, (unsigned)) \
    X(int, cuGetErrorString, (int, const char **)) \
    X(int, cuDriverGetVersion, (int *)) \
    X(int, cuDeviceGetCount, (int *)) \
    X(int, cuDeviceGet, (int *, int)) \
    X(int, cuDeviceGetName, (char *, int, int)) \
    X(int, cuDeviceTotalMem_v2, (size_t *, int)) \
    X(int, cuDeviceGetAttribute, (int *, int, int)) \
    X(int, cuDevicePrimaryCtxRetain, (void **, int)) \
    X(int, cuCtxSetCurrent, (void *)) \
    X(int, cuStreamCreate, (void **, unsigned)) \
    X(int, cuStreamSynchronize, (void *)) \
    X(int, cuEventCreate, (void **, unsigned)) \
    X(int, cuEventRecord, (void *, void *)) \
    X(int, cuEventSynchronize, (void *)) \
    X(int, cuStreamBeginCapture_v2, (void *, int)) \
    X(int, cuStreamEndCapture, (void *, void **)) \
    X(int, cuGraphInstantiateWithFlags, (void **, void *, uint64_t)) \
    X(int, cuGraphDestroy, (void *)) \
    X(int, cuGraphLaunch, (void *, void *)) \
    X(int, cuGraphExecDestroy, (void *)) \
    X(int, cuMemAlloc_v2, (void **, size_t)) \
    X(int, cuMemAllocHost_v2, (void **, size_t)) \
    X(int, cuMemHostRegister_v2, (void *, size_t, unsigned)) \
    X(int, cuMemFree_v2, (void *)) \
    X(int, cuMemcpyHtoDAsync_v2, (void *, const void *, size_t, void *)) \
    X(int, cuMemcpyDtoHAsync_v2, (void *, void *, size_t, void *)) \
    X(int, cuModuleLoadData, (void **, const void *)) \
    X(int, cuModuleGetFunction, (void **, void *, const char *)) \
    X(int, cuLaunchKernel, (void *, SIZES, SIZES, unsigned, void *, const void **, void **))
/* clang-format on */
#define SIZES unsigned, unsigned, unsigned
FUNCTIONS(DECLARE_IMPORT)

static int driver_version, compiler_version, capability;
static void *stream, *workspace;
static bool is_capturing;

/* A queued copy may read its source at any time until it is done, and the ring cannot wait for
 * that. So the bytes are first put on one of these page-locked trays, which take turns. */
enum { TRAY_COUNT = 4, TRAY_BYTES = MOST_PAYLOAD_BYTES, TRAY_ALIGNMENT = 256 };
static struct Tray {
    void *bytes;
    void *emptied; /* an event, after the last copy from it */
} trays[TRAY_COUNT];

void *cuda_stream(void)
{
    return stream;
}

bool cuda_succeeded(int status, const char *function)
{
    const char *text = NULL;
    if (status != 0)
        cuGetErrorString(status, &text);
    return status == 0 ||
           complain("%s failed with CUDA error %d: %s", function, status, text ? text : "unknown");
}

#define CALL(function, ...) cuda_succeeded(function(__VA_ARGS__), #function)

static int start(void)
{
    static const Import imports[] = {FUNCTIONS(LIST_IMPORT)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return complain("NVIDIA's driver is not installed (%s)", dlerror());
    int count = 0;
    if (!import_functions(library, imports, COUNT_OF(imports)) || !CALL(cuInit, 0) ||
        !CALL(cuDriverGetVersion, &driver_version) || !CALL(cuDeviceGetCount, &count))
        return 0;
    if (count == 0)
        return complain("NVIDIA's driver lists no device");
    compiler_version = nvrtc_start(driver_version / 1000);
    return compiler_version > 0 ? count : 0;
}

static bool describe(int index, DeviceFacts *facts)
{
    int device, major, minor;
    size_t memory;
    if (!CALL(cuDeviceGet, &device, index) || !CALL(cuDeviceTotalMem_v2, &memory, device) ||
        !CALL(cuDeviceGetName, facts->name, sizeof facts->name - 1, device) ||
        !CALL(cuDeviceGetAttribute, &major, CU_CAPABILITY_MAJOR, device) ||
        !CALL(cuDeviceGetAttribute, &minor, CU_CAPABILITY_MINOR, device) ||
        !CALL(cuDeviceGetAttribute, &facts->multiprocessors, CU_MULTIPROCESSORS, device))
        return false;
    facts->capability = 10 * major + minor;
    snprintf(facts->driver, sizeof facts->driver, "CUDA %d.%d, NVRTC %d.%d", driver_version / 1000,
             driver_version % 1000 / 10, compiler_version / 1000, compiler_version % 1000 / 10);
    facts->memory = facts->largest_buffer = (int64_t)memory;
    facts->most_groups = INT32_MAX;
    facts->is_gpu = facts->has_float64 = facts->has_long_arguments = true;
    facts->has_sturdy_barriers = true;
    return true;
}

static void *allocate(int64_t bytes)
{
    void *buffer;
    return CALL(cuMemAlloc_v2, &buffer, (size_t)bytes) ? buffer : NULL;
}

static bool open_device(int index, DeviceFacts *facts)
{
    int device;
    void *context;
    if (!CALL(cuDeviceGet, &device, index) || !CALL(cuDevicePrimaryCtxRetain, &context, device) ||
        !CALL(cuCtxSetCurrent, context) || !CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
        return false;
    for (struct Tray *tray = trays; tray < trays + TRAY_COUNT; tray++) {
        if (!CALL(cuMemAllocHost_v2, &tray->bytes, TRAY_BYTES) ||
            !CALL(cuEventCreate, &tray->emptied, CU_EVENT_DISABLE_TIMING))
            return false;
    }
    capability = facts->capability;
    cublas_start(driver_version / 1000, facts);
    cudnn_start(facts);
    workspace = facts->library[0] ? allocate(CUBLAS_WORKSPACE_BYTES) : NULL;
    return workspace || !facts->library[0];
}

/* If it is refused, reads are only slower. */
static void expect_reads(void *data, size_t bytes)
{
    cuMemHostRegister_v2(data, bytes, 0);
}

static bool wait_until_idle(void)
{
    return nccl_watch_stream() && CALL(cuStreamSynchronize, stream);
}

static bool release(void *buffer)
{
    return wait_until_idle() && CALL(cuMemFree_v2, buffer);
}

static bool write_buffer(void *buffer, int64_t offset, const void *data, int64_t bytes)
{
    static int64_t turn, used;
    if (used + bytes > TRAY_BYTES) {
        if (!CALL(cuEventRecord, trays[turn].emptied, stream))
            return false;
        turn = (turn + 1) % TRAY_COUNT;
        used = 0;
        if (!CALL(cuEventSynchronize, trays[turn].emptied))
            return false;
    }
    void *copy = memcpy((char *)trays[turn].bytes + used, data, (size_t)bytes);
    used += round_up(bytes, TRAY_ALIGNMENT);
    return CALL(cuMemcpyHtoDAsync_v2, (char *)buffer + offset, copy, (size_t)bytes, stream);
}

static bool read_buffer(void *buffer, int64_t offset, void *data, int64_t bytes)
{
    return CALL(cuMemcpyDtoHAsync_v2, data, (char *)buffer + offset, (size_t)bytes, stream) &&
           wait_until_idle();
}

static void *load(Binary binary)
{
    void *module, *kernel;
    bool is_loaded = CALL(cuModuleLoadData, &module, binary.data) &&
                     CALL(cuModuleGetFunction, &kernel, module, "run");
    return is_loaded ? kernel : NULL;
}

static Binary translate(const char *source)
{
    return nvrtc_compile(source, capability);
}

static void *compile(const char *source, Binary *binary)
{
    *binary = translate(source);
    return binary->data ? load(*binary) : NULL;
}

static bool launch(void *kernel, const Command *command, void *const *buffers,
                   const void *arguments)
{
    void *parameters[MOST_ARGUMENT_BYTES / sizeof(void *)];
    size_t bytes = command->buffer_count * sizeof *buffers + (size_t)command->payload_bytes;
    memcpy(parameters, buffers, command->buffer_count * sizeof *buffers);
    memcpy(parameters + command->buffer_count, arguments, (size_t)command->payload_bytes);
    void *packed[] = {CU_LAUNCH_PARAMETERS, parameters, CU_LAUNCH_PARAMETER_BYTES, &bytes, NULL};
    return CALL(cuLaunchKernel, kernel, (unsigned)command->count, 1, 1, GROUP_SIZE, 1, 1, 0, stream,
                NULL, packed);
}

static bool multiply(const Product *product, void *const *buffers)
{
    return cublas_multiply(product, buffers, workspace, stream);
}

static bool plan(const ConvolutionForm *form, int64_t *workspace_bytes)
{
    return cudnn_plan(form, workspace_bytes, stream);
}

static bool convolve(const LibraryConvolution *convolution, void *const *buffers)
{
    return cudnn_convolve(convolution, buffers, stream, is_capturing);
}

static bool begin_graph(void)
{
    is_capturing = CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_RELAXED);
    return is_capturing;
}

static void *end_graph(bool is_whole)
{
    is_capturing = false;
    void *captured = NULL, *graph;
    bool is_made = CALL(cuStreamEndCapture, stream, &captured) && is_whole &&
                   CALL(cuGraphInstantiateWithFlags, &graph, captured, 0);
    if (captured)
        cuGraphDestroy(captured);
    return is_made ? graph : NULL;
}

static bool run_graph(void *graph)
{
    return CALL(cuGraphLaunch, graph, stream);
}

static void free_graph(void *graph)
{
    cuGraphExecDestroy(graph);
}

const Driver cuda_driver = {.start = start,
                            .linker = &nccl_linker,
                            .describe = describe,
                            .open = open_device,
                            .expect_reads = expect_reads,
                            .allocate = allocate,
                            .release = release,
                            .write = write_buffer,
                            .read = read_buffer,
                            .compile = compile,
                            .load = load,
                            .translate = translate,
                            .launch = launch,
                            .multiply = multiply,
                            .plan = plan,
                            .convolve = convolve,
                            .wait = wait_until_idle,
                            .begin_graph = begin_graph,
                            .end_graph = end_graph,
                            .run_graph = run_graph,
                            .free_graph = free_graph};
