/* Compiling kernels as CUDA, with NVRTC. */
#include <stdio.h>
#include <stdlib.h>

#include "nvidia.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(int, nvrtcVersion, (int *, int *)) \
    X(const char *, nvrtcGetErrorString, (int)) \
    X(int, nvrtcGetNumSupportedArchs, (int *)) \
    X(int, nvrtcGetSupportedArchs, (int *)) \
    X(int, nvrtcCreateProgram, (void **, const char *, const char *, int, void *, void *)) \
    X(int, nvrtcCompileProgram, (void *, int, const char *const *)) \
    X(int, nvrtcGetProgramLogSize, (void *, size_t *)) \
    X(int, nvrtcGetProgramLog, (void *, char *)) \
    X(int, nvrtcGetCUBINSize, (void *, size_t *)) \
    X(int, nvrtcGetCUBIN, (void *, char *)) \
    X(int, nvrtcGetPTXSize, (void *, size_t *)) \
    X(int, nvrtcGetPTX, (void *, char *)) \
    X(int, nvrtcDestroyProgram, (void **))
/* clang-format on */
FUNCTIONS(DECLARE_IMPORT)

int nvrtc_start(int major)
{
    static const Import imports[] = {FUNCTIONS(LIST_IMPORT)};
    if (major < OLDEST_MAJOR)
        return complain("NVIDIA's driver runs CUDA %d, but wick needs %d or later; update it",
                        major, OLDEST_MAJOR);
    void *library = nvidia_open("nvrtc", major);
    if (!library)
        return complain("NVRTC %d to %d was not found; install the CUDA toolkit or NVIDIA's "
                        "nvidia-cuda-nvrtc wheel, or set CUDA_HOME",
                        OLDEST_MAJOR, major);
    int minor = 0;
    if (!import_functions(library, imports, COUNT_OF(imports)))
        return 0;
    nvrtcVersion(&major, &minor);
    nvidia_open("nvrtc-builtins", major); /* NVRTC looks for it only where the system would */
    return 1000 * major + 10 * minor;
}

/* The newest that NVRTC knows and the device can run, or 0. */
static int choose_target(int capability)
{
    int count = 0, known[256], best = 0;
    nvrtcGetNumSupportedArchs(&count);
    if (count > COUNT_OF(known) || nvrtcGetSupportedArchs(known) != 0)
        return 0;
    for (int i = 0; i < count; i++)
        best = known[i] <= capability && known[i] > best ? known[i] : best;
    return best;
}

static Binary fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *))
{
    size_t bytes = 0;
    char *data = get_size(program, &bytes) == 0 && bytes > 0 ? malloc(bytes) : NULL;
    if (data && get(program, data) == 0)
        return (Binary){data, bytes};
    free(data);
    complain("NVRTC gave no output");
    return (Binary){0};
}

/* A device newer than NVRTC gets PTX, which its driver compiles the rest of the way. */
Binary nvrtc_compile(const char *source, int capability)
{
    int target = choose_target(capability);
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=%s_%d",
             target == capability ? "sm" : "compute", target);
    const char *options[] = {architecture, "--fmad=false", "-w"};
    void *program = NULL;
    int status = target > 0 ? nvrtcCreateProgram(&program, source, "kernel", 0, NULL, NULL) : 0;
    if (!program) {
        complain("this NVRTC cannot compile for compute capability %d.%d (%s)", capability / 10,
                 capability % 10, target > 0 ? nvrtcGetErrorString(status) : "an older NVRTC may");
        return (Binary){0};
    }
    Binary binary = {0};
    status = nvrtcCompileProgram(program, COUNT_OF(options), options);
    if (status != 0) {
        char *log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).data;
        complain("%s: %s", nvrtcGetErrorString(status), log ? log : "");
        free(log);
    } else if (target == capability) {
        binary = fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
    } else {
        binary = fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
    }
    nvrtcDestroyProgram(&program);
    return binary;
}
