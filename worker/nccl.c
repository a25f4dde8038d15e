/* The link between CUDA devices, by NCCL. Collectives have a stream of their own, so that they run
 * beside later kernels. */
#include <dlfcn.h>

#include <wick/tensor.h>

#include "base/platform.h"
#include "nvidia.h"

/* The libraries' numbers and functions. */
enum { NCCL_MAJOR = 2, NCCL_SUM = 0, NCCL_AVERAGE = 4, NCCL_BYTE = 1 };
enum { NCCL_FLOAT16 = 6, NCCL_FLOAT32 = 7, NCCL_FLOAT64 = 8, NCCL_BFLOAT16 = 9 };
enum { CU_STREAM_NON_BLOCKING = 1, CU_EVENT_DISABLE_TIMING = 2, CU_NOT_READY = 600 };

/* clang-format off */
#define NCCL_FUNCTIONS(X) \
    X(const char *, ncclGetErrorString, (int)) \
    X(const char *, ncclGetLastError, (void *)) \
    X(int, ncclGetUniqueId, (Invitation *)) \
    X(int, ncclCommInitRank, (void **, int, Invitation, int)) \
    X(int, ncclCommGetAsyncError, (void *, int *)) \
    X(int, ncclAllReduce, (const void *, void *, size_t, int, int, void *, void *)) \
    X(int, ncclBroadcast, (const void *, void *, size_t, int, int, void *, void *))
#define CUDA_FUNCTIONS(X) \
    X(int, cuStreamCreate, (void **, unsigned)) \
    X(int, cuStreamQuery, (void *)) \
    X(int, cuStreamWaitEvent, (void *, void *, unsigned)) \
    X(int, cuEventCreate, (void **, unsigned)) \
    X(int, cuEventRecord, (void *, void *))
/* clang-format on */
NCCL_FUNCTIONS(DECLARE_IMPORT)
CUDA_FUNCTIONS(DECLARE_IMPORT)

static void *communicator, *link_stream, *event;

static bool nccl_succeeded(int status, const char *function)
{
    return status == 0 || complain("%s failed: %s (%s)", function, ncclGetErrorString(status),
                                   ncclGetLastError(communicator));
}

#define NCCL(function, ...) nccl_succeeded(function(__VA_ARGS__), #function)
#define CUDA(function, ...) cuda_succeeded(function(__VA_ARGS__), #function)

static bool prepare(Invitation *invitation)
{
    static const Import nccl_imports[] = {NCCL_FUNCTIONS(LIST_IMPORT)};
    static const Import cuda_imports[] = {CUDA_FUNCTIONS(LIST_IMPORT)};
    void *library = nvidia_open_version("nccl", NCCL_MAJOR);
    if (!library)
        return complain("NCCL is not installed; install libnccl2, or NVIDIA's nccl wheel");
    return import_functions(library, nccl_imports, COUNT_OF(nccl_imports)) &&
           import_functions(dlopen("libcuda.so.1", RTLD_NOW), cuda_imports,
                            COUNT_OF(cuda_imports)) &&
           CUDA(cuStreamCreate, &link_stream, CU_STREAM_NON_BLOCKING) &&
           CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING) &&
           (!invitation || NCCL(ncclGetUniqueId, invitation));
}

/* NCCL takes the device of the current context. */
static bool join(const Invitation *invitation, int rank, int size)
{
    void *made = NULL;
    communicator = NCCL(ncclCommInitRank, &made, size, *invitation, rank) ? made : NULL;
    return communicator != NULL;
}

/* A wait is for what the event held at the time, so one event serves them all. */
static bool order_after(void *later, void *earlier)
{
    return CUDA(cuEventRecord, event, earlier) && CUDA(cuStreamWaitEvent, later, event, 0);
}

static bool collect(void *buffer, const Collective *collective)
{
    static const int types[] = {[WK_FLOAT16] = NCCL_FLOAT16,
                                [WK_BFLOAT16] = NCCL_BFLOAT16,
                                [WK_FLOAT32] = NCCL_FLOAT32,
                                [WK_FLOAT64] = NCCL_FLOAT64};
    char *data = (char *)buffer + collective->offset * collective->element_size;
    if (!order_after(link_stream, cuda_stream()))
        return false;
    if (collective->kind == COLLECTIVE_BROADCAST)
        return NCCL(ncclBroadcast, data, data,
                    (size_t)(collective->count * collective->element_size), NCCL_BYTE,
                    collective->source, communicator, link_stream);
    return NCCL(ncclAllReduce, data, data, (size_t)collective->count, types[collective->dtype],
                collective->kind == COLLECTIVE_SUM ? NCCL_SUM : NCCL_AVERAGE, communicator,
                link_stream);
}

static bool check_collectives(void)
{
    int status = 0;
    return NCCL(ncclCommGetAsyncError, communicator, &status) &&
           nccl_succeeded(status, "a collective");
}

static bool merge(void)
{
    return check_collectives() && order_after(cuda_stream(), link_stream);
}

/* A collective that meets a fault of the network never ends, and only NCCL can tell. */
bool nccl_watch_stream(void)
{
    while (communicator && cuStreamQuery(cuda_stream()) == CU_NOT_READY) {
        if (!check_collectives())
            return false;
        platform_relax();
    }
    return true;
}

const Linker nccl_linker = {prepare, join, collect, merge};
