/* A direct link between the devices of several processes, where the driver has one. Each function
 * concerns the worker that holds `tensor`, which has elements. */
#ifndef WICK_GPU_LINK_H
#define WICK_GPU_LINK_H

#include "gpu/protocol.h"
#include "tensor/tensor.h"

/* Loads the library, and makes the invitation unless that is NULL. Then, once every process has the
 * invitation of one, links them. A refusal is WK_ERROR_DEVICE, and leaves the device usable. */
bool gpu_link_prepare(const Tensor *tensor, Invitation *invitation);
bool gpu_link_join(const Tensor *tensor, const Invitation *invitation, int rank, int size);

bool gpu_is_linked(const Tensor *tensor);

/* Queues a collective on the contiguous `tensor`, in place, behind all earlier work. Later work
 * runs beside it until gpu_link_merge, and until then must leave the tensor alone and alive. */
void gpu_link_collect(const Tensor *tensor, CollectiveKind kind, int source);
void gpu_link_merge(const Tensor *tensor);

#endif
