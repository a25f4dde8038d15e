/* The libraries of NVIDIA's toolkit that the CUDA driver uses. `major` is the newest version of
 * CUDA that the installed driver can run. */
#ifndef WICK_WORKER_NVIDIA_H
#define WICK_WORKER_NVIDIA_H

#include "driver.h"

enum { OLDEST_MAJOR = 12 };

/* Opens lib`name` from the system, the toolkit, or the wheels beside wick's, or gives NULL. The
 * second takes the newest version of a library that is numbered as CUDA is. */
void *nvidia_open_version(const char *name, int version);
void *nvidia_open(const char *name, int major);

/* The stream of the open device, and whether a function of CUDA's worked, or else a complaint. */
void *cuda_stream(void);
bool cuda_succeeded(int status, const char *function);

extern const Linker nccl_linker;

/* If the device is linked, waits for its stream, or complains as soon as a collective fails. */
bool nccl_watch_stream(void);

/* Loads NVRTC, and returns its version as 1000 * major + 10 * minor, or 0 after complaining. */
int nvrtc_start(int major);

/* Compiles for a device of this compute capability, as in 90. After complaining, has no data. */
Binary nvrtc_compile(const char *source, int capability);

/* Loads cuBLASLt for the current context and names it in `facts`, if it is there. It may use the
 * device memory at `workspace` for work on `stream`. */
enum { CUBLAS_WORKSPACE_BYTES = 32 << 20 };
void cublas_start(int major, DeviceFacts *facts);
bool cublas_multiply(const Product *product, void *const *buffers, void *workspace, void *stream);

/* Loads cuDNN and names it in `facts`, if it is there. The others do what Driver's do. */
void cudnn_start(DeviceFacts *facts);
bool cudnn_plan(const ConvolutionForm *form, int64_t *workspace_bytes, void *stream);
bool cudnn_convolve(const LibraryConvolution *convolution, void *const *buffers, void *stream,
                    bool is_for_graph);

#endif
