/* The CPU back end. */
#ifndef WICK_CPU_CPU_H
#define WICK_CPU_CPU_H

#include "tensor/device.h"

extern const Backend cpu_backend;

#endif
