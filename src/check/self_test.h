/* The self-test that a device must pass before its first use. Each part fails with
 * WK_ERROR_DEVICE, and the first difference, unless the device matches the CPU. */
#ifndef WICK_CHECK_SELF_TEST_H
#define WICK_CHECK_SELF_TEST_H

#include "tensor/device.h"
#include "tensor/kernels.h"

/* Every variant of every primitive in each type of arithmetic, and the reporting of faults. */
void check_primitives(Device *device, bool has_float64);

/* The products that a vendor's library would take over. */
void check_large_products(Device *device, bool has_float64);

/* And the convolutions. */
void check_large_convolutions(Device *device, bool has_float64);

/* One form of each primitive, for a device that is treating every launch as large, and a step
 * that it will generate kernels for. */
void check_special_programs(Device *device, bool has_float64);

/* Every variant of a fused kernel. It does nothing for a kernel that no device has. */
void check_fused(Device *device, Kernel kernel);

#endif
