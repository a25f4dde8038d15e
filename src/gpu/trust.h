/* Trust is earned: a device is used only once it has matched the CPU. */
#ifndef WICK_GPU_TRUST_H
#define WICK_GPU_TRUST_H

#include "gpu/gpu.h"
#include "gpu/roster.h"

/* Gives `gpu` its verdict if it has none. A refusal is no failure; if the call fails for another
 * reason, such as an interruption, the device stays untested. */
void trust_decide(Gpu *gpu, const SelfTest *test);

#endif
